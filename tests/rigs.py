"""Rigs for the tests, built to the naming and layout conventions of other programs."""

import addon_utils
import bpy
import numpy as np

from footfall.character.files import sources

FINGERS = {
    "Thumb": (0.03, -0.03),
    "Index": (0.09, -0.025),
    "Middle": (0.095, -0.005),
    "Ring": (0.09, 0.012),
    "Little": (0.08, 0.03),
}


class Plan:
    """Bones in a T-pose facing -Y. `{s}` in a name stands for the side, and such a bone is made on both."""

    def __init__(self, left, right):
        self.sides, self.bones, self.roles = (left, right), {}, {}

    def chain(self, parent, *links):
        for name, head, *role in links:
            for word, sign, side in zip(self.sides, (1, -1), "LR") if "{s}" in name else [("", 1, "")]:
                self.bones[name.format(s=word)] = (parent and parent.format(s=word), np.array(head) * [sign, 1, 1])
                if role:
                    self.roles[f"{role[0]}.{side}".rstrip(".")] = name.format(s=word)
            parent = name
        return self

    def fingers(self, hand, wrist, pattern):
        for finger, (x, y) in FINGERS.items():
            spread = -0.02 if finger == "Thumb" else 0
            points = [np.add(wrist, (x + 0.028 * i, y + spread * i, 0)) for i in range(3)]
            self.chain(
                hand, *((pattern.replace("{f}", finger).replace("{n}", str(i + 1)), p) for i, p in enumerate(points))
            )
        return self

    def dangle(self, parent, name, start, step, count):
        return self.chain(parent, *((f"{name}{i}", np.add(start, np.multiply(step, i))) for i in range(count)))


HIP, KNEE, ANKLE, TOE = (0.09, 0, 0.9), (0.09, -0.01, 0.5), (0.09, 0.02, 0.09), (0.09, -0.11, 0.02)
COLLAR, SHOULDER, ELBOW, WRIST = (0.03, 0, 1.4), (0.16, 0.02, 1.39), (0.42, 0.025, 1.39), (0.66, 0.02, 1.39)


def _between(a, b, share=0.5):
    return np.add(a, np.subtract(b, a) * share)


def vroid():
    plan = Plan("L", "R").chain(
        None,
        ("Root", (0, 0, 0)),
        ("J_Bip_C_Hips", (0, 0, 0.94), "hips"),
        ("J_Bip_C_Spine", (0, 0, 1.0)),
        ("J_Bip_C_Chest", (0, 0, 1.11)),
        ("J_Bip_C_UpperChest", (0, 0, 1.23), "chest"),
        ("J_Bip_C_Neck", (0, 0.02, 1.44)),
        ("J_Bip_C_Head", (0, 0.01, 1.52), "head"),
        ("J_Adj_{s}_FaceEye", (0.02, -0.03, 1.58)),
    )
    plan.chain(
        "J_Bip_C_UpperChest",
        ("J_Bip_{s}_Shoulder", COLLAR, "clavicle"),
        ("J_Bip_{s}_UpperArm", SHOULDER, "upper_arm"),
        ("J_Bip_{s}_LowerArm", ELBOW, "forearm"),
        ("J_Bip_{s}_Hand", WRIST, "hand"),
    )
    plan.chain(
        "J_Bip_C_Hips",
        ("J_Bip_{s}_UpperLeg", HIP, "thigh"),
        ("J_Bip_{s}_LowerLeg", KNEE, "shin"),
        ("J_Bip_{s}_Foot", ANKLE, "foot"),
        ("J_Bip_{s}_ToeBase", TOE, "toe"),
    )
    plan.dangle("J_Bip_C_Head", "J_Sec_{s}_Hair", (0.1, 0.06, 1.66), (0.02, 0.01, -0.15), 6)
    plan.dangle("J_Bip_C_UpperChest", "J_Sec_{s}_Bust", (0.06, -0.06, 1.26), (0.01, -0.04, 0), 2)
    plan.dangle("J_Bip_{s}_UpperLeg", "J_Sec_{s}_SkirtSide", (0.15, 0, 0.92), (0.03, 0, -0.1), 4)
    plan.dangle("J_Bip_C_Hips", "J_Sec_{s}_CoatSkirt", (0.08, 0.1, 0.95), (0.02, 0.03, -0.17), 5)
    return plan.fingers("J_Bip_{s}_Hand", WRIST, "J_Bip_{s}_{f}{n}")


