"""Keep the feet out of each other: land one beside the other, and swing it round and not through."""

from dataclasses import replace

import numpy as np

from ..motion.arrays import Array, interpolate, norm, runs, unit
from ..motion.body import Body
from ..motion.path import turned
from .footprints import Footprint

APART = 0.105  # metres between ankles, which nine in ten captured walks keep
OVER = 0.25  # a foot this much higher than the other passes over it


def _room(body: Body, foot: int) -> float:
    hips = body.skeleton.rest[[body.legs[foot].joints[0], body.legs[foot ^ 1].joints[0]]]
    return min(APART, 0.8 * float(norm(hips[0] - hips[1])))


def spaced(body: Body, prints: list[Footprint], pinned: Array) -> list[Footprint]:
    """A foot that lands on the other's heel is put beside it. `pinned` is (frames, feet), and keeps a plant still."""

    def ankle(plant: Footprint) -> Array:
        behind = np.asarray(body.legs[plant.foot].soles).mean(0)[:2]
        return np.array(plant.place[:2]) - turned(behind, plant.heading)

    placed, latest = list(prints), dict[int, int]()
    for number in sorted(range(len(prints)), key=lambda each: prints[each].start):
        latest[prints[number].foot] = number
        if (other := latest.get(prints[number].foot ^ 1)) is None or placed[other].stop <= placed[number].start:
            continue
        free = [
            each
            for each in (number, other)
            if not pinned[prints[each].start : prints[each].stop, prints[each].foot].any()
        ]
        between = ankle(placed[number]) - ankle(placed[other])
        if free and (lacking := 0.9 * _room(body, prints[number].foot) - norm(between)) > 0:
            x, y = placed[free[0]].place[:2] + unit(between) * lacking * (1 if free[0] == number else -1)
            placed[free[0]] = replace(placed[free[0]], place=(float(x), float(y), placed[free[0]].place[2]))
    return placed


def apart(body: Body, ankles: list[Array], planted: list[Array], free: list[Array]) -> list[Array]:
    """Each ankle's track, bowed outwards in any swing that comes too near the other foot of its pair."""
    moved = [each.copy() for each in ankles]
    for foot, track in enumerate(moved):
        wanted = _room(body, foot)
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
