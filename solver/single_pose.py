"""Make one pose meet its targets exactly: balanced over its feet, within its limits, and clear of itself.

The trunk is solved first, so that every target comes within its limb's reach. The limbs then reach in closed form.
"""

from dataclasses import replace

import numpy as np

from ..motion import ik, quat
from ..motion.arrays import Array, Z, cross, dot, norm, reject, smoothstep, unit
from ..motion.body import Body, Limb
from ..motion.constraints import MARGIN
from ..motion.skeleton import Clip, Poses
from ..motion.targets import PARTS, Target, joint_of
from ..motion.volume import DIRECTIONS
from . import projection
from .kinematics import Corrected, Reference, Unknowns
from .terms import collision
from .terms.limits import ELBOW, elbow_bends

STEPS, NUDGE = 8, 1e-5
STRAIGHTEST_ARM, STRAIGHTEST_LEG, TIGHTEST = 0.975, 0.993, 0.3  # of a limb's length
# The sizes, in metres or radians, that cost as much as each other.
USUAL_SHIFT, USUAL_TURN, EXACT, REACHED, TIPPED, TURNED = 0.1, 0.3, 0.002, 0.008, 0.006, 0.01
HOPELESS = 0.3  # metres that the trunk is asked to make up for a limb, at most
SUPPORT = 0.06  # metres from the line between the feet, within which the weight may lie
BEARING = 0.2  # metres over standing, by which an ankle's foot bears no weight
ON_FLOOR = 0.2  # metres over the floor, up to which an ankle's foot may be on it
OFF_FLOOR = 0.1  # metres that the joints of the trunk and head keep from the floor
HAND = 0.19  # metres from a wrist to its fingertips
MIDDLES = {"HAND": "ELBOW", "FOOT": "KNEE"}


def limbs_of(body: Body) -> dict[str, Limb]:
    return dict(zip(("FOOT_L", "FOOT_R", "HAND_L", "HAND_R"), (*body.legs, *body.arms)))


def solve(pose: Clip, body: Body, targets: list[Target], floor: float, balanced: bool = True) -> Clip:
    """`pose` is one frame, near the targets. A target that is out of reach is approached."""
    wanted = {each.part: each for each in targets}
    pose = _with_trunk(
        pose, body, wanted | _nearer_head(pose, body, wanted) | _nearer_hips(pose, body, wanted, floor), floor, balanced
    )
    pose = replace(pose, root=pose.root + _into_reach(pose, body, wanted, floor, 0.999, 0.03))
    for part, limb in limbs_of(body).items():
        pose = _with_limb(pose, body, part, limb, wanted, floor)
    return _with_clear_arms(pose, body, wanted, floor)


def misses(pose: Clip, body: Body, targets: list[Target]) -> dict[str, float]:
    """By how many metres each target's place is missed, beyond its tolerance."""
    places = pose.poses.positions[0]
    return {
        each.part: max(float(norm(places[joint_of(body, each.part)] - each.place)) - each.tolerance, 0.0)
        for each in targets
        if each.place is not None
    }


def _middle_of(part: str) -> str:
    return MIDDLES[part[:-2]] + part[-2:]


def _place(wanted: dict[str, Target], part: str) -> Array | None:
    return wanted[part].place if part in wanted else None


def _nearer_head(pose: Clip, body: Body, wanted: dict[str, Target]) -> dict[str, Target]:
    """The head's target, drawn in to where straight legs and the back as it is bent can take it."""
    ankles = [place for part in ("FOOT_L", "FOOT_R") if (place := _place(wanted, part)) is not None]
    if (head := _place(wanted, "HEAD")) is None or not ankles:
        return {}
    back = norm(pose.poses.positions[0, joint_of(body, "HEAD")] - body.centre(pose.poses)[0])
    middle, tallest = np.mean(ankles, 0), back + STRAIGHTEST_LEG * body.legs[0].length(pose.poses)[0]
    return {"HEAD": replace(wanted["HEAD"], place=middle + ik.at_most(head - middle, tallest))}


def _nearer_hips(pose: Clip, body: Body, wanted: dict[str, Target], floor: float) -> dict[str, Target]:
    if (hips := _place(wanted, "HIPS")) is None:
        return {}
    shift = _into_reach(replace(pose, root=hips[None]), body, wanted, floor, 0.999, np.inf)
    return {"HIPS": replace(wanted["HIPS"], place=hips + shift)}


