"""Requests for the clips that join a set's idle and cycles: starts, stops and turns on the spot.

Their ends are key poses taken from the solved idle and cycles, so they join those exactly.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Z, runs, smoothstep
from ...motion.body import Body
from ...motion.path import Path, turned
from ...motion.request import Keys, Request
from ...motion.skeleton import Clip, joined

CONTEXT = 4  # frames beyond each end, which tell the engine the speed there
GATHERING = 0.85  # strides in which a walk reaches its speed, or loses it. A run takes one more
LEAD_IN, SETTLING = 4, 10  # frames before the first step, and after the last
SHORTEST_SWING = 9
TURN_SWING, TURN_PAUSE = 11, 2  # frames
TURN_STEPS = {90: 2, 180: 4}
UPPER_EVERY = 8  # frames between the keys that hold a style's posture


@dataclass(frozen=True, eq=False)
class Transition:
    request: Request  # already planned, with CONTEXT frames more at each end
    course: Array  # (frames, 4), without them


def start_or_stop(idle: Clip, cycle: Clip, request: Request, body: Body, stops: bool, runs_off: bool) -> Transition:
    """Between the idle's first frame and the cycle's, whose root is at the origin."""
    period, stride, sign = len(cycle) - 1, cycle.root[-1] - cycle.root[0], 1 if stops else -1
    keyed, gathering = period // 2, round((GATHERING + runs_off) * period)
    last = keyed + gathering + (SETTLING if stops else LEAD_IN)
    # Frames are counted from the cycle's end of the clip towards the idle's, whichever comes first.
    away = np.arange(-CONTEXT, last + CONTEXT + 1)
    pace = smoothstep(np.clip((keyed + gathering - away) / gathering, 0, 1) ** 0.8)
    laps = np.concatenate([[0], np.cumsum((pace[1:] + pace[:-1]) / 2)]) / period - CONTEXT / period
    places = sign * laps[:, None] * stride
    going = cycle[sign * away % period]
    going = replace(going, root=going.root + (sign * away // period)[:, None] * stride)
    steps = _last_steps(np.asarray(going.contacts).max(-1) > 0.5, pace, CONTEXT + keyed + gathering)

    is_cycle, is_idle = away <= keyed, away >= last
    standing = idle[np.zeros(len(away), int)]
    poses = joined([going[is_cycle], replace(standing, root=standing.root + places)[~is_cycle]])
    share = np.where(is_cycle, 1, pace)[:, None]
    rises = Z * (going.root - poses.root) * share
    poses = replace(poses, rotations=quat.slerp(poses.rotations, going.rotations, share), root=poses.root + rises)
    order, first = slice(None, None, sign), places[CONTEXT if stops else -CONTEXT - 1]
    heading = float(np.arctan2(stride[0], -stride[1]))
    path = Path((places - first)[order, :2], np.full(len(away), heading), np.zeros(len(away)))
    poses = replace(poses, root=poses.root - first)
    return _transition(request, body, path, poses[order], (is_cycle | is_idle)[order], steps[order])


def _last_steps(planted: Array, pace: Array, still: int) -> Array:
    """A cycle's steps as it slows to a halt on frame `still`. They are whole, and slow ones have no flight."""
    steps = np.ones(planted.shape, int)
    for foot, own in enumerate(planted.T):
        for start, stop in runs(~own):
            if still - start >= min(stop - start, SHORTEST_SWING) - 1:
                steps[start : min(stop, still + 1), foot] = 0
    for start, stop in runs(~steps.any(1)):
        if pace[start] < 0.5:
            steps[start:stop, steps[start - 1].argmin()] = 1
    return steps


def turn(idle: Clip, degrees: int, facing: float, pivot: Array, request: Request, body: Body) -> Transition:
    """From the idle's first frame to the same, turned to the left about `pivot`, which is where the root is."""
    count, beat = TURN_STEPS[abs(degrees)], TURN_SWING + TURN_PAUSE
    last = LEAD_IN + count * beat + LEAD_IN
    time = np.arange(-CONTEXT, last + CONTEXT + 1)
    angles = np.radians(degrees) * smoothstep(time / (last - LEAD_IN))
    path = Path(pivot[:2] - turned(pivot[:2], angles), facing + angles, np.zeros(len(time)))
    steps = np.ones((len(time), 2), int)
    for step in range(count):
        lift = CONTEXT + LEAD_IN + step * beat
        steps[lift : lift + TURN_SWING, (step + (degrees < 0)) % 2] = 0
    poses = idle[np.zeros(len(time), int)].moved(quat.yaw(angles), path.places)
    made = _transition(request, body, path, poses, (time <= 0) | (time >= last), steps)
    return replace(made, course=np.column_stack([path.places, angles])[CONTEXT:-CONTEXT])


def _transition(request: Request, body: Body, path: Path, poses: Clip, is_keyed: Array, steps: Array) -> Transition:
    """`poses` has every frame. Between the keyed ones, it gives a style's posture, which the engine would let go."""
    known = np.tile(is_keyed[:, None], (1, len(body.skeleton) + 1))
    if request.has_style:
        first, last = runs(~is_keyed)[0]
        posed = ~body.skeleton.carries[[leg.joints[0] for leg in body.legs]].any(0)
        known[first - 1 + UPPER_EVERY : last - UPPER_EVERY // 2 : UPPER_EVERY] = np.append(posed, True)
    frames = np.flatnonzero(known.any(1))
    keys = Keys(frames, poses[frames], known[frames], ~is_keyed[frames])
    dials = {"life": float(request.dial("life")[0]) / 2}
    asked = Request.along(path, keys, steps=steps, seed=request.seed, dials=dials, avoid=request.avoid, engine="DIRECT")
    return Transition(
        replace(asked, lands_still=True), np.column_stack([path.places, np.zeros(len(path))])[CONTEXT:-CONTEXT]
    )