def mmd():
    elbow, wrist = (0.36, 0.025, 1.23), (0.55, 0.02, 1.08)
    plan = Plan("左", "右").chain(
        None,
        ("全ての親", (0, 0, 0)),
        ("センター", (0, 0, 0.65)),
        ("グルーブ", (0, 0, 0.66)),
        ("腰", (0, 0.03, 0.95), "hips"),
        ("上半身", (0, 0, 1.03)),
        ("上半身2", (0, 0, 1.16), "chest"),
        ("首", (0, 0.02, 1.44)),
        ("頭", (0, 0.01, 1.52), "head"),
        ("{s}目", (0.03, -0.04, 1.58)),
    )
    plan.chain(
        "上半身2",
        ("{s}肩P", COLLAR),
        ("{s}肩", COLLAR, "clavicle"),
        ("{s}肩C", SHOULDER),
        ("{s}腕", SHOULDER, "upper_arm"),
        ("{s}腕捩", _between(SHOULDER, elbow, 0.6)),
        ("{s}ひじ", elbow, "forearm"),
        ("{s}手捩", _between(elbow, wrist, 0.6)),
        ("{s}手首", wrist, "hand"),
    )
    plan.chain(
        "腰",
        ("下半身", (0, 0, 1.03)),
        ("腰キャンセル{s}", HIP),
        ("{s}足", HIP, "thigh"),
        ("{s}ひざ", KNEE, "shin"),
        ("{s}足首", ANKLE, "foot"),
        ("{s}つま先", TOE, "toe"),
    )
    plan.chain("全ての親", ("{s}足IK親", (0.09, 0.02, 0)), ("{s}足ＩＫ", ANKLE), ("{s}つま先ＩＫ", TOE))
    plan.dangle("頭", "{s}髪", (0.1, 0.06, 1.66), (0.04, 0.02, -0.19), 7)
    return plan.fingers("{s}手首", wrist, "{s}{f}指{n}")


def daz():
    plan = Plan("l", "r").chain(
        None,
        ("hip", (0, 0, 1.02), "hips"),
        ("abdomenLower", (0, 0, 1.04)),
        ("abdomenUpper", (0, 0, 1.12)),
        ("chestLower", (0, 0, 1.2)),
        ("chestUpper", (0, 0.02, 1.32), "chest"),
        ("neckLower", (0, 0.03, 1.46)),
        ("neckUpper", (0, 0.02, 1.52)),
        ("head", (0, 0.02, 1.57), "head"),
        ("{s}Eye", (0.03, -0.07, 1.64)),
    )
    plan.chain(
        "chestUpper",
        ("{s}Collar", COLLAR, "clavicle"),
        ("{s}ShldrBend", SHOULDER, "upper_arm"),
        ("{s}ShldrTwist", _between(SHOULDER, ELBOW, 0.45)),
        ("{s}ForearmBend", ELBOW, "forearm"),
        ("{s}ForearmTwist", _between(ELBOW, WRIST)),
        ("{s}Hand", WRIST, "hand"),
    )
    plan.chain(
        "hip",
        ("pelvis", (0, 0, 1.04)),
        ("{s}ThighBend", HIP, "thigh"),
        ("{s}ThighTwist", _between(HIP, KNEE, 0.45)),
        ("{s}Shin", KNEE, "shin"),
        ("{s}Foot", ANKLE, "foot"),
        ("{s}Metatarsals", (0.09, 0.01, 0.07)),
        ("{s}Toe", TOE, "toe"),
    )
    plan.chain("chestLower", ("{s}Pectoral", (0.05, -0.02, 1.28)))
    return plan.fingers("{s}Hand", WRIST, "{s}{f}{n}")


