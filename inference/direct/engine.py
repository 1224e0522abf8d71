"""Fill a Request window by window. Each window starts with the last few frames of the one before."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...cleanup.keys import freedom
from ...motion import quat
from ...motion.arrays import Array, X, norm, smooth, unit
from ...motion.body import HUMAN
from ...motion.request import Keys, Progress, Request
from ...motion.skeleton import FPS, Clip
from .. import packs
from ..styles import STYLES
from . import gaps as gap_rules
from . import jumps
from .gaps import LONGEST, OPEN, Gap
from .layout import FEET, INPUTS, WINDOW
from .planner import plan

CONTEXT = 8
ADVANCE = 72  # frames kept from a window that ends on no key; the rest is only its look ahead
SURE_GAP = 34  # up to this length, the keys usually settle the steps by themselves
SURE_DOUBT = 0.2
ARM_SWING = 0.14  # radians, root mean square, for each m/s
HOLD_SWAY = 0.006  # metres that a held pose may breathe


def generate(request: Request, pack: Path, progress: Progress) -> Clip:
    body, survey, step = (
        packs.network(pack, "direct", f"{name}.onnx", name == "body") for name in ("body", "survey", "step")
    )
    if request.path is None:
        assert request.keys is not None
        keys = gap_rules.with_waits(request.keys)
    else:
        keys = gap_rules.with_standing_ends(request.keys, request.path)
    gaps = gap_rules.find(keys, request.path)
    line = _timeline(request, keys, gaps)
    certain = gap_rules.certain_steps(keys, gaps, request.length, request.path)
    contacts = np.zeros((request.length, FEET, 2))
    done = 0
    while done < request.length - 1:
        progress(done / request.length)
        start = max(done - CONTEXT, 0)
        end, keep = _extent(line, gaps, start, done)
        window = {name: values[start : end + 1].copy() for name, values in line.items()}
        if not line["path_given"][done + 1 : end + 1].all():
            window["path_given"][:] = 0
        else:
            window["path_given"][:] = 1
            _extend_path(window["path"], line["path_given"][start : end + 1])
        local = _window_gaps(gaps, start, done, end)
        surveyed = survey(_padded(window))[0][0]
        steps = plan(step, surveyed, certain[start : end + 1], local, np.random.default_rng([request.seed, done]))
        window["planted"] = steps.planted
        for gap in local:
            frames = slice(gap.start, gap.end + 1)
            ruled = (certain[start : end + 1][frames] != OPEN).all(1).any()
            if (
                gap.end - gap.start > SURE_GAP
                or steps.doubt[gap.start] > SURE_DOUBT
                or ruled
                or window["path_given"][0]
            ):
                window["planted_given"][frames] = 1
        axes, root, touching = (output[0, : keep + 1 - start] for output in body(_padded(window)))

        fresh = slice(done + (done > 0) - start, keep + 1 - start)
        given = window["planted_given"][fresh, None, None] > 0
        share = touching[fresh] / np.maximum(touching[fresh].max(-1, keepdims=True), 1e-6)
        frames = slice(start + fresh.start, keep + 1)
        contacts[frames] = np.where(given, share * steps.planted[fresh, :, None], touching[fresh])
        certain[frames] = contacts[frames].max(-1) > 0.5
        line["rotations"][frames] = HUMAN.skeleton.to_local(
            quat.from_matrix(axes[fresh].swapaxes(-1, -2).astype(float))
        )
        line["root"][frames], line["known"][frames] = root[fresh], 1
        done = keep
    _calm_holds(line, gaps)
    _swing_arms(line, gaps, keys)
    if request.path is not None:  # the network takes a path for a rough guide, and cuts or widens its bends
        strayed = smooth(line["root"][:, :2] - request.path.points, 10.0)
        line["root"][:, :2] -= strayed * freedom(np.isin(np.arange(request.length), keys.frames), 20)[:, None]
    return jumps.make_ballistic(Clip(HUMAN.skeleton, line["rotations"], line["root"], contacts), jumps.find(keys))


def _timeline(request: Request, keys: Keys, gaps: list[Gap]) -> dict[str, Array]:
    """Every input of the networks, over the whole request. Routed gaps get their route and speeds."""
    line = {name: np.zeros((request.length, *shape)) for name, shape in INPUTS.items()}
    if request.path is not None:
        line["path"], line["path_given"][:] = np.column_stack([request.path.points, request.path.headings]), 1
    line["valid"][:] = line["rotations"][..., 0] = 1
    line["rotations"][keys.frames], line["root"][keys.frames] = keys.poses.rotations, keys.poses.root
    line["known"][keys.frames] = keys.known
    for number, gap in enumerate(gaps):
        frames = slice(gap.start, gap.end + 1)
        if gap.routed and request.path is None:
            line["path"][frames], line["path_given"][frames] = gap_rules.route(keys, gap), 1
            gaps[number] = replace(gap, speeds=norm(np.diff(line["path"][frames, :2], axis=0)), is_timed=True)
        # Left to itself over a long way, the network would pick any of the corpus's odd walks.
        upright = line["root"][[gap.start, gap.end], 2].min() > 0.8
        if request.style != "NEUTRAL" or (gap.end - gap.start > 2 * SURE_GAP - 10 and gap.travel > 1 and upright):
            line["style"][frames, STYLES.index(request.style)] = 1
    return line


def _extent(line: dict[str, Array], gaps: list[Gap], start: int, done: int) -> tuple[int, int]:
    """The window's last frame, and the last of its frames to keep."""
    ahead = [gap for gap in gaps if gap.end > done]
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


