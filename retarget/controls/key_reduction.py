"""Choose the few frames to key on each control, so that every joint stays within a distance of its place."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...motion import hermite, ik, quat
from ...motion.arrays import Array, norm, widen
from ...motion.body import Limb
from ...motion.rotation_modes import rotations_of, spellings
from ...motion.skeleton import Poses
from ..figure import Figure
from .discover import Controls
from .evaluate import PosedRig
from .rig import Rig, Sampled
from .writer import Channels

Property = tuple[int, bool]  # a bone, and whether it is its rotation and not its location

SHORTEST_LEVER = 0.25  # standard metres: a hand or a head has no joint at its tip, but its turn shows
LONGEST_LEVER = 0.6  # what reaches further is a prop, or hair
MARGIN = 0.85  # of the tolerance; Blender solves IK a little differently
SLIP = 0.3  # of the tolerance, that a planted sole may move in a thirtieth of a second
CAREFUL_ROUNDS = 60  # after these, a frame that is still wrong is keyed on every control


@dataclass(frozen=True, eq=False)
class Playback:
    """Where the joints and soles go for other values of the same channels. The true values give `goal`."""

    rig: Rig
    figure: Figure
    controls: Controls
    base: Sampled
    channels: Channels
    goal: Poses

    @property
    def solved(self) -> list[Limb]:
        limbs, ik = (*self.figure.body.legs, *self.figure.body.arms), self.controls.ik
        return [limb for limb in limbs if limb.joints[0] in ik and ik[limb.joints[0]].control >= 0]

    def posing(self, channels: Channels) -> PosedRig:
        posing = PosedRig(self.rig, self.base)
        posing.rotations, posing.locations = channels.rotations, channels.locations
        return posing

    @cached_property
    def true(self) -> PosedRig:
        return self.posing(self.channels)

    @cached_property
    def tips(self) -> dict[int, Array]:
        """For the head and the hands, the furthest bone that each carries, such as a fingertip, in its own space."""
        figure, rest, found = self.figure, self.rig.bones, {}
        for joint in (figure.neck[-1][0], *(arm.end for arm in figure.body.arms)):
            bone = figure.bones[joint]
            carried = [each for each in range(len(rest.heads)) if bone in self.rig.sources(each)]
            offsets = ik.at_most(rest.heads[carried] - rest.heads[bone], LONGEST_LEVER * figure.scale)
            inward = quat.mul(figure.align[joint], quat.inv(rest.rotations[bone]))
            found[joint] = quat.rotate(inward, offsets[norm(offsets).argmax()])
        return found

    def points(self, channels: Channels) -> Array:
        """(frames, joints and then tips and then soles, 3)."""
        posing, figure = self.posing(channels), self.figure
        world, points = self.goal.rotations.copy(), self.goal.positions.copy()

        def change(bone: int) -> tuple[Array, Array]:
            now, true = posing.place(bone), self.true.place(bone)
            return quat.mul(now.rotation, quat.inv(true.rotation)), now.position - true.position

        for joint in np.flatnonzero(figure.bones >= 0):
            turn, shift = change(figure.bones[joint])
            world[:, joint], points[:, joint] = quat.mul(turn, world[:, joint]), points[:, joint] + shift
        for limb in self.solved:
            solver, joints = self.controls.ik[limb.joints[0]], list(limb.joints)
            world[:, joints] = self.goal.rotations[:, joints]
            bones = quat.rotate(quat.inv(world[:, joints[:-1]]), np.diff(self.goal.positions[:, joints], axis=1))
            points[:, joints] = self.goal.positions[:, joints] + change(solver.chain[0])[1][:, None]
            ik.reach(
                world, points, limb.joints, limb.hinge, self.goal.positions[:, limb.end] + change(solver.target)[1]
            )
            points[:, joints[1:]] = points[:, joints[:1]] + quat.rotate(world[:, joints[:-1]], bones).cumsum(1)
            turner = solver.control if solver.carries_end else figure.bones[limb.end]
            world[:, limb.end] = quat.mul(change(turner)[0], world[:, limb.end])
            for child in np.flatnonzero(np.array(figure.skeleton.parents) == limb.end):
                offset = figure.skeleton.offsets[child] * figure.scale
                points[:, child] = points[:, limb.end] + quat.rotate(world[:, limb.end], offset)
        soles = figure.body.soles(Poses(world, points / figure.scale))
        tips = np.stack([points[:, joint] + quat.rotate(world[:, joint], tip) for joint, tip in self.tips.items()], 1)
        return np.concatenate([points / figure.scale, tips / figure.scale, soles.reshape(len(points), -1, 3)], 1)

    def movers(self) -> list[set[int]]:
        """For each of the points, the bones that it depends on."""
        figure, rig = self.figure, self.rig
        found = [set(rig.sources(bone)) if bone >= 0 else set() for bone in figure.bones]
        for limb in self.solved:
            solver = self.controls.ik[limb.joints[0]]
            aimed = {*rig.sources(solver.target), solver.control}
            for joint in limb.joints[1:-1]:
                found[joint] |= aimed
            for joint in (limb.end, *np.flatnonzero(np.array(figure.skeleton.parents) == limb.end)):
                found[joint] = aimed | {self.controls.turns.get(limb.end, -1)}
        return found + [found[joint] for joint in (*self.tips, *np.repeat([leg.end for leg in figure.body.legs], 2))]


def alone(times: Array, values: Array, levers: Array, kept: Array) -> Array:
    """`kept`, with the samples that each curve needs so that its error, times its lever, is under one."""
    while (
        more := hermite.worst_between(norm(hermite.fit(times, values, kept)[1] - values) * levers[:, None], kept)
    ).any():
        kept = kept | more
    return kept


def thin(
    playback: Playback,
    modes: tuple[str, ...],
    times: Array,
    keyed: dict[Property, Array],
    planted: Array,
    tolerance: float,
) -> dict[Property, Array]:
    """Flags for each property's frames. Those in `keyed` stay. `times` are in thirtieths of a second.

    `planted` is (frames, feet), and `tolerance` is in standard metres.
    """
    channels, scale, count = playback.channels, playback.figure.scale, len(times)
    properties = [
        (bone, turns) for turns, own in ((True, channels.rotations), (False, channels.locations)) for bone in own
    ]
    values, kept = np.zeros((len(properties), count, 4)), np.zeros((len(properties), count), bool)
    for number, (bone, turns) in enumerate(properties):
        own = spellings(channels.rotations[bone], modes[bone])[0][0] if turns else channels.locations[bone]
        values[number, :, : own.shape[1]] = own
        kept[number, [0, -1]] = kept[number, keyed[bone, turns]] = True
    # A quaternion's numbers change by half of the angle.
    units = np.array([1 + (modes[bone] == "QUATERNION") if turns else 1 / scale for bone, turns in properties])
    turning = np.array([turns for _, turns in properties])
    kept = alone(times, values, units * np.where(turning, SHORTEST_LEVER, 1) / (MARGIN * tolerance), kept)

    true = playback.points(channels)
    moves = np.array([[bone in each for bone, _ in properties] for each in playback.movers()])
    pivots = np.stack([np.broadcast_to(playback.true.place(bone).position, (count, 3)) for bone, _ in properties], 1)
    soles, steps = slice(-2 * planted.shape[1], None), np.diff(times, prepend=times[0] - 1)[:, None]
    standing = np.repeat(planted & np.roll(planted, 1, 0), 2, 1)
    for rounds in range(2 * CAREFUL_ROUNDS):
        curves, tried = hermite.fit(times, values, kept)[1], Channels()
        for (bone, turns), curve in zip(properties, curves):
            if turns:
                tried.rotations[bone] = rotations_of(curve, modes[bone])
            else:
                tried.locations[bone] = curve[:, :3]
        misses = playback.points(tried) - true
        wrong = norm(misses) / (MARGIN * tolerance)
        slip = norm(np.diff(misses[:, soles, :2], axis=0, prepend=misses[:1, soles, :2])) / steps * standing
        slip /= SLIP * tolerance
        # A slip lies between two frames, and the one that is further out is to blame.
        later = wrong[:, soles] > np.roll(wrong[:, soles], 1, 0)
        wrong[:, soles] = np.max([wrong[:, soles], slip * later, np.roll(slip * ~later, -1, 0)], 0)
        frames, points = np.nonzero((wrong > 1) & (wrong == widen(wrong, 3)))
        if not len(frames):
            break
        levers = np.where(turning, norm(true[frames, points, None] - pivots[frames] / scale), 1)
        blame = norm(curves - values)[:, frames].T * units * levers * moves[points]
        kept[blame.argmax(1) if rounds < CAREFUL_ROUNDS else slice(None), frames] = True
    return dict(zip(properties, kept))
