"""Read the objects that the ragdoll meets."""

from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...character.armature import skinned_meshes
from ...character.space import MotionSpace
from ...keyframes.bulk import gather
from ...motion import quat
from ...motion.arrays import Array, norm
from ...motion.errors import FootfallError
from ...motion.obstacles import Surface
from ...ragdoll.simulator.colliders import Collider
from ...retarget.figure import Figure
from .. import convex, lookup
from ..convex import Mesh
from . import throws
from .throws import Throw

MAX_TRIANGLES = 500_000  # of one collider; the ground may have as many as for any other operator
MAX_GROUND_TRIANGLES = 10_000_000
MAX_MOVING = 100
REACH = 4.0  # standard metres from the character's way, within which fixed meshes take part
FASTEST_THROW = 100.0  # standard metres a second


@dataclass(frozen=True, eq=False)
class Prop:
    """A collider as it was read: in the motion space, or in its own frame if it moves."""

    collider: Collider  # a mesh has no pieces yet
    mesh: Mesh
    is_ground: bool
    throw: Throw | None = None
    is_chosen: bool = True  # it is one of the colliders or the ground, and not just in the set or selected


def refuse_unless_biped(rig: bpy.types.Object, figure: Figure) -> None:
    if (legs := len(figure.body.legs)) != 2:
        raise FootfallError(
            f'"{rig.name}" has {legs} legs, and the ragdoll is a human body. Use it on a two-legged rig.'
        )


def find(name: str) -> bpy.types.Collection:
    if (found := lookup.find(bpy.data.collections, name)) is None:
        remedy = (
            "Put that object in a collection" if name in bpy.data.objects else "Choose the one that holds the colliders"
        )
        raise FootfallError(f'There is no collection called "{name}". {remedy}.')
    return found


def members(source: Any, rig: bpy.types.Object) -> list[bpy.types.Object]:
    """Of an object, a collection or None. The character's own meshes, and what it carries, are left out."""
    found = source.all_objects if isinstance(source, bpy.types.Collection) else [source] if source else []
    own = {rig, *skinned_meshes(rig), *rig.children_recursive}
    return sorted((each for each in found if each not in own), key=lambda each: each.name)


def meshes(objects: list[bpy.types.Object], ground: list[bpy.types.Object]) -> dict[bpy.types.Object, Mesh]:
    """In each object's own space, as the viewport shows it now. Objects that have no surface are left out."""
    parts: dict[bpy.types.Object, list[tuple[Array, Array]]] = {each: [] for each in objects}

    def add(owner: bpy.types.Object, mesh: bpy.types.Mesh, matrix: Array) -> None:
        most = MAX_GROUND_TRIANGLES if owner in ground else MAX_TRIANGLES
        if (count := sum(len(each) for _, each in parts[owner]) + len(mesh.loops) - 2 * len(mesh.polygons)) > most:
            raise FootfallError(
                f'The collider "{owner.name}" has {count:,} triangles on frame {bpy.context.scene.frame_current}, '
                f"and the limit is {most:,}. Use a simpler copy of it."
            )
        triangles = gather(mesh.loop_triangles, "vertices", 3, dtype=np.int32) + sum(
            len(each) for each, _ in parts[owner]
        )
        parts[owner].append((gather(mesh.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3], triangles))

    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = instance.parent if instance.is_instance else instance.object
        if owner.original in parts and instance.object.type == "MESH":
            inside = np.linalg.pinv(np.array(owner.matrix_world)) @ np.array(instance.matrix_world)
            add(owner.original, instance.object.data, inside if instance.is_instance else np.eye(4))
    for hidden in (each for each in objects if each.type == "MESH" and not parts[each]):  # not evaluated
        add(hidden, hidden.data, np.eye(4))
    return {owner: Mesh(*(np.concatenate(each) for each in zip(*own))) for owner, own in parts.items() if own}


