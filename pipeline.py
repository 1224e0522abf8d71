"""The one way through, on plain data: to the model skeleton, engine, back to the rig, clean-up.

Clips here are on a rig's Figure: at the standard size, at 30 frames a second, over a floor at zero.
"""

from dataclasses import dataclass, replace
from pathlib import Path as FilePath

import numpy as np

from .cleanup import feet, footprints, terrain
from .cleanup.keys import meet
from .inference import engines
from .inference.matching.database import Database
from .motion import quat
from .motion.arrays import Array, Z, interpolate, smooth
from .motion.body import HUMAN
from .motion.path import Ground, Path
from .motion.request import Keys, Options, Progress, Request, no_progress
from .motion.skeleton import Clip
from .retarget.figure import Figure
from .retarget.transfer import MODEL_FIGURE, Offsets, adjust, transfer

RUN_UP = 50  # frames before and after a path that starts or ends on the move
LEAD_IN = 10  # frames in which an engine that runs frame by frame shifts its weight for the first step
DETOUR = 30  # frames over which a path bends to a key pose that is beside it


@dataclass(frozen=True, eq=False)
class Result:
    clip: Clip
    footprints: list[footprints.Footprint]
    raw: Clip | None = None  # the engine's own motion, before clean-up


def inbetween(
    figure: Figure, keys: Keys, options: Options, progress: Progress = no_progress, ground: Ground | None = None
) -> Result:
    """Motion from the first key, on frame zero, to the last. Both are whole."""
    engine = engines.choose(options.engine, False, options.library)
    request = Request(int(keys.frames[-1]) + 1, _on_model(figure, keys), options.style, options.seed)
    clip = transfer(_generate(request, engine, options.library, progress), MODEL_FIGURE, figure)
    heights = figure.body.soles(keys.poses[keys.whole].poses)[..., 2].min((1, 2))
    if ground is None:
        # Keys that all stand off the rest pose's floor have a floor of their own.
        # One key that dips a little does not lower it.
        own_floor = np.median(heights) < -0.02 or not -0.06 < heights.min() < 0.3 or np.ptp(heights) < 0.005
        return _cleaned(
            clip, figure, keys, [float(heights.min()) if own_floor else 0.0, *np.unique(heights.round(3))], None, None
        )
    time, whole = np.arange(len(clip)), keys.frames[keys.whole]
    levels = smooth(ground(np.column_stack([clip.root[:, :2], np.interp(time, whole, heights)])), 5.0)
    relief = levels - np.interp(time, whole, levels[whole])
    return _cleaned(replace(clip, root=clip.root + relief[:, None] * Z), figure, keys, [0.0], ground, levels)


def follow_path(
    figure: Figure,
    path: Path,
    keys: Keys | None,
    options: Options,
    progress: Progress = no_progress,
    ground: Ground | None = None,
    database: Database | None = None,
) -> Result:
    """`options.engine` is one that `engines.choose` gave. MATCHING needs the database."""
    on_model = keys and _on_model(figure, keys)
    path = path if on_model is None else _through(path, on_model)
    whole = set() if keys is None else set(keys.frames[keys.whole].tolist())
    before, after = (RUN_UP * (end not in whole and path.speeds[end] > 0.3) for end in (0, len(path) - 1))
    if 0 not in whole and "keys" not in engines.ENGINES[options.engine].honours:
        before = max(before, LEAD_IN)
    longer = path.with_run_up(before, after)
    request = Request(
        len(longer),
        on_model and replace(on_model, frames=on_model.frames + before),
        options.style,
        options.seed,
        longer,
    )
    generated = _generate(request, options.engine, database or options.library, progress)[before : before + len(path)]
    return _cleaned(
        transfer(generated, MODEL_FIGURE, figure), figure, keys, [0.0], ground or feet.level_ground(0.0), path.heights
    )


def retarget(clip: Clip, source: Figure, target: Figure, offsets: Offsets) -> Result:
    """`clip` has contacts. It goes straight from figure to figure, which keeps fingers and every spine bone."""
    return _cleaned(adjust(transfer(clip, source, target), target.body, offsets), target, None, [0.0], None, None)


def _generate(request: Request, engine: str, library: FilePath | Database | None, progress: Progress) -> Clip:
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
    return engines.generate(centred, engine, library, progress).moved(quat.yaw(heading), origin)


def _cleaned(
    clip: Clip, figure: Figure, keys: Keys | None, floors: list[float], ground: Ground | None, levels: Array | None
) -> Result:
    """With no ground, feet stand on `floors` or where the motion put them. `levels` is the ground under the body."""
    pinned, met = np.zeros((len(clip), len(figure.body.legs)), bool), clip
    if keys is not None:
        met = meet(clip, keys)
        pinned[keys.frames] = np.column_stack([keys.known[:, list(leg.joints)].any(1) for leg in figure.body.legs])
    prints = footprints.find(met, figure.body, floors)
    if ground is not None and levels is not None:
        prints = terrain.set_down(prints, ground, levels)
    locked = feet.lock(met, figure.body, prints, pinned, ground or feet.level_ground(floors[0]))
    return Result(locked if keys is None else meet(locked, keys), prints, clip)


def _through(path: Path, keys: Keys) -> Path:
    """The path, bent to pass through the key poses and to face as they do."""
    placed = keys[keys.known[:, -1] & keys.known[:, 0]]
    if not len(placed.frames):
        return path
    turn = np.unwrap(quat.wrap(quat.heading(placed.poses.rotations[:, 0]) - path.headings[placed.frames]))
    misses = np.column_stack([placed.poses.root[:, :2] - path.points[placed.frames], turn])
    time = np.arange(len(path))
    away = np.abs(
        time - placed.frames[np.abs(np.interp(time, placed.frames, np.arange(len(misses)))).round().astype(int)]
    )
    knots = np.union1d(placed.frames, time[away >= DETOUR])
    values = np.zeros((len(knots), 3))
    values[np.searchsorted(knots, placed.frames)] = misses
    bend = smooth(interpolate(knots, values, time, ease=True), 3.0)
    return Path(path.points + bend[:, :2], path.headings + bend[:, 2], path.heights)


def _on_model(figure: Figure, keys: Keys) -> Keys:
    """A model joint is fixed by a key that fixes the rig's joint of that role, or any part of that chain."""
    names, known = figure.skeleton.names, keys.known
    chains = {
        HUMAN.skeleton.names[joint]: [own for own, _ in ours[1:]]
        for theirs, ours in ((MODEL_FIGURE.spine, figure.spine), (MODEL_FIGURE.neck, figure.neck))
        for joint, _ in theirs[1:]
    }
    columns = [
        known[:, chains.get(name, [names.index(name)] if name in names else [])].any(1) for name in HUMAN.skeleton.names
    ]
    fixed = np.column_stack([*columns, known[:, -1]]) | known.all(1, keepdims=True)
    return Keys(keys.frames, transfer(keys.poses, figure, MODEL_FIGURE), fixed)
