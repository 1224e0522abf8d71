"""The panel of beats: proxies, smart objects, gazes and clips, in time order."""

from typing import Any

import bpy

from ..operators.base import active_rig
from .layout import Folded

LISTED = 40
FIELDS = {
    "GAZE": ("hold", "target"),
    "ACTION": ("hold", "action"),
    "HAND_OVER": ("hand", "partner"),
    "SHAKE_HANDS": ("hold", "hand", "partner"),
}


def _button(layout: Any, obj: bpy.types.Object, action: str, **look: Any) -> None:
    button = layout.operator("footfall.edit_proxy", **look)
    button.name, button.action = obj.name, action


def _has_dragged_marker(listed: list[bpy.types.Object], scene: bpy.types.Scene) -> bool:
    pairs = ((scene.timeline_markers.get(each.footfall.proxy.marker), each.footfall.proxy) for each in listed)
    return any(marker and marker.frame != own.marked for marker, own in pairs)


def _follow_markers() -> None:
    """A timer does it, since Blender's data must not be changed while it draws."""
    from ..scene import beats

    beats.sync_markers(bpy.context.scene)


class FOOTFALL_PT_proxies(Folded):
    bl_label = "Beats"
    page = "beats"
    bl_parent_id = "FOOTFALL_PT_animate"

    def draw(self, context: bpy.types.Context) -> None:
        from ..scene import beats, proxies

        layout, settings, rig = self.layout, context.scene.footfall, active_rig(context)
        layout.operator_menu_enum("footfall.add_proxy", "part", icon="ADD")
        column = layout.column(align=True)
        column.prop(settings, "prop")
        column.prop(settings, "partner")
        row = column.row(align=True)
        row.enabled = settings.prop is not None or settings.partner is not None
        row.operator_menu_enum("footfall.add_smart_object", "kind", text="Smart Object", icon="MESH_CUBE")
        row.operator("footfall.load_smart_object", text="", icon="IMPORT")
        row.operator("footfall.save_smart_object", text="", icon="EXPORT")
        for name, operator in (("gaze_target", "footfall.add_gaze"), ("clip", "footfall.add_action")):
            row = layout.row(align=True)
            row.prop(settings, name)
            row.operator(operator, text="", icon="ADD")
        if rig is None:
            return
        listed, column = beats.listed(rig, context.scene)[:LISTED], layout.column(align=True)
        if _has_dragged_marker(listed, context.scene) and not bpy.app.timers.is_registered(_follow_markers):
            bpy.app.timers.register(_follow_markers, first_interval=0.1)
        for obj in listed:
            row = column.row(align=True)
            row.alert = proxies.is_orphan(obj)
            row.prop(obj.footfall.proxy, "enabled", text="")
            split = row.split(factor=0.3, align=True)
            split.prop(obj.footfall.proxy, "frame", text="")
            _button(split, obj, "SELECT", text=obj.name, translate=False, depress=obj == context.active_object)
            _button(row, obj, "REMOVE", text="", icon="X")
        if context.active_object and context.active_object.footfall.proxy.rig:
            self.draw_active(layout.box(), context.active_object, rig)

    def draw_active(self, box: Any, obj: bpy.types.Object, rig: bpy.types.Object) -> None:
        from ..scene import proxies

        own = obj.footfall.proxy
        if own.kind:
            names = ["frame", *FIELDS.get(own.kind, ("hand", "when_met"))]
        elif own.smart:
            names = ["frame", "approach", "when_met"]
        else:
            names = ["frame", "hold", "tolerance"]
            names = ["part", *names, "use_rotation", "curve"] if own.part != "BODY" or obj.type != "ARMATURE" else names
            names += ["planted"] * own.part.startswith("FOOT")
        for name in names:
            box.prop(own, name)
        if proxies.is_orphan(obj):
            box.label(text="Its prop was deleted", icon="ERROR")
            _button(box, obj, "KEEP", text="Keep It Here")
        elif obj.parent and not own.kind and (own.smart or own.part.startswith("HAND")):
            _button(box, obj, "CARRY", text="Carry the Prop", icon="CON_CHILDOF")
        _button(box, rig, "SELECT", text="Back to Character", icon="LOOP_BACK")


CLASSES = (FOOTFALL_PT_proxies,)
