"""The MATCHING engine. The whole path is known, so it searches chains of matches over all of it, as a beam."""

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, dot, norm
from ...motion.path import Path, turned
from ...motion.request import Progress, Request
from ...motion.skeleton import FPS, Clip
from ...motion.travel import rootspace
from . import features, playback
from .database import Database
from .features import COURSE, POSE

STEP = 6  # frames between choices
BEAM = 48
SHORTLIST = 1500  # frames whose course is near enough the path's to be worth a closer look
JUMPS = 6  # tried from each state
JUMP_COST = 1.5
TOLL = 3.0  # the most that a seed adds to a jump's cost
POSE_COST = 2.0
MISS_COST = 150.0  # for each square metre from the path
TURN_COST = 8.0  # for each square radian


def search(database: Database, path: Path, seed: int, progress: Progress, beam: int = BEAM) -> tuple[Array, Array]:
    """The library's frame for each frame of the path, and how far the root was from the path at each choice.

    A beam of one is the usual greedy search.
    """
    table, scales, running = database.features, database.scales[COURSE], rootspace.should_run(path)
    usable = np.flatnonzero(database.remaining >= 2 * STEP)
    courses = np.ascontiguousarray(table[usable, COURSE])
    # A seeded toll on jumping into each stretch of the library gives another take.
    tolls = np.repeat(np.random.default_rng(seed).random(len(table) // FPS + 1), FPS) * TOLL * (seed > 0)
    bias = dot(courses, courses)
    state, cost = np.array([-1]), np.zeros(1)
    points, headings = path.points[:1], path.headings[:1]
    trail = []
    for frame in range(0, len(path), STEP):
        progress(frame / len(path))
        here = np.array(frame)
        ideal = (
            features.course(path, here, path.points[frame], np.array(path.headings[frame]), running) * scales
        ).astype(np.float32)
        nearness = bias - 2 * courses @ ideal
        shortlist = usable[np.argpartition(nearness, min(SHORTLIST, len(usable) - 1))[:SHORTLIST]]

        wanted = features.course(path, here, points, headings, running) * scales
        strays = _distances(wanted, table[shortlist, COURSE])
        jumps = strays + tolls[shortlist]
        jumps += (POSE_COST * _distances(table[state, POSE], table[shortlist, POSE]) + JUMP_COST) * (frame > 0)
        jumps[np.abs(shortlist - state[:, None]) < 2 * STEP * (frame > 0)] += 50  # a hop within a stride only stutters
        count = min(JUMPS if frame else 4 * beam, len(shortlist) - 1)
        best = np.argpartition(jumps, count, axis=1)[:, :count]
        onward = norm(wanted - table[state, COURSE]) ** 2 + np.where(
            (database.remaining[state] >= STEP) & (frame > 0), 0, np.inf
        )
        starts = np.column_stack([state, shortlist[best]]).ravel()
        totals = (cost[:, None] + np.column_stack([onward, np.take_along_axis(jumps, best, 1)])).ravel()
        parents = np.repeat(np.arange(len(state)), count + 1)
        alive = np.isfinite(totals)
        starts, totals, parents = starts[alive], totals[alive], parents[alive]

        goal = path[np.array(min(frame + STEP, len(path) - 1))]
        change = database.roots[starts + STEP] - database.roots[starts]
        travel = np.column_stack([turned(change[:, :2], -database.roots[starts, 2]), change[:, 2]])
        points, headings = playback.advance(points[parents], headings[parents], travel)
        misses = norm(points - goal.points)
        totals = totals + MISS_COST * misses**2 + TURN_COST * quat.wrap(headings - goal.headings) ** 2
        order = np.argsort(totals, kind="stable")
        # Of states at much the same place in the library, only the cheapest is worth a place in the beam.
        kept = order[np.sort(np.unique(starts[order] // 2, return_index=True)[1])[:beam]]
        points, headings = playback.pulled(points[kept], headings[kept], travel[kept], goal)
        lost = np.maximum(norm(points - goal.points) / 0.4, 1)[:, None]  # the library has nothing that keeps up
        points, state, cost = goal.points + (points - goal.points) / lost, starts[kept] + STEP, totals[kept]
        trail.append((starts[kept], parents[kept], misses[kept]))

    chosen, strayed, at = [], [], 0
    for starts, parents, misses in reversed(trail):
        chosen.append(starts[at])
        strayed.append(misses[at])
        at = parents[at]
    return (np.array(chosen[::-1])[:, None] + np.arange(STEP)).ravel()[: len(path)], np.array(strayed[::-1])


def _distances(a: Array, b: Array) -> Array:
    return dot(a, a)[:, None] + dot(b, b) - 2 * a.astype(np.float32) @ b.T


def generate(request: Request, database: Database, progress: Progress, beam: int = BEAM) -> Clip:
    assert request.path is not None
    chosen, _ = search(database, request.path, request.seed, progress, beam)
    jumps = np.flatnonzero(np.diff(chosen) != 1) + 1
    return playback.play(playback.inertialize(database.frames[chosen].astype(np.float32), jumps), request.path)
