"""Measure a mapped rig in a standing pose, which gives its Figure."""

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, X, Y, Z, cross, dot, norm, reject, unit
from ...motion.body import BALL, LEG, SIDES, Body, biped
from ...motion.errors import FootfallError
from ...motion.skeleton import Skeleton
from ..bones import Bones
from ..figure import Figure
from . import fingers
from .humanoid import REQUIRED
from .limbs import MISSING, missing_end

AXES = np.concatenate([np.eye(3), -np.eye(3)])
STANDING = 0.985  # the share of its length that a person's leg spans when they stand
LEVEL = 0.6  # the cosine of a back's lean, from which it is level
HANGING = 1.35  # radians from a T-pose to arms at rest

Shares = tuple[tuple[int, float], ...]


class Joints:
    """The figure's joints as they are collected. A frame turns the T-pose's axes to the standing pose's."""

    def __init__(self, bones: Bones) -> None:
        self.source = bones
        self.names: list[str] = []
        self.parents: list[int] = []
        self.bones: list[int] = []
        self.points: list[Array] = []
        self.frames: list[Array] = []

    def add(self, name: str, bone: int, frame: Array, parent: int | None = None, point: Array | None = None) -> int:
        if parent is None:
            carriers = [self.bones.index(link) for link in self.source.lineage(bone) if link in self.bones]
            parent = carriers[-1] if carriers else 0 if self.bones else -1
        self.names.append(name)
        self.parents.append(parent)
        self.bones.append(bone)
        self.points.append(self.source.heads[bone] if point is None else point)
        self.frames.append(frame)
        return len(self.names) - 1

    def finished(self, scale: float) -> tuple[Skeleton, Array]:
        """The skeleton, and how each bone is turned from its joint."""
        frames, points = np.array(self.frames), np.array(self.points)
        offsets = quat.rotate(quat.inv(frames[self.parents]), points - points[self.parents]) / scale
        offsets[0] = 0
        align = quat.mul(quat.inv(frames), self.source.rotations[self.bones])
        return Skeleton(tuple(self.names), tuple(self.parents), offsets), align


def resolve(bones: Bones, roles: dict[str, str]) -> dict[str, int]:
    """Roles to bone numbers, or an error that names the role at fault."""
    for role in REQUIRED:
        if role not in roles:
            raise FootfallError(f"No bone is mapped to {role}. Pick one in the Mapping panel.")
    found: dict[str, int] = {}
    for role, name in roles.items():
        if name not in bones.names:
            raise FootfallError(
                f'{role} is mapped to "{name}", which is not a body bone. Pick another in the Mapping panel.'
            )
        if twin := next((other for other in found if roles[other] == name), None):
            raise FootfallError(f'"{name}" is mapped to both {twin} and {role}. Change one in the Mapping panel.')
        found[role] = bones.names.index(name)
    for side in SIDES:
        for upper, lower in (("upper_arm", "forearm"), ("forearm", "hand"), ("thigh", "shin"), ("shin", "foot")):
            a, b = f"{upper}.{side}", f"{lower}.{side}"
            if b in found and (bones.distance(found[a], found[b]) < 1e-9 or found[b] in bones.lineage(found[a])):
                raise FootfallError(
                    f'"{roles[b]}" ({b}) must come after "{roles[a]}" ({a}). Correct it in the Mapping panel.'
                )
    return found


def limb_points(bones: Bones, found: dict[str, int], side: str, roles: tuple[str, str, str]) -> Array:
    root, middle, end = (found.get(f"{role}.{side}", MISSING) for role in roles)
    tip = missing_end(bones, root, middle) if end == MISSING else bones.heads[end]
    return np.array([bones.heads[root], bones.heads[middle], tip])


