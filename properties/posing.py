"""The handles of Auto Pose, and the targets of its scripted form."""

import bpy
from bpy.props import FloatVectorProperty

LOOK = "LOOK"  # the handle that the head aims at
_LABELS = {
    "HIPS": "Hips",
    "CHEST": "Chest",
    "HEAD": "Head",
    **{
        f"{part.upper()}_{side[0]}": f"{side} {part}"
        for part in ("Elbow", "Hand", "Knee", "Foot")
        for side in ("Left", "Right")
    },
    LOOK: "Look",
}
# A .blend stores these numbers, so new handles go at the end.
HANDLE_ITEMS = [(name, label, "", 1 << number) for number, (name, label) in enumerate(_LABELS.items())]


# Blender makes a script give every property of a collection's member, so each kind of target has its own collection.
class FootfallPointTarget(bpy.types.PropertyGroup):
    """Its name is a part."""

    location: FloatVectorProperty(name="Location", description="In the world", subtype="TRANSLATION")


class FootfallRotationTarget(bpy.types.PropertyGroup):
    """Its name is a part."""

    rotation: FloatVectorProperty(name="Rotation", description="Of the part's bone, in the world", subtype="EULER")