def character_creator():
    c = "CC_Base_"
    plan = Plan("L", "R").chain(
        None,
        (c + "BoneRoot", (0, 0, 0)),
        (c + "Hip", (0, 0, 0.95), "hips"),
        (c + "Waist", (0, 0, 1.03)),
        (c + "Spine01", (0, 0, 1.08)),
        (c + "Spine02", (0, 0, 1.2), "chest"),
        (c + "NeckTwist01", (0, 0.03, 1.46)),
        (c + "NeckTwist02", (0, 0.02, 1.5)),
        (c + "Head", (0, 0.02, 1.54), "head"),
        (c + "FacialBone", (0, 0.02, 1.54)),
        (c + "{s}_Eye", (0.03, -0.07, 1.62)),
    )
    plan.chain(c + "FacialBone", (c + "JawRoot", (0, -0.01, 1.56)), (c + "Tongue01", (0, -0.04, 1.55)))
    plan.chain(
        c + "Spine02",
        (c + "{s}_Clavicle", COLLAR, "clavicle"),
        (c + "{s}_Upperarm", SHOULDER, "upper_arm"),
        (c + "{s}_Forearm", ELBOW, "forearm"),
        (c + "{s}_Hand", WRIST, "hand"),
    )
    plan.chain(
        c + "Hip",
        (c + "Pelvis", (0, 0, 0.95)),
        (c + "{s}_Thigh", HIP, "thigh"),
        (c + "{s}_Calf", KNEE, "shin"),
        (c + "{s}_Foot", ANKLE, "foot"),
        (c + "{s}_ToeBase", TOE, "toe"),
    )
    for name, a, b in (
        ("Upperarm", SHOULDER, ELBOW),
        ("Forearm", ELBOW, WRIST),
        ("Thigh", HIP, KNEE),
        ("Calf", KNEE, ANKLE),
    ):
        plan.chain(
            c + "{s}_" + name, (c + "{s}_" + name + "Twist01", a), (c + "{s}_" + name + "Twist02", _between(a, b))
        )
    plan.chain(c + "{s}_Calf", (c + "{s}_KneeShareBone", KNEE))
    return plan.fingers(c + "{s}_Hand", WRIST, c + "{s}_{f}{n}")


def plain(spine=3, bare=False):
    """In German. A bare one has no toes, hands, neck or clavicles."""
    back = [(f"Wirbel{i}", (0, 0, 1.02 + 0.3 * i / spine), *(["chest"] * (i == spine - 1))) for i in range(spine)]
    top = back[-1][0]
    plan = Plan("links", "rechts").chain(None, ("Becken", (0, 0, 0.93), "hips"), *back)
    plan.chain(top, *[("Hals", (0, 0, 1.44))] * (not bare), ("Kopf", (0, 0, 1.53), "head"))
    arm = [("Oberarm {s}", SHOULDER, "upper_arm"), ("Unterarm {s}", ELBOW, "forearm")]
    plan.chain(top, *(arm if bare else [("Schlüsselbein {s}", COLLAR, "clavicle"), *arm, ("Hand {s}", WRIST, "hand")]))
    leg = [("Schenkel {s}", HIP, "thigh"), ("Wade {s}", KNEE, "shin"), ("Fuß {s}", ANKLE, "foot")]
    return plan.chain("Becken", *leg, *[("Zeh {s}", TOE, "toe")] * (not bare))


def dog(random=None):
    """With `random`, of any build from a dachshund's to a horse's."""
    long, tall, neck = random.uniform([0.7, 0.7, 0.5], [1.6, 1.3, 1.6]) if random else (1, 1, 1)

    def at(x, y, z):
        return x, y * long, z * tall

    plan = Plan("L", "R").chain(
        None,
        ("Pelvis", at(0, 0.3, 0.6), "hips"),
        ("Back", at(0, 0.08, 0.6)),
        ("Withers", at(0, -0.15, 0.6), "chest"),
        ("Neck", at(0, -0.32, 0.64)),
        ("Skull", at(0, -0.32 - 0.12 * neck, 0.64 + 0.12 * neck), "head"),
    )
    for name, place in (("Ear {s}", (0.04, -0.3, 0.74)), ("Jaw", (0, -0.36, 0.6))):
        plan.chain("Skull", (name, np.add(at(*place), at(0, -0.12 * neck, 0.12 * neck))))
    plan.chain(
        "Pelvis",
        ("Tail0", at(0, 0.38, 0.6), "tail"),
        ("Tail1", at(0, 0.48, 0.56)),
        ("Tail2", at(0, 0.58, 0.5), "tail_end"),
    )
    hind = (("thigh", 0.3, 0.56), ("shin", 0.24, 0.34), ("hock", 0.36, 0.17), ("foot", 0.34, 0.03))
    fore = (
        ("clavicle", -0.2, 0.66),
        ("upper_arm", -0.28, 0.52),
        ("forearm", -0.21, 0.35),
        ("", -0.22, 0.12),
        ("hand", -0.24, 0.03),
    )
    for parent, links in (("Pelvis", hind), ("Withers", fore)):
        plan.chain(
            parent, *((f"{role or 'wrist'} {{s}}", at(0.08, y, z), *[role] * bool(role)) for role, y, z in links)
        )
    return plan


