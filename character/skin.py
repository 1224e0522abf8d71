"""Read a rig's skin, fit its volume once, and keep that until the rig or its meshes change."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..keyframes.bulk import gather
from ..motion.arrays import Array, norm
from ..motion.volume import Shape
from ..retarget.figure import Figure
from ..retarget.mapping import volume
from .armature import skinned_meshes
from .bone_map import CACHED_RIGS, MappedRig

CELL = 0.008  # standard metres; of the vertices in one such cube, only one is read
MOST_VERTICES = 40_000  # of one mesh; beyond this the cubes grow
LONG_EDGE = 0.04  # points are added along longer edges, so that a low-polygon limb has a middle
MOST_EDGES = 5_000
SAMPLED_WEIGHTS = 100  # vertices of a mesh whose weights are looked at to notice an edit


@dataclass(frozen=True, eq=False)
class FittedSkin:
    shapes: tuple[Shape, ...]
    unweighted: tuple[str, ...]  # meshes that have the rig in an Armature modifier, and no weights for its bones


_cache: dict[tuple, FittedSkin] = {}


def fitted(obj: bpy.types.Object, mapped: MappedRig) -> FittedSkin:
    """The volume of the rig's skin, as fitted, without the animator's changes."""
    skins, pieces = _shown(skinned_meshes(obj)), _shown(_bone_children(obj))
    key = (mapped.fingerprint, mapped.figure.bones.tobytes(), *(_digest(obj, each) for each in (*skins, *pieces)))
    if key not in _cache:
        if len(_cache) >= CACHED_RIGS:
            _cache.clear()
        _cache[key] = _fit(obj, mapped, skins, pieces)
    return _cache[key]


def with_volume(figure: Figure, obj: bpy.types.Object, mapped: MappedRig) -> Figure:
    """The figure with the volume of the rig's skin, as the animator has scaled it and switched its parts off."""
    body, changes = replace(figure.body, skin=fitted(obj, mapped).shapes or None), obj.footfall.body_parts
    if any(each.scale != 1 or not each.enabled for each in changes):
        own = ((shape, changes.get(shape.name)) for shape in body.volume)
        shapes = (shape.scaled(part.scale) if part else shape for shape, part in own if not part or part.enabled)
        body = replace(body, skin=tuple(shapes))
    return replace(figure, body=body)


def list_parts(obj: bpy.types.Object, mapped: MappedRig) -> int:
    """Give the rig an entry for each part of its volume, keeping the animator's changes. Gives how many there are."""
    shapes, parts = fitted(obj, mapped).shapes or mapped.figure.body.volume, obj.footfall.body_parts
    names = list(dict.fromkeys(each.name for each in shapes))
    for number in reversed([number for number, each in enumerate(parts) if each.name not in names]):
        parts.remove(number)
    for name in (each for each in names if each not in parts):
        parts.add().name = name
    return len(names)


def _shown(meshes: list[bpy.types.Object]) -> list[bpy.types.Object]:
    """Leave out cages, other outfits and levels of detail, which do not render."""
    return [each for each in meshes if not each.hide_render] or meshes


