"""The collision shapes as lines in the world, for the viewport."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..character import bone_map, skin
from ..character.space import as_shown
from ..motion import quat
from ..motion.arrays import Array, X, Y, Z, norm
from ..ragdoll import reference
from ..ragdoll.simulator import body, build
from ..ragdoll.simulator.build import Build
from ..retarget.figure import Figure
from ..retarget.transfer import transfer
from ..scene import convex, lookup
from ..scene.convex import Mesh
from ..scene.physics import colliders as ragdoll_colliders
from .drawing import hull_edges

ARC = np.linspace(0, np.pi, 9)[:, None]


@dataclass(frozen=True, eq=False)
class Outlines:
    """What is slow to work out, and does not change as things move."""

    figure: Figure
    build: Build
    segments: list[Array]  # the ends of lines in each one's own frame
    colliders: dict[str, Array]  # by name: the ends of lines in the object's own space


def _capsule(shape: body.Capsule) -> Array:
    start, end = np.array(shape.start, float), np.array(shape.end, float)
    arcs = [np.cos(ARC) * side + np.sin(ARC) * Z for side in (X, Y)]
    ring = np.cos(2 * ARC) * X + np.sin(2 * ARC) * Y
    length = norm(end - start) * Z
    loops = [
        np.vstack([shape.radius * arc + length, -shape.radius * arc, shape.radius * arc[:1] + length]) for arc in arcs
    ]
    loops += [shape.radius * ring, shape.radius * ring + length]
    lines = np.concatenate([np.repeat(loop, 2, 0)[1:-1] for loop in loops])
    return start + quat.rotate(quat.between(Z, end - start), lines)


def _lines(own: Build) -> list[Array]:
    """Each segment's skin, or its core if it has none."""
    skins = [
        [hull_edges(each.corners) for each in own.hulls if each.segment == number]
        for number in range(len(own.capsules))
    ]
    return [np.concatenate(skin or list(map(_capsule, core))) for skin, core in zip(skins, own.capsules)]


def signature(rig: bpy.types.Object, collection: bpy.types.Collection | None) -> tuple:
    """It changes when the outlines must be made again."""
    objects = ragdoll_colliders.members(collection, rig)
    shapes = [(each.name, each.dimensions.to_tuple(3), each.footfall_ragdoll.thrown) for each in objects]
    sizes = [len(each.data.polygons) for each in objects if each.type == "MESH"]
    return rig.name, rig.footfall.fingerprint, len(rig.data.bones), shapes, sizes


def make(rig: bpy.types.Object, collection: bpy.types.Collection | None) -> Outlines:
    mapped = bone_map.analyse(rig)
    figure = skin.with_volume(mapped.figure.without_fingers(), rig, mapped)
    ragdoll_colliders.refuse_unless_biped(rig, figure)
    metre, lines = as_shown(rig, figure)[0].metre, {}
    for obj, mesh in ragdoll_colliders.meshes(ragdoll_colliders.members(collection, rig), []).items():
        size = np.maximum(np.abs(obj.matrix_world.to_scale()), 1e-9) / metre
        mesh = Mesh(mesh.vertices * size, mesh.triangles)
        if np.isfinite(mesh.vertices).all() and not mesh.is_flat:
            thrown = obj.footfall_ragdoll.thrown or (obj.rigid_body and obj.rigid_body.type == "ACTIVE")
            pieces = [convex.hull(mesh)] if thrown else convex.solids(mesh)[0]
            lines[lookup.reference(obj)] = np.concatenate([np.zeros((0, 3)), *map(hull_edges, pieces)]) / size
    own = build.of_figure(figure)
    return Outlines(figure, own, _lines(own), lines)


def of_body(outlines: Outlines, rig: bpy.types.Object) -> Array:
    space, frames = as_shown(rig, outlines.figure)
    _, segments = reference.fit(transfer(space.read(frames), space.figure, outlines.build.figure), outlines.build)
    placed = zip(segments.positions[0], segments.rotations[0], outlines.segments)
    return space.to_world(np.concatenate([place + quat.rotate(turn, lines) for place, turn, lines in placed]))


def of_colliders(outlines: Outlines) -> Array:
    placed = [
        (np.array(lookup.find(bpy.data.objects, name).matrix_world), lines)
        for name, lines in outlines.colliders.items()
    ]
    return np.concatenate([np.zeros((0, 3)), *(lines @ matrix[:3, :3].T + matrix[:3, 3] for matrix, lines in placed)])
