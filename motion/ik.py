"""Inverse kinematics of limbs with two or three bones, over whole clips."""

import numpy as np

from . import quat
from .arrays import Array, cross, dot, norm, reject, unit

STRAIGHTEST = 0.98  # of the first two bones of three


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
    """Turn all but a limb's last joint in `world`, in place, so that the last is at the world position `target`."""
    if len(joints) > 3:
        return _three_bones(world, positions, joints, hinge, target)
    root, middle, end = joints
    turns = two_bone(
        positions[:, middle] - positions[:, root],
        positions[:, end] - positions[:, middle],
        quat.rotate(world[:, root], hinge),
        target - positions[:, root],
    )
    for joint, turn in zip((root, middle), turns):
        world[:, joint] = quat.mul(turn, world[:, joint])


def at_most(vectors: Array, length: Array | float) -> Array:
    return vectors * np.minimum(length / np.maximum(norm(vectors), 1e-12), 1)[..., None]


def _three_bones(world: Array, positions: Array, joints: tuple[int, ...], hinge: Array, target: Array) -> None:
    """The whole leg swings to the target. The third bone then keeps its angle, unless the other two cannot reach it."""
    top, bones = positions[:, joints[0]], list(joints[:3])
    swing = quat.between(positions[:, joints[3]] - top, span := target - top)[:, None]
    first, second, third = quat.rotate(swing, np.diff(positions[:, list(joints)], axis=1)).swapaxes(0, 1)
    world[:, bones] = quat.mul(swing, world[:, bones])
    furthest = np.maximum(STRAIGHTEST * (norm(first) + norm(second)), norm(first + second))
    cosine = (dot(span, span) + dot(third, third) - furthest**2) / np.maximum(2 * norm(span) * norm(third), 1e-12)
    excess = np.arccos(np.clip(dot(unit(third), unit(span)), -1, 1)) - np.arccos(np.clip(cosine, -1, 1))
    straighten = quat.from_axis_angle(unit(cross(third, span)), np.maximum(excess, 0))
    turns = two_bone(first, second, quat.rotate(world[:, joints[0]], hinge), span - quat.rotate(straighten, third))
    world[:, bones] = quat.mul(np.stack([*turns, straighten], 1), world[:, bones])
