"""The features that frames are matched by: the feet and hips as they are, and the path to come."""

import numpy as np

from ...motion.arrays import Array
from ...motion.body import HUMAN
from ...motion.path import Path, turned
from ...motion.skeleton import FPS, Clip
from ...motion.travel import rootspace

FUTURE = np.array([10, 20, 30])
# The size and weight of each group: foot places, foot velocities, hip velocity; future places, facings, and running.
GROUPS = ((6, 0.75), (6, 1.0), (3, 1.0), (6, 1.5), (6, 1.5), (1, 1.0))
POSE = slice(0, 15)
COURSE = slice(15, 28)
WIDTH = COURSE.stop


def course(path: Path, frames: Array, points: Array, headings: Array, running: Array) -> Array:
    """What lies ahead of roots at `points` and `headings`, at these frames of the path."""
    places, facings = rootspace.ahead(path, frames, points, headings, FUTURE)
    soon = np.broadcast_to(running[np.minimum(frames + FUTURE[0], len(path) - 1)], headings.shape)
    return np.concatenate(
        [places.reshape(*headings.shape, -1), facings.reshape(*headings.shape, -1), soon[..., None]], -1
    )


def of_clip(clip: Clip, root: Path) -> Array:
    points = clip.poses.positions[:, [*(leg.end for leg in HUMAN.legs), 0]]
    velocities = np.gradient(points, axis=0) * FPS
    velocities[..., :2] = turned(velocities[..., :2], -root.headings[:, None])
    # A clip's path is carried on past its end, or every clip would seem to finish with a stop.
    longer = Path(
        *(
            np.pad(each, [(0, FUTURE[-1])] + [(0, 0)] * (each.ndim - 1), "reflect", reflect_type="odd")
            for each in (root.points, root.headings, root.heights)
        )
    )
    running = np.pad(rootspace.running(clip), (0, FUTURE[-1]), "edge")
    future = course(longer, np.arange(len(clip)), root.points, root.headings, running)
    parts = (rootspace.to_root(points[:, :-1], root), velocities, future)
    return np.hstack([part.reshape(len(clip), -1) for part in parts]).astype(np.float32)


def scales(features: Array) -> Array:
    """What to multiply features by, so that each group counts by its weight and not by its units."""
    spread, start, found = features.std(0), 0, []
    for size, weight in GROUPS:
        found += [weight / max(float(spread[start : start + size].mean()), 0.1)] * size
        start += size
    return np.array(found, np.float32)
