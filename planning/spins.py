"""Spins and flips: guides from the animator's curves become keys, so that the motion winds as those curves do."""

from dataclasses import replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, bracket, norm, unit
from ..motion.body import Body
from ..motion.request import Keys, Request
from ..motion.skeleton import FPS, GRAVITY
from .expected import WALKS

TURNING = 16  # frames for the second half of a half turn
LAST_STEP = 0.12  # metres gone in that time
TIPPED = 0.3  # the cosine of the lean from which a guide is part of a flip, and not of a turn on the feet
ON_FLOOR = 0.05  # metres
HIGHEST = 0.6  # metres that the hips are raised for a flip that has no key in the air


def with_guides(body: Body, request: Request, keys: Keys | None) -> Keys | None:
    """The keys, and one for each of the request's guides. On a path, a guide is put where the path has the body."""
    if (guides := request.guides) is None:
        return keys
    root, frames = guides.poses.root.copy(), guides.frames.copy()
    if request.path is not None:
        root[:, :2] = request.path.points[guides.frames]
    elif keys is not None:
        whole = keys[keys.whole]
        before, after, _ = bracket(whole.frames, frames)
        way, time = whole.poses.root[after] - whole.poses.root[before], whole.frames[after] - whole.frames[before]
        # A half turn at the end of a walk is made on arriving, and not all along the way.
        is_alone = np.bincount(before)[before] == 1
        late = is_alone & guides.whole & _is_upright(guides) & (norm(way) > WALKS) & (time > 3 * TURNING)
        frames[late] = whole.frames[after[late]] - TURNING
        root[late] = (whole.poses.root[after] - LAST_STEP * unit(way))[late]
        root[:, 2] += _hop(body, whole, guides)
    guides = replace(guides, frames=frames, poses=replace(guides.poses, root=root))
    return keys.beside(guides) if keys else guides


def _is_upright(keys: Keys) -> Array:
    return quat.rotate(keys.poses.rotations[:, 0], Z)[:, 2] > TIPPED


def _hop(body: Body, whole: Keys, guides: Keys) -> Array:
    """How far to raise each guide. A body that turns over between two poses on the floor must be in the air."""
    before, after, share = bracket(whole.frames, guides.frames)
    lowest = body.lowest(whole.poses.poses)
    grounded = np.maximum(lowest[before], lowest[after]) < lowest.min() + ON_FLOOR
    upright, tipped = _is_upright(whole), ~_is_upright(guides) & guides.whole
    flips = np.isin(before, before[tipped]) & grounded & upright[before] & upright[after]
    seconds = (whole.frames[after] - whole.frames[before]) / FPS
    arc = np.minimum(GRAVITY * seconds**2 / 8, HIGHEST) * 4 * share * (1 - share)
    return np.maximum(arc, lowest.min() - body.lowest(guides.poses.poses)) * flips
