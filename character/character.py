"""What every operator needs to know about the rig that it is to animate, and the way from a result to its channels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..motion.skeleton import Clip, Poses
from ..pipeline import Result
from ..retarget.controls import writer
from ..retarget.controls.correction import Correction
from ..retarget.controls.discover import Controls
from ..retarget.controls.rig import Rig
from ..retarget.controls.writer import Channels, KeyedChannels
from ..retarget.figure import Figure
from ..robots import writer as hinge_writer
from ..robots.figure import Hinges
from ..solver import projection
from . import armature, robot, skin
from .bone_map import MappedRig
from .driving import controls as control_finder
from .driving.empties import KeyedEmpty
from .evaluator import Frames, RigEvaluator
from .space import MotionSpace, motion_space

FOOT = 0.25  # standard metres


@dataclass(frozen=True, eq=False)
class Character:
    rig: Rig
    controls: Controls
    space: MotionSpace
    rotation_modes: tuple[str, ...]  # each bone's, and then the object's
    unit: float  # metres to a unit of the world
    empties: tuple[KeyedEmpty, ...] = ()  # that its IK aims at, and that are keyed with it

    def without_fingers(self) -> "Character":
        figure = self.space.figure.without_fingers()
        controls = self.controls.of_first(len(figure.bones))
        return replace(self, controls=controls, space=replace(self.space, figure=figure))

    def resampled(self, result: Result, model_times: Array) -> Clip:
        body = self.space.figure.body
        return projection.onto_proxies(
            projection.resampled(result.clip, body, model_times), body, result.proxies, model_times
        )

    def channels(
        self,
        clip: Clip,
        base: Frames,
        pins: KeyedChannels,
        skipped: Iterable[int] = (),
        held: dict[int, Array] | None = None,
        frames: Array | None = None,
        correction: Correction | None = None,
    ) -> tuple[Channels, Poses]:
        """The controls' values on each frame, and the joints' poses that they are meant to give.

        A robot's speed limits need the scene `frames`, unless the clip is at 30 a second.
        """
        if isinstance(self.controls, Hinges):
            rig, placed = (self.rig, self.space.figure, self.controls), self.space.placed(base.world)
            return hinge_writer.write(*rig, clip.poses, placed, base.rig, pins, set(skipped), held or {}, frames)
        goal = self.space.goal(clip, base.world)
        figure, skipped = self.space.figure, {*skipped, *self.controls.held}
        aim = correction.aim(goal, figure.body) if correction else goal
        written = writer.write(self.rig, figure, self.controls, base.rig, pins, aim, skipped, held or {})
        return replace(written, empties=self.empties_for(aim, skipped)), goal

    def empties_for(self, goal: Poses, skipped: set[int]) -> dict[str, Array]:
        moved = (each for each in self.empties if each.empty.top not in skipped)
        return {each.empty.name: each.matrices(self.space.figure, goal) for each in moved}

    def footprints(self, result: Result, model_times: Array, times: Array) -> list[dict[str, Any]]:
        """For the bake record: in scene frames and world space."""
        return [
            {
                "foot": each.foot,
                "start": round(float(np.interp(each.start, model_times, times)), 2),
                "end": round(float(np.interp(each.stop - 1, model_times, times)), 2),
                "heading": round(each.heading * float(self.space.mirror[0]), 3),
                "length": round(FOOT * self.space.metre, 5),
                "place": self.space.to_world(np.array(each.place)).round(5).tolist(),
            }
            for each in result.footprints
            if each.stop > model_times[0] and each.start <= model_times[-1]
        ]


def no_pins(base: Frames) -> KeyedChannels:
    """For a bake that has no keys to meet. The one frame in `base` still shows where the poles belong."""
    none = np.zeros(base.rig.scales.shape, bool)
    return KeyedChannels(np.zeros(1, int), base.rig, none, none)


def read_character(
    evaluator: RigEvaluator, mapped: MappedRig, frame: float, fingers: bool = False
) -> tuple[Character, Frames]:
    """The rig as it is on one frame, which also settles whether each limb is in IK or FK."""
    first = evaluator.sample(np.array([frame]))
    rig = armature.read_rig(evaluator.current(), mapped.bones)
    space = motion_space(mapped.figure if fingers else mapped.figure.without_fingers(), first, evaluator.name)
    controls: Controls
    if robot.is_robot(evaluator.original):
        controls = robot.hinges(evaluator, rig.bones)
    else:
        rig, controls = control_finder.find(evaluator, mapped, rig, space.figure, first.rig)
        controls = _with_empties(evaluator, rig, space.figure, controls)
    # A bone that the pose has scaled or slid stays so, as only rotations are baked. Controls may stretch and recover.
    figure, skeleton = space.figure, space.figure.skeleton
    plain = [
        controls.turns.get(parent) == figure.bones[parent] and joint not in controls.placed
        for joint, parent in enumerate(skeleton.parents)
    ]
    offsets = np.where(np.array(plain)[:, None], np.asarray(space.read(first).offsets)[0], skeleton.offsets)
    figure = skin.with_volume(figure.with_offsets(offsets), evaluator.original, mapped)
    modes = (
        *(evaluator.original.pose.bones[name].rotation_mode for name in mapped.bones.names),
        evaluator.original.rotation_mode,
    )
    empties = keyed_empties(evaluator, figure, np.array([frame]), no_pins(first))
    space = replace(space, figure=figure, vehicle=evaluator.vehicle)
    return Character(rig, controls, space, modes, evaluator.unit, empties), first


def keyed_empties(
    evaluator: RigEvaluator, figure: Figure, frames: Array, pins: KeyedChannels
) -> tuple[KeyedEmpty, ...]:
    """As they are on the scene `frames` of the keys."""
    sampled = evaluator.sample_empties(frames).items()
    return tuple(KeyedEmpty.of(each, figure, pins.rows, pins.rig, matrices) for each, matrices in sampled)


def _with_empties(evaluator: RigEvaluator, rig: Rig, figure: Figure, controls: Controls) -> Controls:
    """A limb whose Empties are keyed with the rig is not held by them. No other leg may be."""
    keyed = (each.limb(figure).joints for each in evaluator.empties if each.top in controls.ik)
    held = controls.held.difference(*keyed)
    for leg in (each for each in figure.body.legs if each.end in held):
        wired = rig.wiring(figure.bones[list(leg.joints)])
        bone, solver = next(
            (bone, each) for bone in wired for each in rig.constraints[bone] if each.outside and each.kind == "IK"
        )
        raise FootfallError(
            f'The IK constraint "{solver.name}" on the bone "{rig.bones.names[bone]}" follows the object '
            f'"{solver.outside}", which cannot be keyed here. Give it a bone of the rig as its target.'
        )
    return replace(controls, held=held)
