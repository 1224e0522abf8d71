"""The daily loop: few keys, loops, edited footprints, and how long an update takes in a short shot and a long one."""

import time
from collections.abc import Callable
from dataclasses import replace

import bpy
import numpy as np

from ..keyframes import fcurves
from ..motion import quat
from ..motion.arrays import norm
from ..motion.path import heading_of
from ..motion.stances import pose, stand
from ..samples import demo_scene, mannequin
from ..scene import footprints
from ..solver import loops
from . import courses
from .measure import Track, measured, track

SEAM = 3  # frames on either side
REPEATS, ROUNDS = 7, 5


def seam_jitter(found: Track) -> tuple[float, float]:
    """In cm: over the frames round a loop's seam, as it repeats, and over all of the others."""
    clip, body = found.clip, found.space.figure.body
    clip = replace(clip, contacts=np.zeros(len(clip)))
    joints = measured(loops.tiled(clip, loops.cycle_of(clip, body)), found.space).joints
    jerks = 100 * norm(np.diff(joints, 3, axis=0)).mean(1)[loops.PAD - 1 - SEAM :][: len(clip) - 1]
    return float(jerks[: 2 * SEAM].mean()), float(jerks[2 * SEAM :].mean())


def footprint_miss(rig: bpy.types.Object, footprint: bpy.types.Object) -> tuple[float, float]:
    """How far the middle of the sole is from it over its frames, in metres, and how far turned, in radians."""
    own = footprint.footfall.footprint
    found = track(rig, own.start, own.end)
    heel, ball = found.space.to_world(found.soles[:, 2 * own.foot : 2 * own.foot + 2]).mean(0)
    turn = quat.wrap(heading_of(ball - heel) - footprint.rotation_euler.z)
    return float(norm(((heel + ball) / 2 - footprint.location)[:2])), float(abs(turn))


def _fresh() -> bpy.types.Object:
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    return mannequin.add(bpy.context)


def _walk(frames: int, points: np.ndarray, **arguments: object) -> None:
    bpy.ops.footfall.follow_path(curve=courses.add_curve(points).name, frame_start=1, frame_end=frames, **arguments)


def _in_between(rig: bpy.types.Object, frames: int) -> Callable[[float], None]:
    shot = {1 + frame: stand(y=-frame / 40) for frame in range(0, frames + 1, 60)}
    demo_scene.key_poses(rig, bpy.context.scene, list(shot), pose(list(shot.values())))
    bpy.ops.footfall.inbetween()
    middle = frames // 2
    return lambda by: demo_scene.key_poses(rig, bpy.context.scene, [1 + middle], pose([stand(x=by, y=-middle / 40)]))


def _on_path(frames: int) -> None:
    _walk(frames, np.column_stack([np.zeros(frames // 30 + 1), -1.2 * np.arange(frames // 30 + 1)]))


def _curve_point(_rig: bpy.types.Object, frames: int) -> Callable[[float], None]:
    _on_path(frames)
    return lambda by: setattr(bpy.data.objects["Course"].data.splines[0].points[frames // 60].co, "x", by)


def _proxy(rig: bpy.types.Object, frames: int) -> Callable[[float], None]:
    _in_between(rig, frames)
    bpy.ops.footfall.add_proxy(part="HAND_R", frame=frames // 2 + 30, location=(-0.3, -(frames // 2 + 45) / 40, 1.2))
    bpy.ops.footfall.update()
    proxy = next(each for each in bpy.data.objects if each.footfall.proxy.rig)
    return lambda by: setattr(proxy.location, "z", 1.2 + by)


def _footprint(rig: bpy.types.Object, frames: int) -> Callable[[float], None]:
    _on_path(frames)
    bpy.ops.footfall.edit_footprints()
    moved = min(
        footprints.owned(rig, bpy.context.scene), key=lambda each: abs(each.footfall.footprint.start + 10 - frames / 2)
    )
    home = moved.location.x
    return lambda by: setattr(moved.location, "x", home + by)


def _update_seconds(make: Callable[[bpy.types.Object, int], Callable[[float], None]], frames: int) -> float:
    change, times = make(_fresh(), frames), []
    for number in range(REPEATS):
        change(0.05 + 0.02 * number)
        bpy.context.view_layer.update()
        began = time.perf_counter()
        bpy.ops.footfall.update()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def report() -> None:
    print("\n| Update after moving | 120 frames, s | 3,000 frames, s | Ratio |\n|---|---|---|---|")
    for name, make in (
        ("a key pose", _in_between),
        ("a proxy", _proxy),
        ("a curve's point", _curve_point),
        ("a footprint", _footprint),
    ):
        rounds = [[_update_seconds(make, frames) for frames in (120, 3000)] for _ in range(ROUNDS)]
        short, long = np.median(rounds, axis=0)  # taken in turn, so that a busy spell slows both
        print(f"| {name} | {short:.3f} | {long:.3f} | {long / short:.2f} |")

    print("\n| Key tolerance, cm | Share of the keys | Worst joint, cm | Slide |\n|---|---|---|---|")
    made = []
    for tolerance in (0, 0.002, 0.01, 0.03):
        rig = _fresh()
        _walk(250, courses.s_curve(10), key_tolerance=tolerance)
        made.append((track(rig, 1, 250), sum(len(each.keyframe_points) for each in fcurves.fcurves(rig).values())))
        worst = 100 * norm(made[-1][0].clip.poses.positions - made[0][0].clip.poses.positions).max()
        print(
            f"| {100 * tolerance:g} | {made[-1][1] / made[0][1]:.2f} | {worst:.2f} | {made[-1][0].measures.slide:.1f} |"
        )

    print("\n| Footprint moved by, cm | Miss, cm | Slide | Hover | Jitter | Lift |\n|---|---|---|---|---|---|")
    for distance in (0.1, 0.3, 0.5):
        rig = _fresh()
        _footprint(rig, 240)(distance)
        moved = next(filter(footprints.is_edited, footprints.owned(rig, bpy.context.scene)))
        bpy.ops.footfall.update()
        miss = footprint_miss(rig, moved)[0]
        print(f"| {100 * distance:g} | {100 * miss:.2f} | {track(rig, 1, 240).measures.cells()} |")

    print("\n| Loop | Jitter at the seam | Elsewhere | Slide |\n|---|---|---|---|")
    for name, frames, points in (
        ("One stride", 34, courses.straight(1.35)),
        ("Walk, 4 s", 121, courses.straight(5)),
        ("Circle", 231, courses.circle()),
        ("Run, 2 s", 61, courses.straight(7)),
    ):
        rig = _fresh()
        _walk(frames, points, loop=True)
        seam, middle = seam_jitter(found := track(rig, 1, frames))
        print(f"| {name} | {seam:.2f} | {middle:.2f} | {found.measures.slide:.1f} |")
