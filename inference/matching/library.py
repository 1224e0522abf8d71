"""Fill a Database: from the animator's clips, or from the shipped model's own output."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import Path as FilePath

import numpy as np

from ...motion import bvh, quat
from ...motion.arrays import Array, smooth, unit
from ...motion.body import HUMAN
from ...motion.errors import FootfallError
from ...motion.path import Path, turned
from ...motion.request import Progress, Request, no_progress
from ...motion.skeleton import FPS, Clip
from ...retarget import source
from ...retarget.transfer import MODEL_FIGURE, transfer
from ...solver.solve import plant_feet
from ..direct import engine as direct
from ..life import performance, sampler
from ..runtime import packs
from . import database
from .database import Database

KEPT_CACHES = 6
MAX_FILES = 20_000
MAX_BYTES = 2_000_000_000  # of all of the clips
# The default library: for each take, its speed in m/s and how far it faces from its direction of travel.
DRILLS = [(speed, 0.0) for speed in (0.35, 0.55, 0.8, 1.1, 1.3, 1.55, 1.8, 2.05, 2.6, 3.2, 3.9, 4.6, 0.0)]
DRILLS += [(speed, facing) for facing in (np.pi, np.pi / 2) for speed in (0.5, 1.1)]
LIFE, BLUR = 0.5, 0.7  # of the default clips. Jumping from one to another adds a roughness of its own
DRILL_FRAMES = 480
CORNER_SPEEDS = (0.6, 1.3, 1.8, 2.1)  # of further takes that turn right angles


def cached(folder: FilePath, identity: object, clips: Callable[[], Iterable[Clip]]) -> Database:
    """The database for whatever `identity` describes, built from `clips` unless it is in the cache."""
    path = cache_file(folder, identity)
    if (found := database.load(path)) is None:
        database.save(found := database.build(clips()), path)
        for stale in sorted(folder.glob("*.npz"), key=lambda each: -each.stat().st_mtime)[KEPT_CACHES:]:
            stale.unlink(missing_ok=True)
    return found


def is_cached(folder: FilePath, identity: object) -> bool:
    return database.load(cache_file(folder, identity)) is not None


def cache_file(folder: FilePath, identity: object) -> FilePath:
    return folder / f"{hashlib.sha256(repr((database.VERSION, identity)).encode()).hexdigest()[:20]}.npz"


def files_in(folder: FilePath, suffixes: tuple[str, ...]) -> list[FilePath]:
    """The clips at any depth. A library that is too large is refused here, before any of them is opened."""
    found = (file for file in folder.rglob("*") if file.suffix.lower() in suffixes and file.is_file())
    files = sorted(islice((file for file in found if not file.name.startswith(".")), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        excess = f"{MAX_FILES:,} clips"
    elif sum(file.stat().st_size for file in files) > MAX_BYTES:
        excess = f"{MAX_BYTES // 10**9} GB of clips"
    else:
        return files
    raise FootfallError(f"The library {folder} holds over {excess}. Use fewer.")


def refuse_if_too_long(files: list[FilePath]) -> None:
    """By the headers of the BVH files. Other clips are counted as the database is built."""
    seconds = accumulate(bvh.stated_seconds(file) for file in files if file.suffix.lower() == ".bvh")
    if any(each * FPS > database.MAX_FRAMES for each in seconds):
        raise FootfallError(
            f"The library holds over {database.MAX_FRAMES // 108_000} hours of motion. Use fewer clips."
        )


def from_takes(takes: dict[str, source.Recording], skipped: list[str], progress: Progress) -> Iterator[Clip]:
    """The takes on the model skeleton. Those that cannot be used are named in `skipped`."""
    done = 0
    for names in source.by_skeleton(takes):
        try:
            performer = source.study_together([takes[name] for name in names])
        except FootfallError:
            performer = None
        if performer is None or performer.figure.body.is_animal:
            skipped += [f"{name} (not a humanoid)" for name in names]
            continue
        for name in names:
            progress((done := done + 1) / len(takes))
            clip = performer.clip(takes[name])
            if len(clip) < database.SHORTEST or np.asarray(clip.contacts).any((1, 2)).mean() < 0.35:
                skipped.append(f"{name} (too short, or its feet never rest, as when it runs on the spot)")
            else:
                yield transfer(clip, performer.figure, MODEL_FIGURE)


def default_identity() -> object:
    return DRILLS, CORNER_SPEEDS, DRILL_FRAMES, packs.manifest(packs.SHIPPED / "direct", "direct")["files"]


def _drills() -> Iterator[tuple[float, float, Array]]:
    """Each take's speed, its facing, and its direction of travel on each frame."""
    time = np.arange(DRILL_FRAMES)
    turning = time < DRILL_FRAMES - 70
    for speed, facing in DRILLS:
        weave = np.clip((time - 110) / 280, 0, 1) * min(2.4, 5.0 / max(speed, 0.1)) * np.sin(time / 22)
        yield speed, facing, np.cumsum(smooth(weave * turning, 4.0)) / FPS
    for speed in CORNER_SPEEDS:
        corners = turning & (time > 50) & (time % 41 == 0)  # out of time with the steps, to turn on every part of one
        yield speed, 0.0, np.cumsum(smooth(corners * np.pi / 2, 4.0))


def default_clips(progress: Progress) -> Iterator[Clip]:
    """DIRECT sets off, goes straight, weaves ever more tightly or turns corners, and stops, at each of many speeds."""
    time, drills = np.arange(DRILL_FRAMES), list(_drills())
    for number, (speed, facing, course) in enumerate(drills):
        progress(number / len(drills))
        pace = smooth(speed * ((time > 25) & (time < DRILL_FRAMES - 45)), 6.0 + speed)
        path = Path(
            np.cumsum(turned(np.array([0.0, -1.0]), course) * pace[:, None], 0) / FPS, course + facing, 0.0 * time
        )
        request = Request(len(path), None, seed=number, path=path, dials={"life": LIFE})
        clip = direct.generate(request, packs.SHIPPED / "direct", no_progress)
        clip = performance.performed(clip, request, sampler.sample(clip, request, packs.SHIPPED / sampler.PACK))
        yield plant_feet(replace(clip, rotations=unit(smooth(quat.unroll(clip.rotations), BLUR))), HUMAN)
