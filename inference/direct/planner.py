"""Decide the steps before the poses: which feet are planted on each frame.

A network that must guess which foot leads averages the choices, and glides. So a small one samples whole schedules,
frame by frame, and the most typical of those that can be walked is kept for each gap.
"""

from dataclasses import dataclass

import numpy as np

from ...motion.arrays import Array, runs
from ...motion.path import GAIT_SPEEDS
from ...motion.skeleton import FPS
from ..packs import Network
from .gaps import OPEN, Gap
from .layout import FEET, HISTORY

CANDIDATES = 32
TEMPERATURE = 0.8
STATES = (np.arange(2**FEET)[:, None] >> np.arange(FEET)) & 1  # (state, feet)
WIDEST_STANCE = 1.1  # how far the hips can travel over one planted foot
LONGEST_FLIGHT = 5
JOG = GAIT_SPEEDS[1] / FPS  # metres a frame, over which both feet may leave the ground


@dataclass(frozen=True, eq=False)
class Plan:
    planted: Array  # (frames, feet)
    doubt: Array  # (frames,): how much the candidates disagreed, over each frame's gap


def plan(step: Network, survey: Array, certain: Array, gaps: list[Gap], random: np.random.Generator) -> Plan:
    """`gaps` cover the window's frames end to end, counted from its start."""
    length = len(certain)
    history = np.zeros((CANDIDATES, HISTORY + length, FEET), np.float32)
    forbidden = ((certain[:, None] != OPEN) & (certain[:, None] != STATES)).any(-1) * 1e9
    noise = random.gumbel(size=(length, CANDIDATES, len(STATES))) - forbidden[:, None]
    doubt = np.zeros(length)
    for gap in gaps:
        lifted = np.zeros((CANDIDATES, FEET), np.float32)
        travels = gap.end - gap.start >= 40 and not gap.aloft
        for frame in range(gap.start + (gap.start > 0), gap.end + 1):
            odds = noise[frame]
            if (certain[frame] == OPEN).any():
                inputs = {"survey": survey[frame], "history": history[:, frame : frame + HISTORY], "lifted": lifted}
                odds = odds + step(inputs)[0] / TEMPERATURE
            if travels and certain[frame].any():  # on the way somewhere, a body walks or runs and does not leap
                flown = (history[:, HISTORY + frame - LONGEST_FLIGHT : HISTORY + frame] < 0).all((1, 2))
                odds[:, 0] -= 1e6 * (flown | (gap.speeds[max(frame - gap.start - 1, 0)] < 0.8 * JOG))
            planted = STATES[odds.argmax(-1)]
            history[:, HISTORY + frame] = 2 * planted - 1
            lifted += (1 - planted) * (frame > gap.start)
        options = history[:, HISTORY + gap.start : HISTORY + gap.end + 1] > 0
        oddity = np.abs(options - options.mean(0)).mean((1, 2))
        history[:] = history[_best(options, oddity, gap)]
        doubt[gap.start : gap.end + 1] = oddity.mean()
    return Plan(history[0, HISTORY:] > 0, doubt)


def _best(options: Array, oddity: Array, gap: Gap) -> int:
    best, least = 0, np.inf
    for candidate in np.argsort(oddity, kind="stable"):
        if oddity[candidate] >= least:
            break
        if (cost := oddity[candidate] + _strain(options[candidate], gap)) < least:
            best, least = int(candidate), cost
    return best


def _strain(planted: Array, gap: Gap) -> float:
    """How far a schedule is from one that a body could follow without sliding."""
    frames = gap.end - gap.start
    if frames < 8:
        return 0.0
    walking = gap.speeds < JOG
    strain = 0.0 if gap.aloft else 0.03 * float((~planted[1:].any(1) & walking).sum())
    strain += 0.03 * float((planted[1:].all(1) & ~walking).sum())
    if frames >= 40 and gap.travel > 0.8:
        # People's pace follows their speed. Starting or ending with the feet together takes half a step more.
        pace = np.where(walking, 1.63 * (gap.speeds * FPS) ** 0.55, 2.6 + 0.06 * gap.speeds * FPS)
        expected = pace.sum() / FPS + 0.4 * gap.closed_ends
        ratio = (np.diff(planted * 1, axis=0) != 0).sum() / 2 / expected
        strain += 2 * max(0.0, 0.93 - ratio) + max(0.0, ratio - 1.25)
    covered = np.concatenate([[0], np.cumsum(gap.speeds)])
    for foot, stride in zip(planted.T, gap.strides):
        needed = min(4 + stride / 0.2, frames / 2) if stride > 0.05 else 0
        strain += 0.1 * max(0.0, needed - (~foot).sum())
        for start, stop in runs(foot):
            if start > 0 and stop <= frames:
                strain += max(0.0, covered[stop] - covered[start] - WIDEST_STANCE) + 0.1 * (stop - start < 3)
        strain += sum(0.1 for start, stop in runs(~foot) if stop - start < 5 and start > 0 and stop <= frames)
    return strain
