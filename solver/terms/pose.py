"""Key poses. The clip is first brought onto them, and the correction then leaves alone whatever they fix."""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, freedom, interpolate, smoothstep
from ...motion.body import Body
from ...motion.request import Keys
from ...motion.skeleton import Clip
from ..kinematics import Unknowns
from ..numerics import spline
from . import smoothness

RELEASE = 4  # frames from a key, over which a correction is let in
FIRM = 30  # how much more a correction costs on a key than elsewhere
FADE = 30  # frames before a bone's first key and after its last, in which that key still shapes the motion


def meet(clip: Clip, keys: Keys | None) -> Clip:
    """The clip on the keys exactly, by a correction that fades smoothly between them."""
    if keys is None or not len(keys.frames):
        return clip
    time = np.arange(len(clip))
    rotations, root = clip.rotations.copy(), clip.root
    misses = quat.mul(keys.poses.rotations, quat.inv(clip.rotations[keys.frames]))
    patterns, groups = np.unique(keys.known[:, :-1], axis=1, return_inverse=True)
    for group, known in enumerate(patterns.T):
        joints = groups.ravel() == group
        if known.any() and np.abs(misses[known][:, joints, 1:]).max() > 1e-9:
            frames = keys.frames[known]
            correction = quat.interpolate(frames, misses[known][:, joints], time, ease=True)
            if (beyond := np.maximum(frames[0] - time, time - frames[-1])).max() > 0:
                correction = quat.slerp(correction, quat.IDENTITY, smoothstep(beyond / FADE)[:, None])
            rotations[:, joints] = quat.mul(correction, rotations[:, joints])
    if (placed := keys.known[:, -1]).any():
        root = root + interpolate(keys.frames[placed], (keys.poses.root - root[keys.frames])[placed], time, ease=True)
    offsets = None if keys.poses.offsets is None else interpolate(keys.frames, keys.poses.offsets, time, ease=True)
    return replace(clip, rotations=rotations, root=root, offsets=offsets)


def fixed(keys: Keys | None, joints: list[int] | tuple[int, ...], length: int) -> Array:
    """Flags for the frames on which a key fixes any of these joints. Joint -1 is the root's position."""
    flags = np.zeros(length, bool)
    if keys is not None:
        flags[keys.frames] = keys.known[:, list(joints)].any(1)
    return flags


def pinned_legs(keys: Keys | None, body: Body, length: int) -> Array:
    """(frames, feet): where a key fixes the leg."""
    return np.column_stack([fixed(keys, leg.joints, length) for leg in body.legs])


def locks(keys: Keys | None, body: Body, unknowns: Unknowns, length: int) -> Array:
    """(frames, unknowns): where a key leaves no room for that correction. A soft key fixes only how the body stands."""
    flags, legs = np.zeros((length, unknowns.count), bool), pinned_legs(keys, body, length)
    for turn in unknowns.turns:
        flags[:, turn.columns] = fixed(keys and keys.hard, turn.joints, length)[:, None]
    for foot, ankle in enumerate(unknowns.ankles):
        flags[:, [*ankle, unknowns.heels[foot], unknowns.swivels[foot]]] = legs[:, foot, None]
    # A keyed leg's angles would change if its hip moved.
    flags[:, unknowns.root] = (fixed(keys, [-1], length) | legs.any(1))[:, None]
    for turn in (unknowns.hips, unknowns.spine):
        carried = [foot for foot, leg in enumerate(body.legs) if body.skeleton.carries[turn.joints, leg.end].any()]
        flags[:, turn.columns] |= legs[:, carried].any(1, keepdims=True)
    return flags


def gains(locked: Array) -> Array:
    """The share of each correction that is applied on each frame: none where it is locked."""
    by_pattern = {each.tobytes(): each for each in locked.T}
    shares = {pattern: freedom(each, RELEASE) for pattern, each in by_pattern.items()}
    return np.column_stack([shares[each.tobytes()] for each in locked.T])


def cost(locked: Array, unknowns: Unknowns) -> Array:
    """The banded matrix that makes a lingering correction die away towards a key, and not dip at it."""
    size, lingers, _ = smoothness.usual(unknowns)
    weights = np.zeros((spline.SPACING * (spline.point_count(len(locked)) - 2), unknowns.count))
    weights[: len(locked)] = locked * (lingers > RELEASE) * (FIRM / size) ** 2
    return spline.stencil_bands(spline.WEIGHTS, weights.reshape(-1, spline.SPACING, unknowns.count))
