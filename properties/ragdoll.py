"""What the ragdoll stores in a .blend: the colliders on the scene, and the rest on each rig or thrown object."""

import bpy
from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty, IntProperty, PointerProperty

from . import overrides

STRONGEST = 2.0
ASSIST = 0.5


class FootfallRagdollScene(bpy.types.PropertyGroup):
    colliders: PointerProperty(
        name="Colliders", description="Meshes that the body meets: fixed, animated or thrown", type=bpy.types.Collection
    )
    show_shapes: BoolProperty(name="Show Collision Shapes", description="Draw what is simulated, for the active rig")


class FootfallRagdollObject(bpy.types.PropertyGroup):
    strength: FloatProperty(
        name="Strength", description="Of the body's motors. At 0 it is limp", default=1.0, min=0, max=STRONGEST
    )
    assist: FloatProperty(
        name="Assist",
        description="Allow an outside force on the pelvis, for motion that the body cannot hold by itself. 0 is none",
        default=ASSIST,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    thrown: BoolProperty(
        name="Thrown", description="Let physics move this collider, and bake its motion too", options=set()
    )
    mass: FloatProperty(
        name="Mass", description="In kg, where the character weighs 70", default=10, min=0.05, max=5000, options=set()
    )
    release: IntProperty(
        name="Release",
        description="Until this frame it follows its keys. Then it flies on at the speed that they gave it",
        default=1,
        options=set(),
    )
    velocity: FloatVectorProperty(
        name="Velocity", description="Added on release, along the world's axes", subtype="VELOCITY", options=set()
    )


CLASSES = (FootfallRagdollScene, FootfallRagdollObject)


def register() -> None:
    overrides.allow(FootfallRagdollObject)
    for each in CLASSES:
        bpy.utils.register_class(each)
    bpy.types.Scene.footfall_ragdoll = PointerProperty(type=FootfallRagdollScene)
    bpy.types.Object.footfall_ragdoll = PointerProperty(type=FootfallRagdollObject, override={"LIBRARY_OVERRIDABLE"})


def unregister() -> None:
    del bpy.types.Object.footfall_ragdoll, bpy.types.Scene.footfall_ragdoll
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
