"""The Follow Path job. Several characters are all generated before any is baked, so that a failure changes nothing."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from .. import pipeline
from ..inference import engines
from ..motion import timing
from ..motion.arrays import interpolate, norm
from ..motion.errors import FootfallError
from ..motion.path import Path
from ..motion.request import Keys, Options, Progress
from ..motion.skeleton import FPS
from . import bake, clips, curves, ground, ingredients, keyposes, proxies, route, smart, styles, wishes
from .curves import SAME_FRAME
from .desk import Desk, Stretch
from .jobs import Job, Outcome
from .keyposes import among, distinct
from .recipe import Recipe
from .shot import Made, Shot
from .standin import StandIn

MARK_EVERY = 3  # model frames between the points of the path that the record keeps


@dataclass(frozen=True, eq=False)
class Reading:
    shot: Shot
    path: Path
    keys: Keys | None
    terrain: ground.Terrain | None


def follow_path(
    cast: list[tuple[bpy.types.Object, Recipe]], scene: bpy.types.Scene, stretch: Stretch | None = None
) -> Job:
    """The recipes share one range."""
    start, end = map(int, (stretch.start, stretch.end) if stretch else cast[0][1].span)
    if (end - start) * keyposes.scene_rate(scene) < 4:
        raise FootfallError(f"The range {start} to {end} is too short to take a step in. Make the end later.")
    pending = []
    for obj, recipe in cast:
        way, floor = ingredients.route(recipe, obj), ingredients.floor(recipe)
        desk = Desk(obj, scene, "follow_path", recipe, stretch)
        body = desk.found.figure.body
        bake.refuse_if_too_long(end - start, desk.found.figure.fingers.start)
        keyed = styles.keyed(way.guide, start, end) if recipe.keyed_styles else None
        options = ingredients.options(recipe, obj, scene, () if keyed is None else set(keyed))
        has_style = bool(np.any((options.style if keyed is None else keyed) != "NEUTRAL"))
        engine = engines.choose(options.engine, body, True, options.library, recipe.actions is not None, has_style)
        options = replace(
            options, engine=engine, lead="AUTO" if stretch and start > stretch.bake.start else options.lead
        )
        reading = _joined(desk, _within(way, stretch) if stretch else way, floor)
        shot, rows = reading.shot, np.arange(len(reading.path))
        loader = _library(desk, options) if engine == "MATCHING" else None
        met = dict(stretch.bake.arguments["met"]) if stretch else {}
        markers = proxies.gather(obj, scene, start, end, partial(_schedule, desk, reading, met))
        wanted = wishes.read(desk, shot, markers, reading.path.points, rows + FPS, reading.terrain)
        if keyed is not None:
            wanted = replace(
                wanted, styles=keyed[(np.interp(rows, shot.model_times, shot.times) - start).round().astype(int)]
            )
        if (reading.keys or markers or has_style) and "keys" not in engines.table(body)[engine].honours:
            desk.notes.append(
                f"{engine} cannot aim at a pose, so DIRECT made the frames round any key poses, proxies and styles"
            )
        made, marks = yield partial(_generate, reading, options, wanted, loader)
        spans = [list(each.span) for each in markers]
        pending.append(
            (
                desk,
                markers,
                desk.prepare(
                    shot, made, path=marks, engine=engine, met=met, spans=spans, metre=shot.puppet.stage.metre
                ),
            )
        )
    for _, markers, write in pending:
        write()
        proxies.note_props(markers)
    who = f"{len(cast)} characters follow their paths" if cast[1:] else f'"{obj.name}" follows "{recipe.curve}"'
    notes = dict.fromkeys(note for desk, *_ in pending for note in desk.notes)
    return Outcome(f"{who} over frames {start} to {end}, by {engine}", list(notes))


def _joined(desk: Desk, way: route.Route, floor: Any) -> Reading:
    """An earlier bake that goes on past the range is joined, if it is near enough."""
    try:
        with desk.stand_in() as copy:
            return _read(desk, copy, way, floor)
    except route.FarKey as error:
        if desk.stretch or not desk.undone or error.frame not in (desk.start, desk.end):
            raise
    desk.undo(keep_edges=False)
    with desk.stand_in() as copy:
        return _read(desk, copy, way, floor)


def _within(way: route.Route, stretch: Stretch) -> route.Route:
    """The route over a stretch. It keeps the bake's timing, between the two places where it joins the rest."""
    if way.guide.type != "CURVE":
        return way
    marks, curve = np.array(stretch.bake.path), route.curve_points(way.guide)[:, :2]
    frames = np.arange(stretch.start, stretch.end + 1)
    along = np.interp(frames, marks[:, 0], covered := timing.lengths_along(marks[:, 1:3]))
    ends = interpolate(marks[:, 0], marks[:, 1:3], frames[[0, -1]])
    unit = stretch.bake.arguments["metre"]
    first, last = (
        route.share_nearest(curve / unit, end / unit, at / covered[-1])[0] for end, at in zip(ends, along[[0, -1]])
    )
    if route.PROGRESS not in curves.fcurves(way.guide):
        first, last = first * (stretch.start > stretch.bake.start), 1.0 if stretch.end >= stretch.bake.end else last
    return replace(way, shares=first + (last - first) * (along - along[0]) / max(np.ptp(along), 1e-9))


