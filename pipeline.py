"""The one way through, on plain data: to the model skeleton, engine, back to the rig, clean-up.

Clips here are on a rig's Figure: at the standard size, at 30 frames a second, over a floor at zero.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path as FilePath

import numpy as np

from .inference import dispatch, leading_foot
from .inference.matching.database import Database
from .motion import contacts, quat
from .motion.arrays import Array, Z, norm, smooth
from .motion.body import Body
from .motion.constraints import Ghost, Proxy
from .motion.errors import FootfallError
from .motion.footprints import Footprint
from .motion.path import Ground, Path
from .motion.quadruped import led
from .motion.request import Keys, Options, Progress, Request, no_progress
from .motion.skeleton import Clip, joined
from .planning import approach, routes, soft_keys
from .retarget.figure import Figure
from .retarget.transfer import Offsets, adjust, model_for, transfer
from .solver import edit_footprints, feet, loops, proxies
from .solver.finish import Cleaner
from .solver.keys import meet

RUN_UP = 50  # frames before and after a path that starts or ends on the move
LEAD_IN = 10  # frames in which an engine that runs frame by frame shifts its weight for the first step
OVERLAP = 2  # frames of a loop's start that are keyed again after its end, which gives the seam its speed
SLOPPY = 0.6  # of the body's speed, at which Fix Feet still takes a foot to be planted


@dataclass(frozen=True, eq=False)
class Wishes:
    """What the animator asks for, besides key poses and a path."""

    length: int = 0  # frames, if the motion is to go on past the last key
    styles: Array | None = None  # a name for each frame, in place of the options' one
    proxies: list[Proxy] = field(default_factory=list)
    ghosts: list[Ghost] = field(default_factory=list)
    pins: list[edit_footprints.Pin] = field(default_factory=list)
    soft: tuple[int, ...] = ()  # the frames of keys that are only guides
    loop: bool = False


@dataclass(frozen=True, eq=False)
class Result:
    clip: Clip
    footprints: list[Footprint]
    raw: Clip | None = None  # the engine's own motion, before clean-up
    proxies: list[Proxy] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the animator
    path: Path | None = None  # as it was walked, with any halts and detours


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
    if wishes.soft:
        soft = np.isin(keys.frames, wishes.soft)
        natural = inbetween(figure, keys[~soft], options, progress, ground, replace(wishes, soft=(), pins=[])).clip
        keys = soft_keys.softened(keys, soft, natural, figure.body)
    chosen = dispatch.choose(options.engine, figure.body, False, options.library, has_style=options.style != "NEUTRAL")
    engine, model = dispatch.table(figure.body)[chosen], model_for(figure)
    heights = figure.body.soles(keys.poses[keys.whole].poses)[..., 2].min((1, 2))
    # Keys that all stand off the rest pose's floor have a floor of their own.
    # One key that dips a little does not lower it.
    own_floor = np.median(heights) < -0.02 or not -0.06 < heights.min() < 0.3 or np.ptp(heights) < 0.005
    floors = [float(heights.min()) if own_floor else 0.0, *np.unique(heights.round(3))]

    def through(added: Keys | None) -> Result:
        every = keys.beside(added)
        every, notes = every[every.frames <= every.frames[every.whole][-1]], list[str]()
        request = _request(int(every.frames[-1]) + 1, _on_model(figure, every), None, options, wishes.styles)
        clip = transfer(_generate(request, engine, options.library, options.lead, progress, notes), model, figure)
        if ground is None:
            return replace(_cleaned(clip, Cleaner(figure, every, floors), wishes), notes=notes)
        time, whole = np.arange(len(clip)), every[every.whole]
        stood = figure.body.soles(whole.poses.poses)[..., 2].min((1, 2))
        levels = smooth(ground(np.column_stack([clip.root[:, :2], np.interp(time, whole.frames, stood)])), 5.0)
        relief = levels - np.interp(time, whole.frames, levels[whole.frames])
        clip = replace(clip, root=clip.root + relief[:, None] * Z)
        return replace(_cleaned(clip, Cleaner(figure, every, [0.0], ground), wishes, levels), notes=notes)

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
    plainly = partial(follow_path, figure, path, options=options, progress=progress, ground=ground, database=database)
    if wishes.soft and keys is not None:
        soft = np.isin(keys.frames, wishes.soft)
        natural = plainly(None if soft.all() else keys[~soft], wishes=replace(wishes, soft=(), pins=[])).clip
        keys, wishes = soft_keys.softened(keys, soft, natural, figure.body), replace(wishes, soft=())
    seam = None
    if wishes.loop and path.speeds[[0, -1]].min() > 0.3:
        seam = _seam(plainly(keys, wishes=replace(wishes, loop=False, pins=[])).clip, path, keys, figure.body)
    ground, engine = ground or feet.level_ground(0.0), dispatch.table(figure.body)[options.engine]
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
            course = routes.retimed(
                path,
                figure.body,
                added,
                np.array([*(keys.frames if keys else []), *passed], int),
                [*wishes.proxies, *(each.hips for each in wishes.ghosts)],
            )
        aimed = every.beside(seam) if every else seam
        on_model = aimed and _on_model(figure, aimed)
        course = course.with_run_up(0, OVERLAP) if seam else course
        course = course if on_model is None else routes.through(course, on_model)
        whole = set() if aimed is None else set(aimed.frames[aimed.whole].tolist())
        before, after = (RUN_UP * (end not in whole and course.speeds[end] > 0.3) for end in (0, len(course) - 1))
        if 0 not in whole and "keys" not in engine.honours:
            before = max(before, LEAD_IN)
        longer = course.with_run_up(before, after)
        styles = None if wishes.styles is None else np.pad(wishes.styles, (before, after + OVERLAP), "edge")
        later = on_model and replace(on_model, frames=on_model.frames + before)
        request = _request(len(longer), later, longer, options, styles)
        made = _generate(request, engine, database or options.library, options.lead, progress, notes)
        clip, course = transfer(made[before : before + len(path)], model_for(figure), figure), course[: len(path)]
        if seam:
            clip = meet(clip, seam[:-OVERLAP])
        result = _cleaned(clip, Cleaner(figure, every, [0.0], ground), wishes, course.heights)
        return replace(result, notes=notes, path=course)

    return _with_proxies(through, figure, keys, wishes, len(path), ground, True)


def _seam(clip: Clip, path: Path, keys: Keys | None, body: Body) -> Keys:
    """The clip's first frames as keys, and again where the path ends, so that the steps between come out even."""
    start, last = clip[: OVERLAP + 1], len(path) - 1
    if keys is not None and keys.frames[-1] == last:
        cycle = loops.cycle_of(keys.poses, body)
    else:
        turn, ends = quat.yaw(path.headings[-1] - path.headings[0]), np.column_stack([path.points, path.heights])
        cycle = turn, ends[-1] - quat.rotate(turn, ends[0])
    rows = np.arange(OVERLAP + 1)
    return Keys.whole_poses(np.append(rows, rows + last), joined([start, start.moved(*cycle)]))


