"""Model packs: versioned folders of ONNX files and a card. Loading one runs no code from it."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..motion.arrays import Array
from ..motion.errors import FootfallError

VERSION = 1
MANIFEST = "pack.json"
SHIPPED = Path(__file__).resolve().parent.parent / "models"


def _refusal(folder: Path, problem: str) -> FootfallError:
    remedy = "Install Footfall again" if folder.parent == SHIPPED else "Copy or train the pack again"
    return FootfallError(f"The model pack at {folder} cannot be used: {problem}. {remedy}.")


def is_pack(folder: Path) -> bool:
    return (folder / MANIFEST).exists() or any(folder.glob("*.onnx"))


def manifest(folder: Path, engine: str | None = None) -> dict[str, Any]:
    try:
        found = json.loads((folder / MANIFEST).read_bytes())
        version, made_for, _ = int(found["version"]), found["engine"], found["files"].keys()
    except OSError as error:
        raise _refusal(folder, f"{MANIFEST} is missing") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise _refusal(folder, f"{MANIFEST} is damaged") from error
    if version > VERSION:
        raise FootfallError(f"The model pack at {folder} is from a newer Footfall (format {version}). Update Footfall.")
    if engine not in (None, made_for):
        raise FootfallError(
            f"The model pack at {folder} is for {made_for}, not {engine}. Choose that engine, or another pack."
        )
    return found


def read(folder: Path, engine: str, file: str) -> bytes:
    """One of a pack's files, checked against its recorded digest."""
    digest = manifest(folder, engine)["files"].get(file)
    try:
        data = (folder / file).read_bytes()
    except OSError as error:
        raise _refusal(folder, f"{file} is missing") from error
    if hashlib.sha256(data).hexdigest() != digest:
        raise _refusal(folder, f"{file} is damaged")
    return data


class Network:
    def __init__(self, folder: Path, engine: str, file: str, threads: bool) -> None:
        try:
            import onnxruntime  # here, so that enabling the add-on stays quick
        except ImportError as error:
            raise FootfallError(
                f"onnxruntime cannot be loaded ({error}). Install the zip made for this system."
            ) from error

        data = read(folder, engine, file)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores to Blender afterwards
        if not threads:
            options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's own exceptions share no base class
            raise _refusal(folder, f"{file} is not a model that onnxruntime can run") from error
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, inputs: dict[str, Array]) -> list[Array]:
        return self._session.run(None, {name: np.ascontiguousarray(inputs[name], np.float32) for name in self._inputs})


def network(folder: Path, engine: str, file: str, threads: bool = False) -> Network:
    """The loaded network, kept for the next run until its files change. Only large runs gain from threads."""
    paths = (folder / file, folder / MANIFEST)
    return _cached(
        folder, engine, file, threads, tuple(path.stat().st_mtime_ns if path.is_file() else 0 for path in paths)
    )


@lru_cache(maxsize=16)
def _cached(folder: Path, engine: str, file: str, threads: bool, _stamp: tuple[int, ...]) -> Network:
    return Network(folder, engine, file, threads)
