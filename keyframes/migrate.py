"""Upgrade what release 1.0 stored. It kept hidden keys as packed text on the action, and had another stamp."""

import base64
import json
import zlib
from typing import Any

import bpy
import numpy as np

from ..motion.arrays import Array
from . import fcurves, nla, records, stamps
from .action import ActionView
from .fcurves import CUT, GENERATED, JITTER, KEY, KEYFRAME, NO_KEYS, SAME_FRAME, Address
from .frames import among
from .originals import Clock, Cover, Originals
from .records import PROPERTY, Bake, CurveNote, Record, SoftPose

COVERED = "footfall_covered"
SOFT_TYPE, SOFT_AMPLITUDE = 4, 99
KINDS = ("inbetween", "retarget", "follow_path", "ragdoll", "fix_feet")  # in the order of their amplitudes, from 1
RUN = 1  # that of every upgraded key

Hidden = dict[int, dict[Address, Array]]  # by layer


def upgrade_strips(obj: bpy.types.Object) -> None:
    """A strip used to name the track that it was made from."""
    for strip in [each for track in nla.tracks(obj) for each in track.strips if nla.is_ours(each)]:
        if isinstance(name := strip.action[nla.STRIP].get("source"), str):
            track = obj.animation_data.nla_tracks.get(name)
            keys = [each for each in (track.strips if track else ()) if each.action and not nla.is_ours(each)]
            source = max(keys, key=lambda each: each.active).action if keys else None
            nla.mark(strip.action, source, bool(strip.action[nla.STRIP]["pushed"]))


def is_old(action: bpy.types.Action | None) -> bool:
    return action is not None and isinstance(action.get(PROPERTY), str)


def upgrade(view: ActionView) -> None:
    """Upgrade the view's action in place, if it needs that. Its motion does not change."""
    if is_old(view.action):
        upgrade_action(view.action, view)
    elif any((view.outline(address)["amplitude"] == SOFT_AMPLITUDE).any() for address in view.curves):
        record = records.load(view.action, view.handle)
        for address in view.curves:
            view.revise(address, _upgraded(view.read(address), address, record))
        view.flush()
        records.save(view.action, view.handle, record)


def upgrade_action(action: bpy.types.Action, known: ActionView | None = None) -> None:
    """Upgrade the record of every slot. Nothing changes if it cannot be read."""
    try:
        stored = json.loads(action[PROPERTY])
        notes = {int(number): note for number, note in stored["notes"].items()}
        bakes = [(each.pop("slot"), each) for each in stored["bakes"]]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise records.damaged(action) from error
    try:
        covered = [(layer, number, _unpacked(text)) for layer, number, text in json.loads(action.get(COVERED, "[]"))]
    except (ValueError, TypeError, AttributeError, zlib.error) as error:
        raise records.damaged(action, COVERED) from error
    views = [
        known if known and known.handle == slot.handle else _view_of(action, slot)
        for slot in action.slots
        if any(handle == slot.handle for handle, _ in bakes)
    ]
    upgraded = []
    try:
        for view in views:
            own = [each for handle, each in bakes if handle == view.handle]
            upgraded.append((view, _upgraded_slot(view, own, notes, covered, len(views) == 1)))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise records.damaged(action) from error
    for view, record in upgraded:
        for originals in dict.fromkeys(each.originals for each in record.covers):
            originals.write(view)
    if views:  # or else its curves have been moved to another action, and the text is the only copy of the hidden keys
        action.pop(COVERED, None)
        del action[PROPERTY]
    for view, record in upgraded:
        view.flush()
        record.note_curves(view)
        records.save(action, view.handle, record)


def _unpacked(text: str) -> Array:
    planes = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8).reshape(KEY.itemsize, -1)
    return planes.T.copy().view(KEY)[:, 0]


def _view_of(action: bpy.types.Action, slot: bpy.types.ActionSlot) -> ActionView:
    """In the time of the strip that plays it, if one does, as the record is."""
    obj = next((each for each in slot.users() if isinstance(each, bpy.types.Object)), None)
    strips = [each for track in (nla.tracks(obj) if obj else ()) for each in track.strips if each.action_slot == slot]
    strips = [each for each in strips if not (each.use_reverse or each.use_animated_time)]
    return ActionView(obj, strips[0]) if strips else ActionView.of(obj, action, slot)


def _is_generated(keys: Array) -> Array:
    return (keys["type"] == GENERATED) & np.isin(keys["amplitude"], np.arange(len(KINDS)) + 1)


def _upgraded(keys: Array, address: Address, record: Record, former: Clock | None = None) -> Array:
    """The keys with today's stamps, stamped with their `former` frames. Soft ones are added to the record."""
    old, keys = keys, keys.copy()
    generated = _is_generated(old)
    for number, kind in enumerate(KINDS, 1):
        stamps.stamp(keys, stamps.Stamp(kind, RUN), generated & (old["amplitude"] == number))
    stamps.seal(keys)
    keys["back"][generated] = old["back"][generated]  # so that an edit still shows
    if former:
        keys["period"][generated] = former(keys["period"][generated])
    for row in np.flatnonzero((old["type"] == SOFT_TYPE) & (old["amplitude"] == SOFT_AMPLITUDE)):
        frame, value = old["co"][row].tolist()
        if not (pose := next((each for each in record.soft if abs(each.frame - frame) < SAME_FRAME), None)):
            record.soft.append(pose := SoftPose(frame, {}))
        pose.keys[address] = value, KEYFRAME
        keys["type"][row], keys["amplitude"][row] = JITTER, stamps.BLENDER_DEFAULTS[2]
    return keys


