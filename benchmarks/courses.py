"""The curves and the ground that path following is measured on. Sizes are for the standard leg."""

from collections.abc import Callable

import bpy
import numpy as np

from ..motion.arrays import Array
from ..motion.travel import path_timing


def s_curve(length: float) -> Array:
    along = np.linspace(0, 1, 200)
    points = np.column_stack([0.14 * np.sin(2 * np.pi * along), -along])
    return points * length / path_timing.lengths_along(points)[-1]


def circle(radius: float = 1.5) -> Array:
    angles = np.linspace(0, 2 * np.pi, 100)
    return radius * np.column_stack([1 - np.cos(angles), -np.sin(angles)])


def corner(side: float = 4.0) -> Array:
    return np.array([[0, 0], [0, -side], [side, -side]])


def straight(length: float = 8.0) -> Array:
    return np.array([[0, 0], [0, -length]])


def add_curve(points: Array, name: str = "Course") -> bpy.types.Object:
    curve = bpy.data.objects.new(name, bpy.data.curves.new(name, "CURVE"))
    spline = curve.data.splines.new("POLY")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", np.column_stack([points, np.zeros(len(points)), np.ones(len(points))]).ravel())
    bpy.context.scene.collection.objects.link(curve)
    return curve


def key_timing(curve: bpy.types.Object, shares: dict[float, float]) -> None:
    """Percentages by frame, at an even pace between them."""
    for frame, share in shares.items():
        curve.footfall.progress = share
        curve.keyframe_insert("footfall.progress", frame=frame)
    for key in curve.animation_data.action.layers[0].strips[0].channelbags[0].fcurves[0].keyframe_points:
        key.interpolation = "LINEAR"


def hills(x: Array, y: Array) -> Array:
    return 0.3 * np.sin(y * 0.8) + 0.12 * np.sin(x * 1.1) * np.cos(y * 0.5)


def stairs(x: Array, y: Array) -> Array:
    """Eight steps of 16 by 30 cm up, a landing, and eight down."""
    return 0.16 * (np.clip(np.floor((-y - 1.5) / 0.3) + 1, 0, 8) - np.clip(np.floor((-y - 6) / 0.3) + 1, 0, 8)) + 0 * x


def add_ground(height: Callable[[Array, Array], Array], name: str = "Ground") -> bpy.types.Object:
    """A grid, with a pair of rows at each multiple of 10 cm so that a step's face is upright."""
    rows = (np.arange(-130, 21)[:, None] / 10 + [-1e-4, 1e-4]).ravel()
    x, y = np.meshgrid(np.linspace(-4, 4, 41), rows)
    grid = np.arange(x.size).reshape(x.shape)
    faces = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], -1).reshape(-1, 4)
    ground = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    ground.data.from_pydata(np.stack([x, y, height(x, y)], -1).reshape(-1, 3).tolist(), [], faces.tolist())
    bpy.context.scene.collection.objects.link(ground)
    return ground
