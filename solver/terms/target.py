"""Targets: a wrist, an ankle, the hips or the head must be at a place on some frames."""

from collections.abc import Iterator

import numpy as np

from ...motion.arrays import Array, norm, unit
from ...motion.body import Limb
from ...motion.constraints import Proxy
from ...motion.request import Request
from ..kinematics import Corrected, Reference
from ..residuals import ARMS, TRUNK, Residuals, Term

STRAIGHTEST, TIGHTEST = 0.975, 0.25  # of a limb's length, between which it meets a target without the trunk's help
TOLERANCE = 0.0005  # metres
FURTHEST = 0.35  # the most that the trunk is asked to make up


def placing(pose: Corrected, frames: Array, joint: int, offsets: Array, tolerance: float, columns: Array) -> Residuals:
    """Rows that remove a joint's (frames, n) `offsets` from where it belongs, along the first n axes."""
    axes = offsets.shape[1]
    points, directions = (
        pose.poses.positions[frames, joint].repeat(axes, 0),
        np.tile(np.eye(3)[:axes], (len(frames), 1)),
    )
    frames = frames.repeat(axes)

    def jacobian(wanted: Array) -> Array:
        return pose.jacobian(frames, joint, points, directions, wanted)

    return Residuals(frames, offsets.ravel(), tolerance, jacobian, columns, one_sided=False)


class Targets(Term):
    """The limbs have been brought as near as they reach. This term brings the trunk, and keeps the limbs there."""

    def __init__(self, reference: Reference, request: Request) -> None:
        self.proxies = request.proxies

    def residuals(self, pose: Corrected, group: str) -> Iterator[Residuals]:
        body = pose.body
        for proxy in self.proxies:
            frames, limb, joint = proxy.rows, body.limb(proxy.part), body.joint(proxy.part)
            if limb is not None and group == TRUNK:
                yield from self._within_reach(pose, proxy, limb)
            elif group == (TRUNK if limb is None else ARMS[body.arms.index(limb)] if limb in body.arms else ""):
                # A tolerance was spent on the first approach, and the solve keeps to the place that this chose.
                goals = proxy.aim(frames, pose.reference.poses.positions[frames, joint])
                columns = pose.unknowns.whole_body
                if limb is not None:
                    columns, shoulders = (
                        pose.unknowns.arm(body.arms.index(limb)),
                        pose.upper.positions[frames, limb.joints[0]],
                    )
                    furthest = np.maximum(0.995 * limb.length(pose.reference.poses[frames]), 1e-9)
                    goals = shoulders + unit(goals - shoulders) * np.minimum(norm(goals - shoulders), furthest)[:, None]
                yield placing(pose, frames, joint, pose.upper.positions[frames, joint] - goals, TOLERANCE, columns)

    def _within_reach(self, pose: Corrected, proxy: Proxy, limb: Limb) -> Iterator[Residuals]:
        frames, top, before = proxy.rows, limb.joints[0], pose.reference.poses[proxy.rows]
        tops, length = pose.upper.positions[frames, top], limb.length(before)
        away = proxy.aim(frames, before.positions[:, limb.end]) - tops
        was, above = norm(before.positions[:, limb.end] - before.positions[:, top]), pose.body.skeleton.parents[top]
        is_met = norm(before.positions[:, limb.end] - proxy.aim(frames, before.positions[:, limb.end])) < TOLERANCE
        longest = np.maximum(STRAIGHTEST * length, was * is_met)
        for spare, sign in ((longest - norm(away), 1), (norm(away) - np.minimum(TIGHTEST * length, was), -1)):

            def jacobian(wanted: Array, sign: int = sign) -> Array:
                return pose.jacobian(frames, above, tops, sign * unit(away), wanted)

            hopeless = np.maximum(
                norm(proxy.place(frames) - before.positions[:, limb.end]) - proxy.tolerance - FURTHEST, 0
            )
            yield Residuals(frames, spare + hopeless, 2 * TOLERANCE, jacobian, pose.unknowns.whole_body)
