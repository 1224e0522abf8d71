"""Read what the character is to follow, a curve with its timing or an animated object, into a Path."""

from dataclasses import dataclass

import bpy
import numpy as np

from ...character.evaluator import world_matrices
from ...character.space import MotionSpace
from ...keyframes import fcurves
from ...motion import quat
from ...motion.arrays import Array, norm
from ...motion.errors import FootfallError
from ...motion.path import Path, smooth_track
from ...motion.skeleton import FPS
from ...motion.travel import path_timing
from . import curve_shape

PROGRESS = ("footfall.progress", 0)
SHORTEST = 0.01  # standard metres
FURTHEST_KEY = 1.5
FACINGS = {"FORWARD": 0.0, "BACKWARD": np.pi, "LEFT": np.pi / 2, "RIGHT": -np.pi / 2}


class FarKey(FootfallError):
    def __init__(self, frame: float, message: str) -> None:
        super().__init__(message)
        self.frame = frame


@dataclass(frozen=True, eq=False)
class Route:
    guide: bpy.types.Object  # a curve, or any animated object
    facing: str
    look_at: bpy.types.Object | None
    standing_ends: bool
    shares: Array | None = None  # of a curve, on each scene frame, in place of its own timing


def curve_points(obj: bpy.types.Object) -> Array:
    """The curve's one spline as world points, from its first point to its last. A cyclic one returns to its first.

    It has the shape that its shape keys and modifiers give it on the current frame.
    """
    if obj.mode == "EDIT":
        obj.update_from_editmode()
    splines = obj.data.splines
    if len(splines) != 1:
        problem = (
            f"has {len(splines)} splines. Join them, or delete all but one"
            if splines
            else "is empty. Draw a path in it"
        )
        raise FootfallError(f'The curve "{obj.name}" {problem}.')
    points = curve_shape.polyline(obj)
    if not np.isfinite(points).all():
        raise FootfallError(f'The curve "{obj.name}" has a point that is not a finite number. Correct or delete it.')
    world = np.array(obj.matrix_world)
    return points @ world[:3, :3].T + world[:3, 3]


def share_nearest(curve: Array, point: Array, expected: float) -> tuple[float, float]:
    """The share of the curve at which it passes `point`, and how far off. Of two passes, the nearer to `expected`."""
    along = path_timing.lengths_along(curve)
    shares = np.linspace(0, 1, int(min(along[-1] / 0.02, 200_000)) + 2)
    away = norm(np.column_stack([np.interp(shares * along[-1], along, axis) for axis in curve.T]) - point)
    best = np.argmin(away + 0.3 * np.minimum(np.abs(shares - expected) * 4, 1) * (away.min() + 0.1))
    return float(shares[best]), float(away[best])


def read(
    route: Route,
    scene: bpy.types.Scene,
    space: MotionSpace,
    times: Array,
    placed: dict[int, Array],
    moving: tuple[bool, bool],
    stands: list[int],
) -> Path:
    """`times` is the scene frame of each model frame. `placed` is where key poses put the hips, by model frame.

    `moving` says at which ends the animation outside the range is already under way. `stands` are the
    frames whose key pose is at rest.
    """
    if route.guide.type == "CURVE":
        ends = [end for end, under_way in zip((0, len(times) - 1), moving) if route.standing_ends and not under_way]
        points = _along_curve(route, space, times, placed, ends + stands)
        headings = path_timing.along_travel(points, space.facing)
    else:
        matrices = space.parked(world_matrices(route.guide, scene, times), times)
        points = space.from_world(matrices[:, :3, 3])[:, :2]
        turns = (
            quat.heading(quat.from_matrix(matrices * [np.sign(np.linalg.det(matrices[0])), 1, 1, 1])) * space.mirror[0]
        )
        if np.ptp(points, axis=0).max() < SHORTEST and np.ptp(np.unwrap(turns)) < 0.1:
            raise FootfallError(
                f'"{route.guide.name}" is not a curve, and does not move in the range. Choose a curve, or animate it.'
            )
        _refuse_too_fast(route.guide, space, norm(np.diff(smooth_track(points, 3.0), axis=0)), times)
        points = smooth_track(points, 3.0)
        headings = path_timing.of_object(points, turns, space.facing)
        for frame, place in placed.items():
            _refuse_far_key(route.guide, float(norm(place - points[frame])), space, times[frame])
    if route.facing == "TRACK":
        if route.look_at is None:
            raise FootfallError("Facing is set to track an object, but there is none. Choose the object to look at.")
        target = space.parked(world_matrices(route.look_at, scene, times), times)
        headings = path_timing.towards(points, space.from_world(target[:, :3, 3])[:, :2])
    return Path(points, headings + FACINGS.get(route.facing, 0.0) * space.mirror[0], np.zeros(len(points)))


