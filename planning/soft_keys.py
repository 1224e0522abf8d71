"""Soft keys: the motion leans towards them, and steps where it needs to."""

from dataclasses import replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array
from ..motion.path import Path
from ..motion.request import Keys
from ..motion.targets import Target
from ..retarget.figure import Figure
from .expected import expected_poses, rest_pose
from .posing import Poser, Posing

PULL = 0.7  # of the way from the motion without it to a soft key
NEAR = 0.03  # metres
RAISED = 0.15  # metres over the other feet, from which a leg's pose is meant and is not just a step


def softened(figure: Figure, keys: Keys, path: Path | None, poser: Poser, in_air: Array) -> Keys:
    """The keys, with each soft one drawn part of the way towards where the body would be without it.

    Those that are `in_air` make a jump, which there would not be without them. It is the arc that moves those.
    """
    soft, body = keys.is_soft & ~in_air, figure.body
    if not soft.any():
        return keys
    rotations, root, known = keys.poses.rotations.copy(), keys.poses.root.copy(), keys.known.copy()
    heights = body.soles(keys.poses.poses)[..., 2].min(-1)
    for foot, leg in enumerate(body.legs):
        stepping = soft & (heights[:, foot] < heights.min(1) + RAISED)
        known[np.ix_(stepping, [*leg.joints, leg.toe or leg.end])] = False
    own = expected_poses(body, rest_pose(figure, keys.hard), keys.hard, path, keys.frames[soft])
    rotations[soft] = quat.slerp(own.rotations, rotations[soft], PULL)
    root[soft] = own.root + (root[soft] - own.root) * PULL
    # A blend of angles has no stance of its own, so the poser fits the body to the blend of places.
    for row, usual in zip(np.flatnonzero(soft), own.poses.positions) if body.arms else ():
        if keys.whole[row]:
            blend = replace(keys.poses, rotations=rotations, root=root)[row : row + 1]
            places = usual + (keys.poses.poses.positions[row] - usual) * PULL
            targets = [Target(part, places[body.joint(part)], tolerance=NEAR) for part in ("HIPS", "HAND_L", "HAND_R")]
            posed = Posing(figure, blend, poser).posed(targets, balanced=False)
            rotations[row], root[row] = posed.rotations[0], posed.root[0]
    return replace(keys, poses=replace(keys.poses, rotations=rotations, root=root), known=known)
