"""Bake records: what each bake wrote and what it displaced, kept on the action so that it can be undone.

A generated key is stamped in three fields that Bezier keys do not use. `back` repeats its value, so an edit shows.
`period` numbers its curve in the record, which survives a renamed bone. `amplitude` says which kind of bake made it.

A modifier replaces every key in its range. Those keys are kept whole, in a second property, since they can be many.
"""

import json
import zlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np

from ..motion.arrays import Array
from ..motion.errors import FootfallError
from . import curves
from .armature import gather
from .curves import CUT, GENERATED, KEY, NO_KEYS, SAME_FRAME, Address

VERSION = 1
PROPERTY = "footfall_record"
COVERED = "footfall_covered"
KINDS = {"inbetween": 1, "retarget": 2, "follow_path": 3, "ragdoll": 4}
GENERATORS = ("inbetween", "follow_path")  # each replaces the other's keys
MODIFIERS = ("ragdoll",)
_SHAPE = ("handle_left_type", "handle_right_type", "interpolation")


@dataclass
class Bake:
    kind: str
    slot: int
    start: float
    end: float
    arguments: dict[str, Any]
    footprints: list[dict[str, Any]]  # foot, first and last frame, and place in the world
    previous_action: str = ""  # the one that a new action took the place of
    made_action: bool = False  # so Clear may remove the action once it is empty
    path: list[list[float]] = field(default_factory=list)  # frame, x, y, z and gait


@dataclass
class CurveNote:
    path: str
    index: int
    resting: float  # the channel's value when it had no curve
    displaced: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Record:
    bakes: list[Bake] = field(default_factory=list)
    notes: dict[int, CurveNote] = field(default_factory=dict)
    covered: dict[int, Array] = field(default_factory=dict)  # by note: the keys that modifiers took out

    def note_for(self, address: Address, keys: Array) -> int | None:
        stamped = keys["period"][ours(keys)]
        if len(stamped) and int(stamped[0]) in self.notes:
            return int(stamped[0])
        return next((number for number, note in self.notes.items() if (note.path, note.index) == address), None)


def load(action: bpy.types.Action | None) -> Record:
    if action is None or PROPERTY not in action:
        return Record()
    try:
        stored = json.loads(action[PROPERTY])
        if stored["version"] > VERSION:
            raise FootfallError(f'The action "{action.name}" was baked by a newer Footfall. Update Footfall.')
        notes = {int(number): CurveNote(**note) for number, note in stored["notes"].items()}
        return Record([Bake(**bake) for bake in stored["bakes"]], notes, _load_covered(action))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise _damaged(action, PROPERTY) from error


def _damaged(action: bpy.types.Action, name: str) -> FootfallError:
    return FootfallError(
        f'The bake record of the action "{action.name}" is damaged. Delete its custom property "{name}".'
    )


def _load_covered(action: bpy.types.Action) -> dict[int, Array]:
    try:
        return {int(number): curves.unpack(text) for number, text in json.loads(action.get(COVERED, "{}")).items()}
    except (ValueError, TypeError, AttributeError, zlib.error) as error:
        raise _damaged(action, COVERED) from error


def save(action: bpy.types.Action, record: Record) -> None:
    if record.bakes:
        notes = {number: vars(note) for number, note in record.notes.items()}
        action[PROPERTY] = json.dumps(
            {"version": VERSION, "bakes": [vars(bake) for bake in record.bakes], "notes": notes}
        )
    elif PROPERTY in action:
        del action[PROPERTY]
    if record.bakes and record.covered:
        action[COVERED] = json.dumps({number: curves.pack(keys) for number, keys in record.covered.items()})
    elif COVERED in action:
        del action[COVERED]


@dataclass(frozen=True)
class Stamp:
    """What a bake's new keys are like."""

    kind: str
    handles: int


def stamp(keys: Array, kind: str, note: int) -> None:
    keys["type"], keys["back"], keys["period"], keys["amplitude"] = GENERATED, keys["co"][:, 1], note, KINDS[kind]


