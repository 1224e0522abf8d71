"""Measure Auto Pose: how near held-out poses it comes, how smooth a drag is, and how long one update takes."""

import time
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...inference.poser.predict import predict
from ...jobs.auto_pose import PoseEdit
from ...motion import quat
from ...motion.arrays import Array, Z, norm, unit
from ...motion.body import HUMAN
from ...motion.skeleton import Clip
from ...motion.stances import pose, stand
from ...motion.targets import Target, joint_of
from ...planning.posing import Posing
from ...retarget.transfer import MODEL_FIGURE
from ...samples.demo_scene import key_poses
from ...solver import projection, single_pose
from ..characters.animals import rigify
from . import captured

ENDS = ("HAND_L", "HAND_R", "FOOT_L", "FOOT_R")
JUDGED = [joint_of(HUMAN, part) for part in ("HIPS", "HEAD", "ELBOW_L", "ELBOW_R", "KNEE_L", "KNEE_R")]
EVERY = 30  # frames between the poses of a take that are tried
DRAGS = 400


def _plain_ik(start: Clip, ends: Array) -> Clip:
    """The standing body, put over the ankles and lowered until they are in reach, with each limb sent to its target."""
    ankles = start.poses.positions[0, [leg.end for leg in HUMAN.legs]]
    moved = replace(start, root=start.root + (ends[2:] - ankles).mean(0))
    away = moved.poses.positions[0, [leg.joints[0] for leg in HUMAN.legs]] - ends[2:]
    drop = (away[:, 2] - np.sqrt(np.maximum(0.84**2 - norm(away[:, :2]) ** 2, 0))).max()
    moved = replace(moved, root=moved.root - max(drop, 0) * Z)
    for limb, end in zip((*HUMAN.arms, *HUMAN.legs), ends):
        moved = projection.reaching(HUMAN, moved, limb, end[None], False)
    return moved


def errors(truth: Clip, posing: Posing) -> tuple[float, float, float]:
    """For one pose, turned to face as the start does: our error, plain IK's, and our worst miss of a target."""
    turn = quat.yaw(-quat.heading(truth.rotations[0, 0]))
    places = truth.moved(turn, -quat.rotate(turn, truth.root[0] * (1 - Z))).poses.positions[0]
    ends = places[[joint_of(HUMAN, part) for part in ENDS]]
    targets = [Target(part, end) for part, end in zip(ENDS, ends)]
    ours, plain = posing.posed(targets), _plain_ik(posing.present, ends)
    apart = (float(norm(each.poses.positions[0] - places)[JUDGED].mean()) for each in (ours, plain))
    return next(apart), next(apart), max(single_pose.misses(ours, HUMAN, targets).values())


def jumps(posing: Posing, count: int, seed: int = 0) -> Array:
    """The furthest that any joint moves, for each of `count` random moves of a target by 1 cm."""
    random, found = np.random.default_rng(seed), []
    for _ in range(count):
        target = posing.held(part := str(random.choice([*ENDS, *ENDS[:2], "HIPS", "HEAD"])))
        place = posing.where(part) + unit(random.normal(size=3)) * random.random() * (0.7 if "HAND" in part else 0.35)
        place[2] = max(place[2], 0.08)
        first, second = (
            posing.posed([replace(target, place=each)]).poses.positions
            for each in (place, place + 0.01 * unit(random.normal(size=3)))
        )
        found.append(norm(first - second).max())
    return np.array(found)


def report(data: Path | None, split: str, most: int) -> None:
    if data is not None:
        posing = Posing(MODEL_FIGURE, pose([stand()]), predict)
        print(
            "\n| From wrists and ankles | Poses | Auto Pose, cm | Plain IK, cm | Targets met within 1 mm |\n"
            + "|---" * 5
            + "|"
        )
        kinds = {
            kind: np.array(
                [errors(each.clip[at : at + 1], posing) for each in samples for at in range(0, len(each.clip), EVERY)]
            )
            for kind, samples in captured.held_out(data, split, most).items()
        }
        for kind, rows in (kinds | {"all": np.concatenate(list(kinds.values()))}).items():
            ours, plain, _ = 100 * rows.mean(0)
            print(f"| {kind} | {len(rows)} | {ours:.1f} | {plain:.1f} | {(rows[:, 2] < 0.001).mean():.0%} |")
    key_poses(rig := rigify("basic_human"), bpy.context.scene, [1], pose([stand()]))
    edit = PoseEdit(rig, bpy.context.scene)
    moves, times = jumps(edit.posing, DRAGS), []
    for share in np.linspace(0, 1, 60):
        began = time.perf_counter()
        edit.move([Target("HAND_R", edit.posing.where("HAND_R") + share * np.array([0.4, -0.5, -0.9]))])
        bpy.context.view_layer.update()
        times.append(time.perf_counter() - began)
    print(f"\nOn Rigify's basic human, {(moves <= 0.03).mean():.1%} of {DRAGS} moves of 1 cm move no joint over 3 cm.")
    print(f"An update takes {1000 * np.median(times):.0f} ms, with Blender's evaluation.")
