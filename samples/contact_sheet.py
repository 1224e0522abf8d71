"""Render a rig on several frames at once, as a strip."""

from contextlib import ExitStack
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..character.armature import skinned_meshes
from ..keyframes.bulk import gather
from ..motion.arrays import Array

KEY_COLOUR, BETWEEN_COLOUR, FLOOR_COLOUR = (0.9, 0.4, 0.1, 1), (0.42, 0.55, 0.7, 1), (1, 1, 1, 1)


def strip(
    rig: bpy.types.Object,
    frames: list[float],
    keys: list[float],
    view: Array,
    spread: float,
    size: tuple[int, int],
    work: Path,
) -> Array:
    """Pixels (rows, columns, 4), bottom row first, of the rig's skin on `frames`, with those among `keys` marked.

    The camera looks along `view`. Each frame stands `spread` body heights further right than the one before.
    """
    source, was = bpy.context.scene, bpy.context.scene.frame_current
    look = Vector(view).normalized()
    turn = look.to_track_quat("-Z", "Y").to_matrix()
    with ExitStack() as stack:
        scene = bpy.data.scenes.new("Strip")
        made: list[bpy.types.ID] = [scene]
        stack.callback(bpy.data.batch_remove, made)
        stack.callback(source.frame_set, was)

        def place(data: bpy.types.ID, colour: tuple[float, ...]) -> bpy.types.Object:
            obj = bpy.data.objects.new("Strip", data)
            obj.color = colour
            scene.collection.objects.link(obj)
            made.extend([data, obj])
            return obj

        ghosts = []
        for number, frame in enumerate(frames):
            source.frame_set(int(frame // 1), subframe=frame % 1)
            for skin in skinned_meshes(rig):
                posed = skin.evaluated_get(bpy.context.evaluated_depsgraph_get())
                mesh = bpy.data.meshes.new_from_object(posed)
                mesh.transform(posed.matrix_world)
                ghosts.append(
                    (
                        number,
                        place(mesh, KEY_COLOUR if frame in keys else BETWEEN_COLOUR),
                        gather(mesh.vertices, "co", 3),
                    )
                )
        first = np.concatenate([points for number, _, points in ghosts if number == 0])
        tall, floor = float(np.ptp(first[:, 2])), float(first[:, 2].min())
        right = np.array(turn)[:, 0]
        for number, ghost, points in ghosts:
            ghost.location = shift = right * number * spread * tall
            points += shift
        seen = np.concatenate([points for *_, points in ghosts]) @ np.array(turn)
        middle, extent = (seen.min(0) + seen.max(0)) / 2, np.ptp(seen, axis=0)
        span = float(max(extent[0] + 0.2 * tall, (extent[1] + 0.2 * tall) * size[0] / size[1]))

        ground = bpy.data.meshes.new("Strip")
        centre = np.array(turn) @ middle
        depth, under = np.cross([0, 0, 1], right), np.array([centre[0], centre[1], floor])
        corners = [under + right * x * span + depth * y * tall for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
        ground.from_pydata(corners, [], [(0, 1, 2, 3)])
        place(ground, FLOOR_COLOUR)
        camera = bpy.data.cameras.new("Strip")
        camera.type, camera.ortho_scale, camera.clip_start, camera.clip_end = "ORTHO", span, 0.01 * span, 10 * span
        scene.camera = place(camera, FLOOR_COLOUR)
        scene.camera.matrix_world = Matrix.Translation(Vector(centre) - look * 4 * span) @ turn.to_4x4()
        scene.render.engine = "BLENDER_WORKBENCH"
        scene.display.shading.color_type, scene.display.shading.show_shadows = "OBJECT", True
        scene.display.shading.shadow_intensity, scene.display.render_aa = 0.3, "5"
        scene.display.light_direction = (0.3, 0.3, 0.9)
        scene.world = bpy.data.worlds.new("Strip")
        scene.world.color = (0.5, 0.5, 0.5)
        made.append(scene.world)
        scene.view_settings.view_transform, scene.view_settings.exposure = "Standard", 0.9
        scene.render.resolution_x, scene.render.resolution_y = size
        scene.render.filepath = str(work / "strip.png")
        bpy.ops.render.render(write_still=True, scene=scene.name)
        image = bpy.data.images.load(scene.render.filepath)
        made.append(image)
        pixels = np.empty((size[1], size[0], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        return pixels


def save(rows: list[Array], path: Path) -> None:
    """Strips one under the other, as a PNG."""
    pixels = np.concatenate(rows[::-1])
    image = bpy.data.images.new("Strip", pixels.shape[1], pixels.shape[0])
    try:
        image.pixels.foreach_set(pixels.ravel())
        image.filepath_raw, image.file_format = str(path), "PNG"
        image.save()
    finally:
        bpy.data.images.remove(image)
