"""Choose key poses from capture as an animator might: on extremes, with holds, and unevenly spaced."""

from dataclasses import replace

import numpy as np

from ...inference.life.features import POINTS
from ...motion import quat
from ...motion.arrays import Array, interpolate, norm, smooth
from ...motion.body import HUMAN
from ...motion.skeleton import Clip

ANKLES = [leg.end for leg in HUMAN.legs]
SHORTEST_GAP, SHORTEST_HOLD = 4, 8  # frames
HOLD_SWAY, HOLD_SHUFFLE = 0.11, 0.03  # metres that any joint, and that an ankle, may stray in a hold


def evenly(length: int, spacing: int) -> Array:
    return np.arange(0, length, min(spacing, length - 1))


def unevenly(length: int, spacing: float, random: np.random.Generator) -> Array:
    gaps = np.maximum(spacing * np.exp(random.normal(0, 0.5, length)), SHORTEST_GAP).round().astype(int)
    inner = np.cumsum(gaps)
    return np.array([0, *inner[inner < length - SHORTEST_GAP], length - 1])


def on_extremes(clip: Clip, tolerance: float) -> Array:
    """The ends of each hold, and then the poses furthest from a straight line, until all are within `tolerance` m."""
    points = clip.poses.positions[:, POINTS]
    frames = np.unique([0, len(clip) - 1, *(end for hold in still_spans(clip) for end in hold)])
    frames = frames[np.append(np.diff(frames) >= SHORTEST_GAP, True) | (frames == 0)]
    time = np.arange(len(clip))
    while True:
        misses = norm(points - interpolate(frames, points[frames], time)).max(1)
        misses[np.abs(time[:, None] - frames).min(1) < SHORTEST_GAP] = 0
        if misses.max() < tolerance:
            return frames
        frames = np.sort(np.append(frames, misses.argmax()))


def _stays(positions: Array) -> Array:
    """Whether each frame, and all before it, are near enough to the first for a hold."""
    strayed = norm(positions - positions[0])
    return np.logical_and.accumulate((strayed.max(1) < HOLD_SWAY) & (strayed[:, ANKLES].max(1) < HOLD_SHUFFLE))


def still_spans(clip: Clip) -> list[tuple[int, int]]:
    """The first and last frames of each stretch that an animator would key as one held pose."""
    positions = clip.poses.positions
    resting = smooth(norm(np.gradient(positions, axis=0)).max(1), 1.5) < 0.005
    spans, start = [], 0
    while start < len(clip) - SHORTEST_HOLD:
        if resting[start]:
            end = start + int(np.flatnonzero(_stays(positions[start:]) & resting[start:])[-1])
            if end - start >= SHORTEST_HOLD:
                spans.append((start, end))
                start = end + SHORTEST_HOLD
        start += 1
    return spans


def with_holds(clip: Clip, frames: Array) -> Clip:
    """The clip, bent a little so that keys with only a sway between them are the same pose, as a copied key is."""
    rows = frames.copy()
    for number, (start, end) in enumerate(zip(frames, frames[1:])):
        if end - start >= SHORTEST_HOLD and _stays(clip.poses.positions[rows[number] : end + 1]).all():
            rows[number + 1] = rows[number]
    time = np.arange(len(clip))
    turns = quat.interpolate(frames, quat.mul(clip.rotations[rows], quat.inv(clip.rotations[frames])), time, ease=True)
    shifts = interpolate(frames, clip.root[rows] - clip.root[frames], time, ease=True)
    return replace(clip, rotations=quat.mul(turns, clip.rotations), root=clip.root + shifts)