def calibrate(bones: Bones, roles: dict[str, str], up: Array | None = None) -> Figure:
    """The pose in `bones` is taken to stand upright on flat feet. Its limbs may point anywhere."""
    found = resolve(bones, roles)
    legs = np.array([limb_points(bones, found, side, ("thigh", "shin", "foot")) for side in SIDES])
    arms = np.array([limb_points(bones, found, side, ("upper_arm", "forearm", "hand")) for side in SIDES])
    has_hocks = all(f"{role}.{side}" in found for role in ("hock", "foot") for side in SIDES)
    # A leg of three bones never straightens, so the height that it stands at is its length.
    lengths = norm(legs[:, 2] - legs[:, 0]) / STANDING if has_hocks else norm(np.diff(legs, axis=1)).sum(1)
    scale, along_legs = float(lengths.mean()) / LEG, snapped(unit((legs[:, 0] - legs[:, 2]).mean(0)), 0.9)
    is_level = dot(unit((arms[:, 0] - legs[:, 0]).mean(0)), along_legs) < LEVEL
    if up is None:
        up = along_legs if is_level or has_hocks else snapped(unit((arms[:, 0] - legs[:, 2]).mean(0)), 0.9)
    left = snapped(unit(reject(legs[0, 0] - legs[1, 0] + arms[0, 0] - arms[1, 0], up)), 0.998)
    facing = quat.aim(Z, X, up, left)
    floor = floor_under(bones, found, legs[:, 2], up, scale)

    joints = Joints(bones)
    spine, neck = add_trunk(joints, found, facing, legs[:, 0].mean(0), arms[:, 0].mean(0))
    tail, soles, digits = add_appendages(joints, found, facing), [], {}
    for side, leg, arm in zip(SIDES, legs, arms):
        digits[side] = _add_arm(joints, found, side, arm, facing)
        foot_frame = _add_leg(joints, found, side, leg, facing, has_hocks)
        heel = -Z * (dot(leg[2], up) - floor) / scale
        ahead = quat.rotate(quat.mul(quat.inv(foot_frame), facing), -Y)
        soles.append(np.array([heel, heel + BALL * ahead]))
    for side in SIDES:
        _add_fingers(joints, side, digits[side])

    (skeleton, align), ground = joints.finished(scale), reject(legs[:, 2].mean(0), up) + floor * up
    body = biped(skeleton, soles)
    carriage = _carriage(body, quat.mul(quat.inv(facing), np.array(joints.frames))) if is_level else None
    return Figure(body, np.array(joints.bones), align, scale, facing, ground, spine, neck, tail, carriage)


def _carriage(body: Body, rest: Array) -> Array:
    """Under a level back, arms or wings are carried as they rest. Short arms that rest straight out are let down."""
    turns = quat.identity(len(rest))
    for arm, side in zip(body.arms, (1, -1)):
        below = np.flatnonzero(body.skeleton.carries[arm.joints[0]])
        is_spread = quat.rotate(rest[arm.joints[0]], X)[0] > 0.9
        if not is_spread or norm(body.skeleton.offsets[list(arm.joints[1:])]).sum() > 0.7 * LEG:
            turns[below] = quat.mul(quat.from_axis_angle(Y, -side * HANGING), rest[arm.joints[0]])
    return turns


def add_appendages(joints: Joints, found: dict[str, int], facing: Array) -> Shares:
    """Add the tail and the wings, and give the tail's joints."""
    tail, line = [(0, 0.0)], []
    if "tail" in found:
        line = [found["tail"], *joints.source.between(found["tail"], found.get("tail_end", found["tail"]))]
    for number, bone in enumerate(line):
        tail.append((joints.add(f"tail.{number}", bone, facing, tail[-1][0]), (number + 1) / len(line)))
    for role in (each for each in ("wing.L", "wing.R") if each in found):
        joints.add(role, found[role], facing)
    return tuple(tail)


def snapped(direction: Array, cosine: float) -> Array:
    axis = AXES[np.argmax(AXES @ direction)]
    return axis if dot(axis, direction) > cosine else direction


def floor_under(
    bones: Bones, found: dict[str, int], ankles: Array, up: Array, scale: float, usual: float = 0.07
) -> float:
    """The height of the soles: the bottom of the skin, or else the origin, if either is where soles could be.

    Failing both, it is `usual` standard metres under the ankles.
    """
    feet = [bone for side in SIDES if f"foot.{side}" in found for bone in bones.subtree(found[f"foot.{side}"])]
    ankle = float((ankles @ up).min())
    lowest = float((bones.heads[feet] @ up).min(initial=ankle))
    if bones.skin is not None:
        bottom = float(min(bones.skin.low @ up, bones.skin.high @ up))
        if lowest - 0.45 * scale < bottom < ankle + 0.03 * scale:
            return bottom
    if (
        lowest - (0.07 if lowest < ankle - 0.02 * scale else 0.16) * scale
        < 0
        < min(ankle, lowest + 0.02 * scale) + 1e-6
    ):
        return 0.0
    return min(lowest - 0.02 * scale, ankle - usual * scale)


