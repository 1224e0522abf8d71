"""The Follow Path job. Several characters are all generated before any is baked, so that a failure changes nothing."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from .. import pipeline
from ..inference import engines
from ..motion.arrays import Array, norm
from ..motion.errors import FootfallError
from ..motion.path import Path
from ..motion.request import Keys, Options, Progress
from ..motion.skeleton import FPS
from . import analysis, bake, clips, ground, keyposes, proxies, records, route, smart
from .curves import SAME_FRAME
from .jobs import Job, Outcome
from .keyposes import among, distinct
from .shot import Made, Shot, ShotReader
from .standin import StandIn, stand_in

MARK_EVERY = 3  # model frames between the points of the path that the overlay draws


@dataclass(frozen=True)
class Orders:
    rig: bpy.types.Object
    route: route.Route
    actions: str | None  # for MATCHING: use the file's actions whose names contain this
    styles: Array | None = None  # a name for each frame of the range, if they are keyed


@dataclass(frozen=True, eq=False)
class Reading:
    shot: Shot
    path: Path
    keys: Keys | None
    terrain: ground.Terrain | None


def follow_path(cast: list[Orders], scene: bpy.types.Scene, start: int, end: int, floor: Any, options: Options) -> Job:
    """`floor` is an object, a collection or None."""
    if (end - start) * keyposes.scene_rate(scene) < 4:
        raise FootfallError(f"The range {start} to {end} is too short to take a step in. Make the end later.")
    notes: list[str] = []
    pending = []
    for orders in cast:
        obj = orders.rig
        bake.refuse_if_uneditable(obj)
        found = analysis.analyse(obj)
        bake.refuse_if_too_long(end - start, found.figure.fingers.start)
        has_style = bool(np.any((options.style if orders.styles is None else orders.styles) != "NEUTRAL"))
        engine = engines.choose(
            options.engine, found.figure.body, True, options.library, orders.actions is not None, has_style
        )
        for joining in (True, False):  # an earlier bake that goes on past the range is joined, if it is near enough
            record = records.load(obj.animation_data and obj.animation_data.action)
            made_action = any(each.made_action and each.kind == "follow_path" for each in record.bakes)
            undone = records.without(obj, record, records.GENERATORS, start, end, keep_edges=joining)
            try:
                with stand_in(obj, scene) as copy:
                    copy.undo(undone, record)
                    reading = _read(copy, found, orders, scene, start, end, floor, notes)
                break
            except route.FarKey as error:
                if not (joining and undone and error.frame in (start, end)):
                    raise
        loader = _library(orders, scene, options, found.fingerprint, notes) if engine == "MATCHING" else None
        markers = proxies.gather(obj, scene, start, end, partial(smart.met, reading.shot, reading.path, notes))
        wishes = _wishes(reading, orders, markers, scene)
        if (reading.keys or markers or has_style) and "keys" not in engines.table(found.figure.body)[engine].honours:
            notes.append(
                f"{engine} cannot aim at a pose, so DIRECT made the frames round any key poses, proxies and styles"
            )
        made = yield partial(_generate, reading, replace(options, engine=engine), wishes, loader)
        notes += made.notes + reading.shot.check(obj, scene, made)
        arguments = {"curve": orders.route.guide.name, "engine": engine, "style": options.style, "seed": options.seed}
        entry = replace(
            reading.shot.entry("follow_path", arguments, made), made_action=made_action, path=_marks(reading)
        )
        pending.append((obj, found, markers, reading.shot.prepare(obj, made, entry, record, undone)))
    for obj, found, markers, write in pending:
        write()
        analysis.store(obj, found)
        proxies.note_props(markers)
    who = (
        f'"{cast[0].rig.name}" follows "{cast[0].route.guide.name}"'
        if len(cast) == 1
        else f"{len(cast)} characters follow their paths"
    )
    return Outcome(f"{who} over frames {start} to {end}, by {engine}", list(dict.fromkeys(notes)))


def _library(
    orders: Orders, scene: bpy.types.Scene, options: Options, fingerprint: str, notes: list[str]
) -> clips.Loader:
    if options.library is not None:
        return clips.from_folder(options.library, notes)
    if orders.actions is not None:
        return clips.from_actions(orders.rig, scene, orders.actions, fingerprint, notes)
    return clips.default(notes)


def _wishes(reading: Reading, orders: Orders, markers: list[proxies.Marker], scene: bpy.types.Scene) -> pipeline.Wishes:
    shot, rows = reading.shot, np.arange(len(reading.path))
    wanted, ghosts = proxies.read(markers, scene, shot, reading.path.points, rows + FPS, reading.terrain)
    frames = (np.interp(rows, shot.model_times, shot.times) - shot.times[0]).round().astype(int)
    return pipeline.Wishes(0, None if orders.styles is None else orders.styles[frames], wanted, ghosts)


def _generate(
    reading: Reading, options: Options, wishes: pipeline.Wishes, loader: clips.Loader | None, progress: Progress
) -> Made:
    figure, database = reading.shot.puppet.stage.figure, loader(progress) if loader else None
    return reading.shot.make(
        pipeline.follow_path(figure, reading.path, reading.keys, options, progress, reading.terrain, database, wishes)
    )


def _marks(reading: Reading) -> list[list[float]]:
    """Frame, world position and gait, for the overlay."""
    shot, path = reading.shot, reading.path
    rows = np.arange(round(shot.model_times[0]), round(shot.model_times[-1]) + 1)
    rows = np.union1d(rows[::MARK_EVERY], rows[-1:])
    places = shot.puppet.stage.to_world(np.column_stack([path.points, path.heights])[rows])
    return (
        np.column_stack(
            [
                np.interp(rows, shot.model_times, shot.times),
                places,
                path.gaits(shot.puppet.stage.figure.body.is_animal)[rows],
            ]
        )
        .round(4)
        .tolist()
    )


def _read(
    copy: StandIn,
    found: analysis.Analysis,
    orders: Orders,
    scene: bpy.types.Scene,
    start: int,
    end: int,
    floor: Any,
    notes: list[str],
) -> Reading:
    rate = keyposes.scene_rate(scene)
    reader = ShotReader(copy, found, start)
    stage, body_keys = reader.puppet.stage, reader.keyed.of(reader.posing | {reader.puppet.controls.carrier})
    steps = np.linspace(start, end, round((end - start) * rate) + 1)
    inside = body_keys[(body_keys > start - SAME_FRAME) & (body_keys < end + SAME_FRAME)]
    # Animation outside the range is joined at the range's edge, if it is near enough the path.
    outside = {edge: keyposes.context(body_keys, edge, direction, rate) for edge, direction in ((start, -1), (end, 1))}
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
            path = route.read(orders.route, scene, stage, steps, placed, (first, last), stands)
            break
        except route.FarKey as error:
            if error.frame not in edges or among(np.array([error.frame]), inside)[0]:
                raise
            notes.append(
                f"The animation next to frame {error.frame:g} is too far from the path to join, so it cuts there"
            )
            outside[int(error.frame)] = np.zeros(0)
    terrain = floor and ground.read(floor, orders.rig, stage)
    path = replace(path, heights=terrain.under(path.points, steps)) if terrain else path

    # A key between two model frames is put on the nearer, and time is stretched a little to suit.
    rows, chosen = np.unique(rows, return_index=True)
    frames, before, after = poses.frames[chosen], outside[start][::-1], outside[end]
    keys = reader.keys(frames, rows, poses.known[chosen], before, after) if len(rows) else None
    inner = (rows > 0) & (rows < len(steps) - 1)
    shot = reader.shot(poses, np.r_[start, frames[inner], end], np.r_[0, rows[inner], len(steps) - 1] + len(before))
    return Reading(shot, path.with_run_up(len(before), len(after)), keys, terrain)
