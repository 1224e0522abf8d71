"""Root motion: take a clip's travel off its hips, and put it on the root bone or the object, or nowhere."""

from typing import Any

import bpy
import numpy as np

from ..keyframes import fcurves
from ..keyframes.recipe import OutputSettings
from ..motion import quat
from ..motion.arrays import Array
from ..motion.body import Body
from ..pipeline import Result
from ..retarget.controls.rebase import rebased, root_bone
from ..retarget.controls.rig import Place
from ..retarget.controls.writer import Channels
from ..solver import root_track
from .character import Character
from .evaluator import Frames


def track(result: Result, body: Body, facing: float, delivery: OutputSettings) -> Array:
    """(frames, 4): the root's place, and its turn from the rig's own heading, less what is switched off."""
    course = result.course
    if course is None:
        is_led = result.request.path is not None
        course = root_track.find(result.clip, result.footprints, body, facing, delivery.loop, is_led)
    return np.where([True, True, delivery.root_height, delivery.root_turn], course, course[0])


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
