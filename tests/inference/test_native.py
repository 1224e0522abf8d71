"""The compiled libraries: one that cannot load gives a message, and onnxruntime sends nothing."""

import os
import subprocess
import sys

import bpy
import pytest
from helpers import WALK, data_blocks, key

from footfall.inference.runtime import packs
from footfall.ragdoll.simulator import mujoco_model

FAILURES = {
    "import ctypes; ctypes.string_at(0)": "crashes as it starts",
    "import os; os.abort()": "crashes as it starts",
    "import os; os._exit(0)": "crashes as it starts",
    "raise OSError('a DLL did not start')": "a DLL did not start",
    "raise ImportError('no such symbol')": "no such symbol",
}


@pytest.mark.parametrize("code", FAILURES)
@pytest.mark.parametrize(("module", "operator"), [("onnxruntime", "inbetween"), ("mujoco", "ragdoll")])
def test_a_library_that_cannot_load_gives_a_message(rig, tmp_path, monkeypatch, module, operator, code):
    key(rig, WALK)
    (tmp_path / f"{module}.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, module, raising=False)
    packs._cached.cache_clear()
    before = data_blocks()
    with pytest.raises(RuntimeError, match=f"(?i)^Error: {module} cannot be loaded.*{FAILURES[code]}"):
        getattr(bpy.ops.footfall, operator)(frame_start=1, frame_end=91)
    assert data_blocks() == before


def test_windows_on_arm_is_told_why_it_has_no_ragdoll(rig, monkeypatch):
    monkeypatch.setattr(mujoco_model.sysconfig, "get_platform", lambda: "win-arm64")
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(RuntimeError, match="not made for Windows on ARM"):
        bpy.ops.footfall.ragdoll(frame_start=1, frame_end=20)


@pytest.mark.parametrize("entry", ["command", "training"])
def test_a_run_leaves_no_device_id_in_an_empty_home(walk_file, tmp_path, entry):
    (home := tmp_path / "home").mkdir()
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "SYSTEMROOT") if name in os.environ}
    environment = kept | dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(home))
    # torch may import onnxruntime by itself, so importing the training code must be enough to turn telemetry off.
    training = "import os, footfall.training.pack.export; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    arguments = {
        "command": ["-m", "footfall", "inbetween", walk_file, "out.bvh"],
        "training": ["-c", f"{training}; import onnxruntime"],
    }
    subprocess.run([sys.executable, *arguments[entry]], cwd=tmp_path, env=environment, check=True, timeout=300)
    assert not [path for path in home.rglob("*") if path.is_file()]
