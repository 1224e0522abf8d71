"""Hit a key pose at speed, as a punch is. Capture has few such stops, so the networks ease into every extreme."""

import numpy as np

from ...motion.arrays import Array, norm
from ...motion.skeleton import Clip
from .corrections import retimed

RUN_IN = 34  # frames on either side of an impact that are retimed, at most
TRAVELS = 0.5  # metres. A body that goes further is timed by its hips, so that its steps keep their rhythm


def at_speed(clip: Clip, key_frames: Array, impacts: Array) -> Clip:
    """The clip, retimed so that the joint that goes furthest is at its quickest on each of `impacts`."""
    time, positions = np.arange(len(clip), dtype=float), clip.poses.positions
    for impact in impacts:
        for way in (-1, 1):
            beyond = way * (key_frames - impact)
            if (beyond > 0).any():
                gap = beyond[beyond > 0].min()
                span = min(RUN_IN, gap // 2 if impact + way * gap in impacts else gap)
                frames = impact + way * np.arange(span, -1, -1)
                moves = norm(positions[impact] - positions[frames[0]])
                striker = 0 if moves[0] > TRAVELS else moves.argmax()
                time[frames] = _accelerating(frames, norm(np.diff(positions[frames, striker], axis=0)))
    return retimed(clip, time)


def _accelerating(frames: Array, steps: Array) -> Array:
    """New times for `frames`, between which the body covers `steps`. It starts as before, and ends at speed."""
    if len(steps) < 2 or steps.sum() < 0.01:
        return frames
    covered, share = np.append(0, np.cumsum(steps + 1e-9)), np.linspace(0, 1, len(frames))
    first = min(steps[0] / steps.mean(), 2.5)
    last = max(2 - first, 1.0)
    wanted = share**2 * (3 - 2 * share) + share * (1 - share) * (first * (1 - share) - last * share)
    return np.interp(wanted, covered / covered[-1], frames)
