"""What the readers of one rig share, computed on first use."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from bpy.types import Object, PoseBone

from ..blender.actions import (
    ActionUser,
    Channel,
    get_curves,
    get_keyed_channels,
    get_slot_handle,
)
from ..blender.constraints import SWITCH_NAMES, BoneConstraint, list_ik_owners, map_constraints
from ..blender.drivers import get_drivers
from ..blender.nla import get_active_action_users, get_writing_action_users
from ..blender.splines import SplineReader
from ..data.properties import Chain, Rig


class KeyedChannels(NamedTuple):
    channels: set[Channel]
    property_names: set[str]


@dataclass
class ScanCache:
    """Scans that stay valid until the next synchronization or edit of an action.

    Attributes:
        channels: By an action's session uid and a slot's handle.
        ik_owner_names: By a rig's session uid.
    """

    channels: dict[tuple[int, int], KeyedChannels] = field(default_factory=dict)
    ik_owner_names: dict[int, list[str]] = field(default_factory=dict)


class JobDescriptor(NamedTuple):
    """`PoseBone.dhik_job`: what the trigger on that bone solves.

    Attributes:
        copied_channels: The driven channel for each item of the job's array of driver copies.
    """

    uids: list[int]
    copied_channels: list[Channel]
    hips_name: str = ""

    @property
    def copies_key(self) -> str:
        """The name of that array in `Object.dhik_driver_copies`."""
        return f"dhik_job_{self.uids[0]}"

    def encode(self) -> str:
        return json.dumps(self)

    @classmethod
    def decode(cls, root: PoseBone) -> "JobDescriptor":
        uids, channels, *hips_name = json.loads(root.dhik_job or "[[], []]")  # pyright: ignore[reportAttributeAccessIssue]
        return cls(uids, [(path, index) for path, index in channels], *hips_name)


class RigLookup:
    """Indexes of a rig, original or evaluated. Any edit of the rig or its actions invalidates it.

    Args:
        scans: Lets those scans outlive this object.
    """

    def __init__(
        self, rig: Rig, spline_reader: SplineReader, scans: ScanCache | None = None
    ) -> None:
        self.rig, self.spline_reader = rig, spline_reader
        self._scans = scans or ScanCache()
        self._ik_constraints: dict[Object, dict[str, list[BoneConstraint]]] = {}

    @cached_property
    def chains_by_uid(self) -> dict[int, Chain]:
        return {chain.uid: chain for chain in self.rig.dhik_chains}

    @cached_property
    def bone_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.rig.pose.bones.keys())}

    @cached_property
    def action_users(self) -> list[ActionUser]:
        return get_active_action_users(self.rig)

    @cached_property
    def written_channels(self) -> set[Channel]:
        """The channels that Blender's animation writes on every frame change."""
        return set[Channel]().union(*(keyed.channels for keyed in self._written))

    @cached_property
    def animated_names(self) -> set[str]:
        """The last component of every keyed or driven data path."""
        names = {curve.data_path.rpartition(".")[2] for curve in get_drivers(self.rig)}
        names.update(*(keyed.property_names for keyed in self._written))
        return names if names.isdisjoint(SWITCH_NAMES) else names | SWITCH_NAMES

    def get_constraints(self, bone: PoseBone) -> list[BoneConstraint]:
        """Return the constraints that can move `bone`, of any rig, muted or not."""
        rig: Any = bone.id_data
        if (ik_constraints := self._ik_constraints.get(rig)) is None:
            names, key = self._scans.ik_owner_names, rig.original.session_uid
            if key not in names:
                names[key] = [owner.name for owner in list_ik_owners(rig)]
            owners = filter(None, map(rig.pose.bones.get, names[key]))
            ik_constraints = self._ik_constraints[rig] = map_constraints(owners)
        own = map_constraints([bone]).get(bone.name, []) if bone.constraints else []
        return own + [found for found in ik_constraints.get(bone.name, ()) if found.owner != bone]

    def get_channels(self, user: ActionUser) -> set[Channel]:
        return self._scan_action(user).channels

    @cached_property
    def _written(self) -> list[KeyedChannels]:
        return [self._scan_action(user) for user in get_writing_action_users(self.rig)]

    def _scan_action(self, user: ActionUser) -> KeyedChannels:
        key = user.action.original.session_uid, get_slot_handle(user)
        if key not in self._scans.channels:
            channels = get_keyed_channels([user])
            # The names include muted curves, since Blender 5.2 plays those of a muted group.
            names = {curve.data_path.rpartition(".")[2] for curve in get_curves(user)}
            self._scans.channels[key] = KeyedChannels(channels, names)
        return self._scans.channels[key]
