"""Reading a rig on many frames, without evaluating the rest of the scene."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import bpy
import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, Object, Scene, ViewLayer
from numpy.typing import NDArray

from ..blender.arrays import Array, Floats
from ..blender.dependencies import DependencyGraph, Node, list_dependency_nodes
from ..blender.drivers import (
    Dependency,
    add_expression_driver,
    get_drivers,
    needs_python,
    set_dependencies,
)
from ..blender.errors import ChainError
from ..blender.frames import get_time_scale
from ..blender.objects import get_scene
from ..data.properties import Rig
from .goal_reader import StaleReaderError
from .input_buffer import InputBuffer, Samples
from .location_curves import LocationCurves, evaluate_translations, find_location_curves
from .progress import Progress, ProgressGenerator
from .runtime import runtime
from .triggers import is_own_driver

_FRAMES_PER_STEP = 32
_EVALUATED_FRAMES_PER_STEP = 1024
_FRAMES_PER_BLOCK = 128
"""The frames that are held in full before their constant values are dropped."""
_REMOVAL_BATCH_SIZE = 32
_SIMULATION_MODIFIERS = frozenset({"CLOTH", "SOFT_BODY", "NODES", "DYNAMIC_PAINT"})

Reader = TypeVar("Reader")
_Block = tuple[NDArray[np.intp], Floats]
"""Consecutive frames: the m offsets that differ from the first frame, and their values `(F, m)`."""


class FrameSampler:
    """Steps a scene through frames. Live chains solve in its dependency graph as in any other.

    Args:
        simulation_start: The frame from which a simulation must be stepped, if there is one.
        location_curves: The result of `find_location_curves`. With one, `sample` evaluates the
            scene only on its first frame.
    """

    def __init__(
        self,
        scene: Scene,
        view_layer: ViewLayer,
        simulation_start: int | None = None,
        location_curves: LocationCurves | None = None,
    ) -> None:
        self._set_frame, self._time_scale = scene.frame_set, get_time_scale(scene)
        self._view_layer, self._location_curves = view_layer, location_curves
        self._next_simulated_frame = simulation_start

    def set_time(self, time: float) -> None:
        """Evaluate the scene at the animation time `time`."""
        frame = time / self._time_scale
        if (next_frame := self._next_simulated_frame) is not None:
            # A simulation advances one frame at a time, and caches the frames that it has passed.
            for earlier_frame in range(next_frame, math.ceil(frame) + 1):
                self._set_frame(earlier_frame)
            self._next_simulated_frame = max(next_frame, math.ceil(frame) + 1)
        self._set_frame(math.floor(frame), subframe=frame % 1)

    def get_depsgraph(self) -> Depsgraph:
        """Return the dependency graph, which exists after the first `set_time`."""
        assert self._view_layer.depsgraph
        return self._view_layer.depsgraph

    def sample(
        self,
        rig: Rig,
        create_reader: Callable[[InputBuffer], Reader],
        times: Array,
        report: Callable[[int], Progress],
    ) -> ProgressGenerator[tuple[Reader, Samples]]:
        """Read `rig` at the animation times `times`.

        Args:
            create_reader: Adds fields to a buffer. It runs again if Blender copies the rig again.
            report: Takes the index of the current time.
        """
        curves = self._location_curves
        stepped_times = times if curves is None else times[:1]
        reader, buffer, first_row, blocks = yield from self._step_frames(
            rig, create_reader, stepped_times.tolist(), report
        )
        if curves is not None:
            blocks = []
            for start in range(0, len(times), _EVALUATED_FRAMES_PER_STEP):
                block_times = times[start : start + _EVALUATED_FRAMES_PER_STEP]
                columns, values = evaluate_translations(curves, buffer, block_times)
                is_varying = (values != first_row[columns]).any(0)
                blocks.append((columns[is_varying], values[:, is_varying]))
                yield report(start + len(block_times) - 1)
        return reader, _join_blocks(first_row, blocks)

    def _step_frames(
        self,
        rig: Rig,
        create_reader: Callable[[InputBuffer], Reader],
        times: list[float],
        report: Callable[[int], Progress],
    ) -> ProgressGenerator[tuple[Reader, InputBuffer, Floats, list[_Block]]]:
        """Return the last reader and its buffer, the values at `times[0]`, and all the blocks."""
        version = reader = buffer = copy = None
        first_row, rows = np.zeros(0, np.float32), np.zeros((0, 0), np.float32)
        blocks: list[_Block] = []
        for index, time in enumerate(times):
            self.set_time(time)
            copy = copy or runtime.get_copy(rig.evaluated_get(self.get_depsgraph()))
            current_version, lookup = copy.get_lookup(runtime.animation_version)
            try:
                if current_version != version or buffer is None:
                    version, buffer = current_version, InputBuffer(lookup)
                    reader = create_reader(buffer)
                    if not index:
                        first_row = buffer.read(time).copy()
                        rows = np.empty((_FRAMES_PER_BLOCK, len(first_row)), np.float32)
                    if buffer.value_count != len(first_row):
                        raise StaleReaderError
                rows[row_index := index % _FRAMES_PER_BLOCK] = buffer.read(time)
            except StaleReaderError as error:
                message = rpt_("On frame {:g}, a curve or a constraint is added or resized")
                raise ChainError(message.format(time)) from error
            if row_index == _FRAMES_PER_BLOCK - 1 or index == len(times) - 1:
                block = rows[: row_index + 1]
                columns = np.flatnonzero((block != first_row).any(0))
                blocks.append((columns, block[:, columns]))
            if index % _FRAMES_PER_STEP == 0:
                yield report(index)
        assert reader is not None and buffer is not None
        return reader, buffer, first_row, blocks


def find_upstream(dependencies: Iterable[Dependency], follow_solves: bool = True) -> set[Node]:
    """Return what Blender evaluates for `dependencies`: with `follow_solves`, for live jobs too."""
    graph = DependencyGraph() if follow_solves else DependencyGraph(is_own_driver)
    return graph.find_upstream(list_dependency_nodes(dependencies))


@contextmanager
def keep_evaluated(scene: Scene, dependencies: Iterable[Dependency]) -> Iterator[None]:
    """Make `scene` evaluate `dependencies` inside the block, even if their objects are hidden."""
    probe = _add_probe(scene, dependencies)
    try:
        yield
    finally:
        bpy.data.objects.remove(probe)


@contextmanager
def create_sampler(depsgraph: Depsgraph, dependencies: list[Dependency]) -> Iterator[FrameSampler]:
    """Yield a sampler in which `dependencies` move as they do in the scene of `depsgraph`.

    It uses a temporary scene that contains nothing else, unless they need their own scene.
    """
    scene, nodes = get_scene(depsgraph), find_upstream(dependencies)
    owners = {node.owner for node in nodes}
    starts = [frame for owner in owners for frame in _list_simulation_starts(owner, scene)]
    runtime.animation_version += 1
    with ExitStack() as cleanup:
        if needs_own_scene(nodes, scene):
            cleanup.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
            cleanup.enter_context(keep_evaluated(scene, dependencies))
            assert depsgraph.view_layer
            yield FrameSampler(scene, depsgraph.view_layer, min(starts, default=None))
        else:
            temporary = bpy.data.scenes.new("dhik Sampling")
            cleanup.callback(_discard_scene, temporary, _add_probe(temporary, dependencies))
            temporary.render.fps = scene.render.fps
            temporary.render.fps_base = scene.render.fps_base
            yield FrameSampler(
                temporary, temporary.view_layers[0], location_curves=find_location_curves(nodes)
            )


def needs_own_scene(nodes: set[Node], scene: Scene) -> bool:
    """Return whether a sampler must step `scene` for `nodes`, a result of `find_upstream`."""
    return _has_foreign_frame_handler() or any(
        _list_simulation_starts(owner, scene) or _depends_on_scene(owner)
        for owner in {node.owner for node in nodes}
    )


def sample_rig(
    rig: Rig,
    dependencies: list[Dependency],
    create_reader: Callable[[InputBuffer], Reader],
    times: Array,
    task: str,
    depsgraph: Depsgraph,
) -> ProgressGenerator[tuple[Reader, Samples]]:
    """Return `FrameSampler.sample` from a sampler of its own, with the progress of `task`."""
    with create_sampler(depsgraph, dependencies) as sampler:
        return (
            yield from sampler.sample(
                rig, create_reader, times, lambda index: Progress(task, index / len(times))
            )
        )


@contextmanager
def defer_scene_removal() -> Iterator[None]:
    """Remove temporary scenes in batches inside the block. Each removal visits all data-blocks."""
    discarded = runtime.discarded_ids = []
    try:
        yield
    finally:
        runtime.discarded_ids = None
        bpy.data.batch_remove(discarded)


def _discard_scene(scene: Scene, probe: Object) -> None:
    discarded = [] if runtime.discarded_ids is None else runtime.discarded_ids
    discarded += scene, probe
    if runtime.discarded_ids is None or len(discarded) >= _REMOVAL_BATCH_SIZE:
        bpy.data.batch_remove(discarded)
        discarded.clear()


def _add_probe(scene: Scene, dependencies: Iterable[Dependency]) -> Object:
    """Add an empty to `scene` whose muted driver or constraints depend on `dependencies`."""
    probe, dependencies = bpy.data.objects.new("dhik Sampling", None), list(dependencies)
    if any(dependency.data_path for dependency in dependencies):
        curve = add_expression_driver(probe, "empty_display_size", 0, "0")
        curve.mute = True
        set_dependencies(curve, dependencies)
    else:  # After any edit of a driver, a window evaluates the frame and loses unkeyed poses.
        for owner, bone_name, _ in dependencies:
            constraint: Any = probe.constraints.new("COPY_LOCATION")
            constraint.target, constraint.subtarget = owner, bone_name
    scene.collection.objects.link(probe)
    return probe


def _list_simulation_starts(owner: Any, scene: Scene) -> list[int]:
    """Return the first frame of each simulation that may move `owner`."""
    modifiers = getattr(owner, "modifiers", ())
    simulated = [modifier for modifier in modifiers if modifier.type in _SIMULATION_MODIFIERS]
    if getattr(owner, "rigid_body", None) and scene.rigidbody_world:
        simulated.append(scene.rigidbody_world)
    caches = (getattr(simulation, "point_cache", scene) for simulation in simulated)
    return [cache.frame_start for cache in caches]


def _depends_on_scene(owner: Any) -> bool:
    """Return whether `owner` is a scene, or has a driver that may read the context."""
    return isinstance(owner, Scene) or any(
        needs_python(curve)
        or any(variable.type == "CONTEXT_PROP" for variable in curve.driver.variables)
        for curve in get_drivers(owner)
    )


def _has_foreign_frame_handler() -> bool:
    """Return whether a script runs on each frame. It may move objects by the scene's frame."""
    handlers = [*bpy.app.handlers.frame_change_pre, *bpy.app.handlers.frame_change_post]
    package = __name__.rsplit(".", 2)[0]
    return any(
        not str(getattr(handler, "__module__", "")).startswith(package) for handler in handlers
    )


def _join_blocks(first_row: Floats, blocks: list[_Block]) -> Samples:
    columns = np.unique(np.concatenate([block_columns for block_columns, _ in blocks]))
    table = np.tile(first_row[columns], (sum(len(values) for _, values in blocks), 1))
    start = 0
    for block_columns, values in blocks:
        table[start : start + len(values), columns.searchsorted(block_columns)] = values
        start += len(values)
    return Samples(first_row, columns, table)
