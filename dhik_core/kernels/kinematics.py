"""Forward kinematics, with Blender's modes of rotation and scale inheritance."""

try:
    import cython
except ImportError:
    from . import cython_shim as cython

if not cython.compiled:
    from .array_access import (
        create_indices,
        read_axes,
        read_frame,
        read_joint_axes,
        read_point,
        read_rotation,
    )
    from .math.matrix import (
        compute_column_norms,
        compute_determinant,
        multiply_matrices,
        normalize_columns,
        scale_columns,
        transform_point,
    )
    from .math.quaternion import (
        dot_quaternions,
        extract_rotation,
        normalize_quaternion,
        quaternion_to_matrix,
    )
    from .math.scalar import DIVISION_EPSILON, HUGE
    from .math.vector import (
        ONES,
        add,
        cross,
        multiply_components,
        norm,
        normalize,
        reject,
        scale,
        subtract,
    )
    from .primitives import (
        Flag,
        Frame,
        FrameArray,
        Index,
        IndexArray,
        Input3,
        Input4,
        Mat3,
        Mat3Array,
        Quat,
        QuatArray,
        Vec3,
        Vec3Array,
        Void,
        allocate_frames,
        allocate_indices,
        allocate_matrices,
        allocate_quaternions,
        allocate_vectors,
        cbrt,
        sqrt,
    )
    from .tags import (
        INHERIT_ALIGNED,
        INHERIT_AVERAGE,
        INHERIT_FIX_SHEAR,
        INHERIT_FULL,
        INHERIT_NONE_LEGACY,
    )


@cython.cclass
class KinematicModel:
    """A tree of joints, parents first, with its rest data and its current pose.

    Attributes:
        parents: Each joint's parent index, or -1.
        parent_rest_frames: The parent's rest orientation, for joints that inherit no rotation.
        start_rotations: The local rotations as they were converted from channels.
        rotations: The local rotations, which `update_frame` reads.
        frames: The transform of each joint, in the space of `root`.
        joint_axes: The axes about which each joint rotates: its frame without its own scale.
    """

    joint_count: Index
    parents: IndexArray
    inherits_rotation: IndexArray
    scale_modes: IndexArray
    is_all_rotation_inherited: Flag
    root: Frame
    offsets: Vec3Array
    rest_axes: Mat3Array
    scales: Vec3Array
    parent_rest_frames: Mat3Array
    start_rotations: QuatArray
    rotations: QuatArray
    frames: FrameArray
    joint_axes: Mat3Array

    def __init__(self, parents: list, inherits_rotation: list, scale_modes: list) -> None:
        self.joint_count = len(parents)
        self.parents = create_indices(parents)
        self.inherits_rotation = create_indices(inherits_rotation)
        self.scale_modes = create_indices(scale_modes)
        self.is_all_rotation_inherited = all(inherits_rotation)
        self.offsets = allocate_vectors(self.joint_count)
        self.rest_axes = allocate_matrices(self.joint_count)
        self.scales = allocate_vectors(self.joint_count)
        self.parent_rest_frames = allocate_matrices(self.joint_count)
        self.start_rotations = allocate_quaternions(self.joint_count)
        self.rotations = allocate_quaternions(self.joint_count)
        self.frames = allocate_frames(self.joint_count)
        self.joint_axes = allocate_matrices(self.joint_count)


@cython.cclass
class SkeletonArrays:
    """The arrays of a `Skeleton`, each with a batch axis."""

    offsets: Input3
    root: Input3
    rest: Input4
    scales: Input3
    root_rest: Input3

    def __init__(
        self, offsets: Input3, root: Input3, rest: Input4, scales: Input3, root_rest: Input3
    ) -> None:
        self.offsets = offsets
        self.root = root
        self.rest = rest
        self.scales = scales
        self.root_rest = root_rest


@cython.cclass
class JointPath:
    """The joints that move one end effector. A joint's depth is its position in `joints`.

    Attributes:
        joints: The indices of the end joint's ancestors and of itself, from the top of the tree.
        root_depth: The depth of the first joint that the goal may rotate.
        rigid_segment_ends: For each depth, the next whose joint inherits no rotation, or
            `depth_count`. Rotating a joint rotates the links up to there, and translates the rest.
        tip: The end effector, in the end joint's frame.
    """

    joints: IndexArray
    depth_count: Index
    root_depth: Index
    rigid_segment_ends: IndexArray
    tip: Vec3

    def __init__(self, model: KinematicModel, joints: list, root_depth: Index) -> None:
        self.joints = create_indices(joints)
        self.depth_count = len(joints)
        self.root_depth = root_depth
        self.rigid_segment_ends = allocate_indices(self.depth_count)
        segment_end: Index = self.depth_count
        for depth in reversed(range(self.depth_count)):
            self.rigid_segment_ends[depth] = segment_end
            if not model.inherits_rotation[self.joints[depth]]:
                segment_end = depth


@cython.cfunc
@cython.nogil
def load_skeleton(model: KinematicModel, arrays: SkeletonArrays, batch_index: Index) -> Void:
    model.root = read_frame(arrays.root, batch_index)
    for joint in range(model.joint_count):
        model.offsets[joint] = read_point(arrays.offsets, batch_index, joint)
        model.rest_axes[joint] = read_joint_axes(arrays.rest, batch_index, joint)
        model.scales[joint] = read_point(arrays.scales, batch_index, joint)
    for joint in range(0 if model.is_all_rotation_inherited else model.joint_count):
        parent = model.parents[joint]
        if parent < 0:
            model.parent_rest_frames[joint] = read_axes(arrays.root_rest, batch_index)
        else:
            model.parent_rest_frames[joint] = multiply_matrices(
                model.parent_rest_frames[parent], model.rest_axes[parent]
            )