def _request(length: int, keys: Keys | None, path: Path | None, options: Options, styles: Array | None) -> Request:
    return Request(
        length,
        keys,
        np.full(length, options.style) if styles is None else styles[:length],
        options.seed,
        path,
        options.example,
        life=np.full(length, options.life) if options.life else None,
        first_frame=options.first_frame,
        style_amount=np.full(length, options.style_amount),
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
    added = approach.stage(
        figure, keys, wishes.proxies, wishes.ghosts, length, ground, lambda each: once(each).clip, on_path
    )
    return _on_proxies(once(added), figure, keys, wishes)


def _on_proxies(result: Result, figure: Figure, keys: Keys | None, wishes: Wishes) -> Result:
    if not wishes.proxies:
        return result
    return replace(result, clip=proxies.meet(result.clip, figure, wishes.proxies, keys), proxies=wishes.proxies)


def retarget(clip: Clip, source: Figure, target: Figure, offsets: Offsets, loop: bool = False) -> Result:
    """`clip` has contacts. It goes straight from figure to figure, which keeps fingers and every spine bone."""
    if source.body.is_animal != target.body.is_animal:
        legs = ("four", "two") if source.body.is_animal else ("two", "four")
        raise FootfallError(
            f"The source has {legs[0]} legs, and the rig has {legs[1]}. Retarget from humanoid to humanoid, or "
            "from animal to animal."
        )
    clip = adjust(transfer(clip, source, target), target.body, offsets)
    return _cleaned(clip, Cleaner(target, None, [0.0]), Wishes(loop=loop))


def fix_feet(figure: Figure, clip: Clip, keys: Keys | None, ground: Ground | None, wishes: Wishes) -> Result:
    """Clean-up alone, for motion from anywhere. One that is a little over or under the floor is put on it."""
    touching = contacts.detect(figure.body, clip.poses, SLOPPY)
    if not touching.any():
        raise FootfallError("No foot is ever planted in the range. Fix Feet needs motion that travels or stands.")
    level = float(np.median(contacts.floor(figure.body, clip.poses, touching)))
    near = ground is None and abs(level) < 0.15
    clip = replace(clip, root=clip.root - level * near * Z, contacts=touching * 1.0)
    return _cleaned(clip, Cleaner(figure, keys, [0.0 if near else level], ground), wishes)


def restep(figure: Figure, clip: Clip, keys: Keys | None, ground: Ground | None, wishes: Wishes) -> Result:
    """A finished clip, with its contacts, fitted to edited footprints."""
    level = float(np.median(contacts.floor(figure.body, clip.poses, np.asarray(clip.contacts) > 0.5)))
    result = Result(
        *edit_footprints.fit(clip, Cleaner(figure, keys, [level if level < -0.02 else 0.0], ground), wishes.pins)
    )
    return _on_proxies(result, figure, keys, wishes)


def _generate(
    request: Request,
    engine: dispatch.Engine,
    library: FilePath | Database | None,
    lead: str,
    progress: Progress,
    notes: list[str],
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
    make = partial(dispatch.generate, engine=engine, library=library, progress=progress, notes=notes)
    return leading_foot.led_by(lead, centred, make, "steps" in engine.honours, notes).moved(quat.yaw(heading), origin)


def _cleaned(raw: Clip, cleaner: Cleaner, wishes: Wishes, levels: Array | None = None) -> Result:
    """`levels` is the ground under the body."""
    clip, prints = cleaner.clean(raw, levels)
    if pins := [each for each in wishes.pins if each.wanted.stop <= len(clip)]:
        clip, prints = edit_footprints.fit(clip, cleaner, pins)
    if wishes.loop:
        clip, prints = loops.close(clip, cleaner)
    return Result(clip, prints, raw)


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
