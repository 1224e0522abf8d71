"""Bake records: what each bake wrote and what it displaced, kept on the action so that it can be undone.

A generated key is stamped in three fields that Bezier keys do not use. `back` repeats its value, so an edit shows.
`period` numbers its curve in the record, which survives a renamed bone. `amplitude` says which kind of bake made it.

A modifier replaces every key in its range, as root motion does, and a soft key gives way too. Those keys are kept
whole, in a second property, since they can be many.
"""

import json
import zlib
from dataclasses import dataclass, field
from typing import Any

import bpy

from ..motion.arrays import Array
from ..motion.errors import FootfallError
from . import fcurves, nla
from .fcurves import GENERATED, Address
from .recipe import Recipe

VERSION = 1
PROPERTY = "footfall_record"
COVERED = "footfall_covered"
KINDS = {"inbetween": 1, "retarget": 2, "follow_path": 3, "ragdoll": 4, "fix_feet": 5}
GENERATORS = ("inbetween", "follow_path")  # each replaces the other's keys
MODIFIERS = ("ragdoll", "fix_feet")
SHAPE = ("handle_left_type", "handle_right_type", "interpolation")


@dataclass
class Bake:
    kind: str
    slot: int
    start: float
    end: float
    arguments: dict[str, Any]
    footprints: list[dict[str, Any]]  # foot, first and last frame, and place in the world
    previous_action: str = ""  # the one that a new action took the place of
    previous_slot: str = ""
    made_action: bool = False  # so Clear may remove the action once it is empty
    path: list[list[float]] = field(default_factory=list)  # frame, x, y, z and gait
    layer: int = 0  # a modifier's place in the stack, from one
    inputs: dict[str, Any] = field(default_factory=dict)  # what it was made from, so that a change shows

    @property
    def recipe(self) -> Recipe:
        return Recipe.from_stored(self.arguments["recipe"]) if "recipe" in self.arguments else Recipe()

    def overlaps(self, start: float, end: float) -> bool:
        return self.start <= end and self.end >= start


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
    covered: dict[tuple[int, int], Array] = field(default_factory=dict)  # by layer and note: the keys taken out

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


def _load_covered(action: bpy.types.Action) -> dict[tuple[int, int], Array]:
    try:
        return {(layer, note): fcurves.unpack(text) for layer, note, text in json.loads(action.get(COVERED, "[]"))}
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
        action[COVERED] = json.dumps([[*place, fcurves.pack(keys)] for place, keys in record.covered.items()])
    elif COVERED in action:
        del action[COVERED]


@dataclass(frozen=True)
class Stamp:
    """What a bake's new keys are like."""

    kind: str
    handles: int
    layer: int = 0


def stamp(keys: Array, kind: str, note: int) -> None:
    keys["type"], keys["back"], keys["period"], keys["amplitude"] = GENERATED, keys["co"][:, 1], note, KINDS[kind]


def new_keys(frames: Array, values: Array, like: Stamp, note: int) -> Array:
    keys = fcurves.fresh(len(frames))
    keys["co"][:, 0], keys["co"][:, 1] = frames, values
    keys["handle_left_type"] = keys["handle_right_type"] = like.handles
    stamp(keys, like.kind, note)
    return keys


def ours(keys: Array) -> Array:
    return (keys["type"] == GENERATED) & (keys["back"] == keys["co"][:, 1])


def family(kind: str) -> tuple[str, ...]:
    """The kinds of bake that one of this kind takes the place of."""
    return GENERATORS if kind in GENERATORS else (kind,)


def made_by(keys: Array, kinds: tuple[str, ...]) -> Array:
    return ours(keys) & (keys["amplitude"][:, None] == [KINDS[kind] for kind in kinds]).any(1)


def displacement(was: Array, now: Array, at: float, like: Stamp) -> dict[str, Any]:
    """How to put one key back. `at` is the frame, inside the bake, that it gave way to."""
    return {
        "at": at,
        "kind": like.kind,
        "layer": like.layer,
        "co": now["co"].tolist(),
        "negated": bool(was["co"][1] != now["co"][1]),
        "handles": [was[name].tolist() for name in ("handle_left", "handle_right")],
        "shape": [int(was[name]) for name in SHAPE],
        "left_as": [int(now[name]) for name in SHAPE],
    }


def plays(obj: bpy.types.Object) -> list[tuple[bpy.types.Action, int]]:
    """The actions whose bakes the object shows, with its slot in each."""
    holders = nla.own_strips(obj) or [obj.animation_data]
    return [(each.action, each.action_slot_handle) for each in holders if each and each.action]


def identity(obj: bpy.types.Object) -> tuple[tuple[int, int], ...]:
    """A value that changes with every bake that the object shows, and is empty if there is none."""
    return tuple((hash(str(action[PROPERTY])), slot) for action, slot in plays(obj) if PROPERTY in action)


def shown(obj: bpy.types.Object) -> list[Bake]:
    return [bake for action, slot in plays(obj) for bake in load(action).bakes if bake.slot == slot]


def uppermost(bakes: list[Bake]) -> list[Bake]:
    """Those that no modifier covers."""
    return [
        one for one in bakes if not any(each.layer > one.layer and each.overlaps(one.start, one.end) for each in bakes)
    ]


def modifiers(obj: bpy.types.Object, record: Record) -> list[Bake]:
    slot = obj.animation_data and obj.animation_data.action_slot_handle
    return [bake for bake in record.bakes if bake.kind in MODIFIERS and bake.slot == slot]


def partners(obj: bpy.types.Object, bakes: list[Bake]) -> list[bpy.types.Object]:
    """The other objects whose motion was baked together with one of `bakes`, as thrown ones are with a ragdoll."""
    runs = {each.arguments["run"] for each in bakes if "run" in each.arguments}

    def shares(other: bpy.types.Object) -> bool:
        is_other_kind = (other.type == "ARMATURE") != (obj.type == "ARMATURE")
        return is_other_kind and any(each.arguments.get("run") in runs for each in shown(other))

    return [other for other in bpy.data.objects if other.is_editable and shares(other)] if runs else []
