"""A loop: the correction is the same at both ends of the cycle.

The clip has been laid end to end with its repeats, so every other term already sees across the seam.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...motion.request import Request
from ..kinematics import Corrected, Reference
from ..residuals import ARMS, TAIL, Residuals, Term

PAD = 45  # frames of the repeats before and after the cycle
SEAM = np.arange(-3, 4)


class Loop(Term):
    """Only the arms' and the tail's corrections linger for longer than the padding, so only they need tying."""

    def __init__(self, reference: Reference, request: Request) -> None:
        unknowns = reference.unknowns
        self.ends = np.array([PAD + SEAM, len(reference.poses) - 1 - PAD + SEAM])
        tied = {TAIL: np.concatenate([each.columns for each in (unknowns.tail, *unknowns.wings)])} | {
            ARMS[side]: unknowns.arm(side) for side in range(len(unknowns.elbows))
        }
        self.tied = tied if request.loop else {}

    def residuals(self, pose: Corrected, group: str) -> Iterator[Residuals]:
        # Tying the two ends to each other would break the system's band, so each is tied to the mean of both.
        for column in self.tied.get(group, ()):
            values = pose.values[self.ends, column]
            if np.ptp(values, axis=0).max() > 0.002:
                jacobian = partial(pose.direct_jacobian, column, 1, values.size)
                yield Residuals(
                    self.ends.ravel(), (values - values.mean(0)).ravel(), 0.01, jacobian, np.array([column]), False
                )