@cython.cfunc
@cython.nogil
def load_rotations(model: KinematicModel, rotations: Input3, batch_index: Index) -> Flag:
    """Read and normalize `rotations` `(B, n, 4)`. Return False if a norm is 0 or not finite."""
    for joint in range(model.joint_count):
        rotation = read_rotation(rotations, batch_index, joint)
        if not 0.0 < dot_quaternions(rotation, rotation) < HUGE:
            return False
        model.rotations[joint] = normalize_quaternion(rotation)
    return True


@cython.cfunc
@cython.nogil
def update_frame(model: KinematicModel, joint: Index) -> Void:
    """Compute the frame of `joint` from its rotation and the frame of its parent."""
    parent_index, mode = model.parents[joint], model.scale_modes[joint]
    parent = model.root if parent_index < 0 else model.frames[parent_index]
    rest_axes, scales = model.rest_axes[joint], model.scales[joint]
    rotation = quaternion_to_matrix(model.rotations[joint])
    if mode == INHERIT_FULL and model.inherits_rotation[joint]:
        axes = multiply_matrices(parent.axes, multiply_matrices(rest_axes, rotation))
    else:
        if model.inherits_rotation[joint]:
            inherited = inherit_posed_axes(parent.axes, mode)
        else:
            inherited = inherit_rest_axes(model.parent_rest_frames[joint], parent.axes, mode)
        axes = multiply_matrices(inherited, rest_axes)
        if mode == INHERIT_FIX_SHEAR:
            axes = remove_shear(axes)
        axes = multiply_matrices(axes, rotation)
        if mode == INHERIT_ALIGNED and model.inherits_rotation[joint]:
            scales = multiply_components(scales, compute_column_norms(remove_shear(parent.axes)))
        elif mode == INHERIT_ALIGNED:
            scales = multiply_components(scales, compute_equal_volume_scales(parent.axes))
    model.joint_axes[joint] = axes
    model.frames[joint] = Frame(
        scale_columns(axes, scales), transform_point(parent, model.offsets[joint])
    )


@cython.cfunc
@cython.nogil
def update_path_frames(model: KinematicModel, path: JointPath) -> Void:
    for depth in range(path.depth_count):
        update_frame(model, path.joints[depth])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_path_point(model: KinematicModel, path: JointPath, depth: Index) -> Vec3:
    """Return the position of the joint at `depth`, or of the tip for `path.depth_count`."""
    if depth < path.depth_count:
        return model.frames[path.joints[depth]].origin
    return transform_point(model.frames[path.joints[depth - 1]], path.tip)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_moment_arm(model: KinematicModel, path: JointPath, depth: Index, end_depth: Index) -> Vec3:
    """Return the part of the path up to `end_depth` that the joint at `depth` rotates."""
    end = get_path_point(model, path, min(path.rigid_segment_ends[depth], end_depth))
    return subtract(end, get_path_point(model, path, depth))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_end_orientation(model: KinematicModel, path: JointPath) -> Quat:
    return extract_rotation(model.frames[path.joints[path.depth_count - 1]].axes)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def inherit_posed_axes(parent: Mat3, mode: Index) -> Mat3:
    """Return the parent's axes as a child with the scale inheritance `mode` sees them."""
    if mode in (INHERIT_FULL, INHERIT_FIX_SHEAR):
        return parent
    axes = normalize_columns(parent if mode == INHERIT_NONE_LEGACY else remove_shear(parent))
    return scale_columns(axes, compute_average_scales(parent)) if mode == INHERIT_AVERAGE else axes


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def inherit_rest_axes(parent_rest: Mat3, parent: Mat3, mode: Index) -> Mat3:
    """Return `inherit_posed_axes` for a child that inherits no rotation."""
    if mode == INHERIT_FULL:
        return scale_columns(parent_rest, compute_column_norms(parent))
    if mode == INHERIT_FIX_SHEAR:
        return scale_columns(parent_rest, compute_equal_volume_scales(parent))
    if mode == INHERIT_AVERAGE:
        return scale_columns(parent_rest, compute_average_scales(parent))
    return parent_rest


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_average_scales(axes: Mat3) -> Vec3:
    return scale(ONES, cbrt(abs(compute_determinant(axes))))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_equal_volume_scales(axes: Mat3) -> Vec3:
    """Return the lengths of `axes`, reduced to those of orthogonal axes with the same volume."""
    lengths = compute_column_norms(axes)
    box_volume = lengths.x * lengths.y * lengths.z + DIVISION_EPSILON
    return scale(lengths, cbrt(abs(compute_determinant(axes)) / box_volume))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def remove_shear(axes: Mat3) -> Mat3:
    """Orthogonalize `axes` and keep their volume. Y is fixed, and X and Z move equally."""
    y = normalize(axes.y)
    x, z = reject(axes.x, y), reject(axes.z, y)
    unit_x, unit_z = normalize(x), normalize(z)
    bisector, normal = normalize(add(unit_x, unit_z)), normalize(subtract(unit_x, unit_z))
    factor = sqrt(0.5 * norm(cross(unit_x, unit_z)))
    return Mat3(
        scale(add(bisector, normal), norm(x) * factor),
        axes.y,
        scale(subtract(bisector, normal), norm(z) * factor),
    )
