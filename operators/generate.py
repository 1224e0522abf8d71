"""In-between and Clear."""

import math
from pathlib import Path

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty

from ..motion.request import Options
from ..scene.jobs import Job, Outcome
from ..scene.settings import ENGINE_ITEMS, STYLE_ITEMS
from .base import JobOperator, RigOperator

OPTIONAL = {"SKIP_SAVE", "HIDDEN"}


def frame_range(operator: RigOperator, context: bpy.types.Context) -> tuple[float, float]:
    """Unbounded at an end that neither the caller nor the panel limits."""
    start, end = (
        operator.setting(context, name)
        if context.scene.footfall.use_range or operator.properties.is_property_set(name)
        else unbounded
        for name, unbounded in (("frame_start", -math.inf), ("frame_end", math.inf))
    )
    return start, end


def engine_options(operator: RigOperator, context: bpy.types.Context) -> Options:
    engine, style, library, seed = (operator.setting(context, name) for name in ("engine", "style", "library", "seed"))
    return Options(engine, style, Path(bpy.path.abspath(library)) if library else None, seed)


def chosen_ground(operator: RigOperator, context: bpy.types.Context) -> bpy.types.ID | None:
    from ..scene import ground

    if operator.properties.is_property_set("ground"):
        return ground.find(operator.ground) if operator.ground else None
    return context.scene.footfall.ground or context.scene.footfall.ground_collection


class GeneratorArguments:
    """Blender takes an operator's properties from its plain mix-in classes too."""

    frame_start: IntProperty(name="Start", options=OPTIONAL)
    frame_end: IntProperty(name="End", options=OPTIONAL)
    style: EnumProperty(name="Style", items=STYLE_ITEMS, options=OPTIONAL)
    engine: EnumProperty(name="Engine", items=ENGINE_ITEMS, options=OPTIONAL)
    ground: StringProperty(name="Ground", description="The name of a mesh or a collection", options=OPTIONAL)
    library: StringProperty(name="Library", subtype="DIR_PATH", options=OPTIONAL)
    seed: IntProperty(name="Seed", min=0, options=OPTIONAL)


class FOOTFALL_OT_inbetween(JobOperator, GeneratorArguments):
    """Generate lifelike motion through the key poses, and bake it as keys"""

    bl_idname = "footfall.inbetween"
    bl_label = "In-between"

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..scene import inbetween

        return inbetween.inbetween(
            rig, context.scene, *frame_range(self, context), engine_options(self, context), chosen_ground(self, context)
        )


class FOOTFALL_OT_clear(RigOperator):
    """Remove the generated keys, and put your own back as they were"""

    bl_idname = "footfall.clear"
    bl_label = "Clear"

    frame_start: IntProperty(name="Start", options=OPTIONAL)
    frame_end: IntProperty(name="End", options=OPTIONAL)

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..scene import bake

        cleared = bake.clear(rig, *frame_range(self, context))
        return Outcome("Cleared the generated keys" if cleared else "There are no generated keys in the range")


CLASSES = (FOOTFALL_OT_inbetween, FOOTFALL_OT_clear)
