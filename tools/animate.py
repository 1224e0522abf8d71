"""Render the manual's animations: docs/room.gif, and docs/demo.gif with Bezier curves beside Footfall.

Run it with the Python that `tools/dev.py test` sets up.
"""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import bpy
from PIL import Image, ImageDraw

from footfall.cli import session
from footfall.samples import demo_scene, room

DOCS = Path(__file__).parents[1] / "docs"
BLUE, ORANGE = (0.25, 0.45, 0.8, 1), (0.9, 0.4, 0.1, 1)


def set_up(
    size: tuple[int, int], place: tuple[float, ...], rotation: tuple[float, ...], lens: float, wide: float
) -> None:
    session.start()
    scene = bpy.context.scene
    for row in range(-3, 17):  # boards, which show a foot that slides
        bpy.ops.mesh.primitive_plane_add(size=1, location=(0, -row * 0.4, 0))
        bpy.context.object.scale, bpy.context.object.color = (wide, 0.4, 1), (*[0.8 + 0.2 * (row % 2)] * 3, 1)
    bpy.ops.object.camera_add(location=place, rotation=rotation)
    scene.camera, bpy.context.object.data.lens = bpy.context.object, lens
    scene.world = bpy.data.worlds.new("White")
    scene.render.engine, scene.display.shading.color_type, scene.world.color = "BLENDER_WORKBENCH", "OBJECT", (1, 1, 1)
    scene.display.shading.show_shadows, scene.display.light_direction = True, (0.3, 0.3, 0.9)
    scene.display.shading.shadow_intensity = 0.3
    scene.view_settings.view_transform, scene.view_settings.exposure = "Standard", 0.8
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.dither_intensity, scene.display.render_aa = 0, "5"


def rendered(frames: Iterable[int], label: str, colour: tuple[float, ...]) -> list[Image.Image]:
    scene, found = bpy.context.scene, []
    bpy.context.object.children[0].color = colour
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder) / "frame.png")
        for frame in frames:
            scene.frame_set(frame)
            bpy.ops.render.render(write_still=True)
            found.append(Image.open(scene.render.filepath).convert("RGB"))
            ImageDraw.Draw(found[-1]).text((12, 8), label, "black", font_size=18)
    return found


def save(images: list[Image.Image], name: str, milliseconds: int) -> None:
    palette = images[len(images) // 2].quantize(96)
    first, *others = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in images)
    first.save(DOCS / name, save_all=True, append_images=others, duration=milliseconds, loop=0)


def key_poses() -> None:
    set_up((440, 300), (-6.6, -4.2, 2.3), (1.38, 0, -1.235), 52, 2.4)
    demo_scene.add(bpy.context)
    frames = range(1, max(demo_scene.SHOT) + 14, 2)
    before = rendered(frames, "Seven key poses", ORANGE)
    session.call(bpy.ops.footfall.inbetween)
    pairs = [Image.new("RGB", (880, 300)) for _ in before]
    for pair, left, right in zip(pairs, before, rendered(frames, "With Footfall", BLUE)):
        pair.paste(left)
        pair.paste(right, (440, 0))
    save(pairs, "demo.gif", 70)


def the_room() -> None:
    set_up((720, 380), (7.4, -3.3, 3.1), (1.27, 0, 1.47), 42, 7.0)
    room.demo(bpy.context)
    session.call(bpy.ops.footfall.inbetween)
    save(rendered(range(1, bpy.context.scene.frame_end + 1, 3), "One pose and four beats", ORANGE), "room.gif", 100)


if __name__ == "__main__":
    key_poses()
    the_room()
    os._exit(0)
