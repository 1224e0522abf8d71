"""What Polish stores on the scene."""

import bpy
from bpy.props import BoolProperty, FloatProperty, PointerProperty

MOST = {"physics": 1.0, "overlap": 2.0}
PHYSICS = {"name": "Physics", "description": "How far flights follow gravity, and the body leans to keep its balance"}
OVERLAP = {"name": "Overlap", "description": "How far the spine, head, arms and loose chains follow through"}


class FootfallPolish(bpy.types.PropertyGroup):
    physics: FloatProperty(**PHYSICS, default=1, min=0, max=MOST["physics"], subtype="FACTOR")
    overlap: FloatProperty(**OVERLAP, default=1, min=0, max=MOST["overlap"], subtype="FACTOR")
    show_weight: BoolProperty(
        name="Show Weight",
        description="Draw the centre of mass, its arc and the support, in red where the motion is impossible",
        options=set(),
    )


def register() -> None:
    bpy.utils.register_class(FootfallPolish)
    bpy.types.Scene.footfall_polish = PointerProperty(type=FootfallPolish)


def unregister() -> None:
    del bpy.types.Scene.footfall_polish
    bpy.utils.unregister_class(FootfallPolish)
