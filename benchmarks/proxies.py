"""Reach for hand proxies all round the character, from one standing pose."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..keyframes.frames import scene_rate
from ..motion.arrays import Array, norm
from ..motion.measures import Measures
from ..motion.stances import pose, stand
from ..samples import demo_scene, mannequin
from ..scene import proxies, proxy_objects
from .measure import track

HEIGHTS = (0.2, 0.6, 1.0, 1.4, 1.8)
DISTANCES = (0.5, 1.0, 2.0, 4.0)
SECONDS = 4.5


@dataclass(frozen=True)
class Reach:
    miss: float  # mm
    stretch: float  # mm by which any bone of a limb grows
    measures: Measures


def reach(rig: bpy.types.Object, part: str, place: Array, tolerance: float = 0.0) -> Reach:
    """`place` and `tolerance` are in standard metres. The rig is left without the proxy."""
    scene = bpy.context.scene
    if rig.animation_data:
        rig.animation_data.action = None
    demo_scene.key_poses(rig, scene, [1], pose([stand()]))
    space, frame = track(rig, 1, 1).space, 1 + round(SECONDS * 30 / scene_rate(scene))
    bpy.ops.footfall.add_proxy(
        part=part, frame=frame, location=space.to_world(place), tolerance=tolerance * space.metre
    )
    bpy.ops.footfall.inbetween()
    proxy_objects.remove(proxies.owned(rig, scene)[0])
    whole, then = track(rig, 1, frame + 20), track(rig, frame, frame).clip.poses.positions[0]
    limbs = [list(limb.joints) for limb in (*space.figure.body.legs, *space.figure.body.arms)]
    lengths = norm(np.diff(whole.clip.poses.positions[:, limbs], axis=2))
    miss = norm(then[space.figure.body.joint(part)] - place)
    return Reach(1000 * float(miss), 1000 * float((lengths - lengths[0]).max()), whole.measures)


def report() -> None:
    rig, random = mannequin.add(bpy.context), np.random.default_rng(0)
    print("\n| Height | Reaches | Worst miss (mm) | Worst stretch (mm) | Worst slide | Worst miss at 10 cm (mm) |")
    print("|---" * 6 + "|")
    for height in HEIGHTS:
        angles = random.uniform(0, 2 * np.pi, len(DISTANCES))[:, None] + [0, np.pi]
        places = [
            np.array([far * np.cos(a), far * np.sin(a), height]) for far, two in zip(DISTANCES, angles) for a in two
        ]
        hard = [reach(rig, ("HAND_R", "HAND_L")[number % 2], place) for number, place in enumerate(places)]
        soft = max(reach(rig, "HAND_R", place, 0.1).miss for place in places[::3])
        worst = np.max([(each.miss, each.stretch, each.measures.slide) for each in hard], 0)
        print(
            f"| {height} m | {len(hard)} | {worst[0]:.3f} | {worst[1]:.3f} | {worst[2]:.1f} | {soft:.0f} |", flush=True
        )
