"""Limbs under a bone that is scaled along one axis. Blender shears them, by more or less as they bend."""

import numpy as np

from ...motion import quat
from ...motion.arrays import Array
from ...motion.skeleton import Poses
from ..figure import Figure
from .evaluate import PosedRig

UNEVEN = 1.002  # the ratio of two axes' scales from which a bone shears those below it


def sheared_ends(posing: PosedRig, figure: Figure) -> list[int]:
    """The last joint of each limb that hangs from such a bone by plain parenting. Blender's IK copes by itself."""
    rig, found = posing.rig, []
    for limb in (*figure.body.legs, *figure.body.arms):
        if (end := figure.bones[limb.end]) >= 0:
            line = rig.bones.lineage(end)
            is_plain = rig.inherits_fully[line].all() and not any(rig.constraints[bone] for bone in line)
            scales = np.abs(posing.base.channel_scales[:, line[:-1]])
            if is_plain and (scales.max(-1) > UNEVEN * scales.min(-1)).any():
                found.append(limb.end)
    return found


def true_matrix(posing: PosedRig, bone: int) -> tuple[Array, Array]:
    """A plainly parented bone's (frames, 3, 3) axes, with their scale and shear, and its head."""
    rig, axes, head = posing.rig, np.eye(3), np.zeros(3)
    for link in rig.bones.lineage(bone):
        rest, channels = quat.to_matrix(rig.rest_in_parent.rotation[link]), posing.channels(link)
        shift = channels.position * (not rig.connected[link])
        offset = rig.rest_in_parent.position[link] + (shift @ rest.T if rig.local_location[link] else shift)
        head = head + (axes @ offset[..., None])[..., 0]
        axes = axes @ rest @ quat.to_matrix(channels.rotation) * posing.base.channel_scales[:, link, None]
    return axes, head


def true_poses(posing: PosedRig, figure: Figure, goal: Poses, ends: list[int]) -> Poses:
    """`goal`, with these ends of limbs where Blender will put them, and all that they carry turned with them."""
    world, positions = goal.rotations.copy(), goal.positions.copy()
    for end in ends:
        axes, positions[:, end] = true_matrix(posing, figure.bones[end])
        got, below = quat.mul(quat.from_matrix(axes), quat.inv(figure.align[end])), figure.skeleton.carries[end]
        world[:, below] = quat.mul(quat.mul(got, quat.inv(goal.rotations[:, end]))[:, None], world[:, below])
    return Poses(world, positions)
