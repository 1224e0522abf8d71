"""No part of the body goes under the ground, and a body that is down on the ground rests on it.

Planted and swinging feet are kept on top of it by their tracks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Z, norm, smooth, smoothstep
from ...motion.body import Body, part_name
from ...motion.request import Request
from ...motion.skeleton import FPS, GRAVITY, Poses
from ..kinematics import Corrected, Reference
from ..residuals import ARMS, TAIL, TRUNK, Miss, Residuals, Term

NEAR = 0.06  # metres; a part with less room than this is watched
LEDGE = 0.15  # a part that seems this deep in ground that is this much higher is beside a wall, not under it
STOOPED = 0.75  # the chest's height over the feet, under which the body may be down on the ground
FLOATING = 0.3  # the most air that is closed under such a body; with more, it is taken to lie on something
SETTLES = 0.14  # a trunk that is nearer than this to the ground is drawn down to it
TOUCHING = 0.008
SUNK = 0.03  # a key pose that is this far under the ground is reported


@dataclass(frozen=True, eq=False)
class Patch:
    """Half of a shape. With one point watched in each half, a part can lie flat."""

    joint: int
    points: Array
    group: str
    columns: Array
    sunk: float  # how far it is under the floor at rest
    is_boot: bool  # the lower half of a shin, which the foot's track looks after while the body is upright

    def lowest(self, poses: Poses, frames: Array) -> Array:
        turns = poses.rotations[frames, self.joint]
        nearest = (quat.rotate(quat.inv(turns), Z) @ self.points.T).argmin(1)
        return poses.positions[frames, self.joint] + quat.rotate(turns, self.points[nearest])


def stooping(body: Body, poses: Poses) -> Array:
    """Flags for the frames on which a body with arms is low enough to touch the ground with more than its feet."""
    if not body.arms:
        return np.zeros(len(poses), bool)
    shoulders = poses.positions[:, [arm.joints[0] for arm in body.arms], 2].mean(1)
    standing = body.skeleton.rest[body.arms[0].joints[0], 2] - body.skeleton.rest[body.legs[0].end, 2]
    return np.asarray(
        shoulders - poses.positions[:, [leg.end for leg in body.legs], 2].min(1) < STOOPED / 1.3 * standing
    )


def _patches(reference: Reference) -> Iterator[Patch]:
    body, unknowns, carries = reference.body, reference.unknowns, reference.body.skeleton.carries
    floor = min(body.skeleton.rest[leg.end, 2] + np.asarray(leg.soles)[0, 2] for leg in body.legs)
    for shape in (each for each in body.volume if not each.loose):
        along = shape.corners[:, shape.box[1].argmax()] - shape.box[0][shape.box[1].argmax()]
        inner, outer = sorted(
            (shape.corners[along < 0], shape.corners[along >= 0]), key=lambda each: norm(each).sum() / max(len(each), 1)
        )
        for points in (each for each in (inner, outer) if len(each)):
            group, columns = TRUNK, unknowns.whole_body
            for turn in (each for each in (unknowns.tail, *unknowns.wings) if shape.joint in each.joints):
                group, columns = TAIL, turn.columns
            for side, arm in enumerate(body.arms):
                if carries[arm.joints[1 if points is inner else 0], shape.joint]:
                    group, columns = ARMS[side], np.concatenate([unknowns.arm(side), unknowns.wrists[side].columns])
            if not any(carries[leg.end, shape.joint] for leg in body.legs):
                sunk = max(floor - body.skeleton.rest[shape.joint, 2] - points[:, 2].min(), 0) * (group == TRUNK)
                is_boot = points is outer and any(shape.joint == leg.joints[-2] for leg in body.legs)
                yield Patch(shape.joint, points, group, columns, sunk, is_boot)


class AboveGround(Term):
    def __init__(self, reference: Reference, request: Request) -> None:
        self.body, self.ground, poses = reference.body, request.surface, reference.poses
        self.feet, self.stooping = reference.feet, stooping(reference.body, poses)
        self.patches = list(_patches(reference)) if request.avoid else []
        under_feet = np.stack([each.ankle for each in reference.feet], 1)
        lower = under_feet[np.arange(len(poses)), under_feet[..., 2].argmin(1)]
        self.level = self.ground(lower)
        self.slope = 0.0 if request.ground is None else 0.5  # how far the ground under a part may be above that
        keys = request.keys and request.keys.hard[request.keys.hard.whole]
        self.key_frames = np.zeros(0, int) if keys is None else keys.frames
        self.at_keys = {patch: self._at_keys(patch, poses) for patch in self.patches}
        self.support, self.seat = self._support(reference), self._seat(reference)

    def _heights(self, patch: Patch, poses: Poses, frames: Array, within: float) -> tuple[Array, Array, Array]:
        """Those of the frames on which a patch is near the ground, with its lowest point and that point's height."""
        reach = float(norm(patch.points).max()) + within + self.slope
        frames = frames[self.stooping[frames]] if patch.is_boot else frames
        frames = frames[poses.positions[frames, patch.joint, 2] - self.level[frames] < reach]
        if len(frames):
            points = patch.lowest(poses, frames)
            near = points[:, 2] - self.level[frames] < within + self.slope
            frames, points = frames[near], points[near]
        if not len(frames):
            return frames, np.zeros((0, 3)), np.zeros(0)
        under = self.ground(points)
        under = np.where(
            np.minimum(under - self.level[frames], under - points[:, 2]) > LEDGE, self.level[frames], under
        )
        heights = points[:, 2] - under + patch.sunk
        return frames[heights < within], points[heights < within], heights[heights < within]

    def _at_keys(self, patch: Patch, poses: Poses) -> Array:
        """The patch's height on each key, or infinity if it is far from the ground."""
        heights = np.full(len(self.key_frames), np.inf)
        frames, _, found = self._heights(patch, poses, self.key_frames, FLOATING)
        heights[np.searchsorted(self.key_frames, frames)] = found
        return heights

    def _support(self, reference: Reference) -> tuple[Array, Array]:
        """The frames on which something must touch the ground, and how much air the keys round each leave."""
        poses, time = reference.poses, np.arange(len(reference.poses))
        down = self.stooping & ~np.any([each.planted for each in self.feet], 0)
        if not (down.any() and self.patches and len(time) > 2):
            return time[:0], np.zeros(0)
        falling = -np.gradient(np.gradient(smooth(poses.positions[..., 2].mean(1), 2.0))) * FPS**2 > 0.4 * GRAVITY
        frames = np.flatnonzero(
            down & ((smooth(falling * 1.0, 2.0) < 0.1) | (poses.positions[:, 0, 2] - self.level < FLOATING))
        )
        if not len(self.key_frames):
            return frames, np.zeros(len(frames))
        soles = self.body.soles(poses[self.key_frames]).reshape(len(self.key_frames), -1, 3)
        air = np.minimum(np.min(list(self.at_keys.values()), 0), (soles[..., 2] - self.ground(soles)).min(1))
        air = np.interp(frames, self.key_frames, air.clip(0))
        return frames[air < FLOATING], air[air < FLOATING]  # between keys that swim or lie on something, it is left

    def _seat(self, reference: Reference) -> tuple[Array, Array]:
        """The frames on which the trunk all but touches the ground, and the most air to leave under it."""
        frames = np.flatnonzero(self.stooping)
        heights = self._trunk(reference.poses, frames)[0]
        air = TOUCHING + heights * smoothstep(heights / SETTLES)
        if len(self.key_frames):  # a key that hovers, over a mat or in a press-up, is meant
            keyed = np.minimum(self._trunk(reference.poses, self.key_frames)[0], SETTLES).clip(0)
            keyed *= keyed < SETTLES
            air = np.maximum(air, TOUCHING + np.interp(frames, self.key_frames, keyed))
        return frames[heights < SETTLES], air[heights < SETTLES]

    def _trunk(self, poses: Poses, frames: Array) -> tuple[Array, Array, Array]:
        """The height, place and joint of the lowest point of the trunk and thighs."""
        heights, points, joints = np.full(len(frames), FLOATING), poses.positions[frames, 0], np.zeros(len(frames), int)
        for patch in self.patches if len(frames) else ():
            if self.body.roles[patch.joint] in ("hips", "pelvis", "spine", "chest", "thigh"):
                near, lowest, own = self._heights(patch, poses, frames, FLOATING)
                lower = own < heights[rows := np.searchsorted(frames, near)]
                heights[rows[lower]], points[rows[lower]], joints[rows[lower]] = own[lower], lowest[lower], patch.joint
        return heights, points, joints

    def _seated(self, pose: Corrected) -> Residuals:
        frames, air = self.seat
        heights, points, joints = self._trunk(pose.poses, frames)
        return replace(
            _upwards(pose, frames, joints, points, air - heights, -1, pose.unknowns.whole_body, ""),
            tolerance=0.006,
            joints=None,
        )

    def misses(self) -> Iterator[Miss]:
        found = [
            (heights.min(), patch.joint, heights.argmin()) for patch, heights in self.at_keys.items() if len(heights)
        ]
        if found and (deepest := min(found))[0] < -SUNK:
            part, frame = part_name(self.body, deepest[1]), int(self.key_frames[deepest[2]])
            yield Miss(
                f"The key pose's {part}",
                "under the ground",
                frame,
                -float(deepest[0]),
                "Key poses are kept, so raise it there",
            )

    def residuals(self, pose: Corrected, group: str) -> Iterator[Residuals]:
        time = np.arange(len(pose.values))
        for patch in (each for each in self.patches if each.group == group):
            in_leg = any(patch.joint in leg.joints for leg in self.body.legs)
            # Posing the legs is most of the cost of a pose, and an upright body does not need it.
            if in_leg and not len(self._heights(patch, pose.reference.poses, time, 2 * NEAR)[0]):
                continue
            frames, points, heights = self._heights(patch, pose.poses if in_leg else pose.upper, time, NEAR)
            if len(frames):
                if len(self.key_frames):
                    heights = heights - np.interp(frames, self.key_frames, np.minimum(self.at_keys[patch], 0))
                yield _upwards(
                    pose,
                    frames,
                    np.full(len(frames), patch.joint),
                    points,
                    heights,
                    1,
                    patch.columns,
                    "under the ground",
                )
        if group == TRUNK and len(self.support[0]):
            yield self._resting(pose)
        if group == TRUNK and len(self.seat[0]):
            yield self._seated(pose)

    def _resting(self, pose: Corrected) -> Residuals:
        """Bring the lowest part of the trunk and legs down to the ground, unless something already touches."""
        frames, air = self.support
        soles = self.body.soles(pose.poses[frames]).reshape(len(frames), -1, 3)
        heights = (soles[..., 2] - self.ground(soles)).min(1)
        points, joints = pose.poses.positions[frames, 0], np.zeros(len(frames), int)
        for patch in self.patches:
            near, lowest, own = self._heights(patch, pose.poses, frames, FLOATING)
            rows = np.searchsorted(frames, near)
            # Arms give way to the ground, so they do not hold up a body whose hips are down.
            lower = (own < heights[rows]) & (
                (patch.group not in ARMS) | (points[rows, 2] - self.level[near] > FLOATING)
            )
            heights[rows[lower]] = own[lower]
        near = heights - air < FLOATING
        eased = 1 - smoothstep((heights - air) / FLOATING * 3 - 2)
        values = ((TOUCHING + air - heights) * eased)[near]
        return _upwards(
            pose, frames[near], joints[near], points[near], values, -1, pose.unknowns.whole_body, "over the ground"
        )


def _upwards(
    pose: Corrected, frames: Array, joints: Array, points: Array, values: Array, sign: int, columns: Array, problem: str
) -> Residuals:
    """Rows whose values grow as the points rise, or with a `sign` of -1 as they sink."""
    up = np.tile(sign * Z, (len(frames), 1))
    return Residuals(
        frames,
        values,
        0.003,
        lambda wanted: pose.jacobian(frames, joints, points, up, wanted),
        columns,
        problem=problem,
        joints=joints,
    )
