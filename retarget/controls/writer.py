"""Turn a figure's motion into values for the rig's controls, from the hips outwards."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, X, Y, cross, dot, interpolate, norm, reject, unit
from ...motion.body import Limb
from ...motion.skeleton import Poses
from ..figure import Figure
from . import shear
from .correction import Correction
from .discover import Controls, IkLimb
from .evaluate import PosedRig
from .rig import Place, Rig, Sampled

BENT_SPINE = 0.1  # radians that the chest may lean from its place before the spine is shaped
PRE_BEND = 0.6  # radians
SHEAR_STEPS, NEAR_ENOUGH = 8, 0.0003  # a sheared limb is aimed again until it misses by fewer standard metres


@dataclass(frozen=True, eq=False)
class KeyedChannels:
    """The animator's own channel values, which the result must pass through exactly."""

    rows: Array  # (keys,): each key's place among the frames being written
    rig: Sampled  # on those frames
    rotations: Array  # (keys, bones): which channels each key fixes
    locations: Array
    for_limbs: "KeyedChannels | None" = None  # if only some of the keys have the limbs in these controls


@dataclass(frozen=True, eq=False)
class Channels:
    rotations: dict[int, Array] = field(default_factory=dict)  # bone to (frames, 4)
    locations: dict[int, Array] = field(default_factory=dict)  # bone to (frames, 3)
    empties: dict[str, Array] = field(default_factory=dict)  # name to (frames, 4, 4), for those that are controls
    misses: tuple[Any, ...] = field(default=(), kw_only=True)  # a Miss, by row, for all that the controls cannot do


