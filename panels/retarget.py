"""The settings of Retarget, and the tools for games."""

import bpy

from ..operators.base import active_rig
from .layout import Folded, big_button


class FOOTFALL_PT_retargeting(Folded):
    bl_label = "Options"
    bl_parent_id = "FOOTFALL_PT_retarget"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, rig = self.layout, context.scene.footfall, active_rig(context)
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("takes", "origin", "source_root", "mirror", "trim", *("trim_start", "trim_end") * settings.trim):
            layout.prop(settings, name)
        if rig is not None:
            column = layout.column(align=True)
            column.prop(rig.footfall, "arm_spacing")
            column.prop(rig.footfall, "hip_height")


class FOOTFALL_PT_games(Folded):
    bl_label = "Games"
    page = "games"
    bl_parent_id = "FOOTFALL_PT_retarget"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.footfall
        layout.operator("footfall.add_root_bone", icon="BONE_DATA")
        column = layout.column()
        column.use_property_split, column.use_property_decorate = True, False
        speeds = ("walk_speed", "run_speed") * (not settings.usual_speeds)
        for name in ("usual_speeds", *speeds, "set_root_motion", "prefix"):
            column.prop(settings, name)
        big_button(layout, "footfall.locomotion_set", "ACTION")
        row = layout.row(align=True)
        row.operator("footfall.export_set", text="Export glTF", icon="EXPORT").suffix = ".glb"
        row.operator("footfall.export_set", text="Export FBX", icon="EXPORT").suffix = ".fbx"


CLASSES = (FOOTFALL_PT_retargeting, FOOTFALL_PT_games)
