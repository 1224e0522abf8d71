"""Take the ground's slope out of a request and put it back, since most rules about motion assume a level floor."""

from dataclasses import replace

import numpy as np

from ..motion.arrays import Array, Z, smooth
from ..motion.request import Request
from ..motion.skeleton import Clip


def rise_of(request: Request) -> Array:
    """The height that the body rides at on each frame: that of the ground under its path, with steps blurred."""
    if request.path is not None:
        return smooth(request.path.heights, 5.0)
    if not request.walks:
        return np.zeros(request.length)
    frames = np.concatenate([np.arange(each.start, each.end + 1) for each in request.walks])
    heights = np.concatenate([smooth(each.path.heights, 5.0) for each in request.walks])
    return np.interp(np.arange(request.length), frames, heights)


def raised(clip: Clip, heights: Array) -> Clip:
    return replace(clip, root=clip.root + heights[:, None] * Z)


def with_keys_raised(request: Request, heights: Array) -> Request:
    keys = request.keys
    return replace(request, keys=keys and replace(keys, poses=raised(keys.poses, heights[keys.frames])))


def levelled(request: Request) -> Request:
    """The same request on a level floor."""
    path = request.path and replace(request.path, heights=np.zeros(request.length))
    level = replace(with_keys_raised(request, -rise_of(request)), path=path)
    return level.with_walks(lambda each: replace(each, heights=0 * each.heights))
