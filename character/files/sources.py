"""Takes to retarget from: another armature in the scene, or a BVH, FBX, glTF or VRMA file."""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import addon_utils
import bpy
import numpy as np

from ...keyframes import fcurves
from ...keyframes.bake import refuse_if_too_long
from ...keyframes.records import PROPERTY
from ...motion import quat
from ...motion.arrays import Array, Z
from ...motion.errors import FootfallError
from ...motion.skeleton import FPS, Poses
from ...retarget.bones import Bones
from ...retarget.controls.rig import Place
from ...retarget.mapping.calibration import AXES
from ...retarget.source import Armature, Recording
from .. import bone_map
from ..evaluator import stand_in
from . import vrma

IMPORTERS = {".fbx": ("io_scene_fbx", "fbx"), **dict.fromkeys((".glb", ".gltf", ".vrm"), ("io_scene_gltf2", "gltf"))}
SUFFIXES = (".bvh", *IMPORTERS, ".vrma")
BINARY_FBX = b"Kaydara FBX Binary  \0\x1a\0"  # how such a file starts; its version follows
SMALLEST_LIBRARY = 3  # actions for one armature, besides its active one
MAX_BYTES = 1_000_000_000  # of an FBX or glTF file, which may hold textures too


def animated_range(obj: bpy.types.Object) -> tuple[float, float] | None:
    spans = [tuple(curve.range()) for curve in fcurves.fcurves(obj).values() if len(curve.keyframe_points)]
    if obj.animation_data and obj.animation_data.use_nla and not spans:
        strips = [strip for track in obj.animation_data.nla_tracks if not track.mute for strip in track.strips]
        spans = [(strip.frame_start, strip.frame_end) for strip in strips if not strip.mute]
    return (min(span[0] for span in spans), max(span[1] for span in spans)) if spans else None


@dataclass(frozen=True, eq=False)
class Rest:
    """What all of an armature's takes share."""

    bones: Bones
    body: Bones
    numbers: Array  # of the body's bones among all
    roles: dict[str, str] | None  # if it has been mapped

    @classmethod
    def of(cls, obj: bpy.types.Object) -> "Rest":
        roles, complete = bone_map.stored_roles(obj, bone_map.fingerprint(obj))
        mapped = {role: bone for role, bone in roles.items() if bone} if complete else None
        return cls(*bone_map.read_body(obj, list(roles.values())), mapped)


def from_armature(
    obj: bpy.types.Object, scene: bpy.types.Scene, other: tuple[Any, Any] | None = None, known: Rest | None = None
) -> tuple[Recording, Array]:
    """The take, and the scene frames that it was read from. `other` is an action and slot, if not the active."""
    if (span := other[0].curve_frame_range if other else animated_range(obj)) is None:
        raise FootfallError(f'"{obj.name}" has no animation to retarget. Give it an action, or choose another source.')
    known = known or Rest.of(obj)
    bones, body, numbers = known.bones, known.body, known.numbers
    refuse_if_too_long(span[1] - span[0], len(body))
    frames = np.arange(np.floor(span[0] + fcurves.SAME_FRAME), np.ceil(span[1] - fcurves.SAME_FRAME) + 1)
    with stand_in(obj, scene) as copy:
        if other:
            copy.play(*other)
        sampled = copy.sample(frames)
    world = sampled.world * [[np.sign(np.linalg.det(sampled.world[0]))], [1], [1], [1]]  # undo a mirroring scale
    places = world[:, :3, 3] / max(abs(np.linalg.det(world[0])) ** (1 / 3), 1e-12)
    # The rest pose as the object stands in the world, less any lean that the first frame gives it.
    turns = quat.from_matrix(world)
    up = quat.rotate(turns[0], AXES[np.argmax(AXES @ quat.rotate(quat.inv(turns[0]), Z))])
    standing = quat.mul(quat.between(up, Z), turns[0])
    rest = body.turned(standing)
    if np.ptp(places, axis=0).max() < 1e-6:  # an object that keeps still is its clip's origin
        is_on_floor = rest.heads[:, 2].min() > -0.1 * np.ptp(rest.heads[:, 2])
        places = places * [0, 0, not is_on_floor]
    own, placed = sampled.rig.poses, Place(turns[:, None], places[:, None])
    poses = Poses(*placed.carry(Place(own.rotations[:, numbers], own.positions[:, numbers])))
    carrier = Place(quat.mul(turns, quat.inv(standing)), places)
    scales = sampled.rig.channel_scales, sampled.rig.scales
    armature = Armature(bones.turned(standing), own.turned(standing), *scales, carrier)
    fps = scene.render.fps / scene.render.fps_base
    return Recording(rest, poses, fps, "Z", known.roles, obj.footfall.is_animal, armature), frames


