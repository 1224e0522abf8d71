"""Skinned bones that hang from nothing, as a toe or a weapon may after an export. They go with the nearest joint."""

import numpy as np

from ...motion.arrays import norm
from ..figure import Figure
from ..mapping.volume import nearest_joint
from .rig import Rig

NEAR = 0.15  # standard metres from a joint's bone, within which a loose bone is part of the body


def find(rig: Rig, figure: Figure) -> dict[int, int]:
    """Each such bone, with its joint. Those further away are props, and stay the animator's."""
    bones = rig.bones
    if bones.skin is None:
        return {}
    joints = {int(bone): joint for joint, bone in enumerate(figure.bones[: figure.fingers.start]) if bone >= 0}
    body = {link for bone in joints for link in bones.lineage(bone)}
    found: dict[int, int] = {}
    for bone in np.flatnonzero(rig.deforms & (bones.skin.weights > 0) & ~rig.connected).tolist():
        line = bones.lineage(bone)
        is_placed = bone in body or any(link in joints or link in found or rig.constraints[link] for link in line)
        # A bone at the origin is a root or a base, however near the feet are.
        if not is_placed and norm(bones.heads[bone] - bones.heads[line[0]] * (len(line) > 1)) > 1e-4 * figure.scale:
            joint, gap = nearest_joint(figure, bones, joints, bones.heads[bone])
            found |= {bone: joint} if gap < NEAR * figure.scale else {}
    return found
