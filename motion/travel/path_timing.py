"""From a curve and its timing to a Path that a body can follow: with starts, stops, slower corners and smooth turns."""

import numpy as np

from .. import quat
from ..arrays import Array, dot, interpolate, norm, runs, smooth, smoothstep
from ..path import heading_of, smooth_track
from ..skeleton import FPS

SETTING_OFF = 1.1  # seconds that a performer takes from rest to a walk's speed, or back
SPARE = 0.1  # of the time on the move, which is the most that unhurried starts and stops may cost
EAGERNESS = 1.6  # m/s² with which a walk of 1 m/s changes speed when it must; a quicker one is more eager
ACCELERATION = (0.7, 4.2)  # m/s², the least and the most
CORNERING = 6.5  # m/s², sideways
FASTEST = 7.0  # m/s
SPRINT = 5.0  # m/s, the pace that an error message suggests
ANIMAL_AGILITY, ANIMAL_SPEED = 2.6, 1.6  # times a person's
SHIFT = 0.35  # metres, under which a body moves from one halt to the next without turning that way
TURN_FRAMES = 40  # that a turn on the spot takes, at most


def lengths_along(curve: Array) -> Array:
    return np.concatenate([[0], np.cumsum(norm(np.diff(curve, axis=0)))])


def _corner_speeds(curve: Array) -> tuple[Array, Array]:
    """Distances along the curve, and the speed that its bend allows at each."""
    along = lengths_along(curve)
    stations = np.linspace(0, along[-1], max(int(along[-1] / 0.05), 8))
    direction = np.gradient(interpolate(along, curve, stations), axis=0)
    bend = np.abs(smooth(np.gradient(np.unwrap(heading_of(direction)), stations), 5.0))
    return stations, np.maximum(np.sqrt(CORNERING / np.maximum(bend, 1e-3)), 0.7)


def _gently(limits: Array, gain: float) -> Array:
    """The highest speeds under `limits` that change by no more than `gain` a frame."""
    ramp = gain * np.arange(len(limits))
    rising = np.minimum.accumulate(limits - ramp) + ramp
    return np.minimum.accumulate((rising + ramp)[::-1])[::-1] - ramp


def _ramps(under_way: Array, pace: float, agility: float) -> Array:
    """The highest speed on each frame at which starts and stops take a performer's time, if there is time to spare."""
    changes = np.count_nonzero(np.diff(under_way))
    # A brisk walk that made up any more time would have to break into a run.
    spare = SPARE * float(np.interp(pace, [1.55, 1.8, 2.2, 2.5], [1, 0.2, 0.2, 1]))
    frames = min(SETTING_OFF * FPS / agility, 2 * spare * under_way.sum() / max(changes, 1))
    return _gently(under_way * 1e3, max(pace / max(frames, 1), ACCELERATION[0] / FPS))


def travel(curve: Array, distances: Array, pins: Array, rests: list[int], agility: float = 1.0) -> Array:
    """Points on the curve (frames, 2), given how far along it each frame is meant to be.

    The frames in `pins`, and the two ends, keep their distance exactly. Between them, speed gives way to inertia.
    On the frames in `rests`, the body comes to a halt. `agility` scales how hard it may speed up and turn.
    """
    wanted = np.diff(distances) * FPS
    moving = np.abs(wanted) > 1e-3
    edges = np.unique([0, *pins, len(wanted)]).astype(int)
    spans = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    needed = np.bincount(spans, np.abs(wanted))
    stations, corners = _corner_speeds(curve)
    corners = corners * agility**0.5
    pace = float(np.percentile(np.abs(wanted), 90))
    gain = float(np.clip(pace**1.5 * EAGERNESS, ACCELERATION[0], ACCELERATION[1] * agility)) / FPS
    under_way = np.pad(moving, 1, "edge")
    under_way[[frame + (frame > 0) for frame in rests]] = False
    ramps = _ramps(under_way, pace, agility)
    speeds, effort = np.abs(wanted), np.ones(len(needed))
    for _ in range(12):
        reached = distances[0] + np.cumsum(speeds * np.sign(wanted)) / FPS
        limits = np.minimum(np.pad(np.interp(reached, stations, corners), 1, "edge"), ramps)
        speeds = _gently(np.minimum(limits, np.pad(np.abs(wanted) * effort[spans], 1, "edge")), gain)
        speeds = smooth(speeds, 2.0)[1:-1] * moving
        shortfall = needed / np.maximum(np.bincount(spans, speeds), 1e-9)
        effort = np.minimum(effort * np.where(needed > 0, shortfall, 1), 3.0)
        speeds = speeds * shortfall[spans]
    reached = distances[0] + np.concatenate([[0], np.cumsum(speeds * np.sign(wanted))]) / FPS
    reached += np.interp(np.arange(len(reached)), edges, (distances - reached)[edges])
    return smooth_track(interpolate(lengths_along(curve), curve, reached), 2.5)


def along_travel(points: Array, otherwise: float) -> Array:
    """Headings that follow the direction of travel. A body that waits turns to its new direction as it sets off."""
    steps = np.gradient(points, axis=0)
    moving = norm(steps) * FPS > 0.03
    if not moving.any():
        return np.full(len(points), otherwise)
    moving[1:] &= dot(steps[1:], steps[:-1]) >= 0
    ways = [(slice(*span), norm(steps[slice(*span)]).sum()) for span in runs(moving)]
    shortest = min(SHIFT, max((way for _, way in ways), default=0))
    for span, way in ways:
        moving[span] = way >= shortest
    frames = np.arange(len(points))
    headings = np.interp(frames, frames[moving], np.unwrap(heading_of(steps[moving])))
    for start, stop in runs(~moving):
        if start > 0 and stop < len(points):
            share = smoothstep(1 - (stop - frames[start:stop]) / min(stop - start + 1, TURN_FRAMES))
            headings[start:stop] = headings[start - 1] + (headings[stop] - headings[start - 1]) * share
    return smooth(headings, 5.0)


def towards(points: Array, target: Array) -> Array:
    return smooth(np.unwrap(heading_of(target - points)), 5.0)


def of_object(points: Array, turns: Array, otherwise: float) -> Array:
    """Headings from an animated object's own turning. Whichever of its axes mostly leads is taken for its front."""
    turns, travelling = np.unwrap(turns), along_travel(points, otherwise)
    if np.ptp(turns) < 0.1:
        return travelling
    lead = (norm(np.gradient(points, axis=0)) * np.exp(1j * quat.wrap(travelling - turns))).sum()
    eased = smooth(turns, 4.0)
    first, last = (turns - eased)[[0, -1]]  # smoothing would cut a turn short at an end
    eased += first + (last - first) * smoothstep(np.linspace(0, 1, len(turns)))
    return eased + np.round(np.angle(lead) / (np.pi / 2)) * np.pi / 2 * (abs(lead) > 0.3)
