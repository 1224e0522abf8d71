"""The sidebar and the viewport overlay."""

import bpy

from . import overlay, sidebar


def register() -> None:
    for each in sidebar.CLASSES:
        bpy.utils.register_class(each)
    overlay.register()


def unregister() -> None:
    overlay.unregister()
    for each in reversed(sidebar.CLASSES):
        bpy.utils.unregister_class(each)
