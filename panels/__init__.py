"""The sidebar and the viewport overlay."""

import bpy

from . import overlay, ragdoll, sidebar


def register() -> None:
    for each in sidebar.CLASSES:
        bpy.utils.register_class(each)
    overlay.register()
    ragdoll.register()


def unregister() -> None:
    ragdoll.unregister()
    overlay.unregister()
    for each in reversed(sidebar.CLASSES):
        bpy.utils.unregister_class(each)
