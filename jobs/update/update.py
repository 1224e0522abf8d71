"""Make a bake again from its record: only where its inputs have changed, or whole, as another take."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...keyframes import edits, nla, records, unbake
from ...keyframes.action import ActionView
from ...keyframes.recipe import Recipe
from ...keyframes.records import CLEAN_UPS, MODIFIERS, Bake
from ...motion.errors import FootfallError
from ...scene import beats, lookup
from ..baking.transaction import Span, source_view
from ..follow_path import follow_path
from ..inbetween import inbetween
from ..job import Job, Outcome, run
from ..physics.polish import polish
from ..refining.fix_feet import fix_feet, restep
from . import dirty_ranges, snapshot
from .dirty_ranges import Changes, FrameRange

SHORTEST_REST = 12  # frames; less of a bake than this beyond a stretch is not worth joining

Step = Callable[[ActionView], Job]


@dataclass(frozen=True, eq=False)
class Outdated:
    bake: Bake
    changes: Changes
    inputs: dict[str, Any]  # as they now are
    above: list[Bake]  # the modifiers that were made from it

    @property
    def ragdoll(self) -> Bake | None:
        """One that making the bake again would take off."""
        is_whole = not self.bake.recipe.delivery.can_be_spliced or any(each.kind != "ragdoll" for each in self.above)
        spans = [dirty_ranges.EVERYTHING] if is_whole else self.changes.generate
        return next(
            (
                each
                for each in self.above
                if each.kind == "ragdoll" and any(each.shares_frames(*span) for span in spans)
            ),
            None,
        )


def again(obj: bpy.types.Object, scene: bpy.types.Scene, kind: str, recipe: Recipe, stretch: Span | None) -> Job:
    if recipe.curve and not lookup.find(bpy.data.objects, recipe.curve) and obj.footfall.path:  # it has been renamed
        recipe = replace(recipe, curve=lookup.reference(obj.footfall.path))
    if kind == "follow_path":
        return follow_path([(obj, recipe)], scene, stretch)
    if kind == "inbetween":
        return inbetween(obj, scene, recipe, stretch)
    return (polish if kind == "polish" else fix_feet)(obj, scene, recipe)


def pending(obj: bpy.types.Object, scene: bpy.types.Scene, view: ActionView) -> Iterator[Outdated]:
    """Each bake that is out of date. Key poses are compared as they are without the modifiers that hide them."""
    record = edits.review(view, handles=False)
    strips = [ActionView(obj, each) for each in nla.own_strips(obj)]
    stacks = [edits.review(each, handles=False).bakes for each in strips] or [list(record.bakes)]
    bakes = [bake for stack in stacks for bake in stack]
    if not strips:
        unbake.undo(view, record, MODIFIERS, -np.inf, np.inf, join=False)
    for level, stack in enumerate(stacks):
        for bake in (each for each in stack if each.inputs or each.kind == "retarget"):
            higher = (each for later in stacks[level + 1 :] for each in later if each.layer)
            above = [
                *records.above(bake, stack),
                *(each for each in higher if each.shares_frames(bake.start, bake.end)),
            ]
            now = snapshot.read(view, record, scene, bake, bake.inputs["bones"]) if bake.inputs else {}
            others = [each for each in bakes if each is not bake]
            changes = dirty_ranges.find(obj, scene, bake, now, others, has_footprints=not above)
            if changes.generate or changes.restep:
                yield Outdated(bake, changes, now, above)


def update(obj: bpy.types.Object, scene: bpy.types.Scene) -> Job:
    """Only the first step can be cancelled or fail. A later one that fails is a warning, as the scene has changed."""
    steps: list[Step] = []
    beats.sync_markers(scene)
    view, refusals = source_view(obj), []
    for outdated in list(pending(obj, scene, view)):
        if outdated.bake.kind == "retarget" and not outdated.bake.recipe.delivery.can_be_spliced:
            raise FootfallError("These footprints cannot be edited. Press Fix Feet, and edit the ones that it lays.")
        if ragdoll := outdated.ragdoll:
            button = records.LABELS[outdated.bake.kind]
            refusals.append(f"The motion under {ragdoll} is out of date. Press {button}, and then Ragdoll again.")
        else:
            steps += _steps(obj, scene, outdated)
    if not steps:
        if refusals:
            raise FootfallError(" ".join(refusals))
        return Outcome("Nothing has changed since the last bake")
    outcomes = [(yield from steps[0](view))]
    for step in steps[1:]:
        try:
            outcomes.append(run(step(source_view(obj))))
        except FootfallError as error:
            refusals.append(f"Part of the update could not be made. {error}")
    warnings = [*(warning for each in outcomes for warning in each.warnings), *refusals]
    return Outcome(". ".join(each.message for each in outcomes), warnings)


def _steps(obj: bpy.types.Object, scene: bpy.types.Scene, outdated: Outdated) -> list[Step]:
    bake, changes = outdated.bake, outdated.changes
    fixes = sorted((each for each in outdated.above if each.kind in CLEAN_UPS), key=lambda each: each.layer)
    if fixes or bake.kind in CLEAN_UPS or not bake.recipe.delivery.can_be_spliced or nla.own_strips(obj):
        return [partial(_whole, obj, scene, each) for each in (bake, *fixes)]
    apart = [each for each in changes.restep if not any(a <= each[0] and each[1] <= b for a, b in changes.generate)]
    spans = (*((each, False) for each in apart), *((each, True) for each in changes.generate))
    return [partial(_mend, obj, scene, outdated, span, generates) for span, generates in spans]


def _whole(obj: bpy.types.Object, scene: bpy.types.Scene, bake: Bake, _view: ActionView) -> Job:
    return again(obj, scene, bake.kind, bake.recipe, None)


def _mend(
    obj: bpy.types.Object,
    scene: bpy.types.Scene,
    outdated: Outdated,
    span: FrameRange,
    generates: bool,
    view: ActionView,
) -> Job:
    """Make one stretch of a bake again, which earlier steps may have changed."""
    old = outdated.bake
    bakes = edits.review(view, handles=False).bakes
    bake = next((each for each in bakes if each.kind == old.kind and each.shares_frames(old.start, old.end)), old)
    stretch = _stretch(bake, span, view, generates and not bake.path)
    if not generates:
        return (yield from restep(obj, scene, stretch))
    if stretch.start > bake.start or stretch.end < bake.end:
        try:
            return (yield from again(obj, scene, bake.kind, bake.recipe, stretch))
        except FootfallError:  # the change may need more time than the stretch has
            if outdated.above:
                raise
    return (yield from _whole(obj, scene, bake, view))


def _stretch(bake: Bake, span: FrameRange, view: ActionView, may_grow: bool) -> Span:
    """In-betweens start and end on key poses, and may go beyond the bake as far as they were asked to."""
    if may_grow:
        return Span(bake, max(span[0], bake.recipe.span[0]), min(span[1], bake.recipe.span[1]), view)
    start = np.floor(span[0]) if span[0] > bake.start + SHORTEST_REST else bake.start
    return Span(bake, start, np.ceil(span[1]) if span[1] < bake.end - SHORTEST_REST else bake.end, view)
