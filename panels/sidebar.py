"""The Footfall tab of the 3D viewport's sidebar."""

import textwrap
from typing import Any

import bpy

from ..keyframes import nla
from ..operators import live
from ..operators.base import active_rig, why_disabled
from ..operators.paths import owner_of
from ..properties import preferences
from ..retarget.mapping.humanoid import REQUIRED

TAKES = 4  # buttons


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


class Folded(Panel):
    bl_options = {"DEFAULT_CLOSED"}


def big_button(layout: Any, operator: str, icon: str, **look: Any) -> None:
    row = layout.row()
    row.scale_y = 1.5
    row.operator(operator, icon=icon, **look)


class FOOTFALL_PT_main(Panel):
    bl_label = "Footfall"

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig = self.layout, active_rig(context)
        box = layout.box()
        if (reason := why_disabled(context)) or rig is None:
            note(box, context, reason, "INFO")
            if owner_of(context):
                box.operator("footfall.leave_path")
            else:
                box.operator("footfall.add_demo").shot = "ROOM"
                box.operator("footfall.add_demo", text="Add Key Pose Demo").shot = "POSES"
        else:
            box.label(text=rig.name, icon="ARMATURE_DATA", translate=False)
            note(box, context, *rig_status(rig))
            if context.scene.footfall.live and rig.name in live.problems:
                note(box, context, live.problems[rig.name][1], "ERROR")
        row = layout.row(align=True)
        row.prop(context.scene.footfall, "show_handles", toggle=True, icon="POSE_HLT")
        row.operator("footfall.unpin_handles", text="", icon="UNPINNED")
        layout.label(text="From your key poses:")
        big_button(layout, "footfall.inbetween", "IPO_BEZIER")
        layout.label(text="Along a curve:")
        row = layout.row(align=True)
        if rig is not None:
            row.prop(rig.footfall, "path", text="")
        row.operator("footfall.add_path", text="", icon="ADD")
        row.operator("footfall.draw_path", text="", icon="GREASEPENCIL")
        big_button(layout, "footfall.follow_path", "CON_FOLLOWPATH")
        layout.label(text="From a clip, or from an armature:")
        layout.prop(context.scene.footfall, "source", text="")
        from_file = context.scene.footfall.source is None
        big_button(
            layout, "footfall.retarget" + "_files" * from_file, "ARMATURE_DATA", text="Retarget" + "..." * from_file
        )
        layout.separator()
        layout.operator("footfall.clear", icon="X")


class FOOTFALL_PT_refine(Folded):
    bl_label = "Refine"
    bl_order = 1

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, rig, obj = self.layout, context.scene.footfall, active_rig(context), context.active_object
        row = layout.row(align=True)
        row.operator("footfall.update", icon="FILE_REFRESH")
        row.prop(settings, "live", text="Live", toggle=True)
        out = bool(rig and rig.footfall.show_prints)
        layout.operator("footfall.edit_footprints", icon="MOD_DYNAMICPAINT", depress=out).show = not out
        if obj and obj.footfall.footprint.rig:
            column = layout.box().column(align=True)
            column.label(text=obj.name, translate=False)
            for name in ("start", "end", "pinned"):
                column.prop(obj.footfall.footprint, name)
        shown, row = rig.footfall.take if rig else 1, layout.row(align=True)
        row.label(text="Take")
        for number in range(first := max(shown - TAKES + 2, 1), first + TAKES):
            row.operator("footfall.take", text=str(number), depress=number == shown).number = number
        row.operator("footfall.keep_take", text="", icon="CHECKMARK")
        layout.operator("footfall.pin_pose", icon="PINNED")
        row = layout.row(align=True)
        row.operator("footfall.soften_key", text="Soft Key", icon="KEYTYPE_JITTER_VEC")
        row.operator("footfall.soften_key", text="Exact", icon="KEYTYPE_KEYFRAME_VEC").soft = False
        row = layout.row(align=True)
        row.operator("footfall.suggest_timing", icon="TIME")
        row.operator("footfall.suggest_timing", text="", icon="CHECKMARK").apply = True
        layout.operator("footfall.fix_feet", icon="SNAP_ON")
        row = layout.row(align=True)
        for name, text in (("show_overlay", "Steps"), ("show_ghosts", "Ghosts"), ("show_trails", "Trails")):
            row.prop(settings, name, text=text, toggle=True)


