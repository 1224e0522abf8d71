"""Developer commands that do their own set-up: demo, test, lint and build. They need only Python itself."""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = Path(os.environ.get("FOOTFALL_VENV", ROOT / ".venv"))
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
BPY = {(3, 11): "bpy==4.5.*", (3, 13): "bpy>=5.1,<6"}  # each bpy wheel is for one Python
TORCH = "torch==2.13.0"

WHEELS = ("onnxruntime==1.32.0", "mujoco-core==4.2.0")
BLENDER_PYTHONS = ("3.11", "3.13", "3.14")  # Blender 4.5 and 5.0; 5.1 on; Linux distributions' own builds
PLATFORMS = {"linux-x64": "manylinux_2_28_x86_64", "windows-x64": "win_amd64", "macos-arm64": "macosx_14_0_arm64"}
ADD_ON = (
    "__init__.py",
    "pipeline.py",
    "LICENSE",
    "README.md",
    "panels",
    "operators",
    "scene",
    "inference",
    "cleanup",
    "retarget",
    "motion",
    "models",
)


def run(*command: str | Path) -> None:
    status = subprocess.run(command, cwd=ROOT).returncode
    if status:
        sys.exit(status)


def set_up(testing: bool) -> None:
    """Make the virtual environment, or bring it up to date."""
    if sys.version_info[:2] not in BPY:
        sys.exit(
            "Blender's Python module needs Python 3.11 (Blender 4.5) or 3.13 (Blender 5). Run this with one of them."
        )
    wanted = [BPY[sys.version_info[:2]], *([TORCH, "-e", ".[train,dev]"] if testing else ["-e", "."])]
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + repr([ROOT, wanted]).encode()).hexdigest()
    done = VENV / f"footfall-{digest[:12]}"
    if not PYTHON.exists():
        run(sys.executable, "-m", "venv", VENV)
    if not done.exists():
        run(PYTHON, "-m", "pip", "install", "--quiet", *wanted)
        done.touch()


def demo(arguments: list[str]) -> None:
    set_up(testing=False)
    run(PYTHON.with_name("footfall"), "demo", *arguments)


def test(arguments: list[str]) -> None:
    set_up(testing=True)
    run(PYTHON, "-m", "pytest", *arguments)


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
    options = parser.parse_args(arguments)
    if find_packer(sys.executable) is None:
        set_up(testing=False)
    python = sys.executable if find_packer(sys.executable) else str(PYTHON)
    packer = find_packer(python) or sys.exit("The bpy package has no extension builder.")
    manifest = (ROOT / "blender_manifest.toml").read_text()
    options.out.mkdir(parents=True, exist_ok=True)
    for platform in options.platform or PLATFORMS:
        with tempfile.TemporaryDirectory() as folder:
            stage = Path(folder)
            for name in ADD_ON:
                if (ROOT / name).is_dir():
                    shutil.copytree(ROOT / name, stage / name, ignore=shutil.ignore_patterns("__pycache__"))
                else:
                    shutil.copy(ROOT / name, stage)
            for version in BLENDER_PYTHONS:
                target = ("--python-version", version, "--platform", PLATFORMS[platform], "--dest", stage / "wheels")
                run(python, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", *target, *WHEELS)
            wheels = [f"./wheels/{wheel.name}" for wheel in sorted((stage / "wheels").iterdir())]
            header = f"platforms = {json.dumps([platform])}\nwheels = {json.dumps(wheels)}\n"
            (stage / "blender_manifest.toml").write_text(header + manifest)
            zipped = (
                options.out.resolve()
                / f"footfall-{tomllib.loads(manifest)['version']}-{platform.replace('-', '_')}.zip"
            )
            run(python, packer, "build", "--source-dir", stage, "--output-filepath", zipped)
            run(python, packer, "validate", zipped)


def find_packer(python: str) -> Path | None:
    """Blender's own extension builder, inside that Python's bpy package."""
    query = "import sysconfig; print(sysconfig.get_path('platlib'))"
    packages = Path(subprocess.run([python, "-c", query], capture_output=True, text=True, check=True).stdout.strip())
    return next(packages.glob("bpy/*/scripts/addons_core/bl_pkg/cli/blender_ext.py"), None)


if __name__ == "__main__":
    commands = {"demo": demo, "test": test, "lint": lint, "build": build}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(f"usage: dev.py {{{','.join(commands)}}} [arguments]")
    commands[sys.argv[1]](sys.argv[2:])
