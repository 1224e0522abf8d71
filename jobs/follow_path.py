"""The Follow Path job. Several characters are all generated before any is baked, so that a failure changes nothing."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path as FilePath
from typing import Any

import bpy
import numpy as np

from .. import pipeline
from ..character import key_poses
from ..character.evaluator import RigEvaluator
from ..character.parts import helper_bones
from ..character.shot import Shot, SolvedChannels
from ..inference import dispatch
from ..keyframes import bake, fcurves
from ..keyframes.fcurves import SAME_FRAME
from ..keyframes.frames import among, distinct, scene_rate
from ..keyframes.recipe import Recipe
from ..motion.arrays import interpolate, norm
from ..motion.constraints import Proxy
from ..motion.errors import FootfallError
from ..motion.path import Path
from ..motion.request import Keys, Progress, Request
from ..motion.skeleton import FPS
from ..motion.travel import path_timing
from ..planning.reaching.smart_objects import HANDLINGS
from ..scene import beats, ground, proxies, smart_objects
from ..scene.following import libraries, paths, styles
from . import gather, lookup
from .baking.transaction import BakeTransaction, Span
from .job import Job, Outcome
from .staging import Stage

MARK_EVERY = 3  # model frames between the points of the path that the record keeps


@dataclass(frozen=True, eq=False)
class Reading:
    shot: Shot
    path: Path
    keys: Keys | None
    guides: Keys | None
    reaches: list[Proxy]
    terrain: ground.Terrain | None


def follow_path(
    cast: list[tuple[bpy.types.Object, Recipe]], scene: bpy.types.Scene, stretch: Span | None = None
) -> Job:
    """The recipes share one range."""
    start, end = map(int, (stretch.start, stretch.end) if stretch else cast[0][1].span)
    if (end - start) * scene_rate(scene) < 4:
        raise FootfallError(f"The range {start} to {end} is too short to take a step in. Make the end later.")
    beats.sync_markers(scene)
    stage, pending = Stage(scene, [obj for obj, _ in cast]), []
    for obj, _ in cast:
        if shared := [each.obj for each in proxies.gather(obj, scene, start, end) if each.kind in beats.SHARED]:
            raise FootfallError(
                f'The beat "{shared[0].name}" is for two characters, who must choose their own ways to meet. Use '
                "In-between for the frames round it, and limit this range to the others."
            )
    for obj, recipe in cast:
        way, floor = lookup.route(recipe, obj), lookup.floor(recipe)
        transaction = BakeTransaction(obj, scene, "follow_path", recipe, stretch)
        body = transaction.mapped.figure.body
        bake.refuse_if_too_long(end - start, transaction.mapped.figure.fingers.start)
        keyed = styles.keyed(way.guide, start, end) if recipe.keyed_styles else None
        request = lookup.request(recipe, obj, scene, () if keyed is None else set(keyed))
        has_style = bool(np.any((recipe.style if keyed is None else keyed) != "NEUTRAL"))
        has_style |= recipe.second_style != "NEUTRAL" and recipe.dials["style_mix"] > 0
        engine = dispatch.choose(recipe.engine, body, True, request.library, recipe.actions is not None, has_style)
        reading = _joined(transaction, _within(way, stretch) if stretch else way, floor)
        shot, rows = reading.shot, np.arange(len(reading.path))
        loader = _library(transaction, request.library) if engine == "MATCHING" else None
        met = dict(stretch.bake.arguments["met"]) if stretch else {}
        markers = proxies.gather(obj, scene, start, end, partial(_schedule, transaction, reading, met))
        since_start = (np.interp(rows, shot.model_times, shot.times) - start).round().astype(int)
        request = replace(
            request,
            length=len(rows),
            keys=reading.keys,
            guides=reading.guides,
            proxies=reading.reaches,
            path=reading.path,
            ground=reading.terrain,
            styles=np.full(len(rows), recipe.style) if keyed is None else keyed[since_start],
            engine=engine,
            is_timed=way.guide.type != "CURVE" or paths.PROGRESS in fcurves.fcurves(way.guide),
            lead="AUTO" if stretch and start > stretch.bake.start else recipe.lead,
        )
        request = gather.constraints(request, transaction, shot, markers, reading.path.points, rows + FPS)
        request = stage.with_beats_and_set(request, obj, recipe, shot, markers)
        has_poses = reading.keys or any(each.kind != "GAZE" for each in markers) or has_style
        if has_poses and "keys" not in dispatch.table(body)[engine].honours:
            transaction.notes.append(
                f"{engine} cannot aim at a pose, so DIRECT made the frames round any key poses, proxies and styles"
            )
        shot = shot if request.keys else helper_bones.with_helpers(shot)  # with key poses, they are the animator's
        made, marks = yield partial(_generate, shot, request, loader)
        stage.add_motion(obj, shot, made)
        spans, metre = [list(each.span) for each in markers], shot.character.space.metre
        arguments = {"path": marks, "engine": engine, "met": met, "spans": spans, "metre": metre}
        pending.append((transaction, markers, met, partial(transaction.prepare, shot, made, **arguments)))
    writes = [prepare(**stage.arguments()) for *_, prepare in pending]
    pending[0][0].notes += stage.prepare()()
    for write, (transaction, markers, met, _) in zip(writes, pending):
        proxies.note_frames(transaction.obj, scene, met)
        write()
        proxies.note_props(markers)
    who = f"{len(cast)} characters follow their paths" if cast[1:] else f'"{obj.name}" follows "{recipe.curve}"'
    notes = dict.fromkeys(note for transaction, *_ in pending for note in transaction.notes)
    return Outcome(f"{who} over frames {start} to {end}", list(notes))


def _joined(transaction: BakeTransaction, way: paths.Route, floor: Any) -> Reading:
    """An earlier bake that goes on past the range is joined, if it is near enough."""
    try:
        with transaction.evaluator() as evaluator:
            return _read(transaction, evaluator, way, floor)
    except paths.FarKey as error:
        if (
            transaction.stretch
            or not transaction.view.revised
            or error.frame not in (transaction.start, transaction.end)
        ):
            raise
    transaction.cut_at_ends()
    with transaction.evaluator() as evaluator:
        return _read(transaction, evaluator, way, floor)


def _within(way: paths.Route, stretch: Span) -> paths.Route:
    """The route over a stretch. It keeps the bake's timing, between the two places where it joins the rest."""
    if way.guide.type != "CURVE":
        return way
    marks, curve = np.array(stretch.bake.path), paths.curve_points(way.guide)[:, :2]
    frames = np.arange(stretch.start, stretch.end + 1)
    along = np.interp(frames, marks[:, 0], covered := path_timing.lengths_along(marks[:, 1:3]))
    ends = interpolate(marks[:, 0], marks[:, 1:3], frames[[0, -1]])
    unit = stretch.bake.arguments["metre"]
    first, last = (
        paths.share_nearest(curve / unit, end / unit, at / covered[-1])[0] for end, at in zip(ends, along[[0, -1]])
    )
    if paths.PROGRESS not in fcurves.fcurves(way.guide):
        first, last = first * (stretch.start > stretch.bake.start), 1.0 if stretch.end >= stretch.bake.end else last
    return replace(way, shares=first + (last - first) * (along - along[0]) / max(np.ptp(along), 1e-9))


