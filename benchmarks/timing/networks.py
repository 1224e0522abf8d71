"""Time the in-betweening networks alone: one segment, and many at once."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from ...inference import dispatch
from ...inference.bricks.engine import ROUTED
from ...inference.bricks.shapes import CODES, HEADS, TOKENS
from ...inference.runtime import packs
from ...inference.windowed.inputs import INPUTS, WINDOW
from ...motion.arrays import Array
from ...motion.path import Path
from ...motion.request import Request, no_progress

BATCH = 16


def _seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times[1:]))


def _bricks(inputs: dict[str, Array]) -> None:
    """One pass from all masked, which is how gaps of a second or less are filled."""
    root, pose, decoder = (
        packs.network(packs.SHIPPED / "bricks", "bricks", f"{name}.onnx", True) for name in ("root", "pose", "decoder")
    )
    routed = dict(zip(ROUTED, root(inputs)))
    odds = pose({**routed, "tokens": np.full((len(inputs["valid"]), TOKENS, HEADS), CODES), "valid": inputs["valid"]})
    decoder({"odds": odds[0], **routed})


def _direct(inputs: dict[str, Array]) -> None:
    for name in ("survey", "body"):
        packs.network(packs.SHIPPED / "direct", "direct", f"{name}.onnx", True)(inputs)


def report() -> None:
    print(
        f"\n| Engine | One segment (ms) | Frames a second, {BATCH} at once | Frames a second along a path "
        "|\n|---|---|---|---|"
    )
    frames = np.arange(900)
    walk = Request(len(frames), None, path=Path(np.outer(frames, [0, -0.04]), 0.0 * frames, 0.0 * frames))
    for name, run in (("BRICKS", _bricks), ("DIRECT", _direct)):
        one, many = (
            _seconds(
                partial(run, {key: np.ones((size, WINDOW, *shape), np.float32) for key, shape in INPUTS.items()}), 9
            )
            for size in (1, BATCH)
        )
        along = _seconds(partial(dispatch.generate, walk, dispatch.ENGINES[name], None, no_progress, []), 3)
        print(f"| {name} | {1000 * one:.1f} | {BATCH * WINDOW / many:,.0f} | {len(frames) / along:,.0f} |")
