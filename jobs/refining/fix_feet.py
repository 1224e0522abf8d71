"""The two jobs that work on the motion that a rig already has: Fix Feet, and fitting it to edited footprints."""

from dataclasses import replace

import bpy
import numpy as np

from ... import pipeline
from ...character.evaluator import stand_in
from ...character.shot import Shot, SolvedChannels
from ...keyframes import bake, edits, nla
from ...keyframes.fcurves import SAME_FRAME
from ...keyframes.frames import among, distinct, scene_rate
from ...keyframes.recipe import Recipe
from ...motion import quat
from ...motion.arrays import Array
from ...motion.errors import FootfallError
from ...motion.request import Keys, Request
from ...motion.skeleton import Clip
from ...retarget.controls import parts
from ...scene import footprints, ground, proxies
from .. import gather, lookup
from ..baking.transaction import BakeTransaction, Span
from ..job import Job, Outcome

UNCHANGED = 0.02  # radians


def _steps(start: float, end: float, scene: bpy.types.Scene) -> Array:
    """The scene frame of each model frame."""
    return np.linspace(start, end, round((end - start) * scene_rate(scene)) + 1)


def read_motion(
    obj: bpy.types.Object, scene: bpy.types.Scene, kind: str, recipe: Recipe
) -> tuple[BakeTransaction, Shot, Clip, Request]:
    """What a modifier starts from. Where the animation goes on beyond the range, the pose on that edge is a key."""
    first, last = nla.animated(obj)
    if first > last:
        raise FootfallError(
            f'"{obj.name}" has no animation to {kind.partition("_")[0]}. Key it, or retarget a clip to it.'
        )
    ends = np.array([max(recipe.span[0], first), min(recipe.span[1], last)], float)
    if np.diff(ends)[0] * scene_rate(scene) < 4:
        raise FootfallError(f"The range holds too little of the animation, which is on frames {first:g} to {last:g}.")
    transaction = BakeTransaction(obj, scene, kind, replace(recipe, start=ends[0], end=ends[1]))
    bake.refuse_if_too_long(np.ptp(ends), transaction.mapped.figure.fingers.start)
    steps, floor = _steps(ends[0], ends[1], scene), lookup.floor(recipe)
    joins = np.array([ends[0] > first + SAME_FRAME, ends[1] < last - SAME_FRAME]) & (not recipe.delivery.loop)
    rows = np.array([0, len(steps) - 1])
    with transaction.evaluator() as evaluator:
        reader = transaction.reader(evaluator)
        shot = reader.shot(reader.key_poses(ends[joins], ends), ends, rows)
        if len(shot.base.world) < len(shot.times):
            shot = replace(shot, base=evaluator.sample(shot.times))
        space = shot.character.space
        source = space.read(shot.base if len(steps) == len(shot.times) else evaluator.sample(steps))
    keys = Keys.whole_poses(rows[joins], source[rows[joins]]) if joins.any() else None
    terrain = floor and ground.read(floor, obj, space)
    return transaction, shot, source, Request(len(source), keys, ground=terrain)


def fix_feet(obj: bpy.types.Object, scene: bpy.types.Scene, recipe: Recipe) -> Job:
    """The legs change, and whichever other parts must to keep clear of the body and the ground."""
    delivery = replace(recipe.delivery, parts=tuple(sorted({*recipe.delivery.parts, "LEGS"})))
    transaction, shot, source, request = read_motion(obj, scene, "fix_feet", replace(recipe, delivery=delivery))
    space, ends = shot.character.space, shot.times[[0, -1]]
    request = gather.constraints(request, transaction, shot, [], source.root, np.arange(len(source)))
    made = yield lambda _: _where_changed(shot, source, pipeline.fix_feet(space.figure, source, request))
    transaction.prepare(shot, made)()
    return Outcome(
        f"Planted {len(made.footprints)} footprints over frames {ends[0]:g} to {ends[1]:g}", transaction.notes
    )


def _where_changed(shot: Shot, source: Clip, result: pipeline.Result) -> SolvedChannels:
    """The channels of the legs, and of the other parts only if they have moved. A loop or root motion moves all."""
    delivery, figure = shot.delivery, shot.character.space.figure
    if not delivery.loop and delivery.root_motion == "HIPS":
        turned = set(np.flatnonzero(quat.angle(source.rotations, result.clip.rotations).max(0) > UNCHANGED).tolist())
        moved = (part for part in delivery.parts if part == "LEGS" or turned & parts.joints(figure, frozenset({part})))
        delivery = replace(delivery, parts=tuple(moved))
    return replace(shot, delivery=delivery).make(result)


def restep(obj: bpy.types.Object, scene: bpy.types.Scene, stretch: Span) -> Job:
    """No engine runs, so the rest of the motion keeps its character, whatever made it."""
    old, ends = stretch.bake, np.array([stretch.start, stretch.end])
    steps, record = _steps(stretch.start, stretch.end, scene), edits.review(stretch.view, (stretch.start, stretch.end))
    with stand_in(obj, scene) as evaluator:
        evaluator.take(stretch.view, record, [])
        sampled = evaluator.sample(steps)
    transaction = BakeTransaction(obj, scene, old.kind, old.recipe, stretch)
    joins = ends[[stretch.start > old.start, stretch.end < old.end]]
    with transaction.evaluator() as evaluator:
        reader = transaction.reader(evaluator)
        keyed = reader.keyed.of(reader.posing | {reader.character.controls.carrier})
        frames = distinct(np.append(keyed[(keyed > ends[0] - SAME_FRAME) & (keyed < ends[1] + SAME_FRAME)], joins))
        poses = reader.key_poses(frames, joins)
        shot = reader.shot(poses, ends, np.array([0, len(steps) - 1]))
    space, floor = shot.character.space, lookup.floor(old.recipe)
    source, body = space.read(replace(sampled, world=space.parked(sampled.world, steps))), space.figure.body
    # Only a sole's lower end counts, or clean-up would lay flat, a little more each time, a heel that it has raised.
    heights = body.soles(source.poses)[..., 2]
    touching = (heights.argmin(-1)[..., None] == [0, 1]) & footprints.planted(old, steps, len(body.legs))[..., None]
    source, hard = replace(source, contacts=touching * 1.0), ~among(poses.frames, shot.soft)
    rows, chosen = np.unique(np.interp(poses.frames[hard], steps, np.arange(len(steps))).round().astype(int), True)
    keys = Keys(rows, source[rows], poses.known[hard][chosen]) if len(rows) else None
    met, terrain = old.arguments.get("met"), floor and ground.read(floor, obj, space)
    schedule = None if met is None else lambda spans: {each: met[each.name] for each in spans if each.name in met}
    markers = [] if old.kind == "retarget" else proxies.gather(obj, scene, stretch.start, stretch.end, schedule)
    request = Request(len(source), keys, ground=terrain)
    request = gather.constraints(request, transaction, shot, markers, source.root, np.arange(len(source)))
    made = yield lambda _: shot.make(pipeline.restep(space.figure, source, request))
    transaction.prepare(shot, made)()
    return Outcome(f"Fitted frames {ends[0]:g} to {ends[1]:g} to the footprints", transaction.notes)
