"""Give each of a folder of characters a captured walk and a generated one, with and without avoidance."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import bpy
import numpy as np

from ...character import bone_map
from ...character.files import sources
from ...motion import bvh, quat
from ...motion.arrays import Array, dot, norm, unit
from ...motion.body import Body
from ...motion.errors import FootfallError
from ...motion.skeleton import FPS, Clip
from ...retarget import source
from .. import courses
from ..measure import Track, track
from ..skin import Skin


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


def _skin_cells(rig: bpy.types.Object, bake: Callable[..., object], last: int) -> str:
    """Cuts and under, before and after avoidance, which is left on."""
    found = []
    for avoid in (False, True):
        bake(avoid=avoid)
        found.append(Skin(rig).measure(range(1, last + 1, 2)))
    return f"{found[0].cuts:.2f} | {found[1].cuts:.2f} | {found[0].under:.1f} | {found[1].under:.1f}"


def report(folder: Path, walk: Path) -> None:
    retargeted, generated = [], []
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
            retargeted.append(f"| {path.stem} | {error} |")
            continue
        rig.animation_data_clear()
        curve = courses.add_curve(track(rig, 1, 1).space.to_world(np.pad(courses.s_curve(6), ((0, 0), (0, 1))))[:, :2])
        skin = _skin_cells(
            rig, partial(bpy.ops.footfall.follow_path, curve=curve.name, frame_start=1, frame_end=150), 150
        )
        generated.append(f"| {path.stem} | {skin} | {track(rig, 1, 150).measures.cells()} |")
        skin = _skin_cells(rig, partial(bpy.ops.footfall.retarget, filepath=str(walk.resolve())), 150)
        result, _, _, degrees, travel = compare(rig, walk)
        retargeted.append(f"| {path.stem} | {skin} | {result.measures.cells()} | {degrees:.1f}° | {travel:.2f} |")
    heading = "| Rig | Cuts: avoid off | On | Under: off | On | Slide | Hover | Jitter | Lift |"
    print(f"\nA generated walk on each rig\n\n{heading}\n" + "|---" * 9 + "|", *generated, sep="\n")
    print(f"\n{walk.name} on each rig\n\n{heading} Limb angle | Travel |\n" + "|---" * 11 + "|", *retargeted, sep="\n")
