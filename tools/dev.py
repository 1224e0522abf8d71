"""Developer commands that do their own set-up: demo, test, lint, build and wine. They need only Python itself."""

from __future__ import annotations

import argparse
import ctypes
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import windows_wheels
from wine import RUNTIMES, Wine, unpack_wheels

ROOT = Path(__file__).resolve().parent.parent
VENV = Path(os.environ.get("FOOTFALL_VENV", ROOT / ".venv"))
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
BPY = {(3, 11): "bpy==4.5.*", (3, 13): "bpy>=5.1,<6"}  # each bpy wheel is for one Python
TORCH, MARKDOWN = "torch==2.13.0", "markdown>=3.5,<4"

# What the bpy module links to and renders with on Linux, and Debian's package for each.
LIBRARIES = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1 libegl-mesa0 libgl1-mesa-dri",
    "libICE.so.6": "libice6",
    "libSM.so.6": "libsm6",
    "libX11.so.6": "libx11-6",
    "libXext.so.6": "libxext6",
    "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6",
    "libXrender.so.1": "libxrender1",
    "libXt.so.6": "libxt6",
    "libxkbcommon.so.0": "libxkbcommon0",
}

RUNTIME, GPU_RUNTIME, PHYSICS = "onnxruntime==1.32.0", "onnxruntime-gpu==1.32.0", "mujoco-core==4.2.0"
BLENDER_PYTHONS = ("3.11", "3.13", "3.14")  # Blender 4.5 and 5.0; 5.1 on; Linux distributions' own builds
PLATFORMS = {
    "linux-x64": "manylinux_2_28_x86_64",
    "windows-x64": "win_amd64",
    "windows-arm64": "win_arm64",
    "macos-arm64": "macosx_14_0_arm64",
}
WITHOUT_PHYSICS = ("windows-arm64",)  # MuJoCo has no wheel for it
CUDA_PLATFORMS = ("linux-x64", "windows-x64")
# The zip holds the manual, these files and every package but benchmarks. The add-on never imports cli or training: the
# Train button runs them, through __main__.py, in another Python.
ADD_ON = [
    *(path for path in ROOT.glob("*.py") if path.name != "setup.py"),
    *(path.parent for path in ROOT.glob("*/__init__.py") if path.parent.name != "benchmarks"),
    *(ROOT / name for name in ("LICENSE", "README.md", "models")),
]


def run(*command: str | Path, **variables: str) -> None:
    status = subprocess.run(command, cwd=ROOT, env=os.environ | variables).returncode
    if status:
        sys.exit(status)


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_with_apt(what: str, packages: list[str]) -> None:
    if not shutil.which("apt-get"):
        sys.exit(f"This needs {what}. Install that, and run this again.")
    print(f"Installing {what}.", flush=True)
    as_root = ["sudo"] * bool(os.geteuid())
    run(*as_root, "apt-get", "update", "-qq")
    run(*as_root, "apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages)


def install_libraries() -> None:
    """Install the system libraries that bpy needs. A desktop has them all. A server or a container may not."""
    if sys.platform == "linux" and (missing := [name for name in LIBRARIES if not loads(name)]):
        packages = " ".join(LIBRARIES[name] for name in missing).split()
        install_with_apt(f"{', '.join(missing)} for Blender's Python module", packages)


def set_up(testing: bool) -> None:
    """Make the virtual environment, or bring it up to date."""
    if sys.version_info[:2] not in BPY:
        sys.exit(
            "Blender's Python module needs Python 3.11 (Blender 4.5) or 3.13 (Blender 5). Run this with one of them."
        )
    install_libraries()
    wanted = [BPY[sys.version_info[:2]], *([TORCH, "-e", ".[train,dev]"] if testing else ["-e", "."])]
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + repr([ROOT, wanted]).encode()).hexdigest()
    done = VENV / f"footfall-{digest[:12]}"
    if not PYTHON.with_name("pip.exe" if os.name == "nt" else "pip").exists():
        run(sys.executable, "-m", "venv", VENV)
    if not done.exists():
        print(f"Installing packages into {VENV}. This takes a few minutes, the first time only.", flush=True)
        run(PYTHON, "-m", "pip", "install", "--quiet", *wanted)
        done.touch()


def demo(arguments: list[str]) -> None:
    set_up(testing=False)
    run(PYTHON.with_name("footfall"), "demo", *arguments)


def test(arguments: list[str]) -> None:
    set_up(testing=True)
    os.environ["OMP_NUM_THREADS"] = "1"  # each core has a worker of its own
    run(PYTHON, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *arguments)


def lint(_arguments: list[str]) -> None:
    set_up(testing=True)
    run(PYTHON, "-m", "ruff", "check", ".")
    run(PYTHON, "-m", "ruff", "format", "--check", ".")
    # mypy needs the package under its own name, which the checkout's folder may not have.
    link = ROOT / ".mypy_root" / "footfall"
    link.parent.mkdir(exist_ok=True)
    if not link.is_symlink():
        link.symlink_to("..", target_is_directory=True)
    run(PYTHON, "-m", "mypy")


