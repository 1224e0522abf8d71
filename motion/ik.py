"""Two-bone inverse kinematics over whole clips."""

import numpy as np

from . import quat
from .arrays import Array, cross, dot, norm, reject, unit


def two_bone(first: Array, second: Array, hinge: Array, target: Array) -> tuple[Array, Array]:
    """World-space turns for the two bones of a limb, so that its end comes to `target`.

    `first` and `second` are the bones as vectors, `target` is measured from the limb's root, and `hinge` is the axis
    that bends the middle joint. The joint only bends the right way about it, so a straight limb cannot flip.
    A target that is out of reach leaves the limb pointing at it.
    """
    axis = unit(reject(hinge, unit(first)))
    in_plane = reject(second, axis)
    bent = np.arctan2(dot(cross(first, in_plane), axis), dot(first, in_plane))
    product = np.maximum(2 * norm(first) * norm(in_plane), 1e-12)
    cosine = (dot(target, target) - dot(first, first) - dot(second, second)) / product
    bend = quat.from_axis_angle(axis, np.arccos(np.clip(cosine, -0.98, 1.0)) - bent)
    swing = quat.between(first + quat.rotate(bend, second), target)
    return swing, quat.mul(swing, bend)


def reach(world: Array, positions: Array, joints: tuple[int, ...], hinge: Array, target: Array) -> None:
    """Turn a limb's first two joints in `world`, in place, so that its third is at the world position `target`."""
    root, middle, end = joints
    turns = two_bone(
        positions[:, middle] - positions[:, root],
        positions[:, end] - positions[:, middle],
        quat.rotate(world[:, root], hinge),
        target - positions[:, root],
    )
    for joint, turn in zip((root, middle), turns):
        world[:, joint] = quat.mul(turn, world[:, joint])
