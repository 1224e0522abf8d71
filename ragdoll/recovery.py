"""What the body tries to do when it cannot follow its source: brace, get up, halt, and find its way back.

Clips here are on the rig's figure.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path as FilePath

import numpy as np

from ..motion import quat, stances
from ..motion.arrays import Array, Z, interpolate, norm, smooth, smoothstep
from ..motion.path import Path, heading_of, smooth_track, traced
from ..motion.request import Keys
from ..motion.skeleton import FPS, Clip
from ..motion.stances import Stance
from ..motion.travel import path_timing
from ..planning.walking import routes
from ..retarget.figure import Figure
from ..retarget.transfer import MODEL_FIGURE, transfer
from . import detours, getup
from .simulator.colliders import ANIMATED
from .simulator.world import World

# Cleaned motion through keys, along a path if there is one, on the ground of a world.
Generate = Callable[[Keys, Path | None, World], Clip]

BRACED = Stance(sink=0.25, lean=22, feet_ahead=(0.14, -0.04), arms_forward=(75, 60), arms_out=(25, 35), elbows=(40, 55))
STARTLED = Stance(arms_forward=(35, 25), arms_out=(40, 48), elbows=(50, 40))
RELAXED = Stance(sink=0.12, lean=10, feet_ahead=(0.1, 0.0), arms_forward=(5, 10), arms_out=(25, 20), elbows=(25, 35))
GATHERING = 20  # frames in which a fallen body comes into a get-up's first pose
HALTING = 24
RECOIL = 0.2  # metres that a blocked body steps back
CONTEXT = 4  # frames of the source that a way back must arrive at
LONGEST_CHASE = 4 * FPS  # to catch the source up; after that the body goes on behind it
SIDESTEP = 1.2  # metres that it goes without turning to face the way
TURNING = 3.0  # radians a second
STRIDE = 0.2  # between the places where a way is tested for obstacles
SOFT = 0.04  # how far into the ground a get-up may be drawn, so that the body leans on it
KNEE, ANKLE = 0.42, 0.1  # what is lower than the knee is stepped on or tripped over, and blocks nothing


@dataclass(frozen=True, eq=False)
class Plan:
    clip: Clip
    origins: Array  # the source's frame for each of its own, or -1 where it is made up

    @classmethod
    def made_up(cls, clip: Clip) -> "Plan":
        return cls(clip, np.full(len(clip), -1))


def end_to_end(*clips: Clip) -> Clip:
    rotations, root = (np.concatenate([getattr(clip, name) for clip in clips]) for name in ("rotations", "root"))
    return Clip(clips[0].skeleton, rotations, root)


def heading(pose: Clip) -> float:
    return float(quat.heading(pose.rotations[0, 0]))


def eased(start: Clip, clip: Clip, frames: int) -> Clip:
    """The clip, setting out from the one pose in `start`."""
    share = smoothstep(np.arange(len(clip)) / frames)[:, None]
    root = start.root + share * (clip.root - start.root)
    return Clip(clip.skeleton, quat.slerp(start.rotations, clip.rotations, share), root)


class Planner:
    def __init__(
        self, figure: Figure, source: Clip, world: World, pack: FilePath, generate: Generate, seed: int
    ) -> None:
        self.figure, self.source, self.world, self.pack, self._generate = figure, source, world, pack, generate
        self._random = np.random.default_rng(seed)
        self.track = traced(source, 5.0)
        self.along = path_timing.lengths_along(self.track.points)
        self.tripped_by: list[int | None] = []

    def _through(self, frames: Array, poses: Clip, path: Path | None = None) -> Clip:
        known = np.ones((len(frames), len(self.figure.skeleton) + 1), bool)
        return self._generate(Keys(frames, poses, known), path, self.world)

    def _level(self, pose: Clip) -> float:
        """The ground's height under a pose."""
        soles = self.figure.body.soles(pose.poses)[0].reshape(-1, 3)
        return float(np.median(self.world.ground(soles, ANIMATED)))

    def _posed(self, stance: Stance, like: Clip, point: Array) -> Clip:
        pose = transfer(stances.pose([stance]), MODEL_FIGURE, self.figure)
        level = self.world.ground(np.append(point, self._level(like)), ANIMATED)
        return pose.moved(quat.yaw(heading(like)), np.append(point, level))

    def slump(self, pose: Clip, braced: bool) -> Plan:
        """Only its joint angles matter, as nothing holds a falling body up."""
        goal = self._posed(BRACED if braced else RELAXED, pose, pose.root[0, :2])
        return Plan.made_up(eased(pose, goal[np.zeros(9, int)], 8))

    def get_up(self, fallen: Clip) -> Plan:
        clip = getup.matched(self.pack, transfer(fallen, self.figure, MODEL_FIGURE), self._random)
        clip = clip[np.maximum(np.arange(len(clip) + GATHERING // 2) - GATHERING // 2, 0)]
        # It lies on what is under its hips, and ends on what is under its feet.
        ends = np.array([fallen.root[0], np.append(clip.root[-1, :2], fallen.root[0, 2])])
        levels = self.world.ground(ends, ANIMATED)
        levels = interpolate(np.array([0, len(clip) * 0.7]), levels, np.arange(len(clip)), ease=True)
        clip = transfer(replace(clip, root=clip.root + levels[:, None] * Z), MODEL_FIGURE, self.figure)
        # A large head or belly holds the body higher than the performer lay.
        clip = replace(
            clip,
            root=clip.root
            + smooth(np.maximum(levels - self.figure.body.lowest(clip.poses) - SOFT, 0), 3.0)[:, None] * Z,
        )
        last = clip[-1:]
        standing = self._posed(stances.stand(), last, self.figure.body.soles(last.poses)[0, :, 0, :2].mean(0))
        frames = int(12 + 28 * np.clip(standing.root[0, 2] - last.root[0, 2], 0, 0.6))
        rising = self._through(np.array([0, 1, 2, 2 + frames]), end_to_end(clip[-3:], standing))
        return Plan.made_up(eased(fallen, end_to_end(clip[:-3], rising), GATHERING))

    def halt(self, pose: Clip, away: Array) -> Plan:
        standing = self._posed(stances.stand(), pose, pose.root[0, :2] + RECOIL * away[:2])
        return Plan.made_up(self._through(np.array([0, HALTING]), end_to_end(pose, standing)))

    def blocker(self, start: Array, end: Array) -> int | None:
        """What stands between two places of the hips, at the height of the knees, hips or chest.

        A lower thing counts too once the body has fallen over it twice, or it would do so for ever.
        """
        level = float(self.world.ground(start - KNEE * Z))
        tall = start[2] - level
        way = np.linspace(start, end, 2 + int(norm(end - start) / STRIDE)) - tall * Z
        for here, ahead in zip(way, way[1:]):
            lift = max(level - here[2], 0.0)  # the way goes over stairs and hills, and not through them
            heights = (ANKLE, KNEE, tall, tall + KNEE)
            low, *found = (self.world.obstacle(here + (lift + up) * Z, ahead + (lift + up) * Z) for up in heights)
            for each in found + [low] * (self.tripped_by.count(low) > 1):
                if each is not None and each >= 0:
                    return each
            level = float(self.world.ground(np.append(ahead[:2], here[2] + lift)))
        return None

    def way_back(self, frame: int, pose: Clip, speed: float, left_at: int, is_caught: bool) -> Plan | None:
        """From a pose on `frame` to the source, last followed on its frame `left_at`. None if the way is barred.

        A body that `is_caught` on something steps clear of it first.
        """
        points, here, last = self.track.points, pose.root[0], len(self.source) - 1
        nearest = left_at + int(np.argmin(norm(points[left_at : frame + 1] - here[:2])))
        onward = max(0.8, 1.5 * float(norm(points[nearest] - here[:2])))
        entry = max(min(int(np.searchsorted(self.along, self.along[nearest] + onward)), last), nearest)
        start, is_barred = here[None, :2], self.blocker(here, self.source.root[min(entry, frame + FPS)]) is not None
        is_back = norm(points[frame] - here[:2]) < 1.5 and self.blocker(here, self.source.root[frame]) is None
        if is_barred and is_back:  # the source has come back to this side
            entry = frame
        elif is_barred or is_caught:
            place = np.append(here[:2], self._level(pose))
            if found := detours.way_round(self.figure.body, self.world, frame, place, points[nearest : frame + 1]):
                start, entry = found[0], nearest + found[1]
            elif is_barred:
                return None

        def route(goal: int) -> Array:
            return np.vstack([start, points[min(entry, goal) : goal + 1]])

        def needed(goal: int, haste: float) -> int:
            usual = float(self.track.speeds[min(entry, goal) : goal + 1].mean())
            pace = max(min(haste * usual, 1.9), usual, 0.8)
            return int((path_timing.lengths_along(route(goal))[-1] / pace + 0.5 + self._pivot(pose, route(goal))) * FPS)

        chases = (each for each in range(FPS, LONGEST_CHASE, 5) if frame + each < last)
        frames = next((each for each in chases if needed(frame + each, 1.35) <= each), None)
        goal = min(entry, frame) if frames is None else frame + frames
        frames = frames or max(needed(goal, 1.0), FPS)
        arrival = self.source[np.minimum(goal + np.arange(CONTEXT), last)]
        path = self._path(pose, route(goal), frames, speed, goal, arrival)
        clip = self._through(np.array([0, *frames + np.arange(CONTEXT)]), end_to_end(pose, arrival), path)
        origins = np.concatenate([np.full(frames, -1), np.arange(goal, last + 1)])
        return Plan(end_to_end(clip[:frames], self.source[goal:]), origins)

    @staticmethod
    def _pivot(pose: Clip, route: Array) -> float:
        """Seconds spent turning on the spot before setting off. A short way is sidestepped."""
        along = path_timing.lengths_along(route)
        if along[-1] < SIDESTEP:
            return 0.0
        x, y = interpolate(along, route, np.array([0.5]))[0] - route[0]
        return max(abs(float(quat.wrap(np.arctan2(x, -y) - heading(pose)))) - 0.7, 0) / TURNING

    def _path(self, pose: Clip, route: Array, frames: int, speed: float, goal: int, arrival: Clip) -> Path:
        along, pivot, final = (
            path_timing.lengths_along(route),
            self._pivot(pose, route) * FPS,
            self.track.headings[goal],
        )
        last_leg = route[-1] - interpolate(along, route, along[-1:] - 0.3)[0]
        turn = abs(float(quat.wrap(final - heading_of(last_leg))))
        start = routes.End(heading(pose), 16, (0, pivot + 14), speed * (not pivot) / FPS, pivot)
        end = routes.End(final, 16, (0, min(12 + turn / TURNING * FPS, frames)), self.track.speeds[goal] / FPS)
        built = routes.build(route, frames + 1, start, end, along[-1] >= SIDESTEP)
        points, headings = smooth_track(built.points, 3.0), built.headings

        levels = [self._level(pose)]
        points = np.vstack([points, points[-1] + arrival.root[1:, :2] - arrival.root[0, :2]])
        for point in points:
            levels.append(float(self.world.ground(np.append(point, levels[-1]))))
        return Path(points, smooth(np.pad(headings, (0, CONTEXT - 1), "edge"), 1.5), np.array(levels[1:]))
