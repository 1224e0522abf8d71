"""Find an object by the name that a script or a record gave."""

import bpy

from ..motion.errors import FootfallError


def named(name: str, what: str) -> bpy.types.Object:
    if name not in bpy.data.objects:
        raise FootfallError(f'There is no object called "{name}". Choose {what}.')
    return bpy.data.objects[name]
