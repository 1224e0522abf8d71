"""Fit generated values in among the keys that a property already has, so that subframes stay smooth."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from ..motion import hermite
from ..motion.arrays import Array, norm
from ..motion.rotation_modes import spellings
from . import displaced, fcurves, records, stamps
from .action import UNCHANGED
from .fcurves import ALIGNED, AUTO, AUTO_CLAMPED, BEZIER, CONSTANT, CUT, FREE, LINEAR, SAME_FRAME, VECTOR
from .frames import among
from .stamps import Stamp


@dataclass(frozen=True, eq=False)
class Spliced:
    keys: Array
    displaced: list[displaced.Change]


@dataclass(frozen=True, eq=False)
class Shape:
    """Keys on only some frames: held until the next, or with handles that are fitted to the frames between."""

    kept: Array
    stepped: bool

    def slopes(self, times: Array, values: Array) -> Array:
        return hermite.fit(times, values[None], self.kept[None])[0][0, self.kept]


def _reshape(keys: Array, times: Array, slopes: Array | None, stepped: bool) -> None:
    """The keys on `times`, in place. Handles that face outwards from the first and the last are left alone."""
    places, rows = _rows_with_keys(keys, times)
    keys["interpolation"][places[rows < len(times) - 1]] = CONSTANT if stepped else BEZIER
    if stepped or slopes is None:
        return
    for name, side, inner in (("handle_left", -1, rows > 0), ("handle_right", 1, rows < len(times) - 1)):
        at, row = places[inner], rows[inner]
        reach = (times[row + side] - times[row]) / 3
        keys[name][at] = keys["co"][at] + np.column_stack([reach, reach * slopes[row]])
        keys[f"{name}_type"][places] = np.where((rows > 0) & (rows < len(times) - 1), ALIGNED, FREE)
    for place, name, other in ((0, "handle_left", "handle_right"), (len(keys) - 1, "handle_right", "handle_left")):
        if place in places:
            keys[name][place] = 2 * keys["co"][place] - keys[other][place]


def _rows_with_keys(keys: Array, times: Array) -> tuple[Array, Array]:
    """For the keys that lie on one of `times`: their own places, and those times' places."""
    frames = keys["co"][:, 0]
    rows = np.minimum(times.searchsorted(frames - SAME_FRAME), len(times) - 1)
    places = (np.abs(times[rows] - frames) < SAME_FRAME).nonzero()[0]
    return places, rows[places]


def _spell(rotations: Array, mode: str, rows: Array, held: Array, fixed_end: bool) -> tuple[Array, dict[int, Array]]:
    """Channel values that agree with the values `held` on `rows`.

    Where a stretch arrives at a key by another spelling of the same rotation (350 degrees for -10), the value it
    arrives with is returned too. Quaternion keys change sign instead, unless later animation relies on them.
    """
    ways, repeats = spellings(rotations, mode)

    def nearest(row: int, value: Array) -> Array:
        turns = np.round((value - ways[:, row]) / (2 * np.pi)) * 2 * np.pi * repeats
        best = np.argmin(norm(ways[:, row] + turns - value))
        return ways[best] + turns[best]

    values, cuts = nearest(rows[0], held[0]), {}
    if mode == "QUATERNION":
        sizes = (values[rows] * held).sum(1)
        values = (
            values * np.interp(np.arange(len(values)), rows, np.where(np.abs(sizes) > 0.3, np.abs(sizes), 1))[:, None]
        )
        if fixed_end and sizes[-1] < 0:
            cuts[int(rows[-1])] = values[-1].copy()
            values[-1] *= -1
        return values, cuts
    for row, value in zip(rows[1:], held[1:]):
        if np.abs(values[row] - value)[repeats > 0].max() > 0.5 or (
            mode == "AXIS_ANGLE" and values[row, 1:] @ value[1:] < 0
        ):
            cuts[int(row)] = values[row].copy()
            values[row:] = nearest(row, value)[row:]
    return values, cuts


@dataclass(frozen=True, eq=False)
class Motion:
    """The generated values of one property."""

    times: Array
    values: Array  # (frames, channels), or quaternions for any rotation
    mode: str  # the rotation mode, or empty for a location
    shape: Shape | None
    soft: Array  # the frames whose keys are only guides, and give way


