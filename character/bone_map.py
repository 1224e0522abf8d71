"""Analyse a rig once, keep its bone map on the object, and notice when the rig is edited."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..keyframes import fcurves, stamps
from ..keyframes.bulk import gather
from ..motion import quat
from ..motion.arrays import Array, Y, Z, unit
from ..motion.errors import FootfallError
from ..motion.skeleton import Poses
from ..properties.settings import VERSION
from ..retarget import source, source_quadruped
from ..retarget.bones import Bones
from ..retarget.figure import Figure
from ..retarget.mapping import anatomy, humanoid, picks, quadruped_calibration
from ..retarget.mapping.calibration import AXES, calibrate, resolve
from ..retarget.mapping.humanoid import ANIMAL_ROLES, ROLES, Mapping
from . import armature, robot
from .evaluator import stand_in
from .files import vrm

CACHED_RIGS = 16
MOST_POSES = 100


@dataclass(frozen=True, eq=False)
class MappedRig:
    bones: Bones  # all of them
    mapping: Mapping
    figure: Figure  # its bones are numbered among all
    fingerprint: str
    parents: tuple[int, ...]  # of all bones, with the body's hung from each other and not from a mechanism
    from_poses: bool  # measured from its key poses, since its rest pose would not do


_cache: dict[tuple, MappedRig] = {}


def _digest(*parts: object) -> str:
    data = (part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"".join(data)).hexdigest()[:16]


def fingerprint(obj: bpy.types.Object) -> str:
    """Two digests: of the rig's shape, and of its names."""
    bones = obj.data.bones
    shape = _digest(gather(bones, "matrix_local", 4, 4), gather(bones, "use_deform", dtype=bool))
    return f"{shape} {_digest([(bone.name, bone.parent and bone.parent.name) for bone in bones])}"


def stored_roles(obj: bpy.types.Object, mark: str) -> tuple[dict[str, str], bool]:
    """The roles that still hold, and whether they are the whole map. After an edit, only the animator's picks hold."""
    stored, bones = obj.footfall, obj.data.bones
    if stored.version > VERSION:
        raise FootfallError(
            f'The bone map of "{obj.name}" is from a newer Footfall. Update Footfall, or press Map Rig.'
        )
    if stored.fingerprint == mark:
        return {role.name: role.bone for role in stored.roles}, True
    same_shape = stored.fingerprint.partition(" ")[0] == mark.partition(" ")[0]
    kept = {}
    for role in (role for role in stored.roles if role.picked):
        if not role.bone or role.bone in bones:
            kept[role.name] = role.bone
        elif same_shape and 0 <= role.number < len(bones):
            kept[role.name] = bones[role.number].name
    return kept, False


def analyse(
    obj: bpy.types.Object, afresh: bool = False, roles: dict[str, str] | None = None, is_animal: bool | None = None
) -> MappedRig:
    """Changes nothing; `store` does. `roles` is a whole map to use in place of the stored one."""
    mark = fingerprint(obj)
    chosen, complete = (roles, True) if roles is not None else ({}, False) if afresh else stored_roles(obj, mark)
    chosen_bones = {role: name for role, name in chosen.items() if name}
    skin = tuple(
        (len(mesh.data.vertices), len(mesh.vertex_groups), mesh.data.vertices[0].co[:])
        for mesh in armature.skinned_meshes(obj)
    )
    is_animal = obj.footfall.is_animal if is_animal is None else is_animal
    key = (mark, skin, is_animal, tuple(sorted(chosen_bones.items())))
    if complete and key in _cache:
        return _cache[key]
    try:
        found = _analyse(obj, chosen, is_animal if complete else None, mark)
    except FootfallError as error:
        raise FootfallError(f'The rig "{obj.name}" cannot be mapped. {error}') from None
    if len(_cache) >= CACHED_RIGS:
        _cache.clear()
    if not found.from_poses:
        _cache[mark, skin, found.mapping.is_animal, tuple(sorted(found.mapping.roles.items()))] = found
    return found


def _analyse(obj: bpy.types.Object, chosen: dict[str, str], is_animal: bool | None, mark: str) -> MappedRig:
    """`is_animal` is None unless `chosen` is the whole map."""
    if robot.is_robot(obj):
        bones, mapping, measured = robot.mapped(obj, chosen)
        return MappedRig(bones, mapping, measured, mark, bones.parents, False)
    from_world = quat.inv(quat.from_matrix(np.array(obj.matrix_world)))
    up, found, problem = quat.rotate(from_world, Z), Mapping({}, is_animal=bool(is_animal)), None
    (bones, body, numbers), picked = read_body(obj, []), chosen
    if set(chosen.values()) - {"", *body.names}:
        chosen = picks.on_deforming_bones(bones, body, chosen, up, quat.rotate(from_world, -Y))
        bones, body, numbers = read_body(obj, list(chosen.values()))
    try:
        found = humanoid.detect(body, up, quat.rotate(from_world, -Y)) if is_animal is None else found
    except FootfallError as error:
        problem = error
    found = found.corrected(chosen)
    figure = None
    if not problem or all(role in found.roles for role in humanoid.REQUIRED):
        figure = (quadruped_calibration.calibrate if found.is_animal else calibrate)(body, found.roles)
    poses = None if figure and _rest_will_do(body, found.roles, figure) else _key_poses(obj)
    if poses is not None:
        upright = quat.between(AXES[np.argmax(AXES @ up)], Z)
        take = source.Recording(
            body.turned(upright),
            Poses(poses.rotations[:, numbers], poses.positions[:, numbers]).turned(upright),
            0,
            "Z",
        )
        found = source.find_roles(take, take.poses).corrected(chosen) if is_animal is None else found
        figure, back = source.as_rig(replace(take, roles=found.roles, is_animal=found.is_animal)), quat.inv(upright)
        figure = replace(figure, facing=quat.mul(back, figure.facing), ground=quat.rotate(back, figure.ground))
    if figure is None:
        raise problem or FootfallError("Its bone map is incomplete.")
    figure = replace(figure, bones=np.where(figure.bones < 0, -1, numbers[figure.bones]))
    parents = np.array(bones.parents)
    parents[numbers] = np.where(np.array(body.parents) < 0, -1, numbers[list(body.parents)])
    return MappedRig(bones, found.corrected(picked), figure, mark, tuple(parents.tolist()), poses is not None)


