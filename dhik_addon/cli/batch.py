"""`blender --command dhik_batch captures output`: the capture tools over a directory."""

import argparse
from pathlib import Path
from typing import Any, TypeVar

import bpy

from ..bake.export.character import export_character
from ..blender.errors import ChainError
from ..data.properties import Rig
from ..solving.progress import ProgressGenerator, map_progress, run_to_completion
from ..solving.validation import check_editable, check_rig
from ..tools.capture.foot_locking import LockOptions, lock_active_clip
from ..tools.retarget.presets import load_preset
from ..tools.retarget.run import RetargetOptions, retarget_clips
from .loading import CAPTURE_SUFFIXES, add_file, open_file, pick_object
from .process import Interruption, discard_stdout, run_command, save_blend

Result = TypeVar("Result")


def main(command_line: list[str]) -> int:
    return run_command(
        "dhik_batch",
        lambda interruption: _run_batch(_create_parser().parse_args(command_line), interruption),
        "Interrupted. The files that are listed above are complete",
    )


def _run_batch(arguments: argparse.Namespace, interruption: Interruption) -> None:
    paths = _list_captures(arguments)
    arguments.output.mkdir(parents=True, exist_ok=True)
    stems, failure_count = [path.stem.casefold() for path in paths], 0
    for path in paths:
        interruption.raise_if_received()
        stem = path.stem if stems.count(path.stem.casefold()) == 1 else path.name
        output_path = arguments.output.resolve() / f"{stem}.{arguments.format}"
        try:
            with discard_stdout():
                notes = _CaptureJob(arguments, interruption).process(path.resolve(), output_path)
            outcome = "; ".join([f"wrote {output_path.name}", *notes])
        except Exception as error:  # One damaged file must not end the batch.
            failure_count += 1
            outcome = f"failed: {_summarize_error(error)}"
        print(f"{path.name}: {outcome}", flush=True)
    if failure_count:
        raise ChainError(f"{failure_count} of {len(paths)} files failed")


class _CaptureJob:
    """Processes one capture in a new file."""

    def __init__(self, arguments: argparse.Namespace, interruption: Interruption) -> None:
        self._arguments, self._interruption = arguments, interruption

    def process(self, path: Path, output_path: Path) -> list[str]:
        """Write the result for the capture `path`, and return notes for the user."""
        arguments = self._arguments
        if arguments.retarget:
            rig, notes = self._retarget(path)
        else:
            rig, notes = _prepare_rig(open_file(path), None, path), []
        if arguments.ground or not arguments.retarget:
            options = LockOptions(self._add_ground() if arguments.ground else "")
            depsgraph = bpy.context.evaluated_depsgraph_get()
            report = self._run_steps(lock_active_clip(rig, options, depsgraph))
            notes += report.summary, *report.notes
        scene, action = bpy.context.scene, rig.animation_data.action
        if action:
            scene.frame_start, scene.frame_end = (round(frame) for frame in action.frame_range)
        if output_path.suffix == ".blend":
            save_blend(output_path, self._interruption)
        else:
            _remove_replaced_clips(rig)
            export_character(bpy.context, rig, output_path, bpy.context.evaluated_depsgraph_get())
        return notes

    def _retarget(self, path: Path) -> tuple[Rig, list[str]]:
        arguments, character_path = self._arguments, self._arguments.retarget.resolve()
        rig = _prepare_rig(open_file(character_path), arguments.rig, character_path)
        if arguments.map:
            load_preset(rig, arguments.map)
        own_actions = set(bpy.data.actions)
        imported = add_file(path)
        source = _prepare_rig(imported, None, path)
        actions = set(bpy.data.actions) - own_actions
        should_lock_feet = not (arguments.no_lock or arguments.ground)
        options = RetargetOptions(should_lock_feet, arguments.all_clips, own_actions)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        report = self._run_steps(retarget_clips(rig, source, options, depsgraph))
        bpy.data.batch_remove([*imported, *actions])
        rig.dhik_source = ""
        names = ", ".join(f'"{name}"' for name in report.action_names)
        return rig, [f"retargeted to {names}", *report.notes]

    def _add_ground(self) -> str:
        path = self._arguments.ground.resolve()
        render = bpy.context.scene.render
        frame_rate = render.fps, render.fps_base
        ground = pick_object(add_file(path), "MESH", self._arguments.ground_object, path)
        render.fps, render.fps_base = frame_rate  # The FBX importer sets it.
        return ground.name

    def _run_steps(self, steps: ProgressGenerator[Result]) -> Result:
        return run_to_completion(map_progress(steps, self._interruption.raise_if_received))


