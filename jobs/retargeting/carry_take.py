"""Carry one take from its source to a rig's channels. Nothing here touches Blender's data."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ... import pipeline
from ...character.parts import helper_bones
from ...character.shot import Shot, SolvedChannels
from ...keyframes import bake
from ...motion import bvh, quat
from ...motion.arrays import Array, Z, norm, spline
from ...motion.errors import FootfallError
from ...motion.request import Keys, Progress, Request
from ...motion.skeleton import FPS, Clip, joined
from ...retarget import authored, extras, source
from ...retarget.controls.rebase import root_bone
from ...retarget.extras import Extras
from ...retarget.figure import Figure
from ...retarget.transfer import Offsets, mirrored
from ...solver import loops, root_track
from .source_takes import Take, studied

ABOUT_ORIGIN = 0.6  # metres; an authored clip that starts this near its origin has its root start there


@dataclass(frozen=True)
class Options:
    pattern: str = ""  # for the takes
    origin: str = "AUTO"
    mirror: bool = False
    trim: tuple[float, float] = (-np.inf, np.inf)  # in the frames that the whole take would have in the scene
    source_root: bool = True  # the source's root motion goes to a root bone, even if the travel is for the hips


@dataclass(frozen=True, eq=False)
class Setting:
    """What all of a job's takes share."""

    options: Options
    rate: float  # model frames to a frame of the scene
    offsets: Offsets
    avoid: bool
    target: extras.Target | None  # None if only some parts are asked for
    poses: dict[bytes, Clip] = field(default_factory=dict)  # those already solved; most takes start in one of a few


@dataclass(frozen=True, eq=False)
class Carried:
    shot: Shot
    result: pipeline.Result
    skipped: tuple[int, ...]  # the fingers that the source lacks
    lost: list[str]  # what moves in the source, and has no place on the rig


@dataclass(frozen=True)
class Timing:
    """The stretch of a take that is used, in its model frames, and the scene's frames for it."""

    start: float
    length: float
    rate: float
    first: float

    @property
    def rows(self) -> slice:
        return slice(int(self.start + 1e-6), int(np.ceil(self.start + self.length - 1e-6)) + 1)

    @property
    def steps(self) -> Array:
        return np.arange(int(self.length / self.rate + 0.5) + 1)


def carry(asked: Take, blank: Shot, setting: Setting, progress: Progress) -> Carried:
    """`blank` has the first frame only."""
    character, delivery, options, notes = blank.character, blank.delivery, setting.options, list[str]()
    name = asked.recording.name if isinstance(asked.recording, Path) else "The source"
    take = source.from_bvh(bvh.read(asked.recording)) if isinstance(asked.recording, Path) else asked.recording
    length = (len(take.poses) - 1) * FPS / take.fps
    timing = _trimmed(Timing(0, length, setting.rate, asked.first), options.trim, asked.from_file, name)
    bake.refuse_if_too_long(timing.length / min(timing.rate, 1), len(character.space.figure.bones))
    progress(0.3)
    performer = whole = asked.performer or studied([take], name)
    is_authored = options.origin == "SOURCE" or (
        options.origin == "AUTO" and (asked.is_authored or authored.looks_authored(take, performer))
    )
    if is_closed := timing.length == length and authored.is_closed(take, performer):
        # It is fitted to whole frames, so that it stays closed.
        take = replace(take, fps=(len(take.poses) - 1) * FPS / round(length))
        timing = replace(timing, length=round(length), rate=round(length) / max(round(length / timing.rate), 1))
    if not (character.space.figure.fingers and performer.figure.fingers):
        character = character.without_fingers()
        performer = replace(performer, figure=performer.figure.without_fingers())
    figure, clip = character.space.figure, performer.clip(take, finds_floor=not is_authored)
    progress(0.6)
    if delivery.loop and not is_closed:
        timing = _looped(timing, clip, performer, asked.from_file, name, notes)

    course = _course(take, performer, clip)
    clip, course = _placed(clip, course, timing.rows, performer, is_authored, options.mirror, character.space.facing)
    request = Request(len(clip), None, loop=delivery.loop or is_closed, is_closed=is_closed, avoid=setting.avoid)
    if is_authored and (is_closed or not delivery.loop):
        request = replace(request, keys=_ends(clip, performer.figure, figure, setting))
    result = pipeline.retarget(clip, performer.figure, figure, setting.offsets, request)
    # The only keys are the solver's own, and what they miss is missed beside them too.
    result = replace(result, notes=notes, misses=[each for each in result.misses if "key pose's" not in each.subject])
    progress(0.8)
    if course is not None and delivery.root_motion == "HIPS" and options.source_root and "LEGS" in delivery.parts:
        has_root = root_bone(character.rig, character.controls) is not None
        delivery = replace(delivery, root_motion="ROOT") if has_root else delivery
    if course is None and is_authored and delivery.root_motion != "HIPS":
        course = root_track.find(
            result.clip, result.footprints, figure.body, character.space.facing, request.loop, False
        )
        course = course - course[0] * np.r_[[norm(course[0, :2]) < ABOUT_ORIGIN] * 2, 1, 1]

    model_times = timing.start - timing.rows.start + timing.steps * timing.rate
    shot = Shot(character, timing.first + timing.steps, model_times, blank.base, blank.pins, delivery)
    carried = Extras()
    if setting.target is not None:
        times = (timing.rows.start + model_times) * take.fps / FPS
        carried = extras.carry(take, whole.figure, performer.figure, setting.target, times, options.mirror)
    if asked.performer and not carried.moves and not whole.moves(take):
        raise FootfallError("It has no body motion.")
    lacking = (joint for joint in figure.fingers if figure.skeleton.names[joint] not in performer.figure.skeleton.names)
    return Carried(
        helper_bones.with_helpers(shot, carried), replace(result, course=course), tuple(lacking), carried.lost
    )


