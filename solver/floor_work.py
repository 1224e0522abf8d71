"""Keep hands, elbows and knees on top of the ground, and hands still while they bear weight."""

import numpy as np

from ..motion import contacts, quat
from ..motion.arrays import Array, interpolate, runs, smooth, unit, widen
from ..motion.body import Limb
from ..motion.path import Ground
from ..motion.request import Keys
from ..motion.skeleton import Clip
from ..retarget.figure import Figure
from . import posture
from .keys import freedom

WRIST = 0.03  # the height of a wrist whose hand is flat on the ground
RESTING = 0.1  # a slow hand under this height rests on it
STOOPED = 0.75  # the chest's height over the feet, under which a hand may reach the ground
SWIVELS = np.array(sorted(np.linspace(-1, 1, 21), key=abs))  # radians


def rest(clip: Clip, figure: Figure, keys: Keys | None, ground: Ground) -> Clip:
    feet = figure.body.soles(clip.poses)[..., 2].min((1, 2))
    low = clip.poses.positions[:, figure.neck[0][0], 2] < feet + STOOPED
    if not (low.any() and figure.body.arms):
        return clip
    for limb in (*figure.body.arms, *figure.body.legs):
        posed = [] if keys is None else keys.frames[keys.known[:, list(limb.joints)].any(1)]
        free = freedom(np.isin(np.arange(len(clip)), posed), 10)
        clip = _hand_down(clip, figure, limb, low, free, ground) if limb in figure.body.arms else clip
        clip = _swivelled(clip, limb, low, free, ground)
    return clip


def _swivelled(clip: Clip, limb: Limb, low: Array, free: Array, ground: Ground) -> Clip:
    """The limb turned about the line between its ends, by as little as lifts its middle joint clear."""
    top, middle, end = clip.poses.positions[:, list(limb.joints)].swapaxes(0, 1)
    axis, angles = unit(end - top), np.zeros(len(clip))
    tried = top[low, None] + quat.rotate(quat.from_axis_angle(axis[low, None], SWIVELS), (middle - top)[low, None])
    sunk = np.maximum(ground(middle[low])[:, None] + WRIST - tried[..., 2], 0)
    angles[low] = SWIVELS[(sunk + 0.01 * np.abs(SWIVELS)).argmin(1)]
    world, bones = clip.poses.rotations.copy(), list(limb.joints[:2])
    world[:, bones] = quat.mul(quat.from_axis_angle(axis, smooth(angles, 1.5) * free)[:, None], world[:, bones])
    return clip.with_world(world) if angles.any() else clip


def _hand_down(clip: Clip, figure: Figure, arm: Limb, low: Array, free: Array, ground: Ground) -> Clip:
    time, wrist = np.arange(len(clip)), clip.poses.positions[:, arm.end]
    height = np.ones(len(clip))
    height[low] = wrist[low, 2] - ground(wrist[low])
    travel = smooth(contacts.speeds(clip.root), 4.0)
    planted = contacts.tidy((height < RESTING) & (contacts.speeds(wrist) < 0.12 + 0.6 * travel), 3, 5)
    shift = np.zeros_like(wrist)
    for start, stop in runs(planted):
        shift[start:stop, :2] = wrist[start:stop, :2].mean(0) - wrist[start:stop, :2]
    knots = np.flatnonzero(planted | ~widen(planted, 5))
    shift = interpolate(knots, shift[knots].clip(-0.06, 0.06), time, ease=True)
    shift[:, 2] = smooth(widen(np.maximum(WRIST - height, 0), 1), 1.0)
    return posture.reaching(figure, clip, arm, wrist + shift * free[:, None], shrug=False) if shift.any() else clip
