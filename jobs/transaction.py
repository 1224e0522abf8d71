"""A BakeTransaction shows one rig without the bake that a job is to replace, and then writes the new one.

Nothing changes until the step that `prepare` returns is run.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ..character import bone_map
from ..character.character import read_character
from ..character.evaluator import RigEvaluator, stand_in
from ..character.reader import ShotReader
from ..character.shot import Manner, Shot, SolvedChannels
from ..keyframes import bake, fcurves, nla, records, unbake
from ..keyframes.action import ActionView
from ..keyframes.recipe import Recipe
from ..keyframes.records import Bake, Record
from ..motion.errors import FootfallError
from ..retarget.controls import parts
from ..scene import footprints
from . import aiming, verify
from .update import snapshot

LABELS = {"inbetween": "In-between", "follow_path": "Path", "ragdoll": "Ragdoll", "fix_feet": "Fixed Feet"}


@dataclass(frozen=True, eq=False)
class Span:
    """The part of a bake that is to be made again."""

    bake: Bake
    start: float
    end: float
    sheet: ActionView


def source_sheet(obj: bpy.types.Object) -> ActionView:
    """The curves with the animator's key poses, even while a strip of Footfall's plays above them."""
    keys = nla.source(obj)
    return ActionView(obj, keys, blank=keys is None and nla.is_ours(nla.tweaked(obj)))


class BakeTransaction:
    def __init__(
        self,
        obj: bpy.types.Object,
        scene: bpy.types.Scene,
        kind: str,
        recipe: Recipe,
        stretch: Span | None = None,
    ) -> None:
        """A retarget's desk starts with a blank action, unless it has a stretch."""
        bake.refuse_if_uneditable(obj)
        self.obj, self.scene, self.kind, self.recipe, self.stretch = obj, scene, kind, recipe, stretch
        self.start, self.end = (stretch.start, stretch.end) if stretch else recipe.span
        self.found, self.notes, delivery = bone_map.analyse(obj), list[str](), recipe.delivery
        if not delivery.parts or ("LEGS" not in delivery.parts and delivery.root_motion != "HIPS"):
            raise FootfallError("Parts must include the legs for root motion, and at least one part otherwise.")
        modes = (*(obj.pose.bones[name].rotation_mode for name in self.found.bones.names), obj.rotation_mode)
        units = scene.unit_settings
        self.manner = Manner(delivery, modes, 1.0 if units.system == "NONE" else units.scale_length)
        self.is_fresh = kind == "retarget" and stretch is None
        self.strips = [] if self.is_fresh else self._replaced_strips()
        if stretch:
            self.sheet = stretch.sheet
            self.sheet.narrow(self.start, self.end)
        elif self.is_fresh or (kind in records.MODIFIERS and nla.own_strips(obj)):
            self.sheet = ActionView(obj, blank=True)
        else:
            self.sheet = source_sheet(obj)
        if delivery.output == "KEYS":
            self.sheet.refuse_if_blended()
        self.undo(keep_edges=True)

    def _replaced_strips(self) -> list[bpy.types.NlaStrip]:
        """Those of its own kind in the range, and those above them that were made from them."""
        found: list[bpy.types.NlaStrip] = []
        for strip in nla.own_strips(self.obj):
            kinds = {each.kind for each in records.load(strip.action).bakes}
            akin = kinds & set(records.family(self.kind)) or (
                kinds & set(records.MODIFIERS) and (found or self.kind in records.GENERATORS)
            )
            found += [strip] if akin and strip.frame_start < self.end and strip.frame_end > self.start else []
        return found

    def undo(self, keep_edges: bool) -> None:
        self.record, self.undone = records.load(self.sheet.action), unbake.Tables()
        before, paths = list(self.record.bakes), None
        if (
            before
            and self.kind not in records.MODIFIERS
            and (self.kind == "retarget" or not self.recipe.delivery.is_whole)
        ):
            paths = self._paths()
        kinds = records.family(self.kind)
        self.undone = unbake.without(self.sheet, self.record, kinds, self.start, self.end, keep_edges, paths)
        self.replaced = [each for each in before if not any(each is other for other in self.record.bakes)]
        self.replaced += [each for strip in self.strips for each in records.load(strip.action).bakes]

    def _paths(self) -> set[str]:
        """Of the properties that the chosen parts are posed by."""
        with self.stand_in() as copy:
            character = read_character(copy, self.found, max(self.start, self.scene.frame_start))[0]
        chosen = parts.bones(character.stage.figure, character.controls, frozenset(self.recipe.delivery.parts))
        bones = [self.obj.pose.bones[self.found.bones.names[bone]] for bone in chosen]
        return {bone.path_from_id(name) for bone in bones for name in ("location", fcurves.rotation_property(bone))}

    @contextmanager
    def stand_in(self, undone: bool = True) -> Iterator[RigEvaluator]:
        with stand_in(self.obj, self.scene) as copy:
            if not self.is_fresh:
                copy.take(self.sheet, self.undone if undone else {}, self.record, self.strips)
            elif self.recipe.delivery.is_whole or self.recipe.delivery.output == "KEYS":
                copy.without_action()
            yield copy

    def reader(self, copy: RigEvaluator) -> ShotReader:
        return ShotReader(copy, self.found, self.start, self.manner)

    def prepare(
        self, shot: Shot, made: SolvedChannels, name: str = "", path: Any = (), **arguments: Any
    ) -> Callable[[], str]:
        """Check the motion and work out the keys. Returns the step that writes them, and names their action."""
        obj, figure = self.obj, shot.character.stage.figure
        made = aiming.on_target(self.stand_in, shot, made)
        self.notes += made.notes
        self.notes += verify.check(
            obj, self.stand_in, shot.character.rig, figure, shot.times, made.channels, made.goal, made.skipped
        )
        entry = Bake(
            self.kind, 0, float(shot.times[0]), float(shot.times[-1]), arguments, made.footprints, path=list(path)
        )
        entry.arguments["recipe"] = self.recipe.stored()
        entry.made_action = any(each.made_action for each in self.replaced)
        if "LEGS" not in self.recipe.delivery.parts:
            entry.footprints = [
                one for each in self.replaced for one in each.footprints if entry.start <= one["start"] <= entry.end
            ]
        apart = self.is_fresh or self.recipe.delivery.output == "NLA"
        sheet, record, undone = (
            (ActionView(obj, blank=True), Record(), {}) if apart else (self.sheet, self.record, self.undone)
        )
        if sheet.is_borrowed:
            self.notes.append(f'The action "{sheet.action.name}" is linked or shared, so "{obj.name}" has a copy of it')
        write_keys = bake.prepare(sheet, shot.keying(obj, made), entry, record, undone, self.notes)

        def write() -> str:
            tweaking = nla.tweaked(obj) is not None
            if sheet.is_blank:
                entry.made_action = sheet.own(name or f"{obj.name} {LABELS[self.kind]}")
            write_keys()
            kept = self._mend(entry) if self.stretch else entry
            if self.kind != "retarget" and self.kind != "ragdoll":
                kept.inputs = snapshot.read(self.sheet, self.scene, kept, snapshot.watched(shot.character))
            nla.remove(obj, self.strips)
            if self.recipe.delivery.output == "NLA" or (sheet.is_blank and nla.tweaked(obj)):
                nla.push(obj, sheet.action, sheet.slot, nla.source(obj) or nla.tweaked(obj), tweaking)
            elif sheet.is_blank:
                entry.previous_action, entry.previous_slot = _assign(obj, sheet)
            footprints.follow(obj, self.scene, kept, entry.start, entry.end)
            records.save(sheet.action, record)
            bone_map.store(obj, self.found)
            return str(sheet.action.name)

        return write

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
        pieces = [
            each
            for each in self.record.bakes
            if each.kind == old.kind and each.slot == entry.slot and start <= each.start and each.end <= end
        ]
        self.record.bakes = [whole, *(each for each in self.record.bakes if not any(each is piece for piece in pieces))]
        return whole


def _assign(obj: bpy.types.Object, sheet: ActionView) -> tuple[str, str]:
    """Make the sheet's action the active one, and name the one before and its slot."""
    animation = obj.animation_data or obj.animation_data_create()
    previous, slot = animation.action, animation.action_slot
    if previous and previous.is_editable and previous.users == 1:
        previous.use_fake_user = True  # or Blender would drop it on saving
    animation.action = sheet.action
    animation.action_slot = sheet.slot
    return previous.name if previous else "", slot.identifier if slot else ""
