"""Operators gather input, call one function and report.

Each imports its work when it runs, so that enabling the add-on stays quick.
"""

import bpy

from . import (
    demo,
    drive,
    games,
    generate,
    live,
    mapping,
    paths,
    polish,
    posing,
    proxies,
    ragdoll,
    refine,
    retarget,
    robots,
    training,
    watch,
)

CLASSES = (
    *generate.CLASSES,
    *paths.CLASSES,
    *refine.CLASSES,
    *polish.CLASSES,
    *posing.CLASSES,
    *proxies.CLASSES,
    *drive.CLASSES,
    *retarget.CLASSES,
    *games.CLASSES,
    *ragdoll.CLASSES,
    *robots.CLASSES,
    *mapping.CLASSES,
    *training.CLASSES,
    *demo.CLASSES,
)


def register() -> None:
    for each in CLASSES:
        bpy.utils.register_class(each)
    watch.register()
    live.register()
    robots.register()


def unregister() -> None:
    training.stop()
    robots.unregister()
    live.unregister()
    watch.unregister()
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
