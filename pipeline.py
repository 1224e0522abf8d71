"""The one way through, on plain data: plan, generate, transfer, solve.

Clips here are on a rig's Figure: at the standard size, at 30 frames a second, over a floor at zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from .inference import generate as engines
from .inference.locomotion import clips as set_clips
from .inference.locomotion import transitions
from .inference.locomotion.clips import SetRequest
from .inference.poser.predict import predict
from .motion import contacts, quat
from .motion.arrays import Array, Z
from .motion.constraints import Proxy
from .motion.errors import FootfallError
from .motion.footprints import Footprint
from .motion.request import Keys, Progress, Request, no_progress
from .motion.skeleton import Clip
from .planning import flights
from .planning.plan import plan
from .planning.walking import path_fitting
from .retarget import touches
from .retarget.figure import Figure
from .retarget.transfer import Offsets, adjust, keys_on_model, model_for, transfer
from .solver import carrying, gaze
from .solver.polish import polished
from .solver.residuals import Miss
from .solver.solve import solve
from .solver.terms.limits import within_range

SLOPPY = 0.6  # of the body's speed, at which Fix Feet still takes a foot to be planted
HELD = 13  # frames for which a pose is held to be solved, as the solver weighs a miss by how long it lasts
TOUCHING = 0.02  # metres over the floor, under which a sole in a pose is planted


@dataclass(frozen=True, eq=False)
class Result:
    clip: Clip
    footprints: list[Footprint]
    request: Request  # as it was planned
    raw: Clip | None = None  # the motion before it was solved
    proxies: list[Proxy] = field(default_factory=list)  # those that it meets
    misses: list[Miss] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the animator
    course: Array | None = None  # (frames, 4): the root's place and turn, where they need not be found from the clip


def generate(figure: Figure, request: Request, progress: Progress = no_progress) -> Result:
    """Motion along the request's path, or else from its first key, which is whole and on frame zero, to its last."""
    notes: list[str] = []
    planned = plan(figure, request, predict, notes)
    result = _generated(figure, planned, progress, list(notes))
    if {each.label for each in planned.proxies} - {each.label for each in result.proxies}:
        # One that was to be met in passing may need a halt after all.
        halting = plan(figure, request, predict, [], may_pass=False)
        if _key_count(halting) > _key_count(planned):
            return _generated(figure, halting, progress, notes)
    return result


def _generated(figure: Figure, request: Request, progress: Progress, notes: list[str]) -> Result:
    model = model_for(figure)
    keys = _steering(request, figure)
    clip = engines.generate(replace(request, keys=keys and keys_on_model(figure, keys)), model.body, progress, notes)
    clip = path_fitting.over_ground(transfer(clip, model, figure), figure.body, request)
    clip = within_range(clip, figure.body, request.keys)
    request = replace(request, flights=flights.found_in(clip, figure.body, request, keyed_only=True))
    clip, request = gaze.with_head_turned(clip, figure.body, request)
    return replace(_solved(clip, figure, carrying.with_targets(clip, figure.body, request)), notes=notes)


def locomotion_set(figure: Figure, asked: SetRequest, progress: Progress) -> Iterator[tuple[str, Result]]:
    """Each clip by name: the idle, the cycles, and then those that join them. Each has its root's course."""
    body, turn, manner, notes = figure.body, quat.yaw(asked.facing), asked.manner, list[str]()
    solved: dict[str, Clip] = {}
    for name, clip, places in set_clips.loops(asked, lambda _: progress(0), notes):
        progress(len(solved) / set_clips.COUNT)
        clip = within_range(transfer(clip.moved(turn, np.zeros(3)), model_for(figure), figure), body, None)
        result = _solved(
            clip,
            figure,
            Request(len(clip), None, loop=True, is_closed=name != "Idle", lands_still=True, avoid=manner.avoid),
        )
        solved[name], course = result.clip, np.column_stack([quat.rotate(turn, places), np.zeros(len(clip))])
        yield name, replace(result, course=course, notes=notes)
    idle, joins = solved["Idle"], {}
    for gait, end in product(("Walk", "Run"), ("Start", "Stop")):
        cycle = solved[f"{gait}_F"]
        joins[f"{gait}_{end}"] = transitions.start_or_stop(idle, cycle, manner, body, end == "Stop", gait == "Run")
    for degrees, (side, sign) in product(transitions.TURN_STEPS, (("L", 1), ("R", -1))):
        joins[f"Turn_{side}{degrees}"] = transitions.turn(idle, sign * degrees, asked.facing, asked.pivot, manner, body)
    for number, (name, join) in enumerate(joins.items(), len(solved)):
        progress(number / set_clips.COUNT)
        result = _generated(figure, join.request, no_progress, [])
        yield name, replace(_cut(result, transitions.CONTEXT), course=join.course)


