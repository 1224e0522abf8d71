"""Ragdoll."""

import bpy
from bpy.props import FloatProperty, IntProperty, StringProperty

from ..scene.jobs import Job
from ..scene.ragdoll_settings import ASSIST, STRONGEST
from .base import JobOperator
from .generate import OPTIONAL, chosen_ground, frame_range


class FOOTFALL_OT_ragdoll(JobOperator):
    """Simulate a body that follows the animation and reacts to the colliders. Clear brings the animation back"""

    bl_idname = "footfall.ragdoll"
    bl_label = "Ragdoll"

    frame_start: IntProperty(name="Start", options=OPTIONAL)
    frame_end: IntProperty(name="End", options=OPTIONAL)
    colliders: StringProperty(name="Colliders", description="The name of a collection", options=OPTIONAL)
    strength: FloatProperty(name="Strength", default=1.0, min=0, max=STRONGEST, options=OPTIONAL)
    assist: FloatProperty(name="Assist", default=ASSIST, min=0, max=1, options=OPTIONAL)
    ground: StringProperty(name="Ground", description="The name of a mesh or a collection", options=OPTIONAL)
    seed: IntProperty(name="Seed", min=0, options=OPTIONAL)

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..scene import ragdoll, ragdoll_colliders

        scene, given = context.scene, self.properties.is_property_set
        start, end = (
            int(frame if abs(frame) != float("inf") else otherwise)
            for frame, otherwise in zip(frame_range(self, context), (scene.frame_start, scene.frame_end))
        )
        colliders = scene.footfall_ragdoll.colliders
        if given("colliders"):
            colliders = ragdoll_colliders.find(self.colliders) if self.colliders else None
        strength, assist = (getattr(self, name) if given(name) else None for name in ("strength", "assist"))
        floor, seed = chosen_ground(self, context), self.setting(context, "seed")
        return ragdoll.ragdoll(rig, scene, ragdoll.Orders(start, end, colliders, floor, strength, assist, seed))


CLASSES = (FOOTFALL_OT_ragdoll,)
