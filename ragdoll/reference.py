"""A motion as the simulated body would do it: what the motors aim for, and what the policy is told of it."""

from dataclasses import dataclass, fields, replace

import numpy as np

from ..motion import ik, quat
from ..motion.arrays import Array, norm, smooth, smoothstep
from ..motion.body import HUMAN
from ..motion.path import turned
from ..motion.skeleton import FPS, Clip, Poses
from .simulator import body
from .simulator.body import FEET, SEGMENTS, SKELETON
from .simulator.build import STANDARD, Build
from .simulator.mujoco_model import SUBSTEPS

AHEAD = (3, 8, 16)  # frames that the policy looks ahead
NEAR_LOCK = 0.9  # radians about the middle one of three hinges


@dataclass(frozen=True, eq=False)
class Reference:
    positions: Array  # (frames, POSITIONS), as the simulator has them
    velocities: Array  # (frames, 6 + FREEDOMS), on the way to the next frame
    targets: Array  # (frames, FREEDOMS), for the motors
    rotations: Array  # (frames, segments, 4), in the world
    centre: Array  # (frames, 3), of mass
    velocity: Array  # of the centre
    feet: Array  # (frames, 2, 3), the ankles
    heading: Array
    future: Array  # (frames, AHEAD, 4, 3): both ankles, the centre and the turn, seen from this frame's centre
    mirrored: Array  # where the right foot was the last to swing

    def __len__(self) -> int:
        return len(self.heading)

    def __getitem__(self, frames: slice | Array) -> "Reference":
        return Reference(*[each[frames] for each in vars(self).values()])

    def shifted(self, shift: Array) -> "Reference":
        positions = np.hstack([self.positions[:, :3] + shift, self.positions[:, 3:]])
        return replace(self, positions=positions, centre=self.centre + shift, feet=self.feet + shift)


def joined(parts: list[Reference]) -> Reference:
    return Reference(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Reference)))


def in_heading(vectors: Array, heading: Array) -> Array:
    """World vectors (frames, ..., 3) as a body with each frame's heading sees them."""
    angles = heading.reshape(-1, *[1] * (vectors.ndim - 2))
    return np.concatenate([turned(vectors[..., :2], -angles), vectors[..., 2:]], -1)


def fit(clip: Clip, build: Build = STANDARD) -> tuple[Array, Poses]:
    """The simulator's positions that are nearest a clip on the build's figure, and the segments' poses in them."""
    world, joints = clip.poses.rotations.copy(), clip.poses.positions.copy()
    for limb in (*HUMAN.legs, *HUMAN.arms):  # a knee or elbow is a plain hinge here
        root, middle, end = limb.joints
        target = joints[:, end].copy()
        world[:, middle] = world[:, root]
        joints[:, end] = joints[:, middle] + quat.rotate(world[:, root], clip.skeleton.offsets[end])
        ik.reach(world, joints, limb.joints, limb.hinge, target)
    local = SKELETON.to_local(world[:, body.JOINTS])
    columns = [clip.root, quat.unroll(local[:, 0])]
    for number, segment in enumerate(SEGMENTS[1:], 1):
        if segment.role in body.SHOULDER_MIDDLE:
            middle_turn = quat.from_rotvec(np.array(body.SHOULDER_MIDDLE[segment.role]))
            turn = quat.to_rotvec(quat.mul(quat.inv(middle_turn), local[:, number]))
            turn /= np.maximum(norm(turn) / np.radians(segment.motors[0].limits[1]), 1)[:, None]
            columns.append(quat.from_rotvec(turn))
            local[:, number] = quat.mul(middle_turn, columns[-1])
            continue
        axes = np.array([motor.axis for motor in segment.motors])
        angles = _three_hinges(local[:, number]) if len(axes) == 3 else quat.to_rotvec(local[:, number])
        low, high = np.radians([motor.limits for motor in segment.motors]).T
        angles = np.clip(quat.wrap(angles @ axes.T - (low + high) / 2) + (low + high) / 2, low, high)
        columns.append(angles)
        local[:, number] = quat.from_euler(angles @ axes, "ZYX")
    rotations = SKELETON.to_world(local)
    return np.hstack(columns), Poses(rotations, build.skeleton.place(rotations, clip.root))


def _three_hinges(rotations: Array) -> Array:
    """Euler angles. Near their lock, as in sitting cross-legged, they give way to a rough answer that cannot jump."""
    angles = quat.to_euler(rotations, "ZYX")
    return angles + smoothstep((np.abs(angles[:, 1:2]) - NEAR_LOCK) / 0.4) * (quat.to_rotvec(rotations) - angles)