def _into_reach(
    pose: Clip, body: Body, wanted: dict[str, Target], floor: float, straightest: float, most: float
) -> Array:
    """The shift of the body, by up to `most` for each foot, that lets the legs reach their targets on the floor."""
    shift = np.zeros(3)
    for part, leg in [*zip(("FOOT_L", "FOOT_R"), body.legs)] * 3:
        if (ankle := _place(wanted, part)) is not None and ankle[2] < floor + ON_FLOOR:
            away = pose.poses.positions[0, leg.joints[0]] + shift - ankle
            shift += ik.at_most(ik.at_most(away, straightest * leg.length(pose.poses)[0]) - away, most)
    return shift


def _with_trunk(pose: Clip, body: Body, wanted: dict[str, Target], floor: float, balanced: bool) -> Clip:
    unknowns = Unknowns(body)
    columns = unknowns.upper_body
    reference = Reference(body, unknowns, pose.poses[np.zeros(len(columns) + 1, int)], [])
    costs = _TrunkCosts(pose, body, wanted, floor, balanced)
    usual = np.where(np.isin(columns, unknowns.root), USUAL_SHIFT, USUAL_TURN)
    values, nudges = np.zeros(len(columns)), np.vstack([np.zeros(len(columns)), NUDGE * np.eye(len(columns))])

    def posed(guesses: Array) -> Poses:
        table = np.zeros((len(guesses), unknowns.count))
        table[:, columns] = guesses
        return Corrected(reference, table).upper

    for _ in range(STEPS):
        rows, one_sided = costs(poses := posed(values + nudges))
        step = _step(rows[0], (rows[1:] - rows[0]).T / NUDGE, one_sided, values, usual)
        if (size := np.abs(step / usual).max()) < 3e-3:
            break
        values = values + step / max(size / 1.5, 1)
    else:
        poses = posed(values + nudges)
    return pose.with_world(poses.rotations[:1], poses.positions[:1, 0])


def _step(rows: Array, slopes: Array, one_sided: Array, values: Array, usual: Array) -> Array:
    """The Gauss-Newton step. A one-sided row counts only while the step leaves it under zero.

    Rows that conflict pull hard on curved paths, which the slopes do not show. The step is damped by that pull.
    """
    active, damping = ~one_sided | (rows < 0), 0.0
    for attempt in range(8):
        own = slopes[active]
        step = -np.linalg.solve(own.T @ own + np.diag(usual**-2 + damping), own.T @ rows[active] + values / usual**2)
        left = rows + slopes @ step
        was, active = active, ~one_sided | (left < 0)
        if attempt > 0 and (was == active).all():
            break
        damping = 0.8 * float(np.abs(left[was]) @ norm(own))
    return step


def _support(pose: Clip, body: Body, wanted: dict[str, Target], floor: float) -> Array | None:
    """The ends of the line that the weight belongs over. As a foot rises, its end slides to the other foot."""
    middles, heights = [], []
    for part, leg in zip(("FOOT_L", "FOOT_R"), body.legs):
        if (ankle := _place(wanted, part)) is not None and leg.soles is not None:
            ahead = quat.rotate(quat.yaw(quat.heading(pose.poses.rotations[0, leg.end])), leg.soles[1])
            middles.append((ankle + 0.4 * ahead)[:2])
            heights.append(ankle[2] + leg.soles[0, 2] - floor)
    if not heights or min(heights) > BEARING:
        return None
    lower, higher = np.argsort(heights)[[0, -1]]
    risen = smoothstep((heights[higher] - heights[lower]) / BEARING)
    return np.array([middles[lower], middles[higher] + (middles[lower] - middles[higher]) * risen])


