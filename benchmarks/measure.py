"""Take the measures on a baked rig, as Blender evaluates it."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..character import bone_map
from ..character.evaluator import stand_in
from ..character.space import MotionSpace, set_stage
from ..keyframes.frames import scene_rate
from ..motion import measures
from ..motion.arrays import Array
from ..motion.measures import Measures
from ..motion.skeleton import Clip


@dataclass(frozen=True, eq=False)
class Track:
    """At 30 frames a second and the standard size, over a floor at zero."""

    clip: Clip
    joints: Array  # (frames, measures.JOINTS, 3)
    soles: Array  # (frames, points, 3)
    stage: MotionSpace

    @property
    def measures(self) -> Measures:
        return measures.measure(self.joints, self.soles)


def track(obj: bpy.types.Object, start: float, end: float) -> Track:
    scene = bpy.context.scene
    with stand_in(obj, scene) as copy:
        frames = copy.sample(np.arange(start, end + 1e-6, 1 / scene_rate(scene)))
    stage = set_stage(bone_map.analyse(obj).figure, frames[:1], obj.name)
    return measured(stage.read(frames), stage)


def measured(clip: Clip, stage: MotionSpace) -> Track:
    names = stage.figure.skeleton.names
    joints = [names.index(name) if name in names else stage.figure.neck[-1][0] for name in measures.JOINTS]
    return Track(
        clip, clip.poses.positions[:, joints], stage.figure.body.soles(clip.poses).reshape(len(clip), -1, 3), stage
    )
