"""Write trained weights as a model pack, and read them back from one."""

import hashlib
import io
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ...inference.runtime import packs


class _Graph(nn.Module):
    def __init__(self, net: nn.Module, function: Callable[..., Any], names: list[str]) -> None:
        super().__init__()
        self.net, self.function, self.names = net, function, names

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(dict(zip(self.names, inputs)))


def to_onnx(net: nn.Module, function: Callable[..., Any], example: dict[str, Tensor], batched: bool = False) -> bytes:
    """`function` of named inputs, at the example's shapes. The net's weights keep their names, at half precision.

    If `batched`, the first axis of every input may have any length.
    """
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer warns of every fixed shape, and fixed shapes are wanted
        # Folding constants would rename the weights. onnxruntime folds them when it loads the graph.
        torch.onnx.export(
            _Graph(net, function, list(example)).eval(),
            tuple(example.values()),
            stream,  # type: ignore[arg-type]
            input_names=list(example),
            dynamic_axes={name: {0: "batch"} for name in example if batched},
            opset_version=20,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(stream.getvalue())
    weights = {f"net.{name}" for name, _ in net.named_parameters()}
    casts = []
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            name = tensor.name
            tensor.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype(np.float16), name[4:])
            )
            casts.append(onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    nodes = [*casts, *model.graph.node]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model.SerializeToString()


def read_weights(pack: Path, engine: str) -> dict[str, Tensor]:
    """Every named tensor in the pack's graphs."""
    found = {}
    for file in packs.manifest(pack, engine)["files"]:
        for tensor in onnx.load_from_string(packs.read(pack, engine, file)).graph.initializer:
            found[tensor.name] = torch.from_numpy(onnx.numpy_helper.to_array(tensor).copy())
    return found


def write_pack(pack: Path, engine: str, graphs: dict[str, bytes], card: str, plot: bytes | None) -> None:
    """All files are written beside their places first, so that a run that is killed leaves an earlier pack whole."""
    digests = {file: hashlib.sha256(data).hexdigest() for file, data in graphs.items()}
    manifest = json.dumps({"version": packs.VERSION, "engine": engine, "files": digests}, indent=2) + "\n"
    files = (
        {packs.MANIFEST: manifest.encode()} | graphs | {"card.md": card.encode()} | ({"loss.png": plot} if plot else {})
    )
    pack.mkdir(parents=True, exist_ok=True)
    for file, data in files.items():
        (pack / f"{file}.part").write_bytes(data)
    for file in files:
        (pack / f"{file}.part").replace(pack / file)
