"""Import a robot, and export its motion as the CSV that whole-body trackers read."""

import os
import tempfile
from pathlib import Path

import bpy
import numpy as np

from ..character import armature, bone_map, robot, robot_armature
from ..character.evaluator import Frames, stand_in
from ..motion import quat
from ..motion.arrays import Array, X, norm
from ..motion.errors import FootfallError
from ..retarget.bones import Bones
from ..retarget.controls.rig import Place
from ..robots import anatomy, files
from ..robots.writer import angles_of
from .job import Outcome

MOST_FRAMES = 200_000
SLACK = 0.002  # radians, or metres, that a pose may be off the robot's hinges
DIGITS = 7


def import_robot(context: bpy.types.Context, path: Path) -> Outcome:
    try:
        found = anatomy.study(files.read(path))
    except FootfallError as error:
        raise FootfallError(f'The robot "{path.name}" cannot be imported. {error}') from None
    obj = robot_armature.add(context, found)
    bone_map.store(obj, bone_map.analyse(obj))
    notes = []
    if lacking := list(dict.fromkeys(name for link in found.robot.links for name in link.lacks)):
        others = f" and {len(lacking) - 1} other meshes" * (len(lacking) > 1)
        notes.append(f'Simple shapes stand in for "{lacking[0]}"{others}: no such STL, OBJ or COLLADA file can be read')
    if sliders := found.robot.sliders:
        notes.append(f'Joints that slide, such as "{sliders[0].name}", are held still')
    return Outcome(f'Imported "{obj.name}", with {len(found.robot.links) - 1} hinges', notes)


def _angles(record: robot.Record, bones: Bones, found: Array, sampled: Frames, size: float, frames: Array) -> Array:
    """(frames, hinges), from where the bones end up. A pose that the robot cannot take is refused."""
    own, joints = found[list(record.hinges)], tuple(record.hinges.values())
    above = [next(link for link in bones.lineage(bone)[-2::-1] if link in (found[0], *own)) for bone in own]
    poses = sampled.rig.poses

    def within(parents: Place, children: Place) -> Place:
        return parents.inverse().carry(children)

    rest = within(*(Place(bones.rotations[each], bones.heads[each]) for each in (above, own)))
    now = within(*(Place(poses.rotations[:, each], poses.positions[:, each]) for each in (above, own)))
    turns = quat.mul(quat.inv(rest.rotation), now.rotation)
    angles = angles_of(turns, joints)
    limited = np.clip(angles, *np.array([(each.low, each.high) for each in joints]).T)
    shifts = norm(now.position / sampled.rig.scales[:, found[:1], None] - rest.position) / size
    for errors, problem in (
        (np.maximum(quat.angle(turns, quat.from_axis_angle(X, angles)), shifts), "is moved, or turned off its axis"),
        (np.abs(angles - limited), "is past its limit"),
    ):
        if errors.max() > SLACK:
            row, hinge = np.argwhere(errors > SLACK)[0]
            raise FootfallError(
                f'The bone "{bones.names[own[hinge]]}" {problem} on frame {frames[row]}, which the robot cannot do. '
                "Correct its pose there."
            )
    return limited


def rows_of(obj: bpy.types.Object, scene: bpy.types.Scene, frames: Array, notes: list[str]) -> Array:
    """For each frame: the root's position, its xyzw quaternion, and the angles in the order of the robot's file."""
    record, bones = robot.load(obj), armature.read_bones(obj)
    found, size = robot.find(obj, bones, record)
    with stand_in(obj, scene) as evaluator:
        sampled = evaluator.sample(frames)
    sizes = norm(sampled.world[:, :3, :3].swapaxes(1, 2))
    if (np.linalg.det(sampled.world) <= 0).any() or sizes.max() > 1.001 * sizes.min():
        raise FootfallError("It is mirrored, or its scale is uneven or changes. Give it one scale.")
    root = sampled.rig.place(int(found[0]))
    places = np.einsum("fij,fj->fi", sampled.world[:, :3, :3], root.position) + sampled.world[:, :3, 3]
    places /= size * sizes.mean() * sampled.rig.scales[0, found[0]]  # a robot that was scaled keeps its true stride
    turns = quat.unroll(quat.mul(quat.mul(quat.from_matrix(sampled.world), root.rotation), record.root_rotation))
    angles, joints = _angles(record, bones, found, sampled, size, frames), list(record.hinges.values())

    speeds = np.abs(np.diff(angles, axis=0)) * scene.render.fps / scene.render.fps_base
    if (shares := speeds / [each.speed for each in joints]).max(initial=0) > 1.001:
        row, hinge = np.unravel_index(shares.argmax(), shares.shape)
        notes.append(
            f'"{joints[hinge].name}" turns at {speeds[row, hinge]:.1f} rad/s on frame {frames[row]}, and its limit is '
            f"{joints[hinge].speed:g}. Give the motion more frames"
        )
    columns = np.zeros((len(frames), len(joints) + len(record.sliders)))
    columns[:, [each.column for each in joints]] = angles + [each.zero for each in joints]
    for each in record.sliders:
        columns[:, each.column] = np.clip(0, each.low, each.high) + each.zero
    return np.column_stack([places, turns[:, [1, 2, 3, 0]], columns])


def export_robot(obj: bpy.types.Object, scene: bpy.types.Scene, path: Path) -> Outcome:
    if not robot.is_robot(obj):
        raise FootfallError(f'"{obj.name}" is not a robot. Import one, and retarget this motion to it.')
    if path.suffix.lower() != ".csv":
        raise FootfallError(f'"{path.name}" is not the name of a CSV file. End it with .csv.')
    frames, notes = np.arange(scene.frame_start, scene.frame_end + 1), list[str]()
    if len(frames) > MOST_FRAMES:
        raise FootfallError(f"The scene has {len(frames):,} frames. Export {MOST_FRAMES:,} or fewer at a time.")
    try:
        rows = rows_of(obj, scene, frames, notes)
    except FootfallError as error:
        raise FootfallError(f'The robot "{obj.name}" cannot be exported. {error}') from None
    try:
        with tempfile.TemporaryDirectory(prefix=".footfall-", dir=path.parent) as folder:
            np.savetxt(draft := Path(folder) / path.name, rows, f"%.{DIGITS}f", ",")
            os.replace(draft, path)
    except OSError as error:
        raise FootfallError(f'"{path}" cannot be written: {error.strerror}. Choose another place.') from None
    rate = scene.render.fps / scene.render.fps_base
    return Outcome(f'Wrote {len(rows)} frames, at {rate:g} a second, to "{path.name}"', notes)