def channels(carried: Carried, _progress: Progress) -> SolvedChannels:
    return carried.shot.make(carried.result, carried.skipped)


def _ends(clip: Clip, theirs: Figure, ours: Figure, setting: Setting) -> Keys:
    """The first and last poses as keys, each solved alone, so that clips that joined in the source still do."""
    frames, poses = np.unique([0, len(clip) - 1]), []
    for pose in (clip[frame : frame + 1] for frame in frames):
        place = pose.root[0] * [1, 1, 0]
        pose = replace(pose, root=pose.root - place)
        values = (pose.poses.rotations**2, pose.poses.positions, np.asarray(pose.contacts))
        if (key := b"".join((each.round(4) + 0.0).tobytes() for each in values)) not in setting.poses:
            setting.poses[key] = pipeline.retargeted_pose(pose, theirs, ours, setting.offsets, setting.avoid)
        poses.append(setting.poses[key].moved(quat.IDENTITY, place))
    return Keys.whole_poses(frames, joined(poses))


def _trimmed(timing: Timing, trim: tuple[float, float], from_file: bool, name: str) -> Timing:
    last = timing.first + timing.steps[-1]
    start, end = max(trim[0], timing.first), min(trim[1], last)
    if end < start:
        raise FootfallError(f"{name} has frames {timing.first:g} to {last:g}, and the trim leaves none of them.")
    if (start, end) == (timing.first, last):
        return timing
    first = timing.first if from_file else start
    return Timing(
        min((start - timing.first) * timing.rate, timing.length), (end - start) * timing.rate, timing.rate, first
    )


def _looped(
    timing: Timing, clip: Clip, performer: source.Performer, from_file: bool, name: str, notes: list[str]
) -> Timing:
    """The stretch whose ends are most alike, fitted to whole frames."""
    if len(clip := clip[timing.rows]) < authored.SHORTEST_LOOP:
        raise FootfallError(f"{name} is too short to loop. Use a clip of {authored.SHORTEST_LOOP} frames or more.")
    cycle = loops.best_cycle(clip, performer.figure.body)
    start, length = timing.rows.start + cycle.start, cycle.stop - cycle.start - 1
    if cycle != slice(0, len(clip)):
        notes.append(f"The loop is the source from {start / FPS:.2f} to {(start + length) / FPS:.2f} seconds")
    first = timing.first + (0 if from_file else round(cycle.start / timing.rate))
    return Timing(start, length, length / max(round(length / timing.rate), 1), first)


def _course(take: source.Recording, performer: source.Performer, clip: Clip) -> Array | None:
    """The source's own root motion, on the clip's frames. It starts on the clip's floor."""
    if (course := authored.root_course(take, performer)) is None:
        return None
    course = spline(np.arange(len(course)) * FPS / take.fps, course, np.arange(len(clip)), clamped=True)
    hips = take.poses.positions[0, performer.figure.bones[0]] @ performer.up / performer.figure.scale
    return course - np.append(Z, 0) * (hips - clip.root[0, 2])


def _placed(
    clip: Clip,
    course: Array | None,
    rows: slice,
    performer: source.Performer,
    is_authored: bool,
    mirrors: bool,
    facing: float,
) -> tuple[Clip, Array | None]:
    """Capture starts where the rig stands, and an authored clip's rest pose stands there. Its forward is the rig's."""
    clip, figure, turn = clip[rows], performer.figure, quat.yaw(facing)
    rest = quat.rotate(performer.upright, figure.ground) / figure.scale * performer.rests_on_floor
    home = (rest if is_authored else figure.body.centre(clip[:1].poses)[0]) * [1, 1, 0]
    clip, side = replace(clip, root=clip.root - home), -1 if mirrors else 1
    if course is not None:
        course = np.column_stack([quat.rotate(turn, (course[rows, :3] - home) * [side, 1, 1]), side * course[rows, 3]])
    return (mirrored(clip) if mirrors else clip).moved(turn, np.zeros(3)), course
