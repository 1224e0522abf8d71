"""Which processor onnxruntime runs the large networks on. The small ones, run once a frame, stay on the CPU."""

from importlib import metadata
from typing import Any

from ...motion.errors import FootfallError
from . import native

DEVICES = ("CPU", "CUDA")
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
REINSTALL = 'pip uninstall -y onnxruntime onnxruntime-gpu, and then pip install "onnxruntime-gpu[cuda,cudnn]"'

chosen = "CPU"
in_use: str | None = None  # the provider that last took a large network


def runtime() -> Any:
    """The onnxruntime module. It is imported on first use, so that enabling the add-on stays quick."""
    onnxruntime = native.load("onnxruntime", "onnxruntime")
    if not hasattr(onnxruntime, "InferenceSession"):  # its CPU and GPU packages share files, and one was uninstalled
        raise FootfallError(f"onnxruntime is partly removed. Install Footfall again, or else run {REINSTALL}.")
    onnxruntime.disable_telemetry_events()  # another add-on may have imported it before the variable was set
    return onnxruntime


def choose(device: str) -> None:
    global chosen
    providers(device)
    chosen = device


def providers(device: str) -> list[str]:
    """The execution providers for a session on `device`. One that is not available is refused, with the reason."""
    if device == "CPU":
        return [CPU]
    if CUDA in runtime().get_available_providers():
        return [CUDA, CPU]
    if {"onnxruntime", "onnxruntime-gpu"} <= {
        each.lower().replace("_", "-") for each in metadata.packages_distributions().get("onnxruntime", [])
    }:
        raise FootfallError(
            "CUDA cannot be used: the CPU and GPU packages of onnxruntime are both installed, and clash. Run "
            f"{REINSTALL}."
        )
    raise FootfallError(
        "CUDA cannot be used: this onnxruntime is the CPU build. Install Footfall's GPU zip in place of this one, "
        f"or else run {REINSTALL}. Or choose the CPU."
    )


def confirm(device: str, session: Any) -> None:
    """Note which provider a session got, and refuse onnxruntime's silent fallback from CUDA to the CPU."""
    global in_use
    in_use = session.get_providers()[0]
    if device == "CUDA" and in_use != CUDA:
        raise FootfallError(
            "CUDA cannot be used: onnxruntime could not start it. It needs an NVIDIA GPU, with the CUDA and cuDNN "
            "libraries that the system console names. Install those, or choose the CPU."
        )
