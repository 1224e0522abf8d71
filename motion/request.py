"""The Request: everything that the animator asks of one motion."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array
from .beats import Gaze, Grip, Handling, Swing
from .body import mirror, mirrored_joints
from .constraints import Foothold, Ghost, Pin, Proxy, Touch, Walk
from .dials import DIALS
from .obstacles import Obstacle, Passer
from .path import Ground, Path, level_ground
from .skeleton import FPS, GRAVITY, Clip, joined
from .weight.flight import Flight

STYLES = tuple("NEUTRAL ZOMBIE INJURED SKIP CROUCH CRAWL SNEAK PROUD OLD HAPPY SAD ANGRY MARCH".split())
OPEN = -1  # in a schedule of steps: the engine decides
OWN_STYLE = "ACTION"  # taken from a clip of the animator's

Progress = Callable[[float], None]  # told the share of the work that is done; may raise Cancelled


def no_progress(share: float) -> None:
    """For callers that neither show progress nor cancel."""


@dataclass(frozen=True, eq=False)
class Keys:
    frames: Array  # (keys,), whole numbers that rise
    poses: Clip  # one frame for each key
    known: Array  # (keys, joints + 1): which rotations the key fixes, and then whether it fixes the root's position
    soft: Array | None = None  # (keys,) flags for guides: the animator's soft keys, and poses that planning adds

    @property
    def whole(self) -> Array:
        return np.asarray(self.known.all(1))

    @property
    def is_soft(self) -> Array:
        return np.zeros(len(self.frames), bool) if self.soft is None else self.soft

    @cached_property
    def hard(self) -> "Keys":
        """The keys that must be met exactly."""
        return self[~self.is_soft]

    def __getitem__(self, which: Array | slice) -> "Keys":
        return Keys(self.frames[which], self.poses[which], self.known[which], self.is_soft[which])

    @classmethod
    def whole_poses(cls, frames: Array, poses: Clip) -> "Keys":
        return cls(frames, poses, np.ones((len(frames), len(poses.skeleton) + 1), bool))

    def as_guides(self) -> "Keys":
        return replace(self, soft=np.ones(len(self.frames), bool))

    def beside(self, others: "Keys | None") -> "Keys":
        """These keys and the others. Where both are on one frame, this one stays."""
        if others is None:
            return self
        frames, chosen = np.unique(np.concatenate([self.frames, others.frames]), return_index=True)
        known, soft = np.concatenate([self.known, others.known]), np.concatenate([self.is_soft, others.is_soft])
        return Keys(frames, joined([self.poses, others.poses])[chosen], known[chosen], soft[chosen])


@dataclass(frozen=True, eq=False)
class Request:
    """Everything that is asked of one motion, at the standard size and 30 frames a second, over a floor at zero.

    A job makes it on the rig's own figure. An engine gets it on the model skeleton, from the origin and facing -Y.
    """

    length: int
    keys: Keys | None
    styles: Array | None = None  # (length,) names
    seed: int = 0
    path: Path | None = None  # with one, there need be no keys
    example: Clip | None = None  # for OWN_STYLE
    steps: Array | None = None  # (length, feet): 1 where a foot must be planted, 0 where it must be lifted, or OPEN
    dials: dict[str, Array | float] = field(default_factory=dict)  # by name in DIALS: a value, or one for each frame
    second_style: str = "NEUTRAL"  # mixed into the others by the dial style_mix
    first_frame: int = 0  # the first row's place in the scene, in model frames, which ties noise to frames
    impacts: Array = field(default_factory=lambda: np.zeros(0, int))  # the frames of keys that are hit at speed
    drifts: Array = field(default_factory=lambda: np.zeros(0, int))  # the frames of keys that mark a moving hold
    guides: Keys | None = None  # poses from the animator's curves, inside a turn of over half a revolution
    proxies: list[Proxy] = field(default_factory=list)
    ghosts: list[Ghost] = field(default_factory=list)
    touches: list[Touch] = field(default_factory=list)
    pins: list[Pin] = field(default_factory=list)
    handlings: list[Handling] = field(default_factory=list)
    gazes: list[Gaze] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    passers: list[Passer] = field(default_factory=list)
    is_timed: bool = False  # the animator has set the path's timing, so planning keeps to it
    loop: bool = False
    is_closed: bool = False  # the motion already repeats, so the seam of its loop is not smoothed
    lands_still: bool = False  # a running foot stops over its plant before it lands, as a game's cycles need
    lead: str = "AUTO"  # or the foot to set off with: LEFT or RIGHT
    ground: Ground | None = None
    floors: tuple[float, ...] = (0.0,)  # with no ground, the levels that feet stand on. The first is the lowest
    avoid: bool = True  # keep the skin out of itself, the ground and the set
    engine: str = "AUTO"
    library: Any = None  # the folder of a model pack, or a Database for MATCHING
    pull: float = GRAVITY / FPS**2  # gravity, in metres a frame each frame; zero for none
    rate: float = 1.0  # these frames to one of the scene's, for messages
    # Planning adds these.
    flights: list[Flight] = field(default_factory=list)
    walks: list[Walk] = field(default_factory=list)
    footholds: list[Foothold] = field(default_factory=list)
    grips: list[Grip] = field(default_factory=list)
    swings: list[Swing] = field(default_factory=list)

    @classmethod
    def between(cls, keys: Keys, **fields: Any) -> "Request":
        """A request for the motion from the first key to the last."""
        return cls(int(keys.frames[-1]) + 1, keys, **fields)

    @classmethod
    def along(cls, path: Path, keys: Keys | None = None, **fields: Any) -> "Request":
        return cls(len(path), keys, path=path, **fields)

    @property
    def surface(self) -> Ground:
        return self.ground or level_ground(self.floors[0])

    @property
    def has_style(self) -> bool:
        is_mixed = self.second_style != "NEUTRAL" and self.is_dialled("style_mix")
        return is_mixed or (self.styles is not None and bool((self.styles != "NEUTRAL").any()))

    def dial(self, name: str) -> Array:
        """(length,)."""
        return np.broadcast_to(self.dials.get(name, DIALS[name].unset), self.length).astype(float)

    def is_dialled(self, name: str) -> bool:
        return bool(np.any(self.dials.get(name, DIALS[name].unset) != DIALS[name].unset))

    def without_dial(self, name: str) -> "Request":
        return replace(self, dials={other: value for other, value in self.dials.items() if other != name})

    def spanning(self, first: int, length: int) -> "Request":
        """The request counted from its frame `first`, which may be negative. Beyond its ends, their values go on.

        The path and the constraints that only the solver reads are left for the caller.
        """
        wanted = first + np.arange(length)
        rows = wanted.clip(0, self.length - 1)
        return replace(
            self,
            length=length,
            keys=self.keys and replace(self.keys, frames=self.keys.frames - first),
            styles=None if self.styles is None else self.styles[rows],
            dials={name: self.dial(name)[rows] for name in self.dials},
            steps=None if self.steps is None else np.where((rows == wanted)[:, None], self.steps[rows], OPEN),
            impacts=self.impacts[self.impacts < first + length] - first,
            drifts=self.drifts[self.drifts < first + length] - first,
            first_frame=self.first_frame + first,
        )

    def mirrored(self) -> "Request":
        keys = self.keys and Keys(
            self.keys.frames,
            mirror(self.keys.poses),
            self.keys.known[:, [*mirrored_joints(self.keys.poses.skeleton), -1]],
        )
        steps = None if self.steps is None else self.steps[:, ::-1]
        return replace(self, keys=keys, path=self.path and self.path.mirrored(), steps=steps).with_walks(Path.mirrored)

    def with_walks(self, change: Callable[[Path], Path]) -> "Request":
        return replace(self, walks=[replace(each, path=change(each.path)) for each in self.walks])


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
