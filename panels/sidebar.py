"""The Footfall tab of the 3D viewport's sidebar."""

import textwrap
from typing import Any

import bpy

from ..operators.base import active_rig, why_disabled
from ..operators.paths import owner_of
from ..retarget.mapping import REQUIRED
from ..scene import preferences


def note(layout: Any, context: bpy.types.Context, text: str, icon: str) -> None:
    """A label that wraps, which Blender's own do not."""
    width = int((context.region.width / context.preferences.system.ui_scale - 70) / 6.4)
    column = layout.column(align=True)
    for number, line in enumerate(textwrap.wrap(text, max(width, 16))):
        column.label(text=line, icon="BLANK1" if number else icon)


def rig_status(rig: bpy.types.Object) -> tuple[str, str]:
    """A line about the rig's bone map, and its icon."""
    roles = rig.footfall.roles
    if not roles:
        return "Will be mapped on first use", "INFO"
    if lacking := [role.name for role in roles if role.name in REQUIRED and not role.bone]:
        return f"No bone for {lacking[0]}", "ERROR"
    if any(role.bone and role.bone not in rig.data.bones for role in roles):
        return "Edited: will be mapped again", "INFO"
    if doubts := sum(role.doubt for role in roles):
        return f"Mapped, with {doubts} to check", "QUESTION"
    return (
        f"Mapped: {sum(bool(role.bone) for role in roles)} roles" + ", four legs" * rig.footfall.is_animal,
        "CHECKMARK",
    )


class Panel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Footfall"


class FOOTFALL_PT_main(Panel):
    bl_label = "Footfall"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, rig = self.layout, context.scene.footfall, active_rig(context)
        box = layout.box()
        if (reason := why_disabled(context)) or rig is None:
            note(box, context, reason, "INFO")
            if owner_of(context):
                box.operator("footfall.leave_path", icon="LOOP_BACK")
        else:
            box.label(text=rig.name, icon="ARMATURE_DATA", translate=False)
            note(box, context, *rig_status(rig))
        layout.prop(settings, "use_range")
        row = layout.row(align=True)
        row.active = settings.use_range
        row.prop(settings, "frame_start")
        row.prop(settings, "frame_end")
        layout.prop(settings, "ground")
        if settings.ground is None:
            layout.prop(settings, "ground_collection", text="Or")
        layout.prop(settings, "style")
        if settings.style == "ACTION":
            layout.prop(settings, "style_action")
        row = layout.row()
        row.scale_y = 1.5
        row.operator("footfall.inbetween", icon="IPO_BEZIER")
        row = layout.row(align=True)
        row.operator("footfall.suggest_timing", icon="TIME")
        row.operator("footfall.suggest_timing", text="", icon="CHECKMARK").apply = True
        layout.operator("footfall.clear", icon="X")
        layout.separator()
        layout.operator("footfall.add_demo", icon="OUTLINER_OB_ARMATURE")


class FOOTFALL_PT_advanced(Panel):
    bl_label = "Advanced"
    bl_parent_id = "FOOTFALL_PT_main"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for name in (
            "seed",
            "engine",
            "library",
            "use_actions",
            *["action_filter"] * context.scene.footfall.use_actions,
        ):
            row = self.layout.row(align=True)
            row.prop(context.scene.footfall, name)
            if name == "library":
                row.menu("FOOTFALL_MT_packs", text="", icon="DOWNARROW_HLT")
        note(self.layout, context, preferences.provider_line(), "SYSTEM")


class FOOTFALL_PT_path(Panel):
    bl_label = "Path"

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig = self.layout, active_rig(context)
        row = layout.row(align=True)
        row.operator("footfall.add_path", icon="CURVE_BEZCURVE")
        row.operator("footfall.draw_path", icon="GREASEPENCIL")
        layout.operator("footfall.drive", icon="AUTO")
        if rig is not None:
            own = rig.footfall
            layout.prop(own, "path")
            layout.prop(own, "facing")
            if own.facing == "TRACK":
                layout.prop(own, "look_at")
            if own.path is not None and own.path.type == "CURVE":
                layout.prop(own, "standing_ends")
                row = layout.row(align=True)
                row.prop(own.path.footfall, "progress")
                row.prop_decorator(own.path.footfall, "progress")
                layout.operator("footfall.be_here", icon="PIVOT_CURSOR")
            if own.path is not None:
                row = layout.row(align=True)
                row.prop(own.path.footfall, "style", text="Style Here")
                row.prop_decorator(own.path.footfall, "style")
                if own.path.footfall.style == "ACTION":
                    layout.prop(context.scene.footfall, "style_action")
        row = layout.row()
        row.scale_y = 1.5
        row.operator("footfall.follow_path", icon="CON_FOLLOWPATH")
        layout.prop(context.scene.footfall, "show_overlay")


class FOOTFALL_PT_retarget(Panel):
    bl_label = "Retarget"

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig = self.layout, active_rig(context)
        layout.prop(context.scene.footfall, "source")
        layout.operator("footfall.retarget", text="From Source", icon="ARMATURE_DATA")
        layout.operator("footfall.retarget_files", text="From Files...", icon="FILEBROWSER")
        if rig is not None:
            column = layout.column(align=True)
            column.prop(rig.footfall, "arm_spacing")
            column.prop(rig.footfall, "hip_height")


class FOOTFALL_PT_mapping(Panel):
    bl_label = "Mapping"
    bl_order = 9
    bl_options = {"DEFAULT_CLOSED"}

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
        column = layout.column(align=True)
        for role in rig.footfall.roles:
            split = column.split(factor=0.4, align=True)
            split.alert = role.name in REQUIRED and not role.bone
            label = role.name.replace("_", " ").replace(".", " ").title()
            split.label(text=label, icon="QUESTION" if role.doubt else "NONE")
            row = split.row(align=True)
            row.prop_search(role, "bone", rig.data, "bones", text="")
            row.operator("footfall.pick_bone", text="", icon="RESTRICT_SELECT_OFF").role = role.name


CLASSES = (FOOTFALL_PT_main, FOOTFALL_PT_advanced, FOOTFALL_PT_path, FOOTFALL_PT_retarget, FOOTFALL_PT_mapping)
