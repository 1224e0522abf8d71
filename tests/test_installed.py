"""What is released: the zip in a fresh Blender profile of a Python that has only bpy, and the wheel."""

import os
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import bpy
import numpy as np
import pytest
from packaging.requirements import Requirement

from footfall.benchmarks.measure import track

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SHARED_RIGS, REAL_RIGS = ROOT.parent / "shared/rigs", ("biped_rocketbox.fbx", "godette.vrm")  # used if they are there

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="installs the Linux zip")


def python_with(folder, wanted):
    """A new environment with links to these installed packages and what they require, and to nothing else."""
    venv.create(folder)
    packages, wanted = next((folder / "lib").glob("python*/site-packages")), list(wanted)
    for name in wanted:
        found = metadata.distribution(name)
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__", *os.listdir(packages)}:
            (packages / top).symlink_to(found.locate_file(top))
        needs = [Requirement(each) for each in found.requires or ()]
        wanted += [each.name for each in needs if not each.marker or each.marker.evaluate({"extra": ""})]
    return folder / "bin/python"


def test_the_zip_installs_and_runs_every_engine_offline(tmp_path):
    subprocess.run(
        [sys.executable, ROOT / "tools/dev.py", "build", "--platform", "linux-x64", "--out", tmp_path], check=True
    )
    zipped = tmp_path / f"footfall-{PROJECT['project']['version']}-linux_x64.zip"
    wheels = [name for name in zipfile.ZipFile(zipped).namelist() if name.startswith("wheels/onnxruntime")]
    assert {"cp311", "cp313"} <= {name.split("-")[2] for name in wheels}
    (profile := tmp_path / "profile").mkdir()
    (home := tmp_path / "home").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    rigs = [word for name in REAL_RIGS if (SHARED_RIGS / name).exists() for word in ("--rig", SHARED_RIGS / name)]
    script, python = Path(__file__).with_name("use_the_zip.py"), python_with(tmp_path / "python", ["bpy"])
    done = subprocess.run(
        [python, "-I", script, zipped, "--training-python", sys.executable, *rigs],
        env=environment | {"BLENDER_USER_RESOURCES": str(profile), "HOME": str(home)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0 and "PASSED" in done.stdout, done.stdout + done.stderr


def test_the_demo_runs_from_a_built_wheel_outside_the_checkout(scene, tmp_path):
    left_out = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=left_out)
    pip = [sys.executable, "-m", "pip", "-qq"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    wheel = next(tmp_path.glob("*.whl"))
    files = {f"footfall/{path.relative_to(source)}" for path in (*source.rglob("*.py"), *source.glob("models/*/*"))}
    files = {name for name in files if name.split("/")[1] not in ("build", "tests", "tools", "docs", "setup.py")}
    assert files <= set(zipfile.ZipFile(wheel).namelist())
    python = python_with(tmp_path / "python", [Requirement(each).name for each in PROJECT["project"]["dependencies"]])
    alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([*pip, "--python", python, "install", "--no-deps", wheel], env=alone, check=True)
    shutil.rmtree(source)
    subprocess.run([python.with_name("footfall"), "demo"], cwd=tmp_path, env=alone, check=True, timeout=300)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "demo/demo.blend"))
    assert track(bpy.context.object, 1, 91).measures.good_walk
    pixels = np.array(bpy.data.images.load(str(tmp_path / "demo/demo.png")).pixels).reshape(2, -1)
    assert np.abs(pixels[0] - pixels[1]).mean() > 0.002
