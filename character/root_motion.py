"""Root motion: take a clip's travel off its hips, and put it on the root bone or the object, or nowhere."""

from typing import Any

import bpy
import numpy as np

from ..keyframes import fcurves
from ..motion import quat
from ..motion.arrays import Array, norm, smooth, smoothstep, widen
from ..motion.body import Body
from ..motion.footprints import Footprint
from ..motion.path import smooth_track
from ..motion.skeleton import Clip
from ..pipeline import Result
from ..retarget.controls.rebase import rebased, root_bone
from ..retarget.controls.rig import Place
from ..retarget.controls.writer import Channels
from ..solver import loops
from .character import Character
from .evaluator import Frames

SWAY = 10.0  # frames over which the steps' sway is averaged out
QUARTER, SNAPPED = np.pi / 2, 0.14  # a turn this near to a number of quarters is made exactly that, in radians
ON_THE_SPOT = 0.3  # metres
STRAIGHT = (
    0.3  # radians; a body that faces within this of the rig's own front all the way gives a root that never turns
)


def _course(clip: Clip, body: Body) -> Array:
    return np.column_stack([clip.root[:, :2], np.unwrap(body.heading(clip.poses))])


def _with_the_steps(course: Array, exact: Array, footprints: list[Footprint]) -> Array:
    """The smoothed course, kept still while both feet are, and ending where a body that stands there really is."""
    planted = np.zeros((len(course), max([2, *(each.foot + 1 for each in footprints)])), bool)
    for each in footprints:
        planted[each.start : each.stop, each.foot] = True
    stepping = ~planted.all(1)
    if not stepping.any():
        return np.tile(exact[0], (len(course), 1))
    time, share = np.arange(len(course)), np.minimum(2 * smooth(widen(stepping, 8) * 1.0, 3.0), 1)
    first, last = (
        planted[end].all() and norm(exact[end, :2] - exact[inner, :2]) < 0.012 for end, inner in ((0, 1), (-1, -2))
    )
    share *= (smoothstep(time / 8) if first else 1) * (smoothstep(time[::-1] / 8) if last else 1)
    shares = (share[1:] + share[:-1])[:, None] / 2
    start, end = exact[0] if first else course[0], exact[-1] if last else course[-1]
    steps = np.diff(course, axis=0) * shares
    steps += (end - start - steps.sum(0)) * shares / max(shares.sum(), 1e-9)
    return start + np.vstack([np.zeros(3), np.cumsum(steps, 0)])


def track(result: Result, body: Body, facing: float, loop: bool) -> Array:
    """(frames, 4): the place on the ground under the hips, and the turn from the rig's own heading."""
    clip, time = result.clip, np.arange(len(result.clip))
    if loop:
        course = smooth(_course(loops.tiled(clip, loops.cycle_of(clip, body)), body), SWAY)[loops.PAD : -loops.PAD]
    else:
        course = _with_the_steps(smooth_track(_course(clip, body), SWAY), _course(clip, body), result.footprints)
    turns = course[:, 2] - course[0, 2]
    if not loop and abs(turns[-1]) > 1 and abs(off := turns[-1] - np.round(turns[-1] / QUARTER) * QUARTER) < SNAPPED:
        turns *= 1 - off / turns[-1]
    # A body that stays on the spot may stand side-on, which is no turn.
    turns += quat.wrap(course[0, 2] - facing) * (np.ptp(course[:, :2], axis=0).max() > ON_THE_SPOT)
    turns *= np.abs(turns).max() > STRAIGHT or (loop and abs(turns[-1] - turns[0]) > 1e-4)
    heights = np.zeros(len(clip))
    if plants := sorted(((each.start + each.stop) / 2, each.place[2]) for each in result.footprints):
        heights = smooth(np.interp(time, *np.array(plants).T), SWAY)
    if loop:
        heights = heights[0] + (clip.root[-1, 2] - clip.root[0, 2]) * time / time[-1]
    return np.column_stack([course[:, :2], heights, turns])


def separate(
    character: Character, base: Frames, channels: Channels, course: Array, mode: str
) -> tuple[Channels, Array | None]:
    """The channels without the travel in `course`, and the object's matrices in the world if it is to carry that."""
    space, rig, turn = character.space, character.rig, quat.yaw(course[:, 3])
    home = space.placed(base.world[:1]).carry(Place(quat.IDENTITY, space.figure.ground)).position * [1, 1, 0]
    travel = Place(turn, course[:, :3] * space.figure.scale - quat.rotate(turn, home))
    placed = space.placed(base.world)
    if mode == "IN_PLACE":
        return rebased(rig, base.rig, channels, placed.inverse().carry(travel.inverse().carry(placed)), None), None
    carried = travel.carry(space.placed(base.world[:1]))
    if (root := root_bone(rig, character.controls)) is not None:
        place = placed.inverse().carry(carried.carry(Place(rig.bones.rotations[root], rig.bones.heads[root])))
        return rebased(rig, base.rig, channels, Place(quat.IDENTITY, np.zeros(3)), (root, place)), None
    matrices = np.tile(np.eye(4), (len(course), 1, 1))
    matrices[:, :3, :3] = space.mirror[:, None] * quat.to_matrix(carried.rotation) * space.object_scale
    matrices[:, :3, 3] = space.to_world(carried.position / space.figure.scale)
    return rebased(rig, base.rig, channels, carried.inverse().carry(placed), None), matrices


def on_object(obj: bpy.types.Object, matrices: Array, parent: Array) -> list[tuple[Any, str, Array]]:
    """The object's own location and rotation, which give it these matrices in the world under that `parent`."""
    local = np.linalg.pinv(parent) @ matrices
    delta = (
        obj.delta_rotation_quaternion if obj.rotation_mode == "QUATERNION" else obj.delta_rotation_euler.to_quaternion()
    )
    turns = quat.mul(quat.inv(np.array(delta)), quat.from_matrix(local[:, :3, :3] * np.sign(obj.scale)))
    return [(obj, "location", local[:, :3, 3] - obj.delta_location), (obj, fcurves.rotation_property(obj), turns)]