def _schedule(
    transaction: BakeTransaction, reading: Reading, met: dict[str, int], spans: dict[bpy.types.Object, tuple[int, int]]
) -> dict[bpy.types.Object, int]:
    """The frames of the smart objects that the path meets, which are noted in `met`. A stretch keeps its bake's."""
    if transaction.stretch is None:
        fixed = proxies.fixed_spans(transaction.obj, transaction.scene, transaction.start, transaction.end)
        found = smart_objects.met(transaction.scene, reading.shot, reading.path, transaction.notes, spans, fixed)
        met |= {each.name: frame for each, frame in found.items()}
    return {each: met[each.name] for each in spans if each.name in met}


def _library(transaction: BakeTransaction, folder: FilePath | None) -> libraries.Loader:
    if folder is not None:
        return libraries.from_folder(folder, transaction.notes)
    if transaction.recipe.actions is not None:
        return libraries.from_actions(
            transaction.obj,
            transaction.scene,
            transaction.recipe.actions,
            transaction.mapped.fingerprint,
            transaction.notes,
        )
    return libraries.default(transaction.notes)


def _generate(
    shot: Shot, request: Request, loader: libraries.Loader | None, progress: Progress
) -> tuple[SolvedChannels, list[list[float]]]:
    request = replace(request, library=loader(progress)) if loader else request
    result = pipeline.generate(shot.character.space.figure, request, progress)
    assert result.request.path is not None
    return shot.make(result), _marks(shot, result.request.path)


