"""Run an engine on a planned request, and give back motion on the model skeleton, where the request put it."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, norm, smoothstep
from ..motion.body import Body
from ..motion.path import Path, turned
from ..motion.request import Keys, Progress, Request
from ..motion.skeleton import Clip
from ..motion.travel import track
from ..planning.walking import path_fitting
from . import dispatch, leading_foot
from .registry import Engine

RUN_UP = 50  # frames before and after a path that starts or ends on the move
LEAD_IN = 10  # frames in which an engine that runs frame by frame shifts its weight for the first step
HALF_CYCLE = 26  # frames that cover half of the slowest gait's cycle
SEAM = 12  # frames
MOVING = 0.3  # m/s


def generate(request: Request, body: Body, progress: Progress, notes: list[str]) -> Clip:
    """`request` is on the model skeleton, whose body is `body`."""
    if request.path is None:
        name = dispatch.choose(request.engine, body, False, request.library, has_style=request.has_style)
        return _from_origin(request, dispatch.table(body)[name], progress, notes)
    engine, keys, length = dispatch.table(body)[request.engine], request.keys, request.length
    path = request.path if keys is None else path_fitting.through(request.path, keys)
    whole = set() if keys is None else set(keys.frames[keys.whole].tolist())
    is_cycle = request.loop and length - 1 not in whole and path.speeds[[0, -1]].min() > MOVING
    path = _repeated(path, 2 * HALF_CYCLE + SEAM) if is_cycle else path
    before, after = (RUN_UP * (end not in whole and path.speeds[end] > MOVING) for end in (0, len(path) - 1))
    before = max(before, LEAD_IN * (0 not in whole and "keys" not in engine.honours))
    longer = path.with_run_up(before, after)
    padded = replace(request.spanning(-before, len(longer)), path=longer)
    clip = _from_origin(padded, engine, progress, notes)[before : before + len(path)]
    return _in_whole_strides(clip, body, length, keys) if is_cycle else clip


def _from_origin(request: Request, engine: Engine, progress: Progress, notes: list[str]) -> Clip:
    """Engines are asked from the origin, facing -Y, so that a moved or turned rig gives the same motion."""
    if request.path is not None:
        heading, origin = float(request.path.headings[0]), np.append(request.path.points[0], request.path.heights[0])
    else:
        assert request.keys is not None
        heading, origin = (
            float(quat.heading(request.keys.poses.rotations[0, 0])),
            request.keys.poses.root[0] * [1, 1, 0],
        )
    back = -quat.rotate(quat.yaw(-heading), origin)
    keys = request.keys and replace(request.keys, poses=request.keys.poses.moved(quat.yaw(-heading), back))
    centred = replace(request, keys=keys, path=request.path and request.path.moved(-heading, back))
    centred = centred.with_walks(lambda each: each.moved(-heading, back))
    make = partial(dispatch.generate, engine=engine, library=request.library, progress=progress, notes=notes)
    clip = leading_foot.led_by(request.lead, centred, make, "steps" in engine.honours, notes)
    return clip.moved(quat.yaw(heading), origin)


def _repeated(path: Path, frames: int) -> Path:
    """A looping path that goes on into its next laps for so many frames."""
    wanted = len(path) + frames
    while len(path) < wanted:
        turn = float(path.headings[-1] - path.headings[0])
        shift = np.append(path.points[-1] - turned(path.points[0], turn), path.heights[-1] - path.heights[0])
        lap = path.moved(turn, shift)[1:]
        path = Path(
            *(
                np.concatenate(pair)
                for pair in zip(*((each.points, each.headings, each.heights) for each in (path, lap)))
            )
        )
    return path[:wanted]


def _in_whole_strides(clip: Clip, body: Body, length: int, keys: Keys | None) -> Clip:
    """Retime the gait along its track, so that frame `length` - 1 is at the same point of a stride as the first.

    The clip goes on beyond that frame. Only the part after the last key pose is retimed.
    """
    gait, course = track.separate(clip, body)
    last, since = length - 1, 0 if keys is None else int(keys.frames[-1])
    feet = gait.poses.positions[:, [leg.end for leg in body.legs]]
    if keys is None:  # start as one foot passes the other, where a stride is at its smoothest
        first = int(np.argmin(norm((feet[:, 0] - feet[:, 1])[:HALF_CYCLE, :2])))
        gait, feet = gait[first:], feet[first:]
    phases: Array = np.hstack([feet.reshape(len(gait), -1), 5 * np.gradient(feet, axis=0).reshape(len(gait), -1)])
    ends = np.arange(since + max((last - since) * 2 // 3, 1), len(gait) - SEAM)
    stretch = np.abs(np.log((ends - since) / (last - since)))
    end = ends[np.argmin(norm(phases[ends] - phases[0]) + 0.5 * stretch + 0.004 * np.abs(ends - last))]
    # The first frames fade in from what comes after the end, so that the seam has the same speed on both sides.
    count = min(SEAM, end)
    share, rotations, root = smoothstep(np.arange(count) / count)[:, None], gait.rotations.copy(), gait.root.copy()
    rotations[:count] = quat.slerp(gait.rotations[end : end + count], rotations[:count], share)
    root[:count] += (gait.root[end : end + count] - root[:count]) * (1 - share)
    gait = replace(gait, rotations=rotations, root=root)
    return track.follow(gait, course[:length], np.interp(np.arange(length), [0, since, last], [0, since, end]))
