"""Take bakes out of a range, and put back what they displaced."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..motion.arrays import Array
from . import fcurves, records
from .action import ActionView
from .fcurves import CUT, GENERATED, NO_KEYS, SAME_FRAME, Address
from .records import MODIFIERS, SHAPE, Bake, CurveNote, Record, made_by, ours

Tables = dict[Address, Array]


def without(
    sheet: ActionView,
    record: Record,
    kinds: tuple[str, ...],
    start: float,
    end: float,
    keep_edges: bool,
    paths: set[str] | None = None,
) -> Tables:
    """The curves that change when bakes of these kinds are undone over a range. `record` is brought up to date.

    With `keep_edges`, a generated key on the range's edge stays if the bake goes on beyond it, for new motion to join.
    A modifier's bake that reaches into the range is then undone whole, as it came from the motion that is to change.
    Given `paths`, a generator's keys on all other curves stay.
    """
    stamped = {
        path
        for path, index in sheet.curves
        if ((keys := sheet.outline((path, index)))["back"] == keys["co"][:, 1]).any()
    }
    stamped |= {note.path for note in record.notes.values() if note.displaced}
    found = {address: sheet.read(address) for address in sheet.curves if address[0] in stamped}
    if kinds[0] in MODIFIERS:
        return _uncover(sheet, record, found, kinds, start, end, keep_edges)
    result = _uncover(sheet, record, found, (), start, end, True) if keep_edges else {}
    found |= result
    own = [bake for bake in record.bakes if bake.kind in kinds and bake.slot == sheet.handle]
    for bake in (each for each in own if each.recipe.delivery.root_motion != "HIPS" and each.overlaps(start, end)):
        start, end, paths = min(start, bake.start - 2 * CUT), max(end, bake.end + 2 * CUT), None
    sparse = [
        bake for bake in own if keep_edges and (bake.recipe.delivery.key_tolerance or bake.recipe.delivery.step > 1)
    ]
    cut = {edge: bake.kind for bake in sparse for edge in (start, end) if bake.start < edge < bake.end}
    edited = _edited(found)
    for address, keys in found.items():
        if paths is not None and address[0] not in paths:
            continue
        number = record.note_for(address, keys)
        for edge, kind in cut.items() if number is not None else ():
            keys, place = fcurves.split(keys, edge)
            if place is not None:
                records.stamp(keys[place : place + 1], kind, number or 0)
        frames, mine = keys["co"][:, 0], made_by(keys, kinds)
        if edited[address[0]]:
            mine &= ~np.isin(frames, edited[address[0]])
        before = start in cut or (mine & (frames < start - SAME_FRAME) & (frames > start - 1.5)).any()
        after = end in cut or (mine & (frames > end + SAME_FRAME) & (frames < end + 1.5)).any()
        low, high = start + SAME_FRAME * (1 if before else -1), end - SAME_FRAME * (1 if after else -1)
        first, last = (low, high) if keep_edges else (start - SAME_FRAME, end + SAME_FRAME)
        kept = keys[~(mine & (frames > first) & (frames < last))]
        note = record.notes[number] if number is not None else None
        undone = [each for each in note.displaced if low < each["at"] < high and each["kind"] in kinds] if note else []
        if len(kept) == len(keys) and not (cut or undone):
            continue
        if note is not None and number is not None:
            note.path, note.index = address
            kept = _with_covered(kept, record, (0, number), first, last)
            _put_back(kept, note, undone)
        result[address] = kept
    gone = not (result or record.covered or sheet.stretch) and not any(
        made_by(each, kinds).any() for each in found.values()
    )
    record.bakes = [
        piece
        for bake in record.bakes
        for piece in ([bake] if bake not in own else [] if gone else outside(bake, start, end))
    ]
    return result


def _edited(found: Tables) -> dict[str, list[float]]:
    """One edited channel makes the whole rotation or location on that frame the animator's."""
    edited: dict[str, list[float]] = {}
    for (path, _), keys in found.items():
        edited.setdefault(path, []).extend(keys["co"][(keys["type"] == GENERATED) & ~ours(keys), 0])
    return edited


def _with_covered(keys: Array, record: Record, place: tuple[int, int], low: float, high: float) -> Array:
    """Where the animator has keyed a frame since, that key is the newer."""
    if place not in record.covered:
        return keys
    covered = record.covered.pop(place)
    back = (covered["co"][:, 0] > low) & (covered["co"][:, 0] < high)
    if not back.all():
        record.covered[place] = covered[~back]
    return fcurves.in_order(keys, covered[back & ~np.isin(covered["co"][:, 0], keys["co"][:, 0])])


def _put_back(keys: Array, note: CurveNote, undone: list[dict[str, Any]]) -> None:
    for entry in reversed(undone):
        _restore(keys, entry)
    gone = {id(each) for each in undone}
    note.displaced = [each for each in note.displaced if id(each) not in gone]


