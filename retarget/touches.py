"""Find where a source's hands meet each other, the head or the hips, and where that is on another body."""

from dataclasses import dataclass

import numpy as np

from ..motion import contacts, quat
from ..motion.arrays import Array, X, Z, dot, norm, smooth, smoothstep, unit, widen
from ..motion.body import Body
from ..motion.constraints import Touch
from ..motion.skeleton import Poses

PALM = 0.07  # metres from the wrist
# Each pair is the value up to which a hand touches, and that from which it does not.
HANDS_APART = (0.13, 0.26)  # metres
GAPS = {"HEAD": (0.05, 0.14), "HIPS": (0.04, 0.1)}  # metres from the palm to the surface
SPEEDS = {"HEAD": (1.0, 2.0), "HIPS": (0.3, 0.6)}  # m/s over it. Swinging arms pass the hips closely
ELBOW = (0.9, 0.6)  # radians of bend. An arm that hangs by the hips does not rest on them
# A person's head, and hips with the flesh beside their joints, for a rig that has no skin.
HEAD_CENTRE, HEAD_RADII = 0.08 * Z, np.array([0.08, 0.1, 0.115])
HIPS_CENTRE, HIPS_RADII = 0.07 * Z, np.array([0.075, 0.115, 0.2])


@dataclass(frozen=True, eq=False)
class Part:
    """An ellipsoid in a joint's frame."""

    joint: int
    centre: Array
    radii: Array


def part_of(body: Body, name: str) -> Part:
    joint, rest = body.joint(name), body.skeleton.rest
    centre, radii, roles = HEAD_CENTRE, HEAD_RADII, body.joints_of("head")
    if name == "HIPS":
        tops = rest[[leg.joints[0] for leg in body.legs]] - rest[joint]
        centre, radii = tops.mean(0) + HIPS_CENTRE, HIPS_RADII + X * np.ptp(tops[:, 0]) / 2
        roles = body.joints_of("hips", "pelvis", "spine", "thigh")
    shapes = [each for each in body.skin or () if each.joint in roles and not each.loose]
    corners = np.concatenate([np.zeros((0, 3)), *(each.corners + rest[each.joint] - rest[joint] for each in shapes)])
    corners = corners if name == "HEAD" else corners[np.abs(corners[:, 2] - centre[2]) < 0.12]
    if len(corners) < 8:
        return Part(joint, centre, radii)
    fitted, low, high = [True, True, name == "HEAD"], corners.min(0), corners.max(0)
    return Part(joint, np.where(fitted, (low + high) / 2, centre), np.where(fitted, (high - low) / 2, radii))


def find(poses: Poses, source: Body, target: Body) -> list[Touch]:
    if not source.arms:
        return []
    wrists = poses.positions[:, [arm.end for arm in source.arms]]
    to_palms = quat.rotate(poses.rotations[:, [arm.end for arm in source.arms]], PALM * np.outer([1, -1], X))
    apart = np.minimum(*(norm(each[:, 0] - each[:, 1]) for each in (wrists, wrists + to_palms)))
    together, found = _within(apart, HANDS_APART), []
    for side, arm in enumerate(source.arms):
        found.append(Touch(side, target.arms[1 - side].end, together, wrists[:, side] - wrists[:, 1 - side]))
        links = unit(np.diff(poses.positions[:, list(arm.joints)], axis=1))
        bent = _within(np.arccos(dot(links[:, 0], links[:, 1]).clip(-1, 1)), ELBOW)
        for name in GAPS if source.joints_of("head") and target.joints_of("head") else ("HIPS",):
            theirs, ours = part_of(source, name), part_of(target, name)
            back = quat.inv(poses.rotations[:, theirs.joint])
            wrist = quat.rotate(back, wrists[:, side] - poses.positions[:, theirs.joint])
            palm: Array = wrist + quat.rotate(back, to_palms[:, side]) - theirs.centre
            on_sphere = unit(palm / theirs.radii)
            weights = _within(norm(palm) - norm(on_sphere * theirs.radii), GAPS[name])
            weights *= _within(contacts.speeds(palm), SPEEDS[name])
            weights = -widen(-weights * bent, 3) if name == "HIPS" else weights
            shift = ours.centre - theirs.centre + on_sphere * (ours.radii - theirs.radii)
            found.append(Touch(side, ours.joint, smooth(widen(weights, 2), 1.5), wrist + shift))
    return [each for each in found if each.weights.max() > 0.5]


def _within(values: Array, limits: tuple[float, float]) -> Array:
    return 1 - smoothstep((values - limits[0]) / (limits[1] - limits[0]))
