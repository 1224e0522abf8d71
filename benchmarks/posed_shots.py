"""In-between poses that were made by hand, which is what animators have."""

import bpy
import numpy as np

from ..motion.arrays import norm, runs
from ..motion.skeleton import FPS
from ..motion.stances import Stance, crouch, in_air, pose, stand
from ..samples import demo_scene, mannequin
from .measure import Track, track

SHOTS: dict[str, dict[int, Stance]] = {
    "walk 3 m in 90 frames": {0: stand(), 90: stand(y=-3)},
    "walk 14 m in 400 frames": {0: stand(), 400: stand(x=5, y=-13, heading=60)},
    "side step": {0: stand(), 45: stand(x=0.6)},
    "quarter turn on the spot": {0: stand(), 45: stand(heading=90)},
    "half turn on the spot": {0: stand(), 70: stand(heading=170)},
    "jump": {0: crouch(), 15: in_air(y=-0.4), 30: crouch(y=-0.8)},
    "hold": {0: stand(), 60: stand()},
}


def steps(result: Track) -> int:
    """How many times a foot leaves the ground and moves."""
    feet = result.soles.reshape(len(result.soles), -1, 2, 3)
    moving = norm(np.diff(feet[..., :2], axis=0)).min(-1) * FPS > 0.15
    lifted = feet[..., 2].min(-1) > 0.008
    return sum(
        bool(up[start:stop].any())
        for foot, up in zip(moving.T, lifted.T)
        for start, stop in runs(foot)
        if stop - start > 2
    )


def fall(result: Track) -> float | None:
    """The hips' downward acceleration in m/s², from a parabola through the longest flight."""
    flights = runs(result.soles[..., 2].min(1) > 0.03)
    start, stop = max(flights, key=lambda flight: flight[1] - flight[0], default=(0, 0))
    if stop - start < 5:
        return None
    return -2 * float(np.polyfit(np.arange(start, stop) / FPS, result.joints[start:stop, 0, 2], 2)[0])


def report(library: str) -> None:
    print(
        "\nHand-made poses\n\n| Shot | Slide | Hover | Jitter | Lift | Steps | Bezier's slide | Note |\n"
        + "|---" * 8
        + "|"
    )
    for name, shot in SHOTS.items():
        rig = mannequin.add(bpy.context)
        demo_scene.key_poses(rig, bpy.context.scene, list(shot), pose(list(shot.values())))
        bezier = track(rig, 0, max(shot))
        bpy.ops.footfall.inbetween(library=library)
        ours = track(rig, 0, max(shot))
        missed = norm(ours.joints - bezier.joints)[list(shot)].max() * 1000
        note = f"keys met within {missed:.3f} mm"
        note += f"; falls at {gravity:.1f} m/s²" if (gravity := fall(ours)) else ""
        note += f"; feet move {norm(ours.soles - ours.soles[0]).max() * 100:.2f} cm" if name == "hold" else ""
        print(f"| {name} | {ours.measures.cells()} | {steps(ours)} | {bezier.measures.slide:.1f} | {note} |")
