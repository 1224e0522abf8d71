"""Find a rig's controls from trials alone: each was turned and moved in Blender, and the body's bones were watched.

This reads no constraint, so it serves however the rig is wired. It also gives the writer a simple model of the rig, in
which each control and joint rides on whatever it was seen to move with.
"""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, cross, dot, norm, unit
from ...motion.body import Limb
from ...motion.errors import FootfallError
from ..figure import Figure
from ..mapping.name_hints import hints
from .discover import Controls, IkLimb, held_joints
from .rebase import root_bone
from .rig import Ride, Rig, Sampled
from .writer import Channels

TURN, SHIFT = 0.3, 0.1  # radians, and standard metres
ACROSS = unit(np.array([1.0, 0.0, 0.5]))  # a bone's axis to turn it about; many rigs spread a twist over several bones
NEAR_END = 0.25  # standard metres from a wrist or an ankle, within which a control is no pole
FOLLOWS, STAYS = (
    0.3,
    0.15,
)  # shares of a nudge: the most by which a joint misses it, and the most that a still one moves


def nudges(rig: Rig, figure: Figure, candidates: list[int]) -> Channels:
    """The first frame is the rest pose. Then each candidate has a frame on which it turns and one on which it moves."""
    rest, channels, count = rig.bones, Channels(), 1 + 2 * len(candidates)
    for number, bone in enumerate(candidates):
        channels.rotations[bone], channels.locations[bone] = quat.identity(count), np.zeros((count, 3))
        if rig.free_axes[bone].any():
            channels.rotations[bone][1 + 2 * number] = quat.from_axis_angle(ACROSS, TURN)
        if rig.movable[bone]:
            shift = _direction(rest.heads[figure.bones] / figure.scale, figure, rest.heads[bone] / figure.scale)
            shift *= SHIFT * figure.scale
            axes = bone if rig.local_location[bone] else rest.parents[bone]
            channels.locations[bone][2 + 2 * number] = (
                quat.rotate(quat.inv(rest.rotations[axes]), shift) if axes >= 0 else shift
            )
    return channels


def _direction(joints: Array, figure: Figure, point: Array) -> Array:
    """Which way to move a control: round the limb that it may be the pole of, or else as would fold the nearest one."""
    limbs = [joints[[each.joints[0], each.joints[1], each.end]] for each in (*figure.body.legs, *figure.body.arms)]
    root, _, end = min(limbs, key=lambda each: norm(each[2] - point))
    if norm(end - point) < NEAR_END:
        return unit(root - end)
    root, _, end = min(limbs, key=lambda each: norm(each[1] - point))
    return unit(cross(end - root, point - root) + 1e-6 * ACROSS)


class _Trials:
    """What every bone did on the frames that `nudges` lays out, in standard metres."""

    def __init__(self, rig: Rig, figure: Figure, candidates: list[int], sampled: Sampled) -> None:
        self.rig, self.figure, self.candidates = rig, figure, candidates
        self.rows = {bone: 2 * number for number, bone in enumerate(candidates)}
        poses = sampled.poses
        self.points = poses.positions[0] / figure.scale
        self.turns = quat.mul(poses.rotations[1:], quat.inv(poses.rotations[0]))
        self.shifts = poses.positions[1:] / figure.scale - self.points

    def turned(self, control: int, bone: int) -> float:
        """The bone's share of the control's turn."""
        own, theirs = quat.to_rotvec(self.turns[self.rows[control], [control, bone]])
        return float(dot(own, theirs)) / TURN**2

    def swung(self, control: int, bone: int) -> bool:
        """Whether the bone's head went round with the control."""
        row, lever = self.rows[control], self.points[bone] - self.points[control]
        expected = quat.rotate(self.turns[row, control], lever) - lever
        return bool(norm(self.shifts[row, bone] - expected) < FOLLOWS * norm(expected) + 0.002)

    def moved(self, control: int, bone: int) -> float:
        """How far the bone went when the control moved, as a share of the nudge."""
        return float(norm(self.shifts[self.rows[control] + 1, bone])) / SHIFT

    def follows(self, control: int, bone: int) -> bool:
        own, theirs = self.shifts[self.rows[control] + 1, [control, bone]]
        return bool(norm(own) > SHIFT / 2 and norm(theirs - own) < FOLLOWS * norm(own))

    def reach(self, control: int) -> int:
        """How many other controls go with it. Of two that do the same to the body, the outer one has more."""
        rows = slice(self.rows[control], self.rows[control] + 2)
        return int((norm(self.shifts[rows, self.candidates]) > 0.01 * SHIFT).any(0).sum())

    def merit(self, control: int) -> float:
        rig = self.rig
        return 2.0 * rig.shaped[control] + 1.0 * rig.visible[control] + 0.001 * self.reach(control)

    def carrier_of(self, bone: int, options: list[int], controls: list[int]) -> Ride:
        """Those of the `options` that the bone turned and moved most like, over the trials of these controls."""
        rows = [self.rows[each] + kind for each in controls for kind in (0, 1)]
        if not (rows and options):
            return Ride(-1, -1)
        turns, levers = self.turns[np.ix_(rows, options)], self.points[bone] - self.points[options]
        own_turns, own_shifts = self.turns[rows, bone], self.shifts[rows, bone]
        carried = self.shifts[np.ix_(rows, options)] + quat.rotate(turns, levers) - levers
        by_turn = [
            *(quat.angle(turns, own_turns[:, None]) ** 2).sum(0),
            (quat.angle(own_turns, quat.IDENTITY) ** 2).sum(),
        ]
        by_shift = [*(norm(carried - own_shifts[:, None]) ** 2).sum(0), (norm(own_shifts) ** 2).sum()]
        # Rounding settles a tie for the earliest, which is a control and not the joint that it drives.
        turner, mover = ([*options, -1][int(np.round(errors, 5).argmin())] for errors in (by_turn, by_shift))
        return Ride(turner, mover)


