"""Styles are learned as walks. A run and a stand take on a style by the posture in which its walk differs."""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Z, smoothstep
from ...motion.body import HUMAN
from ...motion.skeleton import Clip
from ...motion.travel import rootspace
from ..styles import sources
from ..styles.gait import ANKLES, Gait
from ..windowed.inputs import LEG_JOINTS
from .cycles import on_ankles, on_the_spot

HELD_ARM = (0.5, 1.0)  # radians from a plain walk's arm, between which the style's arm takes over
LOWEST_RUN = -0.15  # metres that a style may lower the hips of a run


def stand_like(stand: Clip, walk: Gait) -> Clip:
    own = walk.clip
    return _like(stand, own, Clip(own.skeleton, quat.mean(own.rotations)[None], stand.root), -np.inf)


def run_like(run: Gait, walk: Gait) -> Gait:
    """The two are in phase."""
    clip = _like(run.clip, walk.clip, walk.clip, LOWEST_RUN)
    return replace(run, frames=rootspace.encode(clip, on_the_spot(len(clip))))


def _like(clip: Clip, walk: Clip, arms: Clip, lowest: float) -> Clip:
    """`arms` has the poses that an arm takes if the style holds it in a way of its own."""
    plain = sources.learned("NEUTRAL", 0).clip
    changes = quat.mul(quat.mean(walk.rotations), quat.inv(quat.mean(plain.rotations)))
    rotations = quat.mul(changes, clip.rotations)
    for arm in HUMAN.arms:
        joints = [HUMAN.skeleton.parents[arm.joints[0]], *arm.joints]
        unlike = quat.angle(changes[joints[1:3]], quat.IDENTITY).max()
        share = smoothstep((unlike - HELD_ARM[0]) / (HELD_ARM[1] - HELD_ARM[0]))
        kept = quat.slerp(clip.rotations[:, joints], rotations[:, joints], 1 - share)
        rotations[:, joints] = quat.slerp(kept, arms.rotations[:, joints], share)
    world = HUMAN.skeleton.to_world(rotations)
    world[:, LEG_JOINTS] = clip.poses.rotations[:, LEG_JOINTS]
    drop = np.clip(walk.root[:, 2].mean() - plain.root[:, 2].mean(), lowest, 0)
    return on_ankles(clip.with_world(world, clip.root + drop * Z), clip.poses.positions[:, ANKLES], clip)
