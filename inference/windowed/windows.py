"""Fill a Request window by window. Each window starts with the last few frames of the one before."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Z, norm
from ...motion.body import HUMAN
from ...motion.path import Path
from ...motion.request import OPEN, Keys, Progress, Request
from ...motion.skeleton import Clip
from ...planning import gaps as gap_rules
from ...planning.gaps import LONGEST, Gap
from ...planning.walking import halts, short_steps, steps
from .. import slope
from .corrections import polish
from .impacts import at_speed
from .inputs import FEET, INPUTS, LABELS, WINDOW

CONTEXT = 8
LEVEL = 0.02  # metres of rise in a window, under which the networks are told nothing of the ground
SHARP_TURN = 0.075  # radians a frame
LAST_STRETCH = 36  # frames of a planned walk that are made with its end in view
BETWEEN_STANDS = 50  # frames at most, in a halt on a path
ADVANCE = 88  # frames kept from a window that ends on no key; the rest is only its look ahead


@dataclass(frozen=True, eq=False)
class Window:
    inputs: dict[str, Array]  # as in the layout, for its frames only
    gaps: list[Gap]  # end to end, counted from its start
    certain: Array  # (frames, feet), as `certain_steps` gives
    random: np.random.Generator

    def padded(self) -> dict[str, Array]:
        """The inputs as a network takes them, with the root lifted onto the ground."""
        padded = {name: np.zeros((1, WINDOW, *shape), np.float32) for name, shape in INPUTS.items()}
        padded["rotations"][..., 0] = 1
        for name, values in self.inputs.items():
            padded[name][0, : len(values)] = values
        padded["root"][..., 2] += padded["ground"]
        return padded

    def levelled(self, root: Array) -> Array:
        """A network's root positions, over a level floor again."""
        return root - self.inputs["ground"][:, None] * Z


# Gives each joint's world axes, the root's position and the contacts, for the window's frames or more.
Filler = Callable[[Window], tuple[Array, Array, Array]]


def fill(request: Request, filler: Filler, progress: Progress) -> Clip:
    """The request's motion. It is planned on the level, and only the networks see the ground's rise."""
    rise, request = slope.rise_of(request), slope.levelled(request)
    if request.path is None:
        assert request.keys is not None
        keys = gap_rules.with_waits(request.keys, request.walks)
    else:
        keys = halts.with_stands(request.keys, request.path, BETWEEN_STANDS)
    gaps = gap_rules.find(keys, request.path, request.walks)
    line = _timeline(request, keys, gaps)
    line["ground"] = rise
    certain = gap_rules.certain_steps(keys, gaps, request.length, request.path)
    # The step planner takes too few steps for a sharp turn, and the feet cross.
    counted = (line["path_given"] > 0) & request.is_dialled("stride")
    for gap in (each for each in gaps if each.routed and request.path is None):
        counted[gap.start : gap.end + 1] |= np.abs(np.diff(line["path"][gap.start : gap.end + 1, 2])).max() > SHARP_TURN
    if request.path is not None:
        counted |= halts.turning_on_the_spot(request.path)
    if counted.any():
        way = Path(line["path"][:, :2], line["path"][:, 2], rise)
        strides = steps.of_stride(way, counted, request.dial("stride"), keys, request.seed % 2)
        certain = np.where(strides == OPEN, certain, strides)
    if request.steps is not None:
        certain = np.where(request.steps == OPEN, certain, request.steps)
    moves = short_steps.find(keys, gaps, request.steps, request.seed)
    if request.path is not None:  # on a path, only those inside a halt are short moves
        moves = [each for each in moves if request.path.speeds[each.frames].max() < halts.SLOWEST]
    contacts = np.zeros((request.length, FEET, 2))
    done = 0
    while done < request.length - 1:
        progress(done / request.length)
        start = max(done - CONTEXT, 0)
        end, keep = _extent(line, gaps, start, done)
        axes, root, touching = filler(_window(line, gaps, certain, request.seed, start, done, end))
        inside = [move for move in moves if done <= move.frames.start and move.frames.stop <= keep + 1]
        if botched := [move for move in inside if not move.is_stepped(touching[move.frames.start - start :])]:
            for move in botched:
                certain[move.frames] = move.steps
                _put(line, move.strides())
                line["style"][move.frames, LABELS.index("neutral")] = move.walked
            axes, root, touching = filler(_window(line, gaps, certain, request.seed, start, done, end))
        fresh = slice(done + (done > 0) - start, keep + 1 - start)
        frames = slice(start + fresh.start, keep + 1)
        contacts[frames] = touching[fresh]
        certain[frames] = contacts[frames].max(-1) > 0.5
        line["rotations"][frames] = HUMAN.skeleton.to_local(
            quat.from_matrix(axes[fresh].swapaxes(-1, -2).astype(float))
        )
        line["root"][frames], line["known"][frames] = root[fresh], 1
        done = keep
    clip = Clip(HUMAN.skeleton, line["rotations"], line["root"], contacts)
    clip = at_speed(polish(clip, keys, gaps, request.path), keys.frames, request.impacts)
    return slope.raised(clip, rise)


