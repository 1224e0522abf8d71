"""Render docs/demo.gif: the demo's key poses with Bezier curves on the left, and in-betweened on the right.

Run it with the Python that `tools/dev.py test` sets up.
"""

import os
import tempfile
from pathlib import Path

import bpy
from PIL import Image, ImageDraw

from footfall.cli import session
from footfall.samples import demo_scene

SIZE = (440, 300)


def frames(label: str, colour: tuple[float, ...], file: Path) -> list[Image.Image]:
    scene, found = bpy.context.scene, []
    scene.render.filepath, bpy.context.object.children[0].color = str(file), colour
    for frame in range(1, max(demo_scene.SHOT) + 14, 2):
        scene.frame_set(frame)
        bpy.ops.render.render(write_still=True)
        found.append(Image.open(file).convert("RGB"))
        ImageDraw.Draw(found[-1]).text((12, 8), label, "black", font_size=18)
    return found


def main() -> None:
    session.start()
    scene = bpy.context.scene
    for row in range(-3, 12):  # boards, which show a foot that slides
        bpy.ops.mesh.primitive_plane_add(size=1, location=(0, -row * 0.4, 0))
        bpy.context.object.scale, bpy.context.object.color = (2.4, 0.4, 1), (*[0.8 + 0.2 * (row % 2)] * 3, 1)
    bpy.ops.object.camera_add(location=(-6.6, -4.2, 2.3), rotation=(1.38, 0, -1.235))
    scene.camera, bpy.context.object.data.lens = bpy.context.object, 52
    scene.world = bpy.data.worlds.new("White")
    scene.render.engine, scene.display.shading.color_type, scene.world.color = "BLENDER_WORKBENCH", "OBJECT", (1, 1, 1)
    scene.display.shading.show_shadows, scene.display.light_direction = True, (0.3, 0.3, 0.9)
    scene.view_settings.view_transform, scene.view_settings.exposure = "Standard", 0.8
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.dither_intensity, scene.display.render_aa = 0, "5"
    demo_scene.add(bpy.context)
    with tempfile.TemporaryDirectory() as folder:
        before = frames("Seven key poses", (0.9, 0.4, 0.1, 1), Path(folder) / "frame.png")
        session.call(bpy.ops.footfall.inbetween)
        after = frames("With Footfall", (0.25, 0.45, 0.8, 1), Path(folder) / "frame.png")
    pairs = [Image.new("RGB", (2 * SIZE[0], SIZE[1])) for _ in before]
    for pair, left, right in zip(pairs, before, after):
        pair.paste(left)
        pair.paste(right, (SIZE[0], 0))
    palette = pairs[0].quantize(96)
    first, *others = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pairs)
    first.save(Path(__file__).parents[1] / "docs/demo.gif", save_all=True, append_images=others, duration=70, loop=0)
    os._exit(0)


if __name__ == "__main__":
    main()
