"""What the manual of release 1.0 shows still works, and today's manual has no broken link."""

import re
from pathlib import Path

import bpy
import pytest
from helpers import boxes, joints, key, walk

from footfall.benchmarks.measure import track
from footfall.cli.main import main
from footfall.motion.stances import stand
from footfall.panels import manual

ROOT = Path(__file__).resolve().parents[1]
RANGE, BAKES = "frame_start frame_end", "output parts key_tolerance step root_motion loop"
GENERATES = f"{RANGE} {BAKES} style style_action engine ground library seed lead"
OPERATORS_OF_1_0 = {
    "inbetween": GENERATES,
    "follow_path": f"{GENERATES} curve facing look_at standing_ends use_actions action_filter",
    "retarget": f"{BAKES} source filepath directory files",
    "ragdoll": f"{RANGE} {BAKES} colliders strength assist ground seed",
    "fix_feet": f"{RANGE} {BAKES} ground",
    "take": "number",
    "edit_footprints": "show",
    "soften_key": "frame soft",
    "clear": RANGE,
    "suggest_timing": f"{RANGE} apply",
    "add_proxy": "part frame location tolerance hold rotation prop",
    "add_smart_object": "kind prop frame",
    "save_smart_object": "filepath prop",
    "load_smart_object": "filepath prop frame",
    "edit_proxy": "name action",
    "map_by_hand": "four_legs",
    "pick_bone": "role",
    "save_mapping": "filepath",
    "load_mapping": "filepath",
    "be_here": RANGE,
    "train": "trainer clips pack minutes python",
} | dict.fromkeys("update keep_take drive map_rig add_path draw_path leave_path add_demo".split(), "")
CHOICES_OF_1_0 = {
    "follow_path.engine": "AUTO DIRECT BRICKS PFNN MANN MATCHING LEARNED_MATCHING",
    "follow_path.facing": "FORWARD BACKWARD LEFT RIGHT TRACK",
    "inbetween.lead": "AUTO LEFT RIGHT",
    "inbetween.style": "NEUTRAL ZOMBIE INJURED SKIP CROUCH CRAWL SNEAK PROUD OLD HAPPY SAD ANGRY MARCH ACTION",
    "inbetween.output": "KEYS NLA",
    "inbetween.parts": "LEGS SPINE ARMS HEAD",
    "inbetween.root_motion": "HIPS ROOT IN_PLACE",
    "add_proxy.part": "HAND_L HAND_R FOOT_L FOOT_R HIPS HEAD BODY",
    "add_smart_object.kind": "PICK_UP PRESS SIT STEP_OVER",
    "edit_proxy.action": "SELECT REMOVE KEEP CARRY",
}
PROPERTIES_OF_1_0 = (
    "roles path facing look_at standing_ends arm_spacing hip_height progress style proxy "
    "footprint.rig footprint.foot footprint.start footprint.end footprint.pinned"
)
FLAGS_OF_1_0 = {
    "demo": "out",
    "inbetween": "every keys gap device part force",
    "retarget": "out format part force",
    "train": "out minutes steps start-from scratch small work only seed rate batches",
    "bench": "only data plot engines rigs walk character",
}


def arguments_of(operator):
    return getattr(bpy.ops.footfall, operator).get_rna_type().properties


def test_the_names_of_1_0_are_all_there(rig):
    for operator, names in OPERATORS_OF_1_0.items():
        assert set(names.split()) <= set(arguments_of(operator).keys()), operator
    for argument, choices in CHOICES_OF_1_0.items():
        operator, name = argument.split(".")
        assert set(choices.split()) <= set(arguments_of(operator)[name].enum_items.keys()), argument
    for path in PROPERTIES_OF_1_0.split():
        rig.path_resolve(f"footfall.{path}")


@pytest.mark.parametrize("command", FLAGS_OF_1_0)
def test_the_flags_of_1_0_are_all_there(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(FLAGS_OF_1_0[command].split()) <= set(re.findall(r"--([a-z-]+)", capsys.readouterr().out))


def test_the_inbetween_script_of_1_0(rig):
    key(rig, {1: stand(), 120: stand(y=-4)})
    assert bpy.ops.footfall.inbetween(frame_start=1, frame_end=120, seed=2) == {"FINISHED"}
    assert track(rig, 1, 120).measures.good_walk


def test_the_ragdoll_script_of_1_0(rig, scene):
    walk(400, [(0, 0), (0, -14)])
    scene.collection.children.link(props := bpy.data.collections.new("Props"))
    props.objects.link(boxes("Wall", ((-3, -8.2, 0), (3, -8, 2.5))))
    bpy.ops.footfall.ragdoll(frame_start=1, frame_end=400, colliders="Props", strength=1, assist=0.5)
    assert -8 < joints(rig, 400, 400)[0, 0, 1] < -7


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {file}#{anchor}"
    assert all((ROOT / "docs" / f"{page}.md").exists() for page in manual.TOPICS)
