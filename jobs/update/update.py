"""Make a bake again from its record: only where its inputs have changed, or whole, as another take."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...keyframes import records
from ...keyframes.action import ActionView
from ...keyframes.recipe import Recipe
from ...keyframes.records import Bake
from ...motion.errors import FootfallError
from ..fix_feet import fix_feet, restep
from ..follow_path import follow_path
from ..inbetween import inbetween
from ..job import Job, Outcome
from ..transaction import Span, source_sheet
from . import dirty_ranges, snapshot
from .dirty_ranges import Changes, FrameRange

SHORTEST_REST = 12  # frames; less of a bake than this beyond a stretch is not worth joining


def again(obj: bpy.types.Object, scene: bpy.types.Scene, kind: str, recipe: Recipe, stretch: Span | None) -> Job:
    if recipe.curve and recipe.curve not in bpy.data.objects and obj.footfall.path:  # it has been renamed
        recipe = replace(recipe, curve=obj.footfall.path.name)
    if kind == "follow_path":
        return follow_path([(obj, recipe)], scene, stretch)
    return inbetween(obj, scene, recipe, stretch) if kind == "inbetween" else fix_feet(obj, scene, recipe)


def pending(obj: bpy.types.Object, scene: bpy.types.Scene, sheet: ActionView) -> Iterator[tuple[Bake, Changes, Any]]:
    """Each bake that is out of date, with its changes and its inputs as they are. One under a modifier is left be."""
    bakes = records.shown(obj)
    for bake in records.uppermost(bakes):
        if bake.inputs or bake.kind == "retarget":
            now = snapshot.read(sheet, scene, bake, bake.inputs["bones"]) if bake.inputs else {}
            found = dirty_ranges.find(obj, scene, bake, now, [each for each in bakes if each is not bake])
            if found.generate or found.restep:
                yield bake, found, now


def update(obj: bpy.types.Object, scene: bpy.types.Scene) -> Job:
    outcomes, sheet = [], source_sheet(obj)
    for bake, found, _ in list(pending(obj, scene, sheet)):
        if bake.kind == "retarget" and not bake.recipe.delivery.can_be_spliced:
            raise FootfallError("These footprints cannot be edited. Press Fix Feet, and edit the ones that it lays.")
        if bake.kind == "fix_feet" or not bake.recipe.delivery.can_be_spliced:
            outcomes.append((yield from again(obj, scene, bake.kind, bake.recipe, None)))
            continue
        apart = [each for each in found.restep if not any(a <= each[0] and each[1] <= b for a, b in found.generate)]
        for span, generates in (*((each, False) for each in apart), *((each, True) for each in found.generate)):
            if outcomes:
                bake = next(
                    each
                    for each in records.shown(obj)
                    if each.kind == bake.kind and each.overlaps(bake.start + 1, bake.end - 1)
                )
            stretch = _stretch(bake, span, sheet, generates and not bake.path)
            if not generates:
                outcomes.append((yield from restep(obj, scene, stretch)))
                continue
            is_all = stretch.start <= bake.start and stretch.end >= bake.end
            try:
                outcomes.append((yield from again(obj, scene, bake.kind, bake.recipe, None if is_all else stretch)))
            except FootfallError:  # the change may need more time than the stretch has
                if is_all:
                    raise
                outcomes.append((yield from again(obj, scene, bake.kind, bake.recipe, None)))
                break
    message = ". ".join(each.message for each in outcomes) or "Nothing has changed since the last bake"
    return Outcome(message, [warning for each in outcomes for warning in each.warnings])


def _stretch(bake: Bake, span: FrameRange, sheet: ActionView, may_grow: bool) -> Span:
    """In-betweens start and end on key poses, and may go beyond the bake as far as they were asked to."""
    if may_grow:
        return Span(bake, max(span[0], bake.recipe.span[0]), min(span[1], bake.recipe.span[1]), sheet)
    start = np.floor(span[0]) if span[0] > bake.start + SHORTEST_REST else bake.start
    return Span(bake, start, np.ceil(span[1]) if span[1] < bake.end - SHORTEST_REST else bake.end, sheet)
