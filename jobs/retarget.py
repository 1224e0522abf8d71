"""The Retarget job: each source becomes a new action on the rig."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import bpy
import numpy as np

from .. import pipeline
from ..character import sources
from ..character.character import no_pins, read_character
from ..character.shot import Shot, SolvedChannels
from ..keyframes import bake
from ..keyframes.frames import scene_rate
from ..keyframes.recipe import Recipe
from ..motion import bvh, quat
from ..motion.body import LEG
from ..motion.errors import FootfallError
from ..motion.request import Progress, Request
from ..motion.skeleton import FPS
from ..retarget import source
from ..retarget.transfer import Offsets
from ..solver import loops
from .job import Job, Outcome
from .transaction import BakeTransaction

SHORTEST_LOOP = 10  # frames


def retarget(
    obj: bpy.types.Object, scene: bpy.types.Scene, origins: list[bpy.types.Object | Path], recipe: Recipe
) -> Job:
    """With several sources, a bad one is reported and the rest go on."""
    if obj in origins:
        raise FootfallError(f'"{obj.name}" is both the source and the target. Choose another armature as the source.')
    transaction = BakeTransaction(obj, scene, "retarget", recipe)
    with transaction.evaluator() as evaluator:
        character, base = read_character(evaluator, transaction.mapped, scene.frame_current, fingers=True)
    offsets = Offsets(obj.footfall.arm_spacing, obj.footfall.hip_height / 100 * LEG)
    ready, warnings = [], transaction.notes
    for origin in origins:
        try:
            take, first = _read(origin, scene)
            blank = Shot(character, np.array([first]), np.zeros(1), base, no_pins(base), recipe.delivery)
            shot, result, skipped = yield partial(
                _carry, take, scene_rate(scene), blank, offsets, recipe.avoid, isinstance(origin, Path)
            )
            if not recipe.delivery.is_whole:
                with transaction.evaluator() as evaluator:
                    shot = replace(shot, base=evaluator.sample(shot.times))
            made = yield partial(_make, shot, result, skipped)
            name = origin.stem if isinstance(origin, Path) else _action_name(origin)
            ready.append(transaction.prepare(shot, made, name, source=name))
        except FootfallError as error:
            if len(origins) == 1:
                raise
            warnings.append(f"Skipped {origin.name}: {error}")
    if not ready:
        raise FootfallError(" ".join(warnings))
    names = [f'"{write()}"' for write in ready]
    return Outcome(f"Retargeted to the action{'s' * (len(names) > 1)} {', '.join(names)}", warnings)


def _action_name(origin: bpy.types.Object) -> str:
    action = origin.animation_data.action
    return f"{action.name if action else origin.name} retargeted"


def _read(origin: bpy.types.Object | Path, scene: bpy.types.Scene) -> tuple[source.Recording | Path, float]:
    """The take, or a BVH file that can be read off the main thread, and the frame that its action starts on."""
    if not isinstance(origin, Path):
        take, frames = sources.from_armature(origin, scene)
        return take, float(frames[0])
    if origin.suffix.lower() not in sources.SUFFIXES:
        raise FootfallError(f"{origin.name} is not a BVH, FBX or glTF file. Choose one of those.")
    return origin if origin.suffix.lower() == ".bvh" else sources.from_file(origin), scene.frame_start


def _carry(
    take: source.Recording | Path,
    rate: float,
    blank: Shot,
    offsets: Offsets,
    avoid: bool,
    from_file: bool,
    progress: Progress,
) -> tuple[Shot, pipeline.Result, tuple[int, ...]]:
    """`blank` has the first frame only. Gives the fingers that the source lacks, too."""
    character, first, loop, notes = blank.character, blank.times[0], blank.delivery.loop, []
    name = take.name if isinstance(take, Path) else "The source"
    take = source.from_bvh(bvh.read(take)) if isinstance(take, Path) else take
    figure, length = character.space.figure, (len(take.poses) - 1) * FPS / take.fps
    bake.refuse_if_too_long(length / min(rate, 1), len(figure.bones))
    progress(0.3)
    try:
        performer = source.study(take)
    except FootfallError as error:
        raise FootfallError(
            f"{name} cannot be mapped. {str(error).partition('. ')[0]}. Use a clip of a humanoid or of a "
            "four-legged animal."
        ) from None
    if not (figure.fingers and performer.figure.fingers):
        character, performer = (
            character.without_fingers(),
            replace(performer, figure=performer.figure.without_fingers()),
        )
        figure = character.space.figure
    clip = performer.clip(take)
    progress(0.6)
    if loop:
        if len(clip) < SHORTEST_LOOP:
            raise FootfallError(f"{name} is too short to loop. Use a clip of {SHORTEST_LOOP} frames or more.")
        if (cycle := loops.best_cycle(clip, performer.figure.body)) != slice(0, len(clip)):
            notes.append(f"The loop is the source from {cycle.start / FPS:.2f} to {(cycle.stop - 1) / FPS:.2f} seconds")
        clip, length = clip[cycle], cycle.stop - cycle.start - 1
        first += 0 if from_file else round(cycle.start / rate)
        rate = length / round(length / rate)
    # The motion starts where the rig stands, and its forward is the rig's.
    turn = quat.yaw(character.space.facing)
    clip = clip.moved(turn, -quat.rotate(turn, performer.figure.body.centre(clip[:1].poses)[0] * [1, 1, 0]))
    result = pipeline.retarget(
        clip, performer.figure, figure, offsets, Request(len(clip), None, loop=loop, avoid=avoid)
    )
    progress(0.8)
    steps = np.arange(int(length / rate + 0.5) + 1)
    unmatched = [
        joint for joint in figure.fingers if figure.skeleton.names[joint] not in performer.figure.skeleton.names
    ]
    shot = replace(blank, character=character, times=first + steps, model_times=steps * rate)
    return shot, replace(result, notes=notes), tuple(unmatched)


def _make(shot: Shot, result: pipeline.Result, skipped: tuple[int, ...], _progress: Progress) -> SolvedChannels:
    return shot.make(result, skipped)
