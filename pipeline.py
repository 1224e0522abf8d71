"""The one way through, on plain data: to the model skeleton, engine, back to the rig, clean-up.

Clips here are on a rig's Figure: at the standard size, at 30 frames a second, over a floor at zero.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path as FilePath

import numpy as np

from .cleanup import feet, floor_work, footprints, proxies, terrain
from .cleanup.keys import meet
from .inference import engines
from .inference.matching.database import Database
from .inference.staging import detours, timeline
from .motion import quat
from .motion.animal import led
from .motion.arrays import Array, Z, norm, smooth
from .motion.errors import FootfallError
from .motion.path import Ground, Path
from .motion.proxy import Ghost, Proxy
from .motion.request import Keys, Options, Progress, Request, no_progress
from .motion.skeleton import Clip
from .retarget.figure import Figure
from .retarget.transfer import Offsets, adjust, model_for, transfer

RUN_UP = 50  # frames before and after a path that starts or ends on the move
LEAD_IN = 10  # frames in which an engine that runs frame by frame shifts its weight for the first step


@dataclass(frozen=True, eq=False)
class Wishes:
    """What the animator asks for, besides key poses and a path."""

    length: int = 0  # frames, if the motion is to go on past the last key
    styles: Array | None = None  # a name for each frame, in place of the options' one
    proxies: list[Proxy] = field(default_factory=list)
    ghosts: list[Ghost] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Result:
    clip: Clip
    footprints: list[footprints.Footprint]
    raw: Clip | None = None  # the engine's own motion, before clean-up
    proxies: list[Proxy] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the animator


NO_WISHES = Wishes()


def inbetween(
    figure: Figure,
    keys: Keys,
    options: Options,
    progress: Progress = no_progress,
    ground: Ground | None = None,
    wishes: Wishes = NO_WISHES,
) -> Result:
    """Motion from the first key, which is whole and on frame zero, to the last, or on to the proxies."""
    chosen = engines.choose(options.engine, figure.body, False, options.library, has_style=options.style != "NEUTRAL")
    engine, model = engines.table(figure.body)[chosen], model_for(figure)
    heights = figure.body.soles(keys.poses[keys.whole].poses)[..., 2].min((1, 2))
    # Keys that all stand off the rest pose's floor have a floor of their own.
    # One key that dips a little does not lower it.
    own_floor = np.median(heights) < -0.02 or not -0.06 < heights.min() < 0.3 or np.ptp(heights) < 0.005
    floors = [float(heights.min()) if own_floor else 0.0, *np.unique(heights.round(3))]

    def through(added: Keys | None) -> Result:
        every = keys.beside(added)
        every, notes = every[every.frames <= every.frames[every.whole][-1]], list[str]()
        request = _request(int(every.frames[-1]) + 1, _on_model(figure, every), None, options, wishes.styles)
        clip = transfer(_generate(request, engine, options.library, progress, notes), model, figure)
        if ground is None:
            return replace(_cleaned(clip, figure, every, floors, None, None), notes=notes)
        time, whole = np.arange(len(clip)), every[every.whole]
        stood = figure.body.soles(whole.poses.poses)[..., 2].min((1, 2))
        levels = smooth(ground(np.column_stack([clip.root[:, :2], np.interp(time, whole.frames, stood)])), 5.0)
        relief = levels - np.interp(time, whole.frames, levels[whole.frames])
        clip = replace(clip, root=clip.root + relief[:, None] * Z)
        return replace(_cleaned(clip, figure, every, [0.0], ground, levels), notes=notes)

    length = max(wishes.length, int(keys.frames[-1]) + 1)
    return _with_proxies(through, figure, keys, wishes, length, ground or feet.level_ground(floors[0]), False)


def follow_path(
    figure: Figure,
    path: Path,
    keys: Keys | None,
    options: Options,
    progress: Progress = no_progress,
    ground: Ground | None = None,
    database: Database | None = None,
    wishes: Wishes = NO_WISHES,
) -> Result:
    """`options.engine` is one that `engines.choose` gave. MATCHING needs the database."""
    ground, engine = ground or feet.level_ground(0.0), engines.table(figure.body)[options.engine]
    if figure.body.is_animal:
        path = led(path, float(norm(np.diff(figure.body.girdles(figure.skeleton.rest[None])[0], axis=0))[0]))

    def through(added: Keys | None) -> Result:
        every, course, notes = keys.beside(added) if keys else added, path, list[str]()
        if added is not None:
            passed = [
                row
                for each in wishes.proxies
                for row in each.rows[[0, -1]]
                if not added.frames[0] <= row <= added.frames[-1]
            ]
            course = detours.retimed(
                path,
                figure.body,
                added,
                np.array([*(keys.frames if keys else []), *passed], int),
                [*wishes.proxies, *(each.hips for each in wishes.ghosts)],
            )
        on_model = every and _on_model(figure, every)
        course = course if on_model is None else detours.through(course, on_model)
        whole = set() if every is None else set(every.frames[every.whole].tolist())
        before, after = (RUN_UP * (end not in whole and course.speeds[end] > 0.3) for end in (0, len(path) - 1))
        if 0 not in whole and "keys" not in engine.honours:
            before = max(before, LEAD_IN)
        longer = course.with_run_up(before, after)
        styles = None if wishes.styles is None else np.pad(wishes.styles, (before, after), "edge")
        later = on_model and replace(on_model, frames=on_model.frames + before)
        request = _request(len(longer), later, longer, options, styles)
        made = _generate(request, engine, database or options.library, progress, notes)[before : before + len(path)]
        return replace(
            _cleaned(transfer(made, model_for(figure), figure), figure, every, [0.0], ground, course.heights),
            notes=notes,
        )

    return _with_proxies(through, figure, keys, wishes, len(path), ground, True)


def _request(length: int, keys: Keys | None, path: Path | None, options: Options, styles: Array | None) -> Request:
    return Request(
        length,
        keys,
        np.full(length, options.style) if styles is None else styles[:length],
        options.seed,
        path,
        options.example,
    )


def _with_proxies(
    through: Callable[[Keys | None], Result],
    figure: Figure,
    keys: Keys | None,
    wishes: Wishes,
    length: int,
    ground: Ground,
    on_path: bool,
) -> Result:
    """`through` generates the motion, with these key poses added to the animator's."""
    if not (wishes.proxies or wishes.ghosts):
        return through(None)
    if figure.body.is_animal:
        first = [*wishes.proxies, *(each.hips for each in wishes.ghosts)][0]
        raise first.refusal(first.times[0], "is on an animal. Proxies are for two legs: key a pose instead")
    once = lru_cache(1)(through)
    added = timeline.stage(
        figure, keys, wishes.proxies, wishes.ghosts, length, ground, lambda each: once(each).clip, on_path
    )
    result = once(added)
    if not wishes.proxies:
        return result
    return replace(result, clip=proxies.meet(result.clip, figure, wishes.proxies, keys), proxies=wishes.proxies)