def find(rig: Rig, figure: Figure, candidates: list[int], sampled: Sampled) -> tuple[Rig, Controls]:
    """The rig with its rides, and its controls. `sampled` is what Blender made of `nudges`."""
    trials, bones = _Trials(rig, figure, candidates, sampled), figure.bones.tolist()
    limbs, chest = (*figure.body.legs, *figure.body.arms), figure.spine[-1][0]
    carrier = _carrier(trials, [bones[joint] for joint, _ in figure.spine])
    held = held_joints(rig, figure)
    ik = {
        limb.joints[0]: solver
        for limb in limbs
        if limb.joints[0] not in held and (solver := _ik_limb(trials, limb, limbs))
    }
    solved = held | {
        joint
        for limb in limbs
        if (each := ik.get(limb.joints[0]))
        for joint in limb.joints[: limb.joints.index(each.end) + each.carries_end]
    }
    taken = {carrier, *(bone for each in ik.values() for bone in (each.control, each.pole_control))}
    free = {joint for joint, bone in enumerate(bones) if bone >= 0 and (joint not in solved or joint in ik)}
    turns: dict[int, int] = {}
    above_hips = [each for each in candidates if abs(trials.turned(each, bones[0])) < 2 * STAYS]
    for joint in sorted(free - solved):
        sparing = chest if joint == 0 else figure.skeleton.parents[joint]
        below = [bones[each] for each in np.flatnonzero(figure.skeleton.carries[joint])[1:] if each in free]
        options = [each for each in (candidates if joint == 0 else above_hips) if each not in taken]
        if (control := _turning(trials, options, bones[joint], bones[sparing], below * (joint > 0))) is not None:
            turns[joint] = control
            taken.add(control)
    for joint in (joint for limb in limbs for joint in limb.joints[:2]):
        if joint not in turns and joint not in solved:
            raise FootfallError(
                f'No control turns the bone "{rig.bones.names[bones[joint]]}". Set the limb fully to IK or FK, and '
                "unlock its controls."
            )
    lead = figure.spine[0 in turns and len(figure.spine) > 1][0]
    controls = Controls(carrier, turns, frozenset(), ik, lead, held)
    return replace(rig, rides=_rides(trials, controls)), controls


def _carrier(trials: _Trials, trunk: list[int]) -> int:
    """Of the controls that move and turn the whole trunk, the nearest to the hips."""
    fits = [
        each
        for each in trials.candidates
        if all(trials.follows(each, bone) and trials.turned(each, bone) > 1 - FOLLOWS for bone in trunk)
    ]
    if not fits:
        raise FootfallError(
            f'No control moves the bone "{trials.rig.bones.names[trunk[0]]}" and the spine with it. Unlock the '
            "location of the rig's hips or torso."
        )
    return max(
        fits,
        key=lambda each: (
            0.1 * trials.merit(each) - round(float(norm(trials.points[each] - trials.points[trunk[0]])), 2)
        ),
    )


def _turning(trials: _Trials, options: list[int], bone: int, spared: int, below: list[int]) -> int | None:
    """The control that turns `bone` and not `spared`. An FK control carries all that is `below`; a tweak does not."""

    def merit(control: int) -> float:
        carried = np.mean([trials.swung(control, each) for each in below]) if below else 0
        pivot = min(float(norm(trials.points[control] - trials.points[bone])), 0.3)
        is_fk = "fk" in hints(trials.rig.bones.names[control])
        return float(
            8 * carried
            - 10 * pivot
            + 0.5 * (is_fk or control == bone)
            + trials.merit(control)
            - 10 * abs(1 - trials.turned(control, bone))
        )

    fits = [
        each
        for each in options
        if abs(1 - trials.turned(each, bone)) < 2 * FOLLOWS and abs(trials.turned(each, spared)) < 2 * STAYS
    ]
    return max(fits, key=merit, default=None)


