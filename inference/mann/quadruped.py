"""MANN for four legs: along a path, through key poses, or both."""

from dataclasses import replace
from pathlib import Path as FilePath

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Z, interpolate, norm, smooth, smoothstep, spline
from ...motion.body import mirror
from ...motion.path import Path, heading_of
from ...motion.quadruped import ANIMAL, HIP_HEIGHT
from ...motion.request import Keys, Progress, Request
from ...motion.skeleton import FPS, Clip
from ...motion.travel import path_timing, rootspace
from ...planning.walking import routes
from ..runtime import packs
from . import engine, trajectory

LAYOUT = rootspace.Layout(ANIMAL)
PAWS = [leg.end for leg in ANIMAL.legs]
JOIN = 20  # frames over which the motion gives way to the next key pose
WORTH_A_WALK = 0.25  # metres, counting a turn as distance
WORTH_A_STEP = 0.04
SLOWEST_WALK = 0.45 / FPS
STEP = 10  # frames that a paw takes to move by itself


def standing() -> Array:
    clip = Clip(
        ANIMAL.skeleton, quat.identity(2, len(ANIMAL.skeleton)), np.tile(HIP_HEIGHT * Z, (2, 1)), np.ones((2, 4, 2))
    )
    return rootspace.encode(clip, Path(np.zeros((2, 2)), np.zeros(2), np.zeros(2)))[0]


def generate(request: Request, pack: FilePath, progress: Progress) -> Clip:
    """An odd seed leads with the other side."""
    if request.seed % 2:
        return mirror(generate(replace(request.mirrored(), seed=0), pack, progress))
    network = packs.network(pack, "mann_animal", "mann.onnx")
    keys = request.keys and request.keys[request.keys.whole]
    path, root = (request.path, request.path) if request.path is not None else _route(keys, request.length)
    courses = trajectory.describe(path, trajectory.animal_gaits(path))
    frames = engine.from_rest(
        network, courses[: 1 + keys.frames[0]] if keys and len(keys.frames) else courses, standing(), progress
    )[0]
    if keys is None or not len(keys.frames):
        return rootspace.decode(frames, root, LAYOUT)

    # The network starts again from each key, so that the gait goes on from the pose that the animator gave.
    soles = ANIMAL.soles(keys.poses.poses)[..., 2] - root.heights[keys.frames, None, None]
    posed = replace(keys.poses, contacts=(soles < 0.035) * 1.0)
    wanted = rootspace.encode(posed[np.r_[: len(posed), -1]], root[np.append(keys.frames, keys.frames[-1])])[:-1]
    whole = np.vstack([frames, np.zeros((request.length - len(frames), LAYOUT.width), np.float32)])
    for number, (first, frame, last) in enumerate(
        zip([-1, *keys.frames], keys.frames, [*keys.frames[1:], request.length - 1])
    ):
        progress(frame / request.length)
        count = min(
            frame - first, JOIN if request.path is not None or path.speeds[first:frame].max(initial=0) > 0.05 else frame
        )
        share = smoothstep(np.arange(1, count + 1) / max(count, 1)) if count else np.ones(1)
        span = slice(frame + 1 - len(share), frame + 1)
        whole[span, : LAYOUT.travel.start] += share[:, None] * (wanted[number] - whole[frame])[: LAYOUT.travel.start]
        whole[frame, LAYOUT.contacts] = np.minimum(whole[frame, LAYOUT.contacts], wanted[number, LAYOUT.contacts])
        if last > frame and path.speeds[frame:last].max() < 0.02 and np.ptp(path.headings[frame : last + 1]) < 0.02:
            whole[frame + 1 : last + 1] = wanted[number]
        elif last > frame:
            whole[frame + 1 : last + 1] = engine.run(
                network, courses[frame + 1 : last + 1], whole[max(frame - 1, 0)], whole[frame], progress
            )[0]
    return _with_small_steps(rootspace.decode(whole, root, LAYOUT), keys)