def splice(
    tables: list[Array], resting: list[float], motion: Motion, like: Stamp, beyond: tuple[bool, bool] | None
) -> list[Spliced | None]:
    """New keys for each channel of one property, or None for one that needs none. Other frames keep their values.

    Without `beyond`, the keys in the range stay. With it they are replaced, and it says whether there is animation
    before the range, and after it. Where there is none, the new motion's end is held.
    """
    if motion.shape is None and not any(map(len, tables)) and not any(beyond or ()):
        return _afresh(tables, resting, motion, like)
    start, end = float(motion.times[0]), float(motion.times[-1])
    filled = [_without_easing(keys, start, end, like) for keys in tables]
    merged = (
        _among(filled, resting, motion, like) if beyond is None else _instead(filled, resting, motion, like, beyond)
    )
    results: list[Spliced | None] = []
    for old, new in zip(tables, merged):
        if new is None:
            results.append(None)
            continue
        staying = old[
            ~stamps.made_by(old, records.family(like.kind)) if beyond is None else ~_replaced(old, start, end)
        ]
        staying = staying[~among(staying["co"][:, 0], motion.soft)]
        now = new[np.searchsorted(new["co"][:, 0], staying["co"][:, 0])]
        results.append(Spliced(new, displaced.changes(staying, now, start, end, like)))
    return results


def _afresh(tables: list[Array], resting: list[float], motion: Motion, like: Stamp) -> list[Spliced | None]:
    """For channels that have no keys yet, as in each action of a library."""
    values = motion.values
    if motion.mode:
        values, _ = _spell(values, motion.mode, np.zeros(1, int), np.array([resting], float), False)
    return [
        None if still else Spliced(stamps.new_keys(motion.times, column, like), [])
        for column, still in zip(values.T, _still(tables, resting, values, motion.mode))
    ]


def _without_easing(keys: Array, start: float, end: float, like: Stamp) -> Array:
    """Where an end of the range cuts a Sine, Back or other eased curve, key its values on the frames outside.

    Such a curve is shaped by the distance to the next key, so it cannot be split as a Bezier curve can.
    """
    if not (eased := np.flatnonzero(keys["interpolation"][:-1] > BEZIER)).size:
        return keys
    original, keys, added = keys, keys.copy(), []
    for row in eased:
        first, last = keys["co"][row : row + 2, 0]
        if edges := [each for each in (start, end) if first + SAME_FRAME < each < last - SAME_FRAME]:
            frames = np.arange(np.ceil(first + SAME_FRAME), last - SAME_FRAME)
            frames = np.append(edges, frames[(frames < start - 2 * CUT) | (frames > end + 2 * CUT)])
            values = fcurves.evaluate(original[row : row + 2], frames)
            added.append(fillers := stamps.new_keys(frames, values, replace(like, kind="filler")))
            stamps.stamp(fillers, like, slice(len(edges)))
            fillers["handle_left"], fillers["handle_right"] = fillers["co"] - (0.3, 0), fillers["co"] + (0.3, 0)
            fillers["interpolation"] = keys["interpolation"][row] = LINEAR
            keys["handle_left_type"][row : row + 2] = keys["handle_right_type"][row : row + 2] = FREE
    return fcurves.in_order(keys, *added)


def _still(tables: list[Array], resting: list[float], values: Array, mode: str) -> list[bool]:
    """Which channels already have their one value. A quaternion's four curves only make sense together."""
    still = [
        high - low < 1e-6 and bool((np.abs((keys["co"][:, 1] if len(keys) else rest) - low) < 1e-6).all())
        for keys, rest, low, high in zip(tables, resting, values.min(0), values.max(0))
    ]
    return [all(still)] * 4 if mode in ("QUATERNION", "AXIS_ANGLE") else still


