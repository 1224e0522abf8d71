"""Evaluate a rig on any frame without touching the animator's scene: a copy of it, alone in a scene of its own."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..keyframes import commit, fcurves, nla, soft
from ..keyframes.action import ActionView
from ..keyframes.bulk import matrices
from ..keyframes.records import Record
from ..motion import quat
from ..motion.arrays import Array, Y, norm
from ..motion.errors import FootfallError
from ..motion.skeleton import Poses
from ..retarget.controls.rig import Sampled
from .armature import all_inputs, pose_order, roll_handles
from .driving.empties import IkEmpty
from .key_poses import SOFT_FRAMES
from .vehicle import Vehicle

MANY_BONES = 1000


@dataclass(frozen=True, eq=False)
class Frames:
    rig: Sampled
    world: Array  # (frames, 4, 4): the object's matrix
    parent: Array  # (frames, 4, 4): the space that the object's own transform is in

    def __getitem__(self, frames: slice | Array) -> "Frames":
        return Frames(self.rig[frames], self.world[frames], self.parent[frames])

    @classmethod
    def of(cls, obj: bpy.types.Object, rows: list[tuple[Array, ...]]) -> "Frames":
        """From what `read_frame` gave for the object or a copy of it."""
        basis, pose, world, parent = (np.array(each) for each in zip(*rows))
        order = pose_order(obj)
        basis, pose = basis[:, order], pose[:, order]
        channels, poses = (Poses(quat.from_matrix(each), each[..., :3, 3]) for each in (basis, pose))
        bendy, handles = roll_handles(obj)
        if len(bendy):
            rest = quat.from_matrix(matrices(obj.data.bones, "matrix_local"))
            rolled = quat.mul(poses.rotations[:, handles], quat.mul(quat.inv(rest[handles]), rest[bendy]))
            swing = quat.between(quat.rotate(rolled, Y), quat.rotate(poses.rotations[:, bendy], Y))
            poses.rotations[:, bendy] = quat.mul(swing, rolled)
        own, whole = (norm(each[..., :3, :3].swapaxes(-1, -2)) for each in (basis, pose))
        return cls(Sampled(channels, poses, np.maximum(whole.prod(-1) ** (1 / 3), 1e-9), own), world, parent)


def read_frame(rig: bpy.types.Object) -> tuple[Array, ...]:
    """The bones' own and final matrices, the object's matrix, and that of the space that it is in."""
    bones, world = rig.pose.bones, rig.matrix_world
    return (
        matrices(bones, "matrix_basis"),
        matrices(bones, "matrix"),
        np.array(world),
        np.array(world @ rig.matrix_basis.inverted_safe()),
    )


class RigEvaluator:
    def __init__(self, original: bpy.types.Object, scene: bpy.types.Scene, stack: ExitStack) -> None:
        self.vehicle: Vehicle | None = None  # with one, the rig is sampled as if that stood still
        self.empties: dict[IkEmpty, bpy.types.Object] = {}  # copies of those that are the rig's controls
        self._stack, self.original, self.name = stack, original, original.name
        self.unit = 1.0 if scene.unit_settings.system == "NONE" else scene.unit_settings.scale_length  # in metres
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

    def keep_only(self, names: list[str]) -> None:
        """Turn off the constraints that cannot move these bones. On a film rig, most are for the face."""
        if len(self.object.pose.bones) > MANY_BONES:
            needed = all_inputs(self.object, names)
            for constraint in (
                each for bone in self.object.pose.bones if bone.name not in needed for each in bone.constraints
            ):
                constraint.enabled = False
                if getattr(constraint, "target", None) not in (None, self.object):
                    constraint.target = None  # a skinned mesh would have the original rig evaluated too

    def _animation(self) -> bpy.types.AnimData:
        animation = self.object.animation_data or self.object.animation_data_create()
        animation.use_tweak_mode = False
        return animation

    def take(self, view: ActionView, record: Record, hidden: list[bpy.types.NlaStrip]) -> None:
        """Play the view, with its unwritten changes, as the active action, and turn these strips off."""
        self.object[SOFT_FRAMES] = soft.frames(view, record).tolist()
        if not (view.revised or hidden or view.strip or view.span):
            return
        animation, under = self._animation(), True
        for own, track in zip(nla.tracks(view.obj), animation.nla_tracks):
            for original, strip in zip(own.strips, track.strips):
                under &= original != view.strip
                strip.mute |= original in hidden or not under
        if view.strip:
            animation.action_blend_type, animation.action_influence = nla.blending(view.obj, view.strip)
            animation.action_extrapolation = "HOLD"
        if view.action is None or view.slot is None:
            animation.action = None
            return
        # Copying an action is quick, but not as quick as writing a short span of a long one.
        action = bpy.data.actions.new(".Footfall") if view.span else view.action.copy()
        self._stack.callback(bpy.data.actions.remove, action)
        animation.action = action
        animation.action_slot = action.slots.new("OBJECT", "Copy") if view.span else action.slots[view.slot.identifier]
        playing, addresses = (
            ActionView(self.object),
            view.addresses if view.span or view.is_retimed else list(view.revised),
        )
        for address in addresses:
            if not (view.span and address in view.curves and fcurves.is_muted(view.curves[address])):
                playing.revise(address, view.read(address))
        playing.flush()
        commit.rest(playing, record, addresses)
        for address in playing.curves.keys() & view.curves.keys():
            playing.curves[address].extrapolation = view.curves[address].extrapolation

    def take_empties(self, views: dict[IkEmpty, tuple[ActionView, Record]]) -> None:
        """Have the copy's IK aim at copies of these Empties, which play the views."""
        self.empties = {each: viewed_copy(*own, self._stack) for each, own in views.items()}
        copies = {self.original: self.object} | {views[each][0].obj: copy for each, copy in self.empties.items()}
        for copy in self.empties.values():
            inverse = copy.matrix_parent_inverse.copy()
            copy.parent = copies.get(copy.parent, copy.parent)
            copy.matrix_parent_inverse = inverse
        for constraint in (each for bone in self.object.pose.bones for each in bone.constraints) if views else ():
            for name in (each for each in ("target", "pole_target") if getattr(constraint, each, None) in copies):
                setattr(constraint, name, copies[getattr(constraint, name)])

    def sample_empties(self, frames: Array) -> dict[IkEmpty, Array]:
        """Their matrices in the armature's space."""
        found: dict[IkEmpty, list[Array]] = {each: [] for each in self.empties}
        for frame in frames if found else ():
            self.scene.frame_set(int(frame // 1), subframe=float(frame % 1))
            graph, inverse = self.scene.view_layers[0].depsgraph, self.current().matrix_world.inverted_safe()
            for each, copy in self.empties.items():
                found[each].append(np.array(inverse @ copy.evaluated_get(graph).matrix_world))
        return {each: np.array(own) for each, own in found.items()}

    def overlay_empties(self, frames: Array, placed: dict[str, Array]) -> None:
        """Give them these matrices in the armature's space."""
        for each, copy in (pair for pair in self.empties.items() if pair[0].name in placed):
            copy.animation_data_clear()
            copy.parent, copy.rotation_mode, own = self.object, "QUATERNION", placed[each.name]
            self._key(
                copy, frames, [(copy, "location", own[:, :3, 3]), (copy, "rotation_quaternion", quat.from_matrix(own))]
            )

    def overlay(self, frames: Array, written: list[tuple[Any, str, Array]]) -> None:
        """Give properties of the copy these values on these frames, whatever animates them."""
        animation = self._animation()
        if animation.action and animation.action_slot:
            strip = animation.nla_tracks.new().strips.new(
                "Under", int(animation.action.frame_range[0]), animation.action
            )
            strip.action_slot, strip.blend_type = animation.action_slot, animation.action_blend_type
            strip.frame_start_ui = strip.action_frame_start
        animation.action, animation.action_blend_type, animation.action_influence = None, "REPLACE", 1
        self._key(self.object, frames, written)

    def _key(self, obj: bpy.types.Object, frames: Array, written: list[tuple[Any, str, Array]]) -> None:
        view = ActionView(obj)
        view.own(".Footfall")
        self._stack.callback(bpy.data.actions.remove, view.action)
        for owner, attribute, values in written:
            for address, column in zip(fcurves.addresses(owner, attribute), values.T):
                keys = fcurves.fresh(len(frames))
                keys["co"] = np.column_stack([frames, column])
                view.revise(address, keys)
        view.flush()

    def hold(self, evaluated: bpy.types.Object) -> None:
        """Keep every animated property at the value that it has on another copy."""
        animation = self._animation()
        actions = [animation.action, *(strip.action for track in animation.nla_tracks for strip in track.strips)]
        bags = (
            bag
            for each in filter(None, actions)
            for layer in each.layers
            for strip in layer.strips
            for bag in strip.channelbags
        )
        addresses = {(curve.data_path, curve.array_index) for bag in bags for curve in bag.fcurves}
        animation.action = None
        for track in animation.nla_tracks:
            track.mute = True
        view = ActionView(self.object)
        view.own(".Footfall")
        self._stack.callback(bpy.data.actions.remove, view.action)
        for path, index in addresses:
            with suppress(ValueError, TypeError, IndexError):  # the curve is for another rig, or for a menu
                keys = fcurves.fresh(1)
                keys["co"][0, 1] = np.ravel(evaluated.path_resolve(path))[index]
                view.revise((path, index), keys)
        view.flush()

    def play(self, action: bpy.types.Action, slot: bpy.types.ActionSlot) -> None:
        """Another action, alone."""
        animation = self._animation()
        animation.action, animation.action_slot, animation.use_nla = action, slot, False

    def without_action(self) -> None:
        self._animation().action = None

    def current(self) -> bpy.types.Object:
        """The evaluated copy, on the last frame that was asked for."""
        return self.object.evaluated_get(self.scene.view_layers[0].depsgraph)

    def sample(self, frames: Array, report: Callable[[int], object] | None = None) -> Frames:
        rows: list[tuple[Array, ...]] = []
        for frame in frames:
            if report:
                report(len(rows))
            self.scene.frame_set(int(frame // 1), subframe=float(frame % 1))
            rows.append(read_frame(self.current()))
            if not np.isfinite(rows[-1][1]).all() or not np.isfinite(rows[-1][2]).all():
                bone = self.object.pose.bones[int(np.isfinite(rows[-1][1]).all((1, 2)).argmin())]
                raise FootfallError(
                    f'The bone "{bone.name}" of "{self.name}" has no finite pose on frame {frame:g}. '
                    "Correct or delete the key or driver there."
                )
        sampled = Frames.of(self.original, rows)
        if self.vehicle is None:
            return sampled
        parked = np.broadcast_to(self.vehicle.parked, sampled.parent.shape)
        return Frames(sampled.rig, parked @ np.linalg.inv(sampled.parent) @ sampled.world, parked)


@contextmanager
def stand_in(obj: bpy.types.Object, scene: bpy.types.Scene) -> Iterator[RigEvaluator]:
    with ExitStack() as stack:
        yield RigEvaluator(obj, scene, stack)


def viewed_copy(view: ActionView, record: Record, stack: ExitStack) -> bpy.types.Object:
    """A copy of any object, with the view's changes to its curves written. It goes when the stack closes."""
    copy = view.obj.copy()
    stack.callback(bpy.data.objects.remove, copy)
    if view.revised:
        slot = copy.animation_data.action_slot.identifier
        copy.animation_data.action = action = copy.animation_data.action.copy()
        stack.callback(bpy.data.actions.remove, action)
        copy.animation_data.action_slot = action.slots[slot]
        playing = ActionView(copy)
        playing.revised = dict(view.revised)
        playing.flush()
        commit.rest(playing, record, list(view.revised))
    return copy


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
