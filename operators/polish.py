"""Polish."""

from dataclasses import replace
from typing import Any

import bpy
from bpy.props import FloatProperty

from ..jobs.job import Job
from ..properties.polish import MOST, OVERLAP, PHYSICS
from .arguments import OPTIONAL, BakeArguments, bake_recipe
from .base import JobOperator


class FOOTFALL_OT_polish(JobOperator, BakeArguments):
    """Give any animation weight and follow-through. Clear brings the animation back"""

    bl_idname = "footfall.polish"
    bl_label = "Polish"

    physics: FloatProperty(**PHYSICS, default=1, min=0, max=MOST["physics"], options=OPTIONAL)
    overlap: FloatProperty(**OVERLAP, default=1, min=0, max=MOST["overlap"], options=OPTIONAL)

    def adjustable(self, context: bpy.types.Context) -> dict[str, Any]:
        return dict.fromkeys(MOST, context.scene.footfall_polish)

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..jobs.physics import polish

        left = tuple(name for name in MOST if not self.properties.is_property_set(name))
        amounts = {name: getattr(context.scene.footfall_polish if name in left else self, name) for name in MOST}
        return polish.polish(rig, context.scene, replace(bake_recipe(self, context), dials=amounts, keyed_dials=left))


CLASSES = (FOOTFALL_OT_polish,)
