"""An idle: a held stand with the life model's small moves, which breathes and shifts its weight from foot to foot."""

from dataclasses import replace

import numpy as np

from ...motion.arrays import X, Y
from ...motion.body import HUMAN
from ...motion.request import Keys, Progress, Request
from ...motion.skeleton import Clip
from .. import generate as engines
from ..life import residual
from ..styles.gait import ANKLES
from ..windowed.inputs import LEG_JOINTS
from .cycles import on_ankles

SECONDS = 6.0  # to each foot and back
BREATHS = 2
SHIFT, SOFT_KNEES = 0.022, 0.004  # metres that the hips go over each foot, and sink as they do
LIFE = 0.5  # of the life dial. A game's idle is seen again and again, so no gesture may stand out
# Radians that each joint turns: about Y as the weight goes to the left, and about X on a breath in.
LIST = {"hips": -0.03, "spine": 0.015, "spine1": 0.015, "chest": 0.008, "head": -0.008}
BREATH = {"spine1": -0.012, "chest": -0.02, "neck": 0.015, "head": 0.012}
SHRUG = 0.02  # radians that a breath raises the shoulders


def idle(stand: Clip, frames: int, request: Request, progress: Progress, notes: list[str]) -> Clip:
    """From the pose `stand` back to it, over so many frames."""
    keys = Keys.whole_poses(np.array([0, frames]), stand[np.zeros(2, int)])
    held = Request.between(keys, seed=request.seed, dials={"life": LIFE * float(request.dial("life")[0])})
    held = replace(held, steps=np.ones((frames + 1, len(ANKLES)), int))
    still = replace(stand[np.zeros(frames + 1, int)], contacts=np.ones((frames + 1, len(ANKLES), 2)))
    moves = residual.between(still, engines.generate(held, HUMAN, progress, notes)).reshape(frames + 1, -1, 3)

    phase = 2 * np.pi * np.arange(frames + 1) / frames
    weight, breath = np.tanh(1.3 * np.sin(phase))[:, None], (1 - np.cos(BREATHS * phase))[:, None] / 2
    for place, joint in enumerate(residual.JOINTS):
        name = HUMAN.skeleton.names[joint]
        shrug = {"clavicle.L": -SHRUG, "upper_arm.L": SHRUG, "clavicle.R": SHRUG, "upper_arm.R": -SHRUG}.get(name, 0)
        moves[:, place] += weight * LIST.get(name, 0) * Y + breath * (BREATH.get(name, 0) * X + shrug * Y)
    moves[:, -1, :1] += residual.SHIFT_SCALE * SHIFT * weight
    moves[:, -1, 2:] -= residual.SHIFT_SCALE * SOFT_KNEES * weight**2
    moved = residual.added(still, moves.reshape(frames + 1, -1))
    world = moved.poses.rotations.copy()
    world[:, LEG_JOINTS] = still.poses.rotations[:, LEG_JOINTS]
    return on_ankles(moved.with_world(world), still.poses.positions[:, ANKLES], still)
