"""The underside of a foot, from the character's own skin."""

from dataclasses import dataclass

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Z, norm, smooth, smoothstep, unit
from ...motion.body import Body, Limb
from ...motion.skeleton import Poses

TOES = 0.07  # from the ball to the tip of a foot that has no skin
USUAL = np.array(
    [0.07, 0.18]
)  # behind and ahead of the ankle; a shoe that is longer than these rolls less, and so lifts as much
TREAD = 0.012  # skin this near the bottom of a shoe is its sole


@dataclass(frozen=True, eq=False)
class Shoe:
    """Points are in the foot's frame, except `toe`, which is in the toe's."""

    pivots: Array  # (2, 3): the standard heel and ball, which stay still as it rolls
    foot: Array  # (n, 3): its outermost points
    toe: Array  # the same for a toe that bends, or none
    toe_joint: Array
    overhang: float = TOES  # from the ball to the tip
    toe_length: float = 0.0
    rolls: tuple[float, float] = (1.0, 1.0)  # the share of a foot's pitch that it takes, toe up and toe down

    def depth(self, foot: Array, toe: Array, normals: Array) -> Array:
        """How far the shoe reaches below the ankle, against `normals`, given the world rotations of foot and toe."""
        down = quat.rotate(quat.inv(foot), -normals)
        heel, ball = self.pivots @ down.T
        # A real heel is round, so a foot that points far up rests nearer to its ankle than the standard heel does.
        heel -= 0.15 * (1 + down[:, 2]) * bool(len(self.foot))
        depth = np.maximum(np.maximum(heel, ball), (self.foot @ down.T).max(0, initial=-np.inf))
        if not len(self.toe):
            return depth
        return np.maximum(depth, down @ self.toe_joint + (self.toe @ quat.rotate(quat.inv(toe), -normals).T).max(0))


def shoe_of(body: Body, leg: Limb) -> Shoe:
    """A shoe is never smaller than the standard sole, from under the ankle to the ball."""
    soles = np.asarray(leg.soles)
    ahead, toe_joint = unit(soles[1] - soles[0]), body.skeleton.offsets[leg.toe or 0]
    foot, toe = (
        np.concatenate([np.zeros((0, 3)), *(each.corners for each in body.skin or () if each.joint == joint)])
        for joint in (leg.end, leg.toe)
    )
    whole = np.concatenate([foot, toe + toe_joint])
    if not len(whole):
        return Shoe(soles, foot, toe, toe_joint)
    # Whatever height the skin has at rest is right, so its bottom is taken for the floor.
    seated = (soles[0, 2] - whole[:, 2].min()) * Z
    foot, toe, whole = foot + seated, toe + seated, whole + seated
    tread = (whole[whole[:, 2] < soles[0, 2] + TREAD] - soles[0]) @ ahead
    tip = float(((whole - soles[0]) @ ahead).max())
    joint = float((toe_joint - soles[0]) @ ahead) if len(toe) else tip
    up, down = np.minimum(USUAL / np.maximum([-tread.min(), (2 * joint + tip) / 3], 1e-3), 1).tolist()
    overhang = max(tip - float((soles[1] - soles[0]) @ ahead), TOES)
    return Shoe(soles, foot, toe, toe_joint, overhang, tip - joint, (up, down))


def boot_depth(body: Body, leg: Limb, poses: Poses, normals: Array) -> Array:
    """How far below the ankle the lower leg's skin reaches on each frame, as a stiff boot's rim does when it leans."""
    shin, ankle = leg.joints[-2], body.skeleton.offsets[leg.end]
    skin = (
        np.concatenate(
            [ankle[None], *(each.corners for each in body.skin or () if each.joint == shin and not each.loose)]
        )
        - ankle
    )
    rim = skin[
        norm(skin - np.outer(skin @ unit(ankle), unit(ankle))) + skin @ unit(ankle) >= -np.asarray(leg.soles)[0, 2]
    ]
    if not len(rim):
        return np.zeros(len(poses))
    at_rest = max(np.asarray(leg.soles)[0, 2] - rim[:, 2].min(), 0)
    down = quat.rotate(quat.inv(poses.rotations[:, shin]), -normals)
    upright = smoothstep(down @ unit(ankle) / 0.3 - 1)  # a shin that lies down is the ground term's
    return (smooth((rim @ down.T).max(0), 1.0) - at_rest) * upright
