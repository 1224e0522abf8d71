"""Name an object, collection or action so that it can be found again. A linked one may have a local one's name."""

from typing import Any

import bpy

from ..motion.errors import FootfallError


def reference(block: bpy.types.ID | None) -> str:
    """Its name, followed if it is linked by its library's, as in "Floor [set.blend]". Empty for None."""
    return "" if block is None else block.name_full


def find(blocks: Any, name: str) -> Any:
    """The one with this reference, or else with this name, or None."""
    local = blocks.get((name, None))
    return local or next((each for each in blocks if each.library and each.name_full == name), None) or blocks.get(name)


def named(name: str, what: str) -> bpy.types.Object:
    if (obj := find(bpy.data.objects, name)) is None:
        raise FootfallError(f'There is no object called "{name}". Choose {what}.')
    return obj