def _timeline(request: Request, keys: Keys, gaps: list[Gap]) -> dict[str, Array]:
    """Every input of the networks, over the whole request. Routed gaps get their route and speeds."""
    line = {name: np.zeros((request.length, *shape)) for name, shape in INPUTS.items()}
    if request.path is not None:
        line["path"], line["path_given"][:] = np.column_stack([request.path.points, request.path.headings]), 1
    line["valid"][:] = line["rotations"][..., 0] = 1
    _put(line, keys)
    for number, gap in enumerate(gaps):
        frames = slice(gap.start, gap.end + 1)
        if gap.routed and request.path is None:
            line["path"][frames], line["path_given"][frames] = gap_rules.route(keys, gap), 1
            gaps[number] = replace(gap, speeds=norm(np.diff(line["path"][frames, :2], axis=0)), is_timed=True)
        # Left to itself over a long way, the network would pick any of the corpus's odd walks.
        if gap_rules.is_plain_walk(gap, keys):
            line["style"][frames, LABELS.index("neutral")] = 1
    return line


def _put(line: dict[str, Array], keys: Keys) -> None:
    line["rotations"][keys.frames], line["root"][keys.frames] = keys.poses.rotations, keys.poses.root
    line["known"][keys.frames] = keys.known


def _window(
    line: dict[str, Array], gaps: list[Gap], certain: Array, seed: int, start: int, done: int, end: int
) -> Window:
    inputs = {name: values[start : end + 1].copy() for name, values in line.items()}
    if not line["path_given"][done : end + 1].all():
        inputs["path_given"][:] = 0
    else:
        inputs["path_given"][:] = 1
        _extend_path(inputs["path"], line["path_given"][start : end + 1])
    inputs["ground_given"][:] = np.ptp(inputs["ground"]) > LEVEL
    local = _window_gaps(gaps, start, done, end)
    return Window(inputs, local, certain[start : end + 1], np.random.default_rng([seed, done]))


def _extent(line: dict[str, Array], gaps: list[Gap], start: int, done: int) -> tuple[int, int]:
    """The window's last frame, and the last of its frames to keep."""
    ahead = [gap for gap in gaps if gap.end > done]
    if ahead[0].walk is not None and ahead[0].end - done > LAST_STRETCH + 12:
        # With the next key in view, the network would cut across to it.
        return min(ahead[0].end - 1, start + WINDOW - 1), min(ahead[0].end - LAST_STRETCH, done + ADVANCE)
    if ahead[0].routed:
        if ahead[0].end < start + WINDOW:
            return ahead[0].end, ahead[0].end
        return start + WINDOW - 1, done + ADVANCE
    ends = []
    for gap in ahead:
        if gap.end >= start + WINDOW or gap.routed:
            break
        ends.append(gap.end)
    # The last gap is filled better once the key after it is in view, so it waits for the next window.
    waits = (
        len(ends) > 1
        and len(ends) < len(ahead)
        and not ahead[len(ends)].routed
        and ahead[len(ends)].end - ends[-2] < LONGEST
    )
    return ends[-1], ends[-2] if waits else ends[-1]


def _extend_path(path: Array, given: Array) -> None:
    """Carry a route back, in a straight line, over the context that comes before it."""
    first = int(np.argmax(given))
    path[:first] = path[first] + np.arange(-first, 0)[:, None] * (path[first + 1] - path[first])


def _window_gaps(gaps: list[Gap], start: int, done: int, end: int) -> list[Gap]:
    """The gaps as the window sees them: counted from its start, cut to it, and led by its context."""
    local = [Gap(0, done - start, False, np.zeros(done - start), np.zeros(FEET), 0.0, 0, True)] if done > start else []
    for gap in gaps:
        if gap.end > done and gap.start < end:
            first, last = max(gap.start, done), min(gap.end, end)
            share = (last - first) / (gap.end - gap.start)
            local.append(
                replace(
                    gap,
                    start=first - start,
                    end=last - start,
                    speeds=gap.speeds[first - gap.start : last - gap.start],
                    strides=gap.strides * share,
                    turn=gap.turn * (share == 1),
                    closed_ends=gap.closed_ends * (share == 1),
                )
            )
    return local
