"""The settings of In-between and Follow Path, and the tools for refining their motion."""

import bpy

from ..operators.base import active_rig
from .layout import Folded

TAKES = 4  # buttons


class FOOTFALL_PT_path(Folded):
    bl_label = "Path"
    page = "paths"
    bl_parent_id = "FOOTFALL_PT_animate"

    def draw(self, context: bpy.types.Context) -> None:
        from ..scene.following import styles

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
            layout.operator("footfall.key_style", icon="KEY_HLT")
            if own.path.footfall.style != "NEUTRAL" or styles.is_keyed(own.path):
                row = layout.row(align=True)
                row.label(text=f"Here: {layout.enum_item_name(own.path.footfall, 'style', own.path.footfall.style)}")
                row.operator("footfall.key_style", text="Remove").remove = True


class FOOTFALL_PT_performance(Folded):
    bl_label = "Performance"
    page = "performance"
    bl_parent_id = "FOOTFALL_PT_animate"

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


class FOOTFALL_PT_settings(Folded):
    bl_label = "Motion"
    bl_parent_id = "FOOTFALL_PT_animate"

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
        for name in ("avoid", *["obstacles"] * settings.avoid, "lead", "seed"):
            layout.prop(settings, name)


class FOOTFALL_PT_refine(Folded):
    bl_label = "Refine"
    page = "refining"
    bl_parent_id = "FOOTFALL_PT_animate"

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
        row.operator("footfall.keep_take")
        layout.operator("footfall.pin_pose", icon="PINNED")
        row = layout.row(align=True)
        row.operator("footfall.soften_key", text="Soft Key", icon="KEYTYPE_JITTER_VEC")
        row.operator("footfall.soften_key", text="Exact", icon="KEYTYPE_KEYFRAME_VEC").soft = False
        row = layout.row(align=True)
        row = row.split(factor=0.68, align=True)
        row.operator("footfall.suggest_timing", icon="TIME")
        row.operator("footfall.suggest_timing", text="Retime").apply = True
        layout.operator("footfall.fix_feet", icon="SNAP_ON")
        row = layout.row(align=True)
        for name, text in (("show_overlay", "Steps"), ("show_ghosts", "Ghosts"), ("show_trails", "Trails")):
            row.prop(settings, name, text=text, toggle=True)


CLASSES = (FOOTFALL_PT_path, FOOTFALL_PT_performance, FOOTFALL_PT_settings, FOOTFALL_PT_refine)
