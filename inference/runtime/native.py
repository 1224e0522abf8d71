"""Import a compiled library so that a failure is a message, and never the end of Blender."""

import ctypes
import importlib
import importlib.util
import json
import subprocess
import sys
from types import ModuleType

from ...motion.errors import FootfallError

TRIAL_SECONDS = 120
# Blender brings its own C++ runtime, which its Python program would not load by itself.
WINDOWS_RUNTIME = ("vcruntime140_1.dll", "msvcp140.dll", "msvcp140_1.dll", "msvcp140_atomic_wait.dll")

# An exception is left for the real import to report. Only a crash keeps the second line from being printed.
_TRIAL = """
import ctypes, json, os, sys
name, sys.path[:], libraries = json.load(sys.stdin)
if sys.platform == "win32":
    ctypes.windll.kernel32.SetErrorMode(0x8003)  # no dialog for a crash
for library in libraries:
    ctypes.CDLL(library)
print("trial started", flush=True)
try:
    __import__(name)
finally:
    print("trial ended", flush=True)
    os._exit(0)
"""


def load(name: str, label: str) -> ModuleType:
    """Import the module `name`, or raise a FootfallError that calls it `label`.

    A library can kill the process as it loads: a damaged file, an old C++ runtime, an instruction that the processor
    lacks. Python cannot catch that, so the first import is tried in a child process.
    """
    remedy = "Install Footfall again, from the zip made for this system"
    if name not in sys.modules and importlib.util.find_spec(name) and (crash := _crash_on_import(name)):
        raise FootfallError(
            f"{label} cannot be loaded: {crash}. {remedy}, and remove any other add-on that brings its own {label}."
        )
    try:
        return importlib.import_module(name)
    except Exception as error:  # a DLL that does not load is an OSError, and a package may raise anything
        raise FootfallError(f"{label} cannot be loaded ({error}). {remedy}.") from error


def _crash_on_import(name: str) -> str | None:
    """How importing a module ends a child process. None if the child survives, or cannot be started at all."""
    try:
        trial = subprocess.run(
            [sys.executable or "", "-I", "-S", "-c", _TRIAL],
            input=json.dumps([name, [str(folder) for folder in sys.path], _loaded_windows_runtime()]).encode(),
            capture_output=True,
            timeout=TRIAL_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except subprocess.TimeoutExpired:
        return f"it did not start within {TRIAL_SECONDS} seconds"
    except OSError:
        return None
    if b"trial started" in trial.stdout and b"trial ended" not in trial.stdout:
        return f"it crashes as it starts on this computer, with status {trial.returncode}"
    return None


def _loaded_windows_runtime() -> list[str]:
    """The paths of the C++ runtime's DLLs that this process has loaded. Other systems have none."""
    paths: list[str] = []
    if sys.platform == "win32":
        kernel, path = ctypes.WinDLL("kernel32"), ctypes.create_unicode_buffer(32768)
        kernel.GetModuleHandleW.restype = ctypes.c_void_p
        for name in WINDOWS_RUNTIME:
            handle = kernel.GetModuleHandleW(name)
            if handle and kernel.GetModuleFileNameW(ctypes.c_void_p(handle), path, len(path)):
                paths.append(path.value)
    return paths
