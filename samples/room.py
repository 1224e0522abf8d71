"""A furnished room, and a shot in it: walk in, take a mug, sit down, and leave by the door."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..character import bone_map
from ..character.space import as_shown
from ..motion.arrays import Array, Z
from ..motion.stances import pose, stand
from ..planning.reaching.smart_objects import SHIPPED
from ..scene import beats, proxy_objects, smart_objects
from . import mannequin
from .demo_scene import key_poses

SECONDS = {"PICK_UP": 3.7, "SIT": 8.7, "OPEN": 13.8, "LEAVE": 16.6}
WOOD, PLASTER, CHINA = (0.5, 0.33, 0.2, 1), (0.8, 0.78, 0.72, 1), (0.15, 0.45, 0.8, 1)
_FACES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])

Box = tuple[tuple[float, float, float], tuple[float, float, float]]  # its low and high corners


@dataclass(frozen=True)
class Layout:
    """In standard metres, for a character that starts at the origin and faces -Y."""

    table: tuple[float, float] = (0.0, -2.2)
    table_size: tuple[float, float, float] = (0.6, 0.4, 0.75)  # half its length and width, and its height
    mug: tuple[float, float] = (0.46, 0.12)  # from the table's middle
    chair: tuple[float, float] = (0.5, -4.2)
    chair_heading: float = np.pi
    seat: float = 0.45
    door: tuple[float, float] = (-1.7, -3.7)  # the middle of the doorway, in a wall that runs along Y
    doorway: tuple[float, float] = (0.95, 2.1)  # its width and height
    cupboards: tuple[tuple[float, float], ...] = ((-1.3, -1.2),)


def boxes(
    name: str, place: tuple[float, ...], parts: list[Box], metre: float, colour: tuple[float, ...]
) -> bpy.types.Object:
    corners = [(box[i][0], box[j][1], box[k][2]) for box in parts for i, j, k in np.ndindex(2, 2, 2)]
    faces = np.concatenate([_FACES + 8 * number for number in range(len(parts))])
    return _added(name, np.array(place) * metre, np.array(corners) * metre, faces.tolist(), colour)


def turned_shape(name: str, place: Array, profile: list[tuple[float, float]], metre: float) -> bpy.types.Object:
    """A round thing, from its radius at each height."""
    angles, count = np.linspace(0, 2 * np.pi, 24, endpoint=False), len(profile)
    rings = np.array([(radius * np.cos(angle), radius * np.sin(angle), z) for radius, z in profile for angle in angles])
    grid = np.arange(24 * count).reshape(count, 24)
    beside = np.roll(grid, -1, 1)
    sides = np.stack([grid[:-1], beside[:-1], beside[1:], grid[1:]], -1).reshape(-1, 4).tolist()
    return _added(name, place * metre, rings * metre, [*sides, grid[0, ::-1].tolist(), grid[-1].tolist()], CHINA)


def _added(name: str, place: Array, vertices: Array, faces: list, colour: tuple[float, ...]) -> bpy.types.Object:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(vertices.tolist(), [], faces)
    obj = bpy.data.objects.new(name, mesh)
    obj.location, obj.color = place, colour
    bpy.context.scene.collection.objects.link(obj)
    return obj


def _on_legs(wide: float, deep: float, top: float) -> list[Box]:
    feet = [(x * (wide - 0.04), y * (deep - 0.04)) for x in (-1, 1) for y in (-1, 1)]
    legs: list[Box] = [((x - 0.025, y - 0.025, 0), (x + 0.025, y + 0.025, top - 0.06)) for x, y in feet]
    return [((-wide, -deep, top - 0.06), (wide, deep, top)), *legs]


def furnish(layout: Layout, metre: float) -> dict[str, bpy.types.Object]:
    (x, y), half, high = layout.door, layout.doorway[0] / 2, layout.doorway[1]
    wall: list[Box] = [
        ((-0.05, -6.5 - y, 0), (0.05, -half, high + 0.2)),
        ((-0.05, half, 0), (0.05, 1 - y, high + 0.2)),
        ((-0.05, -half, high), (0.05, half, high + 0.2)),
    ]
    back: Box = ((-0.22, 0.19, layout.seat), (0.22, 0.25, layout.seat + 0.45))
    on_table = np.append(np.add(layout.table, layout.mug), layout.table_size[2])
    found = {
        "Table": boxes("Table", (*layout.table, 0), _on_legs(*layout.table_size), metre, WOOD),
        "Mug": turned_shape("Mug", on_table, [(0.038, 0), (0.042, 0.105), (0.037, 0.105), (0.034, 0.01)], metre),
        "Chair": boxes("Chair", (*layout.chair, 0), [*_on_legs(0.22, 0.22, layout.seat), back], metre, WOOD),
        "Wall": boxes("Wall", (x, y, 0), wall, metre, PLASTER),
        "Door": boxes(
            "Door", (x, y - half + 0.02, 0), [((-0.028, 0, 0.01), (0.028, 2 * half - 0.04, high - 0.02))], metre, WOOD
        ),
    }
    found["Chair"].rotation_euler.z = layout.chair_heading
    for place in layout.cupboards:
        cupboard = boxes("Cupboard", (*place, 0), [((-0.25, -0.4, 0), (0.25, 0.4, 1.1))], metre, WOOD)
        found[cupboard.name] = cupboard
    return found


def demo(context: bpy.types.Context) -> bpy.types.Object:
    rig = mannequin.add(context, has_fingers=True)
    add(rig, context.scene)
    return rig


def add(rig: bpy.types.Object, scene: bpy.types.Scene, layout: Layout = Layout()) -> dict[str, bpy.types.Object]:
    """The room round a rig that stands at the origin, with one key pose and four beats."""
    space = as_shown(rig, bone_map.analyse(rig).figure)[0]
    frames = {
        name: scene.frame_start + round(each * scene.render.fps / scene.render.fps_base)
        for name, each in SECONDS.items()
    }
    key_poses(rig, scene, [scene.frame_start], pose([stand()]))
    scene.frame_end = frames["LEAVE"]
    scene.frame_set(scene.frame_start)
    found = furnish(layout, space.metre)
    bpy.context.view_layer.update()
    beats.add_handling(rig, scene, "PICK_UP", found["Mug"], frames["PICK_UP"], "AUTO", None)
    smart_objects.attach(rig, scene, found["Chair"], SHIPPED["SIT"], frames["SIT"])
    beats.add_handling(rig, scene, "OPEN", found["Door"], frames["OPEN"], "AUTO", None)
    hips = space.read(proxy_objects.space_on_frame(rig, scene, scene.frame_start)[1]).root[0, 2] * Z
    outside = space.to_world(np.array([layout.door[0] - 1.2, layout.door[1] + 0.1, 0]) + hips)
    leaving = proxy_objects.add(rig, scene, "HIPS", frames["LEAVE"], outside)
    leaving.name, leaving.footfall.proxy.tolerance = "Leave", 0.05 * space.metre
    beats.sync_markers(scene)
    return found
