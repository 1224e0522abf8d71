"""Set footprints down on uneven ground."""

from dataclasses import replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, X, Y, Z, unit
from ..motion.footprints import Footprint
from ..motion.path import Ground

ALONG = np.linspace(-0.09, 0.12, 5)  # from behind the heel to the toes, about the middle of the sole
SHIFTS = np.array(sorted(np.arange(-0.16, 0.161, 0.02), key=abs))
ACROSS = 0.04
STEEPEST = 0.7
EVEN = 0.006


def under(plant: Footprint, ground: Ground) -> Footprint:
    """The footprint on the ground, exactly where it is."""
    return set_down([plant], ground, np.full(plant.stop, plant.place[2]), SHIFTS[:1])[0]


def set_down(prints: list[Footprint], ground: Ground, levels: Array, moves: Array = SHIFTS) -> list[Footprint]:
    """Each footprint on the ground and tilted to it. One that straddles a step's edge `moves` onto the tread.

    `levels` is the ground's height under the body on each frame.
    """
    placed = []
    for each in prints:
        frames = slice(each.start, each.stop)
        turn = quat.yaw(each.heading)
        forward, left = quat.rotate(turn, -Y), quat.rotate(turn, X)
        middle = np.array([*each.place[:2], levels[frames].mean()])
        for shifts in (moves[:1], moves):
            heights = ground(middle + (shifts[:, None] + ALONG)[..., None] * forward)
            slopes, levels_here = np.polyfit(ALONG, heights.T, 1)
            uneven = np.abs(heights - levels_here[:, None] - slopes[:, None] * ALONG).max(1) + (
                np.abs(slopes) > STEEPEST
            )
            best = int(np.argmin(np.maximum(uneven, EVEN) + 0.02 * np.abs(shifts)))
            if uneven[best] <= EVEN:
                break
        middle = middle + shifts[best] * forward
        sideways = float(np.diff(ground(middle + np.array([[-ACROSS], [ACROSS]]) * left))[0]) / (2 * ACROSS)
        on_slope = uneven[best] < 3 * EVEN
        normal = unit(Z - slopes[best] * forward - sideways * (abs(sideways) < STEEPEST) * left) if on_slope else Z
        height = levels_here[best] if on_slope else heights[best].max()
        placed.append(
            replace(each, place=(float(middle[0]), float(middle[1]), float(height)), normal=tuple(normal.tolist()))
        )
    return placed
