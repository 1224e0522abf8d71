"""Takes: the same shot from other seeds, shown in place one at a time. A seed always gives the same take again."""

from dataclasses import replace

import bpy

from ...keyframes import records
from ...keyframes.records import Bake
from ...motion.errors import FootfallError
from ..job import Job, Outcome
from ..update.update import again


def current(obj: bpy.types.Object, scene: bpy.types.Scene) -> Bake:
    """The generated motion nearest the present frame."""
    bakes = [each for each in records.shown(obj) if each.kind in records.GENERATORS and each.inputs]
    if not bakes:
        raise FootfallError(f'"{obj.name}" has no generated motion. Press In-between or Follow Path first.')
    return min(bakes[::-1], key=lambda each: max(each.start - scene.frame_current, scene.frame_current - each.end, 0))


def show(obj: bpy.types.Object, scene: bpy.types.Scene, number: int) -> Job:
    """The first is the one that was there. With no life, AUTO makes the others by BRICKS, whose seeds differ most."""
    bake, own = current(obj, scene), obj.footfall
    recipe = bake.recipe
    is_take = own.take > 1 and recipe.seed == own.first_seed + own.take - 1
    seed, engine = (own.first_seed, own.first_engine) if is_take else (recipe.seed, recipe.engine)
    varies = number > 1 and engine == "AUTO" and not (own.is_animal or recipe.library or recipe.actions is not None)
    varies &= not recipe.dials.get("life")
    recipe = replace(recipe, seed=seed + number - 1, engine="BRICKS" if varies else engine)
    outcome = yield from again(obj, scene, bake.kind, recipe, None)
    own.take, own.first_seed, own.first_engine = number, seed, engine
    return Outcome(f"This is take {number}. Press Keep to go on from it", outcome.warnings)


def keep(obj: bpy.types.Object, scene: bpy.types.Scene) -> Outcome:
    """Make its seed and engine the panel's, so that generating again gives the same."""
    recipe, number = current(obj, scene).recipe, obj.footfall.take
    scene.footfall.seed, scene.footfall.engine, obj.footfall.take = recipe.seed, recipe.engine, 1
    return Outcome(f"Kept take {number}, which is now take 1")