def _prepare_rig(objects: list[Any], name: str | None, path: Path) -> Any:
    rig = pick_object(objects, "ARMATURE", name, path)
    check_editable(rig)
    check_rig(rig)
    return rig


def _remove_replaced_clips(rig: Rig) -> None:
    """Give the clip that plays the name of its source, which is not to be exported beside it."""
    action: Any = rig.animation_data.action
    if action and (source := action.dhik_capture.source):
        name = source.name
        bpy.data.actions.remove(source)
        action.name = name


def _list_captures(arguments: argparse.Namespace) -> list[Path]:
    """Check the options, and return the files to process."""
    if not arguments.input.is_dir():
        raise ChainError(f"The input must be a directory, got {arguments.input}")
    if arguments.output.exists() and arguments.output.samefile(arguments.input):
        raise ChainError(f"The output must be another directory than {arguments.input}")
    for name in ("rig", "map", "all_clips", "no_lock"):
        if getattr(arguments, name) and not arguments.retarget:
            raise ChainError(f"--{name.replace('_', '-')} needs --retarget")
    if arguments.ground and (arguments.no_lock or arguments.all_clips):
        raise ChainError("--ground locks the feet in one clip, so omit --no-lock and --all-clips")
    shared_paths = [path for path in (arguments.retarget, arguments.ground, arguments.map) if path]
    for path in shared_paths:
        if not path.is_file():
            raise ChainError(f"There is no file {path}")
        if arguments.output.exists() and arguments.output.samefile(path.resolve().parent):
            raise ChainError(f"The output must be another directory than that of {path}")
    paths = [
        path
        for path in sorted(arguments.input.iterdir())
        if path.suffix.lower() in CAPTURE_SUFFIXES and path.is_file()
        if not any(map(path.samefile, shared_paths))
    ]
    if not paths:
        raise ChainError(f"{arguments.input} has no {', '.join(CAPTURE_SUFFIXES)} file")
    return paths


def _summarize_error(error: Exception) -> str:
    """Return one line. An importer's error has a traceback, which ends with its location."""
    lines = [line.strip() for line in str(error).splitlines() if not line.startswith("Location:")]
    return next(filter(None, reversed(lines)), type(error).__name__).removeprefix("Error: ")


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="blender --command dhik_batch",
        description="Lock the feet of every capture in a directory, and write a file for each.",
    )
    add = parser.add_argument
    add("input", type=Path, help=f"a directory of {', '.join(CAPTURE_SUFFIXES)} files")
    add("output", type=Path, help="a directory, which is created if it is missing")
    add("--format", choices=("blend", "glb", "fbx"), default="blend", help="of the output files")
    add("--ground", type=Path, metavar="FILE", help="put the feet on the mesh in this file")
    add("--ground-object", metavar="NAME", help="the mesh, if that file has several")
    add("--retarget", type=Path, metavar="FILE", help="put each clip on the character in this file")
    add("--rig", metavar="NAME", help="the character's armature, if that file has several")
    add("--map", type=Path, metavar="FILE", help="a bone map preset")
    add("--all-clips", action="store_true", help="retarget every clip of each file")
    add("--no-lock", action="store_true", help="retarget without locking the feet")
    return parser
