"""Empties that a rig's IK aims at in place of control bones, and where they go for a motion."""

from dataclasses import dataclass

import bpy
import numpy as np

from ...motion import quat
from ...motion.arrays import Array, interpolate, norm
from ...motion.body import Limb
from ...motion.skeleton import Poses
from ...retarget.bones import Bones
from ...retarget.controls.rig import Place, Sampled
from ...retarget.controls.writer import limb_plane
from ...retarget.figure import Figure


@dataclass(frozen=True, eq=False)
class IkEmpty:
    name: str
    top: int  # the first joint of its limb
    is_pole: bool

    def limb(self, figure: Figure) -> Limb:
        return next(each for each in (*figure.body.legs, *figure.body.arms) if each.joints[0] == self.top)

    def anchor(self, figure: Figure, poses: Poses) -> Place:
        """What it goes with: the limb's end, or for a pole the limb's plane."""
        limb = self.limb(figure)
        if self.is_pole:
            return limb_plane(limb, poses.rotations, poses.positions)
        return Place(poses.rotations[:, limb.end], poses.positions[:, limb.end])


@dataclass(frozen=True, eq=False)
class KeyedEmpty:
    """An Empty on the frames of the key poses, or on one frame if there are none."""

    empty: IkEmpty
    rows: Array  # among the frames being written
    offsets: Place  # from its anchor

    @classmethod
    def of(cls, empty: IkEmpty, figure: Figure, rows: Array, rig: Sampled, matrices: Array) -> "KeyedEmpty":
        """From the rig and the Empty on those frames, in the armature's space."""
        joints = figure.read(rig.poses).poses
        anchor = empty.anchor(figure, Poses(joints.rotations, joints.positions * figure.scale))
        turn, shift = anchor.inverse().carry(Place(quat.from_matrix(matrices), matrices[:, :3, 3]))
        return cls(empty, rows, Place(turn, shift * empty.is_pole))  # a target may be out of the limb's reach

    def matrices(self, figure: Figure, goal: Poses) -> Array:
        """In the armature's space, as `goal` is."""
        time = np.arange(len(goal))
        turns = quat.interpolate(self.rows, self.offsets.rotation, time, ease=True)
        shifts = interpolate(self.rows, self.offsets.position, time, ease=True)
        return quat.to_transforms(*self.empty.anchor(figure, goal).carry(Place(turns, shifts)))


def find(obj: bpy.types.Object, bones: Bones, figure: Figure) -> list[IkEmpty]:
    """Those that are controls: every leg's, and an arm's on such a rig or if the rig is its parent.

    Any other Empty is a place that the animator has sent a hand to.
    """
    found: list[IkEmpty] = []
    solvers = [
        (bone, each) for bone in obj.pose.bones for each in bone.constraints if each.type == "IK" and each.enabled
    ]
    for limb in (*figure.body.legs, *figure.body.arms):
        joints, is_leg = bones.heads[figure.bones[list(limb.joints[1:-1])]], limb in figure.body.legs
        has_empties = any(each.limb(figure) in figure.body.legs for each in found)
        for bone, solver in solvers:
            if norm(joints - bone.bone.head_local).min() < 0.03 * figure.scale and _is_free(solver.target, obj):
                if is_leg or has_empties or solver.target.parent == obj:
                    aimed = ((solver.target, False), (solver.pole_target, True))
                    found += [
                        IkEmpty(each.name, limb.joints[0], is_pole) for each, is_pole in aimed if _is_free(each, obj)
                    ]
    return found


def _is_free(target: bpy.types.Object | None, rig: bpy.types.Object) -> bool:
    """Whether it is an Empty that its own keys place."""
    if target is None or target.type != "EMPTY" or any(each.enabled for each in target.constraints):
        return False
    return target.parent != rig or target.parent_type == "OBJECT"
