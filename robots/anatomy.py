"""Find a robot's legs, trunk, arms and head from its hinges, and stand it on the floor facing -Y."""

import itertools
import re
from dataclasses import dataclass

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, X, Y, Z, cross, dot, norm, reject, unit
from ..motion.body import LEG, SIDES
from ..motion.errors import FootfallError
from .description import Robot, is_finger

PARALLEL = 0.9  # a cosine
SOLE = 0.07  # standard metres under the ankle, where nothing in the file shows the sole
# For a robot with no arms: where the shoulder, elbow and wrist would be from its left hip, in standard metres.
ABSENT_ARM = np.array([[0.1, 0, 0.45], [0.14, 0.01, 0.17], [0.16, -0.03, -0.08]])


@dataclass(frozen=True, eq=False)
class Limb:
    links: list[int]  # from the hip or shoulder to the foot or hand
    middle: int  # the place among them of the knee or elbow
    points: Array  # (3, 3): the centres of its three joints

    @property
    def length(self) -> float:
        return float(norm(np.diff(self.points, axis=0)).sum())


@dataclass(frozen=True, eq=False)
class Anatomy:
    robot: Robot  # standing on the floor at the origin
    joints: dict[str, tuple[int, Array]]  # for each role, the link that it rides on and its centre
    scale: float  # the robot's metres to a standard one


def straightest(points: Array, axis: Array) -> float:
    """The angle of the hinge at the middle of three points that puts the last furthest from the first."""
    upper, lower = reject(np.diff(points, axis=0), axis)
    return float(np.arctan2(dot(cross(lower, upper), axis), dot(lower, upper)))


def room_to_bend(points: Array, axis: Array, low: float, high: float) -> float:
    """How much further a limb folds with its hinge's angle rising than with it falling."""
    straight = straightest(points, axis)
    return float(min(high - straight, np.pi) - min(straight - low, np.pi))


def _centre(robot: Robot, links: list[int]) -> Array:
    """The point nearest to the axes of some hinges."""
    axes, pivots = (np.array([getattr(robot.links[each], name) for each in links]) for name in ("axis", "pivot"))
    across = 1.01 * np.eye(3) - axes[:, :, None] * axes[:, None]
    return np.linalg.solve(across.sum(0), np.einsum("nij,nj->i", across, pivots))


def tip(robot: Robot, link: int) -> Array:
    """The far end of a link, from its shapes or else its mass."""
    own = robot.links[link]
    offsets, weights = own.points - own.pivot, [mass for mass, _ in own.masses]
    if sum(weights) > 1e-4:
        middle = np.average([centre for _, centre in own.masses], 0, weights) - own.pivot
    else:
        middle = (offsets.min(0, initial=0) + offsets.max(0, initial=0)) / 2
    shown = (offsets @ unit(middle)).max(initial=0)
    return own.pivot + unit(middle) * (shown if len(offsets) and not own.lacks else max(shown, 2 * norm(middle)))


def _chains(robot: Robot) -> dict[int, list[int]]:
    """From each link down its longest branch, short of any fingers. Each further hinge counts for something."""
    chains, reach = dict[int, list[int]](), dict[int, float]()
    for link in reversed(range(len(robot.links))):
        own = robot.links[link]
        onward = {
            child: float(norm(robot.links[child].pivot - own.pivot)) + reach[child] + 0.03
            for child in robot.children(link)
            if not is_finger(robot.links[child].name)
        }
        best = max(onward, key=onward.__getitem__, default=None)
        chains[link], reach[link] = ([link], 0.0) if best is None else ([link, *chains[best]], onward[best])
    return chains


