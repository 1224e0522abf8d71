"""Install a zip in a Python that has only bpy, and use it. test_installed.py runs this, and so does `dev.py wine`."""

import argparse
import importlib
import os
import sys
import tempfile
import traceback
from pathlib import Path

import bpy
import numpy as np

ADD_ON = "bl_ext.user_default.footfall"
ops = bpy.ops.footfall
connections = []


def stay_offline(event, _arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        connections.append(event)
        raise OSError("this run is offline")


def part(name):
    return importlib.import_module(f"{ADD_ON}.{name}")


def armature(skeleton, hips):
    rig = bpy.data.objects.new("Animal", bpy.data.armatures.new("Animal"))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name, parent, head in zip(skeleton.names, skeleton.parents, skeleton.rest - skeleton.rest[0] + hips):
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail = head, head + [0, -0.05, 0]
        bone.parent = rig.data.edit_bones[skeleton.names[parent]] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def left_foot(rig, frames):
    foot, places = rig.pose.bones[rig.footfall.roles["foot.L"].bone], []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        places.append(rig.matrix_world @ foot.head)
    return np.array(places)


def assert_steps(distances, label):
    """A foot that is at these distances on each frame covers about 3 m, and both rests and swings."""
    pace = np.diff(distances) * 30
    assert 2.2 < pace.sum() / 30 < 3.8 and pace[20:70].min() < 0.3 and pace.max() > 1.8, (label, pace)


def assert_steps_along(rig, **arguments):
    curve = bpy.data.objects.new("Line", bpy.data.curves.new("Line", "CURVE"))
    curve.data.splines.new("POLY").points.add(1)
    curve.data.splines[0].points.foreach_set("co", [0, 0, 0, 1, 0, -3, 0, 1])
    bpy.context.scene.collection.objects.link(curve)
    assert ops.follow_path(curve=curve.name, frame_start=1, frame_end=90, **arguments) == {"FINISHED"}
    assert_steps(-left_foot(rig, range(1, 91))[:, 1], arguments)
    ops.clear()


def assert_refused(operator, reason):
    try:
        operator()
    except RuntimeError as error:
        assert reason in str(error) and "Traceback" not in str(error), error
    else:
        raise AssertionError(f"no refusal with: {reason}")


def assert_inbetweens(path):
    """Import a character, key two standing poses 3 m apart, and check that it walks from one to the other."""
    bpy.ops.wm.read_homefile(use_empty=True)
    part("character.files.sources").import_file(path)
    scene, stances = bpy.context.scene, part("motion.stances")
    scene.render.fps, scene.render.fps_base = 30, 1
    rig = max((each for each in scene.objects if each.type == "ARMATURE"), key=lambda each: len(each.data.bones))
    bpy.context.view_layer.objects.active = rig
    rig.animation_data_clear()
    part("samples.demo_scene").key_poses(rig, scene, [1, 91], stances.pose([stances.stand(), stances.stand(y=-3)]))
    ops.map_rig()
    before = left_foot(rig, (1, 91))
    assert ops.inbetween() == {"FINISHED"}
    after, travel = left_foot(rig, range(1, 92)), before[1] - before[0]
    assert np.abs(after[[0, -1]] - before).max() < 1e-4 * np.linalg.norm(travel), path
    assert_steps(3 * after @ travel / (travel @ travel), path)


def install(zipped):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30
    bpy.ops.extensions.package_install_files(filepath=zipped, repo="user_default", enable_on_install=True)
    assert "onnxruntime" not in sys.modules


def use_unusable_libraries(folder):
    """With libraries that cannot load in place of the zip's, each button gives a message and Blender lives."""
    sys.path.insert(0, folder)
    ops.add_demo()
    assert_refused(ops.inbetween, "onnxruntime cannot be loaded")
    assert_refused(ops.ragdoll, "cannot be loaded")
    return "libraries that cannot load give a message"


def use(folder, rigs, training_python):
    preferences, clips, pack = bpy.context.preferences.addons[ADD_ON].preferences, folder / "clips", folder / "pack"
    clips.mkdir()
    ops.add_demo()
    engines = part("inference.dispatch").ENGINES
    for engine in (name for name, each in engines.items() if "keys" in each.honours):
        assert ops.inbetween(engine=engine) == {"FINISHED"}
    assert part("properties.preferences").device_line() == "Running on the CPU"
    assert "mujoco" not in sys.modules
    assert all((part("panels.manual").FOLDER / f"{page}.html").exists() for page in part("panels.manual").TOPICS)
    bpy.ops.export_anim.bvh(filepath=str(clips / "walk.bvh"), frame_start=1, frame_end=91)
    if training_python:  # it trains while the rest is tried
        preferences.python = training_python
        ops.train(trainer="PFNN", clips=str(clips), pack=str(pack), minutes=0.001)
    assert ops.ragdoll(frame_start=1, frame_end=40) == {"FINISHED"}
    assert ops.retarget(filepath=str(clips / "walk.bvh")) == {"FINISHED"}

    preferences.device = "CUDA"
    assert_refused(ops.inbetween, "this onnxruntime is the CPU build")
    preferences.device = "CPU"

    rig = part("samples.mannequin").add(bpy.context)
    for engine in engines:
        assert_steps_along(rig, engine=engine)
    assert_steps_along(rig, style="PROUD")

    if training_python:
        assert_trained_pack_walks(rig, pack, preferences)

    animal = part("motion.quadruped")
    assert_steps_along(armature(animal.ANIMAL.skeleton, [0, 0, animal.HIP_HEIGHT]))
    for path in rigs:
        assert_inbetweens(path)

    assert not connections and not {"torch", f"{ADD_ON}.training", f"{ADD_ON}.cli"} & set(sys.modules)
    for library in ("onnxruntime", "mujoco"):
        assert Path(sys.modules[library].__file__).is_relative_to(os.environ["BLENDER_USER_RESOURCES"])
    home = Path(os.environ.get("LOCALAPPDATA") or Path.home())
    assert not [path for path in home.rglob("*") if "onnxruntime" in path.name.lower()], "telemetry left files"
    return f"{len(engines)} engines, the ragdoll, retargeting, an animal, and In-between on {len(rigs)} imported rigs"


def assert_trained_pack_walks(rig, pack, preferences):
    (run,) = part("operators.training_process").latest
    assert run.process.wait(300) == 0, run.log.read_text()
    ops.add_pack(directory=str(pack))
    assert [part("properties.preferences").described(each.folder) for each in preferences.packs] == [
        ("pack (pfnn)", True)
    ]
    ops.use_pack(folder=preferences.packs[0].folder)
    assert_steps_along(rig)
    ops.use_pack(folder="")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("zip")
    parser.add_argument("--rig", type=Path, action="append", default=[], help="an FBX or glTF humanoid")
    parser.add_argument("--training-python", help="a Python with torch, for the Train button")
    parser.add_argument("--unusable-libraries", help="a folder with an onnxruntime and a mujoco that cannot load")
    options = parser.parse_args()
    sys.addaudithook(stay_offline)
    install(options.zip)
    if options.unusable_libraries:
        return use_unusable_libraries(options.unusable_libraries)
    with tempfile.TemporaryDirectory(" Ходьба") as folder:
        return use(Path(folder), options.rig, options.training_python)


if __name__ == "__main__":
    try:
        print("PASSED", main(), flush=True)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
