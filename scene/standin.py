"""Evaluate a rig on any frame without touching the animator's scene: a copy of it, alone in a scene of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..motion import quat
from ..motion.arrays import Array, norm
from ..motion.errors import FootfallError
from ..motion.skeleton import Poses
from ..retarget.rig import Sampled
from . import records
from .armature import matrices, pose_order
from .curves import Address
from .records import Record


@dataclass(frozen=True, eq=False)
class Frames:
    rig: Sampled
    world: Array  # (frames, 4, 4): the object's matrix

    def __getitem__(self, frames: slice | Array) -> "Frames":
        return Frames(self.rig[frames], self.world[frames])


class StandIn:
    def __init__(self, original: bpy.types.Object, scene: bpy.types.Scene, stack: ExitStack) -> None:
        self._stack, self.name = stack, original.name
        self.scene = bpy.data.scenes.new(".Footfall")
        stack.callback(bpy.data.scenes.remove, self.scene)
        self.scene.render.fps, self.scene.render.fps_base = scene.render.fps, scene.render.fps_base
        self.object = original.copy()  # constraints and drivers that pointed at the original now point at the copy
        if original.data.pose_position == "REST":
            self.object.data = original.data.copy()
            stack.callback(bpy.data.armatures.remove, self.object.data)
            self.object.data.pose_position = "POSE"
        stack.callback(bpy.data.objects.remove, self.object)
        self.object.hide_viewport = False
        self.scene.collection.objects.link(self.object)
        self._order = pose_order(original)

    def own_action(self) -> None:
        """Give the copy an action that can be edited freely."""
        animation = self.object.animation_data
        slot, action = animation.action_slot.identifier, animation.action.copy()
        self._stack.callback(bpy.data.actions.remove, action)
        animation.action = action
        animation.action_slot = action.slots[slot]

    def undo(self, tables: dict[Address, Array], record: Record) -> None:
        """Make the copy's curves these, as they were before a bake."""
        if tables:
            self.own_action()
            records.apply(self.object, replace(record, notes=dict(record.notes)), tables, {})

    def play(self, action: bpy.types.Action, slot: bpy.types.ActionSlot) -> None:
        """Another action, alone."""
        animation = self.object.animation_data or self.object.animation_data_create()
        animation.action, animation.action_slot, animation.use_nla = action, slot, False

    def without_action(self) -> None:
        if self.object.animation_data:
            self.object.animation_data.action = None

    def current(self) -> bpy.types.Object:
        """The evaluated copy, on the last frame that was asked for."""
        return self.object.evaluated_get(self.scene.view_layers[0].depsgraph)

    def sample(self, frames: Array) -> Frames:
        rows = []
        for frame in frames:
            self.scene.frame_set(int(frame // 1), subframe=float(frame % 1))
            rig = self.current()
            rows.append(
                (
                    matrices(rig.pose.bones, "matrix_basis"),
                    matrices(rig.pose.bones, "matrix"),
                    np.array(rig.matrix_world),
                )
            )
        basis, pose, world = (np.array(each) for each in zip(*rows))
        basis, pose = basis[:, self._order], pose[:, self._order]
        if len(broken := np.argwhere(~np.isfinite(pose).all((2, 3)) | ~np.isfinite(world).all((1, 2))[:, None])):
            row, bone = broken[0]
            raise FootfallError(
                f'The bone "{self.object.data.bones[int(bone)].name}" of "{self.name}" has no finite pose on frame '
                f"{frames[row]:g}. Correct or delete the key or driver there."
            )
        channels, poses = (Poses(quat.from_matrix(each), each[..., :3, 3]) for each in (basis, pose))
        scales = np.maximum(norm(pose[..., :3, :3].swapaxes(-1, -2)).prod(-1) ** (1 / 3), 1e-9)
        return Frames(Sampled(channels, poses, scales), world)


@contextmanager
def stand_in(obj: bpy.types.Object, scene: bpy.types.Scene) -> Iterator[StandIn]:
    with ExitStack() as stack:
        yield StandIn(obj, scene, stack)


def world_matrices(obj: bpy.types.Object, scene: bpy.types.Scene, frames: Array) -> Array:
    """Where any object is on each frame."""
    apart = bpy.data.scenes.new(".Footfall")
    follower = bpy.data.objects.new(".Footfall", None)
    try:
        apart.render.fps, apart.render.fps_base = scene.render.fps, scene.render.fps_base
        follower.constraints.new("COPY_TRANSFORMS").target = obj
        apart.collection.objects.link(follower)
        found = []
        for frame in frames:
            apart.frame_set(int(frame // 1), subframe=float(frame % 1))
            found.append(np.array(follower.evaluated_get(apart.view_layers[0].depsgraph).matrix_world))
    finally:
        bpy.data.batch_remove([follower, apart])
    if not np.isfinite(found).all():
        raise FootfallError(f'"{obj.name}" has a key that is not a finite number. Correct or delete it.')
    return np.array(found)
