"""Jumps: a pose in mid-air between two that stand. Gravity sets the flight, so it is not left to a network."""

from dataclasses import dataclass

import numpy as np

from ..motion import ik
from ..motion.arrays import Array, Z, interpolate, norm, smooth
from ..motion.body import ANKLE_HEIGHT, HUMAN, LEG
from ..motion.request import Keys
from ..motion.skeleton import FPS, GRAVITY, Clip

PULL = GRAVITY / FPS**2
PUSH = 8  # frames of push-off, and of landing


@dataclass(frozen=True)
class Jump:
    before: int  # the standing key
    take_off: int  # the last frame on the ground
    top: int  # the key in the air
    landing: int
    after: int
    falls: tuple[float, float]  # from the top to where straight legs reach the ground, before and after


def find(keys: Keys) -> list[Jump]:
    """The pose in the air is taken for the top of the jump."""
    whole = keys[keys.whole]
    soles = HUMAN.soles(whole.poses.poses)[..., 2].min(-1)
    hips = whole.poses.root[:, 2]
    found = []
    for i in range(1, len(whole.frames) - 1):
        before, top, after = (int(frame) for frame in whole.frames[i - 1 : i + 2])
        ends = [i - 1, i + 1]
        level = soles[ends].min(1)
        stands = np.ptp(soles[ends], axis=1).max() < 0.04 and (hips[ends] - level).min() > 0.3 * LEG
        lean = np.minimum(0.5 * norm((whole.poses.root[ends] - whole.poses.root[i])[:, :2]), 0.4)
        fall = hips[i] - (level + np.sqrt(LEG**2 - lean**2) + ANKLE_HEIGHT)  # to where straight legs reach the ground
        if stands and soles[i].min() > level.max() + 0.1 and min(top - before, after - top) >= 4 and fall.min() > -0.1:
            rise, drop = np.ceil(np.sqrt(2 * np.maximum(fall, 0.05) / PULL) - 0.3).astype(int).tolist()
            found.append(
                Jump(
                    before,
                    max(top - rise, before + 2),
                    top,
                    min(top + drop, after - 2),
                    after,
                    (float(fall[0]), float(fall[1])),
                )
            )
    return found


def make_ballistic(clip: Clip, jumps: list[Jump]) -> Clip:
    """Put the hips on a parabola through each key in the air. The push-off and the landing make up the difference."""
    if not jumps:
        return clip
    root = clip.root.copy()
    for jump in jumps:
        time = np.arange(jump.take_off, jump.landing + 1) - jump.top
        begins, finishes = max(jump.before, jump.take_off - PUSH), min(jump.after, jump.landing + PUSH)
        # If the keys leave too little time for real gravity, that side of the arc is as steep as it has to be.
        pulls = np.maximum(2 * np.array(jump.falls) / (np.abs(time[[0, -1]]) + 0.3) ** 2, PULL)
        spans = np.array([begins + jump.take_off, finishes + jump.landing]) / 2 - jump.top
        glides = (root[[begins, finishes]] - root[jump.top]) * [1, 1, 0] / spans[:, None]
        glide = interpolate(time[[0, -1]], glides, time)
        pull = np.where(time < 0, pulls[0], pulls[1])[:, None] * Z
        root[jump.top + time] = root[jump.top] + time[:, None] * glide - time[:, None] ** 2 * pull / 2
        speeds = dict(zip(jump.top + time, glide - pull * time[:, None]))
        for ground, air in ((begins, jump.take_off), (finishes, jump.landing)):
            away = int(np.sign(ground - air))
            resting = (
                np.zeros(3) if ground in (jump.before, jump.after) else (root[ground + away] - root[ground]) * away
            )
            frames = np.arange(ground, air, -away)
            root[frames] = _ease(root[ground], resting, root[air], speeds[air], air - ground, frames - ground)
    shift = root - clip.root
    world, positions = clip.poses.rotations.copy(), clip.poses.positions
    airborne = 1 - smooth(np.asarray(clip.contacts).max(-1), 1.0)
    for foot, leg in enumerate(HUMAN.legs):
        ik.reach(
            world,
            positions + shift[:, None],
            leg.joints,
            leg.hinge,
            positions[:, leg.end] + shift * airborne[:, foot, None],
        )
    return clip.with_world(world, clip.root + shift)


def _ease(start: Array, speed: Array, end: Array, end_speed: Array, span: int, time: Array) -> Array:
    """A cubic with these places and speeds at its ends. `span` and `time` may run backwards."""
    s = (time / span)[:, None]
    return start + (end - start) * s * s * (3 - 2 * s) + span * s * (1 - s) * (speed * (1 - s) - end_speed * s)
