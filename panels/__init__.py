"""The sidebar and the viewport overlay."""

from typing import Any

import bpy

from . import (
    animate,
    body,
    doubts,
    gizmos,
    manual,
    menu,
    overlay,
    proxies,
    ragdoll,
    retarget,
    rig_setup,
    sidebar,
    training,
    weight,
)

# Inside each job's panel, the others stand in this order.
CLASSES = (
    *sidebar.CLASSES,
    *proxies.CLASSES,
    *animate.CLASSES,
    *retarget.CLASSES,
    weight.FOOTFALL_PT_polish,
    ragdoll.FOOTFALL_PT_ragdoll,
    rig_setup.FOOTFALL_PT_mapping,
    body.FOOTFALL_PT_body,
    rig_setup.FOOTFALL_PT_engine,
    *training.CLASSES,
    *gizmos.CLASSES,
    menu.FOOTFALL_MT_menu,
)
_handlers: list[Any] = []


def register() -> None:
    for each in CLASSES:
        bpy.utils.register_class(each)
    menu.register()
    bpy.utils.register_manual_map(manual.links)
    for draw in (overlay.draw_paths, ragdoll.draw_shapes, body.draw_volume, doubts.draw_bones, weight.draw_weight):
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", "POST_VIEW"))
    for draw in (overlay.draw_labels, overlay.draw_live_problem):
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    bpy.utils.unregister_manual_map(manual.links)
    menu.unregister()
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    for module in (body, ragdoll, overlay, weight):
        module.forget()
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
