"""Plan steps by distance: when each foot is down, for steps of a chosen length along a path.

A walk's phase counts its steps. It is a whole number when the hips are over a planted foot.
"""

import numpy as np

from ...motion.arrays import Array, runs, smooth
from ...motion.body import HUMAN
from ...motion.path import GAIT_SPEEDS, Path, turned
from ...motion.request import OPEN, Keys
from ...motion.skeleton import FPS

MOVING = 0.05  # m/s
WALK_STANCE, RUN_STANCE = 0.6, 0.33  # steps before and after mid-stance for which a foot is down
LONGEST_SWING, SHORTEST_SWING = 16, 7  # frames
LONGEST_STEP = 0.9  # metres, at a walk
WIDEST_TURN = 0.9  # radians that the body turns in a step
CLEAR = 14  # frames on either side of a key pose in mid-stride, which are left to the engine


def cadence(speeds: Array) -> Array:
    """Steps a second that people take at these speeds, in m/s."""
    return np.where(speeds < GAIT_SPEEDS[1], 1.63 * speeds**0.55, 2.6 + 0.06 * speeds)


def step_lengths(speeds: Array) -> Array:
    """Those of a walk at its cruising speed. The first and last steps are only a little shorter."""
    steady = np.maximum(speeds, 0.6 * min(speeds.max(), GAIT_SPEEDS[1]))
    return smooth(steady / np.maximum(cadence(steady), 1e-6), 5.0)


def of_stride(path: Path, on_path: Array, stride: Array, keys: Keys, support: int) -> Array:
    """(frames, feet) steps that are `stride` times their natural length, on the frames flagged `on_path`."""
    steps = np.full((len(path), 2), OPEN)
    for first, last in (span for span in runs(on_path) if span[1] - span[0] > 2 * LONGEST_SWING):
        speeds, spins = path[first:last].speeds, np.abs(np.gradient(path.headings[first:last])) * FPS
        for start, stop in runs((speeds > MOVING) | (spins > 0.3)):
            if stop - start > 2 * LONGEST_SWING:
                own, frames = speeds[start:stop], slice(first + start, first + stop)
                lengths = step_lengths(own) * stride[frames]
                lengths = np.where(own < GAIT_SPEEDS[1], np.minimum(lengths, LONGEST_STEP), lengths)
                phase = np.cumsum(np.hypot(own / np.maximum(lengths, 0.1), spins[start:stop] / WIDEST_TURN)) / FPS
                first_foot = _first_support(path[frames][: int(np.searchsorted(phase, 1)) + 2], support)
                steps[frames] = schedule(phase * max(round(phase[-1]), 1) / phase[-1], own, first_foot)
    posed = keys[keys.known[:, [leg.end for leg in HUMAN.legs]].any(1)]
    return left_open_near(steps, posed.frames[~HUMAN.stands(posed.poses.poses)])


def _first_support(step: Path, otherwise: int) -> int:
    """A step that turns or goes to one side is taken with that side's foot, so that the legs do not cross."""
    left = turned(step.points[-1] - step.points[0], -step.headings[0])[0] / 0.3 + step.headings[-1] - step.headings[0]
    return int(left > 0) if abs(left) > 0.25 else otherwise


def left_open_near(steps: Array, frames: Array) -> Array:
    """The schedule, with the steps near these frames left to the engine."""
    for frame in frames:
        steps[max(frame - CLEAR, 0) : frame + CLEAR + 1] = OPEN
    return steps


def schedule(phase: Array, speeds: Array, support: int) -> Array:
    """(frames, feet) from one stand to the next. `phase` rises from 0, on the foot `support`, to a whole number."""
    time, count = np.arange(len(phase)), round(phase[-1])
    stance = np.interp(speeds, GAIT_SPEEDS[1] + np.array([-0.3, 0.3]), [WALK_STANCE, RUN_STANCE])
    planted = np.ones((len(phase), 2), int)
    for step in range(1, count + 2):  # the last one brings the feet together
        lift = np.interp(step - 2, np.maximum.accumulate(phase - stance), time) if step > 1 else 1
        land = np.interp(step, np.maximum.accumulate(phase + stance), time) if step <= count else len(phase) - 2
        if step > count:
            land = min(land, lift + LONGEST_SWING - 3)
        else:
            lift = max(lift, land - LONGEST_SWING)
        lift = max(min(lift, land - SHORTEST_SWING), 1)
        planted[round(float(lift)) : round(float(land)), (support + step) % 2] = 0
    return planted