def _ik_limb(trials: _Trials, limb: Limb, limbs: tuple[Limb, ...]) -> IkLimb | None:
    """A limb is in IK if moving a control takes its end along and bends it, while its root and the others stay."""
    figure = trials.figure
    bones = [int(figure.bones[joint]) for joint in limb.joints if figure.bones[joint] >= 0]
    others = [int(figure.bones[each.joints[1]]) for each in limbs if each is not limb]
    own = [
        each
        for each in trials.candidates
        if trials.moved(each, bones[0]) < 2 * STAYS and max(trials.moved(each, bone) for bone in others) < STAYS
    ]

    def bends(control: int) -> bool:
        row = trials.rows[control] + 1
        before, after = trials.points[bones], trials.points[bones] + trials.shifts[row, bones]
        stretch = np.abs(norm(np.diff(after, axis=0)) - norm(np.diff(before, axis=0))).max()
        return bool(
            stretch < FOLLOWS * SHIFT and quat.angle(trials.turns[row, bones[0]], trials.turns[row, bones[1]]) > 0.03
        )

    fits = [each for each in own if trials.follows(each, bones[-1]) and not trials.follows(each, bones[1])]
    fits = list(filter(bends, fits))
    if not fits:
        return None
    control = max(fits, key=lambda each: trials.merit(each) + 0.5 * (trials.turned(each, bones[-1]) > 1 - FOLLOWS))
    # On some legs the IK stops at the hock, and the control carries the rest.
    is_rigid = [trials.follows(control, bone) and trials.turned(control, bone) > 1 - FOLLOWS for bone in bones]
    end = next((at for at in range(2, len(bones)) if is_rigid[at]), len(bones) - 1)

    def swivels(each: int) -> bool:
        turns = quat.to_rotvec(trials.turns[trials.rows[each] + 1, bones[:2]])
        about = turns @ unit(trials.points[bones[end]] - trials.points[bones[0]])
        return trials.moved(each, bones[end]) < STAYS and abs(about[1]) > max(0.01, 0.8 * norm(turns[1]))

    pole = max(filter(swivels, own), key=trials.merit, default=-1)
    chain = () if pole >= 0 else _own_chain(trials, bones[0])
    return IkLimb(
        control, control, chain or tuple(bones[:end]), is_rigid[end], pole, pole, limb.joints[end], -1, bool(chain)
    )


def _own_chain(trials: _Trials, root: int) -> tuple[int, ...]:
    """With no pole, a limb bends in the plane that its IK chain starts in. Gives that chain, if it may be posed."""
    chains = (each.chain for own in trials.rig.constraints for each in own if each.kind == "IK")
    starts_here = (each for each in chains if norm(trials.points[each[0]] - trials.points[root]) < 0.01)
    return next((each for each in starts_here if each[0] in trials.rows), ())


def _rides(trials: _Trials, controls: Controls) -> dict[int, Ride]:
    """From the hips outwards, so that nothing rides on what it carries."""
    figure, root = trials.figure, root_bone(trials.rig, controls)
    tried = [each for each in (root, controls.carrier) if each in trials.rows]
    steps: list[tuple[list[int], int]] = []  # the controls of each joint, and its bone
    for joint, bone in enumerate(figure.bones.tolist()):
        solver = controls.ik.get(joint)
        own = [solver.control, solver.pole_control] if solver else [controls.turns.get(joint, -1)]
        steps.append(([each for each in own if each >= 0], bone))
        tried += steps[-1][0]
    # The spine's controls may hang from one another either way up, so all of them come before any of its joints.
    trunk = [joint for joint, _ in figure.spine]
    spine = sorted((each for joint in trunk for each in steps[joint][0]), key=trials.reach, reverse=True)
    order = [
        ([controls.carrier, *spine], -1),
        *(([], bone) if joint in trunk else (own, bone) for joint, (own, bone) in enumerate(steps)),
    ]
    rides: dict[int, Ride] = {}
    chains = {bone for each in controls.ik.values() if each.is_keyable for bone in each.chain}
    placed = [each for each in (root,) if each in trials.rows]
    for own, bone in order:
        for control in own:
            rides[control] = trials.carrier_of(control, placed, [each for each in tried if each != control])
            placed.append(control)
        if bone >= 0 and bone not in rides:
            if bone not in chains:
                rides[bone] = trials.carrier_of(bone, placed, tried)._replace(is_rigid=True)
            placed.append(bone)
    return rides
