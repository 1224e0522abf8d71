"""Read an armature object into a Rig."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ..keyframes.bulk import gather, matrices
from ..motion import quat
from ..motion.arrays import Array
from ..retarget.bones import Bones, Skin
from ..retarget.controls.rig import Constraint, Place, Rig

SKIN_SAMPLES = 3000
SAMPLES_A_BONE = 30
PLACING = ("ARMATURE", "CHILD_OF", "COPY_TRANSFORMS", "COPY_LOCATION")
TURNING = ("COPY_ROTATION", "DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO", "IK")
WORLD_SPACES = ("WORLD", "POSE")


def pose_order(obj: bpy.types.Object) -> Array:
    """For each bone of the armature, its place among the pose bones."""
    places = {name: place for place, name in enumerate(obj.pose.bones.keys())}
    return np.array([places[name] for name in obj.data.bones.keys()], int)


def read_bones(obj: bpy.types.Object) -> Bones:
    bones = obj.data.bones  # Blender lists them depth first, so parents come first
    numbers = {name: number for number, name in enumerate(bones.keys())}
    parents = tuple(numbers[bone.parent.name] if bone.parent else -1 for bone in bones)
    rest = matrices(bones, "matrix_local")
    return Bones(
        tuple(numbers), parents, rest[:, :3, 3], gather(bones, "tail_local", 3).astype(float), quat.from_matrix(rest)
    )


def read_anchors(obj: bpy.types.Object, bones: Bones) -> tuple[int, ...]:
    """For each bone, the one that a constraint places or aims it from, or -1. It does not depend on any switch."""
    numbers, found = {name: number for number, name in enumerate(bones.names)}, [-1] * len(bones)
    for bone in obj.pose.bones:
        for constraint in sorted(bone.constraints, key=lambda each: each.type not in PLACING):
            source: Any = next(iter(constraint.targets), None) if constraint.type == "ARMATURE" else constraint
            if constraint.type != "IK" and getattr(source, "target", None) == obj and source.subtarget in numbers:
                found[numbers[bone.name]] = numbers[source.subtarget]
                break
    return tuple(found)


def read_rig(obj: bpy.types.Object, bones: Bones) -> Rig:
    """Give the evaluated object, whose constraints have the influences that drivers set."""
    data, order = obj.data.bones, pose_order(obj)
    posed = list(obj.pose.bones)
    numbers = {name: number for number, name in enumerate(bones.names)}
    connected = gather(data, "use_connect", dtype=bool) & (np.array(bones.parents) >= 0)
    constraints = []
    for bone, place in enumerate(order):
        active = (each for each in posed[place].constraints if each.enabled and each.influence > 0.001)
        constraints.append(tuple(filter(None, (_constraint(obj, each, bone, bones, numbers) for each in active))))
    return Rig(
        bones=bones,
        deforms=gather(data, "use_deform", dtype=bool),
        visible=np.array([_is_visible(posed[place]) for place in order]),
        shaped=np.array([posed[place].custom_shape is not None for place in order]),
        connected=connected,
        inherits_rotation=gather(data, "use_inherit_rotation", dtype=bool),
        inherits_fully=np.array([each.use_inherit_rotation and each.inherit_scale == "FULL" for each in data]),
        local_location=gather(data, "use_local_location", dtype=bool),
        movable=~gather(obj.pose.bones, "lock_location", 3, dtype=bool)[order].any(1) & ~connected,
        free_axes=~gather(obj.pose.bones, "lock_rotation", 3, dtype=bool)[order],
        constraints=tuple(constraints),
    )


def all_inputs(obj: bpy.types.Object, names: list[str]) -> set[str]:
    """These bones and all that could move them, by parenting, any constraint or a driver, whatever the switches."""
    inputs: dict[str, list[str]] = {name: [] for name in obj.pose.bones.keys()}
    by_path = {bone.path_from_id(): bone.name for bone in obj.pose.bones}
    for bone in obj.pose.bones:
        handle = bone.bone.bbone_custom_handle_start
        inputs[bone.name] += [each.name for each in (bone.parent, handle) if each]
        for constraint in bone.constraints:
            for source in (constraint, *getattr(constraint, "targets", ())):
                inputs[bone.name] += [
                    getattr(source, each, "") for each in ("subtarget", "pole_subtarget", "space_subtarget")
                ]
            if constraint.type in ("IK", "SPLINE_IK"):
                for above in bone.parent_recursive[: constraint.chain_count or None]:
                    inputs[above.name].append(bone.name)
    for curve in obj.animation_data.drivers if obj.animation_data else ():
        if driven := by_path.get("".join(curve.data_path.partition('"]')[:2])):
            inputs[driven] += [target.bone_target for each in curve.driver.variables for target in each.targets]
    found, pending = set(names), list(names)
    for name in pending:
        pending += (new := {each for each in inputs[name] if each in inputs} - found)
        found |= new
    return found


def roll_handles(obj: bpy.types.Object) -> tuple[Array, Array]:
    """The bendy bones that a constraint only points, and the handle from which each one's skin takes its roll."""
    bones, found = obj.data.bones, []
    for number in np.flatnonzero(gather(bones, "bbone_segments", dtype=np.int32) > 1).tolist():
        bone = bones[number]
        handle = bone.bbone_custom_handle_start if bone.bbone_handle_type_start != "AUTO" else None
        kinds = {each.type for each in obj.pose.bones[bone.name].constraints}
        if handle and handle.bbone_segments == 1 and kinds and kinds <= {"STRETCH_TO", "DAMPED_TRACK"}:
            found.append((number, bones.find(handle.name)))
    return tuple(np.array(found, int).reshape(-1, 2).T)