def _restore(keys: Array, entry: dict[str, Any]) -> None:
    frame, value = entry["co"]
    away = np.abs(keys["co"][:, 0] - frame)
    # A key that the animator has since moved in time still has its value.
    matches = np.flatnonzero(away < SAME_FRAME)
    matches = matches if len(matches) else np.flatnonzero((keys["co"][:, 1] == np.float32(value)) & ~ours(keys))
    if not len(matches):
        return
    key, sign = keys[matches[np.argmin(away[matches])]], np.array([1, -1 if entry["negated"] else 1])
    for name in ("co", "handle_left", "handle_right"):
        key[name] = key[name] * sign
    if key["type"] == GENERATED:
        key["back"] *= sign[1]
    if [int(key[name]) for name in SHAPE] == entry["left_as"]:  # or else the animator has reshaped it since
        moved = key["co"] - np.array(entry["co"]) * sign
        key["handle_left"], key["handle_right"] = np.array(entry["handles"]) + moved
        for name, was in zip(SHAPE, entry["shape"]):
            key[name] = was


def _follow_shift(record: Record, bakes: list[Bake], found: Tables) -> None:
    """If the animator has moved all of the modifiers' keys in time, what they cover moves too."""
    codes = [records.KINDS[kind] for kind in MODIFIERS]
    frames = np.concatenate(
        [
            [],
            *(
                keys["co"][(keys["type"] == GENERATED) & np.isin(keys["amplitude"], codes), 0]
                for keys in found.values()
            ),
        ]
    )
    if not len(frames):
        return
    first, last = frames.min() - min(bake.start for bake in bakes), frames.max() - max(bake.end for bake in bakes)
    if abs(first - last) > 3 * CUT or abs(first) < 3 * CUT:
        return
    shift = round(float(first + last) / 2, 1)
    for bake in bakes:
        bake.start, bake.end = bake.start + shift, bake.end + shift
    for keys in record.covered.values():
        for name in ("co", "handle_left", "handle_right"):
            keys[name][:, 0] += shift
    for entry in (each for note in record.notes.values() for each in note.displaced if each["kind"] in MODIFIERS):
        entry["at"] += shift


def _uncover(
    sheet: ActionView, record: Record, found: Tables, kinds: tuple[str, ...], start: float, end: float, whole: bool
) -> Tables:
    """Undo modifiers of these kinds, or of any, over a range. Those that were made from them go too.

    Fix Feet is replaced only where it is on top, so that it can be used both before and after a ragdoll.
    """
    stack = [bake for bake in record.bakes if bake.kind in MODIFIERS and bake.slot == sheet.handle]
    if not stack:
        return {}
    _follow_shift(record, stack, found)
    going: list[tuple[Bake, float, float]] = []
    for bake in sorted(stack, key=lambda each: each.layer):
        buried = any(each.layer > bake.layer and each.overlaps(bake.start, bake.end) for each in stack)
        if any(bake.overlaps(first, last) and bake.layer > under.layer for under, first, last in going):
            going.append((bake, bake.start, bake.end))
        elif bake.overlaps(start, end) and (
            not kinds or bake.kind in kinds and not (buried and kinds == ("fix_feet",))
        ):
            going.append((bake, *((bake.start, bake.end) if whole else (max(start, bake.start), min(end, bake.end)))))
    result: Tables = {}
    for bake, first, last in reversed(going):
        result |= _lift(sheet, record, found | result, bake, first - CUT - SAME_FRAME, last + CUT + SAME_FRAME)
        record.bakes = [
            piece for each in record.bakes for piece in (outside(each, first, last) if each is bake else [each])
        ]
    return result


def _lift(sheet: ActionView, record: Record, found: Tables, bake: Bake, low: float, high: float) -> Tables:
    numbers = {record.note_for(address, keys): address for address, keys in found.items()}
    edited, result = _edited(found), {}
    for number, note in record.notes.items():
        note.path, note.index = address = numbers.get(number, (note.path, note.index))
        keys = found[address] if address in found else sheet.read(address)
        frames = keys["co"][:, 0]
        mine = (
            made_by(keys, (bake.kind,)) & ~np.isin(frames, edited.get(note.path, [])) & (frames > low) & (frames < high)
        )
        if mine.any() or (bake.layer, number) in record.covered:
            result[address] = _with_covered(keys[~mine], record, (bake.layer, number), low, high)
            undone = [each for each in note.displaced if low < each["at"] < high and each.get("layer") == bake.layer]
            _put_back(result[address], note, undone)
    return result


def outside(bake: Bake, start: float, end: float) -> list[Bake]:
    """What is left of a bake when a range is taken out of it. A piece of a path cannot be made again by itself."""
    if not bake.overlaps(start, end):
        return [bake]
    return [
        replace(
            bake,
            start=first,
            end=last,
            arguments=bake.arguments | {"recipe": replace(bake.recipe, start=first, end=last).stored()},
            footprints=[each for each in bake.footprints if first <= each["start"] <= last],
            path=[mark for mark in bake.path if first <= mark[0] <= last],
            inputs={} if bake.path else bake.inputs,
        )
        for first, last in ((bake.start, min(bake.end, start)), (max(bake.start, end), bake.end))
        if last > first
    ]


def apply(sheet: ActionView, record: Record, tables: Tables, groups: dict[str, str]) -> None:
    """Write curves. Where one is left with no keys, its channel returns to the value that it had before."""
    for (path, index), keys in tables.items():
        if len(keys) or (path, index) in sheet.curves:
            sheet.write((path, index), keys, groups.get(path))
        if (path, index) not in sheet.curves and (number := record.note_for((path, index), NO_KEYS)) is not None:
            resting = record.notes.pop(number).resting
            with suppress(ValueError):  # the bone has been deleted
                sheet.obj.path_resolve(path)[index] = resting
    sheet.action.update_tag()
