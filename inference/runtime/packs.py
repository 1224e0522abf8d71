"""Model packs: versioned folders of ONNX files and a card. Loading one runs no code from it."""

import hashlib
import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...motion.arrays import Array
from ...motion.errors import FootfallError
from . import devices
from .external_data import has_external_data

VERSION = 1
MANIFEST = "pack.json"
MAX_MANIFEST_BYTES = 1_000_000
MAX_BYTES = 2_000_000_000  # of one network, which is also the most that ONNX holds in a file
SHIPPED = Path(__file__).resolve().parents[2] / "models"


def _refusal(folder: Path, problem: str) -> FootfallError:
    remedy = "Install Footfall again" if folder.parent == SHIPPED else "Copy or train the pack again"
    return FootfallError(f"The model pack at {folder} cannot be used: {problem}. {remedy}.")


def is_pack(folder: Path) -> bool:
    return (folder / MANIFEST).exists() or any(folder.glob("*.onnx"))


def _contents(folder: Path, file: str, most: int) -> bytes:
    try:
        if not (folder / file).is_file():
            raise _refusal(folder, f"{file} is missing")
        if (folder / file).stat().st_size > most:
            raise _refusal(folder, f"{file} is over {most // 10**6:,} MB")
        return (folder / file).read_bytes()
    except OSError as error:
        raise _refusal(folder, f"{file} cannot be read ({error.strerror})") from error


def manifest(folder: Path, engine: str | None = None) -> dict[str, Any]:
    try:
        found = json.loads(_contents(folder, MANIFEST, MAX_MANIFEST_BYTES))
        if (version := found["version"]) > VERSION:  # first, since the rest may be laid out in another way
            raise FootfallError(
                f"The model pack at {folder} is from a newer Footfall (format {version}). Update Footfall."
            )
        made_for, files = found["engine"], found["files"].keys()
        sound = version >= 1 and made_for.isidentifier() and files and all(Path(each).name == each for each in files)
    except json.JSONDecodeError as error:
        raise _refusal(folder, f"{MANIFEST} is damaged on line {error.lineno}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        sound = False
    if not sound:
        raise _refusal(folder, f"{MANIFEST} is damaged")
    if engine not in (None, made_for):
        raise FootfallError(
            f"The model pack at {folder} is for {made_for}, not {engine}. Choose that engine, or another pack."
        )
    return found


def read(folder: Path, engine: str, file: str) -> bytes:
    """One of a pack's files, checked against its recorded digest. A network must hold all of its own weights."""
    if file not in (digests := manifest(folder, engine)["files"]):
        raise _refusal(folder, f"{MANIFEST} does not list {file}")
    if hashlib.sha256(data := _contents(folder, file, MAX_BYTES)).hexdigest() != digests[file]:
        raise _refusal(folder, f"{file} is damaged")
    try:
        if file.lower().endswith(".onnx") and has_external_data(data):
            raise _refusal(folder, f"{file} has external data, which would be read from other files on this computer")
    except ValueError as error:
        raise _refusal(folder, f"{file} is not a model that onnxruntime can run") from error
    return data


def check(folder: Path) -> None:
    """Refuse a pack unless all of its files are as they were written."""
    found = manifest(folder)
    for file in found["files"]:
        read(folder, found["engine"], file)


class Network:
    def __init__(self, folder: Path, engine: str, file: str, threads: bool, device: str) -> None:
        data, onnxruntime = read(folder, engine, file), devices.runtime()
        options, providers = onnxruntime.SessionOptions(), devices.providers(device)
        options.log_severity_level = 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores to Blender afterwards
        options.add_session_config_entry("session.load_model_format", "ONNX")  # the format that `read` checks
        if device == "CUDA":
            onnxruntime.preload_dlls()  # finds NVIDIA's libraries where pip put them
        if not threads or os.environ.get("OMP_NUM_THREADS") == "1":  # onnxruntime itself does not read this
            options.intra_op_num_threads = 1
        try:
            self.session = onnxruntime.InferenceSession(data, options, providers=providers)
        except Exception as error:  # onnxruntime's own exceptions share no base class
            raise _refusal(folder, f"{file} is not a model that onnxruntime can run") from error
        self._inputs, self._where = [each.name for each in self.session.get_inputs()], (folder, file)

    def __call__(self, inputs: dict[str, Array]) -> list[Array]:
        try:
            outputs = self.session.run(
                None, {name: np.ascontiguousarray(inputs[name], np.float32) for name in self._inputs}
            )
        except Exception as error:
            raise _refusal(self._where[0], f"{self._where[1]} does not take this version's inputs") from error
        if not np.isfinite(outputs[0]).all():
            raise _refusal(self._where[0], f"{self._where[1]} gives numbers that are not finite")
        return outputs


def network(folder: Path, engine: str, file: str, large: bool = False) -> Network:
    """The loaded network, kept for the next run until its files change. Only large ones use threads or a GPU."""
    stamp = tuple(path.stat().st_mtime_ns if path.is_file() else 0 for path in (folder / file, folder / MANIFEST))
    found = _cached(folder, engine, file, large, device := devices.chosen if large else "CPU", stamp)
    if large or devices.in_use is None:
        devices.confirm(device, found.session)
    return found


@lru_cache(maxsize=24)
def _cached(folder: Path, engine: str, file: str, threads: bool, device: str, _stamp: tuple[int, ...]) -> Network:
    return Network(folder, engine, file, threads, device)
