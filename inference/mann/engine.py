"""Run MANN along a path. Each frame is made from the path and the two frames before it."""

from pathlib import Path as FilePath

import numpy as np

from ...motion.arrays import Array
from ...motion.body import mirror
from ...motion.path import traced
from ...motion.request import Progress, Request
from ...motion.skeleton import Clip
from ...motion.stances import pose, stand
from ...motion.travel import rootspace
from ..runtime import packs
from . import trajectory

SETTLE = 12  # frames run on the spot before the first, so that the first pose is the network's own


def run(network: packs.Network, courses: Array, before: Array, last: Array, progress: Progress) -> tuple[Array, Array]:
    """A frame for each row of `courses`, and the gate's weights."""
    frames, gates = [before, last], []
    for number, row in enumerate(courses):
        if number % 100 == 0:
            progress(number / len(courses))
        frame, gate = network({"course": row, "last": frames[-1], "before": frames[-2]})
        frames.append(frame)
        gates.append(gate)
    return np.array(frames[2:]), np.array(gates)


def from_rest(network: packs.Network, courses: Array, rest: Array, progress: Progress) -> tuple[Array, Array]:
    frames, gates = run(network, np.pad(courses, ((SETTLE, 0), (0, 0)), "edge"), rest, rest, progress)
    return frames[SETTLE:], gates[SETTLE:]


def generate(request: Request, pack: FilePath, progress: Progress) -> Clip:
    """For people. An odd seed leads with the other foot."""
    assert request.path is not None
    path = request.path if request.seed % 2 == 0 else request.path.mirrored()
    standing = pose([stand()] * 2)
    standing = Clip(standing.skeleton, standing.rotations, standing.root, np.ones((2, 2, 2)))
    courses = trajectory.describe(path, rootspace.gaits(path, rootspace.should_run(path)))
    frames = from_rest(
        packs.network(pack, "mann", "mann.onnx"),
        courses,
        rootspace.encode(standing, traced(standing, 1.0))[0],
        progress,
    )[0]
    clip = rootspace.decode(rootspace.steadied(frames), path)
    return mirror(clip) if request.seed % 2 else clip
