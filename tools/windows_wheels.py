"""Give Windows wheels a C++ runtime of their own.

Blender 4.5 and 5.0 load MSVCP140.dll 14.29, and Windows then hands that copy to every library that asks for the name.
onnxruntime and MuJoCo are built for 14.40 or later, and crash on it. delvewheel copies a newer runtime into each wheel
under another name, and points the wheel's libraries at the copy.
"""

import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

DELVEWHEEL, RUNTIME = "delvewheel==1.13.2", "msvc-runtime==14.44.35112"
# Blender does not unpack a wheel again if one of its version is there already, from an earlier Footfall or from another
# add-on. Of two wheels it keeps the higher version, and this label is higher than none.
VERSION_LABEL = "+footfall"
NOT_COPIED = ("mujoco.dll", "onnxruntime*.dll", "cu*.dll", "nv*.dll")  # in the wheels already, or NVIDIA's


def repair(python: str, folder: Path, platform: str) -> None:
    """Replace the wheels in `folder`, which are for a platform such as win_amd64. `python` must have pip."""
    with tempfile.TemporaryDirectory() as temporary:
        work, pip = Path(temporary), [python, "-m", "pip", "-qq"]
        subprocess.run([*pip, "install", "--target", work / "tool", DELVEWHEEL], check=True)
        target = ["--python-version", "3.11", "--platform", platform, "--only-binary=:all:"]
        subprocess.run([*pip, "download", "--no-deps", *target, "--dest", work, RUNTIME], check=True)
        with zipfile.ZipFile(next(work.glob("msvc_runtime-*.whl"))) as runtime:
            runtime.extractall(work / "runtime")
        (libraries,) = work.glob("runtime/*.data/data")
        licence = next(work.glob("runtime/*.dist-info/licenses/LICENSE")).read_bytes()
        wheels = [_relabel(wheel, work, licence) for wheel in sorted(folder.glob("*.whl"))]
        options = ["--analyze-existing", "--add-path", str(libraries), "--exclude", os.pathsep.join(NOT_COPIED)]
        done = subprocess.run(
            [python, "-m", "delvewheel", "repair", *options, "--wheel-dir", folder, *wheels],
            env=os.environ | {"PYTHONPATH": str(work / "tool")},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(done.stdout + done.stderr)


def _relabel(wheel: Path, folder: Path, licence: bytes) -> Path:
    """Move a wheel into `folder`, with the version label and the runtime's licence. delvewheel rewrites its RECORD."""
    name, version, _ = wheel.name.split("-", 2)
    old, new = f"{name}-{version}", f"{name}-{version}{VERSION_LABEL}"
    relabelled = folder / wheel.name.replace(old, new)
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(relabelled, "w") as target:
        for member in source.namelist():
            data = source.read(member)
            if member == f"{old}.dist-info/METADATA":
                data = re.sub(rb"(?m)^Version: \S+", rb"\g<0>" + VERSION_LABEL.encode(), data, count=1)
            target.writestr(member.replace(old, new, 1), data)
        target.writestr(f"{new}.dist-info/licenses/MSVC-RUNTIME.txt", licence)
    wheel.unlink()
    return relabelled