def retarget(clip: Clip, source: Figure, target: Figure, offsets: Offsets) -> Result:
    """`clip` has contacts. It goes straight from figure to figure, which keeps fingers and every spine bone."""
    if source.body.is_animal != target.body.is_animal:
        legs = ("four", "two") if source.body.is_animal else ("two", "four")
        raise FootfallError(
            f"The source has {legs[0]} legs, and the rig has {legs[1]}. Retarget from humanoid to humanoid, or "
            "from animal to animal."
        )
    return _cleaned(adjust(transfer(clip, source, target), target.body, offsets), target, None, [0.0], None, None)


def _generate(
    request: Request, engine: engines.Engine, library: FilePath | Database | None, progress: Progress, notes: list[str]
) -> Clip:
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
    return engines.generate(centred, engine, library, progress, notes).moved(quat.yaw(heading), origin)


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
    locked = floor_work.rest(locked, figure, keys, ground or feet.level_ground(floors[0]))
    return Result(locked if keys is None else meet(locked, keys), prints, clip)


def _on_model(figure: Figure, keys: Keys) -> Keys:
    """A model joint is fixed by a key that fixes the rig's joint of that role, or any part of that chain."""
    names, known, model = figure.skeleton.names, keys.known, model_for(figure)
    chains = {
        model.skeleton.names[joint]: [own for own, _ in ours[1:]]
        for theirs, ours in ((model.spine, figure.spine), (model.neck, figure.neck), (model.tail, figure.tail))
        for joint, _ in theirs[1:]
    }
    columns = [
        known[:, chains.get(name, [names.index(name)] if name in names else [])].any(1) for name in model.skeleton.names
    ]
    fixed = np.column_stack([*columns, known[:, -1]]) | known.all(1, keepdims=True)
    return Keys(keys.frames, transfer(keys.poses, figure, model), fixed)
