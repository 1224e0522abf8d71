"""Mark the keys on a frame as a guide, or as a key pose again."""

import bpy
import numpy as np

from ..keyframes import bake, fcurves, records
from ..keyframes.fcurves import JITTER, SAME_FRAME, SOFT
from ..motion.errors import FootfallError
from .transaction import source_sheet


def mark(obj: bpy.types.Object, frame: float, soft: bool) -> None:
    """A guide that has given way to generated keys comes back into the curves, where it can be edited."""
    bake.refuse_if_uneditable(obj)
    sheet, tables = source_sheet(obj), {}
    record = records.load(sheet.action)
    for address in sheet.curves:
        keys = sheet.read(address).copy()
        if (place := (0, record.note_for(address, keys) or 0)) in record.covered:
            covered = record.covered.pop(place)
            here = (np.abs(covered["co"][:, 0] - frame) < SAME_FRAME) & (covered["amplitude"] == SOFT)
            record.covered |= {} if here.all() else {place: covered[~here]}
            if here.any():
                keys = fcurves.in_order(keys[np.abs(keys["co"][:, 0] - frame) >= SAME_FRAME], covered[here])
        if (own := (np.abs(keys["co"][:, 0] - frame) < SAME_FRAME) & ~records.ours(keys)).any():
            own &= soft | (keys["amplitude"] == SOFT)
            keys["type"][own], keys["amplitude"][own] = (JITTER, SOFT) if soft else (0, 0)
            tables[address] = keys
    if not tables:
        raise FootfallError(f'"{obj.name}" has no key of yours on frame {frame:g}. Go to a key pose first.')
    sheet.own()
    for address, keys in tables.items():
        sheet.write(address, keys)
    records.save(sheet.action, record)
    sheet.action.update_tag()
