"""The Locomotion Set job: an idle, cycles in eight directions, starts, stops and turns, each as a new action."""

from dataclasses import replace
from functools import partial

import bpy
import numpy as np

from ... import pipeline
from ...character import resting
from ...character.character import Character, no_pins
from ...character.evaluator import Frames
from ...character.parts import helper_bones
from ...character.shot import Shot, SolvedChannels
from ...inference import dispatch
from ...inference.locomotion.clips import RANGES, SetRequest, usual_speed
from ...keyframes.frames import scene_rate
from ...keyframes.recipe import Recipe
from ...motion.arrays import Array
from ...motion.errors import FootfallError
from ...motion.request import Progress
from ...retarget.controls.rebase import root_bone
from ...retarget.controls.rig import Place
from ...retarget.extras import Extras
from .. import lookup
from ..baking.transaction import BakeTransaction
from ..job import Job, Outcome
from ..retargeting.retarget import refuse_if_on_empties

FOOTFALLS = ("Foot_L", "Foot_R")
LONGEST_PREFIX = 48  # bytes; Blender cuts an action's name at 63


def locomotion_set(
    obj: bpy.types.Object, scene: bpy.types.Scene, recipe: Recipe, speeds: dict[str, float | None], prefix: str
) -> Job:
    """`speeds` has that of "Walk" and of "Run" in metres a second, or None for what suits the rig's size."""
    if len(prefix.encode()) > LONGEST_PREFIX:
        raise FootfallError(f"The prefix is over {LONGEST_PREFIX} bytes long, which would cut the names. Shorten it.")
    transaction = BakeTransaction(obj, scene, "retarget", recipe)
    if transaction.mapped.mapping.is_animal:
        raise FootfallError(
            f'A locomotion set is for two legs, and "{obj.name}" has four. Make its cycles with Follow Path and Loop.'
        )
    refuse_if_on_empties(transaction)
    first = np.array([float(scene.frame_start)])
    with transaction.evaluator() as evaluator:
        reader = transaction.reader(evaluator)
        character, base = reader.character, evaluator.sample(first)
        blank = reader.with_hands(Shot(character, first, np.zeros(1), base, no_pins(base), recipe.delivery), False)
    manner = replace(lookup.request(recipe, obj, scene), length=1, styles=np.array([recipe.style]), avoid=recipe.avoid)
    manner = replace(manner, engine=dispatch.choose("AUTO", character.space.figure.body, True, None))
    standard = {
        gait: usual_speed(gait, recipe.style) if speed is None else _standard_speed(obj, character, gait, speed)
        for gait, speed in speeds.items()
    }
    asked = SetRequest(manner, standard, scene_rate(scene), character.space.facing, _pivot(character, base))
    made = yield partial(_generate, blank, asked)

    number = 1 + max([0, *sets(obj)])
    ready = [
        transaction.prepare(shot, solved, prefix + name, source=prefix + name, set=number)
        for name, (shot, solved) in made.items()
    ]
    actions = [bpy.data.actions[write()] for write in ready[::-1]][::-1]  # so that the idle is the one left playing
    for action, (shot, solved) in zip(actions, made.values()):
        _describe(action, shot, solved)
    notes = list(dict.fromkeys(transaction.notes))
    if numbered := [each.name for each, name in zip(actions, made) if each.name != prefix + name]:
        notes.append(
            f'{len(numbered)} of the names were taken, so those actions are numbered, as "{numbered[0]}". '
            "Give each set a prefix"
        )
    walk, run = (speed * character.space.metre * character.unit for speed in standard.values())
    return Outcome(f"Made {len(actions)} actions, which walk at {walk:.3g} and run at {run:.3g} m/s", notes)


def sets(obj: bpy.types.Object) -> dict[int, dict[str, bpy.types.Action]]:
    """The rig's locomotion sets by number, oldest first. Each has its actions by the names that they were meant for."""
    found: dict[int, dict[str, bpy.types.Action]] = {}
    for bag, record in resting.channelbags(obj):
        for bake in (each for each in record.bakes if "set" in each.arguments):
            found.setdefault(bake.arguments["set"], {}).setdefault(bake.arguments["source"], bag.id_data)
    return dict(sorted(found.items()))


def _standard_speed(obj: bpy.types.Object, character: Character, gait: str, speed: float) -> float:
    size, (least, most) = character.space.metre * character.unit, RANGES[gait]
    if not least * size * 0.995 <= speed <= most * size * 1.005:
        raise FootfallError(
            f'"{obj.name}" cannot {gait.lower()} at {speed:.3g} m/s. With its legs, choose a speed from '
            f"{least * size:.3g} to {most * size:.3g} m/s."
        )
    return speed / size


def _pivot(character: Character, base: Frames) -> Array:
    """Where the root rests in the motion space. With no root bone, that is the object."""
    rig, place = character.rig, character.space.placed(base.world[0])
    if (root := root_bone(rig, character.controls)) is not None:
        place = place.carry(Place(rig.bones.rotations[root], rig.bones.heads[root]))
    return place.position / character.space.figure.scale


def _generate(blank: Shot, asked: SetRequest, progress: Progress) -> dict[str, tuple[Shot, SolvedChannels]]:
    """`blank` has the first frame only."""
    made, fingers = {}, None
    for name, result in pipeline.locomotion_set(blank.character.space.figure, asked, progress):
        if fingers is None:  # one pose for the whole set, so that its clips join
            fingers = blank.hands.channels(result, np.zeros(1), False) if blank.hands else {}
        last, delivery = len(result.clip) - 1, replace(blank.delivery, loop=result.request.loop)
        times = blank.times[0] + np.arange(asked.frames(last) + 1)
        shot = Shot(blank.character, times, np.linspace(0, last, len(times)), blank.base, blank.pins, delivery)
        misses = [replace(each, subject=f"{name}: {each.subject}") for each in result.misses]
        shot = helper_bones.with_helpers(shot, Extras(fingers))
        made[name] = shot, shot.make(replace(result, misses=misses))
    return made


def _describe(action: bpy.types.Action, shot: Shot, solved: SolvedChannels) -> None:
    """Give an action its range, and a marker for each footfall."""
    action.use_fake_user = action.use_frame_range = True
    action.frame_start, action.frame_end = shot.times[[0, -1]].tolist()
    action.use_cyclic = shot.delivery.loop
    for plant in sorted((each for each in solved.result.footprints if each.start > 0), key=lambda each: each.start):
        frame = np.interp(plant.start, shot.model_times, shot.times)
        action.pose_markers.new(FOOTFALLS[plant.foot]).frame = round(float(frame))
