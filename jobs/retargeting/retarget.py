"""The Retarget job: each take of each source becomes a new action on the rig."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...character.character import Character, no_pins, read_character
from ...character.parts import helper_bones
from ...character.shot import Shot
from ...keyframes import bake, nla
from ...keyframes.frames import scene_rate
from ...keyframes.recipe import Recipe
from ...motion.body import LEG
from ...motion.errors import FootfallError
from ...motion.request import Progress
from ...retarget import extras
from ...retarget.transfer import Offsets
from ..baking.transaction import BakeTransaction
from ..job import Job, Outcome, Work
from . import carry_take, source_takes
from .carry_take import Options
from .source_takes import Take

LISTED = 8  # actions or bones that a report names
CARRYING = 0.7  # the share of the time that is spent before the keys are worked out


def retarget(
    obj: bpy.types.Object,
    scene: bpy.types.Scene,
    origins: list[bpy.types.Object | Path],
    recipe: Recipe,
    options: Options,
) -> Job:
    """With several takes, a bad one is reported and the rest go on."""
    if obj in origins:
        raise FootfallError(f'"{obj.name}" is both the source and the target. Choose another armature as the source.')
    if options.trim[1] < options.trim[0]:
        raise FootfallError(f"The trim ends on frame {options.trim[1]:g}, before it starts. Make the end later.")
    transaction = BakeTransaction(obj, scene, "retarget", recipe)
    with transaction.evaluator() as evaluator:
        character, base = read_character(evaluator, transaction.mapped, scene.frame_current, fingers=True)
    blank = Shot(character, np.zeros(1), np.zeros(1), base, no_pins(base), recipe.delivery)
    offsets = Offsets(obj.footfall.arm_spacing, obj.footfall.hip_height / 100 * LEG)
    target = (
        _target(character, options.mirror, transaction.new_action is not None) if recipe.delivery.is_whole else None
    )
    setting = carry_take.Setting(options, scene_rate(scene), offsets, recipe.avoid, target)
    takes, warnings = list[Take](), transaction.notes
    for each in origins:
        with _skipping(each.name, len(origins), warnings):
            found = source_takes.read(each, scene, options.pattern, warnings)
            takes += (yield partial(source_takes.measured_together, found)) if len(found) > 1 else found

    if len(takes) > 1:
        refuse_if_on_empties(transaction)
    count, made, lost = max(len(origins), len(takes)), {}, list[str]()
    for number, take in enumerate(takes):
        with _skipping(_label(take), count, warnings):
            work = partial(carry_take.carry, take, blank, setting)
            carried = yield partial(_as_share, work, CARRYING * number / len(takes), CARRYING / len(takes))
            if not recipe.delivery.is_whole:
                with transaction.evaluator() as evaluator:
                    carried = replace(carried, shot=replace(carried.shot, base=evaluator.sample(carried.shot.times)))
            made[take] = carried.shot, (yield partial(carry_take.channels, carried))
            lost += carried.lost
    if transaction.new_action and len(made) > 1:  # each action holds what any other moves
        for _, solved in made.values():
            keyed = [(bone, name) for bone, name, _ in bake.properties(obj, character.rig, solved.delivered)]
            scaled = [(obj.pose.bones[character.rig.bones.names[bone]], "scale") for bone in solved.scales]
            transaction.new_action.baked |= {bone.path_from_id(name) for bone, name in (*keyed, *scaled)}

    ready = []
    for number, (take, (shot, solved)) in enumerate(made.items()):
        yield partial(_report, CARRYING + (1 - CARRYING) * number / len(made))
        said, transaction.recipe = len(warnings), replace(recipe, delivery=shot.delivery)
        name = take.name + " mirrored" * (options.mirror and take.name in bpy.data.actions)
        name = recipe.name if recipe.name and count == 1 else name
        with _skipping(_label(take), count, warnings):
            ready.append(transaction.prepare(shot, solved, name, source=take.name))
            warnings[said:] = [f"{take.name}: {note}" if takes[1:] else note for note in warnings[said:]]
    if not ready:
        raise FootfallError(" ".join(warnings))
    names = [write() for write in ready]
    for action in (bpy.data.actions[name] for name in names):
        action.use_fake_user = nla.STRIP not in action  # a strip's action goes with the strip
    if lost:
        warnings.append(
            f'"{obj.name}" has no place for some of the source\'s motion: {_listed(list(dict.fromkeys(lost)))}'
        )
    quoted = [f'"{name}"' for name in names]
    return Outcome(f"Retargeted to the action{'s' * (len(names) > 1)} {_listed(quoted)}", warnings)


def refuse_if_on_empties(transaction: BakeTransaction) -> None:
    """For a job that makes several actions."""
    for empty in transaction.empties.found[:1]:
        raise FootfallError(
            f'The IK of "{transaction.obj.name}" aims at the Empty "{empty.name}", which can hold only one clip. '
            "Give the IK a bone as its target."
        )


def _target(character: Character, mirror: bool, takes_scale: bool) -> extras.Target:
    """Scale is not for a bone that carries a foot, which it would lift off its footprint."""
    rig, figure, turns = character.rig, character.space.figure, character.controls.turns
    in_body = {source for bone in figure.bones if bone >= 0 for source in rig.sources(bone)}
    names = {bone: extras.plain_name(rig.bones.names[bone]) for bone in helper_bones.free_bones(character) - in_body}
    free = {bone: bpy.utils.flip_name(name) if mirror else name for bone, name in names.items()}
    on_legs = figure.skeleton.carries[:, [leg.end for leg in figure.body.legs]].any(1)
    own = {bone for joint, bone in turns.items() if bone == figure.bones[joint] and not on_legs[joint]}
    return extras.Target(rig.bones, figure, free, rig.movable, {*free, *own} if takes_scale else set())


def _label(take: Take) -> str:
    return take.recording.name if isinstance(take.recording, Path) else take.name


def _listed(names: list[str]) -> str:
    return ", ".join(names[:LISTED]) + f" and {len(names) - LISTED} more" * (len(names) > LISTED)


@contextmanager
def _skipping(name: str, count: int, warnings: list[str]) -> Iterator[None]:
    try:
        yield
    except FootfallError as error:
        if count == 1:
            raise
        warnings.append(f"Skipped {name}: {error}")


def _as_share(work: Work, start: float, share: float, progress: Progress) -> Any:
    return work(lambda done: progress(start + share * done))


def _report(share: float, progress: Progress) -> None:
    progress(share)
