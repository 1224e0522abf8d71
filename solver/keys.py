"""Put the key poses back exactly, with a correction that fades smoothly between them."""

from dataclasses import replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, interpolate, smoothstep
from ..motion.request import Keys
from ..motion.skeleton import Clip


def meet(clip: Clip, keys: Keys) -> Clip:
    time = np.arange(len(clip))
    rotations, root = clip.rotations.copy(), clip.root
    misses = quat.mul(keys.poses.rotations, quat.inv(clip.rotations[keys.frames]))
    patterns, groups = np.unique(keys.known[:, :-1], axis=1, return_inverse=True)
    for group, known in enumerate(patterns.T):
        joints = groups.ravel() == group
        if known.any():
            correction = quat.interpolate(keys.frames[known], misses[known][:, joints], time, ease=True)
            rotations[:, joints] = quat.mul(correction, rotations[:, joints])
    if (placed := keys.known[:, -1]).any():
        root = root + interpolate(keys.frames[placed], (keys.poses.root - root[keys.frames])[placed], time, ease=True)
    offsets = None if keys.poses.offsets is None else interpolate(keys.frames, keys.poses.offsets, time, ease=True)
    return replace(clip, rotations=rotations, root=root, offsets=offsets)


def freedom(pinned: Array, reach: float) -> Array:
    """Zero on the pinned frames, rising to one `reach` frames away from them."""
    frames, time = np.flatnonzero(pinned), np.arange(len(pinned))
    if not len(frames):
        return np.ones(len(pinned))
    after = np.minimum(np.searchsorted(frames, time), len(frames) - 1)
    distance = np.minimum(np.abs(frames[after] - time), np.abs(frames[np.maximum(after - 1, 0)] - time))
    return smoothstep(distance / reach)
