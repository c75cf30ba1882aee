"""The task of an aim: an axis of the end joint points from that joint at the target."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..kinematics import JointPath, get_moment_arm
    from ..math.matrix import transform_vector
    from ..math.scalar import DIVISION_EPSILON
    from ..math.vector import add, get_basis_vector, norm, normalize, reject, scale, subtract
    from ..optimizer.state import KinematicState, compute_jacobian_block
    from ..optimizer.system import LinearSystem, append_entry, finish_row
    from ..optimizer.tasks import PathTask, set_residuals
    from ..primitives import Index, Vec3, Void
    from ..tags import PRIORITY_TARGET


@cython.cclass
class AimTask(PathTask):
    """The residuals are the direction to `target` minus that of the end joint's `axis`."""

    target: Vec3
    axis: Vec3

    def __init__(self, path: JointPath) -> None:
        super().__init__(path, PRIORITY_TARGET, 3)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_error(self, state: KinematicState, system: LinearSystem) -> Void:
        frame = state.model.frames[self.path.joints[self.path.depth_count - 1]]
        difference = subtract(
            normalize(subtract(self.target, frame.origin)),
            normalize(transform_vector(frame.axes, self.axis)),
        )
        set_residuals(system, self.first_row, difference)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_jacobian(self, state: KinematicState, system: LinearSystem) -> Void:
        end_depth: Index = self.path.depth_count - 1
        frame = state.model.frames[self.path.joints[end_depth]]
        offset = subtract(self.target, frame.origin)
        direction = normalize(transform_vector(frame.axes, self.axis))
        for row in range(3):
            # A move of the end joint across the line of sight rotates that line the other way.
            parallax = reject(get_basis_vector(row), normalize(offset))
            parallax = scale(parallax, 1.0 / (norm(offset) + DIVISION_EPSILON))
            for depth in range(state.root_depth, self.path.depth_count):
                joint = self.path.joints[depth]
                moment_arm = get_moment_arm(state.model, self.path, depth, end_depth)
                block = compute_jacobian_block(state, joint, moment_arm, parallax)
                if self.path.rigid_segment_ends[depth] == self.path.depth_count:
                    block = add(
                        block,
                        compute_jacobian_block(state, joint, direction, get_basis_vector(row)),
                    )
                append_entry(system, joint, block)
            finish_row(system, self.first_row + row)
