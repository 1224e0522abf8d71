"""What every operator needs to know about the rig that it is to animate, and the way from a result to its channels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..motion.arrays import Array
from ..motion.skeleton import Clip, Poses
from ..pipeline import Result
from ..retarget.controls import writer
from ..retarget.controls.correction import Correction
from ..retarget.controls.discover import Controls
from ..retarget.controls.rig import Rig
from ..retarget.controls.writer import Channels, KeyedChannels
from ..robots import writer as hinge_writer
from ..robots.figure import Hinges
from ..solver import projection
from . import armature, robot, skin
from . import controls as control_finder
from .bone_map import MappedRig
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
        return writer.write(self.rig, figure, self.controls, base.rig, pins, aim, skipped, held or {}), goal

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
    return Character(
        rig, controls, replace(space, figure=figure, vehicle=evaluator.vehicle), modes, evaluator.unit
    ), first
