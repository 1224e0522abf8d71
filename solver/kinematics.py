"""The solver's unknowns, the pose that they give, and the derivatives of points on that pose.

The unknowns correct a clip on each frame. The trunk, arms and tail are turned joint by joint. A leg is posed by inverse
kinematics from its ankle, so a planted foot stays put whatever the body does, and a straight knee is no singularity.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..motion import ik, quat
from ..motion.arrays import Array, cross, dot, norm, unit
from ..motion.body import Body
from ..motion.skeleton import Poses
from .feet.foot_tracks import FootTrack

NUDGE = 1e-4  # metres, for differentiating a leg's inverse kinematics


@dataclass(frozen=True, eq=False)
class Turn:
    """Unknowns that make a rotation vector, which some joints share evenly. It is in the frame of each one's parent."""

    joints: list[int]
    axes: Array  # (columns, 3)
    columns: Array

    def vectors(self, values: Array) -> Array:
        return values[:, self.columns] @ self.axes / len(self.joints)


class Unknowns:
    """Which column of a (frames, count) array corrects what. Shifts are in metres, and turns in radians."""

    def __init__(self, body: Body) -> None:
        self.count = 0
        self.root = self._take(3)
        self.hips = self._turn([0])
        self.spine, self.neck, self.tail = (
            self._turn(body.joints_of(*roles)) for roles in (("spine", "chest"), ("neck", "head"), ("tail",))
        )
        self.wings = [self._turn([joint]) for joint in body.joints_of("wing")]
        self.shoulders = [self._turn([arm.joints[0]]) for arm in body.arms]
        self.elbows = [self._turn([arm.joints[1]], arm.hinge[None]) for arm in body.arms]
        self.wrists = [self._turn([arm.end]) for arm in body.arms]
        self.ankles = [self._take(3) for _ in body.legs]  # to the body's left, backwards and up
        self.heels = self._take(len(body.legs))  # each foot's roll about its ball
        self.swivels = self._take(len(body.legs))  # each leg's turn about the line from its hip to its ankle
        self.trunk_turns = [self.hips, self.spine, self.neck]
        self.turns = [*self.trunk_turns, self.tail, *self.wings, *self.shoulders, *self.elbows, *self.wrists]

    def _take(self, count: int) -> Array:
        self.count += count
        return np.arange(self.count - count, self.count)

    def _turn(self, joints: list[int], axes: Array | None = None) -> Turn:
        axes = (np.eye(3) if axes is None else axes)[: 3 * bool(joints)]
        return Turn(joints, axes, self._take(len(axes)))

    @property
    def upper_body(self) -> Array:
        """The root's shift, and the turns of the hips, spine and neck."""
        return np.concatenate([self.root, *(each.columns for each in self.trunk_turns)])

    @property
    def whole_body(self) -> Array:
        """The upper body and the legs."""
        return np.concatenate([self.upper_body, *self.ankles, self.heels, self.swivels])

    def arm(self, side: int) -> Array:
        return np.concatenate([self.shoulders[side].columns, self.elbows[side].columns])


@dataclass(frozen=True, eq=False)
class Reference:
    """The motion that is corrected."""

    body: Body
    unknowns: Unknowns
    poses: Poses  # the legs have yet to reach their tracks
    feet: list[FootTrack]

    @cached_property
    def facing(self) -> Array:
        return quat.yaw(self.body.heading(self.poses))

    def leg_rotations(self, foot: int, frames: Array | slice, span: Array, swivel: Array) -> tuple[Array, Array]:
        """World rotations of the bones from hip to ankle that reach `span` from the hip, and their links as vectors."""
        leg = self.body.legs[foot]
        chain = np.ix_(np.arange(len(self.poses))[frames], np.array(leg.joints))
        world, positions = self.poses.rotations[chain], self.poses.positions[chain]
        links = quat.rotate(quat.inv(world[:, :-1]), np.diff(positions, axis=1))
        ik.reach(world, positions, tuple(range(len(leg.joints))), leg.hinge, positions[:, 0] + span)
        world = world[:, :-1]
        if swivel.any():
            world = quat.mul(quat.from_axis_angle(unit(span), swivel)[:, None], world)
        return world, quat.rotate(world, links)


