import os
import sys
import tarfile
import tempfile
from pathlib import Path

# Before bpy loads, so that caches and preferences go to a profile of the tests' own.
_profile = tempfile.TemporaryDirectory()
os.environ["BLENDER_USER_RESOURCES"] = _profile.name
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for a test that imports onnxruntime itself

import bpy
import numpy as np
import pytest

import footfall
from footfall import pipeline
from footfall.motion import bvh
from footfall.motion.request import Keys, Request
from footfall.motion.stances import pose, stand
from footfall.retarget.transfer import MODEL_FIGURE
from footfall.samples import mannequin

SHARED = Path(__file__).resolve().parents[2] / "shared"
_status = [1]


def pytest_sessionfinish(exitstatus):
    _status[0] = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure():
    # bpy 4.5 hangs at exit once a class has been registered.
    _profile.cleanup()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(_status[0])


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        if os.environ.get("FOOTFALL_REQUIRE_SHARED"):
            pytest.fail(f"{SHARED} is missing, and this run must use it")
        pytest.skip("other people's rigs and capture are not beside the repository, in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def accad(shared, tmp_path_factory):
    """A folder of takes by a performer that no model was trained on."""
    folder = tmp_path_factory.mktemp("accad")
    with tarfile.open(shared / "data/accad/accad.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def _registered():
    footfall.register()


@pytest.fixture
def scene(_registered):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30
    return bpy.context.scene


@pytest.fixture
def rig(scene):
    return mannequin.add(bpy.context)


@pytest.fixture(scope="session")
def walk_file(tmp_path_factory):
    """91 frames of the shipped model walking 3 m, as a Z-up BVH in metres."""
    keys = Keys(np.array([0, 90]), pose([stand(), stand(y=-3)]), np.ones((2, 23), bool))
    clip = pipeline.generate(MODEL_FIGURE, Request.between(keys)).clip
    path = tmp_path_factory.mktemp("walk") / "walk.bvh"
    bvh.write(bvh.Bvh(clip, 30.0, np.zeros((22, 3))), path)
    return path
