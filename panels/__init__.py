"""The sidebar and the viewport overlay."""

from typing import Any

import bpy

from . import body, doubts, gizmos, overlay, proxies, ragdoll, sidebar, training, weight

CLASSES = (
    *sidebar.CLASSES,
    *proxies.CLASSES,
    *training.CLASSES,
    *gizmos.CLASSES,
    ragdoll.FOOTFALL_PT_ragdoll,
    body.FOOTFALL_PT_body,
    weight.FOOTFALL_PT_polish,
)
_handlers: list[Any] = []


def register() -> None:
    for each in CLASSES:
        bpy.utils.register_class(each)
    for draw in (overlay.draw_paths, ragdoll.draw_shapes, body.draw_volume, doubts.draw_bones, weight.draw_weight):
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", "POST_VIEW"))
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(overlay.draw_labels, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    for module in (body, ragdoll, overlay, weight):
        module.forget()
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
