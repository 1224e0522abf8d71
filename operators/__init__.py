"""Operators gather input, call one function and report.

Each imports its work when it runs, so that enabling the add-on stays quick.
"""

import bpy

from . import demo, generate, mapping, paths, ragdoll, retarget

CLASSES = (*generate.CLASSES, *paths.CLASSES, *retarget.CLASSES, *mapping.CLASSES, *demo.CLASSES, *ragdoll.CLASSES)


def register() -> None:
    for each in CLASSES:
        bpy.utils.register_class(each)


def unregister() -> None:
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
