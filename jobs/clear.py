"""Clear: undo the latest kind of bake over a range."""

import bpy

from ..keyframes import bake, commit, edits, migrate, nla, records, unbake
from ..keyframes.action import ActionView
from ..keyframes.records import GENERATORS
from .physics import thrown_objects


def clear(obj: bpy.types.Object, start: float, end: float, warnings: list[str]) -> bool:
    """Undo one kind of bake, and say whether there was any. A strip of Footfall's goes whole."""
    bake.refuse_if_uneditable(obj)
    migrate.upgrade_strips(obj)
    before = records.shown(obj)
    cleared = (
        _remove_strip(obj, nla.own_strips(obj), start, end, warnings)
        or (not nla.is_ours(nla.tweaked(obj)) and _undo_keys(obj, start, end, warnings))
        or _remove_strip(obj, nla.all_own_strips(obj), start, end, warnings)  # one under the animator's own action
    )
    warnings += thrown_objects.give_back(obj, before, "Clear")
    return cleared


def _remove_strip(
    obj: bpy.types.Object, strips: list[bpy.types.NlaStrip], start: float, end: float, warnings: list[str]
) -> bool:
    top = [each for each in strips if each.frame_start <= end and each.frame_end >= start][-1:]
    warnings += commit.remove_strips(obj, top)
    return bool(top)


def _undo_keys(obj: bpy.types.Object, start: float, end: float, warnings: list[str]) -> bool:
    record = edits.review(view := ActionView(obj))
    stack = sorted((each for each in record.bakes if each.layer), key=lambda each: -each.layer)
    order = [
        (each.kind,) for each in stack if each.shares_frames(start, end) or (start == end and each.overlaps(start, end))
    ]
    for kinds in (*order, GENERATORS, ("retarget",)):
        if unbake.has_keys(view, kinds, start, end) or any(
            each.kind in kinds and each.shares_frames(start, end) for each in record.bakes
        ):
            unbake.undo(view, record, kinds, start, end, join=False)
            break
    else:
        is_stale = not record.bakes and (record.covers or record.runs or record.stranded)
        if not is_stale:
            return False
    warnings += commit.commit_undoing(view, record, "Clear")
    return True
