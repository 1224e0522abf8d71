"""What a ragdoll meets besides its colliders: the set, and the other characters that are selected."""

from itertools import product

import bpy
import numpy as np

from ...character import bone_map
from ...character.armature import skinned_meshes
from ...character.evaluator import stand_in
from ...character.space import MotionSpace, motion_space
from ...motion.arrays import Array, Z, norm
from ...motion.errors import FootfallError
from ...motion.skeleton import Clip
from ...ragdoll.simulator.colliders import Collider
from .. import sets
from ..convex import Mesh
from .colliders import REACH, Prop

MOST_CHARACTERS = 8
SMALLEST = 0.1  # standard metres across, under which a part of a character, such as a finger, is left out
_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_TRIANGLES = np.concatenate([_SIDES[:, :3], _SIDES[:, [0, 2, 3]]])


def the_set(
    rig: bpy.types.Object, space: MotionSpace, collection: str, left_out: set[bpy.types.Object], source: Clip
) -> list[Prop]:
    """The generators' set, as far as a body that follows `source` could reach it."""
    way = source.root[:: 1 + len(source) // 2000]
    found = sets.read(rig, space, collection, left_out, way, np.array([way[0], way[0] - 0.3 * Z]))
    near = (each for each in found if norm(way - way.clip(*each.bounds)).min() < REACH)
    return [Prop(Collider(each.name, []), Mesh(each.vertices, each.triangles), False, is_chosen=False) for each in near]


def characters(rig: bpy.types.Object, scene: bpy.types.Scene, space: MotionSpace, frames: Array) -> list[Prop]:
    """A collider for each part of each one that has a skin. It moves as that character is animated."""
    selected = (each for each in bpy.context.view_layer.objects.selected if each.type == "ARMATURE" and each != rig)
    others = [each for each in selected if skinned_meshes(each) and not each.footfall.proxy.rig]
    if len(others) > MOST_CHARACTERS:
        raise FootfallError(
            f"{len(others)} other characters are selected, and the ragdoll meets at most {MOST_CHARACTERS}. "
            "Select only those that it comes near."
        )
    return [part for each in sorted(others, key=lambda each: each.name) for part in _parts(each, scene, space, frames)]


def _parts(other: bpy.types.Object, scene: bpy.types.Scene, space: MotionSpace, frames: Array) -> list[Prop]:
    try:
        figure = bone_map.analyse(other).figure
    except FootfallError:  # a rigged prop is no character
        return []
    with stand_in(other, scene) as evaluator:
        sampled = evaluator.sample(frames)
    own = motion_space(figure, sampled, other.name)
    poses, mirror, parts = own.read(sampled).poses, own.mirror * space.mirror, []
    places = space.from_world(own.to_world(poses.positions))
    turns, scale = poses.rotations * [1, 1, mirror[0], mirror[0]], mirror * own.metre / space.metre
    for shape in own.figure.body.volume:
        if not shape.loose and 2 * norm(shape.box[1]) > SMALLEST and shape.box[1].min() > 0.005:
            collider = Collider(other.name, [shape.corners * scale], places[:, shape.joint], turns[:, shape.joint])
            box = Mesh(shape.box[0] * scale + _CORNERS * shape.box[1] * np.abs(scale), _TRIANGLES)
            parts.append(Prop(collider, box, False, is_chosen=False))
    return parts
