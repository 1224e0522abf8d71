"""Four legs: mapping, gaits, in-betweening and retargeting."""

import json
import re
import tarfile

import bpy
import numpy as np
import pytest
import rigs
from helpers import all_keys, assert_same_keys, heads, keyed_bones

from footfall.benchmarks import courses, paths
from footfall.benchmarks.characters import animals, gait_plot
from footfall.benchmarks.measure import track
from footfall.character import bone_map
from footfall.inference.runtime import packs
from footfall.motion import ik, quat
from footfall.motion.arrays import X, norm
from footfall.motion.quadruped import ANIMAL, HIP_HEIGHT
from footfall.motion.skeleton import Clip, joined
from footfall.samples import demo_scene, mannequin
from footfall.training.data import corpus, manifests

ops = bpy.ops.footfall


@pytest.fixture
def dog(scene):
    return rigs.build(rigs.dog())


@pytest.fixture(scope="module")
def gallop_slide(shared):
    return animals.captured_slide(*animals.captured_dog(shared / "data"), 4.5, 99)


def mapped(rig):
    return bone_map.analyse(rig).mapping.roles


def assert_moves_well(rig, gallop_slide, paces=("walk", "gallop")):
    for pace in paces:
        rigs.drop_animation(rig)
        run = paths.follow(rig, animals.PACES[pace], "AUTO")
        legs = animals.legs(run.track)
        assert run.path_error <= 15 and run.measures.slide <= (gallop_slide if pace == "gallop" else 20)
        assert legs.stretch < 0.01 and legs.wrong_way < 2 and run.deepest < 3


def stand(x=0.0, y=0.0, heading=0.0, sitting=False):
    clip = Clip(ANIMAL.skeleton, quat.identity(1, len(ANIMAL.skeleton)), np.array([[0, 0, HIP_HEIGHT]]))
    if sitting:
        world, positions = clip.poses.rotations.copy(), clip.poses.positions.copy()
        ANIMAL.lift(world, positions, np.array([[-0.5, -0.03]]))
        for leg, ahead in zip(ANIMAL.legs, (0.25, 0.25, 0, 0)):
            ik.reach(world, positions, leg.joints, leg.hinge, clip.poses.positions[:, leg.end] - [0, ahead, 0])
        clip = clip.with_world(world, positions[:, 0])
    return clip.moved(quat.yaw(np.radians(heading)), np.array([x, y, 0]))


@pytest.mark.parametrize("name", ["khronos_fox", "horse", "cat"])
def test_a_public_animal_maps_without_names_and_moves_well(scene, shared, gallop_slide, name):
    rig = rigs.imported(shared / "rigs" / f"{name}.glb")
    truth = json.loads((shared / "rigs/rigs.json").read_text())["rigs"][name]["roles"]
    assert {role: mapped(rig).get(role) for role in truth} == truth
    names = rigs.scramble(rig, 0, roll=False)
    assert {role: mapped(rig).get(role) for role in truth} == {role: names[bone] for role, bone in truth.items()}
    assert_moves_well(rig, gallop_slide)


@pytest.mark.parametrize("kind", animals.METARIGS)
def test_rigify_animals_move_through_their_controls(scene, gallop_slide, kind):
    rig = animals.rigify(kind)
    assert_moves_well(rig, gallop_slide)
    assert all(rig.pose.bones[name].custom_shape for name in keyed_bones(rig)) and {"head", "torso"} <= keyed_bones(rig)


@pytest.mark.parametrize("seed", range(6))
def test_any_build_of_animal_maps_however_it_faces(scene, seed):
    plan = rigs.dog(np.random.default_rng(seed))
    turn = quat.yaw(seed * np.pi / 2)
    plan.bones = {name: (parent, quat.rotate(turn, head)) for name, (parent, head) in plan.bones.items()}
    rig = rigs.build(plan)
    names = rigs.scramble(rig, seed)
    assert {role: mapped(rig).get(role) for role in plan.roles} == {
        role: names[bone] for role, bone in plan.roles.items()
    }
    assert_moves_well(rig, 0, ["walk"])


