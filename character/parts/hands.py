"""Find the fingers that the animator has left alone, and work out their channels from the body's motion."""

from dataclasses import dataclass

import numpy as np

from ...keyframes import fcurves, stamps
from ...keyframes.bulk import gather
from ...keyframes.fcurves import SAME_FRAME
from ...keyframes.frames import among
from ...motion import quat
from ...motion.arrays import Array, freedom, interpolate, smoothstep
from ...motion.hands import fingers, grips
from ...motion.skeleton import Clip
from ...pipeline import Result
from ..character import Character, no_pins
from ..evaluator import Frames, RigEvaluator
from ..key_poses import KeyedFrames

JOINING = 8  # model frames over which fingers fade to the pose that they have beyond the range


@dataclass(frozen=True, eq=False)
class Hands:
    character: Character  # with its fingers
    ends: Frames  # the rig on the first and last frames
    free: list[int]  # the joints to write
    joins: tuple[bool, bool]  # whether there is animation before the range, and after it
    # If something is to be gripped: the other fingers' controls, with their rotations and flags for their keys.
    taken: dict[int, tuple[Array, Array]]

    def channels(self, result: Result, model_times: Array, loop: bool) -> dict[int, Array]:
        """The rotation of each free finger's control on each frame."""
        figure, first = self.character.space.figure, self.character.space.read(self.ends[:1])
        body, start = figure.body, figure.fingers.start
        angles = fingers.following(body, result.clip.poses, result.request.dial("life"), result.request.surface)
        angles = interpolate(np.arange(len(angles)), angles, model_times)
        if loop:
            angles[:] += np.linspace(0, 1, len(angles))[:, None] * (angles[0] - angles[-1])
        rotations = np.repeat(first.rotations, len(angles), 0)
        rest = self._at_rest()[start:]
        rotations[:, start:] = fingers.curled(body, fingers.with_thumbs_in(body, rest), angles)
        wide, gripping = fingers.curled(body, rest, np.full(len(rest), grips.WIDE)), dict[int, Array]()
        for grip in result.request.grips:
            busy, shut = grips.shares(grip, model_times)
            for joint, closed in (each for grasp in grip.grasps for each in grips.closed(body, rest, grasp).items()):
                rotations[:, joint] = quat.slerp(
                    rotations[:, joint], quat.slerp(wide[joint - start], closed, shut), busy
                )
                gripping[joint] = np.maximum(gripping.get(joint, 0), busy)
        clip = Clip(figure.skeleton, rotations, np.repeat(first.root, len(angles), 0))
        skipped = set(range(len(figure.bones))) - {*self.free, *gripping}
        written = self.character.channels(clip, self.ends[:1], no_pins(self.ends[:1]), skipped)[0].rotations
        for end in (end for end in (0, -1) if self.joins[end]):
            share = 1 - smoothstep(np.abs(model_times - model_times[end]) / JOINING)
            for bone, values in written.items():
                written[bone] = quat.slerp(values, self.ends.rig.channels.rotations[end, bone], share)
        # A finger of the animator's grips too, between its keys.
        for joint in gripping.keys() - set(self.free):
            if (bone := self.character.controls.turns.get(joint, -1)) in written and bone in self.taken:
                own, keyed = self.taken[bone]
                written[bone] = quat.slerp(own, written[bone], gripping[joint] * freedom(keyed, JOINING))
        return written

    def _at_rest(self) -> Array:
        figure, bones = self.character.space.figure, self.character.rig.bones
        return figure.skeleton.to_local(quat.mul(bones.rotations[figure.bones], quat.inv(figure.align))[None])[0]


def read(
    evaluator: RigEvaluator, character: Character, keyed: KeyedFrames, times: Array, grips_things: bool
) -> Hands | None:
    """A finger is the animator's if any of its bones has their keys, other motion in the range, or a pose."""
    figure, obj, turns = character.space.figure, evaluator.object, character.controls.turns
    if figure.body.is_animal or not figure.fingers:
        return None
    ends, curves, names = evaluator.sample(times[[0, -1]]), fcurves.fcurves(obj), character.rig.bones.names

    def is_taken(bone: int) -> bool:
        if not len(frames := keyed.rotations.get(bone, np.zeros(0))):
            return bool(np.abs(ends.rig.channels.rotations[:, bone, 1:]).max() > 1e-3)
        posed = obj.pose.bones[names[bone]]
        own = filter(None, map(curves.get, fcurves.addresses(posed, fcurves.rotation_property(posed))))
        amplitudes = np.concatenate([gather(each.keyframe_points, "amplitude") for each in own])
        is_inside = (frames > times[0] + SAME_FRAME) & (frames < times[-1] - SAME_FRAME)
        return bool(is_inside.any() or not stamps.is_stamped(amplitudes.view([("amplitude", np.float32)])).all())

    def finger(joint: int) -> list[str]:
        return figure.skeleton.names[joint].split(".")[::2]

    joints = [joint for joint in figure.fingers if joint in turns]
    taken = [finger(joint) for joint in joints if is_taken(turns[joint])]
    free = [joint for joint in joints if finger(joint) not in taken]
    every = keyed.of({*keyed.rotations, *keyed.locations})
    joins = bool((every < times[0] - SAME_FRAME).any()), bool((every > times[-1] + SAME_FRAME).any())
    others = {}
    if grips_things and (bones := [turns[joint] for joint in joints if joint not in free]):
        own = evaluator.sample(times).rig.channels.rotations
        others = {bone: (own[:, bone], among(times, keyed.rotations.get(bone, np.zeros(0)))) for bone in bones}
    return Hands(character, ends, free, joins, others) if free or others else None