def confirmed(obj: bpy.types.Object) -> MappedRig:
    """The analysis, for a bake. A map that is in doubt is stored for the animator to look at, and refused."""
    found = analyse(obj)
    is_stored = obj.footfall.fingerprint == found.fingerprint
    marked = {role.name for role in obj.footfall.roles if role.doubt} if is_stored else found.mapping.doubts
    if marked and is_stored:  # a stored mark stops a bake only while the rig's shape still gives cause for it
        with suppress(FootfallError):
            marked &= analyse(obj, afresh=True).mapping.doubts
        for role in obj.footfall.roles:
            role.doubt = role.name in marked
    if marked:
        store(obj, found)
        bones = ", ".join(
            f'"{found.mapping.roles[role]}" as {role}' for role in sorted(marked & found.mapping.roles.keys())[:3]
        )
        raise FootfallError(
            f'The bone map of "{obj.name}" is in doubt: it has {bones}. Check the bones that are marked in the '
            "viewport, correct them in the Mapping panel, and press Accept Map."
        )
    return found


def require_two_legs(obj: bpy.types.Object, what: str) -> None:
    if analyse(obj).mapping.is_animal:
        raise FootfallError(
            f'{what} for two legs, and "{obj.name}" has four. Animals can follow paths, be in-betweened and be '
            "retargeted."
        )


def read_body(obj: bpy.types.Object, also: list[str]) -> tuple[Bones, Bones, Array]:
    """All of the rig's bones; those of its body, with the ones named in `also`; and their numbers among all."""
    if not obj.data.bones:
        raise FootfallError("It has no bones. Choose the character's armature.")
    bones = armature.read_bones(obj)
    bones = replace(bones, skin=armature.read_skin(obj, bones), declared=vrm.humanoid_table(obj))
    anchors = armature.read_anchors(obj, bones)
    wanted = anatomy.flesh(bones, gather(obj.data.bones, "use_deform", dtype=bool), max(anchors) >= 0)
    if wanted.sum() < len(humanoid.REQUIRED):
        wanted[:] = True
    return bones, *anatomy.body_tree(bones, wanted | np.isin(bones.names, also), anchors)


def _rest_will_do(body: Bones, roles: dict[str, str], figure: Figure) -> bool:
    """A character's rest pose stands on its floor. That of a skeleton imported with its capture often does not."""
    if body.skin is not None:
        return True
    if figure.carriage is not None:  # a creature's legs do not hang, but its two sides are alike
        left, right = (body.heads[figure.bones[list(leg.joints)]] for leg in figure.body.legs)
        return bool(np.abs((left - left[0] + right - right[0]) @ unit(left[0] - right[0])).max() < 0.05 * figure.scale)
    if figure.body.is_animal:
        return source_quadruped.stands_along(body, resolve(body, roles)) is not None
    legs = np.array(
        [
            body.heads[figure.bones[[leg.joints[0], leg.joints[1 if len(leg.joints) == 3 else -1]]]]
            for leg in figure.body.legs
        ]
    )
    hanging = (unit(legs[:, 0] - legs[:, 1]) @ figure.up).min() > 0.96
    on_floor = abs(float(figure.ground @ figure.up)) < 0.3 * figure.scale
    return bool(hanging and on_floor and source.standing_axis(body, resolve(body, roles)) is not None)


def _key_poses(obj: bpy.types.Object) -> Poses | None:
    """The animator's own poses, in the armature's space. Leaving out generated keys makes a second run the same."""
    frames = set()
    for curve in list(fcurves.fcurves(obj).values())[:: max(1, len(fcurves.fcurves(obj)) // 12)]:
        keys = fcurves.read(curve)
        frames |= set(keys["co"][~stamps.is_stamped(keys) | stamps.made_by(keys, ("retarget",)), 0].tolist())
    if not frames or not np.isfinite(list(frames)).all():
        return None
    with stand_in(obj, bpy.context.scene) as copy:
        return copy.sample(np.array(sorted(frames)[:: 1 + len(frames) // MOST_POSES])).rig.poses


def store(obj: bpy.types.Object, found: MappedRig | None, picked: bool | None = None, is_animal: bool = False) -> None:
    """Keep the map on the object. With no analysis, lay out empty roles for the animator to fill.

    `picked` marks every role as the animator's, or none; by default each keeps its mark.
    """
    stored, mark = obj.footfall, found.fingerprint if found else fingerprint(obj)
    fresh = picked is not None or stored.fingerprint != mark
    stored.is_animal = found.mapping.is_animal if found else is_animal
    names = ANIMAL_ROLES if stored.is_animal else ROLES
    for name in () if obj.override_library else set(stored.roles.keys()) - set(names):  # it cannot lose linked ones
        stored.roles.remove(stored.roles.find(name))
    for name in names:
        role = stored.roles.get(name) or stored.roles.add()
        bone = found.mapping.roles.get(name, "") if found else ""
        if fresh:
            was_picked = role.picked if picked is None else picked
            role.name, role.bone = name, bone
            role.picked, role.doubt = was_picked, bool(found and name in found.mapping.doubts)
    stored.version, stored.fingerprint = VERSION, mark
