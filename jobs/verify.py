"""Try generated channels in Blender before they are baked, and name whatever spoils them."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import bpy
import numpy as np

from ..character.evaluator import RigEvaluator
from ..keyframes import fcurves
from ..keyframes.bake import one_value, properties
from ..motion import quat
from ..motion.arrays import Array, norm
from ..motion.errors import FootfallError
from ..motion.skeleton import Poses
from ..retarget.controls.rig import Rig
from ..retarget.controls.writer import Channels
from ..retarget.figure import Figure

CHECKED_FRAMES = 4
NOTICED, DEFEATED = 0.03, 0.15  # standard metres from the intended place


def try_on(copy: RigEvaluator, rig: Rig, channels: Channels, times: Array, rows: Array) -> None:
    """Key these rows of the channels on the copy."""
    tried = [
        (
            bone,
            attribute,
            np.array([one_value(values[min(row, len(values) - 1)], attribute, bone.rotation_mode) for row in rows]),
        )
        for bone, attribute, values in properties(copy.object, rig, channels)
    ]
    copy.overlay(times[rows], tried)


def check(
    obj: bpy.types.Object,
    stand_in: Callable[[], AbstractContextManager[RigEvaluator]],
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
    with stand_in() as copy:
        try_on(copy, rig, channels, times, rows)
        misses = []
        for row in rows:
            got = copy.sample(times[row : row + 1]).rig.poses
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
    message = _blame(
        obj, rig, figure.bones[joints[first]], channels, times[rows[np.argmax(np.array(misses)[:, first])]]
    )
    if worst.max() > DEFEATED:
        raise FootfallError(message)
    return [message] if "constraint" in message or "driver" in message else []


def _blame(obj: bpy.types.Object, rig: Rig, bone: int, channels: Channels, frame: float) -> str:
    names = rig.bones.names
    driven = [each.data_path for each in obj.animation_data.drivers] if obj.animation_data else []
    said = f'The bone "{names[bone]}" does not follow the motion on frame {frame:g}'
    for source in rig.sources(bone):
        posed, written = obj.pose.bones[names[source]], source in channels.rotations or source in channels.locations
        if written and {posed.path_from_id("location"), posed.path_from_id(fcurves.rotation_property(posed))} & set(
            driven
        ):
            return f'{said}: a driver sets "{names[source]}". Remove the driver, or map another bone.'
        odd = [each for each in rig.constraints[source] if written or (each.kind == "OTHER" and source == bone)]
        if odd and odd[-1].kind not in ("IK", "PARENT"):
            return (
                f'{said}: the constraint "{odd[-1].name}" on "{names[source]}" holds it back. Turn that constraint off.'
            )
    return f"{said}. Check what limits it and the bones above it, or map another bone."
