"""Simple shapes for the links of a robot whose meshes are missing."""

from collections import defaultdict

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, norm, unit
from ..motion.body import SIDES
from . import primitives
from .anatomy import Anatomy, tip
from .description import Surface

RADII = {"thigh": 0.05, "shin": 0.04, "upper_arm": 0.035, "forearm": 0.03}  # standard metres, as are all sizes here
THIN = 0.012  # for fingers, and other links outside the body
FOOT = np.array([[-0.04, -0.16, 0], [0.04, 0.07, 0.03]])  # the corners of a sole, from under the ankle


def _box(low: Array, high: Array) -> Surface:
    return primitives.box(np.abs(high - low) / 2).moved(quat.IDENTITY, (low + high) / 2)


def _foot(anatomy: Anatomy, side: str) -> list[Surface]:
    """A plate on the floor, as large as the shapes that the file puts there."""
    (link, ankle), scale = anatomy.joints[f"foot.{side}"], anatomy.scale
    low, high = ankle * [1, 1, 0] + FOOT * scale
    if len(points := anatomy.robot.links[link].points) and np.ptp(points[:, 1]) > 0.1 * scale:
        low[:2], high[:2] = points[:, :2].min(0), points[:, :2].max(0)
    return [_box(low, high), primitives.rod(ankle, np.append(ankle[:2], high[2]), 0.025 * scale)]


def _trunk(anatomy: Anatomy) -> dict[str, list[Surface]]:
    scale, at = anatomy.scale, {role: point for role, (_, point) in anatomy.joints.items()}
    hips, shoulders = at["hips"], (at["upper_arm.L"] + at["upper_arm.R"]) / 2
    waist = np.clip(at["chest"][2], hips[2] + 0.08 * scale, (hips[2] + shoulders[2]) / 2)
    pelvis = np.array([0.7 * (at["thigh.L"] - hips)[0], 0.065 * scale, 0.03 * scale])
    chest = np.array([0.6 * (at["upper_arm.L"] - shoulders)[0], 0.075 * scale, 0.03 * scale])
    skull = primitives.ellipsoid(np.array([0.07, 0.08, 0.09]) * scale)
    return {
        "hips": [_box(hips - pelvis, np.append((hips + pelvis)[:2], waist - 0.01 * scale))],
        "chest": [_box(np.append((shoulders - chest)[:2], waist), shoulders + chest)],
        "head": [
            skull.moved(quat.IDENTITY, at["head"] + 0.05 * scale * Z),
            primitives.rod(shoulders, at["head"], 0.03 * scale),
        ],
    }


def _of_body(anatomy: Anatomy) -> dict[int, list[Surface]]:
    joints, scale, found = anatomy.joints, anatomy.scale, defaultdict[int, list[Surface]](list)
    parts = _trunk(anatomy)
    for side in SIDES:
        parts[f"foot.{side}"] = _foot(anatomy, side)
        has_arm = joints[f"hand.{side}"][0] != joints["chest"][0]
        for chain in [("thigh", "shin", "foot"), ("upper_arm", "forearm", "hand")][: 1 + has_arm]:
            for role, onward in zip(chain, chain[1:]):
                start, end, radius = joints[f"{role}.{side}"][1], joints[f"{onward}.{side}"][1], RADII[role] * scale
                parts[f"{role}.{side}"] = [primitives.rod(start, end - radius * unit(end - start), radius)]
        if has_arm:
            wrist, elbow = joints[f"hand.{side}"][1], joints[f"forearm.{side}"][1]
            parts[f"hand.{side}"] = [primitives.rod(wrist, wrist + 0.1 * scale * unit(wrist - elbow), 0.025 * scale)]
    for role, surfaces in parts.items():
        found[joints[role][0]] += surfaces
    return found


def surfaces(anatomy: Anatomy) -> list[list[Surface]]:
    """What to draw for each link: its own shapes, and simple ones if it lacks some or the robot has none."""
    robot, body = anatomy.robot, _of_body(anatomy)
    is_bare, found = not any(len(each.points) for each in robot.links), []
    is_hidden = not any(each.visuals or each.lacks for each in robot.links)
    inside = {link for end, _ in anatomy.joints.values() for link in robot.lineage(end)}
    for number, link in enumerate(robot.links):
        own = link.colliders if is_hidden else link.visuals
        largest = max((float(np.ptp(each.points, axis=0).max()) for each in own), default=0)
        if is_bare or (link.lacks and largest < 0.15 * anatomy.scale):
            own = [*own, *body.get(number, [])]
            if number not in inside:
                ends = [robot.links[each].pivot for each in robot.children(number)] or [tip(robot, number)]
                own += [primitives.rod(link.pivot, end, THIN * anatomy.scale) for end in ends if norm(end - link.pivot)]
        found.append(own)
    return found
