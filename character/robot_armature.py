"""Make a robot's armature and its skin."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..motion.arrays import Array, X, Y, Z, cross, norm, reject, unit
from ..robots import stand_ins
from ..robots.anatomy import Anatomy, tip
from ..robots.description import Joint, Surface
from . import robot

# Standard metres between a joint's centre and its link's pivot, within which the link's own bone stands for the joint.
NEAR = {"hips": 0.2, "chest": 0.03, "head": 0.05, "forearm": 0.02, "hand": 0.08, "shin": 0.02, "foot": 0.04}
NEAREST, SHORTEST = 0.005, 0.04


@dataclass
class _Bone:
    name: str
    parent: int
    head: Array
    along: Array
    axis: Array
    joint: Joint | None = None


def _bones(anatomy: Anatomy) -> tuple[list[_Bone], dict[str, int], list[int]]:
    """A bone for each link, and then one for each joint of the body that lies away from its link's pivot.

    Gives the bone of each role as well, and the one that carries each link's skin.
    """
    links, scale = anatomy.robot.links, anatomy.scale
    bones = [_Bone(links[0].name, -1, links[0].pivot, 4 * SHORTEST * scale * Y, X)]
    for number, own in list(enumerate(links))[1:]:
        ends = [links[each].pivot for each in anatomy.robot.children(number)] or [tip(anatomy.robot, number)]
        along = reject(np.mean(ends, 0) - own.pivot, own.axis)
        if norm(along) < SHORTEST * scale:
            along = SHORTEST * scale * unit(reject(-Z if abs(own.axis[2]) < 0.7 else -Y, own.axis))
        bones.append(_Bone(own.name, own.parent, own.pivot, along, own.axis, own.joint))
    roles, carriers = dict[str, int](), list(range(len(links)))
    for role, (link, centre) in anatomy.joints.items():
        is_first = link not in (anatomy.joints[each][0] for each in roles)
        if is_first and norm(centre - links[link].pivot) < NEAR.get(role.partition(".")[0], NEAREST) * scale:
            roles[role] = link
            continue
        roles[role] = len(bones)
        bones.append(_Bone(role, carriers[link], centre, SHORTEST * scale * Z, X))
        if is_first:
            carriers[link] = roles[role]
    return bones, roles, carriers


def _hinge(posed: bpy.types.PoseBone, joint: Joint) -> None:
    """Let the bone turn about X only, and within its limits."""
    posed.rotation_mode, posed.lock_rotation = "XYZ", (False, True, True)
    posed.lock_ik_y = posed.lock_ik_z = True
    limit = posed.constraints.new("LIMIT_ROTATION")
    limit.name, limit.owner_space, limit.use_transform_limit = "Hinge", "LOCAL", True
    limit.use_limit_y = limit.use_limit_z = True
    if joint.high - joint.low < 2 * np.pi:
        limit.use_limit_x, limit.min_x, limit.max_x = True, joint.low, joint.high
        posed.use_ik_limit_x, posed.ik_min_x, posed.ik_max_x = True, joint.low, joint.high
    posed.rotation_euler.x = np.clip(0, joint.low, joint.high)


def _skin(obj: bpy.types.Object, parts: list[tuple[str, Surface]], size: float) -> bpy.types.Object:
    """One mesh, each of whose parts is weighted wholly to a bone."""
    mesh = bpy.data.meshes.new(f"{obj.name} Body")
    starts = np.cumsum([0, *(len(each.points) for _, each in parts)]).tolist()
    corners = np.concatenate([each.triangles + start for (_, each), start in zip(parts, starts)]).astype(np.int32)
    mesh.vertices.add(starts[-1])
    mesh.loops.add(corners.size)
    mesh.polygons.add(len(corners))
    mesh.vertices.foreach_set("co", (np.concatenate([each.points for _, each in parts]) * size).astype("f4").ravel())
    mesh.loops.foreach_set("vertex_index", corners.ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, corners.size, 3, dtype=np.int32))
    colours = list(dict.fromkeys(each.colour for _, each in parts))
    for colour in colours:
        material = bpy.data.materials.new(obj.name)
        material.diffuse_color = colour
        mesh.materials.append(material)
    slots = np.repeat([colours.index(each.colour) for _, each in parts], [len(each.triangles) for _, each in parts])
    mesh.polygons.foreach_set("material_index", slots.astype(np.int32))
    mesh.shade_flat()
    mesh.update(calc_edges=True)
    skin = bpy.data.objects.new(mesh.name, mesh)
    skin.parent, skin.modifiers.new("Armature", "ARMATURE").object = obj, obj
    for (name, _), start, stop in zip(parts, starts, starts[1:]):
        (skin.vertex_groups.get(name) or skin.vertex_groups.new(name=name)).add(range(start, stop), 1.0, "REPLACE")
    return skin


def add(context: bpy.types.Context, anatomy: Anatomy) -> bpy.types.Object:
    """Add it to the scene at its true size, selected and active, and return its armature."""
    (bones, roles, carriers), units = _bones(anatomy), context.scene.unit_settings
    size = 1.0 if units.system == "NONE" else 1 / units.scale_length
    parts = [(link, each) for link, own in enumerate(stand_ins.surfaces(anatomy)) for each in own]
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in context.selected_objects:
        other.select_set(False)
    obj = bpy.data.objects.new(anatomy.robot.name, bpy.data.armatures.new(anatomy.robot.name))
    context.scene.collection.objects.link(obj)
    context.view_layer.objects.active = obj
    obj.select_set(True)
    obj.show_in_front, obj.data.display_type = True, "STICK"

    bpy.ops.object.mode_set(mode="EDIT")
    made = [obj.data.edit_bones.new(each.name) for each in bones]
    links, centres = obj.data.collections.new("Hinges"), obj.data.collections.new("Joint Centres")
    for number, (edited, bone) in enumerate(zip(made, bones)):
        edited.head, edited.tail = bone.head * size, (bone.head + bone.along) * size
        edited.align_roll(cross(bone.axis, unit(bone.along)))
        parent = carriers[bone.parent] if number < len(carriers) else bone.parent
        edited.parent = made[parent] if number else None
        (links if number < len(carriers) else centres).assign(edited)
    names = [each.name for each in made]  # Blender shortens long ones, and numbers those that clash
    bpy.ops.object.mode_set(mode="OBJECT")
    obj.data.collections["Joint Centres"].is_visible = False
    for number, (name, bone) in enumerate(zip(names, bones)):
        posed = obj.pose.bones[name]
        posed.lock_scale, posed.lock_location, posed.lock_rotation = [True] * 3, [number > 0] * 3, [number > 0] * 3
        if bone.joint:
            _hinge(posed, bone.joint)

    hinges = {number: each.joint for number, each in enumerate(bones) if each.joint}
    heads, source = np.array([each.head for each in bones]), anatomy.robot
    robot.store(obj, robot.Record(names, heads, hinges, source.sliders, roles, source.root_rotation))
    if parts:
        context.scene.collection.objects.link(_skin(obj, [(names[carriers[link]], each) for link, each in parts], size))
    context.view_layer.update()
    return obj
