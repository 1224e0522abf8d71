"""Run by test_installed.py in a Python that has only bpy, with the zip, a folder of clips, and a Python with torch."""

import importlib
import os
import sys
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


def assert_steps_along(rig, **arguments):
    """Follow a line of 3 m, on which the left foot must both rest and swing."""
    curve = bpy.data.objects.new("Line", bpy.data.curves.new("Line", "CURVE"))
    curve.data.splines.new("POLY").points.add(1)
    curve.data.splines[0].points.foreach_set("co", [0, 0, 0, 1, 0, -3, 0, 1])
    bpy.context.scene.collection.objects.link(curve)
    assert ops.follow_path(curve=curve.name, frame_start=1, frame_end=90, **arguments) == {"FINISHED"}
    foot, places = rig.pose.bones[rig.footfall.roles["foot.L"].bone], []
    for frame in range(1, 91):
        bpy.context.scene.frame_set(frame)
        places.append((rig.matrix_world @ foot.head).y)
    pace = -np.diff(places) * 30
    assert 2.2 < pace.sum() / 30 < 3.8 and pace[20:70].min() < 0.3 and pace.max() > 1.8, (arguments, pace)
    ops.clear()


def use(zipped, clips, python):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30
    bpy.ops.extensions.package_install_files(filepath=zipped, repo="user_default", enable_on_install=True)
    assert "onnxruntime" not in sys.modules
    preferences, pack = bpy.context.preferences.addons[ADD_ON].preferences, Path(clips).with_name("pack")
    preferences.python = python
    ops.train(trainer="PFNN", clips=clips, pack=str(pack), minutes=0.001)

    ops.add_demo()
    engines = part("inference.dispatch").ENGINES
    for engine in (name for name, each in engines.items() if "keys" in each.honours):
        assert ops.inbetween(engine=engine) == {"FINISHED"}
    assert part("properties.preferences").provider_line() == "In use: CPUExecutionProvider"
    assert "mujoco" not in sys.modules
    assert ops.ragdoll(frame_start=1, frame_end=40) == {"FINISHED"}
    assert ops.retarget(filepath=os.path.join(clips, "walk.bvh")) == {"FINISHED"}

    preferences.device = "CUDA"
    try:
        ops.inbetween()
    except RuntimeError as error:
        assert "this onnxruntime is the CPU build" in str(error)
    else:
        raise AssertionError("CUDA was not refused")
    preferences.device = "CPU"

    rig = part("samples.mannequin").add(bpy.context)
    for engine in engines:
        assert_steps_along(rig, engine=engine)
    assert_steps_along(rig, style="PROUD")

    (run,) = part("operators.training_process").latest
    assert run.process.wait(300) == 0, run.log.read_text()
    ops.add_pack(directory=str(pack))
    assert [part("properties.preferences").described(each.folder) for each in preferences.packs] == [
        ("pack (pfnn)", True)
    ]
    ops.use_pack(folder=preferences.packs[0].folder)
    assert_steps_along(rig)
    ops.use_pack(folder="")

    animal = part("motion.quadruped")
    assert_steps_along(armature(animal.ANIMAL.skeleton, [0, 0, animal.HIP_HEIGHT]))
    assert not connections and not {"torch", f"{ADD_ON}.training", f"{ADD_ON}.cli"} & set(sys.modules)
    print("RUNTIME", sys.modules["onnxruntime"].__file__, "PHYSICS", sys.modules["mujoco"].__file__, flush=True)


if __name__ == "__main__":
    sys.addaudithook(stay_offline)
    try:
        use(*sys.argv[1:])
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
