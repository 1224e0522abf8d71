"""Retarget one captured walk onto each of a folder of characters."""

from pathlib import Path

import bpy
import numpy as np

from ..character import bone_map, sources
from ..motion import bvh, quat
from ..motion.arrays import Array, dot, norm, unit
from ..motion.body import Body
from ..motion.errors import FootfallError
from ..motion.skeleton import FPS, Clip
from ..retarget import source
from .measure import Track, track


def _limb_directions(clip: Clip, body: Body) -> Array:
    limbs = (*body.legs, *body.arms)
    return unit(np.concatenate([np.diff(clip.poses.positions[:, list(limb.joints)], axis=1) for limb in limbs], 1))


def compare(rig: bpy.types.Object, path: Path) -> tuple[Track, Clip, Clip, float, float]:
    """The rig's track, its clip and the file's, the degrees between their limbs, and the ratio of their travel."""
    take = source.from_bvh(bvh.read(path))
    performer = source.study(take)
    original = performer.clip(take)
    result = track(rig, 1, len(original))
    ours = result.clip.moved(quat.yaw(-result.space.facing), np.zeros(3))
    cosines = dot(_limb_directions(ours, result.space.figure.body), _limb_directions(original, performer.figure.body))
    travel, their_travel = (float(norm((clip.root[-1] - clip.root[0])[:2])) for clip in (ours, original))
    return result, ours, original, float(np.degrees(np.arccos(np.minimum(cosines, 1))).mean()), travel / their_travel


def report(folder: Path, walk: Path) -> None:
    print(
        f"\n{walk.name} on each rig\n\n| Rig | Limb angle | Travel | Slide | Hover | Jitter | Lift |\n"
        + "|---" * 7
        + "|"
    )
    for path in sorted(each for each in folder.iterdir() if each.suffix.lower() in sources.IMPORTERS):
        bpy.ops.wm.read_homefile(use_empty=True)
        sources.import_file(path)
        bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = FPS, 1
        rigs = [each for each in bpy.data.objects if each.type == "ARMATURE"]
        rig = bpy.context.view_layer.objects.active = max(rigs, key=lambda each: len(each.data.bones))
        try:
            if bone_map.analyse(rig).mapping.is_animal:
                continue
        except FootfallError as error:
            print(f"| {path.stem} | {error} |")
            continue
        bpy.ops.footfall.retarget(filepath=str(walk.resolve()))
        result, _, _, degrees, travel = compare(rig, walk)
        print(f"| {path.stem} | {degrees:.1f}° | {travel:.2f} | {result.measures.cells()} |")
