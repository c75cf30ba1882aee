"""The entry point of `SceneSolver`: from world transforms and channels to solved channels."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..array_access import (
        create_indices,
        read_channels,
        read_frame,
        read_joint_axes,
        read_point,
    )
    from ..channels import channels_to_quaternion, quaternion_to_channels
    from ..columns import INFLUENCE_COLUMN
    from ..kinematics import KinematicModel, update_frame
    from ..math.matrix import compute_column_norms, invert_matrix, transform_vector
    from ..math.quaternion import invert_rotation, rotate_vector
    from ..math.vector import ZERO, add, get_basis_vector, get_component, max_norm, sum_norm
    from ..primitives import (
        Flag,
        Index,
        IndexArray,
        Input3,
        Input4,
        ReferenceList,
        SingleOutput3,
        Vec3,
        Void,
    )
    from .foot_roll import flatten_toe
    from .poses import PoseBatch
    from .scene_goals import MAX_SCENE_MAGNITUDE, SceneGoalArrays, convert_goal, is_invertible_frame

POSITION_NOISE = cython.declare(cython.double, 1e-6)
CANCELLATION_NOISE = cython.declare(cython.double, 1e-4)
"""An offset is float32 noise below these fractions of the tree's position, and of a rest offset
that a location cancels. A chain of only such links would otherwise aim them at its target."""


@cython.cclass
class ScenePoseBatch(PoseBatch):
    """A batch with the fields of a `SceneSkeleton`, whose result is `SceneSolver.channels`.

    Attributes:
        attached_joint_count: The frames of this many joints are needed to convert the goals.
    """

    modes: IndexArray
    skeleton_to_world: Input3
    location_axes: Input4
    locations: Input3
    start_channels: Input3
    channels: SingleOutput3
    owned_goals: list
    scene_goals: ReferenceList
    attached_joint_count: Index

    def set_scene(
        self,
        modes: list,
        skeleton_to_world: Input3,
        location_axes: Input4,
        locations: Input3,
        start_channels: Input3,
        goals: list,
        attached_joint_count: Index,
        channels: SingleOutput3,
    ) -> None:
        self.attached_joint_count = attached_joint_count
        self.modes = create_indices(modes)
        self.skeleton_to_world = skeleton_to_world
        self.location_axes = location_axes
        self.locations = locations
        self.start_channels = start_channels
        self.channels = channels
        self.owned_goals, self.scene_goals = goals, ReferenceList(len(goals))
        for goal in goals:
            self.scene_goals.append(goal)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def load_pose(self, model: KinematicModel, batch_index: Index) -> Flag:
        to_world = read_frame(self.skeleton_to_world, batch_index)
        if not (is_invertible_frame(to_world) and is_invertible_frame(model.root)):
            return False
        root_size = max_norm(model.root.origin) / max_norm(compute_column_norms(model.root.axes))
        root_noise = POSITION_NOISE * (root_size + max_norm(model.offsets[0]))
        for joint in range(model.joint_count):
            location, scales = read_point(self.locations, batch_index, joint), model.scales[joint]
            channels = read_channels(self.start_channels, batch_index, joint)
            magnitude: float = abs(channels.first) + sum_norm(
                Vec3(channels.second, channels.third, channels.fourth)
            )
            magnitude += sum_norm(location) + sum_norm(scales) + sum_norm(model.offsets[joint])
            if not magnitude < MAX_SCENE_MAGNITUDE or scales.x * scales.y * scales.z == 0.0:
                return False
            noise = root_noise
            if sum_norm(location) > 0.0:
                displacement = transform_vector(
                    read_joint_axes(self.location_axes, batch_index, joint), location
                )
                rest_size = max_norm(model.offsets[joint])
                model.offsets[joint] = add(model.offsets[joint], displacement)
                noise += CANCELLATION_NOISE * rest_size
            if max_norm(model.offsets[joint]) < noise and joint > 0:
                model.offsets[joint] = ZERO
            model.rotations[joint] = model.start_rotations[joint] = channels_to_quaternion(
                channels, self.modes[joint]
            )
        return convert_goals(self, model, batch_index)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def update_goals(self, model: KinematicModel, batch_index: Index) -> Void:
        if self.attached_joint_count > 0:
            convert_goals(self, model, batch_index)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def store_translation(self, joint: Index, translation: Vec3, batch_index: Index) -> Void:
        if self.channels.shape[1] > self.locations.shape[1]:
            to_local = invert_matrix(read_joint_axes(self.location_axes, batch_index, joint))
            location = add(
                read_point(self.locations, batch_index, joint),
                transform_vector(to_local, translation),
            )
            for axis in range(4):
                self.channels[batch_index, self.locations.shape[1], axis] = (
                    get_component(location, axis) if axis < 3 else 0.0
                )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def store_pose(self, model: KinematicModel, batch_index: Index) -> Void:
        for index in range(self.scene_goals.count):
            pose_toe(
                cython.cast(SceneGoalArrays, self.scene_goals.get_item(index)), model, batch_index
            )
        for joint in range(model.joint_count):
            channels = read_channels(self.start_channels, batch_index, joint)
            rotation, start = model.rotations[joint], model.start_rotations[joint]
            if (
                rotation.w != start.w
                or rotation.x != start.x
                or rotation.y != start.y
                or rotation.z != start.z
            ):
                channels = quaternion_to_channels(rotation, self.modes[joint], channels)
            self.channels[batch_index, joint, 0] = channels.first
            self.channels[batch_index, joint, 1] = channels.second
            self.channels[batch_index, joint, 2] = channels.third
            self.channels[batch_index, joint, 3] = channels.fourth


@cython.cfunc
@cython.nogil
def convert_goals(batch: ScenePoseBatch, model: KinematicModel, batch_index: Index) -> Flag:
    """Write a row of each goal's table, for the model's rotations. Return whether all are valid."""
    to_world = read_frame(batch.skeleton_to_world, batch_index)
    for joint in range(batch.attached_joint_count):
        update_frame(model, joint)
    for index in range(batch.scene_goals.count):
        if not convert_goal(
            cython.cast(SceneGoalArrays, batch.scene_goals.get_item(index)),
            model,
            to_world,
            batch_index,
        ):
            return False
    return True


@cython.cfunc
@cython.nogil
def pose_toe(goal: SceneGoalArrays, model: KinematicModel, row: Index) -> Void:
    if goal.has_foot:
        axis = rotate_vector(invert_rotation(goal.rotation_offset), get_basis_vector(0))
        flatten_toe(goal.foot, model, axis, goal.table[row, INFLUENCE_COLUMN], row)
