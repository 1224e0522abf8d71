"""Suggest Timing: how many frames each move between key poses needs, and moving the keys to suit."""

import bpy
import numpy as np

from ...character import bone_map, key_poses
from ...inference.bricks.duration import durations
from ...inference.runtime import packs
from ...keyframes import fcurves, records
from ...keyframes.action import ActionView
from ...keyframes.frames import scene_rate
from ...keyframes.recipe import Recipe
from ...motion.arrays import Array, norm
from ...motion.errors import FootfallError
from ...retarget.transfer import MODEL_FIGURE, transfer
from ...scene import proxies
from .. import clear
from ..baking.transaction import BakeTransaction
from ..job import Outcome

HOLD = 0.01  # standard metres; two poses nearer than this are a hold, and keep their timing
LISTED = 6


def suggest(obj: bpy.types.Object, scene: bpy.types.Scene, start: float, end: float, apply: bool) -> Outcome:
    """With no range, it is the move that the present frame is in."""
    bone_map.require_two_legs(obj, "Suggest Timing is")
    transaction = BakeTransaction(obj, scene, "inbetween", Recipe())
    with transaction.evaluator() as evaluator:
        reader = transaction.reader(evaluator)
        frames = reader.keyed.of(reader.posing | key_poses.movers(reader.character.rig, reader.character.controls))
        frames = frames[(frames >= start) & (frames <= end)]
        if len(frames) < 2:
            raise FootfallError(f'"{obj.name}" has fewer than two key poses in the range. Key the two ends of a move.')
        whole = reader.key_poses(frames, frames[[0, -1]]).known.all(1)
        frames = frames[whole]
        if np.isinf([start, end]).all():
            frames = frames[np.clip(np.searchsorted(frames, scene.frame_current, "right"), 1, len(frames) - 1) - 1 :][
                :2
            ]
        space = reader.character.space
        poses = transfer(space.read(evaluator.sample(frames)), space.figure, MODEL_FIGURE)
    needed = np.maximum((durations(poses, packs.SHIPPED / "bricks") / scene_rate(scene)).round(), 1)
    needed = np.where(norm(np.diff(poses.poses.positions, axis=0)).max(1) < HOLD, np.diff(frames), needed)
    said = [f"{a:g} to {b:g} needs {count:g} frames" for a, b, count in zip(frames, frames[1:], needed)]
    message = "The move from " + "; ".join(said[:LISTED]) + f"; and {len(said) - LISTED} more" * (len(said) > LISTED)
    if not apply:
        return Outcome(message)
    undone, warnings = transaction.replaced, list[str]()
    while undone and any(each.kind != "retarget" for each in records.shown(obj)):
        if not clear.clear(obj, -np.inf, np.inf, warnings):
            break
    _move(obj, scene, frames, np.concatenate([[0], np.cumsum(needed - np.diff(frames))]))
    return Outcome(f"{message}. Moved the keys" + ", and cleared the generated ones" * bool(undone), warnings)


def _move(obj: bpy.types.Object, scene: bpy.types.Scene, frames: Array, shifts: Array) -> None:
    """Keys and proxies between and after `frames` go along with them."""
    view = ActionView(obj)
    view.own()
    for address in view.curves:
        view.revise(address, fcurves.retimed(view.read(address), lambda at: at + np.interp(at, frames, shifts)))
    view.flush()
    for each in proxies.owned(obj, scene):
        if proxies.socket_of(each) is None:
            each.footfall.proxy.frame += round(float(np.interp(each.footfall.proxy.frame, frames, shifts)))
