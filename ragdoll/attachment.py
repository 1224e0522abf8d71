"""How a rig's joints ride on the simulated segments. This keeps its build, and joints that the body lacks."""

from dataclasses import dataclass

import numpy as np

from ..motion import ik, quat
from ..motion.arrays import Array, smoothstep
from ..motion.skeleton import Clip, Poses
from ..retarget.figure import Figure
from .simulator.body import CHEST, FEET, HEAD, PELVIS, SKELETON

EASING = 12  # frames in which one plan's attachment gives way to the next's
_ANCHORS = [PELVIS, *FEET]


@dataclass(frozen=True, eq=False)
class Attachment:
    turns: Array  # (frames, joints, 4): each joint's rotation in its segment's frame
    shifts: Array  # (frames, 3, 3): the root's place in the pelvis, and each ankle's in its foot

    def __getitem__(self, frames: slice) -> "Attachment":
        return Attachment(self.turns[frames], self.shifts[frames])

    def go_on_with(self, frame: int, new: "Attachment") -> None:
        """Replace everything from `frame` on, with no jump there."""
        left = 1 - smoothstep(np.arange(min(EASING, len(new.turns))) / EASING)
        turn, shift = quat.mul(self.turns[frame], quat.inv(new.turns[0])), self.shifts[frame] - new.shifts[0]
        self.turns[frame:], self.shifts[frame:] = new.turns, new.shifts
        easing = slice(frame, frame + len(left))
        self.turns[easing] = quat.mul(quat.slerp(quat.IDENTITY, turn, left[:, None]), self.turns[easing])
        self.shifts[easing] += left[:, None, None] * shift


def _carriers(figure: Figure, segments: Array) -> Array:
    """For each of the figure's joints, the rotation that carries it. Spine and neck share their bend out."""
    names, own = figure.skeleton.names, [PELVIS]
    for name, parent in zip(names[1:], figure.skeleton.parents[1:]):
        own.append(SKELETON.index(name) if name in SKELETON.names else CHEST if "clavicle" in name else own[parent])
    carriers = segments[:, own]
    for chain, lower, upper in ((figure.spine, PELVIS, CHEST), (figure.neck[1:], CHEST, HEAD)):
        for joint, share in chain:
            carriers[:, joint] = quat.slerp(segments[:, lower], segments[:, upper], share)
    return carriers


def _ends(figure: Figure, clip: Clip) -> Array:
    return clip.poses.positions[:, [0, *(leg.end for leg in figure.body.legs)]]


def measure(figure: Figure, clip: Clip, segments: Poses) -> Attachment:
    """From a clip on the figure, and the body's segments as they are fitted to that clip."""
    turns = quat.mul(quat.inv(_carriers(figure, segments.rotations)), clip.poses.rotations)
    offsets = _ends(figure, clip) - segments.positions[:, _ANCHORS]
    return Attachment(turns, quat.rotate(quat.inv(segments.rotations[:, _ANCHORS]), offsets))


def carry(figure: Figure, attachment: Attachment, segments: Poses) -> Clip:
    """The figure's motion, given the segments'."""
    world = quat.mul(_carriers(figure, segments.rotations), attachment.turns)
    ends = segments.positions[:, _ANCHORS] + quat.rotate(segments.rotations[:, _ANCHORS], attachment.shifts)
    return with_ankles(figure, world, ends)


def with_ankles(figure: Figure, world: Array, ends: Array) -> Clip:
    """From world rotations, and the places of the root and the ankles."""
    positions = figure.skeleton.place(world, ends[:, 0])
    for number, leg in enumerate(figure.body.legs, 1):
        ik.reach(world, positions, leg.joints, leg.hinge, ends[:, number])
    return Clip.from_world(figure.skeleton, world, ends[:, 0])


def mixed(figure: Figure, first: Clip, second: Clip, share: Array) -> Clip:
    """`share` of the way from one clip to the other on each frame. The ankles go in straight lines."""
    world = quat.slerp(first.poses.rotations, second.poses.rotations, share[:, None])
    ends = _ends(figure, first)
    return with_ankles(figure, world, ends + share[:, None, None] * (_ends(figure, second) - ends))
