"""Touches: hands that meet each other, the head or the hips in a source do so on this body too."""

from collections.abc import Iterator

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, X
from ...motion.constraints import Touch
from ...motion.request import Request
from ..kinematics import Corrected, Reference
from ..residuals import ARMS, Residuals, Term
from .target import placing

TOLERANCE = 0.012  # metres; loose, so that a hand stays out of a body that it cannot reach round
STRAIGHTEST = 0.995
HAND = 0.1  # metres along the hand, to the point that keeps it aimed as it was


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
            yield _aimed_as_before(pose, frames, arm.end, touch.weights[frames], columns)


def _goals(pose: Corrected, touch: Touch, frames: Array) -> Array:
    """Where the wrist belongs. Two hands each go half of the way."""
    wrist, now, before = pose.body.arms[touch.side].end, pose.upper[frames], pose.reference.poses[frames]
    share, was = touch.weights[frames, None], before.positions[:, wrist] - before.positions[:, touch.joint]
    if touch.joint == pose.body.arms[1 - touch.side].end:
        return now.positions[:, [wrist, touch.joint]].mean(1) + (was + (touch.offsets[frames] - was) * share) / 2
    was = quat.rotate(quat.inv(before.rotations[:, touch.joint]), was)
    offsets = quat.rotate(now.rotations[:, touch.joint], was + (touch.offsets[frames] - was) * share)
    return now.positions[:, touch.joint] + offsets


def _aimed_as_before(pose: Corrected, frames: Array, wrist: int, weights: Array, columns: Array) -> Residuals:
    now, before = (quat.rotate(each.rotations[frames, wrist], HAND * X) for each in (pose.upper, pose.reference.poses))
    rows, axes = frames.repeat(3), np.tile(np.eye(3), (len(frames), 1)) * weights.repeat(3)[:, None]
    wrists = pose.upper.positions[rows, wrist]

    def jacobian(wanted: Array) -> Array:
        tips = pose.jacobian(rows, wrist, wrists + now.repeat(3, 0), axes, wanted)
        return tips - pose.jacobian(rows, wrist, wrists, axes, wanted)

    return Residuals(rows, ((now - before) * weights[:, None]).ravel(), TOLERANCE, jacobian, columns, one_sided=False)
