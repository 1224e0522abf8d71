"""Carry motion between a rig's figure and the model skeleton. Both are at the standard size."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion import ik, quat
from ..motion.arrays import Array, Y, Z, norm
from ..motion.body import HUMAN, Body, other_side
from ..motion.quadruped import ANIMAL, HIP_HEIGHT
from ..motion.request import Keys
from ..motion.skeleton import Clip, Poses
from . import creatures, transfer_quadruped
from .figure import Figure

MODEL_FIGURE = Figure(
    body=HUMAN,
    bones=np.arange(len(HUMAN.skeleton)),
    align=quat.identity(len(HUMAN.skeleton)),
    scale=1.0,
    facing=quat.IDENTITY,
    ground=HUMAN.soles(Poses(quat.identity(1, len(HUMAN.skeleton)), HUMAN.skeleton.rest[None]))[0, :, 0].mean(0),
    spine=((0, 0.0), (1, 0.41), (2, 0.67), (3, 1.0)),
    neck=((3, 0.0), (4, 0.5), (5, 1.0)),
)


ANIMAL_FIGURE = Figure(
    body=ANIMAL,
    bones=np.arange(len(ANIMAL.skeleton)),
    align=quat.identity(len(ANIMAL.skeleton)),
    scale=1.0,
    facing=quat.IDENTITY,
    ground=-HIP_HEIGHT * Z,
    spine=((0, 0.0), (1, 0.42), (2, 0.7), (3, 1.0)),
    neck=((3, 0.0), (4, 0.5), (5, 1.0)),
    tail=((0, 0.0), (6, 0.2), (7, 0.6), (8, 1.0)),
)


def model_for(figure: Figure) -> Figure:
    return ANIMAL_FIGURE if figure.body.is_animal else MODEL_FIGURE


@dataclass(frozen=True)
class Offsets:
    """The animator's adjustments for a rig's build."""

    arm_spacing: float = 0.0  # radians that the arms are raised away from the body
    hip_height: float = 0.0  # standard metres


def transfer(clip: Clip, source: Figure, target: Figure) -> Clip:
    """The same motion on another figure: the same bone directions, and ankles where they were relative to the hips."""
    poses = clip.poses
    turned = _along_bones(source, poses)
    names, skeleton = source.skeleton.names, target.skeleton
    world = np.empty((len(clip), len(skeleton), 4))
    chains: dict[int, Array] = {}
    for ours, theirs in ((target.neck, source.neck), (target.tail, source.tail), (target.spine, source.spine)):
        joints, shares = zip(*theirs)
        along = np.array([share for _, share in ours])
        sampled = quat.interpolate(np.array(shares), turned[:, list(joints)].swapaxes(0, 1), along)
        chains |= {joint: rotation for (joint, _), rotation in zip(ours, sampled)}
    for joint, name in enumerate(skeleton.names):
        if joint in chains:
            world[:, joint] = chains[joint]
        elif name in names and source.bones[names.index(name)] >= 0:
            world[:, joint] = turned[:, names.index(name)]
        else:
            world[:, joint] = world[:, skeleton.parents[joint]]
    if clip.contacts is not None and len(clip) > 2:  # motion, and not a row of key poses
        creatures.trail(world, source, target)
    if target.body.is_animal:
        return transfer_quadruped.onto(clip, world, source, target)
    creatures.take_on(world, source, target)

    positions = skeleton.place(world, np.zeros(3))
    shift = source.body.centre(poses) - target.body.centre(Poses(world, positions))
    shift[:, 2] += _ankle_height(target.body) - _ankle_height(source.body)
    spans, facing = [], quat.yaw(source.body.heading(poses))
    for leg, their_leg in zip(target.body.legs, source.body.legs):
        span = poses.positions[:, their_leg.end] - poses.positions[:, their_leg.joints[0]]
        if len(leg.joints) + len(their_leg.joints) > 6:
            spans.append(
                span + quat.rotate(facing, creatures.stance(target, leg) - creatures.stance(source, their_leg))
            )
        else:
            length = norm(skeleton.offsets[list(leg.joints[1:])]).sum()
            spans.append(span * length / their_leg.length(poses)[:, None])
        shift[:, 2] += (span - spans[-1])[:, 2] / len(source.body.legs)  # a stretched leg carries the hips higher
    positions += shift[:, None]
    for leg, span in zip(target.body.legs, spans):
        ik.reach(world, positions, leg.joints, leg.hinge, positions[:, leg.joints[0]] + span)
    return Clip.from_world(skeleton, world, positions[:, 0], clip.contacts)


def mirrored(clip: Clip) -> Clip:
    """A figure's clip with left and right exchanged. A joint that only one side has stays as it is."""
    names, joints = clip.skeleton.names, np.arange(len(clip.skeleton))
    others = np.array([names.index(other_side(each)) if other_side(each) in names else -1 for each in names])
    is_paired, others = (others >= 0)[:, None], np.where(others < 0, joints, others)
    world = np.where(is_paired, clip.poses.rotations[:, others] * [1, 1, -1, -1], quat.IDENTITY)
    for joint in joints[~is_paired[:, 0]]:
        world[:, joint] = quat.mul(world[:, clip.skeleton.parents[joint]], clip.rotations[:, joint])
    offsets = np.broadcast_to(clip.skeleton.offsets, (*world.shape[:2], 3)) if clip.offsets is None else clip.offsets
    offsets = np.where(is_paired, offsets[:, others] * [-1, 1, 1], offsets)
    contacts = None if clip.contacts is None else clip.contacts[:, np.arange(clip.contacts.shape[1]) ^ 1]
    return Clip.from_world(clip.skeleton, world, clip.root * [-1, 1, 1], contacts, offsets)


