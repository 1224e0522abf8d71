"""Touches: hands that meet each other, the head or the hips in a source do so on this body too."""

from collections.abc import Iterator

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, X, Z
from ...motion.constraints import Touch
from ...motion.request import Request
from ..kinematics import Corrected, Reference
from ..residuals import ARMS, Residuals, Term
from .target import placing

TOLERANCE = 0.009  # metres; loose, so that a hand stays out of a body that it cannot reach round
STRAIGHTEST = 0.995
HAND = 0.1  # metres; the lever by which a hand is kept turned as it was


class Touches(Term):
    def __init__(self, reference: Reference, request: Request) -> None:
        self.touches = request.touches

    def residuals(self, pose: Corrected, group: str) -> Iterator[Residuals]:
        for touch in (each for each in self.touches if group == ARMS[each.side]):
            arm, unknowns, frames = pose.body.arms[touch.side], pose.unknowns, np.flatnonzero(touch.weights > 0.02)
            now, before = pose.upper[frames], pose.reference.poses[frames]
            shoulders = now.positions[:, arm.joints[0]]
            reach = ik.at_most(_goals(pose, touch, frames) - shoulders, STRAIGHTEST * arm.length(before))
            misses = now.positions[:, arm.end] - shoulders - reach
            columns = np.concatenate([unknowns.arm(touch.side), unknowns.wrists[touch.side].columns])
            yield placing(pose, frames, arm.end, misses, TOLERANCE, columns)
            for lever in (HAND * X, HAND * Z):
                yield _turned_as_before(pose, frames, arm.end, lever * touch.weights[frames, None], columns)


def _goals(pose: Corrected, touch: Touch, frames: Array) -> Array:
    """Where the wrist belongs. Two hands each go half of the way."""
    wrist, now, before = pose.body.arms[touch.side].end, pose.upper[frames], pose.reference.poses[frames]
    share, was = touch.weights[frames, None], before.positions[:, wrist] - before.positions[:, touch.joint]
    if touch.joint == pose.body.arms[1 - touch.side].end:
        return now.positions[:, [wrist, touch.joint]].mean(1) + (was + (touch.offsets[frames] - was) * share) / 2
    was = quat.rotate(quat.inv(before.rotations[:, touch.joint]), was)
    offsets = quat.rotate(now.rotations[:, touch.joint], was + (touch.offsets[frames] - was) * share)
    return now.positions[:, touch.joint] + offsets


def _turned_as_before(pose: Corrected, frames: Array, wrist: int, levers: Array, columns: Array) -> Residuals:
    now, before = (quat.rotate(each.rotations[frames, wrist], levers) for each in (pose.upper, pose.reference.poses))
    rows, axes = frames.repeat(3), np.tile(np.eye(3), (len(frames), 1))
    wrists = pose.upper.positions[rows, wrist]

    def jacobian(wanted: Array) -> Array:
        tips = pose.jacobian(rows, wrist, wrists + now.repeat(3, 0), axes, wanted)
        return tips - pose.jacobian(rows, wrist, wrists, axes, wanted)

    return Residuals(rows, (now - before).ravel(), TOLERANCE, jacobian, columns, one_sided=False)
