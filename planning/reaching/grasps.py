"""Put a hand, or both, on a prop: round its side, over its top, or flat against two of its faces."""

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, X, Y, Z, norm
from ...motion.beats import Grasp
from ...motion.body import Body
from ...motion.obstacles import Surface

WIDEST = 0.135  # metres across, for one hand
LOWEST = 0.06  # a prop that is lower leaves no room for a hand beside it
LARGEST = (0.8, 1.3)  # metres across and in any direction, for two hands
INWARD = 0.35  # radians that a hand on a prop's side points across the body
PALM = 0.02  # metres from the bones of a hand to its palm
HALF_WIDTH = 0.04  # of a hand
SPACING, NEAR = 0.006, 0.13  # metres between the points that fingers close on, and from the knuckles


def sizes(prop: Surface) -> tuple[float, float, float]:
    """Its least and its greatest width, and its height."""
    widths = np.ptp(prop.vertices @ quat.rotate(quat.yaw(np.arange(12) * np.pi / 12), X).T, axis=0)
    return float(widths.min()), float(widths.max()), float(np.ptp(prop.vertices[:, 2]))


def squared(prop: Surface, heading: float) -> float:
    """The heading nearest to this one from which two hands get the prop's flat sides."""
    headings = heading + np.linspace(-np.pi / 2, np.pi / 2, 37)
    widths = np.ptp(prop.vertices @ quat.rotate(quat.yaw(headings), X).T, axis=0)
    return float(headings[(widths * (1 + 5 * (widths > LARGEST[0])) + 0.09 * np.abs(headings - heading)).argmin()])


def knuckle_of(body: Body, side: int) -> Array:
    arm = body.arms[side]
    return np.array([0.085 * (1 - 2 * side), 0, 0]) if arm.knuckle is None else arm.knuckle


def upright(side: int, heading: float) -> Array:
    """The rotation of a hand that points along `heading`, with its thumb up and its palm to the body's middle."""
    return quat.mul(quat.yaw(heading), quat.aim((1 - 2 * side) * X, -Y, -Y, Z))


def one_hand(body: Body, prop: Surface, side: int, heading: float) -> Grasp:
    low, high = prop.bounds
    if high[2] - low[2] < LOWEST:
        rotation = quat.mul(
            quat.yaw(heading), quat.aim((1 - 2 * side) * X, -Z, np.array([0, -0.9, -0.436]), np.array([0, 0.436, -0.9]))
        )
        return _touching(
            body, prop, side, rotation, np.append((low + high)[:2] / 2, high[2]), 0.02, max(0.065 - (high - low)[2], 0)
        )
    middle = np.append((low + high)[:2] / 2, max(low[2] + 0.45 * (high - low)[2], low[2] + HALF_WIDTH + 0.02))
    around = prop.points(
        2 * SPACING, np.append(low[:2], middle[2] - HALF_WIDTH), np.append(high[:2], middle[2] + HALF_WIDTH)
    )
    middle[:2] = np.median(around[:, :2], 0) if len(around) else middle[:2]
    return _touching(body, prop, side, upright(side, heading - INWARD * (1 - 2 * side)), middle, 0.0)


def two_hands(body: Body, prop: Surface, heading: float) -> tuple[Grasp, ...]:
    """On its sides, no further from the body than the hands reach past its near face."""
    seen = quat.rotate(quat.yaw(-heading), prop.vertices)
    low, high = seen.min(0), seen.max(0)
    middle = (low + high) / 2
    middle[1], middle[2] = max(middle[1], high[1] - 0.16), max(middle[2], low[2] + HALF_WIDTH + 0.02)
    return tuple(
        _touching(body, prop, side, upright(side, heading), quat.rotate(quat.yaw(heading), middle), 0.02)
        for side in (0, 1)
    )


def _touching(
    body: Body, prop: Surface, side: int, rotation: Array, middle: Array, beyond: float, gap: float = 0.0
) -> Grasp:
    """The hand with `middle` under its knuckles, or so far beyond them, and its palm on the prop."""
    knuckle, out = knuckle_of(body, side), (1 - 2 * side) * X
    reach = float(np.ptp(prop.bounds, axis=0).max()) / 2 + NEAR

    points = prop.points(max(2 * SPACING, reach / 40), middle - reach, middle + reach)
    coarse = quat.rotate(quat.inv(rotation), points - middle) + knuckle + beyond * out
    under = (np.abs(coarse[:, 1] - knuckle[1]) < HALF_WIDTH + 0.01) & (
        np.abs((coarse - knuckle / 2) @ out) < abs(knuckle[0]) / 2 + 0.03
    )
    origin = (
        knuckle + beyond * out - (coarse[under if under.any() else slice(None), 2].max() - knuckle[2] + PALM + gap) * Z
    )
    return at(body, prop, side, middle - quat.rotate(rotation, origin), rotation)


def at(body: Body, prop: Surface, side: int, wrist: Array, rotation: Array) -> Grasp:
    """A hand in a given pose, with the part of the prop that its fingers can reach."""
    knuckle = knuckle_of(body, side)
    centre = wrist + quat.rotate(rotation, knuckle)
    near = quat.rotate(quat.inv(rotation), prop.points(SPACING, centre - NEAR, centre + NEAR) - wrist)
    near = near[np.unique((near / SPACING).round() @ [1, 1e3, 1e6], return_index=True)[1]]
    return Grasp(side, wrist, rotation, near[norm(near - knuckle) < NEAR])


def shaking(body: Body, side: int, place: Array, heading: float) -> Grasp:
    """A hand whose palm meets another at `place`. That hand stands in as a flat block for the fingers to close on."""
    knuckle, rotation = knuckle_of(body, side), upright(side, heading - 0.15 * (1 - 2 * side))
    palm = 0.7 * knuckle - PALM * Z
    block = np.stack(np.meshgrid(*(np.arange(-half, half, SPACING) for half in (0.045, 0.06, 0.017))), -1).reshape(
        -1, 3
    )
    return Grasp(side, place - quat.rotate(rotation, palm), rotation, block + palm - 0.017 * Z)
