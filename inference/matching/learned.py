"""The LEARNED_MATCHING engine: three small networks stand in for the database and its search.

The projector finds the state nearest a query, the stepper plays a state on, and the decompressor gives its pose.
A state is the matching features and a latent code.
"""

from pathlib import Path as FilePath

import numpy as np

from ...motion.arrays import norm
from ...motion.request import Progress, Request
from ...motion.skeleton import Clip
from ...motion.travel import rootspace
from ..runtime import packs
from . import features, playback
from .features import COURSE, POSE

SEARCH_EVERY = 6
LONGEST_PLAY = 30  # frames before the stepper's drift is corrected in any case
WORTH_A_JUMP = 0.6


def generate(request: Request, pack: FilePath, progress: Progress) -> Clip:
    path = request.path
    assert path is not None
    project, step, decompress = (
        packs.network(pack, "learned_matching", f"{name}.onnx") for name in ("projector", "stepper", "decompressor")
    )
    running = rootspace.should_run(path)
    frames, jumps = np.empty((len(path), rootspace.WIDTH), np.float32), [0]
    point, heading = path.points[0], np.array(path.headings[0])
    query, state = np.zeros(features.WIDTH), np.zeros(0)
    query[POSE] = [0.1, 0, 0.08, -0.1, 0, 0.08, *[0] * 9]  # standing still
    for frame in range(len(path)):
        if frame == 0 or (frame + request.seed) % SEARCH_EVERY == 0 and frame - jumps[-1] > 2:
            progress(frame / len(path))
            query[COURSE] = features.course(path, np.array(frame), point, heading, running)
            found, scales = project({"query": query})
            now, then = (
                norm((each[: features.WIDTH] - query) * scales) if len(each) else np.inf for each in (state, found)
            )
            if then < now - WORTH_A_JUMP or frame - jumps[-1] >= LONGEST_PLAY:
                state = found
                jumps.append(frame)
        frames[frame] = decompress({"state": state})[0]
        travel = frames[frame, rootspace.TRAVEL].astype(float)
        goal = path[np.array(min(frame + 1, len(path) - 1))]
        point, heading = playback.pulled(*playback.advance(point, heading, travel), travel, goal)
        point = goal.points + (point - goal.points) / max(float(norm(point - goal.points)) / 0.25, 1)
        state = step({"state": state})[0]
        query[POSE] = state[POSE]
    return playback.play(rootspace.steadied(playback.inertialize(frames, np.array(jumps))), path)
