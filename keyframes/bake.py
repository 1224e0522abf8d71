"""Bake values as keys, in among those that a view already has."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ..motion import quat
from ..motion.arrays import Array, norm
from ..motion.errors import FootfallError
from ..retarget.controls.rig import Rig
from ..retarget.controls.writer import Channels
from . import fcurves, records, stamps
from .action import ActionView
from .fcurves import AUTO_CLAMPED, CUT, SAME_FRAME, Address
from .frames import among
from .originals import Cover, Originals
from .records import Bake, CurveNote, Record
from .splice import Motion, Shape, splice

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
    yielding: dict[str, Array] = field(default_factory=dict)  # more such frames, by the data path of one bone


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


def add(view: ActionView, record: Record, keying: Keying, entry: Bake, warnings: list[str]) -> None:
    """Put a bake's keys into the view, and its entry into the record. The file does not change until a commit."""
    times, start, end = keying.times, float(keying.times[0]), float(keying.times[-1])
    if entry.kind in records.MODIFIERS:
        entry.layer = 1 + max([0, *(each.layer for each in record.bakes), *(each.layer for each in record.covers)])
    entry.run = entry.run or _run_number(keying)
    like = stamps.Stamp(entry.kind, entry.run, keying.handles, entry.layer)
    originals, beyond = Originals.of(view), None
    soft = np.zeros(0) if keying.soft is None else keying.soft
    if entry.layer or entry.has_root_motion:  # every key in the range gives way, and not only the soft ones
        tables = [view.read(each) for owner, name, _ in keying.written for each in fcurves.addresses(owner, name)]
        frames = np.concatenate([[], *(keys["co"][:, 0] for keys in tables)])
        beyond = bool((frames < start - SAME_FRAME).any()), bool((frames > end + SAME_FRAME).any())
        soft = np.zeros(0)
    hidden: dict[tuple[float, float], list[Address]] = {}
    for number, (owner, attribute, values) in enumerate(keying.written):
        addresses = fcurves.addresses(owner, attribute)
        if not _is_writable(view, owner, attribute, beyond is not None, warnings):
            continue
        notes = [
            record.notes.get(address) or CurveNote(value)
            for address, value in zip(addresses, getattr(owner, attribute))
        ]
        tables, own_soft = [view.read(address) for address in addresses], soft
        if keying.yielding and beyond is None and isinstance(owner, bpy.types.PoseBone):
            own_soft = np.union1d(soft, keying.yielding.get(owner.path_from_id(), []))
        motion = Motion(
            times,
            np.broadcast_to(values, (len(times), values.shape[-1])),
            owner.rotation_mode if attribute.startswith("rotation") else "",
            keying.shapes[number] if keying.shapes else None,
            own_soft,
        )
        results = splice(tables, [note.resting for note in notes], motion, like, beyond)
        for address, note, keys, result in zip(addresses, notes, tables, results):
            if result is not None:
                view.revise(address, result.keys)
                note.displaced += result.displaced
                record.notes[address] = note
                for span in _hidden_spans(keys, (start, end) if beyond else None, own_soft):
                    hidden.setdefault(span, []).append(address)
    record.covers += [
        Cover(originals, entry.kind, entry.layer, *span, dict.fromkeys(addresses, 0), list(record.runs))
        for span, addresses in hidden.items()
    ]
    record.bakes.append(entry)


def _hidden_spans(keys: Array, replaced: tuple[float, float] | None, soft: Array) -> list[tuple[float, float]]:
    """The spans in which a curve loses keys: round the `replaced` range, or else round each of its soft keys."""
    frames = keys["co"][:, 0]
    if replaced is None:
        return [(each - SAME_FRAME, each + SAME_FRAME) for each in soft[among(soft, frames)].tolist()]
    low, high = replaced[0] - 2 * CUT, replaced[1] + 2 * CUT
    return [(low, high)] if ((frames > low) & (frames < high)).any() else []


def _run_number(keying: Keying) -> int:
    """It depends only on the motion, so that the same run gives the same keys."""
    digest = zlib.crc32(b"".join(values[:: 1 + len(values) // 16].round(3).tobytes() for *_, values in keying.written))
    return 1 + digest % (stamps.RUNS - 1)


def _is_writable(view: ActionView, owner: Any, attribute: str, replaces: bool, warnings: list[str]) -> bool:
    existing = [view.curves[address] for address in fcurves.addresses(owner, attribute) if address in view.curves]
    if any(fcurves.is_muted(curve) for curve in existing):
        warnings.append(f"{_curve_name(owner, attribute)} is muted, so it was left as it is")
        return False
    if replaces and any(not modifier.mute for curve in existing for modifier in curve.modifiers):
        raise FootfallError(
            f"{_curve_name(owner, attribute)} has a modifier, which would act on the new keys too. Use Bake Action on "
            "it first."
        )
    return True
