"""Read the set: the meshes near a shot that keep still, and the other characters that are selected."""

from collections.abc import Iterator
from functools import partial

import bpy
import numpy as np

from ..character import bone_map
from ..character.evaluator import stand_in
from ..character.space import MotionSpace
from ..keyframes import fcurves
from ..keyframes.bulk import gather
from ..motion import quat
from ..motion.arrays import Array, interpolate, norm
from ..motion.errors import FootfallError
from ..motion.obstacles import Obstacle, Passer, Solids, Surface
from . import convex, lookup
from .physics import colliders

WITHIN = 8.0  # standard metres from the shot's places, beyond which a mesh is not read
MOST_TRIANGLES = 10_000_000
SOLID_WITHIN = 1.5  # standard metres from the body's way
MOST_DETAIL = 4_000  # triangles of one mesh that are cut into solids as they are
PASSER_EVERY = 5  # frames
_TRANSFORMS = ("location", "rotation", "scale", "delta_")


def keeps_still(obj: bpy.types.Object | None) -> bool:
    if obj is None:
        return True
    animation = obj.animation_data
    is_keyed = animation and (
        animation.nla_tracks or any(path.startswith(_TRANSFORMS) for path, _ in fcurves.fcurves(obj))
    )
    is_deformed = obj.parent_type == "BONE" or any(each.type == "ARMATURE" for each in obj.modifiers)
    is_thrown = obj.rigid_body and obj.rigid_body.type == "ACTIVE"
    return not (is_keyed or is_deformed or is_thrown or any(each.enabled for each in obj.constraints)) and keeps_still(
        obj.parent
    )


def surface(name: str, mesh: bpy.types.Mesh, matrix: Array, space: MotionSpace) -> Surface:
    vertices = space.from_world(gather(mesh.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3])
    triangles = gather(mesh.loop_triangles, "vertices", 3, dtype=np.int32)
    is_mirrored = np.linalg.det(matrix[:3, :3]) * space.mirror[0] < 0
    return Surface(name, vertices, triangles[:, ::-1] if is_mirrored else triangles)


def read(
    rig: bpy.types.Object,
    space: MotionSpace,
    collection: str,
    left_out: set[bpy.types.Object],
    places: Array,
    inside: Array,
) -> list[Obstacle]:
    """The obstacles round `places`. A mesh that holds one of the points `inside`, such as a sky dome, is none."""
    members = None
    if collection:
        if (found := lookup.find(bpy.data.collections, collection)) is None:
            raise FootfallError(f'There is no collection called "{collection}". Choose the one that holds the set.')
        members = set(colliders.members(found, rig))
    low, high, obstacles, count = places.min(0) - WITHIN, places.max(0) + WITHIN, [], 0
    left_out = left_out | {rig, *rig.children_recursive}
    for owner, obj, matrix in _meshes(members):
        matrix = space.parked(matrix)
        box = space.from_world(np.array(obj.bound_box) @ matrix[:3, :3].T + matrix[:3, 3])
        if owner in left_out or not ((box.min(0) < high) & (box.max(0) > low)).all() or not len(obj.data.polygons):
            continue
        if members is None and (owner.hide_render or not _rides_with(owner, rig, space)):
            continue
        if (count := count + len(obj.data.loops) - 2 * len(obj.data.polygons)) > MOST_TRIANGLES:
            raise FootfallError(
                f"The set near the shot has over {MOST_TRIANGLES:,} triangles. "
                "Choose a collection of simpler meshes as the Set."
            )
        own = surface(owner.name, obj.data, matrix, space)
        if np.isfinite(own.bounds).all() and not any(
            _holds(own, point) for point in inside if own.touches(point, point)
        ):
            turn = quat.from_matrix(
                space.mirror[:, None] * matrix[:3, :3] * [np.sign(np.linalg.det(matrix)) * space.mirror[0], 1, 1]
            )
            obstacles.append(Obstacle(own.name, own.vertices, own.triangles, partial(_solids, own, turn)))
    return sorted(obstacles, key=lambda each: (each.name, *each.bounds[0]))


def _rides_with(obj: bpy.types.Object, rig: bpy.types.Object, space: MotionSpace) -> bool:
    """On a vehicle, the set is what keeps still on that."""
    if space.vehicle is None:
        return keeps_still(obj)
    return obj.parent == rig.parent and obj.parent_type != "BONE" and not (obj.animation_data or obj.constraints)


def _meshes(members: set[bpy.types.Object] | None) -> Iterator[tuple[bpy.types.Object, bpy.types.Object, Array]]:
    """Each visible mesh or instance: its owner, itself as evaluated, and its matrix. `members` may be hidden."""
    seen = set()
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.object.type == "MESH":
            seen.add(owner := (instance.parent if instance.is_instance else instance.object).original)
            if owner.visible_get() if members is None else owner in members:
                yield owner, instance.object, np.array(instance.matrix_world)
    for hidden in (each for each in (members or set()) - seen if each.type == "MESH"):
        yield hidden, hidden, np.array(hidden.matrix_world if hidden.parent else hidden.matrix_basis)


def _holds(own: Surface, point: Array) -> bool:
    return abs(convex.Mesh(own.vertices, own.triangles).winding(point)) > 0.45


def _solids(own: Surface, turn: Array, way: Array) -> Solids:
    mesh = convex.Mesh(own.vertices, own.triangles)
    if len(mesh.triangles) > MOST_DETAIL:
        mesh = convex.coarser(mesh, max(0.02, float(np.sqrt(2 * norm(mesh.areas).sum() / MOST_DETAIL))))
    return Solids.around(convex.solids(mesh, way, SOLID_WITHIN)[0] if len(mesh.triangles) else [], turn)


def passer(obj: bpy.types.Object, scene: bpy.types.Scene, space: MotionSpace, frames: Array) -> Passer | None:
    """Where another character's hips are on these scene frames. None if it is no character."""
    try:
        hips = int(bone_map.analyse(obj).figure.bones[0])
    except FootfallError:
        return None
    seen = np.unique(np.append(frames[::PASSER_EVERY], frames[-1]))
    return Passer(obj.name, interpolate(seen, bone_places(obj, scene, space, seen, hips), frames))


def bone_places(
    obj: bpy.types.Object,
    scene: bpy.types.Scene,
    space: MotionSpace,
    frames: Array,
    bone: int,
    offset: Array | float = 0.0,
) -> Array:
    """Where another armature's bone is in this motion space. `offset` is in that armature's own space."""
    with stand_in(obj, scene) as evaluator:
        sampled = evaluator.sample(frames)
    world, own = space.parked(sampled.world, frames), sampled.rig.poses.positions[:, bone] + offset
    return space.from_world(np.einsum("fij,fj->fi", world[:, :3, :3], own) + world[:, :3, 3])
