"""Make a motion's last frame repeat its first, a cycle's travel further on, with no kink where they join."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, norm, smooth, smoothstep, unit
from ..motion.body import Body
from ..motion.footprints import Footprint
from ..motion.request import Keys, Request
from ..motion.skeleton import Clip, joined
from .residuals import Miss
from .terms.loop import PAD
from .terms.pose import meet

SEAM = 5  # frames on either side that are smoothed
SAME_POSE = 0.003  # metres
SLIGHT_TURN, SLIGHT_TRAVEL = 0.3, 0.1  # a cycle that drifts less than these is made not to

Travel = tuple[Array, Array]  # the turn and the shift that take the first frame to the last


def cycle_of(clip: Clip, body: Body, exact: bool = True) -> Travel:
    """Unless it is to be `exact`, a slight drift is left out."""
    ends = clip[np.array([0, -1])]
    angle, travel = float(quat.wrap(np.diff(body.heading(ends.poses))[0])), ends.root[1] - ends.root[0]
    if not exact:
        angle *= abs(angle) > SLIGHT_TURN
        travel = travel * (np.array([norm(travel[:2])] * 2 + [abs(travel[2])]) > SLIGHT_TRAVEL)
    return quat.yaw(angle), ends.root[0] + travel - quat.rotate(quat.yaw(angle), ends.root[0])


def mismatch(ends: Clip, body: Body) -> float:
    """How far the last pose is from the first, wherever it stands and whichever way it faces."""
    return float(norm(ends[:1].moved(*cycle_of(ends, body)).poses.positions - ends[-1:].poses.positions).max())


def tiled(clip: Clip, cycle: Travel) -> Clip:
    """A closed clip, with PAD frames of its repeats before and after it."""
    turn, shift = cycle
    period, parts = len(clip) - 1, [clip[:-1]]
    for _ in range(repeats := PAD // period + 1):
        parts = [parts[0].moved(quat.inv(turn), -quat.rotate(quat.inv(turn), shift)), *parts, parts[-1].moved(*cycle)]
    rows = np.arange(-PAD, period + PAD + 1)
    return replace(joined(parts)[rows + repeats * period], contacts=np.asarray(clip.contacts)[rows % period])


@dataclass(frozen=True, eq=False)
class Cycle:
    """A loop as the solver sees it: in the middle of its own repeats. A key on its last frame must repeat the first."""

    period: int
    travel: Travel
    keys: Keys | None

    @classmethod
    def of(cls, clip: Clip, body: Body, request: Request) -> "Cycle":
        keys, period = request.keys, len(clip) - 1
        return cls(period, cycle_of(clip, body, keys is not None and keys.frames[-1] == period), keys)

    def unroll(self, clip: Clip, request: Request) -> tuple[Clip, Request]:
        """The closed clip between its repeats, smoothed at the seams, and the request for that longer clip."""
        long, rows, period = (
            tiled(self._closed(clip, self.keys), self.travel),
            np.arange(-PAD, self.period + PAD + 1),
            self.period,
        )
        weight = smoothstep(1.4 - 1.4 * np.minimum(rows % period, -rows % period) / SEAM)[:, None]
        weight *= not request.is_closed
        eased = replace(
            long,
            rotations=quat.slerp(long.rotations, unit(smooth(quat.unroll(long.rotations), 1.3)), weight),
            root=long.root + (smooth(long.root, 1.3) - long.root) * weight,
        )
        keys = None
        if self.keys is not None:
            sources = np.minimum(np.searchsorted(self.keys.frames, rows % period), len(self.keys.frames) - 1)
            if len(frames := np.flatnonzero(self.keys.frames[sources] == rows % period)):
                keys = replace(self.keys[sources[frames]], frames=frames, poses=long[frames])
        pins = [replace(each, wanted=_later(each.wanted, PAD), was=each.was + PAD) for each in request.pins]
        proxies = [replace(each, times=each.times + PAD) for each in request.proxies]
        again = rows % period
        touches = [replace(each, weights=each.weights[again], offsets=each.offsets[again]) for each in request.touches]
        request = replace(request, length=len(long), keys=keys, pins=pins, proxies=proxies, touches=touches)
        return meet(eased, keys), request

    def cut(self, long: Clip) -> Clip:
        return self._closed(long[PAD:-PAD], self.keys and self.keys.hard)

    def footprints(self, plants: list[Footprint]) -> list[Footprint]:
        inside = (_later(each, -PAD) for each in plants if each.stop > PAD and each.start <= PAD + self.period)
        return [replace(each, start=max(each.start, 0), stop=min(each.stop, self.period + 1)) for each in inside]

    def misses(self, misses: list[Miss]) -> list[Miss]:
        return [replace(each, frame=(each.frame - PAD) % self.period) for each in misses]

    def _closed(self, clip: Clip, keys: Keys | None) -> Clip:
        ends = Keys.whole_poses(np.array([0, self.period]), joined([clip[:1], clip[:1].moved(*self.travel)]))
        return replace(meet(clip, keys.beside(ends) if keys else ends), offsets=clip.offsets)


def _later(plant: Footprint, frames: int) -> Footprint:
    return replace(plant, start=plant.start + frames, stop=plant.stop + frames)


def best_cycle(clip: Clip, body: Body) -> slice:
    """The longest stretch of a take whose ends are alike in pose and speed."""
    poses, count = clip.poses, len(clip)
    back = quat.yaw(-smooth(np.unwrap(body.heading(poses)), 4.0))[:, None]
    speeds = np.gradient(poses.positions, axis=0) * 4
    about = poses.positions - clip.root[:, None] * (1 - Z)
    features = np.hstack([quat.rotate(back, each).reshape(count, -1) for each in (about, speeds)])
    firsts, lasts = np.arange(min(count * 3 // 10 + 1, 90)), np.arange(count - min(count * 2 // 5 + 1, 90), count)
    unlike = norm(features[firsts, None] - features[lasts]) / np.sqrt(len(clip.skeleton))
    cost = unlike + 0.06 * (1 - (lasts - firsts[:, None]) / count)
    first, last = np.unravel_index(cost.argmin(), cost.shape)
    return slice(int(firsts[first]), int(lasts[last]) + 1)
