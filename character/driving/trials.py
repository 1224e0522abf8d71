"""Play values of a rig's channels in Blender, on a copy, and see what its bones do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
import numpy as np

from ...keyframes.bake import one_value, properties
from ...motion.arrays import Array
from ...retarget.controls.rig import Rig, Sampled
from ...retarget.controls.writer import Channels
from ..evaluator import Frames, RigEvaluator, stand_in

STEP = 1 / 64  # frames between two trials, so that the objects that constraints follow hardly move
BATCH = 20  # frames between two reports of progress


def try_on(evaluator: RigEvaluator, rig: Rig, channels: Channels, times: Array, rows: Array) -> None:
    """Key these rows of the channels on the copy."""
    tried = []
    for bone, attribute, values in properties(evaluator.object, rig, channels):
        chosen = values[np.minimum(rows, len(values) - 1)]
        if attribute == "rotation_axis_angle":
            tried.append((bone, attribute, np.array([one_value(each, attribute, "") for each in chosen])))
        else:
            tried.append((bone, attribute, one_value(chosen, attribute, bone.rotation_mode)))
    evaluator.overlay(times[rows], tried)
    evaluator.overlay_empties(times[rows], {name: each[rows] for name, each in channels.empties.items()})


def sample_with_progress(evaluator: RigEvaluator, frames: Array) -> Frames:
    """A large rig takes seconds on the main thread, so the pointer shows how far it is."""
    manager = bpy.context.window_manager
    manager.progress_begin(0, len(frames))
    try:
        return evaluator.sample(frames, lambda done: done % BATCH or manager.progress_update(done))
    finally:
        manager.progress_end()


@dataclass(frozen=True, eq=False)
class Bench:
    """A copy of the rig whose switches are held as they are on one frame."""

    evaluator: RigEvaluator
    rig: Rig
    frame: float

    def play(self, channels: Channels, count: int) -> Sampled:
        times = self.frame + STEP * np.arange(count)
        try_on(self.evaluator, self.rig, channels, times, np.arange(count))
        tables = (*channels.rotations.values(), *channels.locations.values())
        is_new = np.any(
            [np.arange(count) == 0, *((each != each[0]).any(1) for each in tables if len(each) == count)], 0
        )
        sampled = sample_with_progress(self.evaluator, times[is_new]).rig
        self.evaluator.without_action()
        return sampled[(is_new.cumsum() - 1) * is_new]


@contextmanager
def bench_for(shown: RigEvaluator, rig: Rig, watched: Array) -> Iterator[Bench]:
    """From an evaluator, on the frame that it last sampled."""
    with stand_in(shown.original, shown.scene) as copy:
        copy.hold(shown.current())
        copy.keep_only([rig.bones.names[bone] for bone in watched if bone >= 0])
        yield Bench(copy, rig, float(shown.scene.frame_current))