def _upgraded_slot(
    view: ActionView, bakes: list[dict[str, Any]], notes: dict[int, Any], covered: list[Any], is_alone: bool
) -> Record:
    record = Record(runs=[RUN])
    for each in bakes:
        made, previous, slot = (each.pop(name, "") for name in ("made_action", "previous_action", "previous_slot"))
        record.made_action |= bool(made)
        if previous:
            record.previous_action, record.previous_slot = bpy.data.actions.get(previous), slot
        record.bakes.append(Bake(**each, run=RUN))
    # A key's period numbered its curve's note, which still has the old path if the bone has been renamed.
    addresses = {number: (note["path"], note["index"]) for number, note in notes.items() if is_alone}
    for address in view.curves:
        keys = view.read(address)
        addresses |= {int(number): address for number in keys["period"][_is_generated(keys)][:1] if number in notes}
    for number, address in addresses.items():
        changes = [_upgraded_change(each) for each in notes[number]["displaced"]]
        record.notes[address] = CurveNote(notes[number]["resting"], changes)
    hidden: Hidden = {}
    for layer, number, keys in (each for each in covered if each[1] in addresses):
        hidden.setdefault(layer, {})[addresses[number]] = _upgraded(keys, addresses[number], record)
    former = _former_frames(view, record)
    for address in view.curves:
        view.revise(address, _upgraded(view.read(address), address, record, former))
    _cover(view, record, hidden, former)
    return record


def _upgraded_change(change: dict[str, Any]) -> dict[str, Any]:
    key = np.multiply(change["co"], (1, -1 if change["negated"] else 1))
    return {"layer": 0} | change | {"handles": (change["handles"] - key).tolist(), "left_handles": []}


def _former_frames(view: ActionView, record: Record) -> Clock:
    """From frames as they are to frames as the record has them, if the bakes that hide keys have been retimed.

    The old stamp has no frame, so this shows only if they are as long as they were, or have a key for each frame.
    """
    bakes = [each for each in record.bakes if each.layer or each.has_root_motion] or record.bakes
    codes, tables = [1 + KINDS.index(each.kind) for each in bakes], map(view.read, view.curves)
    found = [keys["co"][_is_generated(keys) & np.isin(keys["amplitude"], codes), 0] for keys in tables]
    now = np.unique(np.concatenate([[], *found]))
    if len(now := now[np.diff(now, prepend=-np.inf) > 5 * CUT]) < 2:
        return lambda frames: frames
    first, last = min(each.start for each in bakes), max(each.end for each in bakes)
    was = np.arange(first, last + 0.5)
    if not (bakes[0].layer or bakes[0].has_root_motion):  # the animator's key poses have frames among them
        now = np.union1d(now, np.concatenate([view.read(each)["co"][:, 0] for each in view.curves]))
    if len(was) == len(now) and np.abs(was - now).max() > 3 * CUT:
        return lambda frames: np.interp(frames, now, was) + frames - np.clip(frames, now[0], now[-1])
    shift = round(float(now[0] - first), 1) if abs(np.ptp(now) - (last - first)) < 3 * CUT else 0.0
    return lambda frames: frames - shift


def _cover(view: ActionView, record: Record, hidden: Hidden, former: Clock) -> None:
    """Plan an action of originals for each layer, from the top down: the curves as they were before it."""
    tables = {each: fcurves.retimed(view.read(each), former) for each in view.addresses}
    for layer in sorted({*hidden, *(each.layer for each in record.bakes)}, reverse=True):
        bakes, keys_of = [each for each in record.bakes if each.layer == layer], hidden.get(layer, {})
        spans = [
            (each.kind, each.start - 2 * CUT, each.end + 2 * CUT) for each in bakes if layer or each.has_root_motion
        ]
        every = np.unique(np.concatenate([[], *(keys["co"][:, 0] for keys in keys_of.values())]))
        for frame in every.tolist():  # those outside such bakes are soft keys
            if not any(low <= frame <= high for _, low, high in spans):
                kind = next((each.kind for each in bakes if each.overlaps(frame, frame)), "inbetween")
                spans.append((kind, frame - SAME_FRAME, frame + SAME_FRAME))
        for address in {*tables, *keys_of}:
            keys, back = tables.get(address, NO_KEYS), keys_of.get(address, NO_KEYS)
            frames, gone = keys["co"][:, 0], among(keys["co"][:, 0], back["co"][:, 0])
            for kind, low, high in spans:
                gone |= stamps.made_by(keys, (kind,)) & (frames >= low) & (frames <= high)
            tables[address] = fcurves.in_order(keys[~gone], back)
        originals = Originals(None)
        originals.unwritten = dict(tables)
        for kind, low, high in spans if keys_of else ():
            record.covers.append(Cover(originals, kind, layer, low, high, dict.fromkeys(keys_of, 0), [RUN]))
