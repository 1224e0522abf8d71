"""Split a motion into a smooth track over the ground and the gait along it, so that one can slip against the other."""

from dataclasses import replace

import numpy as np

from .. import quat
from ..arrays import Array, Z
from ..body import Body
from ..path import smooth_track
from ..skeleton import Clip


def separate(clip: Clip, body: Body) -> tuple[Clip, Array]:
    """The motion as seen from its own smooth track, and that track as x, y, z and heading."""
    track = smooth_track(np.column_stack([clip.root, np.unwrap(body.heading(clip.poses))]), 10.0)
    return replace(clip, root=clip.root - track[:, :3]).moved(quat.yaw(-track[:, 3]), 0 * Z), track


def follow(gait: Clip, track: Array, sources: Array) -> Clip:
    """Each frame takes the pose of its source frame, and stands on the track at its own."""
    return gait.resampled(np.arange(len(gait)), sources).moved(quat.yaw(track[:, 3]), track[:, :3])
