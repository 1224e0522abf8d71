"""A Blender with Footfall in it, for the commands that need one."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy

from .. import register
from ..character import sources
from ..motion import bvh
from ..motion.errors import FootfallError
from ..motion.skeleton import FPS
from ..retarget import source
from .files import replacing, require_suffix


def start() -> None:
    """An empty scene at 30 frames a second."""
    if not hasattr(bpy.types.Scene, "footfall"):
        register()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = FPS


def call(operator: Callable[..., Any], **arguments: Any) -> None:
    """Run an operator, and raise what it reports."""
    try:
        operator(**arguments)
    except RuntimeError as error:
        raise FootfallError(str(error).strip().removeprefix("Error: ")) from None


def active() -> bpy.types.Object:
    return bpy.context.view_layer.objects.active


def open_rig(path: Path, name: str | None) -> bpy.types.Object:
    """Open or import a file, and make its armature active."""
    suffix = require_suffix(path, ".blend", *sources.SUFFIXES)
    if not path.is_file():
        raise FootfallError(f"{path} does not exist. Check the path.")
    start()
    if suffix == ".blend":
        call(bpy.ops.wm.open_mainfile, filepath=str(path.resolve()))
    elif suffix == ".bvh":
        import_bvh(bvh.read(path))
    else:
        sources.import_file(path)
    rigs = [each for each in bpy.context.view_layer.objects if each.type == "ARMATURE" and name in (None, each.name)]
    if not rigs:
        raise FootfallError(f"{path.name} has no armature{f' called {name!r}' if name else ''} in its scene.")
    if len(rigs) > 1 and active() not in rigs:
        raise FootfallError(
            f"{path.name} has several armatures. Choose one with --rig: {', '.join(each.name for each in rigs)}."
        )
    bpy.context.view_layer.objects.active = active() if active() in rigs else rigs[0]
    return active()


def import_bvh(motion: bvh.Bvh) -> None:
    """Blender's importer is given a file that we wrote, since it reads fewer dialects."""
    with tempfile.TemporaryDirectory() as folder:
        bvh.write(motion, path := Path(folder) / "Motion.bvh")
        up = source.study(source.from_bvh(motion)).up
        axes = {"axis_up": "Z", "axis_forward": "Y"} if up[2] > 0.5 else {}
        call(bpy.ops.import_anim.bvh, filepath=str(path), update_scene_fps=True, update_scene_duration=True, **axes)


def save(rig: bpy.types.Object, path: Path) -> None:
    """The whole file as a .blend, or the rig's action as a BVH."""
    with replacing(path) as draft:
        if path.suffix.lower() == ".blend":
            call(bpy.ops.wm.save_as_mainfile, filepath=str(draft), copy=True)
        else:
            first, last = sources.animated_range(rig) or (1, 1)
            call(bpy.ops.export_anim.bvh, filepath=str(draft), frame_start=round(first), frame_end=round(last))
