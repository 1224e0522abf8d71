"""Tell whether a character rides on a moving parent, in whose space its motion must then be made."""

from collections.abc import Iterable
from functools import partial

import bpy
import numpy as np

from ..character.evaluator import stand_in, world_matrices
from ..character.vehicle import Vehicle
from ..keyframes import fcurves
from ..motion import quat
from ..motion.arrays import Array, Z, unit
from ..retarget.figure import Figure

LOOKS = 17  # frames on which the parent is looked at
STILL = 1e-5  # of the character's size
RIDING = 0.02  # of the parent's own movement, by which an object that rides with it may slip
UPRIGHT = 0.85  # the cosine of the most that a deck leans


def find(
    rig: bpy.types.Object,
    figure: Figure,
    scene: bpy.types.Scene,
    span: tuple[float, float],
    surroundings: Iterable[bpy.types.Object],
) -> Vehicle | None:
    """The rig's parent, if it moves, and if the path and the ground in `surroundings` move with it.

    Where they stay behind, the parent only steers the character across a world that stands still.
    """
    if not _is_carried(rig):
        return None
    ends = np.array([scene.frame_start, scene.frame_end, *span])
    frames = np.linspace(scene.frame_start, ends[np.isfinite(ends)].max(), LOOKS)
    frames = np.append(frames, [ends[np.isfinite(ends)].min(), scene.frame_float])
    with stand_in(rig, scene) as evaluator:
        sampled = evaluator.sample(frames)
    parents, size = sampled.parent, figure.scale * abs(np.linalg.det(sampled.world[0])) ** (1 / 3)
    if np.abs(np.linalg.det(parents)).min() < 1e-30:
        return None
    movement = _movement(parents @ np.linalg.inv(parents[0]), sampled.world[0, :3, 3], size)
    if movement < STILL:
        return None
    for obj in surroundings:
        own = world_matrices(obj, scene, frames)
        slip = parents[0] @ np.linalg.inv(parents) @ own @ np.linalg.pinv(own[0])
        if _movement(slip, sampled.world[0, :3, 3], size) > RIDING * movement:
            return None
    return Vehicle(_levelling(sampled.world[0], figure) @ parents[0], parents[-1], partial(_parents, rig, scene))


def _is_carried(rig: bpy.types.Object) -> bool:
    """Whether the rig hangs from one thing throughout, which may be animated."""
    constraints = [each for each in rig.constraints if each.enabled]
    if constraints:
        is_switched = any(path.startswith("constraints[") for path, _ in fcurves.fcurves(rig))
        return all(each.type == "CHILD_OF" for each in constraints) and not is_switched
    obj = rig
    while obj.parent is not None:
        if obj.parent_type != "OBJECT" or obj.parent.animation_data or obj.parent.constraints or obj.parent.rigid_body:
            return True
        obj = obj.parent
    return False


def _movement(moves: Array, place: Array, size: float) -> float:
    """How far these matrices shift or turn a character that is at `place`, in its own size."""
    shifts = moves[:, :3, :3] @ place + moves[:, :3, 3] - place
    return float(max(np.abs(shifts).max() / size, np.abs(moves[:, :3, :3] - np.eye(3)).max()))


def _levelling(world: Array, figure: Figure) -> Array:
    """The turn about the rig's origin that makes a leaning deck level."""
    up, matrix = unit(world[:3, :3] @ figure.up), np.eye(4)
    if up[2] > UPRIGHT:
        matrix[:3, :3] = quat.to_matrix(quat.between(up, Z))
        matrix[:3, 3] = world[:3, 3] - matrix[:3, :3] @ world[:3, 3]
    return matrix


def _parents(rig: bpy.types.Object, scene: bpy.types.Scene, frames: Array) -> Array:
    with stand_in(rig, scene) as evaluator:
        return evaluator.sample(frames).parent
