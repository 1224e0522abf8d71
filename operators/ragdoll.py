"""Ragdoll."""

from dataclasses import replace
from typing import Any

import bpy
from bpy.props import FloatProperty, IntProperty, StringProperty

from ..jobs.job import Job
from ..motion.errors import FootfallError
from ..properties.ragdoll import ASSIST, STRONGEST
from .arguments import OPTIONAL, BakeArguments, SetArguments, bake_recipe, scene_range, the_set
from .base import JobOperator, active_rig


class FOOTFALL_OT_ragdoll(JobOperator, BakeArguments, SetArguments):
    """Simulate a body that follows the animation and reacts to what it meets. Clear brings the animation back"""

    bl_idname = "footfall.ragdoll"
    bl_label = "Ragdoll"

    colliders: StringProperty(name="Colliders", description="The name of a collection", options=OPTIONAL)
    strength: FloatProperty(name="Strength", default=1.0, min=0, max=STRONGEST, options=OPTIONAL)
    assist: FloatProperty(name="Assist", default=ASSIST, min=0, max=1, options=OPTIONAL)
    seed: IntProperty(name="Seed", min=0, options=OPTIONAL)

    def adjustable(self, context: bpy.types.Context) -> dict[str, Any]:
        own = (rig := active_rig(context)) and dict.fromkeys(("strength", "assist"), rig.footfall_ragdoll)
        return (own or {}) | {"seed": context.scene.footfall}

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..jobs.physics import ragdoll
        from ..scene.physics import colliders as ragdoll_colliders

        scene, given = context.scene, self.properties.is_property_set
        if self.loop:
            raise FootfallError("A simulation cannot be made to loop. Run Fix Feet on it afterwards, with Loop on.")
        (start, end), recipe = scene_range(self, context), bake_recipe(self, context)
        delivery = replace(recipe.delivery, loop=False)
        recipe = replace(recipe, start=start, end=end, seed=self.setting(context, "seed"), delivery=delivery)
        recipe = replace(recipe, obstacles=the_set(self, context))
        colliders = scene.footfall_ragdoll.colliders
        if given("colliders"):
            colliders = ragdoll_colliders.find(self.colliders) if self.colliders else None
        strength, assist = (getattr(self, name) if given(name) else None for name in ("strength", "assist"))
        return ragdoll.ragdoll(rig, scene, ragdoll.Orders(recipe, colliders, strength, assist))


CLASSES = (FOOTFALL_OT_ragdoll,)
