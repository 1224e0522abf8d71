"""Find the stairs on a way, slow the body down on them, and plan a step for each tread."""

from dataclasses import dataclass, replace

import numpy as np

from ...motion.arrays import Array, interpolate, runs, smooth, unit
from ...motion.constraints import Foothold
from ...motion.path import Ground, Path
from ...motion.request import OPEN, Request
from ...motion.skeleton import FPS
from ...motion.travel.path_timing import lengths_along
from . import steps

FINE = 0.02  # metres between the heights that are looked at
RISERS = (0.07, 0.36)  # metres, the least and the most
TREADS = (0.16, 0.62)
EFFORT = 0.58  # metres on the level that take as long as a step on the stairs
BRAKING = 0.25  # times the square of the speed: the metres over which that changes, at each end of a flight
RUNNING = 4.0  # treads a second, from which they are taken two at a time
LEAN_UP, LEAN_DOWN = 0.2, 0.05  # radians


@dataclass(frozen=True, eq=False)
class Flight:
    risers: Array  # their distances along the way
    is_up: bool

    @property
    def depth(self) -> float:
        return float(np.median(np.diff(self.risers)))

    @property
    def treads(self) -> Array:
        """Their middles, with one on the floor before the flight and one on the landing after it."""
        edges = np.r_[self.risers[0] - self.depth, self.risers, self.risers[-1] + self.depth]
        return (edges[1:] + edges[:-1]) / 2


def find(way: Array, ground: Ground) -> list[Flight]:
    """`way` is (n, 3), on the ground. A flight has at least three risers that go one way."""
    along = lengths_along(way[:, :2])
    if not (np.abs(np.diff(way[:, 2])) > RISERS[0]).any():
        return []
    stations = np.arange(0, along[-1], FINE)
    jumps = np.diff(ground(interpolate(along + 1e-9 * np.arange(len(way)), way, stations)))
    found = np.flatnonzero((np.abs(jumps) > RISERS[0]) & (np.abs(jumps) < RISERS[1]))
    risers, is_up = stations[found] + FINE / 2, jumps[found] > 0
    follows = (np.diff(risers) > TREADS[0]) & (np.diff(risers) < TREADS[1]) & (is_up[1:] == is_up[:-1])
    return [Flight(risers[first : last + 1], bool(is_up[first])) for first, last in runs(follows) if last - first > 1]


def effort(along: Array, flights: list[Flight], frames: int) -> Array:
    """For distances along a way that takes so many frames: the distance on the level that takes as long."""
    stations = np.linspace(0, along[-1], int(along[-1] / FINE) + 2)
    rates = np.ones(len(stations))
    for flight in flights:
        first, last = flight.treads[[0, -1]]
        rates[(stations > first) & (stations < last)] = max(EFFORT * len(flight.risers) / (last - first), 1)
    braking = np.clip(BRAKING * (along[-1] * FPS / frames) ** 2, 0.2, 2.0)
    return np.interp(along, stations, np.append(0, np.cumsum(smooth(rates, braking / FINE)[1:])) * stations[1])


def slowed(path: Path, flights: list[Flight], pins: Array) -> Path:
    """The path, slower on its stairs and quicker elsewhere. The frames `pins` keep their places."""
    along = lengths_along(path.points) + 1e-9 * np.arange(len(path))
    spent = effort(along, flights, len(path))
    times = np.interp(np.interp(along, along[pins], spent[pins]), spent, np.arange(len(path)))
    points, headings = (interpolate(np.arange(len(path)), each, times) for each in (path.points, path.headings))
    return Path(points, headings, path.heights[times.round().astype(int)])


def with_steps(request: Request, path: Path, start: int, flights: list[Flight]) -> Request:
    """The request with steps, footholds and a lean for the stairs of a path that begins on its frame `start`."""
    along, support = (
        lengths_along(path.points),
        int(request.lead == "LEFT" or (request.lead == "AUTO" and request.seed % 2)),
    )
    schedule = np.full((request.length, 2), OPEN) if request.steps is None else request.steps.copy()
    lean, footholds = request.dial("lean"), list(request.footholds)
    for first, stop in runs(path.speeds > steps.MOVING):
        speeds, own, rows = path.speeds[first:stop], along[first:stop], np.arange(first, stop)
        treads = [each for flight in flights for each in _trodden(flight, own, speeds)]
        if len(treads) < 2:
            continue
        natural = np.cumsum(speeds / FPS / np.maximum(steps.step_lengths(speeds), 0.45))
        knots = np.array([own[0], *(distance for distance, _ in treads), own[-1]])
        counts = np.diff(np.interp(knots, own, natural)).round()
        counts[1:-1] = [
            1 if one is other else max(count, 1) for (_, one), (_, other), count in zip(treads, treads[1:], counts[1:])
        ]
        counts[[0, -1]] = np.maximum(counts[[0, -1]], np.diff(knots)[[0, -1]] > 0.2)
        phases = np.append(0, np.cumsum(counts))
        phase = np.interp(natural, np.interp(knots, own, natural), phases)
        schedule[start + rows] = steps.schedule(phase, speeds, support)
        for (distance, flight), count in zip(treads, phases[1:]):
            near = interpolate(own, path.points[rows], distance + np.array([-0.1, 0, 0.1]))
            row = start + int(np.interp(distance, own, rows).round())
            place = np.append(near[1], request.surface(np.append(near[1], path.heights[row - start])))
            footholds.append(
                Foothold(int(support + count) % 2, row, place, unit(near[2] - near[0]), flight.depth, flight.is_up)
            )
    for flight in flights:
        is_on = (along > flight.treads[0] - 0.2) & (along < flight.treads[-1] - 0.2)
        lean[start : start + len(path)] += smooth(is_on * (LEAN_UP if flight.is_up else LEAN_DOWN), 5.0)
    return replace(request, steps=schedule, footholds=footholds, dials={**request.dials, "lean": lean})


def _trodden(flight: Flight, along: Array, speeds: Array) -> list[tuple[float, Flight]]:
    """The treads that a walk over these distances steps on."""
    treads = flight.treads[(flight.treads > along[0]) & (flight.treads < along[-1])]
    if len(treads) < 2:
        return []
    is_running = np.median(np.interp(treads, along, speeds)) / np.median(np.diff(treads)) > RUNNING
    return [(each, flight) for each in np.union1d(treads[:: 1 + int(is_running)], treads[-1:]).tolist()]
