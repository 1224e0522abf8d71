"""Take the ground's slope out of a request and put it back, since most rules about motion assume a level floor."""

from dataclasses import replace

import numpy as np

from ..motion.arrays import Array, Z, smooth
from ..motion.request import Request
from ..motion.skeleton import Clip


def rise_of(request: Request) -> Array:
    """The height that the body rides at on each frame: that of the ground under its path, with steps blurred."""
    return np.zeros(request.length) if request.path is None else smooth(request.path.heights, 5.0)


def raised(clip: Clip, heights: Array) -> Clip:
    return replace(clip, root=clip.root + heights[:, None] * Z)


def with_keys_raised(request: Request, heights: Array) -> Request:
    keys = request.keys
    return replace(request, keys=keys and replace(keys, poses=raised(keys.poses, heights[keys.frames])))


def levelled(request: Request) -> Request:
    """The same request on a level floor."""
    path = request.path and replace(request.path, heights=np.zeros(request.length))
    return replace(with_keys_raised(request, -rise_of(request)), path=path)
