"""What the animator asks an engine for."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path as FilePath

import numpy as np

from .arrays import Array
from .body import mirror, mirrored_joints
from .path import Path
from .skeleton import Clip, joined

STYLES = tuple("NEUTRAL ZOMBIE INJURED SKIP CROUCH CRAWL SNEAK PROUD OLD HAPPY SAD ANGRY MARCH".split())
OPEN = -1  # in a schedule of steps: the engine decides
OWN_STYLE = "ACTION"  # taken from a clip of the animator's

Progress = Callable[[float], None]  # told the share of the work that is done; may raise Cancelled


def no_progress(share: float) -> None:
    """For callers that neither show progress nor cancel."""


@dataclass(frozen=True)
class Options:
    engine: str = "AUTO"
    style: str = "NEUTRAL"
    library: FilePath | None = None
    seed: int = 0
    example: Clip | None = None  # on the model skeleton, for OWN_STYLE
    lead: str = "AUTO"  # or the foot to set off with: LEFT or RIGHT
    life: float = 0.0
    first_frame: int = 0
    style_amount: float = 1.0


@dataclass(frozen=True, eq=False)
class Keys:
    frames: Array  # (keys,), whole numbers that rise
    poses: Clip  # one frame for each key
    known: Array  # (keys, joints + 1): which rotations the key fixes, and then whether it fixes the root's position

    @property
    def whole(self) -> Array:
        return np.asarray(self.known.all(1))

    def __getitem__(self, which: Array | slice) -> "Keys":
        return Keys(self.frames[which], self.poses[which], self.known[which])

    @classmethod
    def whole_poses(cls, frames: Array, poses: Clip) -> "Keys":
        return cls(frames, poses, np.ones((len(frames), len(poses.skeleton) + 1), bool))

    def beside(self, others: "Keys | None") -> "Keys":
        """These keys and the others. Where both are on one frame, this one stays."""
        if others is None:
            return self
        frames, chosen = np.unique(np.concatenate([self.frames, others.frames]), return_index=True)
        return Keys(
            frames, joined([self.poses, others.poses])[chosen], np.concatenate([self.known, others.known])[chosen]
        )


@dataclass(frozen=True, eq=False)
class Request:
    """On the model skeleton. It starts at the origin, facing -Y, and the floor is at zero."""

    length: int
    keys: Keys | None
    styles: Array | None = None  # (length,) names
    seed: int = 0
    path: Path | None = None  # with one, there need be no keys
    example: Clip | None = None  # for OWN_STYLE
    steps: Array | None = None  # (length, feet): 1 where a foot must be planted, 0 where it must be lifted, or OPEN
    life: Array | None = None  # (length,): 0 is calm, 1 a performer's motion and 2 broad. None is 0 throughout
    first_frame: int = 0  # the first row's place in the scene, in model frames, which ties noise to frames
    style_amount: Array | None = None  # (length,): 0 is neutral, and 1 the style as captured. None is 1 throughout
    impacts: Array = field(default_factory=lambda: np.zeros(0, int))  # the frames of keys that are hit at speed

    def mirrored(self) -> "Request":
        keys = self.keys and Keys(
            self.keys.frames,
            mirror(self.keys.poses),
            self.keys.known[:, [*mirrored_joints(self.keys.poses.skeleton), -1]],
        )
        steps = None if self.steps is None else self.steps[:, ::-1]
        return replace(self, keys=keys, path=self.path and self.path.mirrored(), steps=steps)


def model_times(frames: Array, rate: float) -> tuple[Array, Array]:
    """Of keys on `frames`, with `rate` model frames to each: the times that the engine sees, and their model frames.

    Each gap is stretched by under a frame to a whole number of them. A run of keys on every frame is sampled evenly.
    """
    tight = np.diff(frames) < max(1, 1 / rate) + 0.01
    corners = frames[np.concatenate([[True], ~(tight[1:] & tight[:-1]), [True]])]
    times, steps = [corners[:1]], [np.zeros(1, int)]
    for first, last in zip(corners, corners[1:]):
        count = max(1, round((last - first) * rate))
        dense = tight[np.searchsorted(frames, first)]
        times.append(np.linspace(first, last, count + 1)[1:] if dense else np.array([last]))
        steps.append(np.ones(count, int) if dense else np.array([count]))
    return np.concatenate(times), np.cumsum(np.concatenate(steps))
