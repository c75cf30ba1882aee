"""`blender --command dhik_bake in.blend out.blend`, for pipelines and render farms."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Depsgraph, Scene

from ..bake.options import BakeOptions
from ..bake.ranges import find_input_owners
from ..bake.run import BakeReport, bake_active_clip, bake_all_clips
from ..blender.armature import is_editable
from ..blender.drivers import get_drivers, needs_python
from ..blender.errors import ChainError
from ..blender.frames import check_frame_range
from ..data.bake_records import is_baked
from ..data.properties import Rig
from ..solving.progress import map_progress, run_to_completion
from ..solving.runtime import runtime
from ..solving.sampling import defer_scene_removal
from ..solving.status import get_status
from ..solving.validation import check_editable, check_rig
from .process import Interruption, run_command, save_blend


def main(command_line: list[str]) -> int:
    return run_command(
        "dhik_bake",
        lambda interruption: _bake_file(_create_parser().parse_args(command_line), interruption),
        "Interrupted, so nothing was saved",
    )


def _bake_file(arguments: argparse.Namespace, interruption: Interruption) -> None:
    options = _create_options(arguments)
    input_path, output_path = arguments.input.resolve(), arguments.output.resolve()
    _check_output(output_path, input_path)
    bpy.ops.wm.open_mainfile(filepath=str(input_path))
    for library in bpy.data.libraries:
        _check_output(output_path, Path(bpy.path.abspath(library.filepath)))
    rigs = _find_shown_rigs()
    if not rigs:
        raise ChainError(f"{arguments.input} has no enabled chains")
    depsgraphs = {scene: _get_depsgraph(scene) for scene in set(rigs.values())}
    with runtime.pause_handlers(), defer_scene_removal():
        failure_count = sum(
            not _bake_rig(rig, options, arguments.all_clips, depsgraphs[scene], interruption)
            for rig, scene in rigs.items()
        )
    if failure_count:
        raise ChainError(f"{failure_count} of {len(rigs)} rigs failed, so nothing was saved")
    save_blend(output_path, interruption)


def _create_options(arguments: argparse.Namespace) -> BakeOptions:
    first, last, tolerance = arguments.frame_start, arguments.frame_end, arguments.tolerance
    if not 0 <= tolerance < math.inf:
        raise ChainError(f"--tolerance must be finite and 0 or more, got {tolerance:g}")
    if ends := [frame for frame in (first, last) if frame is not None]:
        if arguments.all_clips:
            raise ChainError(
                "--all-clips takes each clip's own range, not --frame-start or --frame-end"
            )
        check_frame_range(ends[0], ends[-1])
    return BakeOptions(first, last, tolerance, arguments.replace)


def _check_output(output_path: Path, read_path: Path) -> None:
    if output_path.is_dir() or not output_path.parent.is_dir():
        raise ChainError(f"The output must be a file in an existing directory, got {output_path}")
    if output_path.exists() and read_path.exists() and output_path.samefile(read_path):
        raise ChainError(f"The output must be another file than {read_path}, which is read")


def _find_shown_rigs() -> dict[Rig, Scene]:
    """Return each rig with an enabled chain, and a scene that shows it: the active one first."""
    rigs: dict[Rig, Scene] = {}
    for scene in (bpy.context.scene, *bpy.data.scenes):
        for owner in _iterate_instanced(scene.objects, set()):
            if owner.pose and any(chain.enabled for chain in owner.dhik_chains):
                rigs.setdefault(owner, scene)
    return rigs


def _iterate_instanced(objects: Any, visited: set[Any]) -> Iterator[Any]:
    """Yield `objects` and the objects of the collections that they instance, at any depth."""
    for owner in objects:
        yield owner
        collection = owner.instance_type == "COLLECTION" and owner.instance_collection
        if collection and collection not in visited:
            visited.add(collection)
            yield from _iterate_instanced(collection.all_objects, visited)


def _get_depsgraph(scene: Scene) -> Depsgraph:
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
        return bpy.context.evaluated_depsgraph_get()


def _bake_rig(
    rig: Rig,
    options: BakeOptions,
    all_clips: bool,
    depsgraph: Depsgraph,
    interruption: Interruption,
) -> bool:
    """Bake `rig`, and print a line for each chain and each note. Return whether it succeeded."""
    reports, failure = list[BakeReport](), ""
    try:
        # A linked rig cannot be baked here, and need not be if its library has done that.
        if is_editable(rig) or not all(
            is_baked(chain) for chain in rig.dhik_chains if chain.enabled
        ):
            check_editable(rig)
            check_rig(rig)
            bake = bake_all_clips if all_clips else bake_active_clip
            reports = run_to_completion(
                map_progress(bake(rig, options, depsgraph), interruption.raise_if_received)
            )
            _check_python_drivers(rig)
    except ChainError as error:
        failure = f"failed: {error}"
    for chain in rig.dhik_chains:
        summaries = (
            f'{report.summaries[chain.uid]} in "{report.action_name}"'
            for report in reports
            if chain.uid in report.summaries
        )
        outcome = failure or "; ".join(summaries) or f"skipped: {get_status(chain, None).text}"
        print(f"{rig.name}: {chain.name}: {outcome}")
    for note in (note for report in reports for note in report.notes):
        print(f"{rig.name}: {note}")
    return not failure


def _check_python_drivers(rig: Rig) -> None:
    """Raise ChainError if Blender has skipped a driver that can reach a chain of `rig`."""
    for owner in find_input_owners(rig) if bpy.app.autoexec_fail else ():
        for curve in get_drivers(owner):
            if needs_python(curve) and not (curve.mute or curve.driver.is_valid):
                raise ChainError(
                    f'The driver on {curve.data_path} of "{owner.name}" needs Python, which is '
                    "disabled. If you trust the file, pass -y before --command"
                )


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="blender --command dhik_bake",
        description="Bake every enabled chain in a .blend, and save the result as another file.",
    )
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--frame-start", type=int, help="by default, where the motion starts")
    parser.add_argument("--frame-end", type=int, help="by default, where the motion ends")
    parser.add_argument("--tolerance", type=float, default=0.0, help="reduce keys, in scene units")
    parser.add_argument("--replace", action="store_true", help="the result takes the clip's name")
    parser.add_argument("--all-clips", action="store_true", help="bake and replace every clip")
    return parser
