"""The panel of proxies and smart objects."""

from typing import Any

import bpy

from ..operators.base import active_rig
from .sidebar import Folded

LISTED = 40


def _button(layout: Any, obj: bpy.types.Object, action: str, **look: Any) -> None:
    button = layout.operator("footfall.edit_proxy", **look)
    button.name, button.action = obj.name, action


class FOOTFALL_PT_proxies(Folded):
    bl_label = "Proxies"
    bl_order = 5

    def draw(self, context: bpy.types.Context) -> None:
        from ..scene import proxies

        layout, rig = self.layout, active_rig(context)
        layout.operator_menu_enum("footfall.add_proxy", "part", icon="ADD")
        layout.prop(context.scene.footfall, "prop")
        row = layout.row(align=True)
        row.enabled = context.scene.footfall.prop is not None
        row.operator_menu_enum("footfall.add_smart_object", "kind", text="Smart Object", icon="MESH_CUBE")
        row.operator("footfall.load_smart_object", text="", icon="IMPORT")
        row.operator("footfall.save_smart_object", text="", icon="EXPORT")
        if rig is None:
            return
        listed = [each for each in proxies.owned(rig, context.scene) if proxies.socket_of(each) is None]
        column = layout.column(align=True)
        for obj in sorted(listed, key=lambda each: each.footfall.proxy.frame)[:LISTED]:
            row = column.row(align=True)
            row.alert = proxies.is_orphan(obj)
            row.prop(obj.footfall.proxy, "enabled", text="")
            text = f"{obj.footfall.proxy.frame}: {obj.name}"
            _button(row, obj, "SELECT", text=text, translate=False, depress=obj == context.active_object)
            _button(row, obj, "REMOVE", text="", icon="X")
        if context.active_object and context.active_object.footfall.proxy.rig:
            self.draw_active(layout.box(), context.active_object, rig)

    def draw_active(self, box: Any, obj: bpy.types.Object, rig: bpy.types.Object) -> None:
        from ..scene import proxies

        own = obj.footfall.proxy
        if own.smart:
            names = ["frame", "approach", "when_met"]
        else:
            names = ["frame", "hold", "tolerance"]
            names = ["part", *names, "use_rotation"] if own.part != "BODY" or obj.type != "ARMATURE" else names
            names += ["planted"] * own.part.startswith("FOOT")
        for name in names:
            box.prop(own, name)
        if proxies.is_orphan(obj):
            box.label(text="Its prop was deleted", icon="ERROR")
            _button(box, obj, "KEEP", text="Keep It Here")
        elif obj.parent and (own.smart or own.part.startswith("HAND")):
            _button(box, obj, "CARRY", text="Carry the Prop", icon="CON_CHILDOF")
        _button(box, rig, "SELECT", text="Back to Character", icon="LOOP_BACK")


CLASSES = (FOOTFALL_PT_proxies,)
