"""Aim beside a goal by as much as the rig was seen to miss it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, cross, dot, norm, reject, unit
from ...motion.body import Body, Limb
from ...motion.skeleton import Poses

STRAIGHT = 0.05  # of a limb's first bone


@dataclass(frozen=True, eq=False)
class Correction:
    turns: Array  # (frames, joints, 4), in the armature's space
    shifts: Array  # (frames, joints, 3); only those of the hips and of the limbs' ends count

    @classmethod
    def none(cls, goal: Poses) -> "Correction":
        return cls(quat.identity(*goal.rotations.shape[:2]), np.zeros_like(goal.positions))

    def after(self, goal: Poses, got: Poses, joints: Iterable[int]) -> "Correction":
        """This one gave `got`. The next makes up for what these joints still miss."""
        turns, shifts, chosen = self.turns.copy(), self.shifts.copy(), list(joints)
        missed = quat.mul(goal.rotations[:, chosen], quat.inv(got.rotations[:, chosen]))
        turns[:, chosen] = quat.mul(missed, turns[:, chosen])
        shifts[:, chosen] += goal.positions[:, chosen] - got.positions[:, chosen]
        return Correction(turns, shifts)

    def swivelled(self, goal: Poses, got: Poses, limbs: Iterable[Limb]) -> "Correction":
        """The next also turns these limbs about the line to their ends, by what their knees or elbows miss."""
        turns = self.turns.copy()
        for limb in limbs:
            root, middle = limb.joints[:2]
            axis = unit(goal.positions[:, limb.end] - goal.positions[:, root])
            wanted, now = (reject(each.positions[:, middle] - each.positions[:, root], axis) for each in (goal, got))
            # A limb that is nearly straight does not show its plane.
            slack = (STRAIGHT * norm(goal.positions[:, middle] - goal.positions[:, root])) ** 2
            angle = np.arctan2(dot(cross(now, wanted), axis), np.abs(dot(now, wanted)) + slack)
            inner = list(limb.joints[:-1])
            turns[:, inner] = quat.mul(quat.from_axis_angle(axis, angle)[:, None], turns[:, inner])
        return Correction(turns, self.shifts)

    def aim(self, goal: Poses, body: Body) -> Poses:
        world, positions = quat.mul(self.turns, goal.rotations), goal.positions.copy()
        positions[:, 0] += self.shifts[:, 0]
        for limb in (each for each in (*body.legs, *body.arms) if self.shifts[:, each.end].any()):
            chain, end = list(limb.joints), goal.positions[:, limb.end] + self.shifts[:, limb.end]
            links = quat.rotate(quat.inv(goal.rotations[:, chain[:-1]]), np.diff(positions[:, chain], axis=1))
            positions[:, chain[1:]] = positions[:, chain[:1]] + quat.rotate(world[:, chain[:-1]], links).cumsum(1)
            ik.reach(world, positions, limb.joints, limb.hinge, end)
            positions[:, chain[1:]] = positions[:, chain[:1]] + quat.rotate(world[:, chain[:-1]], links).cumsum(1)
            positions[:, limb.end] = end  # an IK control goes there even if the limb is too short
        return Poses(world, positions)