def bird():
    plan = Plan("L", "R").chain(
        None,
        ("a", (0, 0.1, 0.4)),
        ("b", (0, -0.03, 0.43)),
        ("c", (0, -0.16, 0.48)),
        ("d", (0, -0.24, 0.6)),
        ("e", (0, -0.28, 0.72)),
    )
    plan.chain(
        "a",
        ("f{s}", (0.06, 0.08, 0.38)),
        ("g{s}", (0.06, 0.1, 0.2)),
        ("h{s}", (0.06, 0.06, 0.02)),
        ("i{s}", (0.06, -0.02, 0)),
    )
    return plan.chain(
        "c",
        ("j{s}", (0.07, -0.14, 0.48)),
        ("k{s}", (0.27, -0.1, 0.5)),
        ("l{s}", (0.48, -0.14, 0.5)),
        ("m{s}", (0.66, -0.1, 0.5)),
    )


def raptor(level=True):
    """Two legs of three bones, small arms and a long tail. Its back is level, or else upright."""
    back = [(0, -0.2, 0.88), (0, -0.42, 0.92), (0, -0.62, 1.0), (0, -0.75, 1.15)]
    back = back if level else [(0, -0.02, 1.0), (0, -0.05, 1.2), (0, -0.07, 1.42), (0, -0.1, 1.55)]
    trunk = zip(("Back", "Chest", "Neck", "Skull"), back, ((), ("chest",), (), ("head",)))
    plan = Plan("L", "R").chain(
        None, ("Pelvis", (0, 0, 0.85), "hips"), *((name, head, *role) for name, head, role in trunk)
    )
    plan.chain("Skull", ("Jaw", np.add(back[-1], (0, -0.1, -0.05))))
    arm = zip(("upper_arm", "forearm", "hand"), ((0.12, 0, -0.05), (0.17, 0.03, -0.23), (0.17, -0.13, -0.31)))
    top = np.add(back[1], back[2]) / 2
    plan.chain("Chest", *((f"a{number} {{s}}", top + offset, role) for number, (role, offset) in enumerate(arm)))
    leg = (("thigh", 0, 0.82), ("shin", -0.16, 0.55), ("hock", 0.1, 0.28), ("foot", 0.02, 0.04), ("toe", -0.11, 0.02))
    plan.chain("Pelvis", *((f"l{number} {{s}}", (0.13, y, z), role) for number, (role, y, z) in enumerate(leg)))
    roles = (("tail",), (), (), (), ("tail_end",))
    return plan.chain(
        "Pelvis", *((f"t{i}", (0, 0.15 + 0.35 * i, 0.82 - 0.17 * i), *role) for i, role in enumerate(roles))
    )


def snake():
    return Plan("L", "R").dangle(None, "Segment", (0, 0, 0.05), (0, -0.1, 0), 20)


PLANS = {
    "vroid": vroid,
    "mmd": mmd,
    "daz": daz,
    "character_creator": character_creator,
    "one_spine": lambda: plain(1),
    "six_spines": lambda: plain(6),
    "bare": lambda: plain(2, bare=True),
}