def build(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="dev.py build")
    parser.add_argument("--platform", choices=PLATFORMS, action="append")
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    parser.add_argument("--python", choices=BLENDER_PYTHONS, action="append", help="bundle wheels for this Python only")
    parser.add_argument("--gpu", action="store_true", help="bundle onnxruntime-gpu, in a zip for each Python")
    options = parser.parse_args(arguments)
    platforms, versions = (
        options.platform or (CUDA_PLATFORMS if options.gpu else PLATFORMS),
        options.python or BLENDER_PYTHONS,
    )
    if options.gpu and not set(platforms) <= set(CUDA_PLATFORMS):
        parser.error(f"onnxruntime-gpu is only made for {' and '.join(CUDA_PLATFORMS)}")
    if find_packer(sys.executable) is None:
        set_up(testing=False)
    python = sys.executable if find_packer(sys.executable) else str(PYTHON)
    release = re.findall(r'^version = "(.+)"', (ROOT / "blender_manifest.toml").read_text(), re.M)[0]
    options.out.mkdir(parents=True, exist_ok=True)
    for platform in platforms:
        stem = options.out.resolve() / f"footfall-{release}-{platform.replace('-', '_')}"
        if not options.gpu:
            pack(python, platform, versions, RUNTIME, f"{stem}.zip")
        for version in versions if options.gpu else ():  # each of these wheels is up to 250 MB
            pack(python, platform, [version], GPU_RUNTIME, f"{stem}-gpu-python{version}.zip")


def pack(python: str, platform: str, versions: list[str] | tuple[str, ...], runtime: str, zipped: str) -> None:
    """Build one zip, and check it with Blender's validator."""
    packer = find_packer(python) or sys.exit("The bpy package has no extension builder.")
    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder)
        for path in ADD_ON:
            if path.is_dir():
                shutil.copytree(path, stage / path.name, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(path, stage)
        with tempfile.TemporaryDirectory() as tools:
            run(python, "-m", "pip", "install", "-qq", "--target", tools, MARKDOWN)
            run(python, ROOT / "tools/manual.py", stage / "manual", PYTHONPATH=tools)
        wanted = [runtime] if platform in WITHOUT_PHYSICS else [runtime, PHYSICS]
        for version in versions:
            target = ("--python-version", version, "--platform", PLATFORMS[platform], "--dest", stage / "wheels")
            run(python, "-m", "pip", "download", "-qq", "--no-deps", "--only-binary=:all:", *target, *wanted)
        if platform.startswith("windows"):
            windows_wheels.repair(python, stage / "wheels", PLATFORMS[platform])
        wheels = [f"./wheels/{wheel.name}" for wheel in sorted((stage / "wheels").iterdir())]
        header = f"platforms = {json.dumps([platform])}\nwheels = {json.dumps(wheels)}\n"
        (stage / "blender_manifest.toml").write_text(header + (ROOT / "blender_manifest.toml").read_text())
        run(python, packer, "build", "--source-dir", stage, "--output-filepath", zipped)
        run(python, packer, "validate", zipped)


def wine(arguments: list[str]) -> None:
    """Build the Windows zip, and use it in Windows' bpy under Wine with each C++ runtime."""
    parser = argparse.ArgumentParser(prog="dev.py wine", description=wine.__doc__)
    parser.add_argument("--runtime", choices=RUNTIMES, action="append", help="old is that of Blender 4.5 and 5.0")
    parser.add_argument("--rig", type=Path, action="append", default=[], help="an FBX or glTF humanoid to in-between")
    options = parser.parse_args(arguments)
    if not shutil.which("wine"):
        install_with_apt("Wine", ["wine", "wine64"])
    windows = Wine(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "footfall/wine")
    windows.install()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        build(["--platform", "windows-x64", "--python", "3.11", "--out", temporary])
        (zipped,) = folder.glob("*.zip")
        rigs = [word for rig in options.rig for word in ("--rig", rig)]
        for runtime in options.runtime or RUNTIMES:
            trials = [[ROOT / "tests/use_the_zip.py", zipped, *rigs]]
            if runtime == "old":  # which also shows that this runtime is really in use
                unpack_wheels([RUNTIME, PHYSICS], folder / "unrepaired")
                trials.append([ROOT / "tests/use_the_zip.py", zipped, "--unusable-libraries", folder / "unrepaired"])
            for trial in trials:
                done = windows.python(runtime, *trial)
                if done.returncode or "PASSED" not in done.stdout:
                    sys.exit(f"{done.stdout}\nThe Windows zip failed with {RUNTIMES[runtime]}.")
                print(f"{RUNTIMES[runtime]}:", *re.findall("PASSED.*", done.stdout), flush=True)


def find_packer(python: str) -> Path | None:
    """Blender's own extension builder, inside that Python's bpy package."""
    query = "import sysconfig; print(sysconfig.get_path('platlib'))"
    packages = Path(subprocess.run([python, "-c", query], capture_output=True, text=True, check=True).stdout.strip())
    return next(packages.glob("bpy/*/scripts/addons_core/bl_pkg/cli/blender_ext.py"), None)


if __name__ == "__main__":
    commands = {"demo": demo, "test": test, "lint": lint, "build": build, "wine": wine}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(f"usage: dev.py {{{','.join(commands)}}} [arguments]")
    commands[sys.argv[1]](sys.argv[2:])