def _bone_children(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Meshes that ride on one bone: a robot's limbs, or props."""
    on_bones = (each for each in obj.children if each.type == "MESH" and each.parent_type == "BONE")
    return [each for each in on_bones if each.parent_bone in obj.data.bones and len(each.data.vertices)]


def _in_rig(obj: bpy.types.Object, mesh: bpy.types.Object) -> Array:
    """From a mesh's space to the rig's, at rest."""
    if mesh.parent != obj:
        return np.array(obj.matrix_world.inverted_safe() @ mesh.matrix_world)
    above = np.eye(4)
    if mesh.parent_type == "BONE" and (bone := obj.data.bones.get(mesh.parent_bone)):
        above = np.array(bone.matrix_local)
        above[:3, 3] = bone.tail_local
    return above @ np.array(mesh.matrix_parent_inverse @ mesh.matrix_basis)


def _digest(obj: bpy.types.Object, mesh: bpy.types.Object) -> bytes:
    vertices, keys = mesh.data.vertices, mesh.data.shape_keys
    sampled = range(0, len(vertices), 1 + len(vertices) // SAMPLED_WEIGHTS)
    state = (
        [(group.group, group.weight) for vertex in sampled for group in vertices[vertex].groups],
        [(each.type, each.show_viewport) for each in mesh.modifiers],
        keys and [each.name for each in keys.key_blocks],
        (mesh.name, mesh.parent_bone, mesh.vertex_groups.keys(), _in_rig(obj, mesh).round(4).tolist()),
    )
    return hashlib.sha256(gather(vertices, "co", 3).tobytes() + repr(state).encode()).digest()


def _fit(
    obj: bpy.types.Object, mapped: MappedRig, skins: list[bpy.types.Object], pieces: list[bpy.types.Object]
) -> FittedSkin:
    figure, bones = mapped.figure, replace(mapped.bones, parents=mapped.parents)
    deforming = {bone.name: number for number, bone in enumerate(obj.data.bones) if bone.use_deform}
    read = {mesh: _points(obj, mesh, deforming, figure.scale) for mesh in skins}
    shapes: tuple[Shape, ...] = ()
    for found in (list(read.values()), [_points(obj, mesh, deforming, figure.scale) for mesh in pieces]):
        if sum(len(points) for points, _ in found):
            # A piece on a joint that already has skin is a prop, such as a sword.
            taken = {each.joint for each in shapes}
            more = volume.fit(figure, bones, *map(np.concatenate, zip(*found)))
            shapes += tuple(each for each in more if each.joint not in taken)
    return FittedSkin(shapes, tuple(mesh.name for mesh, (points, _) in read.items() if not len(points)))


@contextmanager
def _at_rest(mesh: bpy.types.Object) -> Iterator[bpy.types.Object]:
    """The mesh object with the modifiers that add geometry, such as Mirror, and none that follows the rig."""
    kept = ("MIRROR", "SOLIDIFY", "MASK", "ARRAY", "SKIN")
    if not any(each.type in kept and each.show_viewport for each in mesh.modifiers):
        yield mesh
        return
    with ExitStack() as stack:
        scene, copy = bpy.data.scenes.new(".Footfall"), mesh.copy()
        stack.callback(bpy.data.batch_remove, [copy, scene])
        for modifier in [each for each in copy.modifiers if each.type not in kept]:
            copy.modifiers.remove(modifier)
        copy.hide_viewport = False
        scene.collection.objects.link(copy)
        scene.frame_set(1)
        yield copy.evaluated_get(scene.view_layers[0].depsgraph)


def _points(
    obj: bpy.types.Object, mesh: bpy.types.Object, deforming: dict[str, int], scale: float
) -> tuple[Array, Array]:
    """Evenly spread points of a mesh at rest, in the rig's space, and the bone that weighs most on each."""
    matrix = _in_rig(obj, mesh)
    with _at_rest(mesh) as source:
        vertices = source.data.vertices
        points = gather(vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
        edges = gather(source.data.edges, "vertices", 2, dtype=np.int32)
        usable = np.isfinite(points).all(1)
        edges = edges[usable[edges].all(1)]
        edges = edges[norm(points[edges[:, 0]] - points[edges[:, 1]]) > LONG_EDGE * scale]
        edges = edges[:: 1 + len(edges) // MOST_EDGES]
        chosen = np.union1d(_thinned(points, np.flatnonzero(usable), CELL * scale), edges)
        owners = np.full(len(points), -1)
        if mesh.parent == obj and mesh.parent_type == "BONE" and mesh.find_armature() != obj:
            owners[chosen] = obj.data.bones.find(mesh.parent_bone)
        else:
            bones = {each.index: deforming[each.name] for each in mesh.vertex_groups if each.name in deforming}
            for vertex in chosen.tolist():
                weights = [(each.weight, bones[each.group]) for each in vertices[vertex].groups if each.group in bones]
                weight, bone = max(weights, default=(0, -1))
                owners[vertex] = bone if weight else -1
    shares = np.linspace(0, 1, 7)[1:-1, None, None]
    between = (points[edges[:, 0]] * (1 - shares) + points[edges[:, 1]] * shares).reshape(-1, 3)
    nearer = owners[np.where(shares[..., 0] < 0.5, edges[:, 0], edges[:, 1])].ravel()
    points, owners = np.concatenate([points[chosen], between]), np.concatenate([owners[chosen], nearer])
    return points[owners >= 0], owners[owners >= 0]


def _thinned(points: Array, chosen: Array, cell: float) -> Array:
    """One of the `chosen` points from each cube of a grid."""
    while True:
        cubes = (points[chosen] / cell).round().clip(-(2**19), 2**19).astype(np.int64) @ [1, 2**21, 2**42]
        chosen = chosen[np.unique(cubes, return_index=True)[1]]
        if len(chosen) <= MOST_VERTICES:
            return chosen
        cell *= 1.5
