"""Keep Footfall's settings on a library override."""

import bpy
from bpy.app.handlers import persistent
from bpy.props import CollectionProperty


def allow(group: type) -> None:
    """Let an override change a group's properties, and add to its collections. Call it before registering."""
    for own in group.__annotations__.values():
        own.keywords["override"] = {"LIBRARY_OVERRIDABLE", *["USE_INSERTION"] * (own.function is CollectionProperty)}


@persistent
def _before_saving(*_arguments: object) -> None:
    """Blender 5 loses a group's changes unless the linked object has that group too. Reading a group makes it."""
    for obj in bpy.data.objects:
        if obj.override_library and obj.override_library.reference:
            for each in (obj, obj.override_library.reference):
                _ = each.footfall.proxy, each.footfall.footprint, each.footfall_ragdoll


def register() -> None:
    bpy.app.handlers.save_pre.append(_before_saving)


def unregister() -> None:
    bpy.app.handlers.save_pre.remove(_before_saving)
