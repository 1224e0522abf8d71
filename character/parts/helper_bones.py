"""Pose the bones that serve the body in a game: twist bones take their share, and Unreal's ik_ bones follow limbs."""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, dot, norm, reject, unit
from ...motion.body import Limb
from ...retarget.controls import parts
from ...retarget.controls.evaluate import PosedRig
from ...retarget.extras import MARKER_NAMES, TWIST_NAMES, Extras
from ..character import Character
from ..shot import Shot, SolvedChannels

OFF_AXIS = 0.25  # of a limb bone's length, within which a twist bone lies along it


def free_bones(character: Character) -> set[int]:
    """The bones that may be keyed beside the body: no constraint moves them, and they neither are nor steer its own."""
    rig, figure, controls = character.rig, character.space.figure, character.controls
    aimed_at = {bone for own in rig.constraints for each in own for bone in (each.target, each.pole) if bone >= 0}
    taken = {source for bone in aimed_at for source in rig.sources(bone)} | set(figure.bones.tolist())
    taken |= parts.bones(figure, controls, parts.PARTS)
    return {bone for bone, own in enumerate(rig.constraints) if not own and bone not in taken}


def with_helpers(shot: Shot, others: Extras | None = None) -> Shot:
    """The shot, set to pose the helper bones, and to key these other bones' channels too."""
    others = others or Extras()

    def beside(own: Shot, made: SolvedChannels) -> SolvedChannels:
        made = _with_channels(made, others.rotations, others.locations)
        return replace(_following(own, made), scales=others.scales)

    return replace(shot, beside=beside)


def _with_channels(made: SolvedChannels, rotations: dict[int, Array], locations: dict[int, Array]) -> SolvedChannels:
    """`made`, with these bones' channels too. They are thinned out as the others are."""
    had = made.delivered
    delivered = replace(had, rotations=had.rotations | rotations, locations=had.locations | locations)
    added = [*((bone, True) for bone in rotations), *((bone, False) for bone in locations)]
    if not made.kept:
        return replace(made, delivered=delivered)
    flags = np.any(list(made.kept.values()), 0)
    return replace(made, delivered=delivered, kept=made.kept | dict.fromkeys(added, flags))


def _following(shot: Shot, made: SolvedChannels) -> SolvedChannels:
    """`made`, with the helper bones of the limbs that it poses."""
    character, body = shot.character, shot.character.space.figure.body
    if not any(TWIST_NAMES.search(name) or MARKER_NAMES.fullmatch(name) for name in character.rig.bones.names):
        return made
    posing, free = PosedRig(character.rig, shot.base.rig), free_bones(character)
    posing.rotations, posing.locations = dict(made.delivered.rotations), dict(made.delivered.locations)
    limbs = [limb for limb in (*body.legs, *body.arms) if limb.joints[0] not in made.skipped]
    for limb in limbs:
        for joint, bone, share in twist_bones(character, limb, free):
            _twist(posing, bone, *_roll(character, made, limb, joint, share))
    for bone, limb in markers(character, free).items():
        if limb in limbs:
            _follow(posing, bone, character.space.figure.bones[limb.end])
    rotations, locations = (
        {bone: values for bone, values in now.items() if values is not before.get(bone)}
        for now, before in ((posing.rotations, made.delivered.rotations), (posing.locations, made.delivered.locations))
    )
    return _with_channels(made, rotations, locations)


def twist_bones(character: Character, limb: Limb, free: set[int]) -> list[tuple[int, int, float]]:
    """The joint that each twist bone of a limb lies along, the bone, and how far along it is. Parents come first."""
    bones, own, found = character.rig.bones, character.space.figure.bones, []
    for joint, after in zip(limb.joints, limb.joints[1:]):
        if min(own[joint], own[after]) < 0:
            continue
        span, beyond = bones.heads[own[after]] - bones.heads[own[joint]], bones.subtree(own[after])
        for bone in (each for each in bones.subtree(own[joint]) if each in free and each not in beyond):
            away = bones.heads[bone] - bones.heads[own[joint]]
            if TWIST_NAMES.search(bones.names[bone]) and norm(reject(away, unit(span))) < OFF_AXIS * norm(span):
                found.append((joint, bone, float(np.clip(dot(away, span) / dot(span, span), 0, 1))))
    return found


def markers(character: Character, free: set[int]) -> dict[int, Limb]:
    """The limb whose end each of Unreal's ik_ bones marks. Parents come first."""
    figure, found = character.space.figure, dict[int, Limb]()
    for bone in sorted(free):
        if named := MARKER_NAMES.fullmatch(character.rig.bones.names[bone]):
            limb = figure.body.limb(f"{named[1].upper()}_{'L' if named[2].upper() == 'L' else 'R'}")
            found |= {bone: limb} if limb and figure.bones[limb.end] >= 0 else {}
    return found


def _roll(character: Character, made: SolvedChannels, limb: Limb, joint: int, share: float) -> tuple[int, Array]:
    """The limb bone, and the turn from it, in its own axes, of a twist bone that is so far along it.

    Below the elbow or knee, that is a share of the end's roll. Above, it undoes the bone's own roll near the body.
    """
    figure, rest = character.space.figure, character.rig.bones.rotations
    axis = unit(figure.skeleton.offsets[limb.joints[limb.joints.index(joint) + 1]])
    is_top = joint == limb.joints[0]
    pair = [figure.skeleton.parents[joint], joint] if is_top else [joint, limb.joints[limb.joints.index(joint) + 1]]
    at_rest = quat.mul(rest[figure.bones[pair]], quat.inv(figure.align[pair]))
    poses = np.concatenate([at_rest[None], made.goal.rotations[:, pair]])
    turns = quat.mul(quat.inv(poses[:, 0]), poses[:, 1])
    rolls = 2 * np.arctan2(turns[:, 1:] @ axis, turns[:, 0])
    rolls = np.unwrap(quat.wrap(rolls[1:] - rolls[0]))
    rolls -= 2 * np.pi * np.round(np.median(rolls) / (2 * np.pi))
    axis = quat.rotate(quat.inv(figure.align[joint]), axis)
    return figure.bones[joint], quat.from_axis_angle(axis, rolls * (share - is_top))


def _twist(posing: PosedRig, bone: int, limb_bone: int, turn: Array) -> None:
    """A twist bone may be a link of the limb, so the keyed bones that hang from it are kept as they were."""
    bones = posing.rig.bones
    below = {each: posing.place(each).rotation for each in bones.children[bone] if each in posing.rotations}
    at_rest = quat.mul(quat.inv(bones.rotations[limb_bone]), bones.rotations[bone])
    wanted = quat.mul(quat.mul(posing.place(limb_bone).rotation, turn), at_rest)
    for each, rotation in ({bone: wanted} | below).items():
        posing.set_rotation(each, posing.rotation_for(each, rotation))


def _follow(posing: PosedRig, bone: int, end: int) -> None:
    rest, place = posing.rig.bones.rotations, posing.place(end)
    posing.set_rotation(
        bone, posing.rotation_for(bone, quat.mul(place.rotation, quat.mul(quat.inv(rest[end]), rest[bone])))
    )
    posing.set_location(bone, posing.location_for(bone, place.position - posing.place(bone).position))
