"""The PFNN engine: a network whose weights are blended by the phase of the gait, run frame by frame."""

from pathlib import Path as FilePath

import numpy as np

from ..motion.arrays import Array, smooth
from ..motion.path import Path, traced
from ..motion.request import Progress, Request
from ..motion.skeleton import Clip
from ..motion.stances import pose, stand
from ..motion.travel import rootspace
from .runtime import packs

AROUND = np.array([-24, -14, -6, 0, 5, 10, 15, 22, 30])  # frames at which the path is sampled
SETTLE = 12  # frames run on the spot before the first, so that the first pose is the network's own


def course(path: Path, running: Array) -> Array:
    """(frames, inputs): the path's place, facing, ground height and gait, before and after each frame."""
    frames = np.arange(len(path))
    places, facings = rootspace.ahead(path, frames, path.points, path.headings, AROUND)
    at = np.clip(frames[:, None] + AROUND, 0, len(path) - 1)
    gaits = rootspace.gaits(path, running)
    parts = (places, facings, path.heights[at] - path.heights[:, None], gaits[at[:, 1::3]])
    return np.hstack([part.reshape(len(path), -1) for part in parts]).astype(np.float32)


def generate(request: Request, pack: FilePath, progress: Progress) -> Clip:
    assert request.path is not None
    network = packs.network(pack, "pfnn", "pfnn.onnx")
    path = Path(request.path.points, request.path.headings, smooth(request.path.heights, 4.0))
    courses = course(path, rootspace.should_run(path))
    standing = pose([stand()] * 2)
    standing = Clip(standing.skeleton, standing.rotations, standing.root, np.ones((2, 2, 2)))
    before = last = rootspace.encode(standing, traced(standing, 1.0))[0]
    frames, phase = np.empty((len(path), rootspace.WIDTH), np.float32), 0.1 + 0.5 * (request.seed % 2)
    for frame in range(-SETTLE, len(path)):
        if frame % 100 == 0:
            progress(frame / len(path))
        inputs = {"course": courses[max(frame, 0)], "last": last, "before": before, "phase": np.array([phase])}
        before, (last, advance) = last, network(inputs)
        if frame >= 0:
            frames[frame], phase = last, (phase + max(float(advance[0]), 0.0)) % 1
    return rootspace.decode(rootspace.steadied(frames), path)
