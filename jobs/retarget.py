"""The Retarget job: each source becomes a new action on the rig."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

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
from .job import Job, Outcome, Work
from .transaction import BakeTransaction

SHORTEST_LOOP = 10  # frames
LISTED = 8  # actions that a report names


@dataclass(frozen=True, eq=False)
class Take:
    name: str  # of the action that it becomes
    recording: source.Recording | Path  # a BVH file is read off the main thread
    first: float  # the frame that its action starts on
    from_file: bool
    is_authored: bool
    performer: source.Performer | None = None  # if one has been measured from several takes


def retarget(
    obj: bpy.types.Object,
    scene: bpy.types.Scene,
    origins: list[bpy.types.Object | Path],
    recipe: Recipe,
    pattern: str = "",
    origin: str = "AUTO",
) -> Job:
    """Each take that matches `pattern` becomes an action. With several, a bad one is reported and the rest go on."""
    if obj in origins:
        raise FootfallError(f'"{obj.name}" is both the source and the target. Choose another armature as the source.')
    transaction = BakeTransaction(obj, scene, "retarget", recipe)
    with transaction.evaluator() as evaluator:
        character, base = read_character(evaluator, transaction.mapped, scene.frame_current, fingers=True)
    offsets = Offsets(obj.footfall.arm_spacing, obj.footfall.hip_height / 100 * LEG)
    takes, ready, warnings = list[Take](), [], transaction.notes
    for each in origins:
        with _skipping(each.name, len(origins), warnings):
            found = _read(each, scene, pattern)
            takes += (yield partial(_measured_together, found)) if len(found) > 1 else found
    for number, take in enumerate(takes):
        take = take if origin == "AUTO" else replace(take, is_authored=origin == "SOURCE")
        said = len(warnings)
        label = take.recording.name if isinstance(take.recording, Path) else take.name
        with _skipping(label, max(len(origins), len(takes)), warnings):
            blank = Shot(character, np.array([take.first]), np.zeros(1), base, no_pins(base), recipe.delivery)
            work = partial(_carry, take, scene_rate(scene), blank, offsets, recipe.avoid)
            shot, result, skipped = yield partial(_as_share, work, number, len(takes))
            if not recipe.delivery.is_whole:
                with transaction.evaluator() as evaluator:
                    shot = replace(shot, base=evaluator.sample(shot.times))
            made = yield partial(_make, shot, result, skipped)
            ready.append(transaction.prepare(shot, made, take.name, source=take.name))
            warnings[said:] = [f"{take.name}: {note}" if takes[1:] else note for note in warnings[said:]]
    if not ready:
        raise FootfallError(" ".join(warnings))
    names = [write() for write in ready]
    for name in names if names[1:] else ():
        bpy.data.actions[name].use_fake_user = True
    listed = ", ".join(f'"{name}"' for name in names[:LISTED])
    if len(names) > LISTED:
        listed += f" and {len(names) - LISTED} more"
    return Outcome(f"Retargeted to the action{'s' * (len(names) > 1)} {listed}", warnings)


@contextmanager
def _skipping(name: str, count: int, warnings: list[str]) -> Iterator[None]:
    try:
        yield
    except FootfallError as error:
        if count == 1:
            raise
        warnings.append(f"Skipped {name}: {error}")


def _as_share(work: Work, number: int, count: int, progress: Progress) -> Any:
    return work(lambda share: progress((number + share) / count))


def _measured_together(takes: list[Take], _progress: Progress) -> list[Take]:
    """The takes with one performer, since a single take may never stand upright."""
    performer = _studied([each.recording for each in takes if not isinstance(each.recording, Path)], "The source")
    return [replace(each, performer=performer) for each in takes]


def _studied(recordings: list[source.Recording], name: str) -> source.Performer:
    try:
        return source.study_together(recordings)
    except FootfallError as error:
        raise FootfallError(
            f"{name} cannot be mapped. {str(error).partition('. ')[0]}. Use a clip of a humanoid or of a "
            "four-legged animal."
        ) from None


def _action_name(origin: bpy.types.Object) -> str:
    action = origin.animation_data.action
    return f"{action.name if action else origin.name} retargeted"


def _read(origin: bpy.types.Object | Path, scene: bpy.types.Scene, pattern: str) -> list[Take]:
    """With no pattern: all of a file's takes, or an armature's active action."""
    if isinstance(origin, Path):
        if origin.suffix.lower() not in sources.SUFFIXES:
            raise FootfallError(f"{origin.name} is not a BVH, FBX or glTF file. Choose one of those.")
        if origin.suffix.lower() == ".bvh":
            return [Take(origin.stem, origin, scene.frame_start, True, False)]
        found = sources.from_file(origin, pattern or "*")
        return [Take(name, each, scene.frame_start, True, list(found) != [origin.stem]) for name, each in found.items()]
    if not pattern:
        take, frames = sources.from_armature(origin, scene)
        return [Take(_action_name(origin), take, float(frames[0]), False, sources.is_authored(origin))]
    actions = {each.name: each for each in bpy.data.actions if sources.channels_for(origin, each)}
    read = sources.of_actions(origin, scene, actions, pattern, f'"{origin.name}"')
    return [Take(f"{name} retargeted", take, float(frames[0]), False, True) for name, (take, frames) in read.items()]


def _is_closed(take: source.Recording) -> bool:
    """Whether its last frame is its first, wherever that has gone."""
    turns = quat.angle(take.poses.rotations[0], take.poses.rotations[-1])
    return len(take.poses) * FPS / take.fps > SHORTEST_LOOP and bool(turns.max() < 0.005)


def _carry(
    asked: Take, rate: float, blank: Shot, offsets: Offsets, avoid: bool, progress: Progress
) -> tuple[Shot, pipeline.Result, tuple[int, ...]]:
    """`blank` has the first frame only. Gives the fingers that the source lacks, too."""
    character, first, loop, notes = blank.character, blank.times[0], blank.delivery.loop, []
    take, from_file = asked.recording, asked.from_file
    name = take.name if isinstance(take, Path) else "The source"
    take = source.from_bvh(bvh.read(take)) if isinstance(take, Path) else take
    figure, length = character.space.figure, (len(take.poses) - 1) * FPS / take.fps
    bake.refuse_if_too_long(length / min(rate, 1), len(figure.bones))
    progress(0.3)
    performer = asked.performer or _studied([take], name)
    if is_closed := asked.is_authored and _is_closed(take):  # it is fitted to whole frames, so that it stays closed
        take, rate = (
            replace(take, fps=(len(take.poses) - 1) * FPS / round(length)),
            round(length) / round(length / rate),
        )
        length = round(length)
    if not (figure.fingers and performer.figure.fingers):
        character, performer = (
            character.without_fingers(),
            replace(performer, figure=performer.figure.without_fingers()),
        )
        figure = character.space.figure
    clip = performer.clip(take, finds_floor=not asked.is_authored)
    progress(0.6)
    if loop and not is_closed:
        if len(clip) < SHORTEST_LOOP:
            raise FootfallError(f"{name} is too short to loop. Use a clip of {SHORTEST_LOOP} frames or more.")
        if (cycle := loops.best_cycle(clip, performer.figure.body)) != slice(0, len(clip)):
            notes.append(f"The loop is the source from {cycle.start / FPS:.2f} to {(cycle.stop - 1) / FPS:.2f} seconds")
        clip, length = clip[cycle], cycle.stop - cycle.start - 1
        first += 0 if from_file else round(cycle.start / rate)
        rate = length / round(length / rate)
    # Capture starts where the rig stands, and an authored clip's origin is there. Its forward is the rig's.
    turn = quat.yaw(character.space.facing)
    clip = clip.moved(
        turn, -quat.rotate(turn, performer.figure.body.centre(clip[:1].poses)[0] * [1, 1, 0]) * (not asked.is_authored)
    )
    result = pipeline.retarget(
        clip, performer.figure, figure, offsets, Request(len(clip), None, loop=loop or is_closed, avoid=avoid)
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
