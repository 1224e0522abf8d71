"""Follow curves with each engine, and take the measures before clean-up and on the baked rig."""

from collections.abc import Callable
from dataclasses import dataclass

import bpy
import numpy as np

from .. import pipeline
from ..inference.matching import search
from ..keyframes.frames import scene_rate
from ..motion import measures
from ..motion.arrays import Array, interpolate, norm
from ..motion.measures import Measures
from ..motion.path import Path
from ..motion.request import Request, no_progress
from ..motion.travel import path_timing
from ..samples import mannequin
from ..scene.following import libraries, paths
from . import courses
from .measure import Track, measured, track


@dataclass(frozen=True, eq=False)
class Course:
    name: str
    points: Array
    speed: float  # m/s, on average while it moves
    stop: float = 0.0  # seconds that it waits half way
    ground: Callable[[Array, Array], Array] | None = None

    @property
    def is_run(self) -> bool:
        return self.speed > 2.5


SHAPES = (
    ("S-curve", courses.s_curve(12), 0.0),
    ("circle", courses.circle(), 0.0),
    ("corner", courses.corner(), 0.0),
    ("stop", courses.straight(12), 1.5),
)
LEVEL = [Course(name, points, speed, stop) for speed in (0.5, 1.2, 1.8) for name, points, stop in SHAPES]
LEVEL += [Course("S-curve", courses.s_curve(25), speed) for speed in (3.0, 4.0)]
UNEVEN = [
    Course("hills", courses.s_curve(12), 1.2, ground=courses.hills),
    Course("stairs", courses.straight(10), 0.7, ground=courses.stairs),
]


@dataclass(frozen=True, eq=False)
class Run:
    course: Course
    track: Track
    measures: Measures
    path_error: float  # cm
    end_error: float  # cm, the worse of start and arrival
    flight: float  # share of the frames with both feet over 3 cm up
    deepest: float  # cm that a sole goes into the ground

    @property
    def good(self) -> bool:
        found = self.measures
        if self.course.ground:  # its lift includes the climb
            return found.hover <= 2 and found.slide <= 4 and 0.1 <= found.jitter <= 0.9
        gait = (
            self.flight > 0.05 and found.slide <= 35 and found.jitter <= 3.5 if self.course.is_run else found.good_walk
        )
        return gait and self.path_error <= 8 and self.end_error <= 20


def follow(rig: bpy.types.Object, course: Course, engine: str, **arguments: object) -> Run:
    """Bake the course, scaled to the rig, and measure the result."""
    scene, space = bpy.context.scene, track(rig, 1, 1).space
    fps = 30 / scene_rate(scene)
    curve = courses.add_curve(space.to_world(np.pad(course.points, ((0, 0), (0, 1))))[:, :2])
    moving, waiting = round(path_timing.lengths_along(course.points)[-1] / course.speed * fps), round(course.stop * fps)
    last = 1 + moving + waiting
    if waiting:
        courses.key_timing(curve, {1: 0, 1 + moving // 2: 50, 1 + moving // 2 + waiting: 50, last: 100})
    ground = ""
    if course.ground:
        mesh = courses.add_ground(course.ground)
        ground, mesh.location, mesh.scale = mesh.name, space.to_world(np.zeros(3)), [space.metre] * 3
    bpy.ops.footfall.follow_path(
        curve=curve.name, frame_start=1, frame_end=last, engine=engine, ground=ground, **arguments
    )
    rig.footfall.path = curve
    result = track(rig, 1, last)
    soles = result.soles.copy()
    if course.ground:
        soles[..., 2] -= course.ground(soles[..., 0], soles[..., 1])
    along = path_timing.lengths_along(course.points)
    dense, hips = interpolate(along, course.points, np.arange(0, along[-1], 0.01)), result.joints[:, 0, :2]
    error = np.mean([norm(dense - point).min() for point in hips])
    ends = norm(hips[[0, -1]] - course.points[[0, -1]]).max()
    lowest = soles[..., 2].min(1)
    return Run(
        course,
        result,
        measures.measure(result.joints, soles),
        100 * error,
        100 * ends,
        float((lowest > 0.03).mean()),
        -100 * lowest.min(),
    )


def _again(rig: bpy.types.Object, run: Run) -> Path:
    """The path of the last bake."""
    guide = paths.Route(rig.footfall.path, "FORWARD", None, True)
    return paths.read(
        guide, bpy.context.scene, run.track.space, np.arange(len(run.track.joints)) + 1.0, {}, (False, False), []
    )


def _before_clean_up(rig: bpy.types.Object, run: Run, engine: str) -> Measures:
    space, database = run.track.space, libraries.default([])(no_progress) if engine == "MATCHING" else None
    raw = pipeline.generate(space.figure, Request.along(_again(rig, run), engine=engine, library=database)).raw
    assert raw is not None
    return measured(raw, space).measures


def _span(values: list[float], digits: int = 1) -> str:
    low, high = f"{min(values):.{digits}f}", f"{max(values):.{digits}f}"
    return low if low == high else f"{low} to {high}"


def _row(label: str, runs: list[Run], raws: list[Measures]) -> str:
    columns = [
        _span([getattr(run.measures, name) for run in runs], digits)
        for name, digits in (("slide", 1), ("hover", 1), ("jitter", 2), ("lift", 0))
    ]
    columns += [f"{max(run.path_error for run in runs):.1f}", f"{max(run.end_error for run in runs):.0f}"]
    before = [
        f"{np.mean([getattr(raw, name) for raw in raws]):.{digits}f}" if raws else ""
        for name, digits in (("slide", 1), ("hover", 1), ("jitter", 2))
    ]
    missed = ", ".join(run.course.name for run in runs if not run.good)
    return "| " + " | ".join([label, *columns, *before, f"all but {missed}" if missed else "all"]) + " |"


def report(engines: list[str]) -> None:
    print(
        "\nAlong curves. A walk's row spans the S-curve, circle, corner and stop; the errors are the worst of them.\n"
    )
    print(
        "| Engine and pace | Slide | Hover | Jitter | Lift | Path error | End error | Raw slide | Raw hover | "
        "Raw jitter | Good |"
    )
    print("|---" * 11 + "|")
    strays = []
    for engine in engines:
        groups = {
            f"{speed} m/s": [each for each in LEVEL if each.speed == speed]
            for speed in sorted({each.speed for each in LEVEL})
        }
        for label, members in (groups | {each.name: [each] for each in UNEVEN}).items():
            runs, raws = [], []
            for course in members:
                bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
                rig = mannequin.add(bpy.context)
                runs.append(follow(rig, course, engine))
                raws += [] if course.ground else [_before_clean_up(rig, runs[-1], engine)]
                if engine == "MATCHING" and not course.ground:
                    strays.append(_beam_and_greedy(_again(rig, runs[-1])))
            print(_row(f"{engine}, {label}", runs, raws), flush=True)
    if strays:
        print("\n| MATCHING's search | Root off the path, uncorrected (cm) | Jumps a second |\n|---|---|---|")
        for label, (miss, jumps) in zip(("Whole path", "Greedy"), np.mean(strays, 0)):
            print(f"| {label} | {miss:.1f} | {jumps:.2f} |")


def _beam_and_greedy(path: Path) -> list[tuple[float, float]]:
    database = libraries.default([])(no_progress)
    found = (search.search(database, path, 0, no_progress, beam) for beam in (search.BEAM, 1))
    return [(100 * float(misses.mean()), 30 * float((np.diff(chosen) != 1).mean())) for chosen, misses in found]