def _among(tables: list[Array], resting: list[float], motion: Motion, like: Stamp) -> list[Array | None]:
    """Each channel's keys, with new ones on the frames between them."""
    times, values, mode, shape = motion.times, motion.values, motion.mode, motion.shape
    start, end = float(times[0]), float(times[-1])
    cut_up = []
    for keys in tables:
        keys = fcurves.joined(keys)
        for edge in (start, end) if len(keys) > 1 and (keys["co"][0, 0] < start or keys["co"][-1, 0] > end) else ():
            keys, place = fcurves.split(keys, edge)
            if place is not None:
                stamps.stamp(keys, like, slice(place, place + 1))
        keys = keys[~among(keys["co"][:, 0], motion.soft)] if len(motion.soft) else keys
        cut_up.append((keys, *_rows_with_keys(keys, times)))
    cuts: dict[int, Array] = {}
    flipped = np.zeros(len(times), bool)
    if mode:
        fixed_end = any(len(keys) and keys["co"][-1, 0] > end + SAME_FRAME for keys in tables)
        rows = np.unique(np.concatenate([[0, len(times) - 1] if fixed_end else [0], *(each[2] for each in cut_up)]))
        held = np.column_stack(
            [
                np.interp(times[rows], *keys["co"].T) if len(keys) else np.full(len(rows), rest)
                for (keys, *_), rest in zip(cut_up, resting)
            ]
        )
        values, cuts = _spell(values, mode, rows, held, fixed_end)
        flipped[rows] = (mode == "QUATERNION") & ((values[rows] * held).sum(1) < 0)
    still, slopes = _still(tables, resting, values, mode), None
    if shape is not None and (shape.stepped or not cuts):  # a fitted curve cannot cross a jump
        keyed = np.concatenate([list(cuts), *(each[2] for each in cut_up)])
        shape = replace(shape, kept=shape.kept | np.isin(np.arange(len(times)), keyed))
        slopes, moved = shape.slopes(times, values), np.cumsum(shape.kept) - 1
        times, values, flipped = times[shape.kept], values[shape.kept], flipped[shape.kept]
        cut_up = [(keys, places, moved[rows]) for keys, places, rows in cut_up]
        cuts = {} if shape.stepped else cuts
    return [
        None
        if still[i]
        else _merge(
            *cut_up[i],
            stamps.new_keys(times, values[:, i], like),
            {row: cut[i] for row, cut in cuts.items()},
            flipped,
            like,
            None if slopes is None else slopes[:, i],
            bool(shape and shape.stepped),
        )
        for i in range(len(tables))
    ]


def _merge(
    keys: Array,
    places: Array,
    rows: Array,
    fresh: Array,
    cuts: dict[int, float],
    flipped: Array,
    like: Stamp,
    slopes: Array | None,
    stepped: bool,
) -> Array:
    """One channel. The `keys` at `places` stand in for the `fresh` ones at `rows`."""
    times = fresh["co"][:, 0].astype(float)
    start, end = times[[0, -1]].tolist()
    plain = keys["interpolation"] == BEZIER
    plain &= (keys["handle_left_type"] == AUTO_CLAMPED) & (keys["handle_right_type"] == AUTO_CLAMPED)
    joins = plain & stamps.made_by(keys, records.family(like.kind))  # more of the same needs no fixed handle
    before, after = np.searchsorted(keys["co"][:, 0], [start - SAME_FRAME, end + SAME_FRAME])
    # Automatic handles follow the new keys, which would show on any frame outside that has no key of its own.
    for edge, outside in ((before, slice(max(before - 2, 0), before + 1)), (after - 1, slice(after - 1, after + 2))):
        if 0 <= edge < len(keys) and (np.diff(keys["co"][outside, 0]) > 1 + SAME_FRAME).any():
            joins[edge] = False
    simple = slopes is None and plain.all() and not cuts and not flipped[rows].any() and after - before == len(rows)
    if simple and (len(rows) == len(keys) or joins.all()):
        fresh[rows] = keys[places]
        return fcurves.joined(keys[:before], fresh, keys[after:])
    fresh = np.delete(fresh, rows)

    for name in fcurves.POINTS:
        keys[name][places[flipped[rows]], 1] *= -1
    frames = keys["co"][:, 0]
    inside = (frames > start - SAME_FRAME) & (frames < end + SAME_FRAME)
    keys["interpolation"][inside & (frames < end - SAME_FRAME) & (keys["interpolation"] != LINEAR)] = BEZIER
    edges = {}  # keys that have animation beyond them keep their outer handle as it is
    if before > 0 and 0 in rows and not (slopes is None and joins[places[0]]):
        edges[start] = "handle_right", 1
    if after < len(keys) and len(times) - 1 in rows and not (slopes is None and joins[places[-1]]):
        edges[end] = "handle_left", -1
    for name in ("handle_left_type", "handle_right_type"):
        keys[name][inside & (keys[name] != AUTO)] = AUTO_CLAMPED

    jumps = stamps.new_keys(np.array([times[row] - CUT for row in cuts]), np.array(list(cuts.values())), like)
    jumps["interpolation"] = CONSTANT
    merged = fcurves.joined(keys, fresh, jumps)
    order = np.argsort(merged["co"][:, 0], kind="stable")
    merged = merged[order]
    for place in np.flatnonzero(order >= len(keys) + len(fresh)):
        merged["handle_left_type"][place : place + 2] = merged["handle_right_type"][place : place + 2] = VECTOR
    for frame, (handle, towards) in edges.items():
        place = int(np.argmin(np.abs(merged["co"][:, 0] - frame)))
        merged["handle_left_type"][place] = merged["handle_right_type"][place] = FREE
        merged[handle][place] = (2 * merged["co"][place] + merged["co"][place + towards]) / 3
    if slopes is not None:
        _reshape(merged, times, slopes, stepped)
    return merged


