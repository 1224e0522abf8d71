"""Try generated channels in Blender before they are baked: correct what they miss, and name what spoils the motion.

The writer follows parenting and the common constraints. It knows nothing of the others, or of drivers.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from enum import Enum, auto

import bpy
import numpy as np

from ...character.driving.trials import sample_with_progress, try_on
from ...character.evaluator import RigEvaluator
from ...character.shot import Shot, SolvedChannels
from ...keyframes import fcurves
from ...motion import quat
from ...motion.arrays import Array, interpolate, norm
from ...motion.errors import FootfallError
from ...motion.skeleton import Poses
from ...retarget.controls.correction import Correction
from ...retarget.controls.misses import misses
from ...retarget.controls.rig import Rig
from ...retarget.controls.writer import Channels
from ...retarget.figure import Figure

CHECKED_FRAMES = 4
CHECKED_EVERY = 4  # frames, while a proxy holds
NOTICED, DEFEATED = 0.03, 0.15  # standard metres from the intended place
TRIES = 4
KNEE_WEIGHT = 0.005  # of a knee's or an elbow's miss, beside that of the feet and hands
PASSES, SETTLED = 4, 0.0003  # at most, and the mean miss in standard metres at which they stop
NEAR_ENOUGH = 0.0007  # standard metres from a proxy

Evaluate = Callable[[], AbstractContextManager[RigEvaluator]]


class Cause(Enum):
    """Why a bone does not follow the motion."""

    DRIVER = auto()
    CONSTRAINT = auto()
    UNKNOWN = auto()


def corrected(evaluate: Evaluate, shot: Shot, made: SolvedChannels) -> tuple[Shot, SolvedChannels]:
    """Where the writer cannot follow a rig, play all of the motion in Blender and aim again by what it misses."""
    character, figure = shot.character, shot.character.space.figure
    if character.controls.is_exact:
        return shot, made
    limbs = (*figure.body.legs, *figure.body.arms)
    left = {*made.skipped, *character.controls.held, *(joint for limb in limbs for joint in limb.joints[:-1])}
    joints = [
        joint
        for joint in {0, *character.controls.turns, *(limb.end for limb in limbs)} - left
        if figure.bones[joint] >= 0
    ]
    ends = [joint for joint in (0, *(limb.end for limb in limbs)) if joint in joints]
    poled = [each for each in limbs if each.end in ends and each.joints[0] in character.controls.ik]
    best, least, correction = (shot, made), np.inf, Correction.none(made.goal)
    for _ in range(PASSES if ends else 0):
        with evaluate() as evaluator:
            evaluator.keep_only([character.rig.bones.names[bone] for bone in figure.bones if bone >= 0])
            try_on(evaluator, character.rig, made.channels, shot.times, np.arange(len(shot.times)))
            bones = sample_with_progress(evaluator, shot.times).rig.poses
        got = Poses(
            quat.mul(bones.rotations[:, figure.bones], quat.inv(figure.align)), bones.positions[:, figure.bones]
        )
        away = norm(got.positions - made.goal.positions).mean(0) / figure.scale
        miss = float(away[ends].mean() + KNEE_WEIGHT * sum(away[each.joints[1]] for each in poled))
        if miss >= least:
            return best
        has_stalled, best, least = miss > 0.6 * least, (shot, made), miss
        if miss < SETTLED or has_stalled:
            return best
        correction = correction.after(made.goal, got, joints).swivelled(made.goal, got, poled)
        shot = replace(shot, correction=correction)
        made = shot.make(made.result, tuple(made.skipped))
    return shot, made


def on_target(evaluate: Evaluate, shot: Shot, made: SolvedChannels) -> SolvedChannels:
    """Offset the proxies by what the real rig misses them by. If that does not help, the motion stays, with a note."""
    space, wanted = shot.character.space, made.result.proxies
    rows: dict[int, Array] = {}
    for number, proxy in enumerate(wanted):
        if (
            proxy.name
            and len(held := proxy.covered(shot.model_times))
            and space.figure.body.joint(proxy.part) not in made.skipped
        ):
            rows[number] = np.union1d(held[::CHECKED_EVERY], held[-1:])
    if not rows:
        return made
    tried, attempt = np.unique(np.concatenate(list(rows.values()))), made
    notes: list[str] = []
    for _ in range(TRIES):
        with evaluate() as evaluator:
            try_on(evaluator, shot.character.rig, attempt.channels, shot.times, tried)
            got = space.read(evaluator.sample(shot.times[tried])).poses.positions
        aimed, missed = list(attempt.result.proxies), []
        for number, own in rows.items():
            proxy, times = wanted[number], shot.model_times[own]
            points = got[np.searchsorted(tried, own), space.figure.body.joint(proxy.part)]
            if (excess := norm(points - proxy.place(times)) - proxy.tolerance).max() > NEAR_ENOUGH:
                offsets = interpolate(times, points - proxy.aim(times, points), proxy.times)
                aimed[number] = replace(proxy, places=aimed[number].places - offsets)
                problem = (
                    f"is missed by {1000 * excess.max():.0f} mm, scaled to a person. "
                    "Check the scale and constraints of the bones that lead to it"
                )
                missed.append(str(proxy.refusal(times[excess.argmax()], problem)))
        if not missed:
            return attempt
        notes = notes or missed
        attempt = shot.make(replace(made.result, proxies=aimed), tuple(made.skipped))
    return replace(made, notes=[*made.notes, *notes])


def check(
    obj: bpy.types.Object,
    evaluate: Evaluate,
    rig: Rig,
    figure: Figure,
    times: Array,
    channels: Channels,
    goal: Poses,
    skipped: set[int],
) -> list[str]:
    """Try a few frames on a copy of the rig. What spoils them is named in a warning, or in an error if it is bad."""
    driven = obj.animation_data and obj.animation_data.drivers
    if not (driven or any(rig.constraints[bone] for bone in rig.wiring(figure.bones))):
        return []
    tops, middles = ([limb.joints[place] for limb in (*figure.body.legs, *figure.body.arms)] for place in (0, 1))
    bends = quat.angle(goal.rotations[:, tops], goal.rotations[:, middles])
    rows = np.unique([*bends.argmax(0)[[0, -1]], *np.linspace(0, len(times) - 1, CHECKED_FRAMES + 1)[1:-1].astype(int)])
    with evaluate() as evaluator:
        try_on(evaluator, rig, channels, times, rows)
        found = misses(figure, goal[rows], evaluator.sample(times[rows]).rig.poses, skipped)
    if not found:
        return []
    joints, missed = list(found), np.array(list(found.values()))
    worst = missed.max(1)
    if worst.max() < NOTICED:
        return []
    first = int(np.argmax(worst > 0.5 * worst.max()))  # the nearest to the hips; the rest only follow it
    cause, message = _blame(obj, rig, figure.bones[joints[first]], channels, times[rows[missed[first].argmax()]])
    if worst.max() > DEFEATED:
        raise FootfallError(message)
    return [message] if cause is not Cause.UNKNOWN else []


def _blame(obj: bpy.types.Object, rig: Rig, bone: int, channels: Channels, frame: float) -> tuple[Cause, str]:
    names = rig.bones.names
    driven = [each.data_path for each in obj.animation_data.drivers] if obj.animation_data else []
    said = f'The bone "{names[bone]}" does not follow the motion on frame {frame:g}'
    for source in rig.sources(bone):
        posed, written = obj.pose.bones[names[source]], source in channels.rotations or source in channels.locations
        if written and {posed.path_from_id("location"), posed.path_from_id(fcurves.rotation_property(posed))} & set(
            driven
        ):
            return Cause.DRIVER, f'{said}: a driver sets "{names[source]}". Remove the driver, or map another bone.'
        odd = [each for each in rig.constraints[source] if written or (each.kind == "OTHER" and source == bone)]
        if odd and odd[-1].kind not in ("IK", "PARENT"):
            return Cause.CONSTRAINT, (
                f'{said}: the constraint "{odd[-1].name}" on "{names[source]}" holds it back. Turn that constraint off.'
            )
    return (
        Cause.UNKNOWN,
        f"{said}. Set its limb fully to IK or FK, check what limits it and the bones above it, or map another bone.",
    )
