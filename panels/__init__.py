"""The sidebar and the viewport overlay."""

import bpy

from . import body, gizmos, overlay, proxies, ragdoll, sidebar, training

CLASSES = (*sidebar.CLASSES, *proxies.CLASSES, *training.CLASSES, *gizmos.CLASSES)


def register() -> None:
    for each in CLASSES:
        bpy.utils.register_class(each)
    overlay.register()
    ragdoll.register()
    body.register()


def unregister() -> None:
    body.unregister()
    ragdoll.unregister()
    overlay.unregister()
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
