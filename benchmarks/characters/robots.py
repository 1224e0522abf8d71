"""Animate a robot, and play the CSV that is exported through MuJoCo's kinematics."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import bpy
import numpy as np

from ...character import robot
from ...motion.arrays import Array, norm
from ...motion.stances import pose, stand
from ...ragdoll.simulator import mujoco_model
from ...samples import demo_scene
from .. import courses
from ..measure import track


@dataclass(frozen=True)
class Playback:
    past_limit: float  # radians, at the worst
    speed: float  # the largest share of a hinge's speed limit
    feet: float  # the most metres between a foot in MuJoCo and its bone


def _model(path: Path) -> Any:
    """The robot as MuJoCo itself reads it, with a free root and no shapes."""
    mujoco, root = mujoco_model.library(), ElementTree.parse(path).getroot()
    for parent in list(root.iter()):
        parent[:] = [each for each in parent if each.tag not in ("visual", "collision", "mesh", "mujoco", "gazebo")]
        parent[:] = [each for each in parent if not each.get("mesh")]
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, "unicode"))
    spec.compiler.fusestatic, spec.compiler.balanceinertia = False, True
    spec.compiler.boundmass = spec.compiler.boundinertia = 1e-3
    if not (top := spec.worldbody.first_body()).joints:
        top.add_freejoint()
    return spec.compile()


def exported() -> Array:
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.footfall.export_robot(filepath=str(path := Path(folder) / "motion.csv"))
        return np.loadtxt(path, delimiter=",", ndmin=2)


def play(rig: bpy.types.Object, path: Path) -> Playback:
    """Export the scene's frames, and check them against the robot's own file."""
    mujoco, model, rows, scene = mujoco_model.library(), _model(path), exported(), bpy.context.scene
    listed = list(ElementTree.parse(path).getroot().iterfind("joint"))
    names = [each.get("name") for each in listed if each.get("type") in ("revolute", "continuous", "prismatic")]
    joints = [model.joint(each) for each in names or range(1, model.njnt)]
    feet = [rig.footfall.roles[f"foot.{side}"].bone for side in "LR"]
    feet = [rig.pose.bones[name].parent.name if name.startswith("foot.") else name for name in feet]
    data, away = mujoco.MjData(model), []
    for frame, row in enumerate(rows, scene.frame_start):
        data.qpos[:7], data.qpos[[each.qposadr[0] for each in joints]] = row[[0, 1, 2, 6, 3, 4, 5]], row[7:]
        mujoco.mj_kinematics(model, data)
        scene.frame_set(frame)
        for name in feet:
            anchor = data.xanchor[model.body(name).jntadr[0] + model.body(name).jntnum[0] - 1]
            away.append(float(norm(anchor - np.array(rig.matrix_world @ rig.pose.bones[name].head))))
    low, high = np.array([each.range if each.limited else (-np.inf, np.inf) for each in joints]).T
    hinges = robot.load(rig).hinges.values()
    speeds = np.abs(np.diff(rows[:, [7 + each.column for each in hinges]], axis=0)) / [each.speed for each in hinges]
    past = np.maximum(low - rows[:, 7:], rows[:, 7:] - high).max(initial=0)
    return Playback(float(past), float(speeds.max(initial=0) * scene.render.fps / scene.render.fps_base), max(away))


def report(path: Path, walk: Path | None) -> None:
    scene, operators = bpy.context.scene, bpy.ops.footfall
    operators.import_robot(filepath=str(path.resolve()))
    rig = bpy.context.view_layer.objects.active
    curve = courses.add_curve(track(rig, 1, 1).space.to_world(np.pad(courses.s_curve(6), ((0, 0), (0, 1))))[:, :2])

    def inbetween() -> None:
        demo_scene.key_poses(rig, scene, [1, 150], pose([stand(), stand(y=-5)]))
        operators.inbetween()

    jobs = {
        "In-between": inbetween,
        "Follow Path": lambda: operators.follow_path(curve=curve.name, frame_start=1, frame_end=150),
    }
    jobs |= {"Retarget": lambda: operators.retarget(filepath=str(walk.resolve()))} if walk else {}
    print(f"\n150 frames on {path.name}\n")
    print("| Job | Slide | Hover | Jitter | Lift | Past a limit | Of a speed limit | Feet in MuJoCo | Time |")
    print("|---" * 9 + "|")
    scene.frame_start, scene.frame_end = 1, 150
    for name, job in jobs.items():
        rig.animation_data_clear()
        began = time.perf_counter()
        job()
        seconds, found = time.perf_counter() - began, play(rig, path)
        cells = f"{found.past_limit:.4f} rad | {found.speed:.0%} | {1000 * found.feet:.3f} mm | {seconds:.1f} s"
        print(f"| {name} | {track(rig, 1, 150).measures.cells()} | {cells} |")
