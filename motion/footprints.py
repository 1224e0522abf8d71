"""Footprints: where and when each foot is planted."""

from dataclasses import dataclass
from statistics import median

from .arrays import runs
from .body import Body
from .contacts import NEAR_FLOOR, tidy
from .path import heading_of
from .skeleton import Clip

FAVOUR = 0.03  # metres by which the floor may be further off than another level, and still be chosen


@dataclass(frozen=True)
class Footprint:
    foot: int
    start: int
    stop: int  # exclusive
    place: tuple[float, float, float]  # the middle of the sole, on average, and the height that it stands at
    heading: float
    normal: tuple[float, ...] = (0.0, 0.0, 1.0)  # of the ground there

    @property
    def middle(self) -> float:
        return (self.start + self.stop - 1) / 2


def find(clip: Clip, body: Body, levels: list[float]) -> list[Footprint]:
    """One for each stretch of contact. A plant near one of `levels`, the first being the floor, stands on it."""
    assert clip.contacts is not None
    soles = body.soles(clip.poses)
    lowest, middles, along = soles[..., 2].min(-1), soles[..., :2].mean(2), soles[:, :, 1] - soles[:, :, 0]
    prints = []
    for foot in range(len(body.legs)):
        for start, stop in runs(tidy(clip.contacts[:, foot].max(-1) > 0.5)):
            height = median(lowest[start:stop, foot].tolist())
            nearest = min(levels, key=lambda level: abs(height - level) - FAVOUR * (level == levels[0]))
            height = nearest if abs(height - nearest) < NEAR_FLOOR else max(height, min(levels))
            x, y = (middles[start:stop, foot].sum(0) / (stop - start)).tolist()
            prints.append(
                Footprint(foot, start, stop, (x, y, height), float(heading_of(along[start:stop, foot].sum(0))))
            )
    return prints
