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
from ...planning.walking.steps import cadence
from ..runtime.packs import Network
from ..windowed.inputs import FEET

HISTORY = 40  # frames of its own past that the planner sees
CANDIDATES = 32
TEMPERATURE = 0.8
STATES = (np.arange(2**FEET)[:, None] >> np.arange(FEET)) & 1  # (state, feet)
SIGNS, LIFTED = (2 * STATES - 1).astype(np.float32), (1 - STATES).astype(np.float32)  # as the network is told them
BOTH = len(STATES) - 1  # the state with every foot down
WIDEST_STANCE = 1.1  # how far the hips can travel over one planted foot
LAST_STEP = 0.33  # metres that the hips may still travel after a foot's last landing before a stop
WIDEST_TURN = 1.7  # radians that a foot turns in one step
LONGEST_FLIGHT, SHORTEST_SWING = 5, 5  # frames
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
    doubt, is_open = np.zeros(length), (certain == OPEN).any(1)
    for gap in gaps:
        if (settled := certain[gap.start : gap.end + 1]).min() != OPEN:
            history[:, HISTORY + gap.start : HISTORY + gap.end + 1] = 2 * settled - 1
            continue
        _sample(step, survey, is_open, noise, history, gap)
        options = history[:, HISTORY + gap.start : HISTORY + gap.end + 1] > 0
        oddity = np.abs(options - options.mean(0)).mean((1, 2))
        history[:] = history[_best(options, oddity, gap)]
        doubt[gap.start : gap.end + 1] = oddity.mean()
    return StepSchedule(history[0, HISTORY:] > 0, doubt)


def _sample(step: Network, survey: Array, is_open: Array, noise: Array, history: Array, gap: Gap) -> None:
    """Fill one gap of each candidate's `history`, a frame at a time. `noise` also rules out the forbidden states."""
    lifted, (flown, straddled) = np.zeros((CANDIDATES, FEET), np.float32), np.zeros((2, CANDIDATES))
    travels, first = gap.end - gap.start >= UNHURRIED - 4 and not gap.aloft, gap.start + (gap.start > 0)
    running = (widen(gap.speeds > JOG * (1 if gap.is_timed else 0.8), 8) & (gap.speeds > JOG / 2)).tolist()
    haste, speeds, rows = (
        HASTE * (gap.travel > 0.8 or gap.turn > WIDEST_TURN),
        gap.speeds.tolist(),
        np.arange(CANDIDATES),
    )
    state = np.zeros(CANDIDATES, int)
    for frame in range(first, gap.end + 1):
        at = max(frame - gap.start - 1, 0)
        odds, speed = noise[frame], speeds[at]
        if is_open[frame]:
            inputs = {"survey": survey[frame], "history": history[:, frame : frame + HISTORY], "lifted": lifted}
            odds = odds + step(inputs)[0] / TEMPERATURE
        if travels and frame > first:
            odds[rows, state] -= haste
            # On its way somewhere a body does not leap, and does not leave both feet behind.
            odds[:, 0] -= 1e6 * ((flown >= LONGEST_FLIGHT) | (state == BOTH)) if running[at] else 1e6
            if gap.is_timed and speed > 0.1 / FPS:
                odds[straddled > DOUBLE_SUPPORT + min(3 * speed, 0.12), BOTH] -= 1e6
        state = odds.argmax(-1)
        history[:, HISTORY + frame] = SIGNS.take(state, 0)
        if frame > gap.start:
            lifted += LIFTED.take(state, 0)
        if travels:
            flown, straddled = (flown + 1) * (state == 0), (straddled + speed) * ((state == BOTH) & (speed > 1e-4))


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
        if foot[-1] and gap.is_timed and gap.speeds[-1] < 0.3 / FPS:  # at a stop, the hips end near each foot
            landing = max((stop for start, stop in runs(~foot) if stop - start >= SHORTEST_SWING), default=0)
            strain += 2 * max(0.0, covered[-1] - covered[landing] - LAST_STEP)
        strain += sum(
            0.1 for start, stop in runs(~foot) if stop - start < SHORTEST_SWING and start > 0 and stop <= frames
        )
    return strain
