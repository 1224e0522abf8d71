"""The residual: how a performer's trunk, head and arms differ from an engine's clip. The feet are left to the engine.

It is (frames, CHANNELS): a rotation vector for each of JOINTS, and then the shift of the hips.
"""

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, bracket, smoothstep
from ...motion.body import HUMAN
from ...motion.request import Keys
from ...motion.skeleton import Clip
from ..windowed.inputs import LEG_JOINTS

JOINTS = [joint for joint in range(len(HUMAN.skeleton)) if joint not in LEG_JOINTS]
CHANNELS = 3 * (len(JOINTS) + 1)
SHIFT_SCALE = 3.0  # units for each metre, which makes a shift of the hips about as large as a turn in radians
PIN_REACH = 12  # frames over which the correction at a key fades


def between(base: Clip, other: Clip) -> Array:
    """The residual that takes `base` to `other`.

    A joint turns in its parent's frame. The hips turn in their own, and shift in the frame of their heading.
    """
    turns = quat.mul(other.rotations[:, JOINTS], quat.inv(base.rotations[:, JOINTS]))
    turns[:, 0] = quat.mul(quat.inv(base.rotations[:, 0]), other.rotations[:, 0])
    shift = quat.rotate(quat.yaw(-quat.heading(base.rotations[:, 0])), other.root - base.root)
    return np.hstack([quat.to_rotvec(turns).reshape(len(base), -1), shift * SHIFT_SCALE])


def added(base: Clip, residual: Array) -> Clip:
    """`base` with the residual, which is the inverse of `between`. The legs swing with the hips."""
    turns, rotations = quat.from_rotvec(residual[:, :-3].reshape(len(base), -1, 3)), base.rotations.copy()
    rotations[:, JOINTS] = quat.mul(turns, base.rotations[:, JOINTS])
    rotations[:, 0] = quat.mul(base.rotations[:, 0], turns[:, 0])
    shift = quat.rotate(quat.yaw(quat.heading(base.rotations[:, 0])), residual[:, -3:] / SHIFT_SCALE)
    return Clip(base.skeleton, rotations, base.root + shift, base.contacts)


def pinned(values: Array, frames: Array) -> Array:
    """`values` (frames, channels), brought smoothly to zero on `frames`, and unchanged beyond PIN_REACH of them."""
    if not len(frames):
        return values
    time = np.arange(len(values))
    before, after, _ = bracket(frames, time)
    first, last = frames[before], frames[after]
    reach = np.where((first <= time) & (time <= last) & (last > first), np.minimum(last - first, PIN_REACH), PIN_REACH)
    from_first = 1 - smoothstep(np.abs(time - first) / reach)
    from_last = (1 - smoothstep(np.abs(time - last) / reach)) * (last > first)
    outside = (time > last)[:, None]
    faded = values[last] * (1 - smoothstep((time - last) / PIN_REACH))[:, None]
    return values - np.where(outside, faded, values[first] * from_first[:, None] + values[last] * from_last[:, None])


def zero_on_keys(sampled: Array, keys: Keys) -> Array:
    """The residual, with each joint pinned on the keys that fix it."""
    patterns, groups = np.unique(keys.known[:, [*JOINTS, -1]], axis=1, return_inverse=True)
    result = np.empty_like(sampled)
    for group, known in enumerate(patterns.T):
        channels = np.repeat(groups.ravel() == group, 3)
        result[:, channels] = pinned(sampled[:, channels], keys.frames[known])
    return result
