"""Measure a mapped animal. Its own way of standing is its rest, so a horse does not take on a dog's crouch."""

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, X, Y, Z, cross, dot, norm, reject, unit
from ...motion.body import BALL, LEG, SIDES, quadruped
from ...motion.errors import FootfallError
from ..bones import Bones
from ..figure import Figure
from .calibration import Joints, add_appendages, add_trunk, floor_under, resolve, snapped
from .quadruped import FETLOCK, corners


def calibrate(bones: Bones, roles: dict[str, str], up: Array | None = None) -> Figure:
    found = resolve(bones, roles)
    for role in (f"{end}.{side}" for end in ("foot", "hand") for side in SIDES):
        if role not in found:
            raise FootfallError(f"No bone is mapped to {role}, which is a paw. Pick one in the Mapping panel.")
    hips, shoulders, hind, fore = (
        np.array([bones.heads[found[f"{role}.{side}"]] for side in SIDES])
        for role in ("thigh", "upper_arm", "foot", "hand")
    )
    up = snapped(unit((hips + shoulders - hind - fore).mean(0)), 0.9) if up is None else up
    ahead = snapped(unit(reject((shoulders - hips).mean(0), up)), 0.998)
    facing = quat.aim(Z, -Y, up, ahead)
    chains = (
        [found[name] for role in ("thigh", "shin", "hock", "foot") if (name := f"{role}.{side}") in found]
        for side in SIDES
    )
    scale = float(np.mean([norm(np.diff(bones.heads[chain], axis=0)).sum() for chain in chains])) / LEG
    floor = floor_under(bones, found, np.concatenate([hind, fore]), up, scale, 0.03)

    joints = Joints(bones)
    spine, neck = add_trunk(joints, found, facing, hips.mean(0), shoulders.mean(0))
    tail = add_appendages(joints, found, facing)
    soles, hinges = [], []
    for names, usual in ((("thigh", "shin", "hock", "foot"), X), (("upper_arm", "forearm", "wrist", "hand"), -X)):
        for side in SIDES:
            if usual[0] < 0 and f"clavicle.{side}" in found:
                joints.add(f"clavicle.{side}", found[f"clavicle.{side}"], facing)
            chain = _leg(bones, [found.get(f"{name}.{side}") for name in names], floor, up)
            joint = None
            for name, link in zip(names, chain):
                joint = joint if link is None else joints.add(f"{name}.{side}", link, facing, joint)
            points = quat.rotate(quat.inv(facing), bones.heads[[bone for bone in chain if bone is not None]])
            bend = cross(*unit(np.diff(points[:3], axis=0)))
            hinges.append(unit(bend) if dot(bend, usual) > 0.3 else usual)
            heel = -Z * (points[-1, 2] - floor) / scale
            soles.append(np.array([heel, heel - BALL * Y]))
    skeleton, align = joints.finished(scale)
    ground = reject(hind.mean(0), up) + floor * up
    return Figure(
        quadruped(skeleton, soles, hinges),
        np.array(joints.bones),
        align,
        scale,
        facing,
        ground,
        spine,
        neck,
        tail,
    )


def _leg(bones: Bones, mapped: list[int | None], floor: float, up: Array) -> list[int | None]:
    """The bones at a leg's four joints. The third is None where there are only three."""
    top, knee, hock, end = mapped
    assert top is not None and knee is not None and end is not None
    line = bones.between(knee, end) if knee in bones.lineage(end) else [end]
    below = corners(bones, [knee, *line])[1:]
    if hock is None and len(below) < 2:
        return [top, knee, None, end]
    hock = below[0] if hock is None else hock
    lower = below[below.index(hock) + 1 :] if hock in below else [end]
    highest = floor + FETLOCK * (bones.heads[top] @ up - floor)
    return [top, knee, hock, next((bone for bone in lower if bones.heads[bone] @ up < highest), end)]
