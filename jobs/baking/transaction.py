"""A BakeTransaction shows one rig without the bake that a job is to replace, and then writes the new one.

Nothing changes until the step that `prepare` returns is run.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...character import bone_map, skin
from ...character.evaluator import Frames, RigEvaluator, stand_in
from ...character.reader import ShotReader
from ...character.shot import Shot, SolvedChannels
from ...keyframes import bake, commit, edits, fcurves, migrate, nla, records, unbake
from ...keyframes.action import ActionView
from ...keyframes.recipe import Recipe
from ...keyframes.records import GENERATORS, LABELS, MODIFIERS, Bake, Record
from ...motion.arrays import Array
from ...motion.errors import FootfallError
from ...scene import footprints, vehicles
from .. import lookup
from ..physics import thrown_objects
from ..update import snapshot
from . import verify
from .ik_empties import IkEmpties
from .new_action import NewAction, hold

ACTION_NAMES = {
    "inbetween": "In-between",
    "follow_path": "Path",
    "ragdoll": "Ragdoll",
    "fix_feet": "Fixed Feet",
    "polish": "Polished",
}


@dataclass(frozen=True, eq=False)
class Span:
    """The part of a bake that is to be made again."""

    bake: Bake
    start: float
    end: float
    view: ActionView  # shared, so that a long action is read once


def source_view(obj: bpy.types.Object) -> ActionView:
    """The curves with the animator's key poses, even while a strip of Footfall's plays above them."""
    migrate.upgrade_strips(obj)
    keys = nla.source(obj)
    return ActionView(obj, keys, blank=keys is None and nla.is_ours(nla.tweaked(obj)))


class BakeTransaction:
    def __init__(
        self, obj: bpy.types.Object, scene: bpy.types.Scene, kind: str, recipe: Recipe, stretch: Span | None = None
    ) -> None:
        """A retarget starts with a blank action, unless it has a stretch."""
        bake.refuse_if_uneditable(obj)
        self.obj, self.scene, self.kind, self.recipe, self.stretch = obj, scene, kind, recipe, stretch
        self.start, self.end = (stretch.start, stretch.end) if stretch else recipe.span
        self.is_fresh, delivery = kind == "retarget" and stretch is None, recipe.delivery
        migrate.upgrade_strips(obj)
        self.strips = [] if self.is_fresh or delivery.output == "ACTION" else self._replaced_strips()
        # A modifier of what strips play can only be another strip.
        self.is_over_strips = kind in MODIFIERS and len(nla.own_strips(obj)) > len(self.strips)
        is_blank = self.is_fresh or self.is_over_strips
        self.view = stretch.view if stretch else ActionView(obj, blank=True) if is_blank else source_view(obj)
        self.record = edits.review(self.view, (self.start, self.end) if stretch else None)
        self.mapped, self.notes = bone_map.confirmed(obj), list[str]()
        if not delivery.parts or ("LEGS" not in delivery.parts and delivery.root_motion != "HIPS"):
            raise FootfallError("Parts must include the legs for root motion, and at least one part otherwise.")
        if delivery.output == "KEYS":
            self.view.refuse_if_blended()
        self.vehicle = vehicles.find(obj, self.mapped.figure, scene, recipe.span, lookup.surroundings(recipe))
        self.empties = IkEmpties(obj, self.mapped, kind, delivery.output, (self.start, self.end))
        self._undo(join=True)
        self.new_action = NewAction(obj) if self._starts_action() else None

    def _starts_action(self) -> bool:
        """Whether the bake will be all that its action holds."""
        delivery = self.recipe.delivery
        if self.stretch or self.is_over_strips or delivery.output == "NLA":
            return False
        is_empty = self.kind in GENERATORS and not any(len(self.view.outline(each)) for each in self.view.addresses)
        return delivery.is_whole if self.is_fresh else delivery.output == "ACTION" or (delivery.is_whole and is_empty)

    def _replaced_strips(self) -> list[bpy.types.NlaStrip]:
        """Those of its own kind in the range, and those above them that were made from them."""
        replaced: list[bpy.types.NlaStrip] = []
        for strip in nla.own_strips(self.obj):
            if migrate.is_old(strip.action):
                migrate.upgrade_action(strip.action)
            kinds = {each.kind for each in records.load(strip.action).bakes}
            akin = kinds & set(records.family(self.kind)) or (
                kinds & set(MODIFIERS) and (replaced or self.kind in GENERATORS)
            )
            replaced += [strip] if akin and strip.frame_start < self.end and strip.frame_end > self.start else []
        return replaced

    def cut_at_ends(self) -> None:
        """Take an earlier bake's keys off the range's two ends as well, so that the new motion does not join it."""
        self.record = edits.review(self.view)
        self._undo(join=False)

    def _undo(self, join: bool) -> None:
        view, record, paths = self.view, self.record, None
        if (self.kind, self.recipe.delivery.output) == ("follow_path", "ACTION") and self.recipe.delivery.is_whole:
            # A path in an action of its own meets the animator's keys, and joins no earlier bake.
            self.replaced = unbake.undo(view, record, (*GENERATORS, "retarget"), -math.inf, math.inf, False)
            return
        hides_clip = self.kind == "follow_path" and any(each.kind == "retarget" for each in record.bakes)
        is_partial = self.kind not in MODIFIERS and (self.kind == "retarget" or not self.recipe.delivery.is_whole)
        if record.bakes and (is_partial or hides_clip):
            paths = self._paths()
        kinds, own_paths = records.family(self.kind), paths if is_partial else None
        self.replaced = unbake.undo(view, record, kinds, self.start, self.end, join, own_paths)
        self.replaced += [each for strip in self.strips for each in records.load(strip.action).bakes]
        if hides_clip and paths:
            unbake.hide_retargeted(view, record, self.start, self.end, paths, join)

    def _paths(self) -> set[str]:
        """Of the properties that the chosen parts are posed by."""
        with stand_in(self.obj, self.scene) as evaluator:
            self.empties.show_on(evaluator)
            reader = ShotReader(
                evaluator, self.mapped, (max(self.start, self.scene.frame_start), self.end), self.recipe.delivery
            )
        chosen = reader.generated | (reader.kept.keys() if self.kind in GENERATORS else set())
        bones = [self.obj.pose.bones[self.mapped.bones.names[bone]] for bone in chosen]
        return {bone.path_from_id(name) for bone in bones for name in ("location", fcurves.rotation_property(bone))}

    @contextmanager
    def evaluator(self) -> Iterator[RigEvaluator]:
        """The rig without the bake that is being replaced."""
        with stand_in(self.obj, self.scene) as evaluator:
            evaluator.vehicle = self.vehicle
            self.empties.show_on(evaluator)
            if self.new_action:
                self.new_action.reset(evaluator)
            if not self.is_fresh:
                evaluator.take(self.view, self.record, self.strips)
            elif self.recipe.delivery.is_whole or self.recipe.delivery.output == "KEYS":
                evaluator.without_action()
            yield evaluator

    def reader(self, evaluator: RigEvaluator) -> ShotReader:
        shown = self._as_shown if self.kind in GENERATORS else None
        return ShotReader(evaluator, self.mapped, (self.start, self.end), self.recipe.delivery, shown)

    def _as_shown(self, frames: Array) -> Frames:
        with stand_in(self.obj, self.scene) as evaluator:
            evaluator.vehicle = self.vehicle
            return evaluator.sample(frames)

    def prepare(
        self, shot: Shot, made: SolvedChannels, name: str = "", path: Any = (), **arguments: Any
    ) -> Callable[[], str]:
        """Check the motion and work out the keys. Returns the step that writes them, and names their action."""
        obj, figure = self.obj, shot.character.space.figure
        shot, made = verify.corrected(self.evaluator, shot, made)
        made = verify.on_target(self.evaluator, shot, made)
        self.notes += made.notes
        for mesh in skin.fitted(obj, self.mapped).unweighted if self.recipe.avoid else ():
            self.notes.append(
                f'"{mesh}" has no weights for this rig, so limbs may pass through it. Weight it to the bones'
            )
        self.notes += verify.check(
            obj,
            self.evaluator,
            shot.character.rig,
            figure,
            shot.times,
            made.channels,
            made.goal,
            made.skipped.union(shot.character.controls.held, *(each.character.controls.held for each in shot.modes)),
        )
        keying, arguments = shot.keying(obj, made), self.empties.arguments(made) | arguments
        entry = Bake(self.kind, float(shot.times[0]), float(shot.times[-1]), arguments, made.footprints, list(path))
        entry.arguments["recipe"] = self.recipe.stored()
        if vehicle := shot.character.space.vehicle:
            entry.arguments["parked"] = vehicle.parked.tolist()
        entry.run = self.stretch.bake.run if self.stretch else 0
        if entry.has_root_motion:
            entry.travel = _changed_paths(bake.properties(obj, shot.character.rig, made.channels), keying.written)
        if "LEGS" not in self.recipe.delivery.parts:
            entry.footprints = [
                one for each in self.replaced for one in each.footprints if entry.start <= one["start"] <= entry.end
            ]
        is_apart = self.is_fresh or self.recipe.delivery.output != "KEYS"
        view, record = (ActionView(obj, blank=True), Record()) if is_apart else (self.view, self.record)
        if view.is_borrowed:
            self.notes.append(f'The action "{view.action.name}" is linked or shared, so "{obj.name}" has a copy of it')
        if self.new_action:
            keying = self.new_action.completed(keying, record, shot.character, self.evaluator, made.scales)
        bake.add(view, record, keying, entry, self.notes)
        if self.new_action or entry.has_root_motion:
            hold(view, record, keying, entry)
        self.notes += self._side_effects(entry, is_apart)
        write_empties = self.empties.prepare(self.scene, shot, made, arguments.get("run", ""))

        def write() -> str:
            self.notes += write_empties()
            return self._write(view, record, entry, name, snapshot.watched(shot.character))

        return write

    def _side_effects(self, entry: Bake, is_apart: bool) -> list[str]:
        """Warnings of what else the bake changes: other jobs' motion, and frames outside its range."""
        notes, in_strips = [], [each for strip in self.strips for each in records.load(strip.action).bakes]
        for old in in_strips if is_apart else self.replaced:
            reaches_out = old.start < entry.start or old.end > entry.end
            is_gone = old.has_root_motion or old in in_strips or old.kind == self.kind == "ragdoll"
            if old.shares_frames(entry.start, entry.end) and reaches_out and is_gone:
                notes.append(f"{old} could not be replaced in part, so all of it was taken off")
            elif old.shares_frames(entry.start, entry.end) and old.kind == "ragdoll" != self.kind:
                first, last = max(old.start, entry.start), min(old.end, entry.end)
                notes.append(f"The ragdoll was taken off frames {first:g} to {last:g}. Press Ragdoll to simulate again")
        return notes

    def _write(self, view: ActionView, record: Record, entry: Bake, name: str, bones: list[str]) -> str:
        obj, label, tweaking, before = self.obj, LABELS[self.kind], nla.tweaked(self.obj), records.shown(self.obj)
        name = (
            name
            or self.recipe.name * view.is_blank
            or (f"{obj.name} {ACTION_NAMES[self.kind]}" if view.is_blank else "")
        )
        self.notes += commit.write_keys(view, record, label, name)
        kept = self._mend(entry) if self.stretch else entry
        is_new = self.recipe.delivery.output == "ACTION"  # the keys that it was made from stay behind
        if self.kind not in ("retarget", "ragdoll") and not is_new:
            source = record if view is self.view else edits.review(self.view, handles=False)
            kept.inputs = snapshot.read(self.view, source, self.scene, kept, bones)
        influence = nla.influence_keys(self.strips[0]) if self.strips else fcurves.NO_KEYS
        self.notes += commit.remove_strips(obj, self.strips)
        if self.recipe.delivery.output == "NLA" or self.is_over_strips or (view.is_blank and nla.tweaked(obj)):
            strip = nla.push(obj, view.action, view.slot, nla.source(obj) or nla.tweaked(obj), tweaking is not None)
            fcurves.write(strip.fcurves.find("influence"), influence)
        elif view.is_blank:
            _assign(obj, view, record)
        footprints.follow(obj, self.scene, kept, entry.start, entry.end)
        records.save(view.action, view.handle, record)
        bone_map.store(obj, self.mapped)
        if not self.is_fresh and any("run" in each.arguments for each in (entry, *self.replaced)) and not is_new:
            self.notes += thrown_objects.give_back(obj, before, label)
        return str(view.action.name)

    def _mend(self, entry: Bake) -> Bake:
        """Make one bake again of the new stretch and of what is left on either side of it."""
        assert self.stretch is not None
        old = self.stretch.bake
        start, end = min(old.start, entry.start), max(old.end, entry.end)
        start, end = (entry.start if self.start <= old.start else start), (entry.end if self.end >= old.end else end)
        whole = replace(
            old,
            start=start,
            end=end,
            footprints=footprints.mended(old.footprints, entry.footprints, entry.start, entry.end, start, end),
            path=sorted(
                [*entry.path, *(each for each in old.path if not entry.path or not entry.start <= each[0] <= entry.end)]
            ),
        )
        self.record.bakes = [
            whole,
            *(each for each in self.record.bakes if each.kind != old.kind or each.start < start or each.end > end),
        ]
        return whole


def _changed_paths(before: list[tuple[Any, str, Any]], after: list[tuple[Any, str, Any]]) -> list[str]:
    """The data paths of the written properties whose values differ."""
    was = {owner.path_from_id(attribute): values for owner, attribute, values in before}
    now = {owner.path_from_id(attribute): values for owner, attribute, values in after}
    return [path for path, values in now.items() if path not in was or np.abs(values - was[path]).max() > 1e-5]


def _assign(obj: bpy.types.Object, view: ActionView, record: Record) -> None:
    """Make the view's action the active one, and note the one before, for Clear to bring back."""
    animation = obj.animation_data or obj.animation_data_create()
    previous, slot = animation.action, animation.action_slot
    if previous and previous.is_editable and previous.users == 1:
        previous.use_fake_user = True  # or Blender would drop it on saving, once the new action is gone
    animation.action = view.action
    animation.action_slot = view.slot
    record.previous_action, record.previous_slot = previous, slot.identifier if slot else ""