def within_limits(clip: Clip) -> Clip:
    """With legs that the body can follow: the smooth motion in its joints' ranges that is nearest at knee and ankle.

    `fit` takes each frame alone, so a leg that is far out of range jumps from one limit to another.
    """
    world = clip.poses.rotations.copy()
    for leg, foot in zip(HUMAN.legs, FEET):
        motors = [motor for segment in SEGMENTS[foot - 2 : foot + 1] for motor in segment.motors]
        axes, ranges = np.array([each.axis for each in motors]), np.radians([each.limits for each in motors])
        ranges[1] = np.clip(ranges[1], -NEAR_LOCK, NEAR_LOCK)
        thigh, shin, end = leg.joints
        wanted = clip.poses.positions[:, [shin, end]] - clip.poses.positions[:, [thigh]]
        angles = _leg_angles(quat.rotate(quat.inv(world[:, :1]), wanted), axes[:4], ranges[:4])
        world[:, thigh] = quat.mul(world[:, 0], quat.from_euler(angles[:, :3] @ axes[:3], "ZYX"))
        world[:, shin] = quat.mul(world[:, thigh], quat.from_rotvec(angles[:, 3:] * axes[3]))
        ankle = _three_hinges(quat.mul(quat.inv(world[:, shin]), world[:, end])) @ axes[4:].T
        ankle = smooth(np.clip(ankle, *ranges[4:].T), 1.5)
        world[:, end] = quat.mul(world[:, shin], quat.from_euler(ankle @ axes[4:], "ZYX"))
        world[:, leg.toe] = world[:, end]
    return clip.with_world(world)


def _leg_angles(wanted: Array, axes: Array, ranges: Array) -> Array:
    """Of the hip and knee, by damped least squares. `wanted` is (frames, 2, 3): knee and ankle, from the hip."""
    bones = SKELETON.offsets[FEET[0] - 1 : FEET[0] + 1]

    def misses(angles: Array) -> Array:
        hip = quat.from_euler(angles[..., :3] @ axes[:3], "ZYX")
        knee = quat.rotate(hip, bones[0])
        ankle = knee + quat.rotate(hip, quat.rotate(quat.from_rotvec(angles[..., 3:] * axes[3]), bones[1]))
        return np.concatenate([0.6 * (knee - wanted[:, None, 0]), ankle - wanted[:, None, 1]], -1)

    angles = np.tile([-0.9, -0.3, 0.0, 1.3], (len(wanted), 1))
    for _ in range(16):
        found = misses(angles[:, None] + 1e-4 * np.eye(5, 4, -1))
        slopes = (found[:, 1:] - found[:, :1]) / 1e-4
        step = np.linalg.solve(slopes @ slopes.swapaxes(1, 2) + 0.03 * np.eye(4), slopes @ found[:, 0, :, None])
        angles = smooth(np.clip(angles - step[..., 0], *ranges.T), 1.0)
    return angles


def of_clip(clip: Clip, build: Build = STANDARD) -> Reference:
    """`clip` is on the build's figure, and has two frames or more."""
    positions, poses = fit(clip, build)
    angles = _angles(positions)
    velocities = rates(positions)
    # A target is held for a frame, so it is the pose part of the way through.
    targets = angles + np.diff(angles, axis=0, append=angles[-1:]) * (SUBSTEPS + 1) / (2 * SUBSTEPS)

    centre = build.centre(poses)
    feet, heading = poses.positions[:, FEET], smooth(np.unwrap(quat.heading(poses.rotations[:, 0])), 2.0)
    later = np.minimum(np.arange(len(clip))[:, None] + AHEAD, len(clip) - 1)
    places = np.concatenate([feet, centre[:, None]], 1)[later] - centre[:, None, None]
    turns = (heading[later] - heading[:, None])[..., None, None] * [1, 0, 0]
    future = np.concatenate([in_heading(places, heading), turns], 2)
    velocity = np.gradient(centre, axis=0) * FPS
    return Reference(
        positions, velocities, targets, poses.rotations, centre, velocity, feet, heading, future, _sides(feet)
    )


def _by_joint(positions: Array) -> list[Array]:
    """The root's place and rotation, and then an angle or a quaternion for each motor."""
    widths = [3, 4, *(1 if motor.axis else 4 for segment in SEGMENTS for motor in segment.motors)]
    return np.split(positions, np.cumsum(widths)[:-1], 1)


def _angles(positions: Array) -> Array:
    """One for each motor's input: a ball joint's quaternion becomes a rotation vector."""
    return np.hstack([quat.to_rotvec(each) if each.shape[1] == 4 else each for each in _by_joint(positions)[2:]])


def rates(positions: Array) -> Array:
    """The simulator's velocities that lead from each frame to the next. The last frame keeps those before it."""
    steps = [
        quat.to_rotvec(quat.mul(quat.inv(each[:-1]), each[1:])) if each.shape[1] == 4 else np.diff(each, axis=0)
        for each in _by_joint(positions)
    ]
    return np.pad(np.hstack(steps), ((0, 1), (0, 0)), "edge") * FPS


def _sides(feet: Array) -> Array:
    speeds = norm(np.gradient(feet, axis=0)) * FPS
    lead = speeds[:, 1] - speeds[:, 0]
    return np.asarray(lead[np.maximum.accumulate(np.where(np.abs(lead) > 0.25, np.arange(len(feet)), 0))] > 0.25)