def _padded(window: dict[str, Array]) -> dict[str, Array]:
    padded = {name: np.zeros((1, WINDOW, *shape), np.float32) for name, shape in INPUTS.items()}
    padded["rotations"][..., 0] = 1
    for name, values in window.items():
        padded[name][0, : len(values)] = values
    return padded


def _calm_holds(line: dict[str, Array], gaps: list[Gap]) -> None:
    """Between equal poses, keep only a breath of what the network did."""
    for gap in gaps:
        if gap.holds and gap.end - gap.start > 1:
            frames = slice(gap.start, gap.end + 1)
            rotations, root = line["rotations"][frames], line["root"][frames]
            ends, time = np.array([0, len(root) - 1]), np.arange(len(root))
            positions = Clip(HUMAN.skeleton, rotations, root).poses.positions
            share = min(1.0, HOLD_SWAY / max(float(norm(positions - positions[0]).max()), 1e-9))
            rotations[:] = quat.slerp(quat.interpolate(ends, rotations[ends], time), rotations, share)
            root += (np.linspace(root[0], root[-1], len(root)) - root) * (1 - share)


def _swing_arms(line: dict[str, Array], gaps: list[Gap], keys: Keys) -> None:
    """Far from any key the network averages arms that swing with arms that do not. Give a walk its full swing back."""
    free = freedom(np.isin(np.arange(len(line["root"])), keys.frames), 12)
    for gap in gaps:
        if gap.end - gap.start >= 2 * SURE_GAP - 10 and gap.travel > 1:
            frames, shoulders = slice(gap.start, gap.end + 1), [arm.joints[0] for arm in HUMAN.arms]
            rotations = quat.unroll(line["rotations"][frames][:, shoulders])
            swing = quat.to_rotvec(quat.mul(rotations, quat.inv(unit(smooth(rotations, 14.0)))))[..., 0]
            wanted = ARM_SWING * np.minimum(smooth(np.append(gap.speeds, gap.speeds[-1]), 10.0) * FPS, 1.6)
            gain = np.clip(wanted / np.sqrt(smooth((swing**2).mean(1), 14.0) + 1e-9), 1, 2) - 1
            line["rotations"][frames, shoulders] = quat.mul(
                quat.from_axis_angle(X, swing * (gain * free[frames])[:, None]), rotations
            )