def _instead(
    tables: list[Array], resting: list[float], motion: Motion, like: Stamp, beyond: tuple[bool, bool]
) -> list[Array | None]:
    """Each channel's keys, with new ones in the place of all that the range had."""
    times, values, shape = motion.times, motion.values, motion.shape
    if motion.mode:
        held = np.array([[_key_on(keys, times[0], rest)[1]["co"][0, 1] for keys, rest in zip(tables, resting)]])
        values, _ = _spell(values, motion.mode, np.zeros(1, int), held.astype(float), False)
    slopes, kept = (shape.slopes(times, values), shape.kept) if shape else (None, slice(None))
    results = [
        None if still else _cover(tables[i], resting[i], times[kept], values[kept, i], like, beyond)
        for i, still in enumerate(_still(tables, resting, values, motion.mode))
    ]
    for i, keys in enumerate(results):
        if keys is not None and shape and slopes is not None:
            _reshape(keys, times[kept], slopes[:, i], shape.stepped)
    return results


def _key_on(keys: Array, frame: float, resting: float) -> tuple[Array, Array]:
    """The curve split on `frame`, and a copy of its key there. Beyond its keys, that holds the nearest value."""
    keys, _ = fcurves.split(keys, frame) if len(keys) else (keys, None)
    if len(found := np.flatnonzero(np.abs(keys["co"][:, 0] - frame) < SAME_FRAME)):
        return keys, keys[found[:1]]
    key: Array = fcurves.FRESH.copy()
    key["co"] = frame, np.interp(frame, *keys["co"].T) if len(keys) else resting
    key["handle_left"], key["handle_right"] = key["co"] - (0.3, 0), key["co"] + (0.3, 0)
    return keys, key


def _replaced(keys: Array, start: float, end: float) -> Array:
    """The keys in a range, and those that end an earlier bake's jumps just outside it."""
    reach = np.where(stamps.is_stamped(keys), 2 * CUT, SAME_FRAME)
    return (keys["co"][:, 0] > start - reach) & (keys["co"][:, 0] < end + reach)


def _cover(
    original: Array, resting: float, times: Array, values: Array, like: Stamp, beyond: tuple[bool, bool]
) -> Array:
    places, rows = _rows_with_keys(original, times)
    values, was = values.copy(), original["co"][places, 1]
    values[rows] = np.where(np.abs(values[rows] - was) < UNCHANGED, was, values[rows])  # rounding is no change of pose
    keys, fresh, guards = original, stamps.new_keys(times, values, like), []
    for row, outward, inner in compress(((0, -1, "handle_right"), (-1, 1, "handle_left")), beyond):
        split, edge = _key_on(keys, times[row], resting)
        joins = abs(edge["co"][0, 1] - values[row]) < 1e-4
        keys, edge = (split, edge) if joins else _key_on(keys, times[row] + outward * CUT, resting)
        stamps.stamp(edge, like)
        edge["handle_left_type"] = edge["handle_right_type"] = FREE
        if joins:
            edge[inner] = (2 * edge["co"] + fresh["co"][row - outward]) / 3
            edge["interpolation"] = edge["interpolation"] if row else BEZIER
            fresh[row] = edge[0]
            continue
        # The old curve ends just outside the range, and the value jumps.
        (fresh[-1:] if row else edge)["interpolation"] = CONSTANT
        fresh["handle_left_type"][row] = fresh["handle_right_type"][row] = VECTOR
        guards.append(edge)
    outside = original["co"][~_replaced(original, times[0], times[-1]), 0]
    guards = [each for each in guards if not among(each["co"][:, 0], outside)[0]]
    return fcurves.in_order(keys[np.isin(keys["co"][:, 0], outside)], fresh, *guards)