def _route(keys: Keys | None, length: int) -> tuple[Path, Path]:
    """The way that the legs have to walk, and the root's, which also has the small shifts between poses."""
    assert keys is not None
    poses, time = keys.poses.poses, np.arange(length)
    hips, headings = keys.poses.root[:, :2], np.unwrap(ANIMAL.heading(poses))
    floors = ANIMAL.soles(poses)[..., 2].min((1, 2))
    floors = np.where(ANIMAL.stands(poses), floors, np.minimum(floors, np.median(floors)))  # a pose may be in the air
    paws = poses.positions[:, PAWS, :2]
    walks = norm(np.diff(paws, axis=0)).min(1) > WORTH_A_WALK / 2
    walks |= (norm(np.diff(paws.mean(1), axis=0)) > WORTH_A_WALK) & (norm(np.diff(hips, axis=0)) > WORTH_A_WALK)
    walks |= np.abs(np.diff(headings)) > 0.4
    track = spline(keys.frames, np.column_stack([hips, headings]), time, clamped=True)
    for gap in np.flatnonzero(walks & (np.diff(keys.frames) >= 30)):
        frames = slice(keys.frames[gap], keys.frames[gap + 1] + 1)
        onward = [
            0 <= other < len(walks) and walks[other] and not ANIMAL.stands(poses)[end]
            for other, end in ((gap - 1, gap), (gap + 1, gap + 1))
        ]
        track[frames] = _walk(hips[gap : gap + 2], headings[gap : gap + 2], frames.stop - frames.start, onward)
    moving = np.append(walks, False)[np.searchsorted(keys.frames, time[1:], "left") - 1]
    walked = track[0] + np.vstack([np.zeros(3), np.cumsum(np.diff(track, axis=0) * moving[:, None], 0)])
    heights = interpolate(keys.frames, floors, time, ease=True)
    return Path(walked[:, :2], walked[:, 2], heights), Path(track[:, :2], track[:, 2], heights)


def _walk(ends: Array, headings: Array, count: int, onward: list[bool]) -> Array:
    """(count, 3) of x, y and heading: an arc that leaves and arrives as the two poses face, if there is room."""
    way = ends[1] - ends[0]
    distance, share = float(norm(way)), np.linspace(0, 1, 60)[:, None]
    off = quat.wrap(heading_of(way) - headings)
    facing = np.column_stack([np.sin(headings), -np.cos(headings)])
    forward = distance > 1 and np.abs(off).min() < 2
    pull = facing * distance * forward * np.maximum(np.cos(off / 2), 0)[:, None] + way * (not forward)
    curve = ends[0] + way * smoothstep(share) + share * (1 - share) * (pull[0] * (1 - share) - pull[1] * share)
    length = path_timing.lengths_along(curve)[-1]
    spare = max(count - 45 - length / SLOWEST_WALK - 20 * abs(headings[1] - headings[0]), 0) / 2 * (not any(onward))
    ramp = min(20, count / 4)
    turning = spare + ramp / 2, spare + ramp / 2 + min(1.2 / max(length, 1e-9), 0.5) * (count - 2 * spare - ramp)
    start, end = (routes.End(heading, 0 if on else ramp, turning, wait=spare) for heading, on in zip(headings, onward))
    path = routes.build(curve, count, start, end, bool(forward), is_animal=True)
    return np.column_stack([path.points, smooth(path.headings, 1.0)])


def _with_small_steps(clip: Clip, keys: Keys) -> Clip:
    """A paw that two keys put in different places, and that the gait never lifts, takes a step of its own."""
    contacts = np.array(clip.contacts)
    moves = norm(np.diff(keys.poses.poses.positions[:, PAWS], axis=0))
    for first, last, moved in zip(keys.frames, keys.frames[1:], moves):
        feet = [
            foot
            for foot in (2, 1, 3, 0)
            if moved[foot] > WORTH_A_STEP and contacts[first:last, foot].max(-1).min() > 0.5
        ]
        span = min(STEP, last - first - 1)
        for turn, foot in enumerate(feet):
            start = first + 1 + round((last - first - 1 - span) * (turn + 1) / (len(feet) + 1))
            contacts[start : start + span, foot] = 0
    return replace(clip, contacts=contacts)
