"""Train MANN for four legs."""

import numpy as np
from torch import Tensor

from ...inference.mann import trajectory
from ...motion.arrays import runs, widen
from ...motion.body import mirror
from ...motion.path import Path
from ...motion.quadruped import ANIMAL
from ...motion.skeleton import Clip
from ...motion.travel import rootspace
from ..data import quadruped_synthesis
from ..data.corpus import Sample
from ..data.quadruped_strides import root_of, strides
from ..loop.fit import Schedule
from . import mann
from .mann_network import Mann

ROLL_OUTS = 200
HELD_OUT = 8  # of them
ROLL_OUT_FRAMES = 420
BENDS = ((0.3, 0.88), (-0.3, 1.12))  # the curvature and rate of each altered copy


def build(weights: dict[str, Tensor] | None, small: bool) -> Mann:
    return Mann(ANIMAL)


def _locomotion(samples: list[Sample]) -> list[Clip]:
    """The stretches in which it neither leaps, rears nor sits."""
    found = []
    for clip in (each.clip for each in samples):
        heights = ANIMAL.girdles(clip.poses.positions)[..., 2]
        odd = widen((heights.min(1) < 0.55) | (heights.max(1) > 1.1), 8)
        found += [clip[start:stop] for start, stop in runs(~odd) if stop - start >= 40]
    return found


def used(samples: list[Sample]) -> str:
    real = sum(map(len, _locomotion(samples)))
    altered, rolled = real * (1 + 2 * sum(1 / rate for _, rate in BENDS)), (ROLL_OUTS - HELD_OUT) * ROLL_OUT_FRAMES
    total, count = (
        real + altered + rolled,
        sum(len(strides(side)) for each in samples for side in (each.clip, mirror(each.clip))),
    )
    return (
        f"Of the {total / 1800:.0f} minutes that it learns from, {100 * (1 - real / total):.0f}% is synthetic. "
        f"{real / 30:.0f} seconds are capture as it is, without leaps and sitting. {100 * altered / total:.0f}% "
        "is that "
        f"capture mirrored, retimed and bent round curves with its paws replanted. {100 * rolled / total:.0f}% is "
        "matching "
        f"rolled out along made-up paths: on each frame, a mix of those of {count} captured and mirrored strides "
        "that are "
        "nearest in speed, warped to fit. The slow walk's even beat, a higher step, a longer flight, the bend of "
        "the back and the lean into turns are "
        "rules of that warping. There are no phase labels. The score is on rollouts that were held out, so it says how "
        "well they were learned, and not how true they are."
    )


def train(net: Mann, samples: list[Sample], plan: Schedule) -> None:
    def take(clip: Clip, path: Path, held: bool = False) -> mann.Take:
        return trajectory.describe(path, trajectory.animal_gaits(path)), rootspace.encode(clip, path), held

    random, pool = (
        np.random.default_rng(0),
        [stride for each in samples for side in (each.clip, mirror(each.clip)) for stride in strides(side)],
    )
    takes = []
    for number in range(ROLL_OUTS):
        path = quadruped_synthesis.random_path(random, ROLL_OUT_FRAMES)
        takes.append(take(quadruped_synthesis.rolled_out(pool, path), path, number < HELD_OUT))
    for side in (side for clip in _locomotion(samples) for side in (clip, mirror(clip))):
        takes += [take(side, root_of(side)), *(take(*quadruped_synthesis.bent(side, *each)) for each in BENDS)]
    mann.learn(net, takes, plan)