def new_keys(frames: Array, values: Array, like: Stamp, note: int) -> Array:
    keys = np.frombuffer(bytearray(curves.FRESH.tobytes() * len(frames)), KEY)  # far quicker than filling each field
    keys["co"][:, 0], keys["co"][:, 1] = frames, values
    keys["handle_left_type"] = keys["handle_right_type"] = like.handles
    stamp(keys, like.kind, note)
    return keys


def ours(keys: Array) -> Array:
    return (keys["type"] == GENERATED) & (keys["back"] == keys["co"][:, 1])


def displacement(was: Array, now: Array, at: float) -> dict[str, Any]:
    """How to put one key back. `at` is the frame, inside the bake, that it gave way to."""
    return {
        "at": at,
        "co": now["co"].tolist(),
        "negated": bool(was["co"][1] != now["co"][1]),
        "handles": [was[name].tolist() for name in ("handle_left", "handle_right")],
        "shape": [int(was[name]) for name in _SHAPE],
        "left_as": [int(now[name]) for name in _SHAPE],
    }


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
    if [int(key[name]) for name in _SHAPE] == entry["left_as"]:  # or else the animator has reshaped it since
        moved = key["co"] - np.array(entry["co"]) * sign
        key["handle_left"], key["handle_right"] = np.array(entry["handles"]) + moved
        for name, was in zip(_SHAPE, entry["shape"]):
            key[name] = was


def without(
    obj: bpy.types.Object, record: Record, kinds: tuple[str, ...], start: float, end: float, keep_edges: bool
) -> dict[Address, Array]:
    """The curves that change when bakes of these kinds are undone over a range. `record` is brought up to date.

    With `keep_edges`, a generated key on the range's edge stays if the bake goes on beyond it, for new motion to join.
    A modifier's bake that reaches into the range is then undone whole, as it came from the motion that is to change.
    """
    found = {
        address: curves.read(curve)
        for address, curve in curves.fcurves(obj).items()
        if (gather(curve.keyframe_points, "type", dtype=np.int32) == GENERATED).any()
    }
    result = _uncover(obj, record, found, start, end, keep_edges) if keep_edges or kinds == MODIFIERS else {}
    if kinds == MODIFIERS:
        return result
    found |= result
    codes, edited = [KINDS[kind] for kind in kinds], _edited(found)
    for address, keys in found.items():
        frames = keys["co"][:, 0]
        mine = ours(keys) & (keys["amplitude"][:, None] == codes).any(1)
        if edited[address[0]]:
            mine &= ~np.isin(frames, edited[address[0]])
        low = start + SAME_FRAME * (1 if (mine & (frames < start - SAME_FRAME) & (frames > start - 1.5)).any() else -1)
        high = end - SAME_FRAME * (1 if (mine & (frames > end + SAME_FRAME) & (frames < end + 1.5)).any() else -1)
        first, last = (low, high) if keep_edges else (start - SAME_FRAME, end + SAME_FRAME)
        kept = keys[~(mine & (frames > first) & (frames < last))]
        if len(kept) == len(keys):
            continue
        if (number := record.note_for(address, keys)) is not None:
            note = record.notes[number]
            note.path, note.index = address
            undone = [each for each in note.displaced if low < each["at"] < high and each["kind"] in kinds]
            for entry in reversed(undone):
                _restore(kept, entry)
            note.displaced = [each for each in note.displaced if each not in undone]
        result[address] = kept
    slot = obj.animation_data and obj.animation_data.action_slot_handle
    record.bakes = [
        piece
        for bake in record.bakes
        for piece in (_outside(bake, start, end) if bake.kind in kinds and bake.slot == slot else [bake])
    ]
    if not (result or record.covered) and not any(
        (ours(keys) & (keys["amplitude"][:, None] == codes).any(1)).any() for keys in found.values()
    ):
        record.bakes = [bake for bake in record.bakes if not (bake.kind in kinds and bake.slot == slot)]
    return result


def _edited(found: dict[Address, Array]) -> dict[str, list[float]]:
    """One edited channel makes the whole rotation or location on that frame the animator's."""
    edited: dict[str, list[float]] = {}
    for (path, _), keys in found.items():
        edited.setdefault(path, []).extend(keys["co"][(keys["type"] == GENERATED) & ~ours(keys), 0])
    return edited


