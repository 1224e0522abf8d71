"""Bake records: what each bake wrote, and what gave way to it. Each slot of an action has its own.

docs/formats.md describes how they are stored.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ..motion.errors import FootfallError
from . import nla, stamps
from .action import ActionView
from .fcurves import SAME_FRAME, Address
from .originals import MARK, Cover, Originals
from .recipe import Recipe

VERSION = 2
PROPERTY = "footfall_record"
GENERATORS = ("inbetween", "follow_path")  # each replaces the other's keys
MODIFIERS = ("ragdoll", "fix_feet", "polish", "carry")  # the last is on a prop that a character moves
CLEAN_UPS = ("fix_feet", "polish")  # modifiers that are quick, and that can go anywhere in the stack
LABELS = {
    "carry": "A character's handling",
    "inbetween": "In-between",
    "follow_path": "Follow Path",
    "retarget": "Retarget",
    "ragdoll": "Ragdoll",
    "fix_feet": "Fix Feet",
    "polish": "Polish",
}


@dataclass
class Bake:
    kind: str
    start: float
    end: float
    arguments: dict[str, Any]
    footprints: list[dict[str, Any]]  # foot, first and last frame, and place in the world
    path: list[list[float]] = field(default_factory=list)  # frame, x, y, z and gait
    layer: int = 0  # a modifier's place in the stack, from one
    inputs: dict[str, Any] = field(default_factory=dict)  # what it was made from, so that a change shows
    run: int = 0  # as in its keys' stamps
    travel: list[str] = field(default_factory=list)  # the data paths whose values root motion has changed

    @property
    def recipe(self) -> Recipe:
        return Recipe.from_stored(self.arguments["recipe"]) if "recipe" in self.arguments else Recipe()

    @property
    def has_root_motion(self) -> bool:
        return self.recipe.delivery.root_motion != "HIPS"

    def overlaps(self, start: float, end: float) -> bool:
        return self.start <= end and self.end >= start

    def shares_frames(self, start: float, end: float) -> bool:
        """Whether it overlaps by more than an end."""
        return self.overlaps(start + SAME_FRAME, end - SAME_FRAME)

    def __str__(self) -> str:
        return f"{LABELS[self.kind]} on frames {self.start:g} to {self.end:g}"


@dataclass
class CurveNote:
    resting: float  # the channel's value when it had no curve
    displaced: list[dict[str, Any]] = field(default_factory=list)  # see displaced.py


@dataclass
class SoftPose:
    frame: float
    keys: dict[Address, tuple[float, int]]  # each key's value, which finds it after a move, and its former type


@dataclass
class Record:
    bakes: list[Bake] = field(default_factory=list)
    notes: dict[Address, CurveNote] = field(default_factory=dict)
    covers: list[Cover] = field(default_factory=list)
    soft: list[SoftPose] = field(default_factory=list)
    runs: list[int] = field(default_factory=list)  # a stamped key of any other run has been pasted here
    bones: dict[str, list[float]] = field(default_factory=dict)  # number, head and tail, which show a rename
    made_action: bool = False  # so Clear may remove the action once it is empty
    previous_action: Any = None  # the one that it took the place of
    previous_slot: str = ""
    # Not stored:
    originals: list[Originals] = field(default_factory=list)  # all that it had when it was loaded
    needs_backup: bool = False  # set inside `backing_up`, when keys that the animator has touched are deleted
    backups: list[Originals] = field(default_factory=list)
    stranded: list[Originals] = field(default_factory=list)  # newly found to have keys that will not come back

    @contextmanager
    def backing_up(self, view: ActionView) -> Iterator[None]:
        """Plan a copy of the view as it now is, if `needs_backup` is set meanwhile."""
        before = Originals.of(view)
        yield
        self.backups += [before] * self.needs_backup
        self.needs_backup = False

    def strand(self, originals: Originals) -> None:
        if not originals.is_kept:
            originals.is_kept = True
            self.stranded.append(originals)

    def note_curves(self, view: ActionView) -> None:
        """Note what a later review will compare the curves with."""
        hidden = {address for cover in self.covers for address in cover.curves}
        self.notes = {each: note for each, note in self.notes.items() if each in view.curves or each in hidden}
        if not view.span:
            self.runs = sorted({*runs_in(view), *(run for cover in self.covers for run in cover.runs)})
        self.bones = bone_places(view.obj, {path for path, _ in (*view.curves, *hidden)}) if view.obj else {}
        if not self.covers:
            return
        generated = {each: (keys := view.outline(each))["period"][stamps.is_stamped(keys)] for each in view.curves}
        frames = np.unique(np.concatenate([[], *generated.values()]))
        for cover in self.covers:
            cover.curves = {each: len(generated[each]) if each in generated else -1 for each in cover.curves}
            nearest = np.abs(frames - cover.start).min() if len(frames) else 0
            cover.gap = float(max(np.diff(cover.holes(frames)).max(), nearest))


def bone_places(obj: bpy.types.Object, paths: set[str]) -> dict[str, list[float]]:
    """For the bones that these data paths are on, by their own paths: the number, head and tail of each."""
    owners = {path.rpartition(".")[0] for path in paths}
    bones = {bone.path_from_id(): (number, bone.bone) for number, bone in enumerate(obj.pose.bones if obj.pose else ())}
    return {
        path: [number, *(round(each, 4) for each in (*bone.head_local, *bone.tail_local))]
        for path, (number, bone) in bones.items()
        if path in owners
    }


def family(kind: str) -> tuple[str, ...]:
    """The kinds of bake that one of this kind takes the place of."""
    return GENERATORS if kind in GENERATORS else (kind,)


def damaged(action: bpy.types.Action, name: str = PROPERTY) -> FootfallError:
    return FootfallError(
        f'The bake record of the action "{action.name}" is damaged. Delete its custom property "{name}".'
    )


def _slots(action: Any) -> Any:
    """The stored records, by slot handle. One of version 1 is text, and shows nothing until it is upgraded."""
    stored = action and action.get(PROPERTY)
    if stored is None or isinstance(stored, str):
        return {}
    try:
        if stored["version"] > VERSION:
            raise FootfallError(f'The action "{action.name}" was baked by a newer Footfall. Update Footfall.')
        return stored["slots"]
    except (KeyError, TypeError) as error:
        raise damaged(action) from error


def _rows(table: dict[Address, Any]) -> list[list[Any]]:
    return [[*address, value] for address, value in table.items()]


def _table(rows: list[list[Any]]) -> dict[Address, Any]:
    return {(path, index): value for path, index, value in rows}


def load(action: bpy.types.Action | None, handle: int | None = None) -> Record:
    """The record of one slot, or else of the first that has one, as it was stored."""
    slots = _slots(action)
    entry = next(iter(slots.values()), None) if handle is None else slots.get(str(handle))
    if entry is None:
        return Record()
    try:
        stored = json.loads(entry["json"])
        originals = [Originals(entry.get(f"originals {number}"), kept) for number, kept in enumerate(stored["kept"])]
        return Record(
            [Bake(**bake) for bake in stored["bakes"]],
            {address: CurveNote(**note) for address, note in _table(stored["notes"]).items()},
            [
                Cover(**each | {"originals": originals[each["originals"]], "curves": _table(each["curves"])})
                for each in stored["covers"]
            ],
            [SoftPose(frame, _table(keys)) for frame, keys in stored["soft"]],
            stored["runs"],
            stored["bones"],
            stored["made_action"],
            entry.get("previous"),
            stored["previous_slot"],
            originals,
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(action) from error


def save(action: bpy.types.Action, handle: int, record: Record) -> None:
    """Store the record, and delete the actions of originals that nothing needs any more."""
    originals = list(dict.fromkeys(cover.originals for cover in record.covers))
    stored = {
        "bakes": [vars(bake) for bake in record.bakes],
        "notes": _rows({address: vars(note) for address, note in record.notes.items()}),
        "covers": [
            vars(cover) | {"originals": originals.index(cover.originals), "curves": _rows(cover.curves)}
            for cover in record.covers
        ],
        "soft": [[pose.frame, _rows(pose.keys)] for pose in record.soft],
        "kept": [each.is_kept for each in originals],
    } | {name: getattr(record, name) for name in ("runs", "bones", "made_action", "previous_slot")}
    # Exporters write an action's custom properties into their files, but not a group that holds bytes.
    entry = {"json": json.dumps(stored).encode(), "previous": record.previous_action}
    entry |= {f"originals {number}": each.action for number, each in enumerate(originals)}
    is_needed = record.bakes or record.covers or record.soft or record.runs
    _store(action, str(handle), {name: value for name, value in entry.items() if value} if is_needed else None)
    for spare in (each for each in record.originals if each.action and each not in originals):
        if spare.action.is_editable and spare.action.users == spare.action.use_fake_user:
            if spare.is_kept:
                spare.action.pop(MARK, None)
            else:
                bpy.data.actions.remove(spare.action)
    for cover in (each for each in record.covers if each.originals not in record.originals):  # once old names are free
        cover.originals.action.name = f"{action.name[:36]} before {LABELS[cover.kind]}"
    record.originals = originals


def _store(action: bpy.types.Action, handle: str, entry: dict[str, Any] | None) -> None:
    # Blender 5 keeps a hidden copy of the properties of a file from 4.5, which would go on using the originals.
    if bpy.app.version >= (5, 0) and (hidden := action.bl_system_properties_get()):
        hidden.pop(PROPERTY, None)
    if not (slots := _slots(action)) and entry:
        action[PROPERTY] = {"version": VERSION, "slots": {}}
        slots = _slots(action)
    if handle in slots:
        del slots[handle]
    if entry:
        slots[handle] = entry
    elif not slots and PROPERTY in action:
        del action[PROPERTY]


def runs_in(view: ActionView) -> list[int]:
    present = np.zeros(stamps.RUNS, bool)
    for keys in map(view.outline, view.addresses):
        present[stamps.runs(keys)[stamps.is_stamped(keys)]] = True
    return np.flatnonzero(present).tolist()


def follow_slot(view: ActionView) -> None:
    """Fetch the record of curves that Merge Animation or Separate Slots has moved here from another action."""
    if not view.curves or not view.action.is_editable or str(view.handle) in _slots(view.action):
        return
    left_behind = [
        (action, handle)
        for action in bpy.data.actions
        if action.is_editable and hasattr(stored := action.get(PROPERTY), "keys") and stored.get("version") == VERSION
        for handle in set(_slots(action).keys()) - {str(slot.handle) for slot in action.slots}
    ]
    present = set(runs_in(view)) if left_behind else set()

    def likeness(place: tuple[bpy.types.Action, str]) -> int:
        record = load(place[0], int(place[1]))
        soft = (
            np.isin(value, view.outline(address)["co"][:, 1]) and value != round(value)
            for pose in record.soft
            for address, (value, _) in pose.keys.items()
        )
        return len(present & set(record.runs)) + any(soft)

    if left_behind and likeness(best := max(left_behind, key=likeness)):
        _store(view.action, str(view.handle), _slots(best[0])[best[1]].to_dict())
        _store(*best, None)


def plays(obj: bpy.types.Object) -> list[tuple[bpy.types.Action, int]]:
    """The actions whose bakes the object shows, with its slot in each."""
    holders = nla.own_strips(obj) or [obj.animation_data]
    return [(each.action, each.action_slot_handle) for each in holders if each and each.action]


def identity(obj: bpy.types.Object) -> tuple[int, ...]:
    """A value that changes with every bake that the object shows, and is empty if there is none."""
    entries = (_slots(action).get(str(handle)) for action, handle in plays(obj))
    return tuple(hash(entry.get("json")) for entry in entries if entry)


def shown(obj: bpy.types.Object) -> list[Bake]:
    return [bake for action, handle in plays(obj) for bake in load(action, handle).bakes]


def above(bake: Bake, bakes: list[Bake]) -> list[Bake]:
    """Those that hide some of a bake's motion: later modifiers, and a path over a retargeted clip."""
    return [
        each
        for each in bakes
        if (each.layer > bake.layer or (bake.kind, each.kind) == ("retarget", "follow_path"))
        and each.shares_frames(bake.start, bake.end)
    ]


def uppermost(bakes: list[Bake]) -> list[Bake]:
    return [each for each in bakes if not above(each, bakes)]


def partners(obj: bpy.types.Object, bakes: list[Bake]) -> list[bpy.types.Object]:
    """The other objects whose motion was baked together with one of `bakes`, as thrown ones are with a ragdoll."""
    runs = {each.arguments["run"] for each in bakes if "run" in each.arguments}

    def shares(other: bpy.types.Object) -> bool:
        is_other_kind = (other.type == "ARMATURE") != (obj.type == "ARMATURE")
        return is_other_kind and any(each.arguments.get("run") in runs for each in shown(other))

    return [other for other in bpy.data.objects if other.is_editable and shares(other)] if runs else []
