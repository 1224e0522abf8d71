"""Analyse a rig once, keep its bone map on the object, and notice when the rig is edited."""

import hashlib
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Y, Z
from ..motion.errors import FootfallError
from ..retarget import mapping
from ..retarget.bones import Bones
from ..retarget.calibration import calibrate
from ..retarget.figure import Figure
from ..retarget.mapping import ROLES, Mapping
from ..retarget.rig import body_bones
from . import armature
from .settings import VERSION

CACHED_RIGS = 16


@dataclass(frozen=True, eq=False)
class Analysis:
    bones: Bones  # all of them
    body: Bones  # those that were mapped from
    numbers: Array  # of the body's bones, among all
    mapping: Mapping
    figure: Figure  # its bones are numbered among all
    fingerprint: str


_cache: dict[tuple, Analysis] = {}


def _digest(*parts: object) -> str:
    data = (part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"".join(data)).hexdigest()[:16]


def fingerprint(obj: bpy.types.Object) -> str:
    """Two digests: of the rig's shape, and of its names."""
    bones = obj.data.bones
    shape = _digest(armature.gather(bones, "matrix_local", 4, 4), armature.gather(bones, "use_deform", dtype=bool))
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
    picks = {}
    for role in (role for role in stored.roles if role.picked):
        if not role.bone or role.bone in bones:
            picks[role.name] = role.bone
        elif same_shape and 0 <= role.number < len(bones):
            picks[role.name] = bones[role.number].name
    return picks, False


def analyse(obj: bpy.types.Object, afresh: bool = False, roles: dict[str, str] | None = None) -> Analysis:
    """Changes nothing; `store` does. `roles` is a whole map to use in place of the stored one."""
    mark = fingerprint(obj)
    chosen, complete = (roles, True) if roles is not None else ({}, False) if afresh else stored_roles(obj, mark)
    chosen_bones = {role: name for role, name in chosen.items() if name}
    skin = tuple(
        (len(mesh.data.vertices), len(mesh.vertex_groups), mesh.data.vertices[0].co[:])
        for mesh in armature.skinned_meshes(obj)
    )
    key = (mark, skin, tuple(sorted(chosen_bones.items())))
    if complete and key in _cache:
        return _cache[key]
    try:
        found = _analyse(obj, chosen, complete, mark)
    except FootfallError as error:
        raise FootfallError(f'The rig "{obj.name}" cannot be mapped. {error}') from None
    if len(_cache) >= CACHED_RIGS:
        _cache.clear()
    _cache[mark, skin, tuple(sorted(found.mapping.roles.items()))] = found
    return found


def _analyse(obj: bpy.types.Object, chosen: dict[str, str], complete: bool, mark: str) -> Analysis:
    if not obj.data.bones:
        raise FootfallError("It has no bones. Choose the character's armature.")
    bones = armature.read_bones(obj)
    bones = replace(bones, skin=armature.read_skin(obj, bones))
    wanted = armature.gather(obj.data.bones, "use_deform", dtype=bool)
    if wanted.sum() < len(mapping.REQUIRED):
        wanted[:] = True
    body, numbers = body_bones(bones, wanted | np.isin(bones.names, list(chosen.values())))
    found = Mapping({})
    if not complete:
        from_world = quat.inv(quat.from_matrix(np.array(obj.matrix_world)))
        try:
            found = mapping.detect(body, quat.rotate(from_world, Z), quat.rotate(from_world, -Y))
        except FootfallError:
            if not all(chosen.get(role) for role in mapping.REQUIRED):
                raise
    roles = {role: name for role, name in (found.roles | chosen).items() if name}
    figure = calibrate(body, roles)
    figure = replace(figure, bones=np.where(figure.bones < 0, -1, numbers[figure.bones]))
    return Analysis(bones, body, numbers, Mapping(roles, found.doubts - set(chosen)), figure, mark)


def store(obj: bpy.types.Object, found: Analysis | None, picked: bool | None = None) -> None:
    """Keep the map on the object. With no analysis, lay out empty roles for the animator to fill.

    `picked` marks every role as the animator's, or none; by default each keeps its mark.
    """
    stored, mark = obj.footfall, found.fingerprint if found else fingerprint(obj)
    fresh = picked is not None or stored.fingerprint != mark
    for name in ROLES:
        role = stored.roles.get(name) or stored.roles.add()
        bone = found.mapping.roles.get(name, "") if found else ""
        if fresh:
            was_picked = role.picked if picked is None else picked
            role.name, role.bone = name, bone
            role.picked, role.doubt = was_picked, bool(found and name in found.mapping.doubts)
    stored.version, stored.fingerprint = VERSION, mark