def _is_visible(bone: bpy.types.PoseBone) -> bool:
    is_hidden = getattr(bone, "hide", bone.bone.hide)  # Blender 5 keeps this on the pose bone
    groups = bone.bone.collections
    return not is_hidden and (not groups or any(each.is_visible_effectively for each in groups))


def _constraint(
    obj: bpy.types.Object, source: Any, bone: int, bones: Bones, numbers: dict[str, int]
) -> Constraint | None:
    def own_bone(target: bpy.types.Object | None, name: str) -> int:
        return numbers.get(name, -1) if target is not None and target.original == obj.original else -1

    kind, other = source.type, Constraint(source.name, "OTHER", source.influence)
    if kind in ("COPY_SCALE", "LIMIT_SCALE", "MAINTAIN_VOLUME"):
        return None
    if kind == "ARMATURE":
        best = max(source.targets, key=lambda each: each.weight, default=None)
        if best is None or best.weight <= 0 or (target := own_bone(best.target, best.subtarget)) < 0:
            return other
        return replace(
            other, kind="PARENT", target=target, inverse=Place(bones.rotations[target], bones.heads[target]).inverse()
        )
    target = own_bone(getattr(source, "target", None), getattr(source, "subtarget", ""))
    if kind == "IK" and source.target is None:
        return None  # without a target it only guides posing by hand
    if kind == "IK" and source.chain_count == 1 and source.use_tail:  # a chain of one only points
        if target >= 0:
            return replace(other, kind="TRACK", target=target, chain=(bone,))
    elif kind == "IK":
        line = bones.lineage(bone if source.use_tail else bones.parents[bone])
        pole = own_bone(source.pole_target, source.pole_subtarget)
        outside = next(
            (each.name for each, found in ((source.target, target), (source.pole_target, pole)) if each and found < 0),
            "",
        )
        solver = replace(other, kind="IK", target=target, pole=pole, chain=tuple(line[-source.chain_count :]))
        return replace(solver, outside=outside, holds="PLACE") if outside else solver
    if target < 0:
        followed = getattr(source, "target", None)
        if followed is None or followed.original == obj.original:
            return other
        return replace(
            other, outside=followed.name, holds="PLACE" if kind in PLACING else "TURN" if kind in TURNING else ""
        )
    found = replace(other, target=target, head_tail=getattr(source, "head_tail", 0.0))
    if kind == "CHILD_OF":
        inverse = np.array(source.inverse_matrix @ obj.matrix_world)
        return replace(found, kind="PARENT", inverse=Place(quat.from_matrix(inverse), inverse[:3, 3]))
    if kind == "STRETCH_TO" or (kind in ("DAMPED_TRACK", "TRACK_TO") and source.track_axis == "TRACK_Y"):
        return replace(found, kind="TRACK")
    if kind in ("COPY_TRANSFORMS", "COPY_ROTATION", "COPY_LOCATION"):
        axes = tuple(getattr(source, f"use_{axis}", True) for axis in "xyz")
        upright = not any(getattr(source, f"invert_{axis}", False) for axis in "xyz")
        plain = upright and all(axes)
        mix = getattr(source, "mix_mode", "REPLACE")
        if plain and mix == "REPLACE" and source.owner_space in WORLD_SPACES and source.target_space in WORLD_SPACES:
            return replace(found, kind=kind[5:])
        adds = upright and kind == "COPY_ROTATION" and mix != "REPLACE"
        if (plain or adds) and source.owner_space == source.target_space == "LOCAL":
            local = "REPLACE" if mix == "REPLACE" else "BEFORE" if "BEFORE" in mix else "AFTER"
            return replace(found, kind=kind[5:], axes=axes, local=local)  # type: ignore[arg-type]
    return other


def skinned_meshes(obj: bpy.types.Object) -> list[bpy.types.Object]:
    def follows(mesh: bpy.types.Object) -> bool:
        return any(each.type == "ARMATURE" and each.object == obj for each in mesh.modifiers)

    return [each for each in bpy.data.objects if each.type == "MESH" and follows(each) and len(each.data.vertices)]


def read_skin(obj: bpy.types.Object, bones: Bones) -> Skin | None:
    meshes = skinned_meshes(obj)
    numbers = {name: number for number, name in enumerate(bones.names)}
    weights, centres, corners = np.zeros(len(bones)), np.zeros((len(bones), 3)), []
    stride = max(1, sum(len(mesh.data.vertices) for mesh in meshes) // max(SKIN_SAMPLES, SAMPLES_A_BONE * len(bones)))
    for mesh in meshes:
        to_rig = np.array(obj.matrix_world.inverted_safe() @ mesh.matrix_world)
        points = gather(mesh.data.vertices, "co", 3) @ to_rig[:3, :3].T + to_rig[:3, 3]
        corners += [points.min(0), points.max(0)]
        group_bones = {group.index: numbers[group.name] for group in mesh.vertex_groups if group.name in numbers}
        for vertex in range(0, len(points), stride):
            for group in mesh.data.vertices[vertex].groups:
                if (bone := group_bones.get(group.group)) is not None:
                    weights[bone] += group.weight
                    centres[bone] += group.weight * points[vertex]
    if not weights.any():
        return None
    return Skin(
        weights / weights.sum(), centres / np.maximum(weights, 1e-9)[:, None], np.min(corners, 0), np.max(corners, 0)
    )
