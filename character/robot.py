"""What an imported robot's armature stores, and its figure and hinges as read from that."""

import json
from dataclasses import asdict, dataclass, replace

import bpy
import numpy as np

from ..motion import quat
from ..motion.arrays import Array, norm
from ..motion.errors import FootfallError
from ..retarget.bones import Bones
from ..retarget.figure import Figure
from ..retarget.mapping.humanoid import Mapping
from ..robots import figure as robot_figure
from ..robots.description import Coupling, Joint
from ..robots.figure import ROLES, Hinges, Linkage
from . import armature
from .evaluator import RigEvaluator

PROPERTY, VERSION = "footfall_robot", 1  # on the armature's data it is the record, and on a bone its number in that


@dataclass(frozen=True, eq=False)
class Record:
    """Bones go by the numbers that they carry, so that they can be renamed. The root link's is zero."""

    names: list[str]  # as imported
    heads: Array  # (bones, 3): in metres, on the floor at the origin and facing -Y
    hinges: dict[int, Joint]
    sliders: list[Joint]
    roles: dict[str, int]
    root_rotation: Array  # of the root link's frame, from its bone's


def is_robot(obj: bpy.types.Object) -> bool:
    return PROPERTY in obj.data


def _plain(joint: Joint) -> dict:
    return {name: None if value in (np.inf, -np.inf) else value for name, value in asdict(joint).items()}


def _joint(plain: dict) -> Joint:
    joint = Joint(**{name: value for name, value in plain.items() if value is not None})
    return replace(joint, follows=joint.follows and Coupling(*joint.follows))


def store(obj: bpy.types.Object, record: Record) -> None:
    bones = [
        {"name": name, "head": head, "joint": _plain(record.hinges[number]) if number in record.hinges else None}
        for number, (name, head) in enumerate(zip(record.names, record.heads.tolist()))
    ]
    stored = {"version": VERSION, "bones": bones, "sliders": [_plain(each) for each in record.sliders]}
    obj.data[PROPERTY] = json.dumps(stored | {"roles": record.roles, "root_rotation": record.root_rotation.tolist()})
    for number, name in enumerate(record.names):
        obj.data.bones[name][PROPERTY] = number


def load(obj: bpy.types.Object) -> Record:
    try:
        stored = json.loads(obj.data[PROPERTY])
        if stored["version"] > VERSION:
            raise FootfallError("It was imported by a newer Footfall. Update Footfall, or import the robot again.")
        bones = stored["bones"]
        return Record(
            [each["name"] for each in bones],
            np.array([each["head"] for each in bones], float),
            {number: _joint(each["joint"]) for number, each in enumerate(bones) if each["joint"]},
            [_joint(each) for each in stored["sliders"]],
            stored["roles"],
            np.array(stored["root_rotation"], float),
        )
    except (ValueError, TypeError, KeyError):
        raise FootfallError(f'The custom property "{PROPERTY}" is damaged. Import the robot again.') from None


def find(obj: bpy.types.Object, bones: Bones, record: Record) -> tuple[Array, float]:
    """Where each of the record's bones is among `bones`, and the armature's units to one of the robot's metres."""
    places = {bone.get(PROPERTY): place for place, bone in reversed(list(enumerate(obj.data.bones)))}
    if lost := [name for number, name in enumerate(record.names) if number not in places]:
        raise FootfallError(f'Its bone "{lost[0]}" has been deleted. Undo that, or import the robot again.')
    found = np.array([places[number] for number in range(len(record.names))])
    now = (bones.heads[found] - bones.heads[found[0]]) @ quat.to_matrix(bones.rotations[found[0]])
    then = record.heads - record.heads[0]
    size = float(np.median(norm(now)[norm(then) > 0.01] / norm(then)[norm(then) > 0.01]))
    if (moved := norm(now / size - then)).max() > 5e-4:
        name = bones.names[found[moved.argmax()]]
        raise FootfallError(f'Its bone "{name}" has been moved in Edit Mode. Undo that, or import the robot again.')
    return found, size


def _measure(obj: bpy.types.Object, bones: Bones) -> tuple[Figure, Linkage]:
    record = load(obj)
    found, size = find(obj, bones, record)
    hinges = {int(found[number]): joint for number, joint in record.hinges.items()}
    roles = {role: int(found[number]) for role, number in record.roles.items()}
    return robot_figure.measure(bones, int(found[0]), hinges, roles, size * float(record.heads[0, 2]))


def mapped(obj: bpy.types.Object, chosen: dict[str, str]) -> tuple[Bones, Mapping, Figure]:
    """Its map is settled on import, so `chosen` can only agree with it."""
    bones = armature.read_bones(obj)
    figure = _measure(obj, bones)[0]
    roles = {role: bones.names[bone] for role, bone in zip(ROLES, figure.bones)}
    if other := [role for role, name in chosen.items() if name != roles.get(role, "")]:
        raise FootfallError(f"A robot's hinges decide its map, so {other[0]} cannot be changed. Press Map Rig.")
    return bones, Mapping(roles), figure


def hinges(evaluator: RigEvaluator, bones: Bones) -> Hinges:
    linkage, render = _measure(evaluator.original, bones)[1], evaluator.scene.render
    return Hinges(int(linkage.bones[0]), {}, frozenset(), {}, -1, linkage=linkage, fps=render.fps / render.fps_base)
