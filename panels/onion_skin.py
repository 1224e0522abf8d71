"""Ghost poses and motion trails round the present frame. The trails from before the last bake stay, in grey."""

from contextlib import suppress
from dataclasses import dataclass

import bpy
import numpy as np

from ..motion.arrays import Array, norm
from ..motion.errors import FootfallError
from ..operators.base import active_rig
from ..operators.live import is_busy
from .drawing import cancel, redraw

REACH = 60  # frames on either side that are sampled
GHOSTS, GHOST_EVERY = 3, 6  # on either side, and the frames between them
PAST, FUTURE, BEFORE = (0.25, 0.85, 0.45), (0.55, 0.55, 1.0), (0.75, 0.75, 0.75)
# In the order of a Samples' ends.
TRAILS = {
    "HEAD": (1.0, 0.85, 0.2),
    "FOOT_L": (0.2, 0.85, 0.8),
    "FOOT_R": (1.0, 0.55, 0.15),
    "HAND_L": (0.35, 0.55, 1.0),
    "HAND_R": (1.0, 0.3, 0.4),
}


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
    cancel(refresh)
    _kept.clear()


def _tinted(ends: Array, colour: tuple[float, ...], alpha: float) -> tuple[Array, Array]:
    ends = np.ascontiguousarray(ends.reshape(-1, 3), np.float32)
    return ends, np.tile(np.array([*colour, alpha], np.float32), (len(ends), 1))


def _segments(points: Array) -> Array:
    return np.stack([points[:-1], points[1:]], -2)


def _trailed(context: bpy.types.Context) -> Samples | None:
    rig, now = active_rig(context), _kept.get("now")
    is_shown = context.scene.footfall.show_trails and context.space_data.overlay.show_overlays
    return now if is_shown and rig and now and now.rig == rig.name else None


def dots(context: bpy.types.Context) -> list[tuple[Array, tuple[float, ...]]]:
    """Each trail's point on every frame, and its colour."""
    now = _trailed(context)
    return [(now.points[:, end], (*colour, 1)) for end, colour in zip(now.ends, TRAILS.values())] if now else []


def dot_near(context: bpy.types.Context, mouse: tuple[int, int], reach: float) -> tuple[str, int, list[float]] | None:
    """The part, frame and place of the nearest dot within `reach` pixels. Of several, the nearest to this frame."""
    if (now := _trailed(context)) is None:
        return None
    points, view = now.points[:, now.ends], np.array(context.region_data.perspective_matrix)
    seen = points @ view[:, :3].T + view[:, 3]
    pixels = (seen[..., :2] / np.maximum(seen[..., 3:], 1e-9) + 1) / 2 * (context.region.width, context.region.height)
    frames, away = now.first + np.arange(len(points)), norm(pixels - mouse)
    row, end = np.unravel_index(
        (away + 0.01 * np.abs(frames - context.scene.frame_current)[:, None]).argmin(), away.shape
    )
    return (list(TRAILS)[end], int(frames[row]), points[row, end].tolist()) if away[row, end] <= reach else None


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
        found += [_tinted(_segments(before.points[:, before.ends]), BEFORE, 0.3)] if before else []
        for end, colour in zip(now.ends, TRAILS.values()):
            found.append(_tinted(_segments(now.points[: middle + 1, end]), colour, 0.45))
            found.append(_tinted(_segments(now.points[middle:, end]), colour, 0.9))
    for away in range(-GHOSTS, GHOSTS + 1) if settings.show_ghosts else ():
        if away and 0 <= (ghost := row + away * GHOST_EVERY) < len(now.points):
            bones = np.stack([now.points[ghost, 1:], now.points[ghost, now.parents[1:]]], 1)
            found.append(_tinted(bones, PAST if away < 0 else FUTURE, 1.1 - 0.22 * abs(away)))
    return [each for each in found if len(each[0])]
