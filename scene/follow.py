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
from ..retarget.writer import Pins
from . import analysis, bake, clips, ground, keyposes, records, route
from .curves import SAME_FRAME, Address
from .jobs import Job, Outcome
from .keyposes import among, distinct
from .puppet import Puppet, no_pins, read_puppet
from .standin import Frames, StandIn, stand_in

MARK_EVERY = 3  # model frames between the points of the path that the overlay draws


@dataclass(frozen=True)
class Orders:
    rig: bpy.types.Object
    route: route.Route
    actions: str | None  # for MATCHING: use the file's actions whose names contain this


@dataclass(frozen=True, eq=False)
class Reading:
    puppet: Puppet
    path: Path
    keys: Keys | None
    terrain: ground.Terrain | None
    times: Array  # the scene frames to bake
    model_times: Array
    base: Frames
    pins: Pins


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
        engine = engines.choose(options.engine, True, options.library, orders.actions is not None)
        record = records.load(obj.animation_data and obj.animation_data.action)
        undone: dict[Address, Array] = records.without(obj, record, records.GENERATORS, start, end, keep_edges=True)
        with stand_in(obj, scene) as copy:
            copy.undo(undone, record)
            reading = _read(copy, found, orders, scene, start, end, floor, notes)
        loader = _library(orders, scene, options, found.fingerprint, notes) if engine == "MATCHING" else None
        if reading.keys is not None and "keys" not in engines.ENGINES[engine].honours:
            notes.append(f"{engine} cannot aim at a pose, so DIRECT made the frames round the key poses")
        result, channels, goal = yield partial(_generate, reading, replace(options, engine=engine), loader)
        puppet, times = reading.puppet, reading.times
        notes += bake.check(obj, scene, puppet.rig, puppet.stage.figure, times, channels, goal, own_action=True)
        arguments = {"curve": orders.route.guide.name, "engine": engine, "style": options.style, "seed": options.seed}
        prints = puppet.footprints(result, reading.model_times, times)
        entry = records.Bake("follow_path", 0, start, end, arguments, prints, path=_marks(reading))
        pending.append((obj, found, bake.prepare(obj, puppet.rig, times, channels, entry, record, undone)))
    for obj, found, write in pending:
        write()
        analysis.store(obj, found)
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


def _generate(reading: Reading, options: Options, loader: clips.Loader | None, progress: Progress) -> tuple[Any, ...]:
    puppet, database = reading.puppet, loader(progress) if loader else None
    result = pipeline.follow_path(
        puppet.stage.figure, reading.path, reading.keys, options, progress, reading.terrain, database
    )
    return result, *puppet.channels(result, reading.model_times, reading.base, reading.pins)


def _marks(reading: Reading) -> list[list[float]]:
    """Frame, world position and gait, for the overlay."""
    path, rows = reading.path, np.arange(round(reading.model_times[0]), round(reading.model_times[-1]) + 1)
    rows = np.union1d(rows[::MARK_EVERY], rows[-1:])
    places = reading.puppet.stage.to_world(np.column_stack([path.points, path.heights])[rows])
    return (
        np.column_stack([np.interp(rows, reading.model_times, reading.times), places, path.gaits[rows]])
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
    keyed = keyposes.keyed_frames(copy.object, found.bones.names)
    puppet, first = read_puppet(copy, found, start)
    stage, controls = puppet.stage, puppet.controls
    posing = set().union(*controls.of_joint(stage.figure))
    body_keys = keyed.of(posing | {controls.carrier})
    steps = np.linspace(start, end, round((end - start) * rate) + 1)
    frames = body_keys[(body_keys > start - SAME_FRAME) & (body_keys < end + SAME_FRAME)]
    # Animation outside the range is joined at the range's edge, if it is near enough the path.
    outside = [keyposes.context(body_keys, edge, direction, rate) for edge, direction in ((start, -1), (end, 1))]
    edges = np.array([edge for edge, context in zip((start, end), outside) if len(context)])
    while True:
        at = distinct(np.concatenate([frames, edges]))
        poses = keyposes.find(keyed, puppet.rig, stage.figure, controls, at, among(at, edges)) if len(at) else None
        sampled = copy.sample(at) if len(at) else first
        rows = np.interp(at, steps, np.arange(len(steps))).round().astype(int)
        centres = stage.figure.body.centre(stage.read(sampled).poses)[:, :2]
        placed = {
            int(row): centre for row, centre, known in zip(rows, centres, poses.known if poses else ()) if known[-1]
        }
        around = [
            stage.read(copy.sample(each)) if len(each) and edge in edges else None
            for each, edge in zip(outside, (start, end))
        ]
        speeds = [
            norm(clip.root[0, :2] - stage.read(sampled).root[side, :2]) * FPS if clip else 0
            for clip, side in zip(around, (0, -1))
        ]
        try:
            path = route.read(orders.route, scene, stage, steps, placed, (speeds[0] > 0.3, speeds[1] > 0.3))
            break
        except route.FarKey as error:
            if not len(edges) or among(np.array([error.frame]), frames)[0] or error.frame not in edges:
                raise
            notes.append(
                f"The animation next to frame {error.frame:g} is too far from the path to join, so it cuts there"
            )
            edges = edges[edges != error.frame]

    terrain = floor and ground.read(floor, orders.rig, stage)
    path = replace(path, heights=terrain.under(path.points, steps)) if terrain else path
    times = distinct(np.concatenate([at, np.arange(start, end + 1)]))
    keys, lead, pins = None, 0, no_pins(first)
    if poses is not None:
        lead, tail = (len(clip) if clip else 0 for clip in around)
        path = path.with_run_up(lead, tail)
        rows, chosen = np.unique(rows, return_index=True)
        seen = np.concatenate([outside[0][:lead][::-1], at[chosen], outside[1][:tail]])
        rows = np.concatenate([np.arange(-lead, 0), rows, len(steps) + np.arange(tail)]) + lead
        keys = Keys(
            rows,
            stage.read(copy.sample(seen)),
            np.pad(poses.known[chosen], ((lead, tail), (0, 0)), constant_values=True),
        )
        pins = Pins(np.searchsorted(times, at - SAME_FRAME), sampled.rig, poses.rotations, poses.locations)
        # A key between two model frames is put on the nearer, and time is stretched a little to suit.
        warp = np.interp(times, *_knots(start, end, len(steps) - 1, at[chosen], rows[lead : len(rows) - tail] - lead))
    else:
        warp = np.interp(times, steps, np.arange(len(steps)))
    checked = copy.sample(distinct(np.concatenate([[start, end], at])))
    base = copy.sample(times) if keyposes.background_moves(copy, puppet, keyed, posing, checked, times) else first
    return Reading(puppet, path, keys, terrain, times, warp + lead, base, pins)


def _knots(start: int, end: int, last: int, frames: Array, rows: Array) -> tuple[Array, Array]:
    inner = (rows > 0) & (rows < last)
    return np.concatenate([[start], frames[inner], [end]]), np.concatenate([[0], rows[inner], [last]])
