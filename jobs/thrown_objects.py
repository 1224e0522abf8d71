"""Bake the motion of the objects that a ragdoll run has thrown."""

from collections.abc import Callable

import bpy
import numpy as np

from ..character.evaluator import world_matrices
from ..character.space import MotionSpace
from ..keyframes import bake, fcurves, records
from ..keyframes.action import ActionView
from ..keyframes.records import Bake
from ..motion import quat
from ..motion.arrays import Array, spline, unit
from ..ragdoll.colliders import Collider
from ..scene.throws import Throw, unthrown


def _rigid(places: Array, turns: Array) -> Array:
    matrices = np.tile(np.eye(4), (len(places), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = quat.to_matrix(turns), places
    return matrices


def prepare(
    collider: Collider, throw: Throw, poses: Array, scene: bpy.types.Scene, stage: MotionSpace, steps: Array, run: str
) -> Callable[[], None]:
    """The step that bakes a thrown object's `poses`, from its release on."""
    obj = bpy.data.objects[collider.name]
    assert collider.places is not None and collider.turns is not None
    times = np.arange(min(np.floor(max(throw.release, steps[0])), steps[-1] - 1), steps[-1] + 0.5)
    poses = spline(steps, np.hstack([poses[:, :3], quat.unroll(poses[:, 3:])]), times)
    to_world = np.eye(4)
    to_world[:3, :3], to_world[:3, 3] = np.diag(stage.mirror * stage.metre), stage.to_world(np.zeros(3))
    # The object keeps whatever scale and mirroring it had on its first frame.
    own = np.linalg.inv(to_world @ _rigid(collider.places[:1], collider.turns[:1])) @ unthrown(
        obj, scene, steps[:1], throw
    )
    matrices = to_world @ _rigid(poses[:, :3], unit(poses[:, 3:])) @ own
    if obj.parent:
        matrices = np.linalg.inv(_parent_space(obj, scene, times)) @ matrices
    turns = quat.from_matrix(matrices[:, :3, :3] * np.sign(obj.scale))
    made_action = obj.animation_data is not None and any(
        bake.made_action for bake in records.load(obj.animation_data.action).bakes
    )
    entry = Bake(
        "ragdoll", 0, times[0], times[-1], {"run": run, "rigid_body": throw.rigid_body}, [], made_action=made_action
    )
    written = [(obj, "location", matrices[:, :3, 3]), (obj, fcurves.rotation_property(obj), turns)]
    sheet = ActionView(obj)
    write = bake.prepare(sheet, bake.Keying(times, written), entry, throw.record, throw.undone, [])

    def write_and_release() -> None:
        write()
        records.save(sheet.action, throw.record)
        if throw.rigid_body:
            obj.rigid_body.type = "PASSIVE"

    return write_and_release


def _parent_space(obj: bpy.types.Object, scene: bpy.types.Scene, times: Array) -> Array:
    """What its own location and rotation are measured in, whether its parent is an object or a bone."""
    probe = bpy.data.objects.new(".Footfall", None)
    try:
        for name in ("parent", "parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse"):
            setattr(probe, name, getattr(obj, name))
        return world_matrices(probe, scene, times)
    finally:
        bpy.data.objects.remove(probe)
