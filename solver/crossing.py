"""Keep the feet out of each other: land one beside the other, and swing it round and not through."""

from dataclasses import replace

import numpy as np

from ..motion.arrays import Array, interpolate, norm, runs, unit
from ..motion.body import Body
from ..motion.footprints import Footprint
from ..motion.path import turned

APART = 0.105  # metres between ankles, which nine in ten captured walks keep
OVER = 0.25  # a foot this much higher than the other passes over it


def _rooms(body: Body) -> Array:
    """For each foot. A body with narrow hips needs less."""
    hips = body.skeleton.rest[[leg.joints[0] for leg in body.legs]]
    return np.minimum(APART, 0.8 * norm(hips[::2] - hips[1::2])).repeat(2)


def spaced(body: Body, prints: list[Footprint], pinned: Array) -> list[Footprint]:
    """A foot that lands on the other's heel is put beside it. `pinned` is (frames, feet), and keeps a plant still."""
    middles = np.array([np.asarray(leg.soles).mean(0)[:2] for leg in body.legs])[[each.foot for each in prints]]
    behind, rooms = turned(middles, np.array([each.heading for each in prints])), _rooms(body)
    placed, latest = list(prints), dict[int, int]()
    for number in sorted(range(len(prints)), key=lambda each: prints[each].start):
        latest[prints[number].foot] = number
        if (other := latest.get(prints[number].foot ^ 1)) is None or placed[other].stop <= placed[number].start:
            continue
        between = placed[number].place[:2] - behind[number] - placed[other].place[:2] + behind[other]
        if (lacking := 0.9 * rooms[prints[number].foot] - np.hypot(*between)) <= 0:
            continue
        for moved, sign in ((number, 1), (other, -1)):
            if not pinned[(plant := placed[moved]).start : plant.stop, plant.foot].any():
                x, y = plant.place[:2] + unit(between) * lacking * sign
                placed[moved] = replace(plant, place=(float(x), float(y), plant.place[2]))
                break
    return placed


def apart(body: Body, ankles: list[Array], planted: list[Array], free: list[Array]) -> list[Array]:
    """Each ankle's track, bowed outwards in any swing that comes too near the other foot of its pair."""
    moved = [each.copy() for each in ankles]
    for foot, (track, wanted) in enumerate(zip(moved, _rooms(body))):
        for start, stop in runs(~planted[foot]):
            between = (track - moved[foot ^ 1])[start:stop]
            distances = norm(between[:, :2]) + (np.abs(between[:, 2]) > OVER)
            nearest = int(distances.argmin())
            if 2 <= nearest < stop - start - 2 and distances[nearest] < wanted:
                along = unit(between[nearest + 1, :2] - between[nearest - 1, :2])
                aside = between[nearest, :2] - along * (along @ between[nearest, :2])
                knots = np.array([max(nearest - 12, -1), nearest, min(nearest + 12, stop - start)])
                bow = interpolate(knots, np.array([0.0, 1.0, 0.0]), np.arange(stop - start), ease=True)
                track[start:stop, :2] += np.outer(bow * free[foot][start:stop], unit(aside) * (wanted - norm(aside)))
    return moved
