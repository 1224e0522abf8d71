"""Bake values as keys, in among those that a sheet already has."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from ..motion import quat
from ..motion.arrays import Array, norm
from ..motion.errors import FootfallError
from ..retarget.controls.rig import Rig
from ..retarget.controls.writer import Channels
from . import fcurves, records, unbake
from .action import ActionView
from .fcurves import AUTO_CLAMPED, NO_KEYS, SAME_FRAME
from .frames import among
from .records import Bake, CurveNote, Record
from .splice import Shape, Spliced, cover, splice
from .unbake import Tables

MAX_KEYS = 20_000_000  # Blender needs about 220 bytes for each
KEYS_A_JOINT = 4.2


@dataclass(frozen=True, eq=False)
class Keying:
    """What to key."""

    times: Array
    written: list[tuple[Any, str, Array]]  # pose bone or object, attribute, and its values or quaternions
    handles: int = AUTO_CLAMPED
    shapes: list[Shape] | None = None  # for each of those, unless every frame is keyed
    soft: Array | None = None  # the frames whose keys give way


def refuse_if_uneditable(obj: bpy.types.Object) -> None:
    if not obj.is_editable or (obj.override_library and obj.override_library.is_system_override):
        raise FootfallError(
            f'"{obj.name}" is linked from a library and cannot be edited. Make a library override of it.'
        )


def refuse_if_too_long(frames: float, joints: int) -> None:
    if frames * joints * KEYS_A_JOINT > MAX_KEYS:
        most = int(MAX_KEYS / joints / KEYS_A_JOINT)
        raise FootfallError(
            f"{int(frames):,} frames would make over {MAX_KEYS:,} keys on this rig. Work on {most:,} frames or fewer."
        )


def properties(obj: bpy.types.Object, rig: Rig, channels: Channels) -> list[tuple[Any, str, Array]]:
    """(pose bone, attribute, values) for everything that was written."""
    bones, names = obj.pose.bones, rig.bones.names
    turned = [(bones[names[bone]], values) for bone, values in channels.rotations.items()]
    moved = [(bones[names[bone]], "location", values) for bone, values in channels.locations.items()]
    return [*moved, *((bone, fcurves.rotation_property(bone), values) for bone, values in turned)]


def one_value(value: Array, attribute: str, mode: str) -> Array:
    if attribute == "rotation_axis_angle":
        vector = quat.to_rotvec(value)
        return np.append(norm(vector), vector + [0, 1e-9, 0])
    return quat.to_euler(value, mode) if attribute == "rotation_euler" else value


def _curve_name(owner: Any, attribute: str) -> str:
    return f'The {attribute} curve of {"the bone " * isinstance(owner, bpy.types.PoseBone)}"{owner.name}"'


def prepare(
    sheet: ActionView, keying: Keying, entry: Bake, record: Record, undone: Tables, warnings: list[str]
) -> Callable[[], None]:
    """Work out the keys, and return the step that writes them, which cannot be refused. It does not save the record.

    `undone` is the curves as they are without the bake that this one replaces.
    """
    times, tables, groups = keying.times, dict(undone), {}
    if entry.kind in records.MODIFIERS:
        entry.layer = 1 + max((each.layer for each in record.bakes), default=0)
    like, covering = records.Stamp(entry.kind, keying.handles, entry.layer), entry.layer > 0
    covering |= entry.recipe.delivery.root_motion != "HIPS"
    had = {
        address: undone[address] if address in undone else sheet.read(address)
        for owner, attribute, _ in keying.written
        for address in fcurves.addresses(owner, attribute)
    }
    merge: Callable[..., list[Spliced | None]] = splice
    if covering:
        frames = np.concatenate([[], *(keys["co"][:, 0] for keys in had.values())])
        merge = partial(cover, beyond=((frames < times[0] - SAME_FRAME).any(), (frames > times[-1] + SAME_FRAME).any()))
    for number, (owner, attribute, values) in enumerate(keying.written):
        addresses = fcurves.addresses(owner, attribute)
        existing = [sheet.curves[address] for address in addresses if address in sheet.curves]
        if any(fcurves.is_muted(curve) for curve in existing):
            warnings.append(f"{_curve_name(owner, attribute)} is muted, so it was left as it is")
            continue
        if covering and any(not modifier.mute for curve in existing for modifier in curve.modifiers):
            raise FootfallError(
                f"{_curve_name(owner, attribute)} has a modifier, which would act on the new keys too. Use Bake "
                "Action on it first."
            )
        groups[addresses[0][0]], before, notes = owner.name, [had[address] for address in addresses], []
        for address, keys, value in zip(addresses, before, getattr(owner, attribute)):
            known = record.note_for(address, keys) if address in sheet.curves else None
            notes.append(max(record.notes, default=0) + 1 if known is None else known)
            record.notes.setdefault(notes[-1], CurveNote(*address, value))
        guides = [
            among(keys["co"][:, 0], np.zeros(0) if covering or keying.soft is None else keying.soft) for keys in before
        ]
        results = merge(
            [keys[~soft] for keys, soft in zip(before, guides)],
            [record.notes[note].resting for note in notes],
            notes,
            times,
            np.broadcast_to(values, (len(times), values.shape[-1])),
            "" if attribute == "location" else owner.rotation_mode,
            like,
            keying.shapes[number] if keying.shapes else None,
        )
        for address, note, keys, soft, result in zip(addresses, notes, before, guides, results):
            if result is not None:
                result = replace(result, covered=keys[soft]) if soft.any() else result
                tables[address] = result.keys
                record.notes[note].displaced += result.displaced
                if len(result.covered):
                    place = entry.layer, note
                    record.covered[place] = fcurves.in_order(record.covered.get(place, NO_KEYS), result.covered)
            elif address not in sheet.curves:
                del record.notes[note]

    def write() -> None:
        entry.made_action |= sheet.own()
        unbake.apply(sheet, record, tables, groups)
        entry.slot = sheet.handle
        record.bakes.append(entry)

    return write