def add_trunk(joints: Joints, found: dict[str, int], facing: Array, low: Array, high: Array) -> tuple[Shares, Shares]:
    bones, hips = joints.source, found["hips"]
    spine = [(joints.add("hips", hips, facing), 0.0)]
    line = bones.between(hips, found.get("chest", hips))
    # Some rigs fork under the hips into a spine and a separate pelvis, which carries the legs.
    pelvis = bones.common_ancestor(found["thigh.L"], found["thigh.R"])
    if pelvis not in (hips, *line) and hips in bones.lineage(pelvis):
        joints.add("pelvis", pelvis, facing)
    stations = np.concatenate([(bones.heads[line] - low) @ unit(high - low), [norm(high - low)]])
    middles = np.maximum.accumulate(np.maximum((stations[:-1] + stations[1:]) / 2, 1e-6)) + 1e-6 * np.arange(len(line))
    for number, (bone, middle) in enumerate(zip(line, middles)):
        name = "chest" if bone == line[-1] else f"spine.{number}"
        spine.append((joints.add(name, bone, facing), float(middle / middles[-1])))
    neck = [(spine[-1][0], 0.0)]
    line = bones.between(found.get("chest", hips), found["head"]) if "head" in found else []
    line = [bone for bone in line[:-1] if bones.distance(bone, line[-1]) > 1e-3 * norm(high - low)] + line[-1:]
    for number, bone in enumerate(line):
        name = "head" if bone == line[-1] else f"neck.{number}"
        neck.append((joints.add(name, bone, facing), (number + 1) / len(line)))
    return tuple(spine), tuple(neck)


def _limb_frames(points: Array, facing: Array, direction: Array, hinge: Array) -> tuple[Array, Array]:
    """Frames of a limb's two bones, given its direction and hinge in the T-pose."""
    upper, lower = unit(np.diff(points, axis=0))
    swing = quat.between(quat.rotate(facing, direction), upper)
    usual = quat.rotate(quat.mul(swing, facing), hinge)
    # A clear bend shows the hinge. A slight one may be a slip of the rigger's hand.
    bend = cross(upper, lower)
    trust = np.clip((norm(bend) - 0.1) / 0.25, 0, 1) * np.clip(2 * dot(unit(bend), usual), 0, 1)
    axis = trust * unit(bend) + (1 - trust) * usual
    return quat.aim(direction, hinge, upper, axis), quat.aim(direction, hinge, lower, axis)


def _add_arm(joints: Joints, found: dict[str, int], side: str, points: Array, facing: Array) -> dict[str, list[int]]:
    bones, out = joints.source, X if side == "L" else -X
    if f"clavicle.{side}" in found:
        joints.add(f"clavicle.{side}", found[f"clavicle.{side}"], facing)
    upper, lower = _limb_frames(points, facing, out, cross(out, -Y))
    joint = joints.add(f"upper_arm.{side}", found[f"upper_arm.{side}"], upper)
    joint = joints.add(f"forearm.{side}", found[f"forearm.{side}"], lower, joint)
    bone = found.get(f"hand.{side}", MISSING)
    digits = {} if bone == MISSING else fingers.find(bones, bone)
    palm = quat.aim(out, -Y, *fingers.palm_axes(bones, bone, digits)) if digits else lower
    joints.add(f"hand.{side}", bone, palm, joint, points[2])
    return digits


def _add_fingers(joints: Joints, side: str, digits: dict[str, list[int]]) -> None:
    bones, out, hand = joints.source, X if side == "L" else -X, joints.names.index(f"hand.{side}")
    for finger, chain in digits.items():
        straight = unit(out - Y) if finger == "thumb" else out
        joint, frame = hand, joints.frames[hand]
        for number, link in enumerate(chain[:3]):
            if link in joints.bones:
                break
            if link != chain[-1]:
                along = bones.heads[chain[number + 1]] - bones.heads[link]
                frame = quat.mul(quat.between(quat.rotate(frame, straight), along), frame)
            joint = joints.add(f"{finger}.{number}.{side}", link, frame, joint)


def _add_leg(joints: Joints, found: dict[str, int], side: str, points: Array, facing: Array, has_hock: bool) -> Array:
    """A leg with a hock has its own stand for a T-pose."""
    upper, lower = (facing, facing) if has_hock else _limb_frames(points, facing, -Z, X)
    joint = joints.add(f"thigh.{side}", found[f"thigh.{side}"], upper)
    joint = joints.add(f"shin.{side}", found[f"shin.{side}"], lower, joint)
    if has_hock:
        joint = joints.add(f"hock.{side}", found[f"hock.{side}"], facing, joint)
    frame, toe = facing, found.get(f"toe.{side}", MISSING)
    if toe != MISSING:
        to_toe = quat.rotate(quat.inv(facing), joints.source.heads[toe] - points[2])
        if -to_toe[1] > max(abs(to_toe[0]), 0.4 * norm(to_toe)):  # a foot that is turned out at rest
            frame = quat.mul(facing, quat.between(-Y, to_toe * [1, 1, 0]))
    joint = joints.add(f"foot.{side}", found.get(f"foot.{side}", MISSING), frame, joint, points[2])
    if toe != MISSING:
        joints.add(f"toe.{side}", toe, frame, joint)
    return frame