def _along_curve(route: Route, space: MotionSpace, times: Array, placed: dict[int, Array], rests: list[int]) -> Array:
    obj = route.guide
    parking = space.parked(np.eye(4))
    curve = space.from_world(curve_points(obj) @ parking[:3, :3].T + parking[:3, 3])[:, :2]
    curve = curve[np.concatenate([[True], norm(np.diff(curve, axis=0)) > 1e-7])[: len(curve)]]
    if len(curve) < 2 or (length := path_timing.lengths_along(curve)[-1]) < SHORTEST:
        raise FootfallError(
            f'The curve "{obj.name}" has no length over the ground. Move its points apart, as seen from above.'
        )
    frames, last = np.arange(len(times)), len(times) - 1
    keyed = fcurves.fcurves(obj).get(PROGRESS)
    marks = fcurves.frames_of(keyed) if keyed and not keyed.mute and route.shares is None else np.zeros(0)
    pins = np.unique(
        np.interp(marks[(marks > times[0] - 0.5) & (marks < times[-1] + 0.5)], times, frames).round().astype(int)
    )
    shares = frames / last
    if route.shares is not None:
        shares = np.interp(shares, np.linspace(0, 1, len(route.shares)), route.shares)
    if len(pins) or (len(marks) and marks[0] < times[0] and marks[-1] > times[-1]):
        # Outside its keys, the timing runs from the curve's first point and to its last.
        known = frames[(times > marks[0] - 0.5) & (times < marks[-1] + 0.5)]
        values = {0: 0.0, last: 1.0} | {int(frame): keyed.evaluate(times[frame]) / 100 for frame in known}  # type: ignore[union-attr]
        shares = np.interp(frames, sorted(values), [values[frame] for frame in sorted(values)]).clip(0, 1)
    # A key pose says where the character is on its frame, as a timing key does.
    moved = dict.fromkeys([0, last, *pins.tolist()], 0.0)
    for frame, place in placed.items():
        share, away = share_nearest(curve, place, shares[frame])
        ends = frame in moved and frame in (0, last)
        _refuse_far_key(
            obj,
            float(norm(place - curve[-bool(frame)])) if ends and shares[frame] in (0, 1) else away,
            space,
            times[frame],
        )
        moved.setdefault(frame, share - shares[frame])
    shares = shares + np.interp(frames, sorted(moved), [moved[frame] for frame in sorted(moved)])
    _refuse_too_fast(obj, space, np.abs(np.diff(shares)) * length, times)
    return path_timing.travel(
        curve,
        shares * length,
        np.array(sorted(moved)),
        rests,
        path_timing.ANIMAL_AGILITY if space.figure.body.is_animal else 1.0,
    )


def _refuse_too_fast(obj: bpy.types.Object, space: MotionSpace, steps: Array, times: Array) -> None:
    gain = path_timing.ANIMAL_SPEED if space.figure.body.is_animal else 1.0
    if (fastest := float(steps.max()) * FPS) > path_timing.FASTEST * gain:
        needed = int(np.ceil((times[-1] - times[0]) * fastest / path_timing.SPRINT / gain))
        raise FootfallError(
            f'"{obj.name}" asks for {fastest:.1f} m/s on frame {times[steps.argmax()]:.0f}, scaled to a leg of 85 cm, '
            "and no one can "
            f"run that. Give it {needed} frames or more: end on frame {times[0] + needed:.0f}, or shorten the path."
        )


def _refuse_far_key(obj: bpy.types.Object, away: float, space: MotionSpace, frame: float) -> None:
    if away > FURTHEST_KEY:
        raise FarKey(
            frame,
            f'The key pose on frame {frame:.0f} is {away * space.metre:.3g} units from where "{obj.name}" puts '
            "the character. "
            "Move the pose or the path, or leave that frame out of the range.",
        )
