"""Takes to retarget from: another armature in the scene, or a BVH, FBX or glTF file."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import addon_utils
import bpy
import numpy as np

from ..keyframes import fcurves
from ..keyframes.bake import refuse_if_too_long
from ..keyframes.records import PROPERTY
from ..motion import quat
from ..motion.arrays import Array, Z
from ..motion.errors import FootfallError
from ..motion.skeleton import FPS, Poses
from ..retarget.controls.rig import Place
from ..retarget.mapping.calibration import AXES
from ..retarget.source import Recording
from . import bone_map
from .evaluator import stand_in

IMPORTERS = {".fbx": ("io_scene_fbx", "fbx"), **dict.fromkeys((".glb", ".gltf", ".vrm"), ("io_scene_gltf2", "gltf"))}
SUFFIXES = (".bvh", *IMPORTERS)
BINARY_FBX = b"Kaydara FBX Binary  \0\x1a\0"  # how such a file starts; its version follows
SMALLEST_LIBRARY = 3  # actions for one armature, besides its active one
MAX_BYTES = 1_000_000_000  # of an FBX or glTF file, which may hold textures too


def animated_range(obj: bpy.types.Object) -> tuple[float, float] | None:
    spans = [tuple(curve.range()) for curve in fcurves.fcurves(obj).values() if len(curve.keyframe_points)]
    if obj.animation_data and obj.animation_data.use_nla and not spans:
        strips = [strip for track in obj.animation_data.nla_tracks if not track.mute for strip in track.strips]
        spans = [(strip.frame_start, strip.frame_end) for strip in strips if not strip.mute]
    return (min(span[0] for span in spans), max(span[1] for span in spans)) if spans else None


def from_armature(
    obj: bpy.types.Object, scene: bpy.types.Scene, other: tuple[Any, Any] | None = None
) -> tuple[Recording, Array]:
    """The take, and the scene frames that it was read from. `other` is an action and slot, if not the active."""
    if (span := other[0].curve_frame_range if other else animated_range(obj)) is None:
        raise FootfallError(f'"{obj.name}" has no animation to retarget. Give it an action, or choose another source.')
    roles, complete = bone_map.stored_roles(obj, bone_map.fingerprint(obj))
    _, body, numbers = bone_map.read_body(obj, list(roles.values()))
    refuse_if_too_long(span[1] - span[0], len(body))
    frames = np.arange(np.floor(span[0] + fcurves.SAME_FRAME), np.ceil(span[1] - fcurves.SAME_FRAME) + 1)
    with stand_in(obj, scene) as copy:
        if other:
            copy.play(*other)
        sampled = copy.sample(frames)
    world = sampled.world * [[np.sign(np.linalg.det(sampled.world[0]))], [1], [1], [1]]  # undo a mirroring scale
    placed = Place(
        quat.from_matrix(world)[:, None], world[:, None, :3, 3] / max(abs(np.linalg.det(world[0])) ** (1 / 3), 1e-12)
    )
    poses = Poses(
        *placed.carry(Place(sampled.rig.poses.rotations[:, numbers], sampled.rig.poses.positions[:, numbers]))
    )
    # The rest pose as the object stands in the world, less any lean that the first frame gives it.
    turn = placed.rotation[0, 0]
    up = quat.rotate(turn, AXES[np.argmax(AXES @ quat.rotate(quat.inv(turn), Z))])
    rest = body.turned(quat.mul(quat.between(up, Z), turn))
    mapped = {role: bone for role, bone in roles.items() if bone} if complete else None
    return Recording(rest, poses, scene.render.fps / scene.render.fps_base, "Z", mapped, obj.footfall.is_animal), frames


def from_file(path: Path, pattern: str = "*") -> dict[str, Recording]:
    """The takes of an FBX or glTF file whose names match. Whatever the importer makes is removed again.

    A file's only take has the file's name.
    """
    if not path.is_file():
        raise FootfallError(f"{path} does not exist. Check the path.")
    known = set(bpy.data.actions)
    with scratch_scene() as scene:
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0], collection=scene.collection):
            import_file(path)
        rigs = [each for each in scene.objects if each.type == "ARMATURE" and animated_range(each)]
        if not rigs:
            raise FootfallError(f"{path.name} holds no animated armature. Export it with its skeleton and animation.")
        rig = max(rigs, key=lambda each: len(each.data.bones))
        actions = [each for each in bpy.data.actions if each not in known and channels_for(rig, each)]
        if len(actions) < 2:
            scene.view_layers[0].update()
            return {path.stem: from_armature(rig, scene)[0]}
        # With no action, a bone that a take leaves unkeyed keeps the file's own pose.
        rig.animation_data.action, rig.animation_data.use_nla = None, False
        scene.view_layers[0].update()
        names = [_take_name(each.name) for each in actions]
        named = {name if names.count(name) == 1 else each.name: each for name, each in zip(names, actions)}
        return {name: take for name, (take, _) in of_actions(rig, scene, named, pattern, path.name).items()}


def _take_name(action: str) -> str:
    """Importers name an action "Armature|Walk|Base Layer", and number it if the name is taken."""
    parts = re.sub(r"\.\d{3}$", "", action).split("|")
    return parts[-2] if len(parts) > 2 and "layer" in parts[-1].lower() else parts[-1]


def of_actions(
    obj: bpy.types.Object, scene: bpy.types.Scene, actions: dict[str, bpy.types.Action], pattern: str, owner: str
) -> dict[str, tuple[Recording, Array]]:
    """What `from_armature` gives for each of the actions whose name is `pattern`, or matches it."""
    if not (chosen := {name: each for name, each in actions.items() if name == pattern or fnmatchcase(name, pattern)}):
        raise FootfallError(f'{owner} has no take that matches "{pattern}". Some are {", ".join(list(actions)[:5])}.')
    return {name: from_armature(obj, scene, (each, channels_for(obj, each).slot)) for name, each in chosen.items()}


def is_authored(obj: bpy.types.Object) -> bool:
    """Whether an armature's active action was keyed by hand, or is one of a library. Capture keys every frame."""
    curves = [each for each in fcurves.fcurves(obj).values() if len(each.keyframe_points) > 1]
    is_sparse = bool(curves) and all(len(each.keyframe_points) < 0.5 * np.ptp(each.range()) for each in curves)
    active = {each.animation_data.action for each in bpy.data.objects if each.animation_data}
    spare = (each for each in bpy.data.actions if each not in active and PROPERTY not in each)
    return is_sparse or sum(bool(channels_for(obj, each)) for each in spare) >= SMALLEST_LIBRARY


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
    paths = {bone.path_from_id(fcurves.rotation_property(bone)) for bone in obj.pose.bones}
    bags = [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]
    return next((bag for bag in bags if any(curve.data_path in paths for curve in bag.fcurves)), None)
