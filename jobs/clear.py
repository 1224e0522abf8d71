"""Clear: undo the latest kind of bake over a range."""

import bpy

from ..keyframes import bake, nla, records, unbake
from ..keyframes.action import ActionView


def undo(obj: bpy.types.Object, kinds: tuple[str, ...], start: float, end: float) -> bool:
    """Take bakes of these kinds out of a range, and say whether there were any."""
    sheet = ActionView(obj)
    record = records.load(sheet.action)
    maker = next((each for each in record.bakes if each.made_action), None)
    was_active = any(each.arguments.get("rigid_body") for each in record.bakes)
    if not (tables := unbake.without(sheet, record, kinds, start, end, keep_edges=False)):
        return False
    sheet.own()
    unbake.apply(sheet, record, tables, {})
    records.save(sheet.action, record)
    if was_active and obj.rigid_body and not records.modifiers(obj, record):
        obj.rigid_body.type = "ACTIVE"
    if maker and not sheet.curves and len(sheet.action.slots) == 1 and not sheet.strip:
        obj.animation_data.action = previous = bpy.data.actions.get(maker.previous_action)
        if previous and maker.previous_slot in previous.slots:
            obj.animation_data.action_slot = previous.slots[maker.previous_slot]
        if sheet.action.users == sheet.action.use_fake_user:
            bpy.data.actions.remove(sheet.action)
    return True


def clear(obj: bpy.types.Object, start: float, end: float) -> bool:
    """Say whether there was a bake to undo. A strip of Footfall's goes whole."""
    bake.refuse_if_uneditable(obj)
    there = [each for each in records.shown(obj) if each.overlaps(start, end)]
    thrown = records.partners(obj, there)
    strips = [each for each in nla.own_strips(obj) if each.frame_start <= end and each.frame_end >= start]
    nla.remove(obj, strips[-1:])
    layered = sorted((each for each in there if each.kind in records.MODIFIERS), key=lambda each: -each.layer)
    order = [*((each.kind,) for each in layered), records.MODIFIERS, records.GENERATORS, ("retarget",)]
    cleared = bool(strips) or any(undo(obj, kinds, start, end) for kinds in order)
    left = records.partners(obj, [each for each in records.shown(obj) if each.overlaps(start + 0.5, end - 0.5)])
    for other in (each for each in thrown if each not in left):
        undo(other, records.MODIFIERS, start, end)
    return cleared
