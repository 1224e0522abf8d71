"""How far a rig's deforming bones are from where they were sent."""

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, norm
from ...motion.skeleton import Poses
from ..figure import Figure

LEVER = 0.15  # standard metres that a radian counts for


def misses(figure: Figure, goal: Poses, bones: Poses, skipped: set[int]) -> dict[int, Array]:
    """For each joint that is checked, from the hips outwards, its miss on each frame in standard metres."""
    body, limbs = figure.body, (*figure.body.legs, *figure.body.arms)
    # An animal's rig bends its neck in its own way, and Blender's IK so folds a leg of three bones.
    top = figure.neck[0 if body.is_animal else -1][0]
    in_limbs = (
        joint
        for limb in limbs
        for joint in limb.joints[:: len(limb.joints) - 1 if body.is_animal or len(limb.joints) > 3 else 1]
    )
    legs = {0, *(joint for leg in body.legs for joint in leg.joints)}
    is_trunk_skipped = any(joint in skipped for joint, _ in figure.spine)
    # A rig may spread the twist of a limb's bones, and an animator may aim the head or a hand with a constraint.
    turned = {0, *(leg.end for leg in body.legs)}
    found = {}
    for joint in sorted({0, top, *in_limbs}):
        if (bone := figure.bones[joint]) >= 0 and joint not in skipped and (joint in legs or not is_trunk_skipped):
            turn = quat.angle(bones.rotations[:, bone], quat.mul(goal.rotations[:, joint], figure.align[joint]))
            away = norm(bones.positions[:, bone] - goal.positions[:, joint]) / figure.scale
            found[joint] = np.maximum(away, LEVER * turn * (joint in turned))
    return found
