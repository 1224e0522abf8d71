"""Make a new action stand alone: it keys every channel that its motion depends on, even those that keep still."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

import bpy
import numpy as np

from ...character import resting
from ...character.character import Character
from ...character.evaluator import RigEvaluator
from ...keyframes import fcurves, nla, stamps
from ...keyframes.action import ActionView
from ...keyframes.bake import Keying
from ...keyframes.records import Bake, CurveNote, Record
from ...keyframes.splice import Shape
from ...motion.arrays import Array
from ...motion.rotation_modes import rotations_of
from ...retarget.controls.rebase import root_bone


class NewAction:
    """One of these serves all the actions that a job makes for a rig."""

    def __init__(self, obj: bpy.types.Object) -> None:
        self.obj, self.transforms, self.left_over = obj, resting.transforms(obj), resting.left_over(obj)
        self.animated, self.baked = set[str](), set[str]()  # by the rig's other actions, and by Footfall's clips
        for bag, record in resting.channelbags(obj):
            self.animated |= (paths := {curve.data_path for curve in bag.fcurves})
            self.baked |= paths if record.made_action else set()
        tracks = nla.tracks(obj) if obj.animation_data and obj.animation_data.use_nla else []
        strips = [strip for track in tracks if not track.mute for strip in track.strips if not strip.mute]
        bags = filter(None, (fcurves.bag_of(each.action, each.action_slot) for each in strips))
        others = [*(curve for bag in bags for curve in bag.fcurves), *getattr(obj.animation_data, "drivers", ())]
        self.not_ours = {curve.data_path for curve in others}

    def reset(self, evaluator: RigEvaluator) -> None:
        """Take what the playhead has left out of the stand-in."""
        resting.put(evaluator.object, self.left_over)

    def completed(
        self,
        keying: Keying,
        record: Record,
        character: Character,
        evaluate: Callable[[], AbstractContextManager[RigEvaluator]],
        scales: dict[int, Array],
    ) -> Keying:
        """The keying with the bones' `scales`, the source action's other curves, and the channels to be held.

        The record is told where each of its channels rests.
        """
        names, times = character.rig.bones.names, keying.times
        written = [*keying.written, *((self.obj.pose.bones[names[bone]], "scale", own) for bone, own in scales.items())]
        with evaluate() as evaluator:
            evaluator.sample(times[:1])
            curves, paths = fcurves.fcurves(evaluator.object), [owner.path_from_id(name) for owner, name, _ in written]
            wanted = ({path for path, _ in curves} | self._held(character) - self.not_ours) - set(paths)
            for path in (*paths, *(each for each in self.transforms if each in wanted)):
                first = np.array(evaluator.current().path_resolve(path), float)
                record.notes |= {(path, index): CurveNote(value) for index, value in enumerate(first.tolist())}
                if path in wanted:
                    (owner, attribute), values = self.transforms[path], np.tile(first, (len(times), 1))
                    for index in (each for each in range(len(first)) if (path, each) in curves):
                        if not fcurves.is_muted(curve := curves[path, index]):
                            values[:, index] = [curve.evaluate(frame) for frame in times]
                    is_turn = attribute.startswith("rotation")
                    written.append((owner, attribute, rotations_of(values, owner.rotation_mode) if is_turn else values))
        shapes = keying.shapes
        if shapes:
            added = shapes[0] if shapes[0].stepped else Shape(np.ones(len(times), bool), False)
            shapes = [*shapes, *[added] * (len(written) - len(shapes))]
        return replace(keying, written=written, shapes=shapes)

    def _held(self, character: Character) -> set[str]:
        """The root's place, what Footfall's other clips key, and what any other action keys of the body's chain."""
        rig, controls, bones = character.rig, character.controls, self.obj.pose.bones
        ends = [*character.space.figure.bones, *(bone for ik in controls.ik.values() for bone in (ik.target, ik.pole))]
        owners = {self.obj, *(bones[rig.bones.names[each]] for end in ends if end >= 0 for each in rig.sources(end))}
        root = None if (number := root_bone(rig, controls)) is None else bones[rig.bones.names[number]]
        return {
            path
            for path, (owner, attribute) in self.transforms.items()
            if path in self.baked
            or (path in self.animated and owner in owners)
            or (owner == root and attribute != "scale")
        }


def hold(view: ActionView, record: Record, keying: Keying, entry: Bake) -> None:
    """Key the two ends of each channel that a bake has left without keys, as it never leaves its resting value."""
    stamp, ends = stamps.Stamp(entry.kind, entry.run, keying.handles, entry.layer), np.unique(keying.times[[0, -1]])
    for owner, name, _ in keying.written:
        for address, value in zip(fcurves.addresses(owner, name), getattr(owner, name)):
            if not len(view.outline(address)) and not len(view.read(address)):
                note = record.notes.setdefault(address, CurveNote(value))
                view.revise(address, stamps.new_keys(ends, np.full(len(ends), note.resting), stamp))
