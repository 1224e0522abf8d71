"""What the life model is told about an engine's clip. Training and inference both use this."""

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, norm, smooth
from ...motion.body import HUMAN
from ...motion.skeleton import Clip
from . import residual

STRIDE = 3  # frames from one of the model's samples to the next
BANDS = 4  # of frequency: over 1.8 Hz, and then an octave lower each
FAR = 90  # frames, beyond which all keys are equally far
POINTS = [
    HUMAN.skeleton.index(name)
    for name in (
        "hips",
        "chest",
        "head",
        *(f"{role}.{side}" for role in ("forearm", "hand", "shin", "foot") for side in "LR"),
    )
]
HELD_WITHIN = 0.005  # metres, for every joint, between two key poses that make a hold


def describe(base: Clip, key_frames: Array, frames: Array, on_path: Array | bool, retargeted: bool = False) -> Array:
    """A row of features for each of `frames`. `base` has contacts, and passes through whole keys on `key_frames`.

    `retargeted` marks training capture that was smoothed, so that the model can learn from it without its look.
    """
    points = base.poses.positions[:, POINTS]
    heading = quat.heading(base.rotations[:, 0])
    to_local = quat.yaw(-heading[frames])[:, None]
    about_hips = np.concatenate([points[:, :1], points[:, 1:] - points[:, :1]], 1)
    velocity = np.gradient(smooth(about_hips, 0.8), axis=0)
    acceleration = np.gradient(velocity, axis=0)

    rotations = base.rotations[frames][:, residual.JOINTS]
    rotations[:, 0] = quat.mul(to_local[:, 0], rotations[:, 0])
    lowest = base.poses.positions[frames, :, 2].min(1)
    parts = [
        quat.rotate(to_local, about_hips[frames, 1:]) * 3,
        quat.rotate(to_local, velocity[frames]) * 80,
        quat.rotate(to_local, acceleration[frames]) * 300,
        _magnitude(norm(velocity[frames]) * 10),
        _magnitude(smooth(norm(acceleration), 6.0)[frames] * 40),
        rotations[..., 1:] * np.copysign(3.0, rotations[..., :1]),
        (base.root[frames, 2] - lowest - 0.8) * 4,
        quat.wrap(np.diff(heading, append=heading[-1]))[frames] * 20,
        smooth(np.asarray(base.contacts).max(-1), 1.0)[frames] * 2 - 1,
        np.full(len(frames), on_path * 2.0),
        np.full(len(frames), retargeted * 2.0),
        *_keys_around(base, key_frames, frames),
    ]
    features = np.hstack([part.reshape(len(frames), -1) for part in parts])
    return (features / np.sqrt(1 + features**2 / 9)).astype(np.float32)


def _magnitude(metres: Array) -> Array:
    """On a logarithmic scale, since the sway of a hold is a hundredth of a dancer's swing."""
    return np.log(metres + 0.003) / 1.5 + 2


def _keys_around(base: Clip, key_frames: Array, frames: Array) -> list[Array]:
    """How far off the keys before and after each frame are, in time and in pose, and how they differ."""
    fenced = np.concatenate([[-np.inf], key_frames, [np.inf]])
    following = np.searchsorted(fenced, frames, "right")
    ends, parts = (fenced[following - 1], fenced[following]), []
    rows = [np.where(np.isfinite(end), end, frames).astype(int) for end in ends]
    for end, row in zip(ends, rows):
        away = np.minimum(np.abs(end - frames), FAR)
        parts += [2 * np.exp(-away / scale) for scale in (1.5, 3, 6, 12, 30)]
        parts.append(residual.between(base[frames], base[row]) * (6 * (1 - away / FAR))[:, None])
    bounded = np.isfinite(ends[0]) & np.isfinite(ends[1])
    gap = np.where(bounded, rows[1] - rows[0], np.inf)
    share = (frames - rows[0]) / gap
    moves = norm(base.poses.positions[rows[1]] - base.poses.positions[rows[0]])
    return [
        *parts,
        np.log(np.minimum(gap, 2 * FAR) / 25) * 1.5,
        np.column_stack([np.sin(np.pi * share), np.sin(2 * np.pi * share)]) * 1.5,
        _magnitude(moves[:, POINTS]) * bounded[:, None],
        (bounded & (moves.max(1) < HELD_WITHIN)) * 3.0,
    ]
