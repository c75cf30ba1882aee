"""Render contact sheets of dhik beside Blender's IK, on the body parts of real rigs.

    DHIK_RIGS=path/to/rigs python benchmarks/contact_sheets.py output_directory
    DHIK_RIGS=path/to/rigs python benchmarks/contact_sheets.py output_directory arm tail

Each PNG has a column for each target position, and a row for each solver.
"""

import argparse
import sys
from pathlib import Path

DIRECTORY = Path(__file__).resolve().parent
sys.path.insert(0, str(DIRECTORY.parent / "scripts"))

import blender  # noqa: E402


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("names", nargs="*", help="body parts; by default, all")
    arguments = parser.parse_args()
    with blender.install_extension() as profile:
        return profile.run_script(
            DIRECTORY / "sheet_poses.py", arguments.output_directory.resolve(), *arguments.names
        )


if __name__ == "__main__":
    sys.exit(main())
