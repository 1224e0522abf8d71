"""A Blender with Footfall in it, for the commands that need one."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import register
from ..character.files import sources
from ..motion import bvh
from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..motion.skeleton import FPS
from ..retarget import source
from ..robots import files as robot_files
from . import bvh_export
from .files import replacing, require_suffix


@dataclass(frozen=True, eq=False)
class OpenRig:
    """An armature in the scene, and how the file that it came from would write it as a BVH."""

    rig: bpy.types.Object
    axes: Array | None = None  # the rotation from the world's axes to the file's; None for the armature's own
    encoding: str = "utf-8"  # of bone names


def start() -> None:
    """Start an empty scene at 30 frames a second."""
    if not hasattr(bpy.types.Scene, "footfall"):
        register()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = FPS


def call(operator: Callable[..., Any], **arguments: Any) -> None:
    """Run an operator, and raise what it reports."""
    try:
        operator(**arguments)
    except RuntimeError as error:
        raise FootfallError(sources.reported_reason(error)) from error


def active() -> bpy.types.Object:
    return bpy.context.view_layer.objects.active


def open_rig(path: Path, name: str | None) -> OpenRig:
    """Open or import a file, and make its armature active."""
    suffix = require_suffix(path, ".blend", *sources.SUFFIXES, *robot_files.SUFFIXES)
    if not path.is_file():
        raise FootfallError(f"{path} does not exist. Check the path.")
    start()
    axes, encoding = None, "utf-8"
    if suffix == ".blend":
        call(bpy.ops.wm.open_mainfile, filepath=str(path.resolve()))
    elif suffix == ".bvh":
        imported = import_bvh(bvh.read(path))
        axes, encoding = imported.axes, imported.encoding
    elif suffix in robot_files.SUFFIXES:
        call(bpy.ops.footfall.import_robot, filepath=str(path.resolve()))
    else:
        sources.import_file(path)
        axes = bvh_export.axes_of(path)
    rigs = [each for each in bpy.context.view_layer.objects if each.type == "ARMATURE" and name in (None, each.name)]
    if not rigs:
        raise FootfallError(f"{path.name} has no armature{f' called {name!r}' if name else ''} in its scene.")
    if len(rigs) > 1 and active() not in rigs:
        raise FootfallError(
            f"{path.name} has several armatures. Choose one with --rig: {', '.join(each.name for each in rigs)}."
        )
    bpy.context.view_layer.objects.active = active() if active() in rigs else rigs[0]
    if active().mode == "EDIT":
        call(bpy.ops.object.mode_set, mode="OBJECT")
    return OpenRig(active(), axes, encoding)


def import_bvh(motion: bvh.Bvh) -> OpenRig:
    """Add a BVH to the scene, upright. Blender's importer is given a file that we wrote, as it reads fewer dialects."""
    is_z_up = source.study(source.from_bvh(motion)).up[2] > 0.5
    with tempfile.TemporaryDirectory() as folder:
        bvh.write(replace(motion, encoding="utf-8"), path := Path(folder) / "Motion.bvh")
        axes = {"axis_up": "Z", "axis_forward": "Y"} if is_z_up else {}
        call(bpy.ops.import_anim.bvh, filepath=str(path), update_scene_fps=True, update_scene_duration=True, **axes)
    return OpenRig(active(), bvh_export.Z_UP if is_z_up else bvh_export.Y_UP, motion.encoding)


def frame_range(rig: bpy.types.Object) -> tuple[int, int]:
    """The first and last frames of the rig's animation."""
    first, last = sources.animated_range(rig) or (1, 1)
    return round(first), round(last)


def save(opened: OpenRig, path: Path) -> None:
    """Save the whole file as a .blend, or the rig's animation as a BVH or a robot's CSV."""
    with replacing(path) as draft:
        if path.suffix.lower() == ".blend":
            call(bpy.ops.wm.save_as_mainfile, filepath=str(draft), copy=True)
        elif path.suffix.lower() == ".csv":
            bpy.context.scene.frame_start, bpy.context.scene.frame_end = frame_range(opened.rig)
            call(bpy.ops.footfall.export_robot, filepath=str(draft))
        else:
            first, last = frame_range(opened.rig)
            call(bpy.ops.export_anim.bvh, filepath=str(draft), frame_start=first, frame_end=last)
            bvh_export.finish(draft, opened.rig, np.arange(first, last + 1), opened.axes, opened.encoding)
