"""Fit a figure's volume to the points of its skin."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, dot, norm
from ...motion.hands.fingers import RELAXED
from ...motion.volume import DIRECTIONS, Shape, enclose
from ..bones import Bones
from ..figure import Figure

FEWEST_POINTS = 4
STICKS_OUT = 0.05  # standard metres beyond its joint's own skin, from which a chain of bones is a part of its own
CLOTH = re.compile(r"hair|skirt|dress|coat|cape|cloak|cloth|scarf|ribbon|sleeve", re.IGNORECASE)


def fit(figure: Figure, bones: Bones, points: Array, owners: Array) -> tuple[Shape, ...]:
    """A shape for each joint that has skin, and one for each group of other bones that sticks out, such as hair.

    `points` are the skin at rest, in the rig's own space, and `owners` is the bone that weighs most on each.
    """
    joints = {int(bone): joint for joint, bone in enumerate(figure.bones[: figure.fingers.start]) if bone >= 0}
    extremities = {limb.end for limb in (*figure.body.legs, *figure.body.arms)} | set(
        figure.body.joints_of("toe", "wing")
    )
    groups: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for bone in np.unique(owners).tolist():
        line = bones.lineage(bone)
        carriers = [place for place, link in enumerate(line) if link in joints]
        if not carriers:
            groups[nearest_joint(figure, bones, joints, points[owners == bone].mean(0))[0]][""].append(bone)
            continue
        joint, branch = joints[line[carriers[-1]]], line[carriers[-1] + 1 :]
        groups[joint][_stem(bones.names[branch[0]]) if branch and joint not in extremities else ""].append(bone)

    shapes = []
    for joint, members in sorted(groups.items()):
        bone = figure.bones[joint]
        to_joint = quat.mul(figure.align[joint], quat.inv(bones.rotations[bone]))
        local = {
            name: quat.rotate(to_joint, points[np.isin(owners, own)] - bones.heads[bone]) / figure.scale
            for name, own in members.items()
        }
        core = [local.pop("", np.zeros((0, 3)))]
        planes = (core[0] @ DIRECTIONS.T).max(0, initial=0)
        for name, own in local.items():
            is_loose = bool(CLOTH.search(name)) or any(bones.parents[each] in members[name] for each in members[name])
            is_apart = len(own) >= FEWEST_POINTS and (own @ DIRECTIONS.T - planes).max() > STICKS_OUT
            # Twist and muscle bones carry a limb's own skin.
            if is_apart and (CLOTH.search(name) or (len(core[0]) and not _is_in_limb(figure, joint))):
                shapes.append(enclose(name, joint, own, is_loose))
            else:
                core.append(own)
        if len(skin := np.concatenate(core)) >= FEWEST_POINTS:
            shapes.append(enclose(bones.names[bone], joint, skin))
            if figure.fingers and joint in (arm.end for arm in figure.body.arms):
                relaxed = _with_relaxed_fingers(figure, joint, skin)
                shapes[-1] = replace(shapes[-1], spheres=enclose("", joint, relaxed).spheres)
    return tuple(shapes)


def _with_relaxed_fingers(figure: Figure, hand: int, skin: Array) -> Array:
    """A hand's skin, with what lies beyond the knuckles bent round an arc. That is what must clear the body."""
    if (knuckle := next(arm.knuckle for arm in figure.body.arms if arm.end == hand)) is None:
        return skin
    beyond = (skin[:, 0] - knuckle[0]) * np.sign(knuckle[0])
    if (length := beyond.max()) <= 0:
        return skin
    radius, bent = length / (1.2 * sum(RELAXED)), skin.copy()
    angles = beyond.clip(min=0) / radius
    bent[:, 0] += np.sign(knuckle[0]) * (radius * np.sin(angles) - beyond.clip(min=0))
    bent[:, 2] = np.minimum(
        skin[:, 2], np.maximum(skin[:, 2] - radius * (1 - np.cos(angles)), knuckle[2] - 0.7 * length)
    )
    return bent


def _is_in_limb(figure: Figure, joint: int) -> bool:
    return any(joint in limb.joints for limb in (*figure.body.legs, *figure.body.arms))


def _stem(name: str) -> str:
    """A bone's name without its numbers, so that the strands of a hairstyle make one part."""
    return re.sub(r"[._ -]*\d+", "", name) or name


def nearest_joint(figure: Figure, bones: Bones, joints: dict[int, int], point: Array) -> tuple[int, float]:
    """The joint whose bone passes nearest to a point, and how near. It takes what hangs from no bone of the body."""
    links = [(bone, int(figure.bones[figure.skeleton.parents[joint]])) for bone, joint in joints.items() if joint]
    ends, starts = bones.heads[np.array([link for link in links if link[1] >= 0]).T]
    along = np.clip(dot(point - starts, ends - starts) / np.maximum(dot(ends - starts, ends - starts), 1e-20), 0, 1)
    gaps = norm(starts + along[:, None] * (ends - starts) - point)
    nearest = int(gaps.argmin())
    child, parent = [link for link in links if link[1] >= 0][nearest]
    return joints[child if along[nearest] == 1 else parent], float(gaps[nearest])
