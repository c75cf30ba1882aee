"""Muting the curves that cannot affect a bake, since evaluating them is most of its time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..blender.actions import get_curves
from ..blender.armature import get_transform_paths
from ..blender.dependencies import Node, NodeType
from ..blender.drivers import Dependency, get_drivers, needs_python
from ..data.properties import Rig
from ..solving.sampling import find_upstream


@contextmanager
def mute_unused_curves(
    rig: Rig, bone_names: Iterable[str], dependencies: list[Dependency]
) -> Iterator[None]:
    """Mute the transforms of the bones that are neither in `bone_names` nor upstream.

    The active action must be the bake's own copy.
    """
    upstream = find_upstream(dependencies)
    used_names = {*bone_names, *(node.bone_name for node in upstream if node.owner == rig)}
    paths = {
        path for path, (bone, _) in get_transform_paths(rig).items() if bone.name not in used_names
    }
    curves = [] if _has_unknown_inputs(upstream) else get_curves(rig.animation_data)
    muted = [curve for curve in curves if curve.data_path in paths and not curve.mute]
    for curve in muted:
        curve.mute = True
    try:
        yield
    finally:
        for curve in muted:
            curve.mute = False


def _has_unknown_inputs(nodes: set[Node]) -> bool:
    """Return whether a modifier, a bendy bone or Python may read bones that `nodes` omits."""
    drivers = (curve for owner in {node.owner for node in nodes} for curve in get_drivers(owner))
    bones = (
        node.owner.data.bones[node.bone_name] for node in nodes if node.type is NodeType.BONE_RESULT
    )
    return (
        any(node.type is NodeType.GEOMETRY for node in nodes)
        or any(bone.bbone_segments > 1 for bone in bones)
        or any(map(needs_python, drivers))
    )
