"""Footfall's own mannequin: an armature with the model skeleton's proportions, and a skinned mesh."""

import bpy
import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, norm
from ..motion.body import ANKLE_HEIGHT, HUMAN, LEG

# Each role's tail, from its head and for the left side, where no child joint marks it.
TAILS = {
    "hips": (0, 0.01, 0.12),
    "chest": (0, 0.01, 0.17),
    "head": (0, 0, 0.2),
    "hand": (0.16, 0, 0),
    "toe": (0, -0.07, 0),
}
# The rounded shapes on each bone: where each starts and ends along it, its half widths across and through, and a shift.
SHAPES: dict[str, list[tuple[float, float, float, float, tuple[float, ...]]]] = {
    "hips": [(-0.75, 1.1, 0.16, 0.11, (0, 0, 0))],
    "spine": [(-0.4, 1.4, 0.13, 0.095, (0, -0.01, 0))],
    "spine1": [(-0.4, 1.5, 0.145, 0.105, (0, -0.01, 0))],
    "chest": [(-0.35, 1.05, 0.17, 0.115, (0, -0.01, 0))],
    "neck": [(-0.2, 1.2, 0.045, 0.045, (0, 0, 0))],
    "head": [(-0.2, 1.0, 0.08, 0.095, (0, -0.015, 0)), (0.2, 0.45, 0.014, 0.02, (0, -0.105, 0))],
    "clavicle": [(0.1, 1.4, 0.05, 0.055, (0, 0, 0))],
    "upper_arm": [(-0.08, 1.08, 0.046, 0.046, (0, 0, 0))],
    "forearm": [(-0.08, 1.05, 0.036, 0.038, (0, 0, 0))],
    "hand": [(-0.05, 1.0, 0.018, 0.042, (0, 0, 0)), (0.15, 0.6, 0.013, 0.014, (0, -0.048, 0))],
    "thigh": [(-0.1, 1.08, 0.072, 0.075, (0, 0, 0))],
    "shin": [(-0.07, 1.05, 0.05, 0.054, (0, 0, 0))],
    "foot": [(-0.4, 1.12, 0.045, 0.042, (0, 0, -0.038))],
    "toe": [(-0.35, 1.0, 0.045, 0.02, (0, 0, 0))],
}
RINGS, SEGMENTS = 12, 14
# For a left hand that has fingers: each knuckle from the wrist, and the finger from there to its tip.
FINGERS = {
    "thumb": ((0.022, -0.026, -0.01), (0.07, -0.058, -0.012)),
    "index": ((0.09, -0.031, 0), (0.084, -0.004, 0)),
    "middle": ((0.094, -0.01, 0), (0.092, 0, 0)),
    "ring": ((0.09, 0.011, 0), (0.085, 0.003, 0)),
    "little": ((0.082, 0.03, 0), (0.068, 0.008, 0)),
}
PHALANGES = (0, 0.42, 0.73, 1)
PALM, FINGER = [(-0.05, 0.66, 0.017, 0.046, (0, 0, 0))], [(-0.22, 1.05, 0.009, 0.0095, (0, 0, 0))]


def _bones(has_fingers: bool) -> list[tuple[str, str, Array, Array]]:
    """Each bone's name, its parent's, its head and its tail."""
    skeleton = HUMAN.skeleton
    heads = skeleton.rest + (LEG + ANKLE_HEIGHT) * Z
    rows = []
    for joint, name in enumerate(skeleton.names):
        role, side = name.partition(".")[::2]
        mirror = np.array([-1 if side == "R" else 1, 1, 1])
        tail = heads[joint] + mirror * TAILS[role] if role in TAILS else heads[skeleton.parents.index(joint)]
        rows.append((name, skeleton.names[skeleton.parents[joint]] if joint else "", heads[joint], tail))
        for finger, (knuckle, along) in FINGERS.items() if has_fingers and role == "hand" else ():
            points = heads[joint] + mirror * (knuckle + np.outer(PHALANGES, along))
            names = [name, *(f"{finger}{number}.{side}" for number in (1, 2, 3))]
            rows += zip(names[1:], names, points, points[1:])
    return rows


def _shape(head: Array, along: Array, first: float, last: float, across: float, through: float) -> Array:
    """(rings, segments, 3): a blunt ellipsoid."""
    latitude, longitude = np.linspace(0, np.pi, RINGS)[:, None], np.linspace(0, 2 * np.pi, SEGMENTS, endpoint=False)
    width = np.abs(np.sin(latitude)) ** 0.65
    length = (first + (last - first) * (1 - np.cos(latitude)) / 2) * norm(along)
    points = np.stack(
        np.broadcast_arrays(across * width * np.cos(longitude), through * width * np.sin(longitude), length), -1
    )
    return head + quat.rotate(quat.between(Z, along), points)


def _mesh(name: str, has_fingers: bool) -> tuple[bpy.types.Mesh, dict[str, list[int]]]:
    vertices: list[list[float]] = []
    faces, groups = [], {}
    shapes = SHAPES | ({"hand": PALM} if has_fingers else {})
    for bone, _, head, tail in _bones(has_fingers):
        first = len(vertices)
        along = (tail - head) * ([1, 1, 0] if bone.startswith("foot") else 1)  # the sole is level
        for begins, ends, across, through, shift in shapes.get(bone.partition(".")[0], FINGER):
            grid = len(vertices) + np.arange(RINGS * SEGMENTS).reshape(RINGS, SEGMENTS)
            beside = np.roll(grid, -1, 1)
            faces += np.stack([grid[:-1], beside[:-1], beside[1:], grid[1:]], -1).reshape(-1, 4).tolist()
            vertices += _shape(head + shift, along, begins, ends, across, through).reshape(-1, 3).tolist()
        groups[bone] = list(range(first, len(vertices)))
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(vertices, [], faces)
    mesh.shade_smooth()
    return mesh, groups


def add(context: bpy.types.Context, name: str = "Mannequin", has_fingers: bool = False) -> bpy.types.Object:
    """Add it to the scene, selected and active, and return its armature."""
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in context.selected_objects:
        other.select_set(False)
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    context.scene.collection.objects.link(rig)
    context.view_layer.objects.active = rig
    rig.select_set(True)
    rig.show_in_front, rig.data.display_type = True, "STICK"
    bpy.ops.object.mode_set(mode="EDIT")
    for bone_name, parent, head, tail in _bones(has_fingers):
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail = head, tail
        bone.parent = rig.data.edit_bones.get(parent)
    bpy.ops.object.mode_set(mode="OBJECT")

    mesh, groups = _mesh(f"{name} Body", has_fingers)
    body = bpy.data.objects.new(mesh.name, mesh)
    context.scene.collection.objects.link(body)
    body.parent, body.color = rig, (0.85, 0.45, 0.15, 1)
    body.modifiers.new("Armature", "ARMATURE").object = rig
    for bone_name, members in groups.items():
        body.vertex_groups.new(name=bone_name).add(members, 1.0, "REPLACE")
    return rig
