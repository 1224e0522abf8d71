"""Rotations as the numbers in a rotation mode's channels, and back."""

import numpy as np

from . import quat
from .arrays import Array, unit


def spellings(rotations: Array, mode: str) -> tuple[Array, Array]:
    """The two continuous ways to write the rotations in this mode, and which channels repeat every full turn."""
    if mode == "QUATERNION":
        q = quat.unroll(rotations)
        return np.array([q, -q]), np.zeros(4)
    if mode == "AXIS_ANGLE":
        q = quat.unroll(rotations)
        axes = quat.unroll(unit(q[:, 1:] + [0, 1e-9, 0]))
        values = np.column_stack([np.unwrap(2 * np.arctan2((q[:, 1:] * axes).sum(1), q[:, 0])), axes])
        return np.array([values, -values]), np.array([1, 0, 0, 0])
    angles = quat.to_euler_curves(rotations, mode)
    return np.array([angles, quat.other_euler(angles, mode)]), np.ones(3)


def rotations_of(values: Array, mode: str) -> Array:
    if mode == "QUATERNION":
        return unit(values)
    if mode == "AXIS_ANGLE":
        return quat.from_axis_angle(unit(values[:, 1:]), values[:, 0])
    return quat.from_euler(values[:, :3], mode)