class Corrected:
    """The reference with (frames, unknowns) `values` applied."""

    def __init__(self, reference: Reference, values: Array) -> None:
        self.reference, self.values, self.body, self.unknowns = reference, values, reference.body, reference.unknowns

    @cached_property
    def upper(self) -> Poses:
        """Every joint but those of the legs, of which only the hips' positions are right."""
        skeleton, shift = self.body.skeleton, self.values[:, None, self.unknowns.root]
        world, positions = self.reference.poses.rotations.copy(), self.reference.poses.positions + shift
        for turn in self.unknowns.turns:
            if not len(frames := np.flatnonzero(self.values[:, turn.columns].any(1))):
                continue
            vectors = turn.vectors(self.values[frames])
            for joint in turn.joints:
                below = np.ix_(frames, np.flatnonzero(skeleton.carries[joint]))
                axes = world[frames, skeleton.parents[joint]] if joint else quat.IDENTITY
                change, pivot = quat.from_rotvec(quat.rotate(axes, vectors))[:, None], positions[frames, joint, None]
                world[below] = quat.mul(change, world[below])
                positions[below] = pivot + quat.rotate(change, positions[below] - pivot)
        return Poses(world, positions)

    @cached_property
    def feet(self) -> Poses:
        """(frames, feet): each foot's rotation and its ankle, whether the leg reaches there or not."""
        rotations, ankles = [], []
        for track, shift, heel in zip(self.reference.feet, self.unknowns.ankles, self.unknowns.heels):
            roll = quat.from_axis_angle(track.roll_axis, self.values[:, heel])
            ankle = track.ball + quat.rotate(roll, track.ankle - track.ball)
            ankle = ankle + track.carried[:, None] * self.values[:, self.unknowns.root]
            if self.values[:, shift].any():
                ankle += quat.rotate(self.reference.facing, self.values[:, shift])
            rotations.append(quat.mul(roll, track.rotation))
            ankles.append(ankle)
        return Poses(np.stack(rotations, 1), np.stack(ankles, 1))

    @cached_property
    def poses(self) -> Poses:
        """Every joint. A foot is at its ankle's goal even if the leg falls short."""
        return self.with_ankles(self.feet.positions)

    def with_ankles(self, ankles: Array) -> Poses:
        world, positions = self.upper.rotations.copy(), self.upper.positions.copy()
        for foot, (leg, track) in enumerate(zip(self.body.legs, self.reference.feet)):
            hip, swivel = positions[:, leg.joints[0]], self.values[:, self.unknowns.swivels[foot]]
            span = ik.at_most(ankles[:, foot] - hip, track.furthest)
            world[:, list(leg.joints[:-1])], links = self.reference.leg_rotations(foot, slice(None), span, swivel)
            positions[:, list(leg.joints[1:-1])] = hip[:, None] + links[:, :-1].cumsum(1)
            world[:, leg.end], positions[:, leg.end] = self.feet.rotations[:, foot], ankles[:, foot]
            if leg.toe is not None:
                world[:, leg.toe] = track.toe_rotation(world[:, leg.end])
                positions[:, leg.toe] = ankles[:, foot] + quat.rotate(
                    world[:, leg.end], self.body.skeleton.offsets[leg.toe]
                )
        return Poses(world, positions)

    def jacobian(self, frames: Array, joints: Array | int, points: Array, directions: Array, columns: Array) -> Array:
        """(rows, columns): how fast each point, which rides on its joint, moves along its direction."""
        wanted, joints = np.isin(np.arange(self.unknowns.count), columns), np.broadcast_to(joints, frames.shape)
        slopes, points, directions = np.zeros((len(frames), len(wanted))), points.copy(), directions.copy()
        carriers = joints.copy()
        for foot, leg in enumerate(self.body.legs):
            if len(rows := np.flatnonzero(self.body.skeleton.carries[leg.end][joints])):
                slopes[rows] = self._foot_slopes(foot, frames[rows], points[rows], directions[rows])
                directions[rows] = 0
            if len(rows := np.flatnonzero(np.isin(joints, leg.joints[:-1]))):
                at, hips = frames[rows], self.upper.positions[frames[rows], leg.joints[0]]
                ankles, along = self.feet.positions[at, foot], directions[rows]
                by_ankle = self._leg_slopes(foot, at, joints[rows], points[rows], along)
                slopes[rows] = self._foot_slopes(foot, at, ankles, by_ankle)
                slopes[rows, self.unknowns.swivels[foot]] = dot(cross(unit(ankles - hips), points[rows] - hips), along)
                points[rows], directions[rows], carriers[rows] = hips, along - by_ankle, leg.joints[0]
        slopes[:, self.unknowns.root] += directions
        for turn in (each for each in self.unknowns.turns if wanted[each.columns].any()):
            slopes[:, turn.columns] = self._turn_slopes(turn, frames, carriers, points, directions)
        return slopes[:, columns]

    def direct_jacobian(self, column: int, sign: float, count: int, columns: Array) -> Array:
        """For rows whose value is one unknown, or minus it, plus a constant."""
        return np.tile(sign * (columns == column), (count, 1))

    def _turn_slopes(self, turn: Turn, frames: Array, joints: Array, points: Array, directions: Array) -> Array:
        skeleton, torque = self.body.skeleton, np.zeros((len(frames), 3))
        for joint in turn.joints:
            own = cross(points - self.upper.positions[frames, joint], directions)
            own *= skeleton.carries[joint][joints, None]
            torque += (
                quat.rotate(quat.inv(self.upper.rotations[frames, skeleton.parents[joint]]), own) if joint else own
            )
        # The transpose of the exponential map's left Jacobian takes a torque to the rotation vector's gradient.
        vectors = turn.vectors(self.values[frames])
        angle = np.maximum(norm(vectors), 1e-4)[:, None]
        once = cross(vectors, torque)
        torque += cross(vectors, once) * (angle - np.sin(angle)) / angle**3 - once * (1 - np.cos(angle)) / angle**2
        return torque @ turn.axes.T / len(turn.joints)

    def _foot_slopes(self, foot: int, frames: Array, points: Array, directions: Array) -> Array:
        """For points that ride on a foot."""
        track, slopes = self.reference.feet[foot], np.zeros((len(frames), self.unknowns.count))
        lever = quat.rotate(
            quat.from_axis_angle(track.roll_axis[frames], self.values[frames, self.unknowns.heels[foot]]),
            (track.ankle - track.ball)[frames],
        )
        lever = lever + points - self.feet.positions[frames, foot]
        slopes[:, self.unknowns.heels[foot]] = dot(cross(track.roll_axis[frames], lever), directions)
        slopes[:, self.unknowns.ankles[foot]] = quat.rotate(quat.inv(self.reference.facing[frames]), directions)
        slopes[:, self.unknowns.root] = directions * track.carried[frames, None]
        return slopes

    def _leg_slopes(self, foot: int, frames: Array, joints: Array, points: Array, directions: Array) -> Array:
        """(rows, 3): how fast points between hip and ankle move along their directions as the ankle moves."""
        leg, poses, rows = self.body.legs[foot], self.poses, np.arange(4 * len(frames))
        local = quat.rotate(quat.inv(poses.rotations[frames, joints]), points - poses.positions[frames, joints])
        span = self.feet.positions[frames, foot] - poses.positions[frames, leg.joints[0]]
        spans = (span + np.vstack([np.zeros(3), np.eye(3) * NUDGE])[:, None]).reshape(-1, 3)
        at, bones = np.tile(frames, 4), np.tile(np.searchsorted(leg.joints, joints), 4)
        world, links = self.reference.leg_rotations(
            foot,
            at,
            ik.at_most(spans, self.reference.feet[foot].furthest[at]),
            self.values[at, self.unknowns.swivels[foot]],
        )
        moved = (links.cumsum(1) - links)[rows, bones] + quat.rotate(world[rows, bones], np.tile(local, (4, 1)))
        along = dot(moved.reshape(4, -1, 3), directions)
        return (along[1:] - along[0]).T / NUDGE
