"""Where a style's Gait comes from: the shipped model, or a clip of the animator's."""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import interpolate
from ...motion.path import Path
from ...motion.request import STYLES
from ...motion.skeleton import Clip
from ...motion.travel import rootspace
from ..runtime import packs
from ..windowed.inputs import LEG_JOINTS
from .gait import PHASES, Gait, strides

LOOP = 6  # strides before a learned gait repeats
MOODS = 3  # ways of taking a stride, which each stride mixes anew


def learned(style: str, seed: int) -> Gait:
    phases = np.arange(LOOP * PHASES) / PHASES
    moods = np.random.default_rng(seed).dirichlet(np.full(MOODS, 0.7), LOOP)
    inputs = {
        "style": np.tile(np.array(STYLES) == style, (len(phases), 1)),
        "phase": phases,
        "mood": interpolate(np.arange(LOOP + 1), np.vstack([moods, moods[:1]]), phases, ease=True),
    }
    frames, sizes = packs.network(packs.SHIPPED / "styles", "styles", "gaits.onnx")(inputs)
    return Gait(frames, *sizes.mean(0).tolist())


def of_clip(clip: Clip) -> Gait:
    """The clip's most typical stride. One that takes no steps lends its posture to a plain walk."""
    if found := strides(clip):
        return found[0]
    plain = learned("NEUTRAL", 0)
    walk = plain.clip
    posture = quat.mean(quat.mul(quat.yaw(-quat.heading(clip.rotations[:, :1])), clip.poses.rotations))
    world = quat.mul(quat.mul(walk.poses.rotations[:, 3:4], quat.inv(quat.mean(walk.poses.rotations[:, 3]))), posture)
    world[:, LEG_JOINTS] = walk.poses.rotations[:, LEG_JOINTS]
    still = Path(np.zeros((len(walk), 2)), np.zeros(len(walk)), np.zeros(len(walk)))
    return replace(plain, frames=rootspace.encode(walk.with_world(world), still))
