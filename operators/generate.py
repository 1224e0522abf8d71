"""In-between, Fix Feet, Suggest Timing and Clear."""

import bpy
from bpy.props import BoolProperty

from ..jobs.job import Job, Outcome
from .arguments import BakeArguments, GeneratorArguments, RangeArguments, bake_recipe, frame_range, generator_recipe
from .base import JobOperator, RigOperator


class FOOTFALL_OT_inbetween(GeneratorArguments, JobOperator):
    """Generate lifelike motion through the key poses, and bake it as keys"""

    bl_idname = "footfall.inbetween"
    bl_label = "In-between"

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..jobs import inbetween

        return inbetween.inbetween(rig, context.scene, generator_recipe(self, context))


class FOOTFALL_OT_fix_feet(JobOperator, BakeArguments):
    """Stop the feet of any animation from sliding, floating or sinking. Clear brings the animation back"""

    bl_idname = "footfall.fix_feet"
    bl_label = "Fix Feet"

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..jobs.refining import fix_feet

        return fix_feet.fix_feet(rig, context.scene, bake_recipe(self, context))


class FOOTFALL_OT_suggest_timing(RigOperator, RangeArguments):
    """Say how many frames the move round this frame needs, or each move in the range"""

    bl_idname = "footfall.suggest_timing"
    bl_label = "Suggest Timing"

    apply: BoolProperty(
        name="Move the Keys", description="Move the keys, and all later ones, to suit", options={"SKIP_SAVE"}
    )

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..jobs.refining import suggest_timing

        return suggest_timing.suggest(rig, context.scene, *frame_range(self, context), self.apply)


class FOOTFALL_OT_clear(RigOperator, RangeArguments):
    """Remove the generated keys, and put your own back as they were"""

    bl_idname = "footfall.clear"
    bl_label = "Clear"

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..jobs import clear
        from ..scene import footprints

        warnings: list[str] = []
        cleared = clear.clear(rig, *frame_range(self, context), warnings)
        if cleared:
            footprints.forget_edits(rig, context.scene)
        return Outcome(
            "Cleared the generated keys" if cleared else "There are no generated keys in the range", warnings
        )


CLASSES = (FOOTFALL_OT_inbetween, FOOTFALL_OT_fix_feet, FOOTFALL_OT_suggest_timing, FOOTFALL_OT_clear)
