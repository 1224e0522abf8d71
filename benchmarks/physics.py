"""How nearly jumps obey gravity and keep their angular momentum, after In-between and after Polish."""

import re
import time
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np

from ..character import bone_map, skin
from ..keyframes import fcurves, records
from ..motion import quat
from ..motion.arrays import X, norm
from ..motion.body import Body
from ..motion.path import level_ground
from ..motion.skeleton import FPS, GRAVITY, Clip, Poses, joined
from ..motion.stances import Stance, crouch, in_air, pose, stand
from ..motion.weight import flight
from ..motion.weight.mass import masses
from ..retarget.figure import Figure
from ..retarget.transfer import MODEL_FIGURE, transfer
from ..samples import demo_scene, mannequin
from . import courses
from .measure import track

PULL = GRAVITY / FPS**2
SHORTEST, EVERY = 7, 8  # frames: of a flight that is measured, and between the keys that are left of a capture
LEAST_SPIN = 0.004  # the momentum of a straight body that turns over at 40 degrees a second; errors are against no less


@dataclass(frozen=True)
class Errors:
    arc: float  # the most metres between the centre and the best arc at the Earth's gravity
    spin: float  # the root mean square change of angular momentum from its mean, as a share of that


def errors(body: Body, poses: Poses, first: int, last: int) -> Errors:
    """Of the frames in the air between two on the ground."""
    own, weights = poses[first + 1 : last], masses(body)
    momenta = weights.momentum(own)
    change = np.sqrt((norm(momenta - momenta.mean(0)) ** 2).mean())
    return Errors(flight.off_arc(weights.centre(own), PULL), float(change / max(norm(momenta.mean(0)), LEAST_SPIN)))


def figure_of(rig: bpy.types.Object) -> Figure:
    mapped = bone_map.analyse(rig)
    return skin.with_volume(mapped.figure, rig, mapped)


def longest_flight(body: Body, poses: Poses) -> tuple[int, int]:
    return max(flight.in_air(body, poses, level_ground(0.0)), key=lambda span: span[1] - span[0])


def _tuck(figure: Figure, degrees: float, y: float, height: float) -> Clip:
    """Turned over backwards, with its centre of mass at a place."""
    tuck = pose([Stance(sink=0.5, back=0.1, lean=25, arms_forward=(45, 45), elbows=(50, 50))])
    tuck = tuck.moved(quat.from_axis_angle(X, np.radians(-degrees)), np.zeros(3))
    return replace(
        tuck, root=tuck.root + [0, y, height] - masses(figure.body).centre(transfer(tuck, MODEL_FIGURE, figure).poses)
    )


def _raised(stance: Stance, metres: float) -> Clip:
    return pose([replace(stance, rise=stance.rise + metres)])


def shots(figure: Figure) -> dict[str, dict[int, Clip]]:
    """Key poses that gravity allows."""
    flip = {
        29 + later: _tuck(figure, 170 + 21 * later, 0.3 + 0.025 * later, 1.6 - PULL * later**2 / 2)
        for later in (-4, 0, 4)
    }
    return {
        "jump": {1: pose([stand()]), 15: pose([crouch()]), 29: pose([in_air(y=-0.6)])}
        | {43: pose([crouch(y=-1.2)]), 60: pose([stand(y=-1.2)])},
        "flip": {
            1: pose([stand()]),
            14: pose([crouch()]),
            **flip,
            44: pose([crouch(y=0.55)]),
            60: pose([stand(y=0.55)]),
        },
        "drop": {
            1: _raised(stand(), 1),
            15: _raised(crouch(), 1),
            40: pose([crouch(y=-1.1)]),
            60: pose([stand(y=-1.1)]),
        },
    }


def key(rig: bpy.types.Object, shot: dict[int, Clip]) -> None:
    rig.animation_data_clear()
    demo_scene.key_poses(rig, bpy.context.scene, list(shot), joined(list(shot.values())))


