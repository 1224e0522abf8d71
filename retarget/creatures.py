"""Give motion to a creature: legs of three bones, arms under a level back, a tail and wings."""

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, smooth, unit
from ..motion.body import LEG, Limb
from .figure import Figure
from .mapping.calibration import STANDING

KNEE_SHARE = 0.5  # of a person's bend at the knee; the hock makes the rest of the fold
TAIL_LAG, TAIL_CALM = 7.0, 5.0  # frames by which a tail's tip trails the hips, and over which its swing is smoothed


def take_on(world: Array, source: Figure, target: Figure) -> None:
    """`world` holds the source's rotations on the target's joints, and is changed in place."""
    for leg, theirs in zip(target.body.legs, source.body.legs):
        if len(leg.joints) > len(theirs.joints):
            # The third bone of such a leg keeps nearly parallel to the thigh.
            thigh, shin, hock, _ = leg.joints
            middle = quat.slerp(world[:, thigh], world[:, shin], 0.5)
            world[:, [thigh, shin]] = quat.slerp(middle[:, None], world[:, [thigh, shin]], KNEE_SHARE)
            world[:, hock] = world[:, thigh]
    if target.carriage is not None:
        world[:] = quat.mul(world, target.carriage)


def trail(world: Array, source: Figure, target: Figure) -> None:
    """Let a tail or wings that the source lacks trail the body. Held rigid, their tips would whip with every step."""
    time, parents = np.arange(len(world)), target.skeleton.parents
    loose = [(joint, 0, share) for joint, share in target.tail[1:] if len(source.tail) == 1]
    loose += [
        (joint, parents[joint], 1.5) for joint in target.body.joints_of("wing") if not source.body.joints_of("wing")
    ]
    for joint, carrier, share in loose:
        calm = unit(smooth(quat.unroll(world[:, carrier]), 1 + TAIL_CALM * share))
        world[:, joint] = quat.interpolate(time, calm, time - TAIL_LAG * share * (carrier == 0))


def stance(figure: Figure, leg: Limb) -> Array:
    """Where a creature's foot stands from under its hip. A person's is taken to be right under it."""
    if len(leg.joints) < 4:
        return np.zeros(3)
    rest = figure.skeleton.rest
    return rest[leg.end] - rest[leg.joints[0]] + STANDING * LEG * Z