def _cut(result: Result, frames: int) -> Result:
    """Without so many frames at each end."""
    clip = result.clip[frames:-frames]
    plants = [
        replace(each, start=max(each.start - frames, 0), stop=min(each.stop - frames, len(clip)))
        for each in result.footprints
        if each.stop > frames and each.start - frames < len(clip)
    ]
    misses = [replace(each, frame=each.frame - frames) for each in result.misses]
    return replace(result, clip=clip, footprints=plants, misses=misses, raw=None)


def retarget(clip: Clip, source: Figure, target: Figure, offsets: Offsets, request: Request) -> Result:
    """`clip` has contacts. It goes straight from figure to figure, which keeps fingers and every spine bone."""
    if source.body.is_animal != target.body.is_animal:
        legs = ("four", "two") if source.body.is_animal else ("two", "four")
        raise FootfallError(
            f"The source has {legs[0]} legs, and the rig has {legs[1]}. Retarget from humanoid to humanoid, or "
            "from animal to animal."
        )
    request = replace(request, touches=touches.find(clip.poses, source.body, target.body))
    return _solved(adjust(transfer(clip, source, target), target.body, offsets), target, request)


def retargeted_pose(pose: Clip, source: Figure, target: Figure, offsets: Offsets, avoid: bool) -> Clip:
    """One frame, solved alone. Clips that end in it then do so on the target too, whatever else they do."""
    is_down = source.body.soles(pose.poses)[..., 2] < TOUCHING
    pose = replace(pose, contacts=np.maximum(np.asarray(pose.contacts), is_down))
    held = retarget(pose[np.zeros(HELD, int)], source, target, offsets, Request(HELD, None, avoid=avoid)).clip
    return held[HELD // 2 : HELD // 2 + 1]


def fix_feet(figure: Figure, clip: Clip, request: Request) -> Result:
    """The solve alone, for motion from anywhere. One that is a little over or under the floor is put on it."""
    touching = contacts.detect(figure.body, clip.poses, SLOPPY)
    if not touching.any():
        raise FootfallError("No foot is ever planted in the range. Fix Feet needs motion that travels or stands.")
    level = float(np.median(contacts.floor(figure.body, clip.poses, touching)))
    near = request.ground is None and abs(level) < 0.15
    clip = replace(clip, root=clip.root - level * near * Z, contacts=touching * 1.0)
    return _solved(clip, figure, replace(request, floors=(0.0 if near else level,)))


def polish(figure: Figure, clip: Clip, request: Request, physics: Array, overlap: Array) -> Result:
    """Weight and follow-through for motion from anywhere: so much of each, by frame and for `overlap` by joint."""
    body, touching = figure.body, contacts.detect(figure.body, clip.poses)
    level = float(np.median(contacts.floor(body, clip.poses, touching))) if touching.any() else 0.0
    # Feet that only ever rest high up are on something, and the floor is where they come lowest.
    level = min(level, max(float(body.soles(clip.poses)[..., 2].min()), 0))
    request = replace(request, floors=(level * (not -0.06 < level < 0.02),))
    clip = replace(clip, contacts=touching * 1.0)
    request = replace(request, flights=flights.found_in(clip, body, request))
    solution = polished(clip, body, request, physics, overlap)
    return Result(solution.clip, solution.footprints, request, clip, misses=solution.misses)


def restep(figure: Figure, clip: Clip, request: Request) -> Result:
    """A finished clip, with its contacts, fitted to edited footprints."""
    level = float(np.median(contacts.floor(figure.body, clip.poses, np.asarray(clip.contacts) > 0.5)))
    return _solved(clip, figure, replace(request, floors=(level if level < -0.02 else 0.0,)))


def _solved(clip: Clip, figure: Figure, request: Request) -> Result:
    solution = solve(clip, figure.body, request)
    missed = {miss.subject for miss in solution.misses}
    met = [each for each in request.proxies if each.label not in missed]
    return Result(solution.clip, solution.footprints, request, clip, met, solution.misses)


def _steering(request: Request, figure: Figure) -> Keys | None:
    """The keys that the engine is told of. One that poses only the head or the arms must not change the steps."""
    if request.keys is None:
        return None
    lower_body = [0, -1, *(joint for leg in figure.body.legs for joint in leg.joints)]
    steers = request.keys.known[:, lower_body].any(1)
    return request.keys[steers] if steers.any() else None


def _key_count(request: Request) -> int:
    return 0 if request.keys is None else len(request.keys.frames)