def _thinned(rig: bpy.types.Object, every: int) -> None:
    """Leave Bezier curves through every so many of the action's keys, and its last."""
    for curve in fcurves.fcurves(rig).values():
        keys = fcurves.read(curve)
        fresh = fcurves.fresh(len(rows := np.union1d(np.arange(0, len(keys), every), [len(keys) - 1])))
        fresh["co"] = keys["co"][rows]
        fcurves.write(curve, fresh)
        curve.update()
    del rig.animation_data.action[records.PROPERTY]  # so that they are the animator's own keys


def on_capture(rig: bpy.types.Object, path: Path) -> tuple[float, list[tuple[Errors, Errors]]]:
    """The mean metres that Polish moves a take, and each flight's errors on Bezier curves before it and after."""
    rig.animation_data_clear()
    bpy.ops.footfall.retarget(filepath=str(path))
    body, last = figure_of(rig).body, round(rig.animation_data.action.frame_range[1])
    true = track(rig, 1, last)
    bpy.ops.footfall.polish()
    moved = float(norm(track(rig, 1, last).joints - true.joints).mean())
    spans = [each for each in flight.in_air(body, true.clip.poses, level_ground(0.0)) if each[1] - each[0] >= SHORTEST]
    if not spans:
        return moved, []
    _thinned(rig, EVERY)
    before = track(rig, 1, last).clip.poses
    bpy.ops.footfall.polish()
    after = track(rig, 1, last).clip.poses
    return moved, [(errors(body, before, *each), errors(body, after, *each)) for each in spans]


def report(folder: Path | None, takes: int) -> None:
    rig = mannequin.add(bpy.context)
    figure, lines = figure_of(rig), []
    for name, shot in shots(figure).items():
        cells = []
        for operator in (None, bpy.ops.footfall.inbetween, bpy.ops.footfall.polish):
            key(rig, shot)
            if operator:
                operator()
            poses = track(rig, 1, max(shot)).clip.poses
            found = errors(figure.body, poses, *longest_flight(figure.body, poses))
            cells.append(f"{100 * found.arc:.1f} cm, {found.spin:.0%}")
        lines.append(f"| {name} | {' | '.join(cells)} |")
    paths = sorted(folder.rglob("*.bvh")) if folder else []
    chosen = [each for each in paths if re.search("jump|hop|leap", each.name, re.IGNORECASE)]
    results = {
        label: [on_capture(rig, each.resolve()) for each in own[:: max(len(own) // takes, 1)][:takes]]
        for label, own in (("Jumps", chosen), ("Other takes", [each for each in paths if each not in chosen]))
    }
    rig.animation_data_clear()
    curve = courses.add_curve(courses.s_curve(36))
    bpy.ops.footfall.follow_path(curve=curve.name, frame_start=1, frame_end=900)
    began = time.process_time()
    bpy.ops.footfall.polish()
    speed = 30 / (time.process_time() - began)

    print("\n| Keys | Bezier | In-between | Polish of the Bezier |\n" + "|---" * 4 + "|", *lines, sep="\n")
    print("\n| Capture | Takes | Moved: mean | Most | Flights | Off the arc | Momentum |\n" + "|---" * 7 + "|")
    for label, own in ((label, own) for label, own in results.items() if own):
        moved, pairs = 100 * np.array([each for each, _ in own]), [pair for _, found in own for pair in found]
        means = np.mean([[(each.arc, each.spin) for each in pair] for pair in pairs], 0) * 100 if pairs else None
        cells = (
            ["", ""] if means is None else [f"{a:.1f} to {b:.1f}{unit}" for (a, b), unit in zip(means.T, (" cm", "%"))]
        )
        print(
            f"| {label} | {len(own)} | {moved.mean():.1f} cm | {moved.max():.1f} cm | {len(pairs)}",
            *cells,
            "",
            sep=" | ",
        )
    print(f"\nPolish of a walk of 900 frames runs at {speed:.0f} times playback, in processor time.")
