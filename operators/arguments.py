"""The arguments that operators share, and the recipe that they make with the panel's settings."""

import math
from dataclasses import fields, replace
from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty

from ..keyframes.recipe import OutputSettings, Recipe
from ..motion.dials import DIALS
from ..motion.request import OWN_STYLE
from ..properties.settings import ENGINE_ITEMS, LEAD_ITEMS, RELATIVE, STYLE_ITEMS, DialProperties, OutputProperties
from ..scene.lookup import reference
from .base import RigOperator

OPTIONAL = {"SKIP_SAVE", "HIDDEN"}
PATH = {*OPTIONAL, *RELATIVE}


class RangeArguments:
    """Blender takes an operator's properties from its plain mix-in classes too."""

    frame_start: IntProperty(name="Start", options=OPTIONAL)
    frame_end: IntProperty(name="End", options=OPTIONAL)


class BakeArguments(RangeArguments, OutputProperties):
    ground: StringProperty(name="Ground", description="The name of a mesh or a collection", options=OPTIONAL)
    name: StringProperty(name="Name", description="Of the new action, if Output is one", options=OPTIONAL)


class SetArguments:
    obstacles: StringProperty(name="Set", description="The name of a collection to keep clear of", options=OPTIONAL)


class GeneratorArguments(BakeArguments, SetArguments, DialProperties):
    style: EnumProperty(name="Style", items=STYLE_ITEMS, options=OPTIONAL)
    style_action: StringProperty(
        name="Action", description="The name of an action to take the style from", options=OPTIONAL
    )
    engine: EnumProperty(name="Engine", items=ENGINE_ITEMS, options=OPTIONAL)
    library: StringProperty(name="Library", subtype="DIR_PATH", options=PATH)
    seed: IntProperty(name="Seed", min=0, options=OPTIONAL)
    lead: EnumProperty(name="Leading Foot", items=LEAD_ITEMS, options=OPTIONAL)

    def adjustable(self, context: bpy.types.Context) -> dict[str, Any]:
        return dict.fromkeys(("style", "life", "seed", "key_tolerance"), context.scene.footfall)


def frame_range(operator: RigOperator, context: bpy.types.Context) -> tuple[float, float]:
    """Unbounded at an end that neither the caller nor the panel limits."""
    start, end = (
        operator.setting(context, name)
        if context.scene.footfall.use_range or operator.properties.is_property_set(name)
        else unbounded
        for name, unbounded in (("frame_start", -math.inf), ("frame_end", math.inf))
    )
    return start, end


def scene_range(operator: RigOperator, context: bpy.types.Context) -> tuple[int, int]:
    """The scene's own range, at an end that nothing else limits."""
    start, end = frame_range(operator, context)
    return (
        context.scene.frame_start if math.isinf(start) else int(start),
        context.scene.frame_end if math.isinf(end) else int(end),
    )


def delivery(operator: RigOperator, context: bpy.types.Context) -> OutputSettings:
    values = {each.name: operator.setting(context, each.name) for each in fields(OutputSettings)}
    return replace(OutputSettings(**values), parts=tuple(sorted(values["parts"])))


def bake_recipe(operator: RigOperator, context: bpy.types.Context) -> Recipe:
    """For an operator with BakeArguments."""
    start, end = (None if math.isinf(each) else each for each in frame_range(operator, context))
    recipe = Recipe(
        start,
        end,
        delivery(operator, context),
        operator.ground,
        avoid=operator.setting(context, "avoid"),
        name=operator.properties.name,
    )
    settings = context.scene.footfall
    if not operator.properties.is_property_set("ground") and (floor := settings.ground or settings.ground_collection):
        return replace(recipe, ground=reference(floor), ground_is_collection=settings.ground is None)
    return recipe


def the_set(operator: RigOperator, context: bpy.types.Context) -> str:
    """For an operator with SetArguments."""
    is_given = operator.properties.is_property_set("obstacles")
    return operator.obstacles if is_given else reference(context.scene.footfall.obstacles)


def generator_recipe(operator: RigOperator, context: bpy.types.Context) -> Recipe:
    values = {
        name: operator.setting(context, name) for name in ("engine", "style", "second_style", "library", "seed", "lead")
    }
    values["dials"] = {name: round(operator.setting(context, name), 5) for name in DIALS}
    values["keyed_dials"] = tuple(name for name in DIALS if not operator.properties.is_property_set(name))
    given, action = operator.properties.is_property_set("style"), context.scene.footfall.style_action
    values["style"] = OWN_STYLE if operator.style_action and not given else values["style"]
    values["obstacles"] = the_set(operator, context)
    values["style_action"] = operator.style_action or reference(action)
    return replace(bake_recipe(operator, context), keyed_styles=not (given or operator.style_action), **values)
