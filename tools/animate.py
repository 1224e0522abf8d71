"""Render the manual's animations: animate.py RIGS [NAME ...], where RIGS is the folder of the characters in CASTS.

Run it with the Python that `tools/dev.py test` sets up.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import bpy

import addon_utils  # isort: skip
import bmesh  # isort: skip
import numpy as np
import shots
from mathutils import Matrix, Vector
from PIL import Image, ImageDraw

from footfall.character import armature, bone_map
from footfall.character.files import sources
from footfall.character.space import as_shown
from footfall.cli import session
from footfall.motion.arrays import Array, smooth
from footfall.retarget.figure import Figure
from footfall.samples import demo_scene, room

IMAGES = Path(__file__).parents[1] / "docs" / "images"
BLUE, ORANGE = (0.25, 0.45, 0.8, 1), (0.9, 0.4, 0.1, 1)
PEOPLE, ANIMALS = ("human", "biped_rocketbox.fbx", "mixamo_penguin.vrm"), ("wolf", "horse.glb", "cat.glb")
# For each shot: Rigify's metarig and two files, and where the camera is from the hips, for a person.
CASTS = {
    shots.the_room: (PEOPLE, (5.0, -2.2, 2.0)),
    shots.handshake: (PEOPLE, (-6.0, -1.2, 0.8)),
    shots.stairs_and_flip: (PEOPLE, (-5.5, -1.6, 0.8)),
    shots.fall: (PEOPLE, (-5.0, -2.0, 1.2)),
    shots.dog: (ANIMALS, (-6.5, -2.0, 1.0)),
}
PANEL = (300, 250)


def rigify(kind: str) -> bpy.types.Object:
    """A generated rig, with a rounded block of skin on each of its large bones."""
    addon_utils.enable("rigify", default_set=True)
    getattr(bpy.ops.object, f"armature_{kind}_metarig_add")()
    metarig = bpy.context.object
    bpy.ops.pose.rigify_generate()
    bpy.data.objects.remove(metarig)
    rig, solid = bpy.context.object, bmesh.new()
    radii = {"spine": 0.11, "thigh": 0.07, "shin": 0.05, "foot": 0.04, "toe": 0.03, "arm": 0.04, "palm": 0.014}
    radii |= {"f_": 0.009, "thumb": 0.01}
    skin, weights = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin")), solid.verts.layers.deform.new()
    for bone in (each for each in rig.data.bones if each.name.startswith("DEF-")):
        if radius := next((each for word, each in radii.items() if word in bone.name), 0):
            radius = min(radius, 1.3 * bone.length) * (1 if kind == "human" else 0.85)
            group = skin.vertex_groups.new(name=bone.name)
            for vertex in bmesh.ops.create_uvsphere(solid, u_segments=12, v_segments=9, radius=radius)["verts"]:
                x, y, z = vertex.co
                vertex.co = bone.matrix_local @ Vector((x, 0.5 * z + bone.length * (z > 0), -y))
                vertex[weights][group.index] = 1
    solid.to_mesh(skin.data)
    skin.data.shade_smooth()
    skin.parent = skin.modifiers.new("Armature", "ARMATURE").object = rig
    bpy.context.scene.collection.objects.link(skin)
    return rig


def imported(path: Path) -> bpy.types.Object:
    """At rest, and facing -Y."""
    before = set(bpy.data.objects)
    sources.import_file(path)
    rig = next(each for each in set(bpy.data.objects) - before if each.type == "ARMATURE")
    for each in set(bpy.data.objects) - before:
        each.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    bpy.context.view_layer.update()
    facing = as_shown(rig, bone_map.analyse(rig).figure)[0].facing
    rig.matrix_world = Matrix.Rotation(-facing, 4, "Z") @ rig.matrix_world
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 30, 1
    bpy.context.view_layer.objects.active = rig
    return rig


def light(size: tuple[int, int], lens: float, metre: float = 1.0) -> None:
    """Add a camera, and boards that show a foot that slides."""
    scene = bpy.context.scene
    for first in (0, 1):
        rows = np.arange(first - 80, 12, 2) * 0.4
        boards: list[room.Box] = [((-12, y, -0.1), (12, y + 0.4, 0.001)) for y in rows]
        room.boxes("Boards", (0, 0, 0), boards, metre, (*[0.8 + 0.2 * first] * 3, 1))
    bpy.ops.object.camera_add()
    scene.camera, bpy.context.object.data.lens = bpy.context.object, lens
    scene.camera.data.clip_start, scene.camera.data.clip_end = 0.1 * metre, 100 * metre
    scene.world = bpy.data.worlds.new("White")
    scene.render.engine, scene.display.shading.color_type, scene.world.color = "BLENDER_WORKBENCH", "OBJECT", (1, 1, 1)
    scene.display.shading.show_shadows, scene.display.light_direction = True, (0.3, 0.3, 0.9)
    scene.display.shading.shadow_intensity = 0.3
    scene.view_settings.view_transform, scene.view_settings.exposure = "Standard", 0.8
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.dither_intensity, scene.display.render_aa = 0, "FXAA"


def paint(rig: bpy.types.Object, colour: tuple[float, ...]) -> None:
    for each in (*rig.children_recursive, *armature.skinned_meshes(rig)):
        each.color = colour


def rendered(frames: Iterable[int], aim: Callable[[int], tuple[Vector, Vector]], label: str = "") -> list[Image.Image]:
    """`aim` gives the camera's place on a frame, and the point that it looks at."""
    scene, found = bpy.context.scene, []
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder) / "frame.png")
        for frame in frames:
            scene.camera.location, target = aim(frame)
            scene.camera.rotation_euler = (target - scene.camera.location).to_track_quat("-Z", "Y").to_euler()
            scene.frame_set(frame)
            bpy.ops.render.render(write_still=True)
            found.append(Image.open(scene.render.filepath).convert("RGB"))
            ImageDraw.Draw(found[-1]).text((12, 8), label, "black", font_size=18)
    return found


