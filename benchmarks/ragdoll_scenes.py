"""The scenes that the ragdoll is measured and tested in. Sizes are for the standard leg, and times are seconds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bmesh
import bpy
import numpy as np

from ..keyframes import fcurves, records
from ..keyframes.frames import scene_rate
from ..motion import measures
from ..motion.arrays import Array, norm
from ..motion.measures import Measures
from . import courses
from .measure import Track, track

COLLECTION = "Colliders"


class Set:
    """A rig that walks along -Y from where it stands, and the things round it."""

    def __init__(self, rig: bpy.types.Object, seconds: float) -> None:
        self.rig, self.space, self.last = rig, track(rig, 1, 1).space, self.frame(seconds)
        self.collection = bpy.data.collections.new(COLLECTION)
        bpy.context.scene.collection.children.link(self.collection)
        self.heights: Callable[[Array, Array], Array] = lambda x, y: 0 * x

    @staticmethod
    def frame(seconds: float) -> int:
        return 1 + round(seconds * 30 / scene_rate(bpy.context.scene))

    def walk(self, points: Array, **arguments: Any) -> None:
        curve = courses.add_curve(self.space.to_world(np.pad(points, ((0, 0), (0, 1))))[:, :2])
        bpy.ops.footfall.follow_path(curve=curve.name, frame_start=1, frame_end=self.last, **arguments)

    def box(self, name: str, place: Any, size: Any) -> bpy.types.Object:
        obj, solid = bpy.data.objects.new(name, bpy.data.meshes.new(name)), bmesh.new()
        bmesh.ops.create_cube(solid, size=1)
        solid.to_mesh(obj.data)
        solid.free()
        obj.location, obj.scale = self.space.to_world(np.array(place)), np.array(size) * self.space.metre
        self.collection.objects.link(obj)
        return obj

    def move(self, obj: bpy.types.Object, places: dict[float, Any]) -> None:
        for seconds, place in places.items():
            obj.location = self.space.to_world(np.array(place))
            obj.keyframe_insert("location", frame=self.frame(seconds))
        for curve in fcurves.fcurves(obj).values():
            for key in curve.keyframe_points:
                key.interpolation = "LINEAR"

    def ground(self, heights: Callable[[Array, Array], Array], name: str) -> bpy.types.Object:
        obj, self.heights = courses.add_ground(heights, name), heights
        obj.location, obj.scale = self.space.to_world(np.zeros(3)), [self.space.metre] * 3
        self.collection.objects.link(obj)
        return obj

    def chest(self, seconds: float) -> Array:
        clip = track(self.rig, self.frame(seconds), self.frame(seconds)).clip
        return clip.poses.positions[0, self.space.figure.spine[0][0]] + [0, 0, 0.35]

    def throw(self, seconds: float, mass: float, velocity: tuple[float, float]) -> bpy.types.Object:
        """A crate that reaches the chest at that time, after a third of a second in the air."""
        flight = np.array([*velocity, 9.81 / 6])
        crate = self.box("Crate", self.chest(seconds) - flight * [1, 1, 0] / 3, [0.4] * 3)
        own = crate.footfall_ragdoll
        own.thrown, own.mass, own.release, own.velocity = (
            True,
            mass,
            self.frame(seconds - 1 / 3),
            flight * self.space.metre,
        )
        return crate


def walk(rig: bpy.types.Object) -> Set:
    scene = Set(rig, 8)
    scene.walk(courses.s_curve(9))
    return scene


def _straight(rig: bpy.types.Object, seconds: float) -> Set:
    scene = Set(rig, seconds)
    scene.walk(courses.straight(1.1 * seconds))
    return scene


def shove(rig: bpy.types.Object) -> Set:
    """A keyed ram comes from the side at 1.5 m/s, and goes 15 cm into where the body would be."""
    scene = _straight(rig, 8)
    chest, aside = scene.chest(2.5), np.array([1.0, 0, 0])
    ram = scene.box("Ram", chest, (0.3, 0.7, 0.25))
    scene.move(ram, {2.0: chest + 0.97 * aside, 2.5: chest + 0.22 * aside, 3.0: chest + 0.97 * aside})
    return scene


def light_crate(rig: bpy.types.Object) -> Set:
    scene = _straight(rig, 8)
    scene.throw(2.5, 8, (-3.0, 4.0))
    return scene


def heavy_crate(rig: bpy.types.Object, velocity: tuple[float, float] = (-2.0, 7.0)) -> Set:
    scene = _straight(rig, 14)
    scene.throw(2.5, 40, velocity)
    return scene


def wall(rig: bpy.types.Object) -> Set:
    scene = _straight(rig, 7)
    scene.box("Wall", (0, -3.1, 1.25), (4, 0.2, 2.5))
    return scene


def stairs(rig: bpy.types.Object) -> Set:
    scene = Set(rig, 14)
    scene.walk(courses.straight(10), ground=scene.ground(courses.stairs, "Stairs").name)
    return scene


def hills(rig: bpy.types.Object) -> Set:
    scene = Set(rig, 10)
    scene.walk(courses.s_curve(12), ground=scene.ground(courses.hills, "Hills").name)
    return scene


def _hills_then_stairs(x: Array, y: Array) -> Array:
    humps = 0.25 * np.sin(y * np.pi / 3) ** 2 * (1 + 0.3 * np.sin(x)) * (-6 < y) * (y < 0)
    return humps + 0.16 * np.clip(np.floor((-y - 6.9) / 0.3) + 1, 0, 6)


def chase(rig: bpy.types.Object, hit: float = 4.3) -> Set:
    """A run over one mesh of hills and stairs, and a heavy crate that meets it beyond them."""
    scene = Set(rig, 5.5)
    scene.walk(courses.straight(12.2), ground=scene.ground(_hills_then_stairs, "Ground").name)
    scene.throw(hit, 40, (-1.0, 6.0))
    scene.last = scene.frame(16)
    return scene


@dataclass(frozen=True, eq=False)
class Outcome:
    source: Track
    baked: Track
    soles: Array  # over the ground
    arguments: dict[str, Any]  # from the bake's record

    @property
    def errors(self) -> Array:
        """On each frame, the joints' mean distance from the source, in cm."""
        return 100 * norm(self.baked.joints - self.source.joints).mean(1)

    @property
    def measures(self) -> Measures:
        return measures.measure(self.baked.joints, self.soles)

    @property
    def sunk(self) -> float:
        return max(-100 * float(self.soles[..., 2].min()), 0.0)

    @property
    def jolts(self) -> Array:
        """On each frame, the largest change of a joint's velocity, in cm a frame."""
        return np.pad(100 * norm(np.diff(self.baked.joints, 2, axis=0)).max(1), 1)

    @property
    def rising_jolt(self) -> float:
        """The largest from a second after the first fall until half a second after the body is up again."""
        fell, rose = (self.arguments["events"][self.events.index(kind)]["frame"] for kind in ("fell", "rose"))
        rate = scene_rate(bpy.context.scene)
        return float(self.jolts[round(fell * rate) + 30 : round(rose * rate) + 15].max())

    @property
    def events(self) -> list[str]:
        return [each["kind"] for each in self.arguments["events"]]


def simulate(scene: Set, **arguments: Any) -> Outcome:
    source = track(scene.rig, 1, scene.last)
    bpy.ops.footfall.ragdoll(frame_start=1, frame_end=scene.last, colliders=scene.collection.name, **arguments)
    baked = track(scene.rig, 1, scene.last)
    soles = baked.soles.copy()
    soles[..., 2] -= scene.heights(soles[..., 0], soles[..., 1])
    return Outcome(source, baked, soles, records.load(scene.rig.animation_data.action).bakes[-1].arguments)
