"""The shot with the mug, the chair and the door: in many rooms, and in a very large set."""

import time
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np

from ..character.files import sources
from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..samples import mannequin, room
from .measure import track
from .skin import Skin

ROOMS = 20
DEEPEST = 0.02  # standard metres


def layout(seed: int) -> room.Layout:
    random = np.random.default_rng(seed).uniform
    size = (random(0.4, 0.8), random(0.3, 0.5), random(0.6, 0.95))
    table, side = (random(-0.2, 0.5), random(-2.4, -1.8)), np.sign(random(-1, 1))
    return room.Layout(
        table,
        size,
        (side * (size[0] - random(0.1, 0.25)), random(-1, 1) * (size[1] - 0.1)),
        (random(0.2, 1.0), table[1] - size[1] - random(1.4, 1.9)),
        np.pi + random(-0.9, 0.3),
        random(0.4, 0.52),
        (random(-2.1, -1.7), random(-4.2, -3.2)),
        cupboards=((random(1.8, 2.4), random(-3, -1)), (-1.4, random(-1.0, 0.5))),
    )


def depth_in(points: Array, furniture: list[bpy.types.Object]) -> tuple[float, str]:
    """How far the deepest of some world points is inside anything that is made of boxes, and what that is.

    Every board is over twice DEEPEST thick, so skin that goes through one counts as too deep.
    """
    deepest = 0.0, ""
    for obj in furniture:
        back = np.linalg.inv(np.array(obj.matrix_world))
        local, corners = points @ back[:3, :3].T + back[:3, 3], np.array([each.co for each in obj.data.vertices])
        for low, high in zip(corners[::8], corners[7::8]):
            deepest = max(deepest, (float(np.minimum(local - low, high - local).min(1).max()), obj.name))
    return deepest


def deepest_in_shot(rig: bpy.types.Object, furniture: list[bpy.types.Object], every: int = 2) -> tuple[float, str, int]:
    """In standard metres, with the object and the frame."""
    scene, skin, found = bpy.context.scene, Skin(rig), []
    for frame in range(scene.frame_start, scene.frame_end + 1, every):
        scene.frame_set(frame)
        depth, name = depth_in(skin.space.to_world(skin.points()), furniture)
        found.append((depth / skin.space.metre, name, frame))
    return max(found)


def character(path: Path | None) -> bpy.types.Object:
    """A fresh scene with a rig from a file, or else the mannequin."""
    bpy.ops.wm.read_homefile(use_empty=True)
    if path is None:
        return mannequin.add(bpy.context, has_fingers=True)
    sources.import_file(path)
    rig = max((each for each in bpy.data.objects if each.type == "ARMATURE"), key=lambda each: len(each.data.bones))
    for each in bpy.data.objects:
        each.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    bpy.context.scene.render.fps, bpy.context.view_layer.objects.active = 24, rig
    return rig


def trial(cast: Callable[[], bpy.types.Object], seed: int) -> tuple[bool, str]:
    """Whether one room has a good walk and no skin inside anything, and its row."""
    rig, scene = cast(), bpy.context.scene
    found = room.add(rig, scene, layout(seed))
    try:
        bpy.ops.footfall.inbetween(seed=seed)
    except (FootfallError, RuntimeError) as error:
        return False, f"| {seed} | {str(error).strip()} |"
    depth, name, frame = deepest_in_shot(rig, [each for name, each in found.items() if name != "Mug"])
    walk = track(rig, scene.frame_start, scene.frame_end).measures
    is_good = (
        depth <= DEEPEST and walk.slide <= 4 and walk.hover <= 2 and 0.1 <= walk.jitter <= 0.9 and 9 <= walk.lift <= 32
    )
    return (
        is_good,
        f"| {seed} | {100 * depth:.1f} {name} {frame} | {walk.slide:.1f} | {walk.jitter:.2f} | {walk.lift:.0f} |",
    )


def crowd(count: int = 1000) -> None:
    """So many objects of about a thousand triangles each, over a square 60 m wide round the room."""
    random, angles = np.random.default_rng(0), np.linspace(0.1, np.pi - 0.1, 21)
    profile = [(0.3 * np.sin(each), 0.3 - 0.3 * np.cos(each)) for each in angles]
    places = random.uniform(-30, 30, (2 * count, 2))
    for place in places[np.abs(places - [-0.5, -2.5]).max(1) > 3.6][:count]:
        room.turned_shape("Pot", np.append(place, 0), profile, 1.0)


def report(path: Path | None) -> None:
    print("\n| Room | Deepest skin, cm | Slide | Jitter | Lift |\n" + "|---" * 5 + "|")
    trials = [trial(lambda: character(path), seed) for seed in range(ROOMS)]
    print(*(row for _, row in trials), f"\n{sum(good for good, _ in trials)} of {ROOMS} rooms are good.", sep="\n")
    for count in (0, 1000):
        room.add(character(path), bpy.context.scene)
        crowd(count)
        bpy.context.view_layer.update()
        began = time.perf_counter()
        bpy.ops.footfall.inbetween()
        print(f"The room's 400 frames take {time.perf_counter() - began:.2f} s among {count:,} other objects.")