def _prop(
    obj: bpy.types.Object, mesh: Mesh, matrices: Array, space: MotionSpace, steps: Array, throw: Throw | None
) -> Prop:
    linear = space.mirror[:, None] * matrices[:, :3, :3] / space.metre
    places, sizes = space.from_world(matrices[:, :3, 3]), np.linalg.det(linear)
    fullest = int(np.argmax(np.abs(sizes)))  # an object that is keyed to appear has its full size throughout
    triangles = mesh.triangles[:, :: -1 if sizes[fullest] < 0 else 1]
    if throw is None and np.ptp(matrices, axis=0).max() < 1e-6 * space.metre:
        return Prop(Collider(obj.name, []), Mesh(mesh.vertices @ linear[0].T + places[0], triangles), False)
    turns = quat.unroll(quat.from_matrix(linear * np.where(sizes < 0, -1, 1)[:, None, None]))
    shape = Mesh(quat.rotate(quat.inv(turns[fullest]), mesh.vertices @ linear[fullest].T), triangles)
    rows = np.minimum(np.arange(len(steps)), len(places) - 1)
    collider = Collider(obj.name, [], places[rows], turns[rows])
    if throw is not None:
        velocity = throw.velocity * space.mirror / space.metre
        if not norm(velocity) < FASTEST_THROW:
            raise FootfallError(
                f'"{obj.name}" is thrown too fast to simulate on frame {throw.release:g}. '
                f"Keep its velocity under {FASTEST_THROW * space.metre:.0f}."
            )
        release = round(float(np.interp(throw.release, [*steps, steps[-1] + 1], np.arange(len(steps) + 1))))
        collider = replace(collider, release=release, mass=throw.mass, velocity=velocity)
    return Prop(collider, shape, False, throw)


def read(
    collection: bpy.types.Collection | None,
    floor: Any,
    rig: bpy.types.Object,
    scene: bpy.types.Scene,
    space: MotionSpace,
    steps: Array,
) -> list[Prop]:
    """`floor` is the ground: an object, a collection or None. `steps` are the scene frames of the model's."""
    ground = members(floor, rig)
    objects = list(dict.fromkeys([*ground, *members(collection, rig)]))
    props = []
    for obj, mesh in (meshes(objects, ground) if objects else {}).items():
        throw = None if obj in ground else throws.read(obj, rig, steps)
        prop = _prop(obj, mesh, throws.unthrown(obj, scene, steps, throw), space, steps, throw)
        if not np.isfinite(prop.mesh.vertices).all():
            raise FootfallError(
                f'The collider "{obj.name}" has a vertex that is not a finite number. Delete that vertex.'
            )
        if obj not in ground and prop.mesh.is_flat:
            raise FootfallError(
                f'The collider "{obj.name}" has no volume on frame {steps[0]:g}. Give it some thickness, as a Solidify '
                "modifier does. If it is the floor, choose it as the Ground."
            )
        props += [replace(prop, is_ground=obj in ground)] if len(mesh.triangles) else []
    if floor and not any(prop.is_ground for prop in props):
        raise FootfallError(f'"{floor.name}" has no faces to walk on. Choose a mesh, or a collection of meshes.')
    if (moving := sum(prop.collider.places is not None for prop in props)) > MAX_MOVING:
        raise FootfallError(f"{moving} colliders move, and the limit is {MAX_MOVING}. Take some out of the collection.")
    return props


def solid(prop: Prop, way: Array, notes: list[str]) -> Collider:
    """With its convex pieces. `way` is the places of the character's hips. Touches no Blender data."""
    name, mesh = prop.collider.name, prop.mesh
    collider = replace(prop.collider, surface=None if prop.is_ground else Surface(name, mesh.vertices, mesh.triangles))
    if collider.pieces:
        return collider
    if prop.throw is not None:
        return replace(collider, pieces=[convex.hull(mesh)])
    pieces, tiles, coarse = convex.solids(mesh, way if collider.places is None else None, REACH)
    if coarse and prop.is_chosen:
        notes.append(f'"{name}" is too detailed to collide with exactly, so a coarser copy was used')
    return replace(collider, pieces=pieces, tiles=tiles)


def holds(prop: Prop, point: Array) -> bool:
    """Whether a point of the motion space is inside it on the first frame."""
    each = prop.collider
    if each.places is not None and each.turns is not None:
        point = quat.rotate(quat.inv(each.turns[0]), point - each.places[0])
    boxed = (prop.mesh.vertices.min(0) < point).all() and (point < prop.mesh.vertices.max(0)).all()
    return bool(boxed and not prop.is_ground and prop.mesh.winding(point) > 0.8)