def side_by_side(films: list[list[Image.Image]]) -> list[Image.Image]:
    return [Image.fromarray(np.hstack([np.asarray(each) for each in images])) for images in zip(*films)]


def save(images: list[Image.Image], name: str, milliseconds: int) -> None:
    palette = images[len(images) // 2].quantize(96)
    first, *others = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in images)
    first.save(IMAGES / name, save_all=True, append_images=others, duration=milliseconds, loop=0)


def key_poses() -> None:
    session.start()
    rig, films = demo_scene.add(bpy.context), []
    light((440, 300), 52)
    for label, colour in (("Seven key poses", ORANGE), ("With Footfall", BLUE)):
        paint(rig, colour)
        bpy.context.view_layer.objects.active = rig
        films.append(rendered(range(1, 230, 2), lambda _: (Vector((-6.6, -4.2, 2.3)), Vector((0, -1.9, 1))), label))
        bpy.ops.footfall.inbetween()
    save(side_by_side(films), "demo.gif", 70)


def bake(shot: Callable[[shots.Cast], None], character: str, rigs: Path) -> None:
    session.start()
    bpy.context.scene.render.fps = 30
    shot(partial(imported, rigs / character) if "." in character else partial(rigify, character))


def _ends(figure: Figure) -> Array:
    """The bones that the camera looks between."""
    return figure.bones[[0, figure.neck[-1][0] if figure.body.is_animal else 0]]


def film(frames: Iterable[int], offset: tuple[float, ...]) -> list[Image.Image]:
    """The baked shot, from a camera that keeps up with its characters."""
    scene, places = bpy.context.scene, []
    cast = [each for each in scene.objects if each.type == "ARMATURE" and each.footfall.roles]
    figures, metre = [bone_map.analyse(each).figure for each in cast], shots.metre_of(cast[0])
    for frame in range(0, scene.frame_end + 5, 5):
        scene.frame_set(frame)
        heads = [
            [rig.matrix_world @ rig.pose.bones[int(bone)].head for bone in _ends(own)]
            for rig, own in zip(cast, figures)
        ]
        places.append(np.mean(heads, (0, 1)))
    tall = max(shape.corners[:, 2].max() + figures[0].skeleton.rest[shape.joint, 2] for shape in figures[0].body.volume)
    size, track = metre * max(float(tall + 0.9) / 1.8, 1), smooth(np.array(places), 2.0)
    light(PANEL, 62, metre)
    for rig, colour in zip(cast, (ORANGE, BLUE)):
        paint(rig, colour)

    def aim(frame: int) -> tuple[Vector, Vector]:
        target = Vector([np.interp(frame / 5, range(len(track)), each) for each in track.T])
        target.z += 0.9 * (size - metre)
        return target + Vector(offset) * size, target

    return rendered(frames, aim)


if __name__ == "__main__":
    names = sys.argv[2:] or ["key_poses", *(shot.__name__ for shot in CASTS)]
    if "key_poses" in names:
        key_poses()
    for shot, (characters, offset) in ((each, CASTS[each]) for each in CASTS if each.__name__ in names):
        films = []
        for character in characters:
            bake(shot, character, Path(sys.argv[1]))
            films.append(film(range(1, bpy.context.scene.frame_end + 1, 3), offset))
        save(side_by_side(films), f"{shot.__name__}.gif", 100)
    os._exit(0)  # bpy 4.5 can hang at exit
