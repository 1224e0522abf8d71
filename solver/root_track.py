"""Find where a game's root belongs under a solved clip: on the ground, moving only as the feet take the body along."""

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, norm, runs, smooth, smoothstep, widen
from ..motion.body import Body
from ..motion.footprints import Footprint
from ..motion.path import smooth_track
from ..motion.skeleton import Clip
from . import loops

SWAY = 10.0  # frames over which the steps' sway is averaged out
LONGEST_STRIDE = 75  # frames; a straight cycle that is no longer gets a root of constant speed
QUARTER, SNAPPED = np.pi / 2, 0.175  # a turn this near to a number of quarters is made exactly that, in radians
ON_THE_SPOT = 0.3  # metres that the hips may stray
SAME_PLACE, SAME_WAY = 0.08, 0.35  # metres and radians, within which a foot or a body has gone nowhere
STRAIGHT = 0.3  # radians; a body that always faces within this of the rig's front gives a root that never turns
ENDS = ((0, 1), (-1, -2))  # each end's frame, and its neighbour
SIDE_ON = 1.1  # radians that the hips may be turned while the head looks to the front


def find(clip: Clip, footprints: list[Footprint], body: Body, facing: float, loop: bool, is_led: bool) -> Array:
    """(frames, 4): the place on the ground, and the turn from the rig's own heading, which is `facing`.

    A body that `is_led` by a path turns with that, wherever it looks.
    """
    exact, time = _of_hips(clip, body), np.arange(len(clip))
    planted = np.zeros((len(clip), len(body.legs)), bool)
    for each in footprints:
        planted[each.start : each.stop, each.foot] = True
    stepping = _steps(clip, body, planted)
    if not stepping.any():
        course = np.tile(exact[0], (len(clip), 1))
    elif loop:
        course = _of_cycle(clip, body, exact, stepping)
    else:
        first, last = (
            bool(planted[end].all() and norm(exact[end, :2] - exact[inner, :2]) < 0.012) for end, inner in ENDS
        )
        course = _with_the_steps(smooth_track(exact, SWAY), exact, stepping, first, last)
    travels = np.ptp(course[:, :2], axis=0).max() > ON_THE_SPOT
    if not travels and norm(course[-1, :2] - course[0, :2]) < (1e-4 if loop else SAME_PLACE):
        course[:, :2] = course[0, :2]
    heights = np.zeros(len(clip))
    if plants := sorted(((each.start + each.stop) / 2, each.place[2]) for each in footprints):
        heights = smooth(np.interp(time, *np.array(plants).T), SWAY)
    if loop:
        heights = heights[0] + (clip.root[-1, 2] - clip.root[0, 2]) * time / time[-1]
    turns = _turns(course[:, 2], facing, travels, loop)
    if not is_led and not (loop and abs(turns[-1] - turns[0]) > 1e-4) and np.abs(turns).max() < SIDE_ON:
        looks = quat.wrap(quat.heading(clip.poses.rotations[:, body.joint("HEAD")]) - facing)
        turns *= np.abs(smooth(looks, SWAY)).max() > STRAIGHT
    return np.column_stack([course[:, :2], heights, turns])


def _of_hips(clip: Clip, body: Body) -> Array:
    return np.column_stack([clip.root[:, :2], np.unwrap(body.heading(clip.poses))])


def _steps(clip: Clip, body: Body, planted: Array) -> Array:
    """Flags for the frames of the swings that take the body somewhere.

    A tap, a kick, and a lunge from a foot that stays put do not.
    """
    poses, stepping = clip.poses, np.zeros(len(clip), bool)
    if not planted.any():
        return np.full(len(clip), len(clip) > 1)

    def goes_somewhere(foot: int, start: int, stop: int) -> bool:
        ends, ankle = [max(start - 1, 0), min(stop, len(clip) - 1)], body.legs[foot].end
        turn = quat.wrap(np.diff(quat.heading(poses.rotations[ends, ankle])))[0]
        return bool(norm(np.diff(poses.positions[ends, ankle], axis=0))[0] > SAME_PLACE or abs(turn) > SAME_WAY)

    swings = sorted((*span, foot) for foot, own in enumerate(planted.T) for span in runs(~own))
    by_foot: list[list[tuple[int, int, int]]] = []  # the swings that one foot makes before another moves
    for swing in (each for each in swings if goes_somewhere(each[2], *each[:2])):
        if not by_foot or by_foot[-1][0][2] != swing[2]:
            by_foot.append([])
        by_foot[-1].append(swing)
    for own in by_foot if len(by_foot) > 1 else ():
        if goes_somewhere(own[0][2], own[0][0], own[-1][1]):
            for start, stop, _ in own:
                stepping[start:stop] = True
    return stepping


def _shares(stepping: Array) -> Array:
    return np.minimum(2 * smooth(widen(stepping, 8) * 1.0, 3.0), 1)


def _paced(course: Array, share: Array, start: Array, end: Array) -> Array:
    """The course from `start` to `end`, with each frame's move scaled by its `share`."""
    shares = (share[1:] + share[:-1])[:, None] / 2
    moves = np.diff(course, axis=0) * shares
    moves += (end - start - moves.sum(0)) * shares / max(shares.sum(), 1e-9)
    return start + np.vstack([np.zeros(3), np.cumsum(moves, 0)])


def _with_the_steps(course: Array, exact: Array, stepping: Array, first: bool, last: bool) -> Array:
    """The smoothed course, kept still between steps. On an end where the body stands, it is at rest under the hips."""
    time = np.arange(len(course))
    share = _shares(stepping) * (smoothstep(time / 8) if first else 1) * (smoothstep(time[::-1] / 8) if last else 1)
    return _paced(course, share, exact[0] if first else course[0], exact[-1] if last else course[-1])


def _of_cycle(clip: Clip, body: Body, exact: Array, stepping: Array) -> Array:
    if len(clip) <= LONGEST_STRIDE and abs(exact[-1, 2] - exact[0, 2]) < 1e-3:
        line = np.linspace(exact[0], exact[-1], len(clip))
        return line + (exact - line)[:-1].mean(0)
    inside, rows = slice(loops.PAD, -loops.PAD), np.arange(-loops.PAD, len(clip) + loops.PAD)
    course = smooth(_of_hips(loops.tiled(clip, loops.cycle_of(clip, body)), body), SWAY)[inside]
    return _paced(course, _shares(stepping[rows % (len(clip) - 1)])[inside], course[0], course[-1])


def _turns(headings: Array, facing: float, travels: bool, loop: bool) -> Array:
    """The root's turn. All of it is exactly a number of quarters, where the body's is near that."""
    turns = headings - headings[0]
    if not loop and abs(turns[-1]) > 1 and abs(off := turns[-1] - np.round(turns[-1] / QUARTER) * QUARTER) < SNAPPED:
        turns *= 1 - off / turns[-1]
    # A body that stays on the spot may stand side-on, which is no turn.
    turns += quat.wrap(headings[0] - facing) * travels
    return turns * (np.abs(turns).max() > STRAIGHT or (loop and abs(turns[-1] - turns[0]) > 1e-4))
