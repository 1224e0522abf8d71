"""The sidebar."""

import bpy

from . import sidebar


def register() -> None:
    for each in sidebar.CLASSES:
        bpy.utils.register_class(each)


def unregister() -> None:
    for each in reversed(sidebar.CLASSES):
        bpy.utils.unregister_class(each)
