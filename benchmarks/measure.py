"""Take the measures on a baked rig, as Blender evaluates it."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..character import bone_map
from ..character.evaluator import stand_in
from ..character.space import MotionSpace, motion_space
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
    space: MotionSpace

    @property
    def measures(self) -> Measures:
        return measures.measure(self.joints, self.soles)


def track(obj: bpy.types.Object, start: float, end: float) -> Track:
    scene = bpy.context.scene
    with stand_in(obj, scene) as evaluator:
        frames = evaluator.sample(np.arange(start, end + 1e-6, 1 / scene_rate(scene)))
    space = motion_space(bone_map.analyse(obj).figure, frames[:1], obj.name)
    return measured(space.read(frames), space)


def measured(clip: Clip, space: MotionSpace) -> Track:
    names = space.figure.skeleton.names
    joints = [names.index(name) if name in names else space.figure.neck[-1][0] for name in measures.JOINTS]
    return Track(
        clip, clip.poses.positions[:, joints], space.figure.body.soles(clip.poses).reshape(len(clip), -1, 3), space
    )
