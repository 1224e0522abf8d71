"""Sample the life model: how a performer might differ from an engine's clip."""

from pathlib import Path

import numpy as np

from ...motion.arrays import Array, freedom, smooth, spline
from ...motion.request import Request
from ...motion.skeleton import Clip
from ...planning.gaps import with_standing_ends
from ..runtime import packs
from . import anatomy, residual
from .features import BANDS, STRIDE, describe

PACK = "life"
IMPACT_CLEARANCE = 6  # frames over which life fades out at an impact, whose speed it must not change
# Chosen on the validation performers: at the model's own spread, motion over 3 Hz is livelier than capture.
TEMPERATURE, BLUR = 0.72, 1.2  # a share of that spread, and frames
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
    keys = request.keys if request.path is None else with_standing_ends(request.keys, request.path)
    assert keys is not None
    if keys.whole.sum() == len(clip) or len(clip) < 2 * STRIDE:
        return None
    frames = np.arange(-request.first_frame % STRIDE, len(clip), STRIDE)
    inputs = {
        "features": describe(clip, keys.frames[keys.whole], frames, request.path is not None),
        "noise": noise(request.seed, (request.first_frame + frames[0]) // STRIDE, len(frames)),
    }
    mean, departure = packs.network(pack, PACK, "life.onnx")(inputs)
    sampled = smooth(spline(frames, (mean + TEMPERATURE * departure).astype(float), np.arange(len(clip))), BLUR)
    sampled = anatomy.held_in(clip, sampled, keys.frames[keys.whole]) if request.path is None else sampled
    clear = freedom(np.isin(np.arange(len(clip)), request.impacts), IMPACT_CLEARANCE)
    amount = (smooth(request.dial("life"), 2.0) * clear)[:, None]
    return residual.zero_on_keys(sampled * amount * anatomy.leeway(clip, keys.frames[keys.whole]), keys)


def noise(seed: int, first: int, count: int) -> Array:
    """White noise for `count` samples from number `first`. A sample has the same noise in every range that holds it."""
    blocks = range(first // BLOCK, (first + count - 1) // BLOCK + 1)
    shape = (BLOCK, BANDS, residual.CHANNELS)
    drawn = [np.random.default_rng([seed, block % 2**32]).standard_normal(shape, np.float32) for block in blocks]
    return np.concatenate(drawn)[first % BLOCK :][:count]
