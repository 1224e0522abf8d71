"""What the sidebar's panels share."""

import textwrap
from typing import Any

import bpy

from . import manual


class Panel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Footfall"
    page = ""  # of the manual

    def draw_header_preset(self, _context: bpy.types.Context) -> None:
        manual.button(self.layout, self.page)


class Folded(Panel):
    bl_options = {"DEFAULT_CLOSED"}


def note(layout: Any, context: bpy.types.Context, text: str, icon: str) -> None:
    """A label that wraps, which Blender's own do not."""
    width = int((context.region.width / context.preferences.system.ui_scale - 70) / 6.4)
    column = layout.column(align=True)
    for number, line in enumerate(textwrap.wrap(text, max(width, 16))):
        column.label(text=line, icon="BLANK1" if number else icon)


def big_button(layout: Any, operator: str, icon: str, **look: Any) -> None:
    row = layout.row()
    row.scale_y = 1.5
    row.operator(operator, icon=icon, **look)
