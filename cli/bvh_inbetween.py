"""In-between a BVH file on its own skeleton. This needs no Blender."""

from dataclasses import replace

import numpy as np

from .. import pipeline
from ..motion import quat
from ..motion.arrays import Array, Z
from ..motion.bvh import Bvh
from ..motion.errors import FootfallError
from ..motion.request import Keys, Request, model_times
from ..motion.skeleton import FPS, Clip
from ..retarget import source

MAX_FRAMES = 200_000


def spaced_out(bvh: Bvh, gap: int) -> tuple[Bvh, Array]:
    """The file's frames as key poses `gap` frames apart, and their new frames."""
    frames = np.arange(len(bvh.clip)) * gap
    _refuse_if_too_long(frames[-1])
    return replace(bvh, clip=bvh.clip.resampled(frames, np.arange(frames[-1] + 1))), frames


def _refuse_if_too_long(frames: float) -> None:
    if frames > MAX_FRAMES:
        raise FootfallError(f"That would be {int(frames):,} frames, and the limit is {MAX_FRAMES:,}. Split the take.")


def inbetween(bvh: Bvh, frames: Array, style: str, settings: Request) -> Bvh:
    """Keep `frames`, everything outside them, and the joints that are not the body's. Generate the rest.

    `settings` gives the engine, the library and the seed.
    """
    if len(frames) < 2 or frames[0] < 0 or frames[-1] >= len(bvh.clip):
        raise FootfallError(f"At least two key poses are needed, on frames 0 to {len(bvh.clip) - 1}. Choose others.")
    _refuse_if_too_long((frames[-1] - frames[0]) * FPS / bvh.fps)
    take = source.from_bvh(bvh)
    performer = source.study(take)
    figure, span = performer.figure, np.arange(frames[0], frames[-1] + 1)
    whole = figure.read(take.poses.turned(performer.upright))
    floor = whole.root[0, 2] - performer.clip(take).root[0, 2]
    seen, steps = model_times(frames.astype(float), FPS / bvh.fps)
    poses = whole.resampled(np.arange(len(whole)), seen)
    keys = Keys(steps, replace(poses, root=poses.root - floor * Z), np.ones((len(steps), len(figure.bones) + 1), bool))
    length = int(steps[-1]) + 1
    result = pipeline.generate(figure, replace(settings, length=length, keys=keys, styles=np.full(length, style))).clip
    result = result.resampled(np.arange(len(result)), np.interp(span, seen, steps))
    made = figure.bone_poses(replace(result, root=result.root + floor * Z)).turned(quat.inv(performer.upright))

    old, skeleton = bvh.clip[span], bvh.clip.skeleton
    joints = {bone: joint for joint, bone in enumerate(figure.bones.tolist()) if joint not in figure.fingers}
    world = np.empty_like(old.rotations)
    for bone, parent in enumerate(skeleton.parents):
        kept = quat.mul(world[:, parent], old.rotations[:, bone]) if parent >= 0 else old.rotations[:, bone]
        world[:, bone] = made.rotations[:, joints[bone]] if bone in joints else kept
    moved = old.with_world(world)
    rotations, root = bvh.clip.rotations.copy(), bvh.clip.root.copy()
    rotations[span] = moved.rotations
    root[span] += made.positions[:, 0] - moved.poses.positions[:, figure.bones[0]]
    rotations[frames], root[frames] = bvh.clip.rotations[frames], bvh.clip.root[frames]
    return replace(bvh, clip=Clip(skeleton, rotations, root, offsets=bvh.clip.offsets))
