"""What is set once, if at all: the bone map, and the engine."""

import bpy

from ..operators.base import active_rig
from ..properties import preferences
from ..retarget.mapping.humanoid import REQUIRED
from .layout import Folded, note


class FOOTFALL_PT_mapping(Folded):
    bl_label = "Mapping"
    page = "rigs"
    bl_parent_id = "FOOTFALL_PT_setup"

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig = self.layout, active_rig(context)
        row = layout.row(align=True)
        row.operator("footfall.map_rig", icon="VIEWZOOM")
        row.operator("footfall.load_mapping", text="", icon="IMPORT")
        row.operator("footfall.save_mapping", text="", icon="EXPORT")
        if rig is None:
            return
        if not rig.footfall.roles:
            layout.operator("footfall.map_by_hand")
            layout.operator("footfall.map_by_hand", text="Map Four Legs by Hand").four_legs = True
        if any(role.doubt for role in rig.footfall.roles):
            layout.operator("footfall.accept_map", icon="CHECKMARK")
        column = layout.column(align=True)
        for role in rig.footfall.roles:
            split = column.split(factor=0.4, align=True)
            split.alert = role.doubt or (role.name in REQUIRED and not role.bone)
            label = role.name.replace("_", " ").replace(".", " ").title()
            split.label(text=label, icon="QUESTION" if role.doubt else "NONE")
            row = split.row(align=True)
            row.prop_search(role, "bone", rig.data, "bones", text="")
            row.operator("footfall.pick_bone", text="", icon="RESTRICT_SELECT_OFF").role = role.name


class FOOTFALL_PT_engine(Folded):
    bl_label = "Engine"
    bl_parent_id = "FOOTFALL_PT_setup"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.footfall
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(settings, "engine")
        row = layout.row(align=True)
        row.prop(settings, "library")
        row.menu("FOOTFALL_MT_packs", text="", icon="DOWNARROW_HLT")
        for name in ("use_actions", *["action_filter"] * settings.use_actions):
            layout.prop(settings, name)
        if line := preferences.device_line():
            note(layout, context, line, "SYSTEM")
