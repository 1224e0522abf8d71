"""Getting up: a network draws the ways to do it, and the seed picks one that starts like the fallen body."""

from pathlib import Path

import numpy as np

from ..inference.runtime import packs
from ..motion import quat
from ..motion.arrays import Array, cross, norm, reject, smooth, unit
from ..motion.body import HUMAN, mirror
from ..motion.skeleton import FPS, Clip
from .reference import within_limits

JOINTS = len(HUMAN.skeleton)
WIDTH = 6 * JOINTS + 4  # two axes of each joint, the root, and how many seconds the whole get-up takes
LATEST_START = 0.6  # of the way through, for a body that is left sitting or kneeling
ALIKE = 0.12  # metres: the most that a get-up may be further from the fallen body, on average, than the best one
TEMPOS = (0.9, 1.15)  # of the performer's
BLUR = 1.0  # frames, which takes the network's ripple out of a quick turn
FRONT = np.array([0.0, -0.2, 0.0])
_TRUNK = [HUMAN.skeleton.index(role) for role in ("hips", "chest")]


def encode(clip: Clip) -> Array:
    axes = quat.to_matrix(clip.rotations)[..., :2].swapaxes(-1, -2).reshape(len(clip), -1)
    return np.column_stack([axes, clip.root, np.full(len(clip), len(clip) / FPS)])


def decode(rows: Array) -> Clip:
    first, second = rows[:, :-4].astype(float).reshape(len(rows), JOINTS, 2, 3).transpose(2, 0, 1, 3)
    x = unit(first)
    y = unit(reject(second, x))
    return Clip(HUMAN.skeleton, quat.from_axes(x, y, cross(x, y)), rows[:, -4:-1].astype(float))


def ways(pack: Path, tempo: float = 1.0) -> list[Clip]:
    """Each way and its mirror image, from lying to being on both feet, over a floor at zero."""
    network, clips = packs.network(pack, "ragdoll", "getup.onnx"), []
    for way in np.eye(network.session.get_inputs()[0].shape[1]):
        frames = int(np.clip(network({"way": way[None], "phase": np.array([[0.5]])})[0][0, -1], 1, 8) * FPS / tempo)
        rows = network({"way": np.tile(way, (frames, 1)), "phase": np.linspace(0, 1, frames)[:, None]})[0]
        clip = decode(smooth(rows, BLUR))
        clips += [clip, mirror(clip)]
    return clips


def _landmarks(clip: Clip) -> Array:
    """The joints, and points before the hips and chest, which tell face up from face down. From the hips."""
    poses = clip.poses
    fronts = poses.positions[:, _TRUNK] + quat.rotate(poses.rotations[:, _TRUNK], FRONT)
    return np.concatenate([poses.positions, np.repeat(fronts, 6, 1)], 1) - clip.root[:, None]


def matched(pack: Path, fallen: Clip, random: np.random.Generator) -> Clip:
    """A get-up that suits one frame of the model skeleton, laid where that lies. Its floor is still at zero."""
    body, options = _landmarks(fallen)[0], []
    for clip in ways(pack, random.uniform(*TEMPOS)):
        marks = _landmarks(clip[: int(LATEST_START * len(clip))])
        turns = np.angle(((body[:, 0] + 1j * body[:, 1]) * (marks[..., 0] - 1j * marks[..., 1])).sum(1))
        costs = norm(quat.rotate(quat.yaw(turns)[:, None], marks) - body).mean(1) + 0.001 * np.arange(len(marks))
        start = int(np.argmin(costs))
        apart = norm(quat.rotate(quat.yaw(turns[start]), marks[start]) - body)[:JOINTS].mean()
        options.append((max(costs[start], apart), clip[start:], quat.yaw(turns[start])))
    best = min(cost for cost, *_ in options)
    alike = [each for each in options if each[0] < best + ALIKE]
    _, clip, turn = alike[random.integers(len(alike))]
    return within_limits(clip).moved(turn, (fallen.root[0] - quat.rotate(turn, clip.root[0])) * [1, 1, 0])