class _TrunkCosts:
    """The rows of the trunk's solve, for a batch of poses."""

    def __init__(self, pose: Clip, body: Body, wanted: dict[str, Target], floor: float, balanced: bool) -> None:
        self.body, self.wanted, self.floor, self.start = body, wanted, floor, pose.poses
        self.trunk = [joint_of(body, part) for part in ("HIPS", "CHEST", "HEAD")]
        self.support = _support(pose, body, wanted, floor) if balanced and _place(wanted, "HIPS") is None else None

    def weight(self, poses: Poses) -> Array:
        """Roughly where the body's weight is, over the ground."""
        return 0.55 * self.body.centre(poses)[:, :2] + np.array([0.3, 0.15]) @ poses.positions[:, self.trunk[1:], :2]

    def __call__(self, poses: Poses) -> tuple[Array, Array]:
        """(poses, rows), and flags for the rows that need only be positive."""
        equal, spare = (
            [np.zeros((len(poses), 0))],
            [(poses.positions[:, self.trunk, 2] - self.floor - OFF_FLOOR) / REACHED],
        )
        for part, joint in zip(("HIPS", "CHEST", "HEAD"), self.trunk):
            if target := self.wanted.get(part):
                turn = poses.rotations[:, joint]
                if target.place is not None:
                    away = poses.positions[:, joint] - target.place
                    equal.append((away - ik.at_most(away, MARGIN * target.tolerance)) / EXACT)
                if target.rotation is not None:
                    equal.append(quat.to_rotvec(quat.mul(turn, quat.inv(target.rotation))) / TURNED)
                elif target.aim is not None:
                    equal.append(
                        (quat.rotate(turn, PARTS[part][1]) - unit(target.aim - poses.positions[:, joint])) / TURNED
                    )
        for part, limb in limbs_of(self.body).items():
            tops, bones = (
                poses.positions[:, limb.joints[0]],
                norm(np.diff(self.start.positions[0, list(limb.joints)], axis=0)),
            )
            if (middle := _place(self.wanted, _middle_of(part))) is not None:
                equal.append((norm(middle - tops) - bones[0])[:, None] / (2 * EXACT))
            elif (end := _place(self.wanted, part)) is not None:
                # The pelvis is too short a lever to make up for a leg, and would tilt a long way trying.
                if is_leg := limb in self.body.legs:
                    tops = (
                        self.start.positions[:, limb.joints[0]] + self.body.centre(poses) - self.body.centre(self.start)
                    )
                span = norm(end - tops)
                longest = (
                    bones.sum() * (STRAIGHTEST_LEG if is_leg else STRAIGHTEST_ARM)
                    + MARGIN * self.wanted[part].tolerance
                )
                longest = max(
                    longest,
                    min(
                        float(norm(np.diff(self.start.positions[0, [limb.joints[0], limb.end]], axis=0))[0]),
                        0.998 * bones.sum(),
                    ),
                )
                bears = is_leg and end[2] < self.floor + ON_FLOOR
                if bears and _place(self.wanted, "HIPS") is not None:
                    continue  # that target has been brought within the legs' reach
                hopeless = max(float(norm(end - self.start.positions[0, limb.joints[0]])) - longest - HOPELESS, 0)
                room = np.column_stack([longest + hopeless - span, span - TIGHTEST * bones.sum()])
                spare.append(room / (EXACT / 3 if bears and not hopeless else REACHED))
        if self.support is not None:
            first, span = self.support[0], self.support[1] - self.support[0]
            away = self.weight(poses) - first
            away -= np.clip(away @ span / max(span @ span, 1e-9), 0, 1)[:, None] * span
            strict = TIPPED if _place(self.wanted, "HEAD") is None else 8 * TIPPED
            equal.append((away - ik.at_most(away, SUPPORT)) / strict)
        rows = np.hstack([*equal, *spare])
        return rows, np.arange(rows.shape[1]) >= sum(each.shape[1] for each in equal)


def _with_limb(pose: Clip, body: Body, part: str, limb: Limb, wanted: dict[str, Target], floor: float) -> Clip:
    (top, middle, *_, end), target, bend = limb.joints, wanted.get(part), wanted.get(_middle_of(part))
    if target and target.place is not None:
        away = pose.poses.positions[:, end] - target.place
        place = target.place + ik.at_most(away, MARGIN * target.tolerance)
        pose = projection.reaching(body, pose, limb, place, False, 0.9995)
    world, at = pose.poses.rotations.copy(), pose.poses.positions[0]
    if bend and (bend.place is not None or bend.aim is not None):
        goal, line = (bend.aim if bend.place is None else bend.place) - at[top], unit(at[end] - at[top])
        is_held = target is not None and target.place is not None
        if is_held or bend.place is None:
            now = reject(at[middle] - at[top] + 0.02 * cross(line, quat.rotate(world[0, top], limb.hinge)), line)
            turn = quat.from_axis_angle(line, np.arctan2(dot(cross(now, goal), line), dot(now, goal)))
        else:
            turn = quat.between(at[middle] - at[top], goal)
        moved = list(limb.joints[:-1]) if is_held and limb in body.legs else np.flatnonzero(body.skeleton.carries[top])
        world[:, moved] = quat.mul(turn, world[:, moved])
    turn = quat.IDENTITY
    if target and target.rotation is not None:
        turn = quat.mul(target.rotation, quat.inv(world[0, end]))
    elif target and target.aim is not None:
        turn = quat.between(quat.rotate(world[0, end], PARTS[part][1]), target.aim - at[end])
    elif limb.soles is not None:
        turn = _off_the_floor(quat.rotate(world[0, end], limb.soles[1]), at[end, 2] - floor)
    else:
        turn = _off_the_floor(quat.rotate(world[0, end], HAND * PARTS[part][1]), at[end, 2] - floor - 0.03)
    below = body.skeleton.carries[end]
    world[:, below] = quat.mul(turn, world[:, below])
    return pose.with_world(world)


