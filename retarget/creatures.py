"""Give a person's motion to a two-legged creature: legs of three bones, arms under a level back, and a tail."""

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, smooth
from ..motion.body import LEG, Limb
from .figure import Figure
from .mapping.calibration import STANDING

KNEE_SHARE = 0.5  # of a person's bend at the knee; the hock makes the rest of the fold
TAIL_LAG, TAIL_CALM = 7.0, 5.0  # frames by which a tail's tip trails the hips, and over which its swing is smoothed


def take_on(world: Array, source: Figure, target: Figure, is_motion: bool) -> None:
    """`world` holds the source's rotations on the target's joints, and is changed in place."""
    for leg, theirs in zip(target.body.legs, source.body.legs):
        if len(leg.joints) > len(theirs.joints):
            # The third bone of such a leg keeps nearly parallel to the thigh.
            thigh, shin, hock, _ = leg.joints
            middle = quat.slerp(world[:, thigh], world[:, shin], 0.5)
            world[:, [thigh, shin]] = quat.slerp(middle[:, None], world[:, [thigh, shin]], KNEE_SHARE)
            world[:, hock] = world[:, thigh]
    if is_motion and len(source.tail) == 1 and len(world) > 2:
        time, hips = np.arange(len(world)), quat.unroll(world[:, 0])
        for joint, share in target.tail[1:]:
            calm = smooth(hips, 1 + TAIL_CALM * share)
            calm /= np.linalg.norm(calm, axis=-1, keepdims=True)
            world[:, joint] = quat.interpolate(time, calm, time - TAIL_LAG * share)
    if target.carriage is not None:
        world[:] = quat.mul(world, target.carriage)


def stance(figure: Figure, leg: Limb) -> Array:
    """Where a creature's foot stands from under its hip. A person's is taken to be right under it."""
    if len(leg.joints) < 4:
        return np.zeros(3)
    rest = figure.skeleton.rest
    return rest[leg.end] - rest[leg.joints[0]] + STANDING * LEG * Z
