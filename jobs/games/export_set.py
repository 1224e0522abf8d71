"""The Export Set job: a character and some of its actions, through Blender's glTF or FBX exporter."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import bpy

from ...character import armature, resting
from ...character.files import sources
from ...keyframes import fcurves
from ...keyframes.action import ActionView
from ...motion.errors import FootfallError
from ..job import Outcome
from .locomotion_set import sets

FORMATS = (".glb", ".gltf", ".fbx")


def export(obj: bpy.types.Object, scene: bpy.types.Scene, path: Path, pattern: str = "") -> Outcome:
    """With no pattern, the set that is playing, or else the newest. The file is written whole or not at all."""
    if path.suffix.lower() not in FORMATS:
        raise FootfallError(f'"{path.name}" is not a .glb, .gltf or .fbx file. End its name with one of those.')
    actions = _chosen(obj, pattern)
    try:
        with tempfile.TemporaryDirectory(prefix=".footfall-", dir=path.parent) as drafts:
            with _staged(obj, scene, actions) as rig:
                _write(rig, Path(drafts) / path.name)
            for draft in Path(drafts).iterdir():  # a .gltf has its buffers and textures beside it
                os.replace(draft, path.with_name(draft.name))
    except OSError as error:
        raise FootfallError(f"Cannot write {path}: {error.strerror}. Check the path.") from error
    except RuntimeError as error:
        raise FootfallError(f"Blender cannot export {path.name}: {sources.reported_reason(error)}") from error
    return Outcome(f"Wrote {len(actions)} action{'s' * (len(actions) > 1)} to {path.name}")


def _chosen(obj: bpy.types.Object, pattern: str) -> dict[str, bpy.types.Action]:
    if pattern:
        own = (each for each in bpy.data.actions if sources.channels_for(obj, each))
        if not (found := {each.name: each for each in own if each.name == pattern or fnmatchcase(each.name, pattern)}):
            raise FootfallError(f'"{obj.name}" has no action that matches "{pattern}". Use * for all of them.')
        return found
    if not (made := list(sets(obj).values())):
        raise FootfallError(f'"{obj.name}" has no locomotion set. Press Locomotion Set first.')
    playing = obj.animation_data and obj.animation_data.action
    return next((each for each in made if playing in each.values()), made[-1])


@contextmanager
def _staged(obj: bpy.types.Object, scene: bpy.types.Scene, actions: dict[str, bpy.types.Action]) -> Iterator[Any]:
    """A scene of copies of the rig and its meshes, with one NLA track for each action.

    The exporters pose what they are given, and would write every other action that fits it. Gives the rig's copy.
    """
    shown = [each for each in (*armature.skinned_meshes(obj), *obj.children_recursive) if each.type == "MESH"]
    originals = dict.fromkeys([obj, *(each for each in shown if each.visible_get() and not each.hide_render)])
    left_over = resting.left_over(obj)
    with ExitStack() as stack:
        names = {each: each.name for each in originals if not each.library}
        for each, name in names.items():
            stack.callback(setattr, each, "name", name)
        stage = stack.enter_context(sources.scratch_scene())
        stage.render.fps, stage.render.fps_base = scene.render.fps, scene.render.fps_base
        stage.unit_settings.system = scene.unit_settings.system
        stage.unit_settings.scale_length = scene.unit_settings.scale_length
        copies = {each: each.copy() for each in originals}
        for original, copy in copies.items():
            name = original.name
            if original in names:
                original.name = ".Footfall"
            copy.name, copy.hide_viewport = name, False
            stage.collection.objects.link(copy)
            if original.parent in copies:
                copy.parent, copy.matrix_parent_inverse = copies[original.parent], original.matrix_parent_inverse
            for modifier in (each for each in copy.modifiers if each.type == "ARMATURE" and each.object == obj):
                modifier.object = copies[obj]
        _lay_out(copies[obj], actions, left_over)
        with bpy.context.temp_override(scene=stage, view_layer=stage.view_layers[0], collection=stage.collection):
            yield copies[obj]


def _lay_out(rig: bpy.types.Object, actions: dict[str, bpy.types.Action], left_over: dict[str, Any]) -> None:
    rig.data = rig.data.copy()
    rig.data.pose_position = "POSE"
    animation = rig.animation_data or rig.animation_data_create()
    animation.use_tweak_mode, animation.action, animation.use_nla = False, None, True
    for track in list(animation.nla_tracks):
        animation.nla_tracks.remove(track)
    for name, action in actions.items():
        track = animation.nla_tracks.new()
        strip = track.strips.new(name, 0, action)
        track.name, strip.name, strip.action_slot = name, name, sources.channels_for(rig, action).slot
        strip.extrapolation = "NOTHING"
    resting.put(rig, left_over)
    for bone in [each for each in rig.data.bones if each.use_deform]:
        for parent in bone.parent_recursive:
            parent.use_deform = True  # or glTF would leave out a control rig's root, and flatten its tree


def _hold_at_rest(rig: bpy.types.Object) -> None:
    """An FBX file's default pose is that of the present frame. Its exporter leaves out the active action."""
    transforms, view = resting.transforms(rig), ActionView(rig)
    bags = (sources.channels_for(rig, track.strips[0].action) for track in rig.animation_data.nla_tracks)
    view.own(".Footfall")
    for path in {curve.data_path for bag in bags for curve in bag.fcurves} & transforms.keys():
        owner, attribute = transforms[path]
        is_kept = owner == rig or attribute == "scale"
        for index, value in enumerate(getattr(owner, attribute) if is_kept else resting.AT_REST[attribute]):
            view.revise((path, index), keys := fcurves.fresh(1))
            keys["co"] = 0, value
    view.flush()


def _write(rig: bpy.types.Object, path: Path) -> None:
    deforming_only = any(bone.constraints for bone in rig.pose.bones)
    if path.suffix.lower() == ".fbx":
        _hold_at_rest(rig)
        bpy.context.view_layer.update()
        with sources.add_on("io_scene_fbx"):
            bpy.ops.export_scene.fbx(
                filepath=str(path),
                object_types={"ARMATURE", "MESH"},
                add_leaf_bones=False,
                use_armature_deform_only=deforming_only,
                bake_anim_use_all_actions=False,
                bake_anim_simplify_factor=0,
                path_mode="ABSOLUTE",
            )
        return
    with sources.add_on("io_scene_gltf2"):
        bpy.ops.export_scene.gltf(
            filepath=str(path),
            export_format="GLB" if path.suffix.lower() == ".glb" else "GLTF_SEPARATE",
            use_active_scene=True,
            export_animation_mode="NLA_TRACKS",
            export_anim_slide_to_zero=True,
            export_def_bones=deforming_only,
        )
