"""A seeded arm as a rig with Blender's IK constraint, at its default settings."""

import bpy
import numpy as np
from motion import Array
from scene_objects import create_armature, create_object
from seeded_arms import Arm


class NativeArm:
    """Replaces the scene's objects by `arm`."""

    def __init__(self, arm: Arm) -> None:
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.armatures])
        self._arm, limits = arm, arm.limits
        tails = np.cumsum([*arm.rig.skeleton.offsets[1:], arm.rig.tip], axis=0)
        self._bones = list(create_armature(tails, range(-1, len(tails) - 1)).pose.bones)
        is_limited = np.broadcast_to(limits.limited, limits.minimum.shape)
        for bone_index, bone in enumerate(self._bones):
            bone.rotation_quaternion = arm.start[bone_index]
            for axis_index, axis in enumerate("xyz"):
                index = bone_index, axis_index
                setattr(bone, f"lock_ik_{axis}", bool(limits.locked[index]))
                setattr(bone, f"use_ik_limit_{axis}", bool(is_limited[index]))
                setattr(bone, f"ik_min_{axis}", limits.minimum[index])
                setattr(bone, f"ik_max_{axis}", limits.maximum[index])
        self._target, self._pole = create_object("Target"), create_object("Pole")
        self._target.rotation_mode = "QUATERNION"
        constraint = self._bones[-1].constraints.new("IK")
        constraint.target, constraint.use_rotation = self._target, "orientation" in arm.controls
        constraint.pole_target = self._pole if "pole" in arm.controls else None

    def solve_points(self, frames: Array) -> Array:
        """Return the joints and the tips `(B, n + 1, 3)`."""
        goal, points = self._arm.sample_goal(frames), []
        for index, target in enumerate(goal.target):
            self._target.location = target
            if goal.orientation is not None:
                self._target.rotation_quaternion = goal.orientation[index]
            if goal.pole is not None:
                self._pole.location = np.broadcast_to(goal.pole, goal.target.shape)[index]
            bpy.context.view_layer.update()
            points.append([*(bone.head[:] for bone in self._bones), self._bones[-1].tail[:]])
        return np.array(points)
