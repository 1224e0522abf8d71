"""The built zip, installed into a fresh Blender profile of a Python that has only bpy."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
# What Blender itself ships, of the packages that Footfall uses.
BLENDERS_OWN = (
    "bpy",
    "numpy",
    "numpy.libs",
    "charset_normalizer",
    "requests",
    "urllib3",
    "idna",
    "certifi",
    "*__mypyc*.so",
)

USE_IT = """
import os, sys, bpy
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)
assert "onnxruntime" not in sys.modules
bpy.ops.footfall.add_demo()
assert bpy.ops.footfall.inbetween() == {"FINISHED"}
assert "mujoco" not in sys.modules
assert bpy.ops.footfall.ragdoll(frame_start=1, frame_end=40) == {"FINISHED"}
assert bpy.ops.footfall.retarget(filepath=sys.argv[2]) == {"FINISHED"}
print("RUNTIME", sys.modules["onnxruntime"].__file__, "PHYSICS", sys.modules["mujoco"].__file__, flush=True)
os._exit(0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="builds and installs the Linux zip")
def test_the_zip_installs_and_works_with_its_own_runtime(tmp_path, walk_file):
    subprocess.run(
        [sys.executable, ROOT / "tools/dev.py", "build", "--platform", "linux-x64", "--out", tmp_path], check=True
    )
    venv.create(tmp_path / "python")
    packages = next((tmp_path / "python/lib").glob("python*/site-packages"))
    for pattern in BLENDERS_OWN:
        for path in Path(sysconfig.get_path("platlib")).glob(pattern):
            (packages / path.name).symlink_to(path)
    (profile := tmp_path / "profile").mkdir()
    done = subprocess.run(
        [tmp_path / "python/bin/python", "-I", "-c", USE_IT, next(tmp_path.glob("*.zip")), walk_file],
        env=os.environ | {"BLENDER_USER_RESOURCES": str(profile)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert f"RUNTIME {profile}" in done.stdout and f"PHYSICS {profile}" in done.stdout, done.stdout + done.stderr