def _limb(robot: Robot, chain: list[int]) -> Limb | None:
    """A chain as a limb: a cluster of hinges, one that is far from them, and up to three more."""
    links = [robot.links[each] for each in chain]

    size = float(norm(np.diff([*(each.pivot for each in links), tip(robot, chain[-1])], axis=0)).sum())
    for middle in range(1, len(chain)):
        top, bend = _centre(robot, chain[:middle][-3:]), links[middle]
        # Three hinges in one place are a shoulder, and those before them a collar bone.
        together = [place for place, each in enumerate(links) if norm(each.pivot - bend.pivot) < 0.05 * size]
        is_ball = len(together) > 2 and together[-1] < len(chain) - 1
        if norm(reject(top - bend.pivot, bend.axis)) > 0.19 * size > 0 and not is_ball:
            break
    else:
        return None
    last = middle
    while last < min(middle + 3, len(chain) - 1):
        # A hinge that repeats one of the ankle's or the wrist's, further on, is a toe's or a finger's.
        new, along = links[last + 1], unit(links[last + 1].pivot - bend.pivot)
        repeats = any(abs(dot(new.axis, each.axis)) > PARALLEL for each in links[middle + 1 : last + 1])
        forks = last > middle and len(robot.children(chain[last])) > 1
        if forks or (repeats and abs(dot(new.axis, along)) < PARALLEL):
            break
        last += 1
    upper = float(norm(bend.pivot - top))
    bending = [
        each
        for each in chain[middle + 1 : last + 1]
        if norm(reject(robot.links[each].pivot - bend.pivot, robot.links[each].axis)) > 0.3 * upper
    ]
    if bending:
        end = _centre(robot, chain[middle + 1 : last + 1])
    else:
        lower = tip(robot, chain[last]) - bend.pivot
        lower = lower if norm(reject(lower, bend.axis)) > 0.05 * upper else bend.pivot - top
        end = bend.pivot + unit(lower) * np.clip(0.85 * norm(lower), 0.6 * upper, 1.4 * upper)
    # A hinge's pivot may be anywhere on its axis.
    knee = bend.pivot + bend.axis * dot((top + end) / 2 - bend.pivot, bend.axis)
    return Limb(chain[: last + 1], middle, np.array([top, knee, end]))


def _pairs(robot: Robot) -> list[tuple[Limb, Limb]]:
    """Limbs that hang from one link, and are alike."""
    chains, found = _chains(robot), list[tuple[Limb, Limb]]()
    for fork in range(len(robot.links)):
        if len(children := robot.children(fork)) < 2:
            continue
        limbs = [limb for each in children if (limb := _limb(robot, chains[each]))]
        options = [
            (a, b)
            for a, b in itertools.combinations(limbs, 2)
            if a.middle == b.middle and 0.8 < a.length / b.length < 1.25 and norm(a.points[0] - b.points[0]) > 1e-3
        ]
        for a, b in sorted(options, key=lambda pair: abs(np.subtract(*(each.points[0, 2] for each in pair)))):
            if not any(limb in pair for pair in found for limb in (a, b)):
                found.append((a, b))
    size = np.ptp([each.pivot for each in robot.links], axis=0).max()
    return [pair for pair in found if pair[0].length > 0.2 * size]


def _words(robot: Robot, limb: Limb) -> set[str]:
    links = [robot.links[each] for each in limb.links]
    names = " ".join(f"{each.name} {each.joint and each.joint.name}" for each in links)
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", names)}


def _legs(robot: Robot, pairs: list[tuple[Limb, Limb]]) -> tuple[tuple[Limb, Limb], Array]:
    """The pair that it stands on, and the axis that is up."""
    for up in (Z, Y):
        lowest, standing = min(float(each.pivot @ up) for each in robot.links), []
        for pair in pairs:
            top, _, end = np.mean([each.points for each in pair], 0) @ up
            words, length = _words(robot, pair[0]), pair[0].length
            is_arm = words & {"arm", "shoulder", "elbow", "wrist"} and not words & {"leg", "hip", "knee", "thigh"}
            hangs = top - end > 0.6 * length and end < lowest + 0.3 * length
            # Limbs that start far above the root are arms, unless they hang from it, since its origin may be anywhere.
            is_high = robot.links[pair[0].links[0]].parent > 0 and top > robot.links[0].pivot @ up + 0.3 * length
            if hangs and not is_arm and not is_high:
                standing.append(pair)
        if len(standing) > 1:
            raise FootfallError(f"It has {2 * len(standing)} legs, and Footfall animates robots that have two.")
        if standing:
            return standing[0], up
    raise FootfallError(
        "It has no legs: no two like chains of hinges, each with a hip and a knee, hang to its lowest point. Footfall "
        "animates robots that stand on two legs."
    )


def _left_first(robot: Robot, legs: tuple[Limb, Limb], up: Array) -> tuple[Limb, Limb]:
    """By their names, or else by the way that the knees bend, or else by the way that the feet point."""
    first, knee = legs[0], robot.links[legs[0].links[legs[0].middle]]
    assert knee.joint is not None
    across = unit(reject(first.points[0] - legs[1].points[0], up))
    names = [_words(robot, each) for each in legs]
    named = [bool(each & {"left", "l"}) - bool(each & {"right", "r"}) for each in names]
    bend = room_to_bend(first.points, knee.axis, knee.joint.low, knee.joint.high) * dot(knee.axis, across)
    toes = dot(tip(robot, first.links[-1]) - first.points[2], cross(across, up)) / first.length
    votes = (named[0] - named[1], bend * (abs(bend) > 0.5), toes * (abs(toes) > 0.02), cross(across, up) @ (X - Y / 2))
    side = np.sign(next((each for each in votes if each), 1))
    if side * bend < -1:
        raise FootfallError(f'Its knee "{knee.joint.name}" bends backwards, and Footfall animates human-like legs.')
    return legs if side > 0 else legs[::-1]