def build(plan):
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name, (parent, head) in plan.bones.items():
        onward = [point for above, point in plan.bones.values() if above == name and np.abs(point - head).max() > 1e-4]
        step = head - plan.bones[parent][1] if parent else np.zeros(3)
        if plan.roles.get("foot.L") == name or plan.roles.get("foot.R") == name:
            step = np.array([0, -0.13, -0.07])
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail = head, onward[0] if onward else head + (step * 0.9 if step.any() else (0, 0, 0.05))
        bone.parent = rig.data.edit_bones.get(parent or "")
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def with_ik(foot_on_control=False, straight=False):
    """Hand-built IK: targets and poles under a root. The foot copies its target's rotation, or is its child."""
    plan = plain()
    plan.bones = {"Wurzel": (None, np.zeros(3))} | plan.bones | {"Becken": ("Wurzel", plan.bones["Becken"][1])}
    if straight:
        plan.chain("Schenkel {s}", ("Wade {s}", _between(HIP, ANKLE)))
    plan.chain("Wurzel", ("Fuß IK {s}", ANKLE)).chain("Wurzel", ("Knie {s}", (0.09, -0.6, 0.5)))
    plan.chain("Wurzel", ("Hand IK {s}", WRIST)).chain("Wurzel", ("Ellbogen {s}", (0.42, 0.5, 1.39)))
    rig = build(plan)
    bpy.ops.object.mode_set(mode="EDIT")
    for side in plan.sides:
        bones = rig.data.edit_bones
        for control, end in (("Fuß IK", "Fuß"), ("Hand IK", "Hand")):
            bones[f"{control} {side}"].tail, bones[f"{control} {side}"].roll = (
                bones[f"{end} {side}"].tail,
                bones[f"{end} {side}"].roll,
            )
        if foot_on_control:
            bones[f"Fuß {side}"].parent = bones[f"Fuß IK {side}"]
    bpy.ops.object.mode_set(mode="OBJECT")
    for side in plan.sides:
        for middle, end, control, pole in (
            ("Wade", "Fuß", "Fuß IK", "Knie"),
            ("Unterarm", "Hand", "Hand IK", "Ellbogen"),
        ):
            bone = rig.pose.bones[f"{middle} {side}"]
            solver = bone.constraints.new("IK")
            solver.target, solver.subtarget, solver.chain_count = rig, f"{control} {side}", 2
            solver.pole_target, solver.pole_subtarget = rig, f"{pole} {side}"
            settle_pole(solver, bone.parent)
            if end == "Fuß" and not foot_on_control:
                copy = rig.pose.bones[f"{end} {side}"].constraints.new("COPY_ROTATION")
                copy.target, copy.subtarget = rig, f"{control} {side}"
    return rig


def settle_pole(solver, upper):
    """Choose the pole angle that leaves the chain at rest."""

    def disturbance(angle):
        solver.pole_angle = angle
        bpy.context.view_layer.update()
        return (upper.x_axis - upper.bone.matrix_local.col[0].xyz).length

    solver.pole_angle = min(np.radians([0, 90, 180, -90]), key=disturbance)
    bpy.context.view_layer.update()


def rigify(mode="IK", full=False):
    """`mode` is IK, FK, or POLE for IK with pole targets."""
    addon_utils.enable("rigify", default_set=True)
    (bpy.ops.object.armature_human_metarig_add if full else bpy.ops.object.armature_basic_human_metarig_add)()
    metarig = bpy.context.object
    bpy.ops.pose.rigify_generate()
    bpy.data.objects.remove(metarig)
    rig = bpy.context.object
    for bone in rig.pose.bones:
        if "IK_FK" in bone:
            bone["IK_FK"], bone["pole_vector"] = float(mode == "FK"), mode == "POLE"
    rig.update_tag()
    bpy.context.view_layer.update()
    return rig


def imported(path):
    sources.import_file(path)
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 30, 1
    rig = max((each for each in bpy.data.objects if each.type == "ARMATURE"), key=lambda each: len(each.data.bones))
    bpy.context.view_layer.objects.active = rig
    return rig


def drop_animation(rig):
    if rig.animation_data:
        rig.animation_data.action, rig.animation_data.use_nla = None, False


def scramble(rig, seed, roll=True):
    """Give every bone a meaningless name and a random roll. Returns old names to new."""
    random = np.random.default_rng(seed)
    names = {bone.name: f"b{random.integers(10**9)}" for bone in rig.data.bones}
    for old, new in names.items():
        rig.data.bones[old].name = new
    if roll:
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in rig.data.edit_bones:
            bone.roll = random.uniform(-np.pi, np.pi)
        bpy.ops.object.mode_set(mode="OBJECT")
    return names
