"""Tell which colliders physics is to move, and where they were before an earlier throw or carry was baked."""

from contextlib import ExitStack
from dataclasses import dataclass

import bpy
import numpy as np

from ...character.evaluator import viewed_copy, world_matrices
from ...keyframes import bake, edits, fcurves, records, unbake
from ...keyframes.action import ActionView
from ...keyframes.records import Record
from ...motion.arrays import Array
from ...motion.errors import FootfallError

CARRY = "carry"  # the kind of bake on a prop that a character has moved


@dataclass(frozen=True, eq=False)
class Throw:
    release: float  # a scene frame
    mass: float
    velocity: Array  # in the world, a second
    rigid_body: bool  # it is an active rigid body, which must turn passive for keys to move it
    view: ActionView  # its curves without an earlier throw
    record: Record


def _may_move(obj: bpy.types.Object | None) -> bool:
    return obj is not None and bool(obj.animation_data or obj.constraints or _may_move(obj.parent))


def is_moved_beyond_keys(obj: bpy.types.Object) -> bool:
    """Whether a constraint or a delta transform would add to its keyed location and rotation."""
    deltas = (*obj.delta_location, *obj.delta_rotation_euler, *obj.delta_rotation_quaternion[1:])
    return any(deltas) or any(each.enabled and each.influence for each in obj.constraints)


def read(obj: bpy.types.Object, rig: bpy.types.Object, steps: Array) -> Throw | None:
    """None unless physics is to move it. One that another character's ragdoll has moved counts as animated."""
    own, body = obj.footfall_ragdoll, obj.rigid_body
    earlier = [each for each in records.shown(obj) if "rigid_body" in each.arguments]
    if earlier and (owners := records.partners(obj, earlier)) and rig not in owners:
        return None
    active = bool(body and (body.type == "ACTIVE" or any(each.arguments["rigid_body"] for each in earlier)))
    if own.thrown:
        release, mass, velocity = own.release, own.mass, np.array(own.velocity)
    elif active and body.enabled:
        curve = fcurves.fcurves(obj).get(("rigid_body.kinematic", 0))
        free = [frame for frame in steps if not (curve.evaluate(frame) > 0.5 if curve else body.kinematic)]
        if not free:
            return None
        release, mass, velocity = free[0], body.mass, np.zeros(3)
    else:
        return None
    bake.refuse_if_uneditable(obj)
    if is_moved_beyond_keys(obj):
        raise FootfallError(
            f'The thrown object "{obj.name}" has a constraint or a delta transform, which would spoil the bake. '
            "Apply or remove that."
        )
    record = edits.review(view := ActionView(obj))
    unbake.undo(view, record, ("ragdoll",), steps[0], steps[-1], join=True)
    return Throw(release, mass, velocity, active, view, record)


def unthrown(obj: bpy.types.Object, scene: bpy.types.Scene, steps: Array, throw: Throw | None) -> Array:
    """Where it is on each step, or only once if it never moves. An earlier throw is left out."""
    if throw is None or not throw.view.revised:
        return world_matrices(obj, scene, steps if _may_move(obj) else steps[:1])
    return as_viewed(obj, scene, steps, throw.view, throw.record)


def as_viewed(obj: bpy.types.Object, scene: bpy.types.Scene, steps: Array, view: ActionView, record: Record) -> Array:
    """Where it would be on each step if the view's changes to its curves were written."""
    if not view.revised:
        return world_matrices(obj, scene, steps)
    with ExitStack() as stack:
        return world_matrices(viewed_copy(view, record, stack), scene, steps)


def without_carry(obj: bpy.types.Object, span: Array) -> tuple[ActionView, Record]:
    """A prop's curves and record, as they would be if nobody had moved it in these frames."""
    record = edits.review(view := ActionView(obj))
    for each in [each for each in record.bakes if each.kind == CARRY and each.shares_frames(*span)]:
        unbake.undo(view, record, (CARRY,), each.start, each.end, join=False)
    return view, record


def uncarried(obj: bpy.types.Object, scene: bpy.types.Scene, frame: float) -> Array:
    """The matrix of a beat's object on a frame, as if nobody had moved its prop."""
    frames, prop = np.array([float(frame)]), obj.parent
    if prop is None or not any(each.kind == CARRY for each in records.shown(prop)):
        return world_matrices(obj, scene, frames)[0]
    span = np.array([frame - 1, np.inf])
    still = as_viewed(prop, scene, frames, *without_carry(prop, span))[0]
    return still @ np.array(obj.matrix_parent_inverse @ obj.matrix_basis)
