"""Soft keys: the motion leans towards them, and steps where it needs to."""

from dataclasses import replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array
from ..motion.body import Body
from ..motion.request import Keys
from ..motion.skeleton import Clip

PULL = 0.7  # of the way from the motion without it to a soft key
RAISED = 0.15  # metres over the other feet, from which a leg's pose is meant and is not just a step


def softened(keys: Keys, soft: Array, natural: Clip, body: Body) -> Keys:
    """`soft` flags keys, and `natural` is the motion through the others."""
    rotations, root, known = keys.poses.rotations.copy(), keys.poses.root.copy(), keys.known.copy()
    heights = body.soles(keys.poses.poses)[..., 2].min(-1)
    for foot, leg in enumerate(body.legs):
        stepping = soft & (heights[:, foot] < heights.min(1) + RAISED)
        known[np.ix_(stepping, [*leg.joints, leg.toe or leg.end])] = False
    own = natural[keys.frames[soft]]
    rotations[soft] = quat.slerp(own.rotations, rotations[soft], PULL)
    root[soft] = own.root + (root[soft] - own.root) * PULL
    return Keys(keys.frames, replace(keys.poses, rotations=rotations, root=root), known)
