"""The DIRECT engine: in each window, plan the steps and then fill in the body."""

from pathlib import Path

import numpy as np

from ...motion.arrays import Array
from ...motion.request import OPEN, Progress, Request
from ...motion.skeleton import Clip
from ...planning.gaps import SURE
from ..runtime import packs
from ..windowed import windows
from .step_planner import plan

SURE_DOUBT = 0.2
SHORT_STEP = (0.08, 0.3)  # metres. Left to choose, the network glides a foot over such a way


def generate(request: Request, pack: Path, progress: Progress) -> Clip:
    body, survey, step = (
        packs.network(pack, "direct", f"{name}.onnx", name == "body") for name in ("body", "survey", "step")
    )

    def filler(window: windows.Window) -> tuple[Array, Array, Array]:
        inputs, certain = window.inputs, window.certain
        surveyed = survey(window.padded())[0][0] if (certain == OPEN).any() else np.zeros(0)
        steps = plan(step, surveyed, certain, window.gaps, window.random)
        inputs["planted"] = steps.planted
        for gap in window.gaps:
            frames = slice(gap.start, gap.end + 1)
            ruled = (certain[frames] != OPEN).all(1).any()
            ruled |= gap.end - gap.start >= 8 and ((gap.strides > SHORT_STEP[0]) & (gap.strides < SHORT_STEP[1])).any()
            if gap.end - gap.start > SURE or steps.doubt[gap.start] > SURE_DOUBT or ruled or inputs["path_given"][0]:
                inputs["planted_given"][frames] = 1
        axes, root, touching = (output[0, : len(certain)] for output in body(window.padded()))
        share = touching / np.maximum(touching.max(-1, keepdims=True), 1e-6)
        given = inputs["planted_given"][:, None, None] > 0
        return axes, window.levelled(root), np.where(given, share * steps.planted[:, :, None], touching)

    return windows.fill(request, filler, progress)
