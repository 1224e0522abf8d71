"""A planted foot that key poses have in different places. Friction keeps it from creeping, so it moves once."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, bracket, norm, runs
from ...motion.body import Body, Limb
from ...motion.contacts import anchors, tidy
from ...motion.skeleton import Clip

QUICKEST = 6  # the fewest frames in which a planted foot shifts
SPEED = 0.02  # metres, for each frame more
STEP = 0.08  # metres, from which the foot is lifted


def burden(clip: Clip, body: Body, foot: int) -> Array:
    """How much nearer the hips are to being over this foot than over the other of its pair."""
    away = [norm((clip.poses.positions[:, body.legs[each].end] - clip.root)[:, :2]) for each in (foot ^ 1, foot)]
    return away[0] - away[1]


def _lightest(borne: Array, frames: int) -> int:
    """The start of the stretch of so many frames in which a foot bears least. In doubt, that is half-way."""
    means = np.convolve(borne, np.full(frames + 1, 1 / (frames + 1)), "valid")
    return int(np.argmin(means + 0.01 * np.linspace(-1, 1, len(means)) ** 2))


def with_steps(clip: Clip, body: Body, pinned: Array) -> Clip:
    """The clip with a step in each plant that is too far to shuffle, at a time when the other foot is down."""
    if not pinned.any():
        return clip
    contacts, soles = np.array(clip.contacts), body.soles(clip.poses)
    for foot in range(len(body.legs)):
        is_alone = ~tidy(contacts[:, foot ^ 1].max(-1) > 0.5)
        for start, stop in runs(tidy(contacts[:, foot].max(-1) > 0.5)):
            for first, last in pairwise(start + np.flatnonzero(anchors(pinned[:, foot], start, stop))):
                distance = norm(soles[last, foot] - soles[first, foot]).min()
                if distance < STEP or last - first < QUICKEST:
                    continue
                borne = (burden(clip, body, foot) + 100 * is_alone)[first : last + 1]
                for frames in range(min(QUICKEST + int(distance / SPEED), last - first), QUICKEST - 1, -1):
                    lift = first + _lightest(borne, frames)
                    if not is_alone[swing := slice(lift + 1, lift + frames)].any():
                        contacts[swing, foot] = 0
                        break
    return replace(clip, contacts=contacts)


def clock(knots: Array, distances: Array, borne: Array) -> Array:
    """A time for each frame from the first knot to the last, for a planted foot that goes `distances` between them.

    The time stands still, and catches up while the foot bears least.
    """
    time = np.arange(knots[0], knots[-1] + 1.0)
    for start, end, distance in zip(knots.tolist(), knots[1:].tolist(), distances):
        if (frames := QUICKEST + int(distance / SPEED)) < end - start:
            shares = np.clip((np.arange(end - start) - _lightest(borne[start : end + 1], frames)) / frames, 0, 1)
            time[start - knots[0] : end - knots[0]] = start + (end - start) * shares
    return time


def pivoted(rotation: Array, leg: Limb, ankle: Array, flat: Array, pinned: Array, borne: Array) -> Array:
    """The foot's rotation. Where it is `flat`, it keeps still and turns once on its way to each key."""
    rotation = rotation.copy()
    for start, stop in runs(flat):
        time, knots = np.arange(start, stop), np.union1d([start, stop - 1], start + np.flatnonzero(pinned[start:stop]))
        if len(knots) > 1 and (is_sparse := (np.diff(knots) > QUICKEST)[bracket(knots, time)[0]]).any():
            soles = ankle[knots, None] + quat.rotate(rotation[knots, None], np.asarray(leg.soles))
            retimed = clock(knots, norm(np.diff(soles, axis=0)).max(1), borne)
            rotation[time[is_sparse]] = quat.interpolate(knots, rotation[knots], retimed[is_sparse], ease=True)
    return rotation
