"""Measure an animal from its motion, whose up axis and standing pose may both be unknown."""

import numpy as np

from ..motion import contacts, quat
from ..motion.arrays import Array, Y, Z, norm, unit
from ..motion.body import SIDES
from ..motion.skeleton import Poses
from .bones import Bones
from .figure import Figure
from .mapping.calibration import AXES, resolve
from .mapping.quadruped_calibration import calibrate


def _places(points: Array, found: dict[str, int], *roles: str) -> Array:
    return points[..., [found[f"{role}.{side}"] for role in roles for side in SIDES], :]


def stands_along(bones: Bones, found: dict[str, int]) -> Array | None:
    """The axis that a pose stands along, if it stands square on four legs."""
    tops, paws = _places(bones.heads, found, "thigh", "upper_arm"), _places(bones.heads, found, "foot", "hand")
    up, height = AXES[np.argmax(AXES @ (tops - paws).mean(0))], norm(tops - paws).mean()
    square = norm((paws - tops)[::2] - (paws - tops)[1::2]).max() < 0.35 * height
    return up if square and (unit(tops - paws) @ up).min() > 0.9 and np.ptp(paws @ up) < 0.2 * height else None


def measure(bones: Bones, poses: Poses, roles: dict[str, str]) -> tuple[Figure, Array]:
    """The figure, and the rotation that makes the motion's up axis Z."""
    found = resolve(bones, roles)
    legs = _places(poses.positions, found, "thigh", "upper_arm") - _places(poses.positions, found, "foot", "hand")
    upright = quat.between(up := AXES[np.argmax(AXES @ legs.mean((0, 1)))], Z)
    if (rest_up := stands_along(bones, found)) is None:
        return calibrate(_mean_stance(bones, poses.turned(upright), found), roles, Z), upright
    figure = calibrate(bones, roles, rest_up)
    return figure, quat.mul(quat.yaw(-quat.heading(quat.mul(upright, figure.facing)) * (rest_up @ up > 0.9)), upright)


def _mean_stance(bones: Bones, poses: Poses, found: dict[str, int]) -> Bones:
    """The average of the frames that are level, tall and slow, all facing one way."""
    hips, shoulders = (_places(poses.positions, found, role).mean(1) for role in ("thigh", "upper_arm"))
    paws = _places(poses.positions, found, "foot", "hand")
    tall = np.minimum(hips[:, 2], shoulders[:, 2]) - paws[..., 2].min(1)
    pace = contacts.speeds(paws).max(1) + 1e9 * (tall < 0.93 * np.percentile(tall, 70))
    chosen = pace <= np.percentile(pace, 12)
    turn = quat.between((shoulders - hips)[chosen] * [1, 1, 0], -Y)[:, None]
    rotations = quat.mean(quat.mul(turn, poses.rotations[chosen]))
    heads = quat.rotate(turn, poses.positions[chosen] - hips[chosen, None] * [1, 1, 0]).mean(0)
    return bones.posed(rotations, heads - heads[:, 2].min() * Z + 0.1 * np.median(tall) * Z)
