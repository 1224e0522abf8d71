"""Bodies that are not a person's or a dog's, and bones that only look like limbs."""

from types import SimpleNamespace

import bpy
import numpy as np
import pytest
import rigs
from helpers import assert_walks_through_keys, places, walk

from footfall.benchmarks.measure import track
from footfall.character import bone_map
from footfall.character.files import vrm
from footfall.motion.arrays import norm

ops = bpy.ops.footfall
LINE = np.outer([0, 1], [0, -2.2])


def skin(rig, names, radius=0.03):
    """A small box at each end of these bones."""
    corners = radius * np.array(np.meshgrid(*[(-1, 1)] * 3)).reshape(3, -1).T
    ends = [np.array([rig.data.bones[name].head_local, rig.data.bones[name].tail_local]) for name in names]
    mesh = bpy.data.meshes.new("Skin")
    mesh.from_pydata(np.concatenate([(each[:, None] + corners).reshape(-1, 3) for each in ends]).tolist(), [], [])
    obj = bpy.data.objects.new("Skin", mesh)
    bpy.context.scene.collection.objects.link(obj)
    for number, name in enumerate(names):
        obj.vertex_groups.new(name=name).add(range(16 * number, 16 * number + 16), 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig


def unparent(rig, names, parent=None):
    bpy.ops.object.mode_set(mode="EDIT")
    for name in names:
        rig.data.edit_bones[name].parent = rig.data.edit_bones.get(parent or "")
    bpy.ops.object.mode_set(mode="OBJECT")


def assert_mapped(rig, plan, names=None):
    roles, back = bone_map.analyse(rig).mapping.roles, {new: old for old, new in (names or {}).items()}
    assert {role: back.get(roles.get(role), roles.get(role)) for role in plan.roles} == plan.roles


@pytest.mark.parametrize("level", [True, False])
def test_two_legs_of_three_bones_walk_and_keep_the_tail_up(scene, walk_file, level):
    plan = rigs.raptor(level)
    rig = rigs.build(plan)
    skin(rig, list(plan.bones))
    assert_mapped(rig, plan)
    walk(70, LINE)
    result, (hips, chest, hock, tip) = (
        track(rig, 1, 70),
        places(rig, range(1, 71), ["Pelvis", "Chest", "l2 L", "t4"]).swapaxes(0, 1),
    )
    assert result.measures.good_walk and hock[:, 2].min() > 0.12 and tip[:, 2].min() > 0
    assert ((chest - hips)[:, 2].max() < 0.25) == level
    rigs.drop_animation(rig)
    ops.retarget(filepath=str(walk_file))
    assert track(rig, 1, 60).measures.slide < 4
    rigs.drop_animation(rig)
    assert_walks_through_keys(rig)


def test_a_creature_is_posed_falls_and_is_a_source(scene):
    rig = rigs.build(rigs.raptor(False))
    ops.auto_pose(targets=[{"name": "FOOT_L", "location": (0.15, -0.25, 0.2)}])
    bpy.context.view_layer.update()
    assert norm(np.subtract(rig.pose.bones["l3 L"].head, (0.15, -0.25, 0.2))) < 0.002
    walk(50, LINE * 0.7)
    person = rigs.build(rigs.plain())
    ops.retarget(source=rig.name)
    assert track(person, 1, 50).measures.good_walk
    bpy.context.view_layer.objects.active = rig
    ops.ragdoll(frame_start=10, frame_end=50, strength=0)
    assert places(rig, [50], ["Pelvis"])[0, 0, 2] < 0.5


def test_wings_are_not_legs_and_keep_out_of_the_ground(scene):
    plan = rigs.dog()
    wing = [(0.1, -0.15, 0.66), (0.7, -0.1, 0.6), (1.4, -0.1, 0.35), (2.0, -0.1, 0.12), (2.2, -0.1, 0.08)]
    rig = rigs.build(
        plan.chain("Withers", *((f"w{n} {{s}}", each, *["wing"] * (n == 0)) for n, each in enumerate(wing)))
    )
    skin(rig, list(plan.bones))
    assert_mapped(rig, plan)
    walk(70)
    assert (
        places(rig, range(1, 71), ["w4 L", "w4 R"])[..., 2].min()
        > track(rig, 1, 5).space.to_world(np.zeros(3))[2] + 0.05
    )


@pytest.mark.parametrize("parent", [None, "Root"])
def test_paws_that_hang_from_nothing_or_the_root_travel_with_their_legs(scene, parent):
    plan = rigs.dog()
    plan.bones = {"Root": (None, np.zeros(3))} | plan.bones | {"Pelvis": ("Root", plan.bones["Pelvis"][1])}
    rig, paws = rigs.build(plan), [f"{end} {side}" for end in ("foot", "hand") for side in "LR"]
    unparent(rig, paws, parent)
    skin(rig, list(plan.bones)[1:])
    assert_mapped(rig, plan)
    walk(60, LINE)
    assert np.ptp(norm(np.diff(places(rig, range(1, 61), ["hock L", "foot L"]), axis=1))) < 1e-3


def test_a_loose_toe_and_a_loose_sword_go_with_the_body(scene):
    plan = rigs.plain().chain("Hand rechts", ("Klinge", (-0.7, 0.02, 1.37)), ("Spitze", (-0.7, -0.6, 1.37)))
    rig = rigs.build(plan)
    unparent(rig, ["Klinge", "Zeh links", "Zeh rechts"])
    skin(rig, list(plan.bones))
    walk(60, LINE)
    for pair in (["Hand rechts", "Spitze"], ["Fuß links", "Zeh links"]):
        assert np.ptp(norm(np.diff(places(rig, range(1, 61), pair), axis=1))) < 1e-3


@pytest.mark.parametrize("skinned", [False, True])
def test_a_coat_that_hangs_from_the_shins_is_not_the_feet(scene, skinned):
    plan = rigs.vroid()
    for name, start in (("Side", (0.24, 0, 0.52)), ("Back", (0.12, 0.2, 0.4))):
        plan.dangle("J_Bip_{s}_LowerLeg", f"J_Sec_{{s}}_Coat{name}", start, (0.01, 0.01, -start[2] / 4.5), 5)
    rig = rigs.build(plan)
    names = rigs.scramble(rig, 4, roll=False)
    skin(rig, list(names.values())) if skinned else None
    assert_mapped(rig, plan, names)


def test_a_vrms_own_table_settles_which_of_two_pairs_are_the_arms(scene):
    plan = rigs.plain()
    lower = [np.subtract(each, (0, 0, 0.12)) for each in (rigs.SHOULDER, rigs.ELBOW, rigs.WRIST)]
    rig = rigs.build(plan.chain("Wirbel2", *((f"b{number} {{s}}", each) for number, each in enumerate(lower))))
    # The VRM add-on's properties, in the layout that it gives them.
    listed = [
        SimpleNamespace(bone=f"{side}{part}", node=SimpleNamespace(bone_name=f"b{number} {word}"))
        for side, word in (("left", "links"), ("right", "rechts"))
        for number, part in enumerate(("UpperArm", "LowerArm", "Hand"))
    ]
    unset = SimpleNamespace(**dict.fromkeys(vrm.ROLES, SimpleNamespace(node=SimpleNamespace(bone_name=""))))
    versions = {"vrm0": listed, "vrm1": unset}
    bpy.types.Armature.vrm_addon_extension = SimpleNamespace(
        **{name: SimpleNamespace(humanoid=SimpleNamespace(human_bones=each)) for name, each in versions.items()}
    )
    try:
        found = bone_map.analyse(rig).mapping
    finally:
        del bpy.types.Armature.vrm_addon_extension
    assert found.roles["forearm.L"] == "b1 links" and not found.doubts
