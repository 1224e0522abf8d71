"""In-between and Clear."""

import math
from collections.abc import Iterable
from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from ..motion.errors import FootfallError
from ..motion.request import OWN_STYLE, Options
from ..scene import preferences
from ..scene.jobs import Job, Outcome
from ..scene.settings import ENGINE_ITEMS, STYLE_ITEMS
from .base import JobOperator, RigOperator, active_rig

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


def engine_options(operator: RigOperator, context: bpy.types.Context, also: Iterable[str] = ()) -> Options:
    """`also` are the styles that are keyed."""
    preferences.use_device()
    engine, style, library, seed = (operator.setting(context, name) for name in ("engine", "style", "library", "seed"))
    if operator.style_action and not operator.properties.is_property_set("style"):
        style = OWN_STYLE
    example = None
    if OWN_STYLE in (style, *also):
        from ..scene import styles

        name = operator.style_action
        if name and name not in bpy.data.actions:
            raise FootfallError(f'There is no action called "{name}". Choose one to take the style from.')
        action = bpy.data.actions[name] if name else context.scene.footfall.style_action
        example = styles.example(active_rig(context), context.scene, action)
    return Options(engine, style, Path(bpy.path.abspath(library)) if library else None, seed, example)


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
    style_action: StringProperty(
        name="Action", description="The name of an action to take the style from", options=OPTIONAL
    )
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


class FOOTFALL_OT_suggest_timing(RigOperator):
    """Say how many frames the move round this frame needs, or each move in the range"""

    bl_idname = "footfall.suggest_timing"
    bl_label = "Suggest Timing"

    frame_start: IntProperty(name="Start", options=OPTIONAL)
    frame_end: IntProperty(name="End", options=OPTIONAL)
    apply: BoolProperty(
        name="Move the Keys", description="Move the keys, and all later ones, to suit", options={"SKIP_SAVE"}
    )

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..scene import timing

        return timing.suggest(rig, context.scene, *frame_range(self, context), self.apply)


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


CLASSES = (FOOTFALL_OT_inbetween, FOOTFALL_OT_suggest_timing, FOOTFALL_OT_clear)
