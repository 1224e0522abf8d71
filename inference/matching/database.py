"""A library of clips, mirrored and laid out for searching."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path as FilePath
from zipfile import BadZipFile

import numpy as np

from ...motion.arrays import Array
from ...motion.body import mirror
from ...motion.errors import FootfallError
from ...motion.path import traced
from ...motion.skeleton import Clip
from ...motion.travel import rootspace
from . import features

VERSION = 2
SHORTEST = 24
MAX_FRAMES = 650_000  # six hours, before mirroring


@dataclass(frozen=True, eq=False)
class Database:
    frames: Array  # (frames, rootspace.WIDTH), at half precision
    features: Array  # (frames, features.WIDTH), already scaled
    scales: Array
    roots: Array  # (frames, 3): x, y and heading
    remaining: Array  # (frames,): how many follow in the same clip

    @property
    def megabytes(self) -> float:
        return sum(getattr(self, each.name).nbytes for each in fields(self)) / 1e6


def build(clips: Iterable[Clip]) -> Database:
    """From clips on the model skeleton, with contacts, over a floor at zero."""
    parts, count = [], 0
    for clip in (each for each in clips if len(each) >= SHORTEST):
        if (count := count + len(clip)) > MAX_FRAMES:
            raise FootfallError(f"The library holds over {MAX_FRAMES // 108_000} hours of motion. Use fewer clips.")
        for side in (clip, mirror(clip)):
            root = traced(side, rootspace.ROOT_SMOOTHING)
            track = np.column_stack([root.points, root.headings]).astype(np.float32)
            parts.append(
                (
                    rootspace.encode(side, root).astype(np.float16),
                    features.of_clip(side, root),
                    track,
                    np.arange(len(side), dtype=np.int32)[::-1],
                )
            )
    if not parts:
        raise FootfallError(f"The library has no usable clip. It needs humanoid motion of {SHORTEST} frames or more.")
    frames, raw, roots, remaining = (np.concatenate(each) for each in zip(*parts))
    scales = features.scales(raw)
    # A library may hold some lying or crawling. Frames far lower than its usual ones end a clip, and are never chosen.
    hips = frames[:, rootspace.HIPS.stop - 1].astype(np.float32)
    stops = np.flatnonzero((hips < 0.82 * np.median(hips)) | (remaining == 0))
    remaining = (stops[np.searchsorted(stops, np.arange(len(hips)))] - np.arange(len(hips))).astype(np.int32)
    if (remaining >= SHORTEST // 2).sum() < 2:
        raise FootfallError("The library has no usable clip. It needs some standing, walking or running.")
    return Database(frames, raw * scales, scales, roots, remaining)


def save(database: Database, path: FilePath) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.npz")
    np.savez(draft, version=VERSION, **vars(database))
    os.replace(draft, path)


def load(path: FilePath) -> Database | None:
    """None unless the file is a sound cache of this version. A cache can always be built again."""
    try:
        with np.load(path) as stored:
            return Database(*(stored[each.name] for each in fields(Database))) if stored["version"] == VERSION else None
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return None
