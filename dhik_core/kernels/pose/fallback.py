"""The fallback pose, from which refinement starts if the analytic pose is far from feasible.

It depends only on the limits and the start pose, so all goals descend from the same pose, and
stay on its branch of solutions as far as the limits allow.
"""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.matrix import compute_determinant, transform_transposed, transform_vector
    from ..math.scalar import PI, RATIO_EPSILON, get_sign, square
    from ..math.vector import (
        ONES,
        add,
        add_scaled,
        clamp_components,
        dot,
        multiply_components,
        normalize,
        scale,
        subtract,
    )
    from ..optimizer.feasible_set import reflect_inside
    from ..optimizer.parameterization import (
        compute_coordinates,
        get_bounds,
        get_half_widths,
        get_middle,
    )
    from ..primitives import Flag, Range, Vec3, Void
    from .goal_chain import GoalChain, get_chain_joint
    from .path_freedom import get_hinge_axis, get_max_root_twist
    from .workspace import GoalGroup, PoseWorkspace

MAX_FALLBACK_OFFSET = cython.declare(cython.double, 0.5)
"""How far a coordinate may be from the middle of its range, as a fraction of half that range."""
HINGE_BEND = cython.declare(cython.double, 0.2)
ORIENTED_HINGE_BEND = cython.declare(cython.double, 0.05)
"""The bend added to a hinge, in the same unit. An orientation mostly selects its own branch."""


@cython.cfunc
@cython.nogil
def compute_fallback_pose(workspace: PoseWorkspace, group: GoalGroup) -> Void:
    """Set `workspace.fallback_coordinates`."""
    for position in range(group.joint_count):
        joint = group.joints[position]
        workspace.fallback_coordinates[joint] = reflect_inside(
            workspace.limits.primary[joint],
            compute_coordinates(workspace.limits.primary[joint], workspace.start_rotations[joint]),
        )
    if group.chains.count == 1:
        select_branch(workspace, cython.cast(GoalChain, group.chains.get_item(0)))
    for position in range(group.joint_count):
        joint = group.joints[position]
        bounds = get_bounds(workspace.limits.primary[joint])
        middle, max_offsets = (
            get_middle(bounds),
            scale(get_half_widths(bounds), MAX_FALLBACK_OFFSET),
        )
        workspace.fallback_coordinates[joint] = clamp_components(
            workspace.fallback_coordinates[joint],
            subtract(middle, max_offsets),
            add(middle, max_offsets),
        )


@cython.cfunc
@cython.nogil
def select_branch(workspace: PoseWorkspace, chain: GoalChain) -> Void:
    """Center the coordinates that the goal determines, and bend the hinges to the chain's side.

    A straight chain is singular: its hinges would bend to whichever side the target favors, and
    reverse where neither is favored.
    """
    is_oriented: Flag = chain.goal.has_orientation and not chain.has_free_end
    bend = ORIENTED_HINGE_BEND if is_oriented else HINGE_BEND
    if get_max_root_twist(chain, workspace.limits) == 0.0:
        bend = 0.0  # With no roll at the root, the hinges need both of their sides.
    # In a bow, the first joint that swings rotates opposite to the later ones.
    sign = 1.0
    for index in range(chain.link_count):
        joint = get_chain_joint(chain, index)
        angles, parameterization = workspace.limits.ranges[joint], workspace.limits.primary[joint]
        axis, coordinates = get_hinge_axis(angles), workspace.fallback_coordinates[joint]
        is_hinge: Flag = axis.x != 0.0 or axis.z != 0.0
        if is_oriented or is_hinge:
            coordinates = center_coordinates(get_bounds(parameterization), coordinates)
        if is_hinge:
            axes = chain.start.joint_axes[index]
            cosine = dot(normalize(transform_vector(axes, axis)), chain.solver.problem.start_axes.z)
            angle = sign * bend * cosine * get_sign(compute_determinant(axes))
            angle *= min(abs(dot(axis, get_half_widths(angles))), PI)
            coordinates = add_scaled(
                coordinates, transform_transposed(parameterization.basis, axis), angle
            )
        workspace.fallback_coordinates[joint] = coordinates
        if max(get_half_widths(angles).x, get_half_widths(angles).z) > 0.0:
            sign = -1.0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def center_coordinates(bounds: Range, coordinates: Vec3) -> Vec3:
    """Cube each offset from the middle, as a fraction of half its range. Large ones remain."""
    offsets = subtract(coordinates, get_middle(bounds))
    half_widths = clamp_components(
        get_half_widths(bounds), scale(ONES, RATIO_EPSILON), scale(ONES, PI)
    )
    factors = Vec3(
        square(offsets.x / half_widths.x),
        square(offsets.y / half_widths.y),
        square(offsets.z / half_widths.z),
    )
    return add(get_middle(bounds), multiply_components(offsets, factors))
