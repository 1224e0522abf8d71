"""The In-between job: from the rig's curves to a request, and from the result back to keys."""

from dataclasses import replace
from functools import partial

import bpy
import numpy as np

from .. import pipeline
from ..character import key_poses
from ..character.reader import ShotReader
from ..character.shot import Shot, SolvedChannels
from ..keyframes import bake, fcurves, nla
from ..keyframes.frames import distinct, scene_rate
from ..keyframes.recipe import Recipe
from ..motion import quat
from ..motion.arrays import Array, Z, norm
from ..motion.errors import FootfallError, NoWay, TooFast
from ..motion.request import Keys, Progress, Request, model_times
from ..planning.reaching.approach import FOLLOW_THROUGH
from ..planning.reaching.smart_objects import HANDLINGS
from ..scene import beats, ground, proxies
from . import gather, lookup, staging
from .baking.transaction import BakeTransaction, Span
from .job import Job, Outcome
from .staging import Stage


def inbetween(obj: bpy.types.Object, scene: bpy.types.Scene, recipe: Recipe, stretch: Span | None = None) -> Job:
    """The range shrinks to the keys that it holds or lies between. Partners are generated too, or else nobody is."""
    start, end = (stretch.start, stretch.end) if stretch else recipe.span
    if start >= end:
        raise FootfallError(f"The range {start:g} to {end:g} is empty. Make the end later than the start.")
    beats.sync_markers(scene)
    stage, pending = Stage(scene, staging.cast_of(obj, scene, start, end)), []
    for each in stage.cast:
        transaction = BakeTransaction(each, scene, "inbetween", recipe, stretch)
        markers = proxies.gather(each, scene, start, end)
        shot, request = _gathered(transaction, markers, stage)
        try:
            made = yield partial(_generate, shot, request)
        except TooFast as error:
            first, last = np.interp([error.first, error.last], shot.model_times, shot.times)
            raise TooFast(first, last, error.metres, error.needed / scene_rate(scene)) from None
        except NoWay as error:
            raise staging.in_scene_frames(error, shot, markers) from None
        stage.add_motion(each, shot, made)
        pending.append((transaction, markers, shot, made))
    writes = [transaction.prepare(shot, made, **stage.arguments()) for transaction, _, shot, made in pending]
    notes = stage.prepare()()
    for write, (transaction, markers, *_) in zip(writes, pending):
        write()
        proxies.note_props(markers)
        notes += transaction.notes
    _, markers, shot, _ = pending[stage.cast.index(obj)]
    return Outcome(
        f"In-betweened frames {shot.times[0]:g} to {shot.times[-1]:g} through {len(shot.pins.rows)} key pose"
        + "s" * (len(shot.pins.rows) > 1)
        + f" and {len(markers)} beat{'s' * (len(markers) > 1)}" * bool(markers)
        + f", for {len(pending)} characters" * (len(pending) > 1),
        notes,
    )


def _generate(shot: Shot, request: Request, progress: Progress) -> SolvedChannels:
    return shot.make(pipeline.generate(shot.character.space.figure, request, progress))


def _gathered(transaction: BakeTransaction, markers: list[proxies.Marker], stage: Stage) -> tuple[Shot, Request]:
    obj, scene, recipe, stretch = transaction.obj, transaction.scene, transaction.recipe, transaction.stretch
    request, floor = lookup.request(recipe, obj, scene), lookup.floor(recipe)
    request = replace(request, lead="AUTO") if stretch and stretch.start > stretch.bake.start else request
    marks = [edge for each in markers if each.kind != "GAZE" for edge in each.span]
    if not transaction.view.addresses and not marks:
        raise FootfallError(f'"{obj.name}" has no keys. Key at least two poses.')
    _refuse_if_keyed_over_strip(transaction)
    with transaction.evaluator() as evaluator:
        reader = transaction.reader(evaluator)
        shot, request = _read(reader, request, transaction.start, transaction.end, scene, marks)
        shot = reader.with_hands(shot, any(each.kind in HANDLINGS for each in markers))
    keys = request.keys
    assert keys is not None
    if not markers:
        gather.refuse_if_all_keyed(
            transaction, shot.times[shot.pins.rows[shot.pins.rotations.all(1)]], *shot.times[[0, -1]]
        )
    whole, terrain = keys[keys.whole], floor and ground.read(floor, obj, shot.character.space)
    request = replace(request, styles=np.full(request.length, recipe.style), ground=terrain)
    request = gather.constraints(request, transaction, shot, markers, whole.poses.root, whole.frames)
    return shot, stage.with_beats_and_set(request, obj, recipe, shot, markers)