def _marks(shot: Shot, path: Path) -> list[list[float]]:
    """Frame, world position and gait."""
    rows, space = np.arange(round(shot.model_times[0]), round(shot.model_times[-1]) + 1), shot.character.space
    rows = np.union1d(rows[::MARK_EVERY], rows[-1:])
    places = space.to_world(np.column_stack([path.points, path.heights])[rows])
    frames, gaits = np.interp(rows, shot.model_times, shot.times), path.gaits(space.figure.body.is_animal)[rows]
    return list(np.column_stack([frames, places, gaits]).round(4).tolist())


def _read(transaction: BakeTransaction, evaluator: RigEvaluator, way: paths.Route, floor: Any) -> Reading:
    scene, start, end, rate = transaction.scene, transaction.start, transaction.end, scene_rate(transaction.scene)
    reader, loop = transaction.reader(evaluator), transaction.recipe.delivery.loop
    space, body_keys = reader.character.space, reader.keyed.of(reader.posing | {reader.character.controls.carrier})
    steps = np.linspace(start, end, round((end - start) * rate) + 1)
    inside = body_keys[(body_keys > start - SAME_FRAME) & (body_keys < end + SAME_FRAME)]
    # Animation outside the range is joined at the range's edge, if it is near enough the path.
    outside = {edge: key_poses.context(body_keys, edge, direction, rate) for edge, direction in ((start, -1), (end, 1))}
    outside = dict.fromkeys(outside, np.zeros(0)) if loop else outside
    while True:
        edges = np.array([edge for edge, context in outside.items() if len(context)], float)
        poses = reader.key_poses(distinct(np.concatenate([inside, edges])), whole=edges, on_path=True)
        gather.refuse_if_all_keyed(transaction, poses.frames[poses.known.all(1)], start, end)
        rows = np.interp(poses.frames, steps, np.arange(len(steps))).round().astype(int)
        seen, body = (
            reader.poses(
                np.concatenate(
                    [poses.frames, [start, end], [each[0] if len(each) else edge for edge, each in outside.items()]]
                )
            ),
            space.figure.body,
        )
        centres, count = body.centre(seen)[:, :2], len(rows)
        placed = {int(row): centre for row, centre, known in zip(rows, centres, poses.known[:, -1]) if known}
        apart = np.diff(poses.frames, prepend=-np.inf, append=np.inf) > 2  # a run of keys shows its own speed
        alone = apart[:-1] & apart[1:]
        stands = rows[poses.known.all(1) & ~among(poses.frames, edges) & alone & body.stands(seen)[:count]].tolist()
        first, last = (bool(each * FPS > 0.3) for each in norm(centres[count : count + 2] - centres[count + 2 :]))
        try:
            path = paths.read(way, scene, space, steps, placed, (first, last), stands)
            break
        except paths.FarKey as error:
            if error.frame not in edges or among(np.array([error.frame]), inside)[0]:
                raise
            transaction.notes.append(
                f"The animation next to frame {error.frame:g} is too far from the path to join, so it cuts there"
            )
            outside[error.frame] = np.zeros(0)
    terrain = floor and ground.read(floor, transaction.obj, space)
    path = replace(path, heights=terrain.under(path.points, steps)) if terrain else path

    # A key between two model frames is put on the nearer, and time is stretched a little to suit.
    rows, chosen = np.unique(rows, return_index=True)
    frames, before, after = poses.frames[chosen], outside[start][::-1], outside[end]
    keys = reader.keys(frames, rows, poses.known[chosen], before, after) if len(rows) else None
    if loop and keys and rows[-1] == len(steps) - 1 and not gather.repeats(keys, body):
        raise gather.refuse_open_loop(end)
    inner = (rows > 0) & (rows < len(steps) - 1)
    shot = reader.shot(poses, np.r_[start, frames[inner], end], np.r_[0, rows[inner], len(steps) - 1] + len(before))
    return Reading(
        reader.with_hands(
            shot, any(each.footfall.proxy.kind in HANDLINGS for each in proxies.owned(transaction.obj, scene))
        ),
        path.with_run_up(len(before), len(after)),
        keys,
        reader.guides(shot),
        reader.reaches(poses, shot),
        terrain,
    )
