"""Turn a request's styles into key poses and steps, which any engine that in-betweens can follow."""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, runs, smooth, widen
from ...motion.path import Path
from ...motion.request import OPEN, OWN_STYLE, Keys, Request
from ...planning import gaps
from . import player, sources
from .gait import Gait

EVERY = 7  # frames between a style's key poses, at most
KEYS_A_STRIDE = 4.5  # at least
BLEND = 6.0  # frames, the spread of a change of style
CLEAR = 16  # frames on either side of the animator's key poses that are left to the engine
GETTING_DOWN = 20  # more frames for each metre that the hips must drop or rise
SHORTEST = 8
HURRIED = 2.8  # times a gait's own speed


def _gait(name: str, request: Request) -> Gait:
    if name != OWN_STYLE:
        return sources.learned(name, request.seed)
    assert request.example is not None
    return sources.of_clip(request.example)


def styled(request: Request, notes: list[str]) -> Request:
    """The request with its styles' key poses. What the animator should know is added to `notes`."""
    amounts, mix = request.dial("style_amount"), request.dial("style_mix")[:, None]
    styles = np.full(request.length, "NEUTRAL") if request.styles is None else request.styles
    names = np.union1d(styles, ["NEUTRAL", request.second_style if mix.any() else "NEUTRAL"])
    chosen = (styles[:, None] == names) * (1 - mix) + (names == request.second_style) * mix
    if not (chosen[:, names != "NEUTRAL"] * amounts[:, None]).any():
        return request
    path, usable = (request.path, np.ones(request.length, bool)) if request.path else _routes(request)
    gaits = [_gait(name, request) for name in names]
    heights = np.array([gait.clip.root[:, 2].mean() for gait in gaits])
    spread = BLEND * (1 + 1.5 * np.ptp(heights[chosen.any(0)]))
    crawls = chosen[:, heights < player.LOW].any(1)  # any lower, and the body would be in the floor
    amounts = np.where(crawls, np.minimum(amounts, 1), amounts)
    shares = chosen * amounts[:, None] + (names == "NEUTRAL") * (1 - amounts[:, None])
    weights = smooth(shares, spread)
    clip, phase = player.play(gaits, weights, path, 0.25 + 0.5 * (request.seed % 2), request.dial("stride"))
    for name, gait, own in zip(names, gaits, chosen.T):
        if name != "NEUTRAL" and (fastest := path.speeds[own > 0.5].max(initial=0)) > HURRIED * gait.speed:
            notes.append(
                f"{name} is a gait of {gait.speed:.1f} m/s, scaled to a person, and will look hurried at "
                f"{fastest:.1f}. Give it more frames"
            )

    usable &= widen(np.abs(weights[:, names == "NEUTRAL"][:, 0] - 1) > 0.01, 2 * EVERY)
    keys = request.keys
    if keys is not None:
        drops = np.abs(keys.poses.root[:, 2] - clip.root[keys.frames, 2]) * keys.known[:, -1]
        for frame, reach in zip(keys.frames, (CLEAR + GETTING_DOWN * drops).astype(int)):
            usable[max(frame - reach, 0) : frame + reach + 1] = False
    spans = [(start, stop) for start, stop in runs(usable) if stop - start >= SHORTEST]
    if not spans:
        notes.append("The style had no room: it needs a walk of about two seconds with no key pose in it")
        return request
    steps, frames = np.full((request.length, 2), OPEN), []
    for start, stop in spans:
        steps[start:stop] = np.asarray(clip.contacts)[start:stop].max(-1) > 0.5
        due = np.cumsum(np.maximum(np.abs(np.gradient(phase[start:stop])) * KEYS_A_STRIDE, 1 / EVERY))
        frames.append(start + np.unique(np.searchsorted(due, np.linspace(due[0], due[-1], int(due[-1]) + 2))))
    keyed = np.concatenate(frames)
    return replace(request, keys=Keys.whole_poses(keyed, clip[keyed]).beside(keys), steps=steps).without_dial("stride")


def _routes(request: Request) -> tuple[Path, Array]:
    """A path through the keys, and the frames on which it is a walk."""
    assert request.keys is not None
    keys, time = gaps.with_waits(request.keys, request.walks), np.arange(request.length)
    whole = keys[keys.whole]
    floor = gaps.lowest(whole.poses)
    knots = np.column_stack([whole.poses.root[:, :2], np.unwrap(quat.heading(whole.poses.rotations[:, 0])), floor])
    track = np.column_stack([np.interp(time, whole.frames, column) for column in knots.T])
    walks = np.zeros(request.length, bool)
    for gap in gaps.find(keys, None, request.walks):
        if gap.travel > 0.5 and gap.end - gap.start >= gaps.UNHURRIED and not gap.aloft:
            track[gap.start : gap.end + 1, :3], walks[gap.start : gap.end + 1] = gaps.route(keys, gap), True
    return Path(track[:, :2], np.unwrap(track[:, 2]), track[:, 3]), walks