def test_the_gait_follows_the_speed(dog):
    def steady(pace):
        run = paths.follow(dog, animals.PACES[pace], "AUTO")
        down = animals.footfalls(run.track.clip, run.track.space.figure)[55:-55]
        return down, animals.beats(down), run

    def apart(a, b):
        return abs((a - b + 0.5) % 1 - 0.5)

    down, beats, run = steady("walk")
    assert down.sum(1).min() >= 2 and apart(beats, [0, 0.5, 0.25, 0.75]).max() < 0.08
    poses, figure = run.track.clip.rotations[55:-55], run.track.space.figure
    assert all(
        quat.angle(poses[:, joint], poses[0, joint]).max() > 0.04 for joint in (figure.tail[1][0], figure.neck[1][0])
    )
    assert apart(steady("trot")[1], [0, 0.5, 0.5, 0]).max() < 0.08
    down, beats, _ = steady("gallop")
    assert (~down.any(1)).mean() > 0.05 and apart(beats[1], 0) < 0.3 and apart(beats[2], beats[3]) < 0.3


def test_the_experts_specialise():
    weights = gait_plot.gate_weights(gait_plot.rising())
    walk, trot, gallop = (weights[span].mean(0) for span in (slice(40, 85), slice(155, 195), slice(215, 255)))
    assert min(np.abs(a - b).sum() for a, b in ((walk, trot), (trot, gallop), (walk, gallop))) > 0.3


def test_it_climbs_hills_with_its_paws_down(dog):
    run = paths.follow(dog, paths.Course("hills", courses.s_curve(10), 1.2, ground=courses.hills), "AUTO")
    assert run.measures.hover < 2 and run.measures.slide < 5 and run.deepest < 3


@pytest.mark.parametrize(
    ("shot", "steps"),
    [
        ({1: stand(), 100: stand(y=-3.5)}, 3),
        ({1: stand(), 140: stand(x=3, y=-3, heading=90)}, 3),
        ({1: stand(), 70: stand(heading=90)}, 1),
        ({1: stand(), 40: stand(y=-0.2)}, 1),
        ({1: stand(), 80: stand(y=-2), 115: stand(y=-2, sitting=True), 150: stand(y=-2, sitting=True)}, 2),
    ],
)
def test_inbetween_meets_the_poses_and_steps(dog, scene, shot, steps):
    demo_scene.key_poses(dog, scene, list(shot), joined(list(shot.values())))
    before, keys = heads(dog, shot), all_keys(dog)
    ops.inbetween()
    found = track(dog, 1, max(shot))
    assert np.abs(heads(dog, shot) - before).max() < 1e-4 and found.measures.slide <= 5
    lifts = np.diff((found.soles[:, ::2, 2] > 0.015) * 1, axis=0) > 0
    assert lifts.sum(0).min() >= steps and norm(np.diff(found.joints, 2, axis=0)).max() < 0.12
    ops.clear()
    assert_same_keys(all_keys(dog), keys)


