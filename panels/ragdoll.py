"""The Ragdoll panel, and the collision shapes in the viewport."""

from contextlib import suppress
from typing import Any

import bpy

from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..operators.base import active_rig
from .drawing import cancel, draw_lines, redraw
from .layout import Folded

BODY_COLOUR, COLLIDER_COLOUR = (0.2, 0.9, 0.9, 0.8), (1.0, 0.6, 0.1, 0.8)

_cache: dict[str, Any] = {}


class FOOTFALL_PT_ragdoll(Folded):
    bl_label = "Ragdoll"
    page = "ragdoll"
    bl_parent_id = "FOOTFALL_PT_physics"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, obj = self.layout, context.scene.footfall_ragdoll, context.active_object
        layout.use_property_split = True
        layout.prop(settings, "colliders")
        if rig := active_rig(context):
            layout.prop(rig.footfall_ragdoll, "strength")
            layout.prop(rig.footfall_ragdoll, "assist")
        if obj and settings.colliders and obj.name in settings.colliders.all_objects:
            box = layout.box()
            box.label(text=obj.name, icon="MESH_CUBE", translate=False)
            for name in ("thrown", *("mass", "release", "velocity") * obj.footfall_ragdoll.thrown):
                box.prop(obj.footfall_ragdoll, name)
        layout.use_property_split = False
        layout.prop(settings, "show_shapes")


def _shown(context: bpy.types.Context) -> bpy.types.Object | None:
    rig = active_rig(context)
    return rig if context.scene.footfall_ragdoll.show_shapes and rig and rig.mode != "EDIT" else None


def refresh() -> None:
    """Work the outlines out. A timer does it, since Blender's data must not be touched while it draws."""
    from . import collision_shapes

    if rig := _shown(bpy.context):
        collection = bpy.context.scene.footfall_ragdoll.colliders
        _cache.update(signature=collision_shapes.signature(rig, collection), outlines=None)
        with suppress(FootfallError):  # the operator says what is wrong
            _cache["outlines"] = collision_shapes.make(rig, collection)
        redraw()


def shapes(context: bpy.types.Context) -> list[tuple[Array, tuple[float, ...]]]:
    """The ends of the lines to draw, and their colour."""
    if (rig := _shown(context)) is None:
        return []
    from . import collision_shapes

    if _cache.get("signature") != collision_shapes.signature(rig, context.scene.footfall_ragdoll.colliders):
        if not bpy.app.timers.is_registered(refresh):
            bpy.app.timers.register(refresh, first_interval=0.2)
    elif outlines := _cache["outlines"]:
        with suppress(FootfallError):
            body, colliders = collision_shapes.of_body(outlines, rig), collision_shapes.of_colliders(outlines)
            return [(body, BODY_COLOUR), *[(colliders, COLLIDER_COLOUR)] * bool(len(colliders))]
    return []


def draw_shapes() -> None:
    for lines, colour in shapes(bpy.context) if bpy.context.space_data.overlay.show_overlays else ():
        draw_lines(lines, colour, 1.2)


def forget() -> None:
    cancel(refresh)
    _cache.clear()