def _head(robot: Robot, chest: int, arms: Array, taken: set[int], scale: float) -> tuple[int, Array]:
    """The end of a chain that rises between the shoulders. With none, the head is part of the chest."""
    between, chain = arms[:, 0].mean(0), [chest]
    for _ in range(4):
        onward = [
            each
            for each in robot.children(chain[-1])
            if each not in taken
            and abs(robot.links[each].pivot[0] - between[0]) < 0.05 * scale
            and robot.links[each].pivot[2] > between[2] - 0.1 * scale
            and not re.search("eye|jaw|lidar|laser|hokuyo|cam", robot.links[each].name, re.IGNORECASE)
        ]
        chain += onward[: len(onward) == 1 or chain == [chest]]
    return chain[-1], _centre(robot, chain[1:]) if chain[1:] else between + 0.15 * scale * Z


def _joints(robot: Robot, legs: list[Limb], arms: list[Limb], scale: float) -> dict[str, tuple[int, Array]]:
    pelvis = robot.links[legs[0].links[0]].parent
    chest = robot.links[arms[0].links[0]].parent if arms else pelvis
    hips = np.mean([each.points[0] for each in legs], 0)
    absent = [leg.points[0] + scale * ABSENT_ARM * [side, 1, 1] for leg, side in zip(legs, (1, -1))]
    shoulders = np.array([each.points for each in arms] or absent)
    waist = sorted(set(robot.lineage(pelvis)) ^ set(robot.lineage(chest)))
    middle = _centre(robot, waist) if waist else (2 * hips + shoulders[:, 0].mean(0)) / 3
    head = _head(robot, chest, shoulders, {*waist, *(each.links[0] for each in (*legs, *arms))}, scale)
    joints = {"hips": (pelvis, hips), "chest": (chest, middle), "head": head}
    for number, side in enumerate(SIDES):
        for limbs, roles in ((arms, ("upper_arm", "forearm", "hand")), (legs, ("thigh", "shin", "foot"))):
            limb = limbs[number] if limbs else None
            links = [limb.links[each] for each in (limb.middle - 1, limb.middle, -1)] if limb else [chest] * 3
            points = limb.points if limb else shoulders[number]
            joints |= {f"{role}.{side}": (link, point) for role, link, point in zip(roles, links, points)}
    return joints


def _floor(robot: Robot, leg: Limb, scale: float) -> float:
    """The height of the lowest shape of a foot."""
    foot = [each for number, each in enumerate(robot.links) if leg.links[-1] in robot.lineage(number)]
    ankle = float(min(leg.points[2, 2], *(each.pivot[2] for each in foot)))
    solid = [one.points for each in foot for one in each.colliders] or [each.points for each in foot]
    lowest = float(np.concatenate(solid)[:, 2].min(initial=ankle))
    return lowest if ankle - 0.35 * scale < lowest < ankle - 1e-3 else ankle - SOLE * scale


def study(robot: Robot) -> Anatomy:
    pairs = _pairs(robot)
    legs, up = _legs(robot, pairs)
    for leg in (each for each in legs if each.middle == len(each.links) - 1):
        raise FootfallError(f'Its leg ends at "{robot.links[leg.links[-1]].name}", with no ankle to plant a foot by.')
    arms = max((each for each in pairs if each is not legs), key=lambda pair: pair[0].length, default=())
    legs = _left_first(robot, legs, up)
    left = unit(reject(legs[0].points[0] - legs[1].points[0], up))
    left = left.round() if np.abs(left).max() > 0.99 else left
    turn, scale = quat.aim(up, left, Z, X), (legs[0].length + legs[1].length) / 2 / LEG

    def moved(limb: Limb, shift: Array) -> Limb:
        return Limb(limb.links, limb.middle, quat.rotate(turn, limb.points) + shift)

    upright = robot.moved(turn, np.zeros(3))
    shift = -quat.rotate(turn, legs[0].points[2] + legs[1].points[2]) / 2
    shift[2] = -min(_floor(upright, moved(each, np.zeros(3)), scale) for each in legs)
    robot = upright.moved(quat.IDENTITY, shift)
    limbs = sorted((moved(each, shift) for each in arms), key=lambda each: -each.points[0, 0])
    joints = _joints(robot, [moved(each, shift) for each in legs], limbs, scale)
    for link in {each for end, _ in joints.values() for each in robot.lineage(end)}:
        if slider := robot.links[link].slides_on:
            raise FootfallError(f'Its joint "{slider}" slides, and Footfall moves a body through hinges only.')
    return Anatomy(robot, joints, scale)