@pytest.mark.parametrize("take", ["dog_quad_walkrun_007", "horse_trot"])
def test_an_animal_is_retargeted_to_an_animal_and_not_to_a_person(dog, shared, tmp_path, take):
    with tarfile.open(shared / "data/quadruped/quadruped.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    file = str(next(tmp_path.rglob(f"{take}.bvh")))
    ops.retarget(filepath=file)
    found = track(dog, *dog.animation_data.action.frame_range)
    assert found.measures.lift > 5 and found.measures.hover < 3 and animals.legs(found).wrong_way < 10
    assert (
        np.ptp(found.joints[:, 0, :2], axis=0).max() > (15 if "dog" in take else -1)
        and found.joints[:, 0, 2].min() > 0.5
    )
    mannequin.add(bpy.context)
    with pytest.raises(RuntimeError, match="source has four legs, and the rig has two"):
        ops.retarget(filepath=file)


def test_what_is_for_two_legs_is_refused(dog, walk_file):
    curve = courses.add_curve(courses.straight()).name
    for call, arguments in (
        (ops.follow_path, {"curve": curve, "engine": "PFNN"}),
        (ops.follow_path, {"curve": curve, "style": "ZOMBIE"}),
        (ops.follow_path, {"curve": curve, "library": str(walk_file.parent)}),
        (ops.follow_path, {"curve": curve, "library": str(packs.SHIPPED / "mann")}),
        (ops.retarget, {"filepath": str(walk_file)}),
        (ops.add_proxy, {}),
    ):
        with pytest.raises(RuntimeError, match="two.*four|four.*two"):
            call(**arguments)
    assert dog.animation_data is None
    mannequin.add(bpy.context)
    with pytest.raises(RuntimeError, match="has two legs, and the model pack .* is for four"):
        ops.follow_path(curve=curve, library=str(packs.SHIPPED / "mann_animal"))


def spider():
    plan = rigs.Plan("L", "R").chain(None, ("Body", (0, 0, 0.2)), ("Head", (0, -0.25, 0.2)))
    for number, ahead in enumerate((-0.9, -0.3, 0.3, 0.9)):
        points = [
            (0.1 + out, ahead * (0.15 + 0.8 * out), z) for out, z in ((0, 0.2), (0.3, 0.45), (0.6, 0.2), (0.7, 0))
        ]
        plan.chain("Body", *((f"Leg{number} {part} {{s}}", point) for part, point in enumerate(points)))
    return plan


@pytest.mark.parametrize(("plan", "message"), [(spider, "stands on 8 legs"), (rigs.snake, "No two legs and two arms")])
def test_a_spider_or_a_snake_is_told_what_is_supported(scene, plan, message):
    rigs.build(plan())
    with pytest.raises(RuntimeError, match=message):
        ops.map_rig()


def test_an_animal_preset_keeps_its_legs(dog, tmp_path):
    ops.save_mapping(filepath=str(tmp_path / "dog.json"))
    roles = mapped(dog)
    ops.map_by_hand()
    ops.load_mapping(filepath=str(tmp_path / "dog.json"))
    assert dog.footfall.is_animal and mapped(dog) == roles


@pytest.mark.parametrize("seed", range(5))
def test_a_leg_of_three_bones_reaches_any_point_in_range(seed):
    random, rest = np.random.default_rng(seed), stand()[np.zeros(200, int)]
    for leg in ANIMAL.legs:
        way = quat.rotate(quat.from_axis_angle(X, random.uniform(-0.9, 0.9, 200)), np.array([0.1, 0, -1]))
        target = rest.poses.positions[:, leg.joints[0]] + way * random.uniform(0.5, 0.99, (200, 1)) * leg.longest(
            ANIMAL.skeleton
        )
        world = rest.poses.rotations.copy()
        ik.reach(world, rest.poses.positions, leg.joints, leg.hinge, target)
        assert norm(rest.with_world(world).poses.positions[:, leg.end] - target).max() < 1e-6


def as_published(text):
    """At 120 frames a second, with six channels on each joint, and with armour, a jaw and toes."""
    head, _, motion = text.partition("MOTION")
    rows = np.array([line.split() for line in motion.strip().splitlines()[2:]], float)
    offsets = np.array(re.findall(r"JOINT \S+\s*{\s*OFFSET (\S+) (\S+) (\S+)", head), float)
    columns = [rows[:, :6]]
    for name, offset, angles in zip(re.findall(r"JOINT (\S+)", head), offsets, np.split(rows[:, 6:], len(offsets), 1)):
        columns += [np.tile(offset, (len(rows), 1)), angles]
        if re.search("Head|Spine2|Ankle", name):
            spare = f"JOINT {name}_more\n{{\nOFFSET 3 1 0\nCHANNELS 3 Zrotation Yrotation Xrotation\n}}"
            head = re.sub(rf"(JOINT {name}\s*{{[^{{]*?Xrotation)", rf"\1\n{spare}", head, count=1)
            columns.append(np.tile([3, 1, 0, 0, 0, 0], (len(rows), 1)))
    head = head.replace("CHANNELS 3", "CHANNELS 6 Xposition Yposition Zposition")
    rows = np.repeat(np.hstack(columns), 4, 0)
    lines = "\n".join(" ".join(f"{value:.3f}" for value in row) for row in rows)
    return f"{head}MOTION\nFrames: {len(rows)}\nFrame Time: 0.00833333\n{lines}\n"


def test_the_trainer_reads_the_published_form_of_the_dog(shared, tmp_path):
    entry = next(each for each in manifests.entries(shared / "data/quadruped") if "dog_quad_walk" in each.file)
    ((_, data),) = next(iter(manifests.contents([entry])))
    (tmp_path / "dog.bvh").write_text(as_published(data.decode()))
    (cut,), (whole,) = (corpus.prepare(each, animals=True) for each in ([entry], manifests.entries(tmp_path)))
    assert abs(len(cut.clip) - len(whole.clip)) <= 1
    about = [each.poses.positions - each.root[:, None] for each in (cut.clip[:60], whole.clip[:60])]
    assert norm(about[0] - about[1]).mean() < 0.05
