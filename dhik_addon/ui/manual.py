"""Opening the manual, whose pages are installed with the extension."""

from pathlib import Path

import bpy
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Context, Operator

from ..operators.base import OperatorResult

FIRST_PAGE = Path(__file__).parents[2] / "docs" / "quick-start.md"


class DHIK_OT_open_manual(Operator):
    """Open the quick start, in your system's program for Markdown files"""

    bl_idname = "dhik.open_manual"
    bl_label = "Open Manual"

    def execute(self, context: Context) -> OperatorResult:
        # The system may have no such program, and does not always say so.
        self.report({"INFO"}, rpt_("The manual is in {}").format(FIRST_PAGE.parent))
        return bpy.ops.wm.path_open(filepath=str(FIRST_PAGE))


CLASSES = (DHIK_OT_open_manual,)