def _refuse_if_keyed_over_strip(transaction: BakeTransaction) -> None:
    """Outside tweak mode, Blender puts a pose that is keyed over a strip into a new action, which hides the strip."""
    obj, action = transaction.obj, transaction.view.action
    if action and nla.all_own_strips(obj) and not nla.own_strips(obj) and np.ptp(action.curve_frame_range) == 0:
        raise FootfallError(
            f'The action "{action.name}" has only one pose, and hides the strips of "{obj.name}". To keep a pose of a '
            "strip, unlink that action and press Pin Pose."
        )


def _read(
    reader: ShotReader, request: Request, start: float, end: float, scene: bpy.types.Scene, marks: list[float]
) -> tuple[Shot, Request]:
    """The shot, and the request with what the keys say. The motion goes a little beyond `marks`, the proxy frames."""
    character, rate, loop = reader.character, scene_rate(scene), reader.delivery.loop
    body_keys = reader.keyed.of(reader.posing | key_poses.movers(character.rig, character.controls))
    if marks and not (body_keys < min(marks) + fcurves.SAME_FRAME).any():  # the pose before any key is the first pose
        body_keys = np.append(min(start if np.isfinite(start) else scene.frame_start, *marks), body_keys)
    goes_on = bool(marks) and max(marks) > body_keys[-1]
    if len(body_keys) < 2 and not goes_on:
        count = "only one key pose" if len(body_keys) else "no keys on the controls that move its body"
        raise FootfallError(
            f'"{reader.evaluator.name}" has {count}. Key at least two poses, on different frames, or add a proxy after '
            "the first."
        )
    if end <= body_keys[0] or start >= body_keys[-1] and not goes_on:
        raise FootfallError(
            f"The range {start:g} to {end:g} holds fewer than two key poses: they are on frames {body_keys[0]:g} to "
            f"{body_keys[-1]:g}. Key at least two poses in it, or change the range."
        )
    start = max(start, body_keys[0])
    last = np.ceil(max(marks) + FOLLOW_THROUGH / rate) if goes_on else body_keys[-1]
    returns = loop and (goes_on or not _is_closed(reader, np.array([start, min(end, last)])))
    if returns:  # the first pose comes again, after as long as the others take
        if end <= last and not goes_on:
            raise gather.refuse_open_loop(end)
        last += np.ceil((last - start) / max(np.sum(body_keys > start), 1))
    goes_on |= returns
    end = end if goes_on and np.isfinite(end) else min(end, last)
    bake.refuse_if_too_long(end - start, len(character.space.figure.bones))
    frames = distinct(np.concatenate([[start, end], body_keys[(body_keys > start) & (body_keys < end)]]))
    fixed = slice(-1 if goes_on else None)
    poses = reader.key_poses(frames[fixed], whole=frames[[0, -1]])
    seen, rows = model_times(frames, rate)
    before, after = key_poses.context(body_keys, start, -1, rate)[::-1], key_poses.context(body_keys, end, 1, rate)
    before, after = (before[:0], after[:0]) if loop else (before, after)
    known = poses.known[np.minimum(np.searchsorted(frames, seen[fixed] - fcurves.SAME_FRAME), len(poses.known) - 1)]
    keys = reader.keys(seen[fixed], rows[fixed], known, before, after)
    keys = _returning(keys, int(rows[-1])) if returns else keys
    shot, length = reader.shot(poses, seen, rows + len(before)), int(rows[-1]) + len(before) + 1
    return shot, replace(
        request, length=length, keys=keys, guides=reader.guides(shot), proxies=reader.reaches(poses, shot)
    )


def _is_closed(reader: ShotReader, ends: Array) -> bool:
    space = reader.character.space
    return gather.repeats(Keys.whole_poses(np.arange(2), space.read(reader.evaluator.sample(ends))), space.figure.body)


def _returning(keys: Keys, row: int) -> Keys:
    """With the first pose again on `row`. If the keys travel, it is as much further on as their speed takes it."""
    placed = keys[keys.known[:, -1]]
    way = (placed.poses.root[-1] - placed.poses.root[0]) * (1 - Z)
    shift = way * row / max(placed.frames[-1], 1) * (norm(way) > 0.4)
    return keys.beside(Keys.whole_poses(np.array([row]), keys.poses[:1].moved(quat.IDENTITY, shift)))
