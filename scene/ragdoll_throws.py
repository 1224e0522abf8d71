"""Thrown objects: tell which colliders physics is to move, and bake their motion."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import bpy
import numpy as np

from ..inference.ragdoll.props import Collider
from ..motion import quat
from ..motion.arrays import Array, spline, unit
from ..motion.errors import FootfallError
from . import bake, clear, curves, records, unbake
from .curves import Address
from .records import Bake, Record
from .sheet import Sheet
from .stage import Stage
from .standin import world_matrices


@dataclass(frozen=True, eq=False)
class Throw:
    release: float  # a scene frame
    mass: float
    velocity: Array  # in the world, a second
    rigid_body: bool  # it is an active rigid body, which must turn passive for keys to move it
    record: Record = field(default_factory=Record)
    undone: dict[Address, Array] = field(default_factory=dict)


def _may_move(obj: bpy.types.Object | None) -> bool:
    return obj is not None and bool(obj.animation_data or obj.constraints or _may_move(obj.parent))


def read(obj: bpy.types.Object, rig: bpy.types.Object, steps: Array) -> Throw | None:
    """None unless physics is to move it. One that another character's ragdoll has moved counts as animated."""
    own, body = obj.footfall_ragdoll, obj.rigid_body
    record = records.load(obj.animation_data and obj.animation_data.action)
    earlier = records.modifiers(obj, record)
    if earlier and (owners := clear.partners(obj, earlier)) and rig not in owners:
        return None
    active = bool(body and (body.type == "ACTIVE" or any(each.arguments["rigid_body"] for each in earlier)))
    if own.thrown:
        throw = Throw(own.release, own.mass, np.array(own.velocity), active)
    elif active and body.enabled:
        curve = curves.fcurves(obj).get(("rigid_body.kinematic", 0))
        free = [frame for frame in steps if not (curve.evaluate(frame) > 0.5 if curve else body.kinematic)]
        if not free:
            return None
        throw = Throw(free[0], body.mass, np.zeros(3), True)
    else:
        return None
    bake.refuse_if_uneditable(obj)
    deltas = (*obj.delta_location, *obj.delta_rotation_euler, *obj.delta_rotation_quaternion[1:])
    if any(deltas) or any(each.enabled and each.influence for each in obj.constraints):
        raise FootfallError(
            f'The thrown object "{obj.name}" has a constraint or a delta transform, which would spoil the bake. '
            "Apply or remove that."
        )
    return replace(
        throw, record=record, undone=unbake.without(Sheet(obj), record, records.MODIFIERS, steps[0], steps[-1], True)
    )


def unthrown(obj: bpy.types.Object, scene: bpy.types.Scene, steps: Array, throw: Throw | None) -> Array:
    """Where it is on each step, or only once if it never moves. An earlier throw is left out."""
    if throw is None or not throw.undone:
        return world_matrices(obj, scene, steps if _may_move(obj) else steps[:1])
    with ExitStack() as stack:
        copy, slot = obj.copy(), obj.animation_data.action_slot.identifier
        copy.animation_data.action = action = obj.animation_data.action.copy()
        stack.callback(bpy.data.batch_remove, [copy, action])
        copy.animation_data.action_slot = action.slots[slot]
        unbake.apply(Sheet(copy), replace(throw.record, notes=dict(throw.record.notes)), throw.undone, {})
        return world_matrices(copy, scene, steps)


def _rigid(places: Array, turns: Array) -> Array:
    matrices = np.tile(np.eye(4), (len(places), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = quat.to_matrix(turns), places
    return matrices


def prepare(
    collider: Collider, throw: Throw, poses: Array, scene: bpy.types.Scene, stage: Stage, steps: Array, run: str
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
    written = [(obj, "location", matrices[:, :3, 3]), (obj, curves.rotation_property(obj), turns)]
    sheet = Sheet(obj)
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
