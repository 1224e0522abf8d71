"""Ghost poses and motion trails round the present frame. The trails from before the last bake stay, in grey."""

from contextlib import suppress
from dataclasses import dataclass

import bpy
import numpy as np

from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..operators.base import active_rig
from ..operators.live import is_busy
from .drawing import redraw

REACH = 60  # frames on either side that are sampled
GHOSTS, GHOST_EVERY = 3, 6  # on either side, and the frames between them
PAST, FUTURE, BEFORE = (0.25, 0.85, 0.45), (0.55, 0.55, 1.0), (0.75, 0.75, 0.75)


@dataclass(frozen=True, eq=False)
class Samples:
    rig: str
    identity: tuple
    first: int
    points: Array  # (frames, joints, 3), in the world
    parents: Array
    ends: list[int]  # the joints that leave trails


_kept: dict[str, Samples] = {}  # "now" and "before"


def sample(rig: bpy.types.Object, scene: bpy.types.Scene) -> Samples:
    from ..character import bone_map
    from ..character.evaluator import stand_in
    from ..character.space import motion_space
    from ..keyframes import records

    with stand_in(rig, scene) as copy:
        frames = copy.sample(scene.frame_current + np.arange(-REACH, REACH + 1))
    space = motion_space(figure := bone_map.analyse(rig).figure.without_fingers(), frames[:1], rig.name)
    ends = [figure.neck[-1][0], *(limb.end for limb in (*figure.body.legs, *figure.body.arms))]
    points, parents = space.to_world(space.read(frames).poses.positions), np.array(figure.skeleton.parents)
    return Samples(rig.name, records.identity(rig), scene.frame_current - REACH, points, parents, ends)


def refresh() -> float | None:
    """A timer does it, since Blender's data must not be touched while it draws."""
    if is_busy():
        return 0.2
    if (rig := active_rig(bpy.context)) and rig.mode != "EDIT":
        with suppress(FootfallError):  # the operators say what is wrong
            new, old = sample(rig, bpy.context.scene), _kept.get("now")
            _kept.update({"now": new} | ({"before": old} if old and old.identity != new.identity else {}))
            redraw()
    return None


def forget() -> None:
    if bpy.app.timers.is_registered(refresh):
        bpy.app.timers.unregister(refresh)
    _kept.clear()


def _tinted(ends: Array, colour: tuple[float, ...], alpha: float) -> tuple[Array, Array]:
    ends = np.ascontiguousarray(ends.reshape(-1, 3), np.float32)
    return ends, np.tile(np.array([*colour, alpha], np.float32), (len(ends), 1))


def _trails(samples: Samples, rows: slice) -> Array:
    points = samples.points[rows, samples.ends]
    return np.stack([points[:-1], points[1:]], 2)


def lines(context: bpy.types.Context) -> list[tuple[Array, Array]]:
    """The ends of the lines to draw, and their colours."""
    settings, rig = context.scene.footfall, active_rig(context)
    if not (rig and (settings.show_ghosts or settings.show_trails) and context.space_data.overlay.show_overlays):
        return []
    from ..keyframes import records

    now, before = (each if (each := _kept.get(name)) and each.rig == rig.name else None for name in ("now", "before"))
    row = context.scene.frame_current - (now.first if now else 0)
    stale = now is None or now.identity != records.identity(rig) or abs(row - REACH) > REACH - GHOSTS * GHOST_EVERY
    if stale and not bpy.app.timers.is_registered(refresh):
        bpy.app.timers.register(refresh, first_interval=0.1)
    if now is None:
        return []
    found, middle = [], max(row, 0)
    if settings.show_trails:
        found += [_tinted(_trails(before, slice(None)), BEFORE, 0.3)] if before else []
        found += [
            _tinted(_trails(now, slice(middle + 1)), PAST, 0.9),
            _tinted(_trails(now, slice(middle, None)), FUTURE, 0.9),
        ]
    for away in range(-GHOSTS, GHOSTS + 1) if settings.show_ghosts else ():
        if away and 0 <= (ghost := row + away * GHOST_EVERY) < len(now.points):
            bones = np.stack([now.points[ghost, 1:], now.points[ghost, now.parents[1:]]], 1)
            found.append(_tinted(bones, PAST if away < 0 else FUTURE, 1.1 - 0.22 * abs(away)))
    return [each for each in found if len(each[0])]
