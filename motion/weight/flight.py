"""Flights: when a body is in the air, and the arc that its centre follows there."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Z, norm, runs, widen
from ..body import Body
from ..path import Ground
from ..skeleton import FPS, Poses

TOUCHING = 0.025  # metres between the skin and what it stands on
WRIST = 0.08  # metres from the ground to the wrist of a hand that is on it
STILL, STILL_FOR = 0.015, 7  # a part that stays within so many metres for so many frames rests on something
SHUFFLE = 0.12  # metres that a foot may slide between keys, or half of those that it may sink, on what it rests on
LONGEST = round(2.5 * FPS)  # a body that is off the ground for longer is flying, swimming or climbing


@dataclass(frozen=True)
class Flight:
    take_off: int  # the last frame on the ground
    landing: int  # the first one back on it
    pull: float  # gravity, in metres a frame each frame. It is not the scene's if the keys do not allow that
    # Where the push-off and the landing are to be made anew: the frames on which the feet are in their places for them.
    stands: tuple[int, int] | None = None
    floors: tuple[float, float] = (0.0, 0.0)  # the heights that the feet then stand at
    needs: float = 0.0  # the frames that the jump takes at the scene's gravity, if the motion gives it others
    lift: float | None = None  # the centre's height at take-off, if the legs are not to be straight by then

    @property
    def frames(self) -> Array:
        """Those in the air."""
        return np.arange(self.take_off + 1, self.landing)

    def later(self, frames: int) -> "Flight":
        stands = self.stands and (self.stands[0] + frames, self.stands[1] + frames)
        return replace(self, take_off=self.take_off + frames, landing=self.landing + frames, stands=stands)


def arc(start: Array, end: Array, frames: int, pull: float) -> Array:
    """(frames + 1, 3): a free body's way between two points."""
    time = np.arange(frames + 1)[:, None]
    return start + (end - start) * time / frames + pull * time * (frames - time) / 2 * Z


def from_arc(frames: Array, centres: Array, pull: float) -> Array:
    """Where some points are from the arc that fits them best."""
    time = frames - frames[0]
    lifted, line = centres + pull * time[:, None] ** 2 / 2 * Z, np.vander(time, 2)
    return lifted - line @ np.linalg.lstsq(line, lifted, rcond=None)[0]


def off_arc(centres: Array, pull: float) -> float:
    """The furthest that any of some points, a frame apart, is from it."""
    return float(norm(from_arc(np.arange(len(centres)), centres, pull)).max())


def frames_needed(first: float, top: float, last: float, pull: float) -> float:
    """For a centre to rise from one height to the top, and fall to another."""
    return float(np.sqrt(2 * np.maximum(top - np.array([first, last]), 0) / pull).sum())


def _resting(points: Array, hips: Array) -> Array:
    """(frames, n) flags for points that stay in one place for a while, or nearly so under hips that move much more."""
    reach = STILL_FOR // 2
    ranges, own = (norm(widen(each, reach) + widen(-each, reach)) for each in (points, hips[:, None]))
    still = ranges < np.clip(own / 4, STILL, 2.5 * STILL)
    still[:reach] = still[len(still) - reach :] = False
    return widen(still, reach)


def feet_down(body: Body, poses: Poses, ground: Ground) -> Array:
    """(frames, feet): on the ground, or on something that the foot is seen to rest on."""
    soles = body.soles(poses)
    lowest = soles[..., 2].min(2)
    down = (soles[..., 2] - ground(soles)).min(2) < TOUCHING
    resting = _resting(soles.reshape(len(poses), -1, 3), poses.positions[:, 0]).reshape(soles.shape[:3]).any(2)
    # A clip that begins or ends with its feet flat and level stands on something there.
    resting[[0, -1]] |= body.stands(poses[np.array([0, -1])])[:, None]
    for foot, (start, stop) in ((one, each) for one in range(len(body.legs)) for each in runs(resting[:, one])):
        if not down[start:stop].any(1).all():  # a foot that is held still beside one on the ground is in the air
            near = lowest[:, foot] < np.median(lowest[start:stop, foot]) + TOUCHING
            near &= norm((soles[:, foot, 1] - soles[start, foot, 1]) * [1, 1, 0.5]) < SHUFFLE
            near[start:stop] = True
            first, last = next(each for each in runs(near) if each[0] <= start < each[1])
            down[first:last, foot] = True
    return down


def propped(body: Body, poses: Poses, ground: Ground) -> Array:
    """Flags for the frames on which a hand, a knee or the trunk is on the ground."""
    hands = poses.positions[:, [arm.end for arm in body.arms]]
    others = poses.positions[:, [0, body.joint("HEAD"), *(leg.joints[1] for leg in body.legs)]]
    return (hands[..., 2] - ground(hands) < WRIST).any(1) | (others[..., 2] - ground(others) < 1.5 * WRIST).any(1)


def in_air(body: Body, poses: Poses, ground: Ground) -> list[tuple[int, int]]:
    """The frames before and after each stretch in which nothing holds the body up, or else the clip's own ends."""
    soles, holds = body.soles(poses), poses.positions[:, [0, *(arm.end for arm in body.arms)]]
    toes = soles[:, :, 1] + 0.4 * (soles[:, :, 1] - soles[:, :, 0])
    held = (
        feet_down(body, poses, ground).any(1)
        | propped(body, poses, ground)
        | _resting(holds, poses.positions[:, 0]).any(1)
    )
    held |= (toes[..., 2] - ground(toes)).min(1) < 0.4 * TOUCHING
    spans = [(max(start - 1, 0), min(stop, len(poses) - 1)) for start, stop in runs(~held)]
    return [(first, last) for first, last in spans if 2 < last - first <= LONGEST and held[[first, last]].any()]
