"""Try generated channels in Blender before they are baked: correct missed proxies, and name what spoils the motion.

The writer follows parenting and the common constraints. It knows nothing of the others, or of drivers.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from enum import Enum, auto

import bpy
import numpy as np

from ..character.evaluator import RigEvaluator
from ..character.shot import Shot, SolvedChannels
from ..keyframes import fcurves
from ..keyframes.bake import one_value, properties
from ..motion import quat
from ..motion.arrays import Array, interpolate, norm
from ..motion.errors import FootfallError
from ..motion.skeleton import Poses
from ..retarget.controls.rig import Rig
from ..retarget.controls.writer import Channels
from ..retarget.figure import Figure

CHECKED_FRAMES = 4
CHECKED_EVERY = 4  # frames, while a proxy holds
NOTICED, DEFEATED = 0.03, 0.15  # standard metres from the intended place
TRIES = 4
NEAR_ENOUGH = 0.0007  # standard metres from a proxy

Evaluate = Callable[[], AbstractContextManager[RigEvaluator]]


class Cause(Enum):
    """Why a bone does not follow the motion."""

    DRIVER = auto()
    CONSTRAINT = auto()
    UNKNOWN = auto()


def try_on(evaluator: RigEvaluator, rig: Rig, channels: Channels, times: Array, rows: Array) -> None:
    """Key these rows of the channels on the copy."""
    tried = [
        (
            bone,
            attribute,
            np.array([one_value(values[min(row, len(values) - 1)], attribute, bone.rotation_mode) for row in rows]),
        )
        for bone, attribute, values in properties(evaluator.object, rig, channels)
    ]
    evaluator.overlay(times[rows], tried)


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
                misses = interpolate(times, points - proxy.aim(times, points), proxy.times)
                aimed[number] = replace(proxy, places=aimed[number].places - misses)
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
    # An animal's rig bends its neck and folds its legs in its own way, so only its trunk and paws are checked.
    limbs = [
        joint
        for limb in (*figure.body.legs, *figure.body.arms)
        for joint in limb.joints[:: len(limb.joints) - 1 if figure.body.is_animal else 1]
    ]
    legs = {0, *(joint for leg in figure.body.legs for joint in leg.joints)}
    trunk_skipped = any(joint in skipped for joint, _ in figure.spine)
    joints = [
        joint
        for joint in sorted({0, figure.neck[0 if figure.body.is_animal else -1][0], *limbs})
        if figure.bones[joint] >= 0 and joint not in skipped and (joint in legs or not trunk_skipped)
    ]
    involved = {source for joint in joints for source in rig.sources(figure.bones[joint])}
    driven = obj.animation_data and obj.animation_data.drivers
    if not joints or not (driven or any(rig.constraints[bone] for bone in involved)):
        return []
    tops, middles = ([limb.joints[place] for limb in (*figure.body.legs, *figure.body.arms)] for place in (0, 1))
    bends = quat.angle(goal.rotations[:, tops], goal.rotations[:, middles])
    rows = np.unique([*bends.argmax(0)[[0, -1]], *np.linspace(0, len(times) - 1, CHECKED_FRAMES + 1)[1:-1].astype(int)])
    with evaluate() as evaluator:
        try_on(evaluator, rig, channels, times, rows)
        misses = []
        for row in rows:
            got = evaluator.sample(times[row : row + 1]).rig.poses
            turn = quat.angle(
                got.rotations[0, figure.bones[joints]], quat.mul(goal.rotations[row, joints], figure.align[joints])
            )
            away = norm(got.positions[0, figure.bones[joints]] - goal.positions[row, joints]) / figure.scale
            # A rig may spread the twist of a thigh or upper arm over several bones.
            misses.append(np.maximum(away, 0.15 * turn * ~np.isin(joints, tops)))
    worst = np.max(misses, 0)
    if worst.max() < NOTICED:
        return []
    first = int(np.argmax(worst > 0.5 * worst.max()))  # the nearest to the hips; the rest only follow it
    cause, message = _blame(
        obj, rig, figure.bones[joints[first]], channels, times[rows[np.argmax(np.array(misses)[:, first])]]
    )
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
    return Cause.UNKNOWN, f"{said}. Check what limits it and the bones above it, or map another bone."
