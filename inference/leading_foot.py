"""Make a motion set off with a chosen foot."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..motion.arrays import runs
from ..motion.body import mirror
from ..motion.contacts import tidy
from ..motion.request import OPEN, Request
from ..motion.skeleton import Clip

SIDES = ("LEFT", "RIGHT")
OTHER_SEEDS = 3


def first_step(clip: Clip) -> tuple[int, int]:
    """The frame on which a foot first leaves the ground, and its side. With no step, the clip's length."""
    planted = np.asarray(clip.contacts).max(-1) > 0.5
    lifts = [(start, foot % 2) for foot, flags in enumerate(planted.T) for start, _ in runs(~tidy(flags))]
    return min(lifts, default=(len(clip), 0))


def led_by(lead: str, request: Request, make: Callable[[Request], Clip], plans_steps: bool, notes: list[str]) -> Clip:
    clip = make(request)
    if lead not in SIDES:
        return clip
    (frame, got), side = first_step(clip), SIDES.index(lead)
    if frame == len(clip) or got == side:
        return clip

    def others() -> Iterator[Clip]:
        if not request.has_style:  # a limp must stay on its own side
            if plans_steps:
                steps = np.full((request.length, len(SIDES)), OPEN)
                steps[: frame + 10, got], steps[:frame, side], steps[frame : frame + 7, side] = 1, 1, 0
                yield make(replace(request, steps=steps))
            yield mirror(make(request.mirrored()))
        for more in range(1, OTHER_SEEDS + 1):
            yield make(replace(request, seed=request.seed + more))

    if frame and (other := next((each for each in others() if first_step(each)[1] == side), None)):
        return other
    notes.append(f"It could not set off with the {lead.lower()} foot. Key a pose in which that foot is lifted")
    return clip
