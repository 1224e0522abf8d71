"""What 8-bit weights would do to DIRECT's speed and to its motion. It needs the train extra."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path as FilePath

import numpy as np

from ... import pipeline
from ...inference.runtime import devices, packs
from ...motion.arrays import norm
from ...motion.path import Path
from ...motion.request import Keys, Request
from ...motion.stances import pose
from ...retarget.transfer import MODEL_FIGURE
from .speed import SHOT

SHIPPED = packs.SHIPPED / "direct"


def _pack(folder: FilePath) -> FilePath:
    """The shipped pack, with the matrix products of its large network quantised dynamically."""
    runtime = devices.runtime()
    from onnxruntime.quantization import QuantType, quantize_dynamic

    from ...training.pack import export

    options = runtime.SessionOptions()  # the weights are stored at half precision, and this casts them once
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folder / "cast.onnx")
    runtime.InferenceSession(packs.read(SHIPPED, "direct", "body.onnx"), options)
    quantize_dynamic(folder / "cast.onnx", folder / "int8.onnx", ["MatMul"], True, weight_type=QuantType.QInt8)
    graphs = {name: packs.read(SHIPPED, "direct", name) for name in ("survey.onnx", "step.onnx")}
    export.write_pack(folder / "pack", "direct", graphs | {"body.onnx": (folder / "int8.onnx").read_bytes()}, "", None)
    return folder / "pack"


def report() -> None:
    frames = np.arange(900)
    shots = {
        "In-between, 120 frames": Request.between(
            Keys.whole_poses(np.array(list(SHOT)) - 1, pose(list(SHOT.values())))
        ),
        "Path, 900 frames": Request.along(Path(np.outer(frames, [0, -0.04]), 0.0 * frames, 0.0 * frames)),
    }
    print("\n| Shot | Time saved by int8 | Joints move: mean, cm | Most | Jitter | With int8 |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        libraries = (SHIPPED, _pack(FilePath(folder)))
        for name, request in shots.items():
            seconds, joints = [], []
            for library in libraries:
                calm = replace(request, engine="DIRECT", library=library, dials={"life": np.zeros(request.length)})
                joints.append(100 * pipeline.generate(MODEL_FIGURE, calm).clip.poses.positions)
                began = time.process_time()
                for _ in range(3):
                    pipeline.generate(MODEL_FIGURE, calm)
                seconds.append(time.process_time() - began)
            moved, jitters = norm(joints[1] - joints[0]), [norm(np.diff(each, 3, axis=0)).mean() for each in joints]
            print(
                f"| {name} | {1 - seconds[1] / seconds[0]:.0%} | {moved.mean():.2f} | {moved.max():.1f} | "
                f"{jitters[0]:.2f} | {jitters[1]:.2f} |"
            )
