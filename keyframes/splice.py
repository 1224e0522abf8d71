"""Fit generated values in among the keys that a property already has, so that subframes stay smooth."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from ..motion import hermite
from ..motion.arrays import Array, norm
from ..motion.rotation_modes import spellings
from . import fcurves, records
from .fcurves import ALIGNED, AUTO, AUTO_CLAMPED, BEZIER, CONSTANT, CUT, FREE, NO_KEYS, SAME_FRAME, VECTOR


@dataclass(frozen=True, eq=False)
class Spliced:
    keys: Array
    displaced: list[dict[str, Any]]
    covered: Array = field(default_factory=lambda: NO_KEYS)  # the keys that a modifier took out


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
    rows = np.minimum(np.searchsorted(times, frames - SAME_FRAME), len(times) - 1)
    places = np.flatnonzero(np.abs(times[rows] - frames) < SAME_FRAME)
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


def splice(
    tables: list[Array],
    resting: list[float],
    notes: list[int],
    times: Array,
    values: Array,
    mode: str,
    like: records.Stamp,
    shape: Shape | None,
) -> list[Spliced | None]:
    """New keys for each channel of one property, or None for a channel that needs none.

    `mode` is the rotation mode if `values` are quaternions, and empty for a location.
    """
    start, end = float(times[0]), float(times[-1])
    cut_up = []
    for keys, note in zip(tables, notes):
        keys, added = keys.copy(), np.zeros(len(keys), bool)
        for edge in (start, end) if len(keys) > 1 and (keys["co"][0, 0] < start or keys["co"][-1, 0] > end) else ():
            keys, place = fcurves.split(keys, edge)
            if place is not None:
                records.stamp(keys[place : place + 1], like.kind, note)
                added = np.insert(added, place, True)
        cut_up.append((keys, added, *_rows_with_keys(keys, times)))
    cuts: dict[int, Array] = {}
    flipped = np.zeros(len(times), bool)
    if mode:
        fixed_end = any(len(keys) and keys["co"][-1, 0] > end + SAME_FRAME for keys in tables)
        rows = np.unique(np.concatenate([[0, len(times) - 1] if fixed_end else [0], *(each[3] for each in cut_up)]))
        held = np.column_stack(
            [
                np.interp(times[rows], *keys["co"].T) if len(keys) else np.full(len(rows), rest)
                for (keys, *_), rest in zip(cut_up, resting)
            ]
        )
        values, cuts = _spell(values, mode, rows, held, fixed_end)
        flipped[rows] = (mode == "QUATERNION") & ((values[rows] * held).sum(1) < 0)
    lows, highs = values.min(0), values.max(0)
    still = [
        high - low < 1e-6 and bool((np.abs((keys["co"][:, 1] if len(keys) else rest) - low) < 1e-6).all())
        for keys, rest, low, high in zip(tables, resting, lows, highs)
    ]
    if mode in ("QUATERNION", "AXIS_ANGLE") and not all(still):
        still = [False] * 4  # their four curves only make sense together
    slopes = None
    if shape is not None and (shape.stepped or not cuts):  # a fitted curve cannot cross a jump
        keyed = np.concatenate([list(cuts), *(each[3] for each in cut_up)])
        shape = replace(shape, kept=shape.kept | np.isin(np.arange(len(times)), keyed))
        slopes, moved = shape.slopes(times, values), np.cumsum(shape.kept) - 1
        times, values, flipped = times[shape.kept], values[shape.kept], flipped[shape.kept]
        cut_up = [(keys, added, places, moved[rows]) for keys, added, places, rows in cut_up]
        cuts = {} if shape.stepped else cuts
    return [
        None
        if still[i]
        else _merge(
            tables[i],
            *cut_up[i],
            times,
            values[:, i],
            {row: cut[i] for row, cut in cuts.items()},
            flipped,
            like,
            notes[i],
            None if slopes is None else slopes[:, i],
            bool(shape and shape.stepped),
        )
        for i in range(len(tables))
    ]


def _merge(
    original: Array,
    keys: Array,
    added: Array,
    places: Array,
    rows: Array,
    times: Array,
    values: Array,
    cuts: dict[int, float],
    flipped: Array,
    like: records.Stamp,
    note: int,
    slopes: Array | None,
    stepped: bool,
) -> Spliced:
    start, end = float(times[0]), float(times[-1])
    fresh = records.new_keys(times, values, like, note)
    plain = keys["interpolation"] == BEZIER
    plain &= (keys["handle_left_type"] == AUTO_CLAMPED) & (keys["handle_right_type"] == AUTO_CLAMPED)
    simple = slopes is None and plain.all() and not cuts and not flipped[rows].any()
    if simple and len(rows) == len(keys):
        fresh[rows] = keys
        return Spliced(fresh, [])
    joins = plain & records.made_by(keys, records.family(like.kind))  # more of the same needs no fixed handle
    if simple and joins.all() and not added.any():
        before, after = np.searchsorted(keys["co"][:, 0], [start - SAME_FRAME, end + SAME_FRAME])
        if after - before == len(rows):
            fresh[rows] = keys[places]
            return Spliced(fcurves.joined(keys[:before], fresh, keys[after:]), [])
    fresh = np.delete(fresh, rows)

    opposite = places[flipped[rows]]
    for name in ("co", "handle_left", "handle_right"):
        keys[name][opposite, 1] *= -1
    keys["back"][opposite[keys["type"][opposite] == fcurves.GENERATED]] *= -1
    frames = keys["co"][:, 0]
    inside = (frames > start - SAME_FRAME) & (frames < end + SAME_FRAME)
    keys["interpolation"][inside & (frames < end - SAME_FRAME) & (keys["interpolation"] != fcurves.LINEAR)] = BEZIER
    edges = {}  # keys that have animation beyond them keep their outer handle as it is
    if len(keys) and frames[0] < start - SAME_FRAME and 0 in rows and not (slopes is None and joins[places[0]]):
        edges[start] = "handle_right", 1
    if (
        len(keys)
        and frames[-1] > end + SAME_FRAME
        and len(times) - 1 in rows
        and not (slopes is None and joins[places[-1]])
    ):
        edges[end] = "handle_left", -1
    for name in ("handle_left_type", "handle_right_type"):
        keys[name][inside & (keys[name] != AUTO)] = AUTO_CLAMPED

    jumps = records.new_keys(np.array([times[row] - CUT for row in cuts]), np.array(list(cuts.values())), like, note)
    jumps["interpolation"] = CONSTANT
    merged = fcurves.joined(keys, fresh, jumps)
    order = np.argsort(merged["co"][:, 0], kind="stable")
    merged, where = merged[order], np.argsort(order)
    for place in where[len(keys) + len(fresh) :]:
        merged["handle_left_type"][place : place + 2] = merged["handle_right_type"][place : place + 2] = VECTOR
    for frame, (handle, towards) in edges.items():
        place = int(np.argmin(np.abs(merged["co"][:, 0] - frame)))
        merged["handle_left_type"][place] = merged["handle_right_type"][place] = FREE
        merged[handle][place] = (2 * merged["co"][place] + merged["co"][place + towards]) / 3
    if slopes is not None:
        _reshape(merged, times, slopes, stepped)

    now = merged[where[: len(keys)][~added]]
    changed = np.flatnonzero(fcurves.differ(now, original) & ~records.made_by(original, records.family(like.kind)))
    displaced = [
        records.displacement(original[i], now[i], float(np.clip(now["co"][i, 0], start, end)), like) for i in changed
    ]
    return Spliced(merged, displaced)


def cover(
    tables: list[Array],
    resting: list[float],
    notes: list[int],
    times: Array,
    values: Array,
    mode: str,
    like: records.Stamp,
    shape: Shape | None,
    beyond: tuple[bool, bool],
) -> list[Spliced | None]:
    """As `splice`, but the new keys take the place of all that the range had. Frames outside it keep their values.

    `beyond` says whether there is animation before the range, and after it. If not, the new motion's end is held.
    """
    if mode:
        held = np.array([[_key_on(keys, times[0], rest)[1]["co"][0, 1] for keys, rest in zip(tables, resting)]])
        values, _ = _spell(values, mode, np.zeros(1, int), held.astype(float), False)
    still = [
        bool(np.abs(np.concatenate([column, keys["co"][:, 1] if len(keys) else [rest]]) - column[0]).max() < 1e-6)
        for keys, rest, column in zip(tables, resting, values.T)
    ]
    if mode in ("QUATERNION", "AXIS_ANGLE") and not all(still):
        still = [False] * 4
    slopes, kept = (shape.slopes(times, values), shape.kept) if shape else (None, slice(None))
    results = [
        None if still[i] else _cover(tables[i], resting[i], times[kept], values[kept, i], like, notes[i], beyond)
        for i in range(len(tables))
    ]
    for i, result in enumerate(results):
        if result and shape and slopes is not None:
            _reshape(result.keys, times[kept], slopes[:, i], shape.stepped)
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


def _cover(
    original: Array,
    resting: float,
    times: Array,
    values: Array,
    like: records.Stamp,
    note: int,
    beyond: tuple[bool, bool],
) -> Spliced:
    start, end = float(times[0]), float(times[-1])
    keys, fresh, guards = original, records.new_keys(times, values, like, note), []
    for row, outward, inner in compress(((0, -1, "handle_right"), (-1, 1, "handle_left")), beyond):
        split, edge = _key_on(keys, times[row], resting)
        joins = abs(edge["co"][0, 1] - values[row]) < 1e-4
        keys, edge = (split, edge) if joins else _key_on(keys, times[row] + outward * CUT, resting)
        records.stamp(edge, like.kind, note)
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

    frames = original["co"][:, 0]
    inside = (frames > start - SAME_FRAME) & (frames < end + SAME_FRAME)
    inside |= records.ours(original) & (frames > start - 2 * CUT) & (frames < end + 2 * CUT)  # an earlier bake's jump
    was, now = original[~inside], keys[np.isin(keys["co"][:, 0], frames[~inside])]
    guards = [each for each in guards if not (np.abs(was["co"][:, 0] - each["co"][0, 0]) < SAME_FRAME).any()]
    displaced = [
        records.displacement(was[i], now[i], float(np.clip(now["co"][i, 0], start, end)), like)
        for i in np.flatnonzero(now != was)
    ]
    return Spliced(fcurves.in_order(now, fresh, *guards), displaced, original[inside])
