"""Measure a baked character on its own skin, as Blender deforms it: where it cuts itself, and goes under the floor."""

from collections.abc import Iterable
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ..character import bone_map
from ..character.armature import skinned_meshes
from ..keyframes.bulk import gather
from ..motion.arrays import Array
from .measure import track

HANDS, ARMS = ("forearm", "hand"), ("upper_arm", "forearm", "hand")


@dataclass(frozen=True)
class SkinMeasures:
    cuts: float  # share of the frames on which a forearm or hand crosses the trunk, head or legs
    under: float  # cm that the lowest skin goes below the floor, beyond what it does at rest


class Skin:
    """The meshes that a rig deforms, at the standard size over a floor at zero."""

    def __init__(self, rig: bpy.types.Object) -> None:
        self.rig, self.meshes, self.space = rig, skinned_meshes(rig), track(rig, 1, 1).space
        roles = {bone: role.partition(".")[0] for role, bone in bone_map.analyse(rig).mapping.roles.items()}

        def role_of(name: str) -> str:
            bone = rig.data.bones.get(name)
            line = [bone, *bone.parent_recursive] if bone else []
            return next((roles[each.name] for each in line if each.name in roles), "hips")

        owners: list[str] = []
        faces = []
        for mesh in self.meshes:
            groups = [role_of(group.name) for group in mesh.vertex_groups]
            faces.append(gather(mesh.data.loop_triangles, "vertices", 3, dtype=np.int32) + len(owners))
            strongest = (max(each.groups, key=lambda group: group.weight, default=None) for each in mesh.data.vertices)
            owners += [groups[each.group] if each else "hips" for each in strongest]
        triangles = np.concatenate(faces)
        corners = np.array(owners)[triangles]
        self._sides = triangles[np.isin(corners, HANDS).all(1)], triangles[~np.isin(corners, ARMS).any(1)]

    def points(self) -> Array:
        found = []
        for mesh in (each.evaluated_get(bpy.context.evaluated_depsgraph_get()) for each in self.meshes):
            world = np.array(mesh.matrix_world)
            found.append(gather(mesh.data.vertices, "co", 3) @ world[:3, :3].T + world[:3, 3])
        return self.space.from_world(np.concatenate(found))

    def is_cut(self, points: Array) -> bool:
        hands, body = (points[each] for each in self._sides)
        if not len(hands):
            return False
        # Only the body's triangles that are near a hand go into the tree, which takes most of the time.
        near = ((body.max(1) > hands.min((0, 1))) & (body.min(1) < hands.max((0, 1)))).all(1)
        first, second = (
            BVHTree.FromPolygons(each.reshape(-1, 3).tolist(), np.arange(3 * len(each)).reshape(-1, 3).tolist())
            for each in (hands, body[near])
        )
        return bool(near.any() and first.overlap(second))

    def measure(self, frames: Iterable[int]) -> SkinMeasures:
        cuts, lowest = [], []
        for frame in frames:
            bpy.context.scene.frame_set(frame)
            points = self.points()
            cuts.append(self.is_cut(points) and not self.space.figure.body.is_animal)
            lowest.append(points[:, 2].min())
        return SkinMeasures(float(np.mean(cuts)), 100 * max(-min(lowest), 0.0))
