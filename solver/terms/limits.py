"""Joint limits: a planted leg must reach without snapping straight, and an elbow bends one way only.

A trailing heel rises and the hips drop because those are the cheapest ways to keep a leg within its reach.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, cross, dot, norm, smooth, smoothstep, unit
from ...motion.body import Body, Limb
from ...motion.request import Keys, Request
from ...motion.skeleton import Clip, Poses
from ..kinematics import Corrected, Reference
from ..residuals import ARMS, REACH, TRUNK, Residuals, Term

NEAR = 0.02  # metres of spare reach, under which a leg is watched
DEEPEST_DROP = 0.2  # metres; a foot that needs more is left short, unless it is stepping down
NEXT_TO_KEY = 0.04
STEEPEST_FOOT = 1.15  # radians
ELBOW = (0.0, 2.7)  # radians of bend
BENDS = {("spine", "chest"): 1.5, ("neck", "head"): 1.5}  # radians that these joints bend between them, with ease
NONE = np.zeros(0, int)


def elbow_bends(arm: Limb, poses: Poses) -> Array:
    upper, lower = np.diff(poses.positions[:, list(arm.joints)], axis=1).swapaxes(0, 1)
    return np.arctan2(
        dot(cross(upper, lower), quat.rotate(poses.rotations[:, arm.joints[0]], arm.hinge)), dot(upper, lower)
    )


def within_range(clip: Clip, body: Body, keys: Keys | None) -> Clip:
    """A generated clip with its spine and neck eased back from bends that no body makes, unless a key has them."""
    rotations = clip.rotations.copy()
    for roles, total in BENDS.items():
        for joint in (joints := body.joints_of(*roles)):
            vectors = quat.to_rotvec(rotations[:, joint])
            angles, easy = norm(vectors), np.full(len(clip), min(total / len(joints), total * 0.75))
            if keys is not None and (own := keys.known[:, joint]).any():
                keyed = norm(quat.to_rotvec(keys.poses.rotations[own, joint]))
                easy = np.maximum(easy, np.interp(np.arange(len(clip)), keys.frames[own], keyed) * 1.05)
            if (angles > easy).any():
                eased = np.minimum(angles, easy + 0.3 * easy * np.tanh((angles - easy) / (0.3 * easy)))
                rotations[:, joint] = quat.from_rotvec(unit(vectors) * np.where(angles > easy, eased, angles)[:, None])
    return replace(clip, rotations=rotations)


def heel_gains(reference: Reference, foot: int) -> Array:
    """How freely the heel may rise on each frame: only while the foot is down, and behind its hip."""
    track, hip = reference.feet[foot], reference.poses.positions[:, reference.body.legs[foot].joints[0]]
    along = unit(quat.rotate(track.rotation, track.shoe.pivots[1] - track.shoe.pivots[0]))
    behind = smoothstep(dot((hip - track.ankle)[:, :2], along[:, :2]) / 0.1 - 0.5)
    return behind * np.minimum(2 * smooth(track.planted * 1.0, 3.0), 1)


class Limits(Term):
    def __init__(self, reference: Reference, request: Request) -> None:
        self.reference, body, unknowns = reference, reference.body, reference.unknowns
        self.reaching = np.concatenate([unknowns.root[2:], unknowns.heels, unknowns.hips.columns[: 3 * body.is_animal]])
        self.free = np.min([each.free for each in reference.feet], 0)
        self.bends = [elbow_bends(arm, reference.poses) for arm in body.arms]
        # A key may hold an elbow beyond its range, and the motion near that key then may too.
        self.ranges = [np.tile(ELBOW, (len(bends), 1)) for bends in self.bends]
        if (keys := request.keys) is not None:
            for arm, bends, limits in zip(body.arms, self.bends, self.ranges):
                if len(frames := keys.frames[keys.known[:, arm.joints[1]]]):
                    keyed = np.interp(np.arange(len(bends)), frames, bends[frames])
                    limits[:] = np.column_stack([np.minimum(ELBOW[0], keyed), np.maximum(ELBOW[1], keyed)])

    def residuals(self, pose: Corrected, group: str) -> Iterator[Residuals]:
        if group in (TRUNK, REACH):
            for foot in range(len(pose.body.legs)):
                yield self._reach(pose, foot, self.reaching if group == REACH else NONE)
                yield from self._heel(pose, foot)
        elif group in ARMS[: len(pose.body.arms)]:
            yield from self._elbow(pose, ARMS.index(group))

    def _reach(self, pose: Corrected, foot: int, columns: Array) -> Residuals:
        leg, track = pose.body.legs[foot], self.reference.feet[foot]
        hips, ankles = pose.upper.positions[:, leg.joints[0]], pose.feet.positions[:, foot]
        spare = track.longest - norm(hips - ankles)
        # Lowering the hips does nothing for a leg that lies along the ground, or for a foot that is far away.
        span = self.reference.poses.positions[:, leg.joints[0]] - track.ankle
        drop = span[:, 2] - np.sqrt(np.maximum(track.longest**2 - norm(span[:, :2]) ** 2, 0))
        step_down = np.clip((self.reference.feet[foot ^ 1].ankle - track.ankle)[:, 2] - DEEPEST_DROP, 0, DEEPEST_DROP)
        # Next to a key only a little of a correction is let in. Asking for much there would sink the frames beyond.
        most = np.where(self.free < 1, NEXT_TO_KEY * self.free, DEEPEST_DROP + step_down)
        allowed = np.minimum(drop, most) * smoothstep((span[:, 2] / track.longest - 0.35) / 0.2)
        spare += np.maximum(np.hypot(norm(span[:, :2]), span[:, 2] - allowed) - track.longest, 0) * (drop > 0)
        frames = np.flatnonzero(track.planted & (spare < NEAR))
        hips, ankles = hips[frames], ankles[frames]

        def jacobian(wanted: Array) -> Array:
            down = unit(ankles - hips)
            above = pose.body.skeleton.parents[leg.joints[0]]
            return pose.jacobian(frames, above, hips, down, wanted) - pose.jacobian(
                frames, leg.end, ankles, down, wanted
            )

        return Residuals(frames, spare[frames], 0.001, jacobian, columns)

    def _heel(self, pose: Corrected, foot: int) -> Iterator[Residuals]:
        track, column = self.reference.feet[foot], pose.unknowns.heels[foot]
        frames = np.flatnonzero(track.planted)
        along = unit(quat.rotate(track.rotation[frames], track.shoe.pivots[1] - track.shoe.pivots[0]))
        spare = np.maximum(STEEPEST_FOOT + np.arcsin(along[:, 2].clip(-1, 1)), 0) - pose.values[frames, column]
        frames, spare = frames[spare < 0.5], spare[spare < 0.5]
        yield Residuals(frames, spare, 0.02, partial(pose.direct_jacobian, column, -1, len(frames)), NONE)

    def _elbow(self, pose: Corrected, side: int) -> Iterator[Residuals]:
        columns = pose.unknowns.elbows[side].columns
        bends = self.bends[side] + pose.values[:, columns[0]]
        for limit, sign in zip(self.ranges[side].T, (1, -1)):
            spare = sign * (bends - limit)
            frames = np.flatnonzero(spare < 0.1)
            yield Residuals(
                frames, spare[frames], 0.01, partial(pose.direct_jacobian, columns[0], sign, len(frames)), columns
            )
