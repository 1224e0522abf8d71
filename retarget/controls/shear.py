"""Limbs under a bone that is scaled along one axis. Blender shears them, by more or less as they bend."""

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, norm
from ...motion.skeleton import Poses
from ..figure import Figure
from .evaluate import Posing

UNEVEN = 1.002  # the ratio of two axes' scales from which a bone shears those below it


def sheared_limbs(posing: Posing, figure: Figure) -> list[tuple[int, ...]]:
    """The joints of each limb that hangs from such a bone by plain parenting. Blender's IK copes by itself."""
    rig, found = posing.rig, []
    for limb in (*figure.body.legs, *figure.body.arms):
        if (end := figure.bones[limb.end]) >= 0:
            line = rig.bones.lineage(end)
            is_plain = rig.inherits_fully[line].all() and not any(rig.constraints[bone] for bone in line)
            scales = np.abs(posing.base.channel_scales[:, line[:-1]])
            if is_plain and (scales.max(-1) > UNEVEN * scales.min(-1)).any():
                found.append(limb.joints)
    return found


def true_matrix(posing: Posing, bone: int) -> tuple[Array, Array]:
    """A plainly parented bone's (frames, 3, 3) axes, with their scale and shear, and its head."""
    rig, axes, head = posing.rig, np.eye(3), np.zeros(3)
    for link in rig.bones.lineage(bone):
        rest, channels = quat.to_matrix(rig.rest_in_parent.rotation[link]), posing.channels(link)
        shift = channels.position * (not rig.connected[link])
        offset = rig.rest_in_parent.position[link] + (shift @ rest.T if rig.local_location[link] else shift)
        head = head + (axes @ offset[..., None])[..., 0]
        axes = axes @ rest @ quat.to_matrix(channels.rotation) * posing.base.channel_scales[:, link, None]
    return axes, head


def aimed_off(posing: Posing, figure: Figure, aim: Poses, goal: Poses) -> tuple[Poses, float]:
    """`posing` was written for `aim`. Gives the aim that makes up for its misses of `goal`, and the largest miss."""
    world, positions, worst = aim.rotations.copy(), aim.positions.copy(), 0.0
    limbs = {limb.joints: limb for limb in (*figure.body.legs, *figure.body.arms)}
    for joints in sheared_limbs(posing, figure):
        end, chain = joints[-1], list(joints)
        axes, head = true_matrix(posing, figure.bones[end])
        miss, got = goal.positions[:, end] - head, quat.mul(quat.from_matrix(axes), quat.inv(figure.align[end]))
        links = quat.rotate(quat.inv(world[:, chain[:-1]]), np.diff(positions[:, chain], axis=1))
        ik.reach(world, aim.positions, joints, limbs[joints].hinge, aim.positions[:, end] + miss)
        positions[:, chain[1:]] = positions[:, chain[:1]] + quat.rotate(world[:, chain[:-1]], links).cumsum(1)
        below = np.flatnonzero(figure.skeleton.carries[end])
        world[:, below] = quat.mul(quat.mul(goal.rotations[:, end], quat.inv(got))[:, None], world[:, below])
        worst = max(worst, float(norm(miss).max()) / figure.scale)
    return Poses(world, positions), worst