def _off_the_floor(tip: Array, height: float) -> Array:
    """The turn about a joint at `height` that lifts its `tip` to the floor, if it is under it."""
    if tip[2] >= (level := min(-height, 0.0)):
        return quat.IDENTITY
    return quat.between(tip, unit(tip * (1 - Z)) * np.sqrt(tip @ tip - level**2) + level * Z)


def _with_clear_arms(pose: Clip, body: Body, wanted: dict[str, Target], floor: float) -> Clip:
    """Turn each arm out of the body and the floor. One whose hand has a target can only swing its elbow round."""
    unknowns = Unknowns(body)
    reference = Reference(body, unknowns, pose.poses, [])
    values = np.zeros((1, unknowns.count))
    for side, probe in enumerate(collision.arm_probes(reference)):
        part, arm = ("HAND_L", "HAND_R")[side], body.arms[side]
        if not (probe.links and probe.obstacles) or _middle_of(part) in wanted:
            continue
        is_held, columns = _place(wanted, part) is not None, unknowns.arm(side)
        probe = replace(
            probe, links=[each for each in probe.links if not is_held or each.joint != arm.end] or probe.links
        )
        bent = float(elbow_bends(arm, pose.poses)[0])
        for _ in range(STEPS // 2):
            now = Corrected(reference, values)
            pairs = collision.near_pairs(probe, now.upper)
            others = np.array([each.joint for each in probe.obstacles])[pairs.obstacles]
            outwards = quat.rotate(quat.inv(now.upper.rotations[0, others]), probe.way_out[0])
            depths = np.maximum(-pairs.planes.max(1), 0)[:, None]
            # A soft maximum over the planes, so that the way out turns smoothly as a drag goes on.
            odds = pairs.planes + 1.5 * depths * (outwards @ DIRECTIONS.T)
            odds = np.exp((odds - odds.max(1, keepdims=True)) / (0.003 + 0.3 * depths))
            normals = quat.rotate(now.upper.rotations[0, others], unit(odds @ DIRECTIONS))
            wrist = now.upper.positions[0, arm.end]
            spare = np.append(
                np.maximum(pairs.planes.max(1) - probe.gap, -0.1), np.float64(1 if is_held else wrist[2] - floor - 0.1)
            )
            if spare.min() > -0.001:
                break
            joints = np.r_[np.array([each.joint for each in probe.links])[pairs.links], [arm.end] * 4]
            points, directions = np.vstack([pairs.centres, [wrist] * 4]), np.vstack([normals, Z, np.eye(3)])
            slopes = now.jacobian(np.zeros(len(joints), int), joints, points, directions, columns)
            rows = np.r_[spare, (wrist - pose.poses.positions[0, arm.end]) * is_held]
            scales = np.r_[np.full(len(spare), 1 / (0.03 if is_held else REACHED)), [is_held / EXACT] * 3]
            one_sided = np.arange(len(rows)) < len(spare)
            usual = np.full(len(columns), USUAL_TURN)
            values[0, columns] += _step(rows * scales, slopes * scales[:, None], one_sided, values[0, columns], usual)
            values[0, columns[-1]] = np.clip(values[0, columns[-1]], min(ELBOW[0] - bent, 0), max(ELBOW[1] - bent, 0))
    if not values.any():
        return pose
    cleared = pose.with_world(Corrected(reference, values).upper.rotations)
    for part in (each for each in ("HAND_L", "HAND_R") if each in wanted):
        cleared = _with_limb(cleared, body, part, limbs_of(body)[part], wanted, floor)
    return cleared