def from_file(path: Path, pattern: str = "*", skipped: list[str] | None = None) -> dict[str, Recording]:
    """The takes of an FBX, glTF or VRMA file whose names match. Whatever the importer makes is removed again.

    A file's only take has the file's name. Those that move no bone are named in `skipped`.
    """
    if not path.is_file():
        raise FootfallError(f"{path} does not exist. Check the path.")
    known = set(bpy.data.actions)
    with scratch_scene() as scene:
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0], collection=scene.collection):
            roles = _import_takes(path)
        imported = [each for each in bpy.data.actions if each not in known]
        rigs = [each for each in scene.objects if each.type == "ARMATURE" and each.animation_data]
        if not (rigs := [rig for rig in rigs if any(channels_for(rig, each) for each in imported)]):
            raise FootfallError(f"{path.name} holds no animated armature. Export it with its skeleton and animation.")
        rig = max(rigs, key=lambda each: len(each.data.bones))
        actions = [each for each in imported if channels_for(rig, each)]
        names = [_take_name(each.name) for each in actions]
        others = [name for name in dict.fromkeys(_take_name(each.name) for each in imported) if name not in names]
        if skipped is not None:
            skipped += [f"Skipped {name}: It has no body motion." for name in others if _matches(name, pattern)]
        if len(actions) < 2 and not others:
            scene.view_layers[0].update()
            take = from_armature(rig, scene)[0]
            return {path.stem: replace(take, roles=roles or take.roles, is_authored=_is_sparse(rig))}
        # With no action, a bone that a take leaves unkeyed keeps the file's own pose.
        rig.animation_data_clear()
        scene.view_layers[0].update()
        named, found = {name if names.count(name) == 1 else each.name: each for name, each in zip(names, actions)}, {}
        rest = Rest.of(rig)
        for name in matching(list(named), pattern, path.name):
            _play_on_parents(rig, [each for each in imported if _take_name(each.name) == name])
            take = from_armature(rig, scene, (named[name], channels_for(rig, named[name]).slot), rest)[0]
            found[name] = replace(take, roles=roles or take.roles, is_authored=len(actions) > 1)
        return found


def _import_takes(path: Path) -> dict[str, str]:
    """Gives the bone in each role, if the file says."""
    if path.suffix.lower() != ".vrma":
        import_file(path)
        return {}
    if path.stat().st_size > MAX_BYTES:
        raise FootfallError(f"{path.name} is over {MAX_BYTES // 10**9} GB. Export a shorter animation.")
    with tempfile.TemporaryDirectory() as folder:
        roles = vrma.as_gltf(path, copy := Path(folder) / f"{path.name}.glb")
        import_file(copy)
    return roles


def _play_on_parents(rig: bpy.types.Object, take: list[bpy.types.Action]) -> None:
    """A take may have its root motion on the objects that the rig hangs from."""
    parent = rig
    while parent := parent.parent:
        if animation := parent.animation_data:
            animation.action, animation.use_nla = None, False
            for action, slot in [(each, slot) for each in take for slot in each.slots]:
                if parent.name in (slot.name_display, action.name.partition("|")[0]):
                    animation.action, animation.action_slot = action, slot


