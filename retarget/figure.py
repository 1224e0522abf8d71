"""A Figure is a rig as measured: its body bones, at the standard size, with a T-pose for a rest pose."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z
from ..motion.body import Body
from ..motion.skeleton import Clip, Poses, Skeleton


@dataclass(frozen=True, eq=False)
class Figure:
    """Joints are named for roles. Between hips, chest and head come spine.N and neck.N; fingers are as index.0.L."""

    body: Body
    bones: Array  # (joints,): each joint's bone, or -1 where the rig has no hand or foot
    align: Array  # (joints, 4): a bone's rotation is its joint's rotation times this
    scale: float  # rig units to a standard metre
    facing: Array  # turns the T-pose's axes to the standing rig's, in its own space
    ground: Array  # a point under the soles of the rest pose, in the rig's own space
    spine: tuple[tuple[int, float], ...]  # (joint, share of the way from hips to chest), hips first
    neck: tuple[tuple[int, float], ...]  # the same from chest to head, chest first
    tail: tuple[tuple[int, float], ...] = ((0, 0.0),)  # the same from hips to the tail's end
    carriage: Array | None = None  # (joints, 4): how it holds each joint, beyond the way that a person does

    @property
    def skeleton(self) -> Skeleton:
        return self.body.skeleton

    @property
    def up(self) -> Array:
        return quat.rotate(self.facing, Z)

    @property
    def fingers(self) -> range:
        return self.body.fingers

    def without_fingers(self) -> "Figure":
        kept = slice(self.fingers.start)
        body, carriage = self.body.without_fingers(), None if self.carriage is None else self.carriage[kept]
        return replace(self, body=body, bones=self.bones[kept], align=self.align[kept], carriage=carriage)

    def with_offsets(self, offsets: Array) -> "Figure":
        return replace(self, body=replace(self.body, skeleton=replace(self.skeleton, offsets=offsets)))

    def read(self, poses: Poses) -> Clip:
        """The figure's motion, from world-space poses of all of the rig's bones."""
        skeleton = self.skeleton
        world = quat.mul(poses.rotations[:, self.bones], quat.inv(self.align))
        positions = poses.positions[:, self.bones] / self.scale
        for joint in np.flatnonzero(self.bones < 0):
            parent = skeleton.parents[joint]
            world[:, joint] = world[:, parent]
            positions[:, joint] = positions[:, parent] + quat.rotate(world[:, parent], skeleton.offsets[joint])
        offsets = quat.rotate(quat.inv(world[:, skeleton.parents]), positions - positions[:, skeleton.parents])
        offsets[:, 0] = 0
        return Clip.from_world(skeleton, world, positions[:, 0], offsets=offsets)

    def bone_poses(self, clip: Clip) -> Poses:
        """World-space poses of each joint's bone."""
        return Poses(quat.mul(clip.poses.rotations, self.align), clip.poses.positions * self.scale)