class _Writer:
    def __init__(
        self, rig: Rig, figure: Figure, controls: Controls, base: Sampled, pins: KeyedChannels, goal: Poses
    ) -> None:
        self.rig, self.figure, self.controls, self.base, self.pins = rig, figure, controls, base, pins
        self.posing = PosedRig(rig, base)
        self.world, self.points = goal.rotations.copy(), goal.positions.copy()
        self.time = np.arange(len(goal))

    def write(self, skipped: set[int], held: dict[int, Array]) -> PosedRig:
        body = self.figure.body
        done = {*self.write_trunk(held.get(self.figure.neck[-1][0]), skipped), *skipped}
        self.pins = self.pins.for_limbs or self.pins
        limbs = {limb.joints[0]: limb for limb in (*body.legs, *body.arms)}
        for joint in range(len(self.figure.bones)):
            if joint in limbs and joint not in skipped:
                self.write_limb(limbs[joint], limbs[joint] in body.legs or limbs[joint].end in held)
                done |= set(limbs[joint].joints)
            elif joint not in done:
                self.write_joint(joint)
        for bone, joint in (pair for pair in self.controls.riders.items() if pair[1] not in skipped):
            place = self.joint_place(joint).carry(self.rest_offset(joint, bone), self.base.scales[:, bone, None])
            self.set_rotation(bone, self.posing.rotation_for(bone, place.rotation))
            self.move(bone, place.position - self.posing.place(bone).position)
        return self.posing

    def goal(self, joint: int) -> Array:
        return quat.mul(self.world[:, joint], self.figure.align[joint])

    def set_rotation(self, bone: int, channel: Array) -> None:
        # Each control meets its keys before those below it are solved, so that they make up for the correction.
        channel, keyed = np.broadcast_to(channel, (len(self.time), 4)), self.pins.rotations[:, bone]
        rows = self.pins.rows[keyed]
        misses = quat.mul(self.pins.rig.channels.rotations[keyed, bone], quat.inv(channel[rows]))
        if np.abs(misses[:, 1:]).max(initial=0) > 1e-6:
            channel = quat.mul(quat.interpolate(rows, misses, self.time, ease=True), channel)
        self.posing.set_rotation(bone, channel)

    def turn(self, bone: int, now: Array, wanted: Array) -> None:
        """Turn a control by as much as takes `now` to `wanted`."""
        rotation = quat.mul(quat.mul(wanted, quat.inv(now)), self.posing.place(bone).rotation)
        self.set_rotation(bone, self.posing.rotation_for(bone, rotation))

    def move(self, bone: int, shift: Array) -> None:
        channel, keyed = self.posing.location_for(bone, shift), self.pins.locations[:, bone]
        if keyed.any():
            rows = self.pins.rows[keyed]
            channel = channel + interpolate(
                rows, self.pins.rig.channels.positions[keyed, bone] - channel[rows], self.time, ease=True
            )
        self.posing.set_location(bone, channel)

    def joint_place(self, joint: int) -> Place:
        return self.posing.place(self.figure.bones[joint])

    def write_joint(self, joint: int) -> None:
        bone = self.controls.turns.get(joint)
        if bone is None:
            return
        if bone == self.figure.bones[joint]:
            self.set_rotation(bone, self.posing.rotation_for(bone, self.goal(joint)))
        else:
            self.turn(bone, self.joint_place(joint).rotation, self.goal(joint))
        if joint in self.controls.placed:
            self.move(bone, self.points[:, joint] - self.joint_place(joint).position)

    def write_trunk(self, head_held: Array | None, skipped: set[int]) -> list[int]:
        figure, controls = self.figure, self.controls
        trunk = sorted(
            {joint for joint, _ in (*figure.spine, *figure.neck)}
            | {j for j, name in enumerate(figure.skeleton.names) if name == "pelvis"}
        )
        trunk = [joint for joint in trunk if joint not in skipped]
        if (lead := controls.carrier_turns_with) >= 0 and 0 in trunk:
            self.turn(controls.carrier, self.joint_place(lead).rotation, self.goal(lead))
        # Controls that share the spine between them disturb each other a little, so they get a second pass.
        shared = any(controls.turns.get(joint) != figure.bones[joint] for joint in trunk)
        depths = {
            joint: len(self.rig.sources(controls.turns.get(joint, 0)))
            for joint, _ in figure.spine
            if figure.body.is_animal
        }
        order = sorted(trunk, key=lambda each: depths.get(each, len(self.rig.bones))) * (1 + shared)
        for joint in order:
            self.write_joint(joint)
        if (
            lead > 0
            and 0 in trunk
            and not self.rig.rides
            and any(joint not in controls.turns for joint, _ in figure.spine)
        ):
            self.shape_spine(order)
        miss, head = self.points[:, 0] - self.joint_place(0).position, figure.neck[-1][0]
        if head_held is not None:
            miss += (self.points[:, head] - self.joint_place(head).position - miss) * head_held[:, None]
        if 0 in trunk:
            self.move(controls.carrier, miss)
        return trunk

    def shape_spine(self, order: list[int]) -> None:
        """Where only the ends of the spine have controls, the carrier's rotation bends its middle. Choose that so that
        the chest lands in its place."""
        carrier, chest = self.controls.carrier, self.figure.spine[-1][0]
        wanted = self.points[:, chest] - self.points[:, 0]

        def lacking() -> Array:
            return quat.to_rotvec(quat.between(self.joint_place(chest).position - self.joint_place(0).position, wanted))

        def turn_by(vectors: Array) -> None:
            self.turn(carrier, quat.IDENTITY, quat.from_rotvec(vectors))
            for joint in order:
                self.write_joint(joint)

        if norm(before := lacking()).max() < BENT_SPINE:
            return
        turn_by(before)
        after = lacking()  # which shows how much of the carrier's turn the chest takes
        share = max(float(dot(before - after, before).sum() / dot(before, before).sum()), 0.2)
        turn_by(ik.at_most(after / share, 0.8))

    def write_limb(self, limb: Limb, holds_end: bool) -> None:
        """The trunk may not have come out quite as asked, so start from where the limb's root really is."""
        joints, solver = list(limb.joints), self.controls.ik.get(limb.joints[0])
        root = self.posing.place(solver.chain[0]) if solver else self.joint_place(joints[0])
        if solver:
            lead = self.base.place(solver.chain[0]).position - self.base.place(self.figure.bones[joints[0]]).position
            root = Place(root.rotation, root.position - lead)
        miss = root.position - self.points[:, joints[0]]
        if np.abs(miss).max() > 1e-5 * self.figure.scale:
            end = self.points[:, limb.end].copy()
            self.points[:, joints] += miss[:, None]
            if holds_end:
                links = quat.rotate(quat.inv(self.world[:, joints[:-1]]), np.diff(self.points[:, joints], axis=1))
                ik.reach(self.world, self.points, limb.joints, limb.hinge, end)
                self.points[:, joints[1:]] = root.position[:, None] + quat.rotate(
                    self.world[:, joints[:-1]], links
                ).cumsum(1)
        if solver:
            self.write_ik(limb, solver)
        for joint in joints:
            self.write_joint(joint)

    def write_target(self, solver: IkLimb) -> None:
        figure, base, end = self.figure, self.base, solver.end
        if solver.carries_end:
            held = base.place(solver.control).inverse().carry(base.place(figure.bones[end]))
            self.turn(solver.control, self.posing.place(solver.control).carry(held).rotation, self.goal(end))
        # On most rigs the target is at the ankle or wrist. Where it is not, it keeps its place in that joint.
        aside, rest = np.zeros(3), self.rig.bones
        mark = solver.control if solver.heel >= 0 else solver.target
        if solver.carries_end:
            aside = quat.rotate(
                quat.inv(rest.rotations[figure.bones[end]]), rest.heads[mark] - rest.heads[figure.bones[end]]
            )
            aside = quat.rotate(self.goal(end), aside)
        self.move(solver.control, self.points[:, end] + aside - self.posing.place(mark).position)

    def write_ik(self, limb: Limb, solver: IkLimb) -> None:
        figure, rest = self.figure, self.rig.bones
        if solver.control >= 0:
            self.write_target(solver)
        elif solver.carries_end:
            self.posing.assume(figure.bones[solver.end], Place(self.goal(solver.end), self.points[:, solver.end]))
        limb = replace(limb, joints=limb.joints[:3]) if len(solver.chain) == 2 else limb
        plane = limb_plane(limb, self.world, self.points)
        if solver.pole >= 0:
            keyed = figure.bone_poses(figure.read(self.pins.rig.poses))
            keyed_plane = limb_plane(limb, quat.mul(keyed.rotations, quat.inv(figure.align)), keyed.positions)
            in_plane = keyed_plane.inverse().carry(self.pins.rig.place(solver.pole)).position
            pole = plane.position + quat.rotate(
                plane.rotation, interpolate(self.pins.rows, in_plane, self.time, ease=True)
            )
            self.move(solver.pole_control, pole - self.posing.place(solver.pole).position)
            if solver.is_keyable:
                self.write_pre_bend(limb, solver)
        elif solver.is_keyable:
            self.write_swivel(limb, solver, plane)
        if solver.heel >= 0:
            self.write_heel(limb.end, solver)
        ridden = [bone for bone in figure.bones[list(limb.joints[:2])].tolist() if bone in self.rig.rides]
        for bone in {*solver.chain, *ridden}:
            joint = min(limb.joints[:-1], key=lambda each: rest.distance(bone, int(figure.bones[each])))
            self.posing.assume(
                bone, Place(self.goal(joint), self.points[:, joint]).carry(self.rest_offset(joint, bone))
            )

    def write_heel(self, hock: int, solver: IkLimb) -> None:
        """The heel control may ride on helper chains that Blender solves, so those are solved here first."""
        self.posing.solve_chains_above(solver.heel)
        held = self.base.place(solver.heel).inverse().carry(self.base.place(self.figure.bones[hock]))
        self.turn(solver.heel, self.posing.place(solver.heel).carry(held).rotation, self.goal(hock))

    def rest_offset(self, joint: int, bone: int) -> Place:
        rest, own = self.rig.bones, self.figure.bones[joint]
        return (
            Place(rest.rotations[own], rest.heads[own]).inverse().carry(Place(rest.rotations[bone], rest.heads[bone]))
        )

    def write_pre_bend(self, limb: Limb, solver: IkLimb) -> None:
        """Blender's solver bends a joint the way that it starts. One that is straight at rest has to be shown."""
        rest, root = self.rig.bones, limb.joints[0]
        bone = solver.chain[len(solver.chain) // 2]
        bend = cross(
            unit(rest.heads[bone] - rest.heads[solver.chain[0]]), unit(rest.tails[solver.chain[-1]] - rest.heads[bone])
        )
        hinge = quat.rotate(
            quat.mul(rest.rotations[self.figure.bones[root]], quat.inv(self.figure.align[root])), limb.hinge
        )
        unposed = np.abs(self.pins.rig.channels.rotations[:, bone, 1:]).max() < 1e-4
        if dot(bend, hinge) < max(0.01, 0.8 * norm(bend)) and unposed:
            turn = quat.mul(quat.from_axis_angle(hinge, PRE_BEND), rest.rotations[bone])
            channel = np.tile(quat.mul(quat.inv(rest.rotations[bone]), turn), (len(self.time), 1))
            channel[self.pins.rows[self.pins.rotations.any(1)]] = quat.IDENTITY  # a key pose is solved as it always was
            self.posing.set_rotation(bone, channel)

    def write_swivel(self, limb: Limb, solver: IkLimb, plane: Place) -> None:
        """With no pole, Blender's solver keeps the plane that the chain starts in, so its first bone sets the knee."""
        top, root = solver.chain[0], limb.joints[0]
        to_bone = self.rest_offset(root, top).rotation
        if self.rig.free_axes[top].all():
            for joint, bone in zip(limb.joints[:2], (top, solver.chain[len(solver.chain) // 2])):
                rotation = quat.mul(self.goal(joint), self.rest_offset(joint, bone).rotation)
                self.set_rotation(bone, self.posing.rotation_for(bone, rotation))
        elif self.rig.free_axes[top, 1]:
            axis, wanted = quat.rotate(plane.rotation, Y), quat.rotate(plane.rotation, X)
            rest = self.rig.bones
            bent = cross(*unit(rest.tails[[top, solver.chain[-1]]] - rest.heads[[top, solver.chain[-1]]]))
            in_bone = quat.rotate(quat.inv(quat.mul(self.figure.align[root], to_bone)), limb.hinge)
            in_bone = quat.rotate(quat.inv(rest.rotations[top]), unit(bent)) if norm(bent) > 0.01 else in_bone
            now = reject(quat.rotate(self.posing.place(top).rotation, in_bone), axis)
            twist = quat.from_axis_angle(Y, np.arctan2(dot(cross(now, wanted), axis), dot(now, wanted)))
            self.set_rotation(top, quat.mul(self.posing.channels(top).rotation, twist))


def limb_plane(limb: Limb, world: Array, points: Array) -> Place:
    """At the limb's root, with Y towards its end and X along its hinge."""
    along = unit(points[:, limb.end] - points[:, limb.joints[0]])
    # An IK limb bends in one plane only. Where the bend is clear, take the plane that puts the knee in its place.
    usual = quat.rotate(world[:, limb.joints[0]], limb.hinge)
    links = unit(np.diff(points[:, list(limb.joints)], axis=1))
    bend = cross(links[:, 0], links[:, 1])
    hinge = unit(reject(usual + bend * 20 * np.maximum(dot(bend, usual), 0)[:, None], along))
    return Place(quat.from_axes(hinge, along, cross(hinge, along)), points[:, limb.joints[0]])


def write(
    rig: Rig,
    figure: Figure,
    controls: Controls,
    base: Sampled,
    pins: KeyedChannels,
    goal: Poses,
    skipped: set[int],
    held: dict[int, Array],
) -> Channels:
    """`goal` is the figure's joints in the armature's space. The controls of `skipped` joints are left alone.

    `held` has, for each joint that must be in its exact place, how much that matters on each frame. Ankles always are.
    """
    aim, correction = goal, Correction.none(goal)
    for _ in range(SHEAR_STEPS):
        posing = _Writer(rig, figure, controls, base, pins, aim).write(skipped, held)
        if not (ends := shear.sheared_ends(posing, figure)):
            break
        got = shear.true_poses(posing, figure, goal, ends)
        if norm(got.positions - goal.positions).max() < NEAR_ENOUGH * figure.scale:
            break
        correction = correction.after(goal, got, np.flatnonzero(figure.skeleton.carries[ends].any(0)))
        aim = correction.aim(goal, figure.body)
    return Channels(posing.rotations, posing.locations)
