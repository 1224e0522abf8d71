"""Constraints that a Request carries besides key poses and a path: proxies, and pinned footprints."""

from dataclasses import dataclass

import numpy as np

from . import quat
from .arrays import Array, interpolate, norm
from .errors import FootfallError
from .footprints import Footprint
from .path import Path
from .skeleton import Clip

HANDS = ("HAND_L", "HAND_R")
LIMBS = (*HANDS, "FOOT_L", "FOOT_R")
MARGIN = 0.9  # of a tolerance, which is all that is used


@dataclass(frozen=True, eq=False)
class Proxy:
    name: str
    part: str  # one of LIMBS, HIPS or HEAD
    frames: Array  # the scene's, for messages
    times: Array  # the same among the model's frames
    places: Array  # (times, 3)
    rotations: Array | None  # (times, 4), of the joint
    tolerance: float
    heading: float | None = None  # which way the body should face, if the proxy says
    is_key: bool = False  # it stands for keys on an IK control, which has this name. The body makes no halt for it
    spot: Array | None = None  # where the body should stand, if that has been chosen: x, y, heading and height

    @property
    def label(self) -> str:
        return f'The {"key on" if self.is_key else "proxy"} "{self.name}"'

    @property
    def rows(self) -> Array:
        """The model frames that cover it."""
        return np.arange(np.floor(self.times[0] + 1e-6), np.ceil(self.times[-1] - 1e-6) + 1).astype(int)

    def covered(self, times: Array) -> Array:
        """The places among `times` that it holds for."""
        if np.allclose(times, times.round()):
            return np.flatnonzero(np.isin(times.round(), self.rows))
        return np.flatnonzero((times > self.times[0] - 1e-4) & (times < self.times[-1] + 1e-4))

    def place(self, times: Array) -> Array:
        return interpolate(self.times, self.places, times)

    def rotation(self, times: Array) -> Array:
        assert self.rotations is not None
        return quat.interpolate(self.times, self.rotations, times)

    def aim(self, times: Array, points: Array) -> Array:
        """The nearest that it allows to `points`."""
        places = self.place(times)
        away = points - places
        return places + away * np.minimum(MARGIN * self.tolerance / np.maximum(norm(away), 1e-12), 1)[:, None]

    def refusal(self, time: float, problem: str) -> FootfallError:
        return FootfallError(f"{self.label} on frame {np.interp(time, self.times, self.frames):.0f} {problem}.")


@dataclass(frozen=True, eq=False)
class Touch:
    """A hand that meets the other hand, or rests on the head or the hips."""

    side: int
    joint: int  # what it touches
    weights: Array  # (frames,): 1 where it does, and 0 well away from that
    offsets: Array  # (frames, 3): the wrist's place in that joint's frame, or from the other wrist in the world


@dataclass(frozen=True, eq=False)
class Ghost:
    """A proxy for the whole body."""

    hips: Proxy
    poses: Clip  # on the first and last of its frames, or on every one for a clip that is to be played


@dataclass(frozen=True, eq=False)
class Walk:
    """A planned route from one key pose to the next. The body waits in those poses before and after it."""

    start: int
    path: Path

    @property
    def end(self) -> int:
        return self.start + len(self.path) - 1


@dataclass(frozen=True, eq=False)
class Foothold:
    """The tread that a foot is on, on a model frame."""

    foot: int
    row: int
    place: Array  # the middle of the tread
    along: Array  # (2,): the way that the body goes
    depth: float
    is_up: bool


@dataclass(frozen=True)
class Pin:
    """A footprint that the animator has moved, turned, retimed, pinned or deleted."""

    name: str  # for messages
    wanted: Footprint
    was: float  # the middle frame of the plant that it stands for
    deleted: bool = False

    def refusal(self, problem: str) -> FootfallError:
        return FootfallError(f"The {self.name} {problem}.")


def active(proxies: list[Proxy], row: int) -> list[Proxy]:
    return [each for each in proxies if each.times[0] - 1 + 1e-6 < row < each.times[-1] + 1 - 1e-6]
