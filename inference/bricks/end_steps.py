"""Choose the foot that BRICKS sets off with, or arrives on.

Its root module is a regression. Next to a stand it averages a left step and a right one, and the only captured motion
that is so symmetric is a jump or a slide. A key on the legs, half a step from the stand, settles the choice.
"""

import numpy as np

from ...motion.arrays import Array, norm, runs
from ...motion.body import HUMAN
from ...motion.path import turned
from ...motion.skeleton import FPS, Clip
from ...motion.stances import Stance, pose
from ..windowed.inputs import LEG_JOINTS

AT_REST = 0.1  # m/s
UNDER_WAY = 25  # frames after setting off, by which a walk has its speed
HALF_STEP, LONGEST_HALF_STEP = 0.2, 0.3  # metres that the hips cover by the first heel strike: at 1 m/s, and at most
CLEAR = 8  # frames after the heel strike that must have no key of their own


def key_first_steps(inputs: dict[str, Array], lead: int, random: np.random.Generator) -> None:
    """Key the legs in a window's inputs, wherever a plain walk along its path sets off from a stand."""
    path, last = inputs["path"], len(inputs["path"]) - 1
    speeds = norm(np.gradient(path[:, :2], axis=0)) * FPS
    for start in _starts(inputs, speeds):
        speed = speeds[start : start + UNDER_WAY].max()
        half_step = min(HALF_STEP * speed**0.5, LONGEST_HALF_STEP) * random.uniform(0.9, 1.1)
        strike = start + int(np.argmax(norm(path[start:, :2] - path[start, :2]) > half_step))
        is_free = start < strike <= last - CLEAR and not inputs["known"][start + 1 : strike + CLEAR].any()
        ahead = -float(turned(path[strike, :2] - path[start, :2], -path[strike, 2])[1])
        if is_free and inputs["style"][strike].any() and abs(ahead) > half_step / 2:  # a side step has only one lead
            feet = (-ahead, ahead) if lead else (ahead, -ahead)
            stride = pose([Stance(sink=0.005 + 0.45 * ahead**2, feet_ahead=feet)])
            inputs["rotations"][strike], inputs["known"][strike, LEG_JOINTS] = stride.rotations[0], 1


def key_last_steps(inputs: dict[str, Array], lead: int, random: np.random.Generator) -> None:
    """The same wherever it comes to a stand, which is a start played backwards."""
    key_first_steps({name: values[::-1] for name, values in inputs.items()}, lead, random)


def _starts(inputs: dict[str, Array], speeds: Array) -> list[int]:
    """The last frame of each rest, and each standing key from which the path gathers speed."""
    keys = np.flatnonzero(inputs["known"].all(1))
    stands = HUMAN.stands(Clip(HUMAN.skeleton, inputs["rotations"][keys], inputs["root"][keys]).poses)
    gathers = [key for key in keys[stands] if AT_REST <= speeds[key] < speeds[key : key + UNDER_WAY].max() / 2]
    return [*(stop - 1 for _, stop in runs(speeds < AT_REST)), *gathers]
