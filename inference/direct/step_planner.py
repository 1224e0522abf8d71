"""Decide the steps before the poses: which feet are planted on each frame.

A network that must guess which foot leads averages the choices, and glides. So a small one samples whole schedules,
frame by frame, and the most typical of those that can be walked is kept for each gap.
"""

from dataclasses import dataclass

import numpy as np

from ...motion.arrays import Array, runs, widen
from ...motion.path import GAIT_SPEEDS
from ...motion.request import OPEN
from ...motion.skeleton import FPS
from ...planning.gaps import UNHURRIED, Gap
from ...planning.steps import cadence
from ..runtime.packs import Network
from ..windowed.inputs import FEET

HISTORY = 40  # frames of its own past that the planner sees
CANDIDATES = 32
TEMPERATURE = 0.8
STATES = (np.arange(2**FEET)[:, None] >> np.arange(FEET)) & 1  # (state, feet)
WIDEST_STANCE = 1.1  # how far the hips can travel over one planted foot
WIDEST_TURN = 1.7  # radians that a foot turns in one step
LONGEST_FLIGHT = 5
DOUBLE_SUPPORT = 0.1  # metres that the hips may travel over two planted feet
HASTE = np.linspace(-0.3, 2.0, CANDIDATES)  # some candidates are urged to step sooner, so that every pace is on offer
JOG = GAIT_SPEEDS[1] / FPS  # metres a frame, over which both feet may leave the ground


@dataclass(frozen=True, eq=False)
class StepSchedule:
    planted: Array  # (frames, feet)
    doubt: Array  # (frames,): how much the candidates disagreed, over each frame's gap


def plan(step: Network, survey: Array, certain: Array, gaps: list[Gap], random: np.random.Generator) -> StepSchedule:
    """`gaps` cover the window's frames end to end, counted from its start."""
    length = len(certain)
    history = np.zeros((CANDIDATES, HISTORY + length, FEET), np.float32)
    forbidden = ((certain[:, None] != OPEN) & (certain[:, None] != STATES)).any(-1) * 1e9
    noise = random.gumbel(size=(length, CANDIDATES, len(STATES))) - forbidden[:, None]
    doubt, rows = np.zeros(length), np.arange(CANDIDATES)
    for gap in gaps:
        if (settled := certain[gap.start : gap.end + 1]).min() != OPEN:
            history[:, HISTORY + gap.start : HISTORY + gap.end + 1] = 2 * settled - 1
            continue
        lifted = np.zeros((CANDIDATES, FEET), np.float32)
        state, flown, straddled = None, np.zeros(CANDIDATES), np.zeros(CANDIDATES)
        travels = gap.end - gap.start >= UNHURRIED - 4 and not gap.aloft
        running = widen(gap.speeds > JOG * (1 if gap.is_timed else 0.8), 8) & (gap.speeds > JOG / 2)
        for frame in range(gap.start + (gap.start > 0), gap.end + 1):
            at = max(frame - gap.start - 1, 0)
            odds, speed = noise[frame], gap.speeds[at]
            if (certain[frame] == OPEN).any():
                inputs = {"survey": survey[frame], "history": history[:, frame : frame + HISTORY], "lifted": lifted}
                odds = odds + step(inputs)[0] / TEMPERATURE
            if travels and state is not None:
                odds[rows, state] -= HASTE * (gap.travel > 0.8 or gap.turn > WIDEST_TURN)
                # On its way somewhere a body does not leap, and does not leave both feet behind.
                odds[:, 0] -= 1e6 * ((flown >= LONGEST_FLIGHT) | (state == len(STATES) - 1) | ~running[at])
                odds[:, -1] -= (
                    1e6 * (straddled > DOUBLE_SUPPORT + min(3 * speed, 0.12)) * gap.is_timed * (speed > 0.1 / FPS)
                )
            state = odds.argmax(-1)
            history[:, HISTORY + frame] = 2 * STATES[state] - 1
            lifted += (1 - STATES[state]) * (frame > gap.start)
            flown, straddled = (
                (flown + 1) * (state == 0),
                (straddled + speed) * (state == len(STATES) - 1) * (speed > 1e-4),
            )
        options = history[:, HISTORY + gap.start : HISTORY + gap.end + 1] > 0
        oddity = np.abs(options - options.mean(0)).mean((1, 2))
        history[:] = history[_best(options, oddity, gap)]
        doubt[gap.start : gap.end + 1] = oddity.mean()
    return StepSchedule(history[0, HISTORY:] > 0, doubt)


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
    if frames >= UNHURRIED - 4 and gap.travel > 0.8:
        # People's pace follows their speed. Starting or ending with the feet together takes half a step more.
        expected = cadence(gap.speeds * FPS).sum() / FPS + 0.4 * gap.closed_ends
        ratio = (np.diff(planted * 1, axis=0) != 0).sum() / 2 / expected
        strain += 2 * max(0.0, 1.0 - ratio) + max(0.0, ratio - 1.25)
    if frames >= UNHURRIED - 4:
        strain += 0.3 * max(0, np.ceil(2 * gap.turn / WIDEST_TURN - 0.6) - sum(len(runs(~foot)) for foot in planted.T))
    covered = np.concatenate([[0], np.cumsum(gap.speeds)])
    for foot, stride in zip(planted.T, gap.strides):
        needed = min(4 + stride / 0.2, frames / 2) if stride > 0.05 else 0
        strain += 0.1 * max(0.0, needed - (~foot).sum())
        for start, stop in runs(foot):
            if start == 0 and gap.is_timed and gap.speeds[0] < 0.3 / FPS:  # from a stand, the hips start over the foot
                strain += 2 * max(0.0, covered[min(stop, frames)] - WIDEST_STANCE / 2)
            if start > 0 and stop <= frames:
                strain += max(0.0, covered[stop] - covered[start] - WIDEST_STANCE) + 0.1 * (stop - start < 3)
        strain += sum(0.1 for start, stop in runs(~foot) if stop - start < 5 and start > 0 and stop <= frames)
    return strain
