"""The BRICKS engine. A spring roughs out the root, the root module refines it, the pose module chooses tokens, and
the decoder gives the poses and the final root.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, norm, runs, smooth, widen
from ...motion.body import HUMAN
from ...motion.path import GAIT_SPEEDS
from ...motion.request import OPEN, Progress, Request
from ...motion.skeleton import FPS, Clip, Poses
from ...motion.travel import spring
from ...planning.gaps import SURE
from ..runtime import packs
from ..windowed import windows
from .end_steps import key_first_steps, key_last_steps
from .shapes import CODES, HEADS, STRIDE, TOKENS

HALF_LIFE = 0.1  # seconds
FRONT = 2  # tokens by which each pass moves on
RAGGED = 3  # passes that it takes to choose all of a token's heads
TEMPERATURE = 0.6
PLAIN = 6  # times the neutral label's trained weight. With less, a slow walk breaks into jumps
TRIES = 5  # takes of a window, at most
SOUND = 0.17  # the strain under which a take is kept at once
BOB = 0.04  # metres that a plain walk's hips rise or sink by
LUNGE = 0.48  # metres from its hips to a planted foot
VARIED = 12  # with a seed above zero, gaps from this many frames are sampled too
ROUTED = ("context", "conditions", "axes", "root", "heading", "freedom")


def generate(request: Request, pack: Path, progress: Progress) -> Clip:
    root, pose, decoder = (packs.network(pack, "bricks", f"{name}.onnx", True) for name in ("root", "pose", "decoder"))

    def filler(window: windows.Window) -> tuple[Array, Array, Array]:
        free, takes = _open_tokens(window, request.seed), []
        for attempt in range(TRIES if len(free) else 1):
            inputs = _inputs(window, request.seed, attempt)
            routed = dict(zip(ROUTED, root(inputs)))
            odds = choose(pose, routed["context"], inputs["valid"], free, window.random)
            axes, place, touching = (output[0, : len(window.certain)] for output in decoder({"odds": odds, **routed}))
            share, certain = touching / np.maximum(touching.max(-1, keepdims=True), 1e-6), window.certain[..., None]
            made = axes, window.levelled(place), np.where(certain == OPEN, touching, share * certain)
            takes.append((_strain(window, *made) if len(free) else 0.0, made))
            if takes[-1][0] < SOUND:
                break
        return min(takes, key=lambda each: each[0])[1]

    return windows.fill(request, filler, progress)


def _inputs(window: windows.Window, seed: int, attempt: int) -> dict[str, Array]:
    """The networks' inputs. The first attempt leaves the last step open, and later ones try each foot for it."""
    inputs = {name: values.copy() for name, values in window.inputs.items()}
    if inputs["path_given"][0]:
        key_first_steps(inputs, seed % 2, window.random)
        if attempt:
            key_last_steps(inputs, attempt % 2, window.random)
        inputs["path"] = spring.follow(inputs["path"], HALF_LIFE)
    inputs["style"] *= PLAIN
    return replace(window, inputs=inputs).padded()


def _strain(window: windows.Window, axes: Array, root: Array, contacts: Array) -> float:
    """How far a take is from a walk that feet could follow: in m/s of slip, with a price on hops, dips and lunges."""
    world = quat.from_matrix(axes.swapaxes(-1, -2))
    soles = HUMAN.soles(Poses(world, HUMAN.skeleton.place(world, root)))
    planted, pace = contacts[1:].max(-1) > 0.5, smooth(norm(np.diff(root[:, :2], axis=0)), 6.0) * FPS
    slip = (norm(np.diff(soles[..., :2], axis=0)).min(-1) * planted).max(1) * FPS / np.maximum(pace, 1)
    walking = ~widen(pace > GAIT_SPEEDS[1], 15)
    for gap in (each for each in window.gaps if each.aloft):
        walking[gap.start : gap.end] = False
    plain = walking & window.inputs["style"][1:].any(1)
    bobbing = np.abs(root[:, 2] - smooth(root[:, 2], 15.0))[1:][plain].max(initial=0)

    def footprint(foot: int, start: int, stop: int) -> Array:
        """Where the foot will be locked: on the window's first or last pose if it stands until then."""
        return soles[0 if start == 0 else -1 if stop == len(planted) else (start + stop) // 2, foot, :, :2].mean(0)

    spreads = [
        norm(root[start:stop, :2] - footprint(foot, start, stop)).max()
        for foot, flags in enumerate((planted & plain[:, None]).T)
        for start, stop in runs(flags)
    ]
    faults = np.mean(walking & ~planted.any(1)) + max(bobbing - BOB, 0) + max(max(spreads, default=0) - LUNGE, 0)
    return float(np.sqrt(np.mean(slip**2)) + 3 * faults)


def _open_tokens(window: windows.Window, seed: int) -> Array:
    """The tokens that the keys do not settle. Elsewhere the expected code is nearer the truth than any one choice."""
    frames = np.zeros(TOKENS * STRIDE, bool)
    for gap in window.gaps:
        frames[gap.start : gap.end] = not gap.holds and gap.end - gap.start > (VARIED if seed else SURE)
    return np.flatnonzero(frames.reshape(TOKENS, STRIDE).all(1))


def choose(pose: packs.Network, context: Array, valid: Array, free: Array, random: np.random.Generator) -> Array:
    """Odds for every code, once the `free` tokens are sampled, in time's order and the surest heads first."""
    tokens = np.full((1, TOKENS, HEADS), CODES)
    for front in range(FRONT, len(free) + FRONT, FRONT):
        odds = pose({"context": context, "tokens": tokens, "valid": valid})[0][0, free]
        logs = np.log(odds + 1e-12)
        drawn = (logs / TEMPERATURE + random.gumbel(size=odds.shape)).argmax(-1)
        sureness = np.take_along_axis(logs, drawn[..., None], -1)[..., 0] + (tokens[0, free] < CODES)
        due = (front - np.arange(len(free)) - 0.5) * HEADS / (FRONT * RAGGED)
        tokens[0, free] = np.where((-sureness).argsort(-1).argsort(-1) < due[:, None], drawn, CODES)
    return pose({"context": context, "tokens": tokens, "valid": valid})[0]