def _schedule(
    desk: Desk, reading: Reading, met: dict[str, int], spans: dict[bpy.types.Object, tuple[int, int]]
) -> dict[bpy.types.Object, int]:
    """The frames of the smart objects that the path meets, which are noted in `met`. A stretch keeps its bake's."""
    if desk.stretch is None:
        met |= {each.name: frame for each, frame in smart.met(reading.shot, reading.path, desk.notes, spans).items()}
    return {each: met[each.name] for each in spans if each.name in met}


def _library(desk: Desk, options: Options) -> clips.Loader:
    if options.library is not None:
        return clips.from_folder(options.library, desk.notes)
    if desk.recipe.actions is not None:
        return clips.from_actions(desk.obj, desk.scene, desk.recipe.actions, desk.found.fingerprint, desk.notes)
    return clips.default(desk.notes)


def _generate(
    reading: Reading, options: Options, wanted: pipeline.Wishes, loader: clips.Loader | None, progress: Progress
) -> tuple[Made, list[list[float]]]:
    figure, database = reading.shot.puppet.stage.figure, loader(progress) if loader else None
    result = pipeline.follow_path(
        figure, reading.path, reading.keys, options, progress, reading.terrain, database, wanted
    )
    return reading.shot.make(result), _marks(reading.shot, result.path or reading.path)


def _marks(shot: Shot, path: Path) -> list[list[float]]:
    """Frame, world position and gait."""
    rows, stage = np.arange(round(shot.model_times[0]), round(shot.model_times[-1]) + 1), shot.puppet.stage
    rows = np.union1d(rows[::MARK_EVERY], rows[-1:])
    places = stage.to_world(np.column_stack([path.points, path.heights])[rows])
    frames, gaits = np.interp(rows, shot.model_times, shot.times), path.gaits(stage.figure.body.is_animal)[rows]
    return list(np.column_stack([frames, places, gaits]).round(4).tolist())


def _read(desk: Desk, copy: StandIn, way: route.Route, floor: Any) -> Reading:
    scene, start, end, rate = desk.scene, desk.start, desk.end, keyposes.scene_rate(desk.scene)
    reader, loop = desk.reader(copy), desk.recipe.delivery.loop
    stage, body_keys = reader.puppet.stage, reader.keyed.of(reader.posing | {reader.puppet.controls.carrier})
    steps = np.linspace(start, end, round((end - start) * rate) + 1)
    inside = body_keys[(body_keys > start - SAME_FRAME) & (body_keys < end + SAME_FRAME)]
    # Animation outside the range is joined at the range's edge, if it is near enough the path.
    outside = {edge: keyposes.context(body_keys, edge, direction, rate) for edge, direction in ((start, -1), (end, 1))}
    outside = dict.fromkeys(outside, np.zeros(0)) if loop else outside
    while True:
        edges = np.array([edge for edge, context in outside.items() if len(context)], float)
        poses = reader.key_poses(distinct(np.concatenate([inside, edges])), whole=edges)
        rows = np.interp(poses.frames, steps, np.arange(len(steps))).round().astype(int)
        seen, body = (
            reader.poses(
                np.concatenate(
                    [poses.frames, [start, end], [each[0] if len(each) else edge for edge, each in outside.items()]]
                )
            ),
            stage.figure.body,
        )
        centres, count = body.centre(seen)[:, :2], len(rows)
        placed = {int(row): centre for row, centre, known in zip(rows, centres, poses.known[:, -1]) if known}
        apart = np.diff(poses.frames, prepend=-np.inf, append=np.inf) > 2  # a run of keys shows its own speed
        alone = apart[:-1] & apart[1:]
        stands = rows[poses.known.all(1) & ~among(poses.frames, edges) & alone & body.stands(seen)[:count]].tolist()
        first, last = (bool(each * FPS > 0.3) for each in norm(centres[count : count + 2] - centres[count + 2 :]))
        try:
            path = route.read(way, scene, stage, steps, placed, (first, last), stands)
            break
        except route.FarKey as error:
            if error.frame not in edges or among(np.array([error.frame]), inside)[0]:
                raise
            desk.notes.append(
                f"The animation next to frame {error.frame:g} is too far from the path to join, so it cuts there"
            )
            outside[error.frame] = np.zeros(0)
    terrain = floor and ground.read(floor, desk.obj, stage)
    path = replace(path, heights=terrain.under(path.points, steps)) if terrain else path

    # A key between two model frames is put on the nearer, and time is stretched a little to suit.
    rows, chosen = np.unique(rows, return_index=True)
    frames, before, after = poses.frames[chosen], outside[start][::-1], outside[end]
    keys = reader.keys(frames, rows, poses.known[chosen], before, after) if len(rows) else None
    if loop and keys and rows[-1] == len(steps) - 1 and not wishes.repeats(keys, body):
        raise wishes.refuse_open_loop(end)
    inner = (rows > 0) & (rows < len(steps) - 1)
    shot = reader.shot(poses, np.r_[start, frames[inner], end], np.r_[0, rows[inner], len(steps) - 1] + len(before))
    return Reading(shot, path.with_run_up(len(before), len(after)), keys, terrain)
