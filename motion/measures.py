"""The measures of motion quality, in cm. Inputs are at 30 frames a second, and scaled to the standard leg."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, norm
from .body import SIDES
from .skeleton import FPS

JOINTS = ("hips", "head", *(f"{role}.{side}" for role in ("forearm", "hand", "shin", "foot") for side in SIDES))
TOUCHING = 0.03


@dataclass(frozen=True)
class Measures:
    slide: float  # cm/s: the slowest sole point, over frames with a sole near the floor
    hover: float  # median distance of the lowest sole point from the floor
    jitter: float  # mean third difference of the joints
    lift: float  # range of an ankle's height

    @property
    def good_walk(self) -> bool:
        return self.slide <= 4 and self.hover <= 2 and 0.1 <= self.jitter <= 0.9 and 9 <= self.lift <= 32

    def cells(self) -> str:
        """As four cells of a Markdown table."""
        return f"{self.slide:.1f} | {self.hover:.1f} | {self.jitter:.2f} | {self.lift:.0f}"


def measure(joints: Array, soles: Array) -> Measures:
    """`joints` is (frames, JOINTS, 3) and `soles` is (frames, points, 3), over a floor at zero."""
    lowest = soles[..., 2].min(1)
    slowest = norm(np.diff(soles[..., :2], axis=0)).min(1) * FPS
    touching = lowest[1:] < TOUCHING
    return Measures(
        slide=100 * float(slowest[touching].mean()) if touching.any() else 0.0,
        hover=100 * float(np.median(np.abs(lowest))),
        jitter=100 * float(norm(np.diff(joints, 3, axis=0)).mean()),
        lift=100 * float(np.ptp(joints[:, -2:, 2], axis=0).mean()),
    )


def pose_error(joints: Array, truth: Array) -> float:
    return 100 * float(norm(joints - truth).mean())
