"""Carry over what a figure leaves out: bones such as weapons and tails, by name, and the scale of any bone."""

import re
from dataclasses import dataclass, field

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, interpolate, norm
from ..motion.body import other_side
from .bones import Bones
from .figure import Figure
from .source import Armature, Recording

# Bones that Footfall poses from the limbs, whatever the source has for them.
TWIST_NAMES = re.compile("twist|(?<!sc)roll|捩", re.IGNORECASE)
MARKER_NAMES = re.compile(r"(?:.*[:|])?ik_(foot|hand)_(l|r|gun)", re.IGNORECASE)
TURNED, MOVED, SCALED = 0.01, 0.002, 0.005  # radians, standard metres and shares, under which a bone is at rest
MIRRORED = np.array([1, 1, -1, -1])


@dataclass(frozen=True, eq=False)
class Target:
    bones: Bones  # all of them
    figure: Figure
    free: dict[int, str]  # the bones that may be keyed beside the body, each with the name of the bone that it takes
    movable: Array  # (bones,) flags
    scalable: set[int]  # the bones whose scale may be keyed


@dataclass(frozen=True, eq=False)
class Extras:
    """Channels by the target's bone."""

    rotations: dict[int, Array] = field(default_factory=dict)
    locations: dict[int, Array] = field(default_factory=dict)
    scales: dict[int, Array] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)  # what moves in the source, and has no place on the target

    @property
    def moves(self) -> bool:
        channels = (*self.rotations.values(), *self.locations.values(), *self.scales.values())
        return any(np.ptp(each, axis=0).max() > 1e-4 for each in channels)


def plain_name(name: str) -> str:
    """Without the namespace that an exporter may have put before it."""
    return re.sub(r".*[:|]", "", name)


def carry(take: Recording, whole: Figure, source: Figure, target: Target, times: Array, mirror: bool) -> Extras:
    """On the take's frames `times`. `source` is the `whole` figure, less its fingers if those are not transferred."""
    armature, found = take.armature or Armature.of(take), Extras()
    bones, numbers = armature.bones, {name: number for number, name in enumerate(armature.bones.names)}

    def joints_of(figure: Figure) -> dict[int, int]:
        return {numbers[take.bones.names[bone]]: joint for joint, bone in enumerate(figure.bones) if bone >= 0}

    joints, frames = joints_of(source), np.arange(len(take.poses))
    in_body, in_whole = ({each for bone in own for each in bones.lineage(bone)} for own in (joints, joints_of(whole)))
    takers = {plain_name(name).casefold(): bone for bone, name in target.free.items()}
    our_joints = {int(bone): joint for joint, bone in enumerate(target.figure.bones) if bone >= 0}
    for bone, name in enumerate(bones.names):
        if bone not in in_body and (TWIST_NAMES.search(name) or MARKER_NAMES.fullmatch(name)):
            continue
        taker = _same_role(source, joints[bone], target, mirror) if bone in joints else None
        taker = taker if bone in in_body else takers.get(plain_name(name).casefold())
        turn, shift = (quat.IDENTITY[None], np.zeros((1, 3))) if bone in in_body else armature.channels(bone)
        shift, scale = shift / source.scale, armature.scales[:, bone]
        if taker is None or taker not in target.scalable:
            found.lost.extend([f"the scale of {name}"] * bool(np.ptp(scale, axis=0).max() > 10 * SCALED))
        if taker is None:
            moves = quat.angle(turn, turn[0]).max() > 10 * TURNED or norm(shift - shift[0]).max() > 10 * MOVED
            found.lost.extend([name] * bool(moves and bone not in in_whole and name in take.bones.names))
            continue
        theirs, ours = _axes(bones, source, joints, bone), _axes(target.bones, target.figure, our_joints, taker)
        if quat.angle(turn, quat.IDENTITY).max() > TURNED:
            turn = quat.mul(quat.mul(theirs, turn), quat.inv(theirs)) * (MIRRORED if mirror else 1)
            found.rotations[taker] = quat.interpolate(frames, quat.mul(quat.mul(quat.inv(ours), turn), ours), times)
        if norm(shift).max() > MOVED and target.movable[taker]:
            shift = quat.rotate(theirs, shift) * [1 - 2 * mirror, 1, 1] * target.figure.scale
            found.locations[taker] = interpolate(frames, quat.rotate(quat.inv(ours), shift), times)
        # A constant scale on a bone of another name is part of the source's build.
        is_namesake = plain_name(name) == plain_name(target.bones.names[taker])
        if taker in target.scalable and np.abs(scale - (1 if is_namesake else scale[0])).max() > SCALED:
            axes = quat.to_matrix(quat.mul(quat.inv(ours), theirs * (MIRRORED if mirror else 1))) ** 2
            found.scales[taker] = interpolate(frames, scale @ axes.T, times)
    return found


def _same_role(source: Figure, joint: int, target: Target, mirror: bool) -> int | None:
    role, names = source.skeleton.names[joint], target.figure.skeleton.names
    role = other_side(role) if mirror else role
    bone = int(target.figure.bones[names.index(role)]) if role in names else -1
    return bone if bone >= 0 else None


def _axes(bones: Bones, figure: Figure, joints: dict[int, int], bone: int) -> Array:
    """A bone's rest rotation in the frame of the joint that carries it, which is alike on every rig."""
    for above in bones.lineage(bone)[::-1]:
        if above in joints:
            frame = quat.mul(bones.rotations[above], quat.inv(figure.align[joints[above]]))
            return quat.mul(quat.inv(frame), bones.rotations[bone])
    return quat.mul(quat.inv(figure.facing), bones.rotations[bone])