class FOOTFALL_PT_settings(Folded):
    bl_label = "Motion"
    bl_order = 2

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.footfall
        layout.prop(settings, "use_range")
        row = layout.row(align=True)
        row.active = settings.use_range
        row.prop(settings, "frame_start")
        row.prop(settings, "frame_end")
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(settings, "ground")
        if settings.ground is None:
            layout.prop(settings, "ground_collection")
        for name in ("avoid", *["obstacles"] * settings.avoid, "lead", "seed", "engine"):
            layout.prop(settings, name)
        row = layout.row(align=True)
        row.prop(settings, "library")
        row.menu("FOOTFALL_MT_packs", text="", icon="DOWNARROW_HLT")
        for name in ("use_actions", *["action_filter"] * settings.use_actions):
            layout.prop(settings, name)
        note(layout, context, preferences.provider_line(), "SYSTEM")


class FOOTFALL_PT_performance(Folded):
    bl_label = "Performance"
    bl_order = 2

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.footfall
        layout.use_property_split = True
        layout.prop(settings, "life")
        column = layout.column()
        column.prop(settings, "style")
        column.prop(settings, "second_style", text="Mix With")
        if "ACTION" in (settings.style, settings.second_style):
            column.prop(settings, "style_action")
        for names in (("style_amount", "style_mix"), ("stride", "bounce", "arm_swing", "lean")):
            column = layout.column(align=True)
            for name in names:
                column.prop(settings, name)


class FOOTFALL_PT_output(Folded):
    bl_label = "Output"
    bl_order = 3

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, rig = self.layout, context.scene.footfall, active_rig(context)
        layout.row(align=True).prop(settings, "parts")
        layout.use_property_split, layout.use_property_decorate = True, False
        switches = ("root_turn", "root_height") * (settings.root_motion != "HIPS")
        for name in ("output", "key_tolerance", "step", "root_motion", *switches, "loop"):
            layout.prop(settings, name)
        for strip in nla.own_strips(rig)[-1:] if rig else ():
            layout.prop(strip, "influence", slider=True)


class FOOTFALL_PT_retargeting(Folded):
    bl_label = "Retargeting"
    bl_order = 3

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
    bl_order = 8

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.footfall
        layout.operator("footfall.add_root_bone", icon="BONE_DATA")
        column = layout.column()
        column.use_property_split, column.use_property_decorate = True, False
        speeds = ("walk_speed", "run_speed") * (not settings.usual_speeds)
        action = ("style_action",) * (settings.style == "ACTION")
        for name in ("usual_speeds", *speeds, "style", *action, "set_root_motion", "prefix"):
            column.prop(settings, name)
        big_button(layout, "footfall.locomotion_set", "ACTION")
        row = layout.row(align=True)
        row.operator("footfall.export_set", text="Export glTF", icon="EXPORT").suffix = ".glb"
        row.operator("footfall.export_set", text="Export FBX", icon="EXPORT").suffix = ".fbx"


class FOOTFALL_PT_path(Folded):
    bl_label = "Path"
    bl_order = 4

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig = self.layout, active_rig(context)
        layout.operator("footfall.drive", icon="AUTO")
        if rig is None:
            return
        own = rig.footfall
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
            row.prop(own.path.footfall, "style", text="Style")
            row.prop_decorator(own.path.footfall, "style")
            if own.path.footfall.style == "ACTION":
                layout.prop(context.scene.footfall, "style_action")


class FOOTFALL_PT_mapping(Folded):
    bl_label = "Mapping"
    bl_order = 9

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


CLASSES = (
    FOOTFALL_PT_main,
    FOOTFALL_PT_refine,
    FOOTFALL_PT_performance,
    FOOTFALL_PT_settings,
    FOOTFALL_PT_output,
    FOOTFALL_PT_retargeting,
    FOOTFALL_PT_games,
    FOOTFALL_PT_path,
    FOOTFALL_PT_mapping,
)
