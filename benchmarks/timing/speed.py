"""Time the operators beside what Blender itself offers for the same job."""

import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ... import pipeline
from ...character import armature, bone_map, skin
from ...character.files import sources
from ...motion import bvh
from ...motion.request import Keys, Request
from ...motion.stances import crouch, pose, stand
from ...retarget.transfer import MODEL_FIGURE
from ...samples import demo_scene, mannequin

SHOT = {1: stand(), 31: crouch(), 61: stand(), 120: stand(y=-2)}
FRAMES = 4000

ENABLE = """
import os, time, bpy, numpy
began = time.perf_counter()
import footfall
footfall.register()
print(time.perf_counter() - began, flush=True)
os._exit(0)
"""


def _seconds(work: Callable[[], Any], reset: Callable[[], Any], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
        reset()
    return float(np.median(times))


def _row(job: str, ours: float, rival: str, theirs: float) -> str:
    return f"| {job} | {ours:.3f} | {rival} | {theirs:.3f} | {theirs / ours:.1f} |"


def _character(path: Path | None) -> bpy.types.Object:
    """The rig in a file, or else the mannequin."""
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    if path is None:
        return mannequin.add(bpy.context)
    sources.import_file(path)
    rig = bpy.context.view_layer.objects.active = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    rig.animation_data_clear()
    return rig


def _bake_action(rig: bpy.types.Object, last: int, **settings: Any) -> None:
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.nla.bake(
        frame_start=1, frame_end=last, visual_keying=True, bake_types={"POSE"}, **{"only_selected": False} | settings
    )
    bpy.ops.object.mode_set(mode="OBJECT")


def _inbetween_row(path: Path | None, library: str) -> str:
    rig = _character(path)
    demo_scene.key_poses(rig, bpy.context.scene, list(SHOT), pose(list(SHOT.values())))
    action = rig.animation_data.action
    cold = _seconds(lambda: bpy.ops.footfall.inbetween(library=library), bpy.ops.footfall.clear, 1)
    ours = _seconds(lambda: bpy.ops.footfall.inbetween(library=library), bpy.ops.footfall.clear, 9)
    theirs = _seconds(lambda: _bake_action(rig, max(SHOT)), lambda: setattr(rig.animation_data, "action", action), 9)
    return _row(
        f"In-between 120 frames, {len(rig.pose.bones)} bones (first run {cold:.2f} s)", ours, "Bake Action", theirs
    )


def long_take(path: Path) -> None:
    keys = Keys(np.array([0, 500]), pose([stand(), stand(y=-18)]), np.ones((2, len(MODEL_FIGURE.bones) + 1), bool))
    lap = pipeline.generate(MODEL_FIGURE, Request.between(keys)).clip
    laps, frames = np.divmod(np.arange(FRAMES), 500)
    clip = lap[frames]
    bvh.write(
        bvh.Bvh(replace(clip, root=clip.root + laps[:, None] * [0, -18, 0]), 30, np.full((len(lap.skeleton), 3), 0.01)),
        path,
    )


def _by_constraints(rig: bpy.types.Object, path: Path, tuned: bool) -> None:
    roles = {bone: role for role, bone in bone_map.analyse(rig).mapping.roles.items()}
    with redirect_stdout(io.StringIO()):
        bpy.ops.import_anim.bvh(filepath=str(path), axis_up="Z", axis_forward="Y")
    source = bpy.context.object
    source.select_set(False)
    for bone in rig.pose.bones:
        mapped = bone.name in roles
        (bone if bpy.app.version >= (5, 0) else bone.bone).select = mapped
        for kind in ("COPY_ROTATION", "COPY_LOCATION")[: mapped + (roles.get(bone.name) == "hips")]:
            constraint = bone.constraints.new(kind)
            constraint.target, constraint.subtarget = source, roles[bone.name]
    for mesh in armature.skinned_meshes(rig):
        mesh.hide_viewport = tuned
    rig.select_set(True)
    _bake_action(rig, FRAMES, only_selected=tuned, **({"channel_types": {"LOCATION", "ROTATION"}} if tuned else {}))


def _retarget_rows(character: Path | None) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        long_take(path := Path(folder) / "long.bvh")
        bones = len(_character(character).pose.bones)
        ours = _seconds(lambda: bpy.ops.footfall.retarget(filepath=str(path)), bpy.ops.footfall.clear, 7)
        rows = []
        for tuned, label in ((False, "default settings"), (True, "mesh hidden, mapped bones only")):
            theirs = _seconds(partial(_by_constraints, _character(character), path, tuned), lambda: None, 1)
            rows.append(
                _row(
                    f"Retarget {FRAMES:,} frames to {bones} bones", ours, f"Import, constrain and bake: {label}", theirs
                )
            )
        return rows


def _fitting_row() -> str:
    """The volume of a skin of over 200,000 vertices."""
    rig = _character(None)
    mesh = rig.children[0]
    mesh.modifiers.new("Dense", "SUBSURF").levels = 3
    mesh.modifiers.move(len(mesh.modifiers) - 1, 0)
    with bpy.context.temp_override(object=mesh):
        bpy.ops.object.modifier_apply(modifier="Dense")
    mapped = bone_map.analyse(rig)
    seconds = _seconds(lambda: skin.fitted(rig, mapped), lambda: None, 1)
    return f"| Fit a volume to {len(mesh.data.vertices):,} vertices | {seconds:.3f} | | | |"


def report(character: Path | None, library: str) -> None:
    print("\nSpeed in seconds\n\n| Job | Footfall | Against | Blender | Times faster |\n|---|---|---|---|---|")
    print(
        *(_inbetween_row(path, library) for path in dict.fromkeys([None, character])),
        *_retarget_rows(character),
        _fitting_row(),
        sep="\n",
    )
    enabling = subprocess.run([sys.executable, "-c", ENABLE], capture_output=True, text=True, check=True)
    print(f"| Enable the add-on | {float(enabling.stdout.split()[-1]):.3f} | | | |")
