"""Measure dhik against its peers, and print Markdown tables. Dependencies install on demand.

    python benchmarks/run.py                    every benchmark
    python benchmarks/run.py bake live          some of them
    python benchmarks/run.py --quick            a few small rows of each
    python benchmarks/run.py --goals            only the rows of the main speed goals

Set BLENDER to choose a Blender, and DHIK_RIGS to a directory of real rigs to measure on.
The tables go to standard output and all else to standard error. The exit code is 1 if a benchmark
fails to run. A missed goal is marked in its table.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

DIRECTORY = Path(__file__).resolve().parent
sys.path.insert(0, str(DIRECTORY.parent / "scripts"))

import blender  # noqa: E402
from environment import ROOT, prepare_binaries, prepare_python  # noqa: E402

PYTHON_BENCHMARKS = ("solvers", "humanoid", "controls")
BLENDER_BENCHMARKS = (
    "button",
    "live",
    "bake",
    "arm",
    "clips",
    "delivery",
    "scaling",
    "adding",
    "character",
    "retarget",
    "feet",
)
BENCHMARKS = PYTHON_BENCHMARKS + BLENDER_BENCHMARKS
GOAL_BENCHMARKS = ("solvers", "humanoid", "live", "bake", "arm", "character")

LEGEND = """\
A ratio is the peer's cost over dhik's, so above 1 dhik wins. Each time is the minimum of several
interleaved rounds. Quality reads "dhik / peer": the median tip error as a fraction of the chain's
length L, the share of targets reached to 0.001 L, the worst stretch of a link, and the frames on
which a joint jumps by over 0.1 L."""


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=", ".join(BENCHMARKS))
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--quick", action="store_true", help="a few small rows of each")
    group.add_argument("--goals", action="store_true", help="only the rows of the main speed goals")
    arguments = parser.parse_args()
    selection = "goals" if arguments.goals else "quick" if arguments.quick else "all"
    valid_names = GOAL_BENCHMARKS if arguments.goals else BENCHMARKS
    for name in arguments.names:
        if name not in valid_names:
            parser.error(f"names must be among {', '.join(valid_names)}, got {name!r}")

    # Blender and pip write to standard output, so redirect it and keep a duplicate for the tables.
    with os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8") as table_stream:
        os.dup2(2, 1)
        print(f"# Benchmarks\n\n{_describe_machine()}\n\n{LEGEND}", file=table_stream)
        has_failed = False
        for name, table, exit_code in _run_benchmarks(arguments.names or valid_names, selection):
            print(f"\n{table}", file=table_stream)
            if exit_code:
                has_failed = True
                print(
                    f"\n**The benchmark {name} failed with exit code {exit_code}.**",
                    file=table_stream,
                )
    return int(has_failed)


def _run_benchmarks(names: Sequence[str], selection: str) -> Iterator[tuple[str, str, int]]:
    """Run each benchmark in its own process, and yield its name, table and exit code."""
    with ExitStack() as stack:
        output_path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "table.md")
        get_profile = cache(lambda: stack.enter_context(blender.install_extension()))
        for name in names:
            output_path.write_text(f"## {name}")
            arguments = [name, output_path, selection]
            if name in BLENDER_BENCHMARKS:
                exit_code = get_profile().run_script(DIRECTORY / "report.py", *arguments)
            else:
                prepare_binaries()
                command = [prepare_python("benchmark"), DIRECTORY / "report.py", "--", *arguments]
                environment = os.environ | {"PYTHONPATH": str(ROOT)}
                exit_code = subprocess.run(command, env=environment).returncode
            yield name, output_path.read_text(encoding="utf-8"), exit_code


def _describe_machine() -> str:
    return f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores."


if __name__ == "__main__":
    sys.exit(main())
