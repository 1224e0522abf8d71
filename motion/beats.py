"""Beats that are more than proxies: handling a prop, greeting, and looking. And what planning makes of them."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .errors import FootfallError
from .obstacles import Surface

EYE_HEIGHT = 0.08  # metres over the head's joint


@dataclass(frozen=True, eq=False)
class Handling:
    """What the animator asks for. A hand-over is a PUT_DOWN for the giver and a PICK_UP for the taker."""

    name: str
    kind: str  # PICK_UP, PUT_DOWN, OPEN or SHAKE_HANDS
    frame: float  # the scene's, for messages
    row: int  # the model frame on which the hand arrives
    hold: int  # model frames for which it stays
    place: Array  # where a prop is put, a door's hinge, or where two hands meet
    prop: Surface | None = None  # as it is when this character first meets it
    hand: str = "AUTO"
    partner: Array | None = None  # where the partner's head is. The body faces that, and `place` is in mid-air

    def refusal(self, problem: str) -> FootfallError:
        return FootfallError(f'The beat "{self.name}" on frame {self.frame:.0f} {problem}.')


@dataclass(frozen=True, eq=False)
class Grasp:
    """One hand on a prop."""

    side: int
    place: Array  # of the wrist
    rotation: Array
    surface: Array  # (n, 3): the points of the prop that are near, in the hand's frame


@dataclass(frozen=True, eq=False)
class Grip:
    """A prop in one hand or both. It moves with them from `lifted` to `left`."""

    prop: str  # empty for a door or a partner's hand, which is not carried
    grasps: tuple[Grasp, ...]
    heading: float  # the body's, as it takes hold
    closed: int  # the model frame on which the fingers are round it
    lifted: int
    reach: float = 0.0  # metres that the prop extends from the wrists towards the body
    size: float = 0.0  # the radius of a ball round it and the hand
    arrives: int | None = None  # where it is put down, unless it is kept
    left: int | None = None
    put: tuple[Array, Array] | None = None  # the rotation and then the shift that take it there


@dataclass(frozen=True, eq=False)
class Swing:
    """A door's turn about a vertical hinge."""

    prop: str
    hinge: Array
    times: Array
    angles: Array


@dataclass(frozen=True, eq=False)
class Gaze:
    times: Array  # model frames, from the first on which it holds to the last
    places: Array  # (times, 3)
    strength: float = 1.0  # a glance turns the head only part of the way

    @classmethod
    def at(cls, place: Array, first: float, last: float, strength: float = 1.0) -> "Gaze":
        return cls(np.array([first, last], float), np.array([place, place]), strength)