def _take_name(action: str) -> str:
    """Importers name an action "Armature|Walk|Base Layer", and number it if the name is taken."""
    parts = re.sub(r"\.\d{3}$", "", action).split("|")
    return parts[-2] if len(parts) > 2 and "layer" in parts[-1].lower() else parts[-1]


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def matching(names: list[str], pattern: str, owner: str) -> list[str]:
    """The names of takes that are `pattern`, or match it."""
    if not (chosen := [each for each in names if _matches(each, pattern)]):
        raise FootfallError(f'{owner} has no take that matches "{pattern}". Some are {", ".join(names[:5])}.')
    return chosen


def _is_sparse(obj: bpy.types.Object) -> bool:
    """Whether the active action was keyed by hand. Capture keys every frame."""
    curves = [each for each in fcurves.fcurves(obj).values() if len(each.keyframe_points) > 1]
    return bool(curves) and all(len(each.keyframe_points) < 0.4 * np.ptp(each.range()) + 1 for each in curves)


def is_authored(obj: bpy.types.Object) -> bool:
    """Whether an armature's active action was keyed by hand, or is one of a library."""
    active = {each.animation_data.action for each in bpy.data.objects if each.animation_data}
    spare = (each for each in bpy.data.actions if each not in active and PROPERTY not in each)
    return _is_sparse(obj) or sum(bool(channels_for(obj, each)) for each in spare) >= SMALLEST_LIBRARY


@contextmanager
def scratch_scene() -> Iterator[bpy.types.Scene]:
    """An empty scene for importers and exporters, which change the one they run in. All that is made meanwhile goes."""
    before, window = set(bpy.data.user_map()), bpy.context.window
    shown = window.scene if window else None
    scene = bpy.data.scenes.new(".Footfall import")
    scene.render.fps = FPS
    try:
        if window:
            window.scene = scene
        yield scene
    finally:
        if window:
            window.scene = shown
        bpy.data.batch_remove(set(bpy.data.user_map()) - before)


def import_file(path: Path) -> None:
    """Import an FBX or glTF file into the context's scene, even if Blender's importer is switched off."""
    if path.suffix.lower() not in IMPORTERS:
        raise FootfallError(f"{path.name} is not an FBX or glTF file. Choose one of those.")
    try:
        with path.open("rb") as stream:
            start, size = stream.read(len(BINARY_FBX) + 4), path.stat().st_size
    except OSError as error:
        raise FootfallError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if size > MAX_BYTES:
        raise FootfallError(f"{path.name} is over {MAX_BYTES // 10**9} GB. Export it without its meshes and textures.")
    try:
        is_recent_binary = start.startswith(BINARY_FBX) and int.from_bytes(start[-4:], "little") >= 7100
        if path.suffix.lower() == ".fbx" and not is_recent_binary:
            bpy.ops.wm.fbx_import(filepath=str(path))  # only the built-in importer reads ASCII FBX, and FBX 6
        else:
            module, operator = IMPORTERS[path.suffix.lower()]
            with add_on(module):
                getattr(bpy.ops.import_scene, operator)(filepath=str(path))
    except RuntimeError as error:
        reason = reported_reason(error).rstrip(".")
        raise FootfallError(f"Blender cannot import {path.name} ({reason}). Export it again.") from error


@contextmanager
def add_on(module: str) -> Iterator[None]:
    """One of Blender's importers and exporters, switched on for now, and quiet."""
    was_on = addon_utils.check(module)[1]
    if not was_on:
        addon_utils.enable(module, default_set=True)
    try:
        # Blender prints the traceback of an importer that fails on a damaged file. The error has its cause.
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        if not was_on:
            addon_utils.disable(module, default_set=True)


def reported_reason(error: RuntimeError) -> str:
    """What a failed operator reported, on one line. Of a traceback, that is the last line."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip() and not line.startswith("Location")]
    return " ".join(line.removeprefix("Error: ") for line in (lines[-1:] if "Traceback" in str(error) else lines))


def channels_for(obj: bpy.types.Object, action: bpy.types.Action) -> Any:
    """The action's channels for this rig's bones, if it has any."""
    paths = {
        bone.path_from_id(name) for bone in obj.pose.bones for name in (fcurves.rotation_property(bone), "location")
    }
    bags = [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]
    return next((bag for bag in bags if any(curve.data_path in paths for curve in bag.fcurves)), None)
