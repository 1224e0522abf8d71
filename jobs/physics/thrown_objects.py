"""Bake the motion of the objects that a ragdoll run has thrown, and undo it when that ragdoll goes."""

from collections.abc import Callable

import bpy
import numpy as np

from ...character.evaluator import world_matrices
from ...character.space import MotionSpace
from ...keyframes import bake, commit, edits, fcurves, records, unbake
from ...keyframes.action import ActionView
from ...keyframes.records import Bake
from ...motion import quat
from ...motion.arrays import Array, spline, unit
from ...ragdoll.simulator.colliders import Collider
from ...scene.physics.throws import Throw, unthrown


def prepare(
    collider: Collider, throw: Throw, poses: Array, scene: bpy.types.Scene, space: MotionSpace, steps: Array, run: str
) -> Callable[[], list[str]]:
    """The step that bakes a thrown object's `poses`, from its release on, and gives warnings."""
    obj = bpy.data.objects[collider.name]
    assert collider.places is not None and collider.turns is not None
    times = np.arange(min(np.floor(max(throw.release, steps[0])), steps[-1] - 1), steps[-1] + 0.5)
    poses = spline(steps, np.hstack([poses[:, :3], quat.unroll(poses[:, 3:])]), times)
    # The object keeps whatever scale and mirroring it had on its first frame.
    first = space.world_matrix @ quat.to_transforms(collider.turns[:1], collider.places[:1])
    own = np.linalg.inv(first) @ unthrown(obj, scene, steps[:1], throw)
    matrices = space.world_matrix @ quat.to_transforms(unit(poses[:, 3:]), poses[:, :3]) @ own
    entry = Bake("ragdoll", times[0], times[-1], {"run": run, "rigid_body": throw.rigid_body}, [])
    bake.add(throw.view, throw.record, keying(obj, scene, times, matrices), entry, [])

    def write() -> list[str]:
        if throw.rigid_body:
            obj.rigid_body.type = "PASSIVE"
        return commit.commit(throw.view, throw.record, "Ragdoll")

    return write


def keying(obj: bpy.types.Object, scene: bpy.types.Scene, frames: Array, matrices: Array) -> bake.Keying:
    """The location and rotation keys that give an object these matrices in the world."""
    if obj.parent:
        matrices = np.linalg.inv(_parent_space(obj, scene, frames)) @ matrices
    turns = quat.from_matrix(matrices[:, :3, :3] * np.sign(obj.scale))
    return bake.Keying(frames, [(obj, "location", matrices[:, :3, 3]), (obj, fcurves.rotation_property(obj), turns)])


def give_back(rig: bpy.types.Object, before: list[Bake], label: str) -> list[str]:
    """Undo the throws and carries of the rig's bakes `before` that are gone, and of any run that no action has."""
    gone = _runs(before) - _runs(records.shown(rig))
    objects = [each for each in bpy.data.objects if each.is_editable and each.type != "ARMATURE"]
    throws = [(obj, each) for obj in objects for each in records.shown(obj) if "rigid_body" in each.arguments]
    if not throws:
        return []
    alive = _runs(
        [
            each
            for action in bpy.data.actions
            for slot in (action.slots if action.users else ())
            for each in records.load(action, slot.handle).bakes
            if "rigid_body" not in each.arguments
        ]
    )
    warnings = []
    for obj, throw in throws:
        if (run := throw.arguments["run"]) in gone or run not in alive:
            record = edits.review(view := ActionView(obj))
            for each in [each for each in record.bakes if each.arguments.get("run") == run]:
                unbake.undo(view, record, (each.kind,), each.start, each.end, join=False)
            warnings += commit.commit_undoing(view, record, label)
            if throw.arguments["rigid_body"] and obj.rigid_body and not record.bakes:
                obj.rigid_body.type = "ACTIVE"
    return warnings


def _runs(bakes: list[Bake]) -> set[str]:
    return {each.arguments["run"] for each in bakes if "run" in each.arguments}


def _parent_space(obj: bpy.types.Object, scene: bpy.types.Scene, times: Array) -> Array:
    """What its own location and rotation are measured in, whether its parent is an object or a bone."""
    probe = bpy.data.objects.new(".Footfall", None)
    try:
        for name in ("parent", "parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse"):
            setattr(probe, name, getattr(obj, name))
        return world_matrices(probe, scene, times)
    finally:
        bpy.data.objects.remove(probe)