def modifiers(obj: bpy.types.Object, record: Record) -> list[Bake]:
    slot = obj.animation_data and obj.animation_data.action_slot_handle
    return [bake for bake in record.bakes if bake.kind in MODIFIERS and bake.slot == slot]


def _of_modifiers(keys: Array) -> Array:
    return (keys["type"] == GENERATED) & np.isin(keys["amplitude"], [KINDS[kind] for kind in MODIFIERS])


def _follow_shift(record: Record, bakes: list[Bake], found: dict[Address, Array]) -> None:
    """If the animator has moved all of the modifiers' keys in time, what they cover moves too."""
    frames = np.concatenate([[], *(keys["co"][_of_modifiers(keys), 0] for keys in found.values())])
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
    obj: bpy.types.Object, record: Record, found: dict[Address, Array], start: float, end: float, whole: bool
) -> dict[Address, Array]:
    """The curves that change when modifiers are undone over a range, or wholly if they reach into it."""
    if not (bakes := modifiers(obj, record)):
        return {}
    _follow_shift(record, bakes, found)
    if not (reached := [bake for bake in bakes if bake.start <= end and bake.end >= start]):
        return {}
    first, last = min(bake.start for bake in reached), max(bake.end for bake in reached)
    start, end = (first, last) if whole else (max(start, first), min(end, last))
    low, high, edited = start - CUT - SAME_FRAME, end + CUT + SAME_FRAME, _edited(found)
    numbers = {record.note_for(address, keys): address for address, keys in found.items()}
    existing, result = curves.fcurves(obj), {}
    for number, note in record.notes.items():
        note.path, note.index = address = numbers.get(number, (note.path, note.index))
        keys = (
            found[address] if address in found else curves.read(existing[address]) if address in existing else NO_KEYS
        )
        frames, covered = keys["co"][:, 0], record.covered.pop(number, NO_KEYS)
        mine = _of_modifiers(keys) & ours(keys) & ~np.isin(frames, edited.get(note.path, []))
        kept = keys[~(mine & (frames > low) & (frames < high))]
        back = (covered["co"][:, 0] > low) & (covered["co"][:, 0] < high)
        if not back.all():
            record.covered[number] = covered[~back]
        if len(kept) < len(keys) or back.any():
            # Where the animator has keyed a frame since, that key is the newer.
            back &= ~np.isin(covered["co"][:, 0], kept["co"][:, 0])
            result[address] = curves.in_order(kept, covered[back])
            undone = [each for each in note.displaced if low < each["at"] < high and each["kind"] in MODIFIERS]
            for entry in reversed(undone):
                _restore(result[address], entry)
            note.displaced = [each for each in note.displaced if each not in undone]
    record.bakes = [
        piece for bake in record.bakes for piece in (_outside(bake, start, end) if bake in reached else [bake])
    ]
    return result


def _outside(bake: Bake, start: float, end: float) -> list[Bake]:
    """What is left of a bake when a range is taken out of it."""
    spans = [(bake.start, min(bake.end, start)), (max(bake.start, end), bake.end)]
    return [
        replace(
            bake,
            start=first,
            end=last,
            footprints=[each for each in bake.footprints if first <= each["start"] <= last],
            path=[mark for mark in bake.path if first <= mark[0] <= last],
        )
        for first, last in spans
        if last > first
    ]


def apply(obj: bpy.types.Object, record: Record, tables: dict[Address, Array], groups: dict[str, str]) -> None:
    """Write curves. One that is left with no keys goes, and its channel returns to the value it had before."""
    bag, existing = curves.channelbag(obj, ensure=True), curves.fcurves(obj)
    for (path, index), keys in tables.items():
        curve = existing.get((path, index))
        if len(keys):
            if curve is None:
                curve = bag.fcurves.new(path, index=index)
                if path in groups:
                    curve.group = bag.groups.get(groups[path]) or bag.groups.new(groups[path])
            curves.write(curve, keys)
        elif curve is not None:
            bag.fcurves.remove(curve)
            if (number := record.note_for((path, index), keys)) is not None:
                resting = record.notes.pop(number).resting
                with suppress(ValueError):  # the bone has been deleted
                    obj.path_resolve(path)[index] = resting
    obj.animation_data.action.update_tag()
