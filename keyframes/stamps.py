"""The stamp that tells a generated key from the animator's, and shows whether anyone has touched it.

It is in three fields that Bezier keys do not use. `back` repeats the key's value, and `period` its frame. The bits of
`amplitude` hold the kind of bake, a number for the run, and a checksum of the key's handles and interpolation.
"""

from dataclasses import dataclass

import numpy as np

from ..motion.arrays import Array
from . import fcurves
from .fcurves import ALIGNED, FREE, GENERATED, KEYFRAME, SAME_FRAME

# A filler keeps the shape of an eased curve outside a bake's range. These numbers are stored.
KINDS = {
    "inbetween": 1,
    "retarget": 2,
    "follow_path": 3,
    "ragdoll": 4,
    "fix_feet": 5,
    "carry": 6,
    "polish": 7,
    "filler": 15,
}
FIELDS = ("back", "period", "amplitude")
BLENDER_DEFAULTS = 1.70158, 4.1, 0.8
RUNS, SHAPES = 1 << 11, 1 << 12
REWORKED = 1 << 23  # the animator has smoothed or reshaped the key, so it is not deleted without a copy
_MARK = 1 << 28  # as a float, this makes the amplitude smaller than any that a person would set
# A change of a tenth of a frame in a handle, or of two thousandths in its value, changes the checksum.
_HANDLE_WEIGHTS = {"handle_left": (23.0, 3100.0), "handle_right": (59.0, 1300.0)}
LONGEST_PIN = 2  # more touched keys in a row than this are the work of a filter or a box selection, and no pose


@dataclass(frozen=True)
class Stamp:
    """What a bake's new keys are like."""

    kind: str
    run: int = 0
    handles: int = fcurves.AUTO_CLAMPED
    layer: int = 0


def _bits(keys: Array) -> Array:
    return keys["amplitude"].view(np.uint32)


def is_stamped(keys: Array) -> Array:
    return _bits(keys) >> 28 == 1


def made_by(keys: Array, kinds: tuple[str, ...]) -> Array:
    codes, found = _bits(keys) >> 24, np.zeros(len(keys), bool)
    for kind in kinds:
        found |= codes == (_MARK >> 24) + KINDS[kind]
    return found


def runs(keys: Array) -> Array:
    return _bits(keys) // SHAPES % RUNS


def is_reworked(keys: Array) -> Array:
    return is_stamped(keys) & (_bits(keys) & REWORKED > 0)


def has_new_value(keys: Array) -> Array:
    return keys["back"] != keys["co"][:, 1]


def has_new_frame(keys: Array) -> Array:
    return np.abs(keys["period"] - keys["co"][:, 0]) > SAME_FRAME / 2


def has_new_shape(keys: Array, stretched: float = 1.0) -> Array:
    """Whether handles or interpolation differ from the stamp, once time is shrunk by the factor `stretched`."""
    return (_shapes(keys, stretched) - _bits(keys).astype(int) + 1) % SHAPES > 2


def _shapes(keys: Array, stretched: float = 1.0) -> Array:
    """Checksums that rounding error changes by one at most. Where Blender places a handle, only its type counts."""
    sums = 211 * keys["interpolation"] + 401 * keys["handle_left_type"] + 809 * keys["handle_right_type"]
    for name, (along, up) in _HANDLE_WEIGHTS.items():
        if (placed := (keys[f"{name}_type"] == FREE) | (keys[f"{name}_type"] == ALIGNED)).any():
            offsets = np.nan_to_num(keys[name] - keys["co"]) @ (along / stretched, up)
            sums = sums + placed * offsets.round().astype(int)
    return sums % SHAPES


def stamp(keys: Array, like: Stamp, rows: Array | slice = slice(None)) -> None:
    """Make these keys a bake's, in place. They are deselected, so that keying one again shows."""
    keys["type"][rows] = GENERATED
    _bits(keys)[rows] = _MARK | KINDS[like.kind] << 24 | like.run * SHAPES
    keys["back"][rows], keys["period"][rows] = keys["co"][rows, 1], keys["co"][rows, 0]
    for name in fcurves.SELECTION:
        keys[name][rows] = False


def new_keys(frames: Array, values: Array, like: Stamp) -> Array:
    keys = fcurves.fresh(len(frames))
    keys["co"][:, 0], keys["co"][:, 1] = frames, values
    keys["handle_left_type"] = keys["handle_right_type"] = like.handles
    stamp(keys, like)
    return keys


def seal(keys: Array) -> None:
    """Bring the stamps up to date with the keys and deselect them, so that only later changes show."""
    if (stamped := is_stamped(keys)).any():
        np.copyto(keys["back"], keys["co"][:, 1], where=stamped)
        np.copyto(keys["period"], keys["co"][:, 0], where=stamped)
        np.copyto(_bits(keys), _bits(keys) // SHAPES * SHAPES + _shapes(keys).astype(np.uint32), where=stamped)
        for name in fcurves.SELECTION:
            keys[name] &= ~stamped


def mark_reworked(keys: Array, rows: Array) -> None:
    _bits(keys)[rows & is_stamped(keys)] |= REWORKED


def adopt(keys: Array, rows: Array) -> None:
    """Make the generated keys among `rows` the animator's, in place."""
    rows = rows & is_stamped(keys)
    keys["type"][rows & (keys["type"] == GENERATED)] = KEYFRAME
    for name, value in zip(FIELDS, BLENDER_DEFAULTS):
        keys[name][rows] = value


def isolated(frames: list[Array], touched: list[Array]) -> list[Array]:
    """Of each curve's touched keys, those that stand nearly alone, on that curve and among all the curves' frames."""
    if not any(each.any() for each in touched):
        return touched
    every, places = np.unique(np.concatenate(frames).round(1), return_inverse=True)
    alone = in_short_rows(np.bincount(places, np.concatenate(touched), len(every)) > 0)[places]
    by_curve = np.split(alone, np.cumsum([len(each) for each in frames])[:-1])
    return [in_short_rows(own) & among_all for own, among_all in zip(touched, by_curve)]


def in_short_rows(flags: Array) -> Array:
    rows = np.cumsum(~flags)
    return flags & (np.bincount(rows, flags)[rows] <= LONGEST_PIN)