def keys_on_model(figure: Figure, keys: Keys) -> Keys:
    """The keys on the model skeleton. A key fixes a joint there if it fixes that role, or any part of that chain."""
    names, known, model = figure.skeleton.names, keys.known, model_for(figure)
    chains = {
        model.skeleton.names[joint]: [own for own, _ in ours[1:]]
        for theirs, ours in ((model.spine, figure.spine), (model.neck, figure.neck), (model.tail, figure.tail))
        for joint, _ in theirs[1:]
    }
    columns = [
        known[:, chains.get(name, [names.index(name)] if name in names else [])].any(1) for name in model.skeleton.names
    ]
    fixed = np.column_stack([*columns, known[:, -1]]) | known.all(1, keepdims=True)
    return replace(keys, poses=transfer(keys.poses, figure, model), known=fixed)


def _ankle_height(body: Body) -> float:
    return -float(np.mean([leg.soles[0, 2] for leg in body.legs if leg.soles is not None]))


def _along_bones(figure: Figure, poses: Poses) -> Array:
    """World rotations, swung so that each limb bone points at the next joint even where helper bones lie between."""
    world = poses.rotations.copy()
    if "pelvis" in figure.skeleton.names:
        world[:, 0] = world[:, figure.skeleton.index("pelvis")]
    limbs = [limb.joints for limb in (*figure.body.legs, *figure.body.arms)]
    joints, children = np.concatenate([each[:-1] for each in limbs]), np.concatenate([each[1:] for each in limbs])
    pointing = quat.rotate(world[:, joints], figure.skeleton.offsets[children])
    swing = quat.between(pointing, poses.positions[:, children] - poses.positions[:, joints])
    world[:, joints] = quat.mul(swing, world[:, joints])
    return world if figure.carriage is None else quat.mul(world, quat.inv(figure.carriage))


def adjust(clip: Clip, body: Body, offsets: Offsets) -> Clip:
    """Spread the arms and move the hips, leaving the feet where they are."""
    if offsets == Offsets():
        return clip
    world, ankles = clip.poses.rotations.copy(), clip.poses.positions
    lifted = ankles + offsets.hip_height * Z
    for leg in body.legs:
        ik.reach(world, lifted, leg.joints, leg.hinge, ankles[:, leg.end])
    rotations = clip.skeleton.to_local(world)
    for arm in body.arms:
        outward = np.sign(clip.skeleton.offsets[arm.joints[1], 0])
        spread = quat.from_axis_angle(-outward * Y, offsets.arm_spacing)
        rotations[:, arm.joints[0]] = quat.mul(spread, rotations[:, arm.joints[0]])
    return Clip(clip.skeleton, rotations, lifted[:, 0], clip.contacts, clip.offsets)
