"""Balance: where a motion needs the ground to push, against where its feet can."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Z, cross, norm, smooth, widen
from ..body import Body
from ..path import Ground
from ..skeleton import FPS, Poses
from . import flight
from .mass import masses

_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
SIDES = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES])  # a support is bounded in these directions
EDGE = 0.07  # metres from a heel or a ball to where the foot can still push, with room for the errors of capture
BLUR = 1.5  # frames; the second differences of capture are mostly noise
LIGHTEST = 0.4  # of its weight, under which a body is too lightly on its feet for balance to mean anything
LEANING = 0.06  # metres; a slow body whose centre is this far outside its support sits or leans on something
SLOW = 0.25 / FPS


@dataclass(frozen=True, eq=False)
class Support:
    """Every array has a row for each frame."""

    bounds: Array  # (frames, SIDES): how far the support reaches in each direction
    level: Array
    judged: Array  # flags for the frames on which the feet alone carry the body
    centres: Array  # of mass, smoothed
    torques: Array  # (frames, 3): the rate at which angular momentum changes

    def excess(self, pull: float, shifts: Array | float = 0.0) -> Array:
        """(frames, SIDES): how far outside the zero-moment point is, times the share of its weight that the feet carry.

        `shifts` are added to the centres.
        """
        centres = self.centres + shifts
        pushes = accelerations(centres) / pull + Z
        moments = centres * pushes[:, 2:] - (centres[:, 2] - self.level)[:, None] * pushes
        return (moments + cross(Z, self.torques) / pull) @ SIDES.T - self.bounds * pushes[:, 2:]


def accelerations(points: Array) -> Array:
    """Zero on the first and last frames."""
    return np.pad(np.diff(points, 2, axis=0), ((1, 1), (0, 0)))


def support(body: Body, poses: Poses, ground: Ground, pull: float) -> Support:
    """For three frames or more."""
    weights, soles, down = masses(body), body.soles(poses), flight.feet_down(body, poses, ground)
    centres = smooth(weights.centre(poses), BLUR)
    torques = smooth(np.pad(np.diff(weights.momentum(poses), axis=0), ((1, 1), (0, 0))), BLUR)
    # A blurred centre feels a foot a little before it lands, and after it leaves.
    bounds = widen(np.where(down[..., None], (soles @ SIDES.T).max(2), -np.inf).max(1), 2) + EDGE
    bounds = np.where(down.any(1)[:, None], bounds, 0)
    level = np.where(down.any(1), np.where(down, soles[..., 2].min(2), np.inf).min(1), 0)
    is_slow = widen(norm(np.gradient(centres[:, :2], axis=0)), 4) < SLOW
    leans = is_slow & ((centres @ SIDES.T - bounds).max(1) > LEANING) & down.any(1)
    judged = down.any(1) & ~widen(flight.propped(body, poses, ground), 5) & ~widen(leans, FPS)
    judged &= accelerations(centres)[:, 2] / pull + 1 > LIGHTEST
    edge = int(3 * BLUR)  # the blur bends the ends of a clip
    judged[:edge] = judged[len(judged) - edge :] = False
    return Support(bounds, level, judged, centres, torques)


def outline(bounds: Array) -> Array:
    """The (SIDES, 2) corners of one frame's support."""
    pairs = np.stack([SIDES[:, :2], np.roll(SIDES[:, :2], -1, 0)], 1)
    return np.linalg.solve(pairs, np.column_stack([bounds, np.roll(bounds, -1)])[..., None])[..., 0]
