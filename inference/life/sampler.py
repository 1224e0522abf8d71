"""Sample the life model: how a performer might differ from an engine's clip."""

from pathlib import Path

import numpy as np

from ...motion.arrays import Array, freedom, smooth
from ...motion.body import HUMAN
from ...motion.request import Keys, Request
from ...motion.skeleton import Clip
from ...planning import gaps
from ...planning.walking import halts
from ..runtime import packs
from . import anatomy, residual
from .features import BANDS, STRIDE, describe

PACK = "life"
IMPACT_CLEARANCE = 6  # frames over which life fades out at an impact, whose speed it must not change
TEMPERATURE = 0.68  # a share of the model's own spread. With more, HDM05's walks come out too vigorous
# Chosen on the validation performers. Quick turns of the trunk, shoulder and elbow add up at the hand, where a real
# arm's inertia would damp them. So joints further out are blurred more.
BLURS = {"upper_arm": 1.0, "forearm": 1.4, "hand": 1.4}  # frames
TRUNK_BLUR = 0.6
LOBES = 3  # of the kernel that fills the frames between samples
BLOCK = 32  # samples of noise that are drawn from one seed


def is_life_pack(library: Path | None) -> bool:
    return library is not None and packs.is_pack(library) and packs.manifest(library)["engine"] == PACK


def pack_for(library: Path | None) -> Path | None:
    """The life model that goes with a library: a pack's own, or the shipped one if the library is no pack."""
    if library is None or not packs.is_pack(library):
        return packs.SHIPPED / PACK
    if is_life_pack(library):
        return library
    return library / PACK if packs.is_pack(library / PACK) else None


def sample(clip: Clip, request: Request, pack: Path) -> Array | None:
    """A residual for the clip, scaled by the request's life, and zero on its keys. None if there is no room for one."""
    keys = request.keys if request.path is None else halts.with_stands(request.keys, request.path, len(clip))
    assert keys is not None
    if keys.whole.sum() == len(clip) or len(clip) < 2 * STRIDE:
        return None
    frames = np.arange(-request.first_frame % STRIDE, len(clip), STRIDE)
    inputs = {
        "features": describe(clip, keys.frames[keys.whole], frames, _only_walks(request, keys)[frames]),
        "noise": noise(request.seed, (request.first_frame + frames[0]) // STRIDE, len(frames)),
    }
    mean, departure = packs.network(pack, PACK, "life.onnx")(inputs)
    sampled = _blurred(_on_every_frame(mean + TEMPERATURE * departure, frames[0], len(clip)))
    sampled = anatomy.held_in(clip, sampled, keys.frames[keys.whole], request.path)
    clear = freedom(np.isin(np.arange(len(clip)), request.impacts), IMPACT_CLEARANCE)
    amount = (smooth(request.dial("life"), 2.0) * clear)[:, None]
    return residual.zero_on_keys(sampled * amount * anatomy.leeway(clip, keys.frames[keys.whole]), keys)


def _only_walks(request: Request, keys: Keys) -> Array:
    """Flags for frames that move along a path, or are in a long walk. Between other keys, performers do all sorts."""
    flags = np.zeros(request.length, bool)
    for gap in gaps.find(keys, request.path):
        flags[gap.start : gap.end + 1] |= gaps.is_plain_walk(gap, keys) if request.path is None else not gap.holds
    return flags


def _on_every_frame(samples: Array, first: int, length: int) -> Array:
    """By a Lanczos kernel. A cubic would weaken the quickest movement, and echo it as jitter."""
    places = (np.arange(length) - first) / STRIDE
    rows = np.floor(places).astype(int)[:, None] + np.arange(1 - LOBES, LOBES + 1)
    weights = np.sinc(away := places[:, None] - rows) * np.sinc(away / LOBES)
    return np.einsum("fk,fkc->fc", weights / weights.sum(1, keepdims=True), samples[rows.clip(0, len(samples) - 1)])


def _blurred(sampled: Array) -> Array:
    blurs = np.repeat([*(BLURS.get(HUMAN.roles[joint], TRUNK_BLUR) for joint in residual.JOINTS), TRUNK_BLUR], 3)
    result = np.empty_like(sampled)
    for blur in np.unique(blurs):
        result[:, blurs == blur] = smooth(sampled[:, blurs == blur], blur)
    return result


def noise(seed: int, first: int, count: int) -> Array:
    """White noise for `count` samples from number `first`. A sample has the same noise in every range that holds it."""
    blocks = range(first // BLOCK, (first + count - 1) // BLOCK + 1)
    shape = (BLOCK, BANDS, residual.CHANNELS)
    drawn = [np.random.default_rng([seed, block % 2**32]).standard_normal(shape, np.float32) for block in blocks]
    return np.concatenate(drawn)[first % BLOCK :][:count]
