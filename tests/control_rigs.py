"""Control rigs for the tests, wired as Auto-Rig Pro's human and an imported MMD model are."""

import bpy
import numpy as np
import rigs
from rigs import ANKLE, COLLAR, ELBOW, HIP, KNEE, SHOULDER, TOE, WRIST

TOE_TIP, KNUCKLE = (0.09, -0.18, 0.02), (0.75, 0.02, 1.39)


class Wiring:
    """Collects bones and constraints. `{s}` in a name stands for the side, and such a bone is made on both."""

    def __init__(self, sides):
        self.sides, self.bones, self.constraints, self.switches = sides, [], [], []

    def _each_side(self, name):
        return zip(self.sides, (1, -1)) if "{s}" in name else [("", 1)]

    def bone(self, name, head, tail, parent=None, kind="mechanism"):
        for side, sign in self._each_side(name):
            ends = (np.multiply(each, [sign, 1, 1]) for each in (head, tail))
            self.bones.append((name.format(s=side), *ends, parent and parent.format(s=side), kind))

    def constrain(self, name, kind, target, switch=None, **settings):
        for side, _ in self._each_side(name):
            own = {key: each.format(s=side) if isinstance(each, str) else each for key, each in settings.items()}
            names = (each and each.format(s=side) for each in (name, target, switch))
            self.constraints.append((kind, *names, own))

    def build(self):
        rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
        bpy.context.scene.collection.objects.link(rig)
        bpy.context.view_layer.objects.active = rig
        widget, hidden = (
            bpy.data.objects.new("Widget", bpy.data.meshes.new("Widget")),
            rig.data.collections.new("Hidden"),
        )
        hidden.is_visible = False
        bpy.ops.object.mode_set(mode="EDIT")
        for name, head, tail, _, kind in self.bones:
            bone = rig.data.edit_bones.new(name)
            bone.head, bone.tail, bone.use_deform = head, tail, kind in ("deform", "plain")
        for name, _, _, parent, _ in self.bones:
            rig.data.edit_bones[name].parent = rig.data.edit_bones.get(parent or "")
        bpy.ops.object.mode_set(mode="OBJECT")
        for name, *_, kind in self.bones:
            if kind == "control":
                rig.pose.bones[name].custom_shape, rig.pose.bones[name].rotation_mode = widget, "XYZ"
            elif kind in ("deform", "mechanism"):
                hidden.assign(rig.data.bones[name])
        for kind, name, target, switch, settings in self.constraints:
            _constrain(rig, kind, name, target, switch, settings)
        bpy.context.view_layer.update()
        for bone in rig.pose.bones:
            for solver in (each for each in bone.constraints if getattr(each, "pole_target", None)):
                rigs.settle_pole(solver, bone.parent)
        return rig


def _constrain(rig, kind, name, target, switch, settings):
    constraint = rig.pose.bones[name].constraints.new(kind)
    constraint.target, constraint.subtarget = rig, target
    if "pole_subtarget" in settings:
        constraint.pole_target = rig
    for key, value in settings.items():
        setattr(constraint, key, value)
    if kind == "CHILD_OF":
        constraint.inverse_matrix = rig.data.bones[target].matrix_local.inverted()
    if switch:
        rig.pose.bones[switch]["ik_fk_switch"] = 0.0
        driver = constraint.driver_add("influence").driver
        driver.type, source = "SUM", driver.variables.new().targets[0]
        source.id, source.data_path = rig, f'pose.bones["{switch}"]["ik_fk_switch"]'


def _turn_to_turn(wiring, name, target):
    limits = {
        f"{way}_{end}_{axis}_rot": sign * np.pi
        for way in ("from", "to")
        for end, sign in (("min", -1), ("max", 1))
        for axis in "xyz"
    }
    spaces = {"owner_space": "LOCAL", "target_space": "LOCAL", "map_from": "ROTATION", "map_to": "ROTATION"}
    wiring.constrain(name, "TRANSFORM", target, **spaces, **limits)


def _auto_rig_limb(wiring, names, points, parent, pole):
    """FK and IK chains, a chain that copies one or the other, and deforming bones that stretch along that."""
    (upper, lower, end), (root, middle, tip, last) = names, points
    control, spans = f"c_{end}_ik.{{s}}", ((upper, root, middle), (lower, middle, tip))
    for pattern, kind in (("c_%s_fk", "control"), ("%s_fk", 0), ("%s_ik_nostr", 0), ("%s_ik", 0), ("%s", 0)):
        above = parent
        for name, head, tail in spans:
            wiring.bone(own := pattern % name + ".{s}", head, tail, above, kind or "mechanism")
            above = own
    wiring.bone(f"c_{end}_fk.{{s}}", tip, last, f"c_{lower}_fk.{{s}}", "control")
    wiring.bone(control, tip, last, None, "control")
    wiring.constrain(control, "CHILD_OF", "c_traj")
    wiring.bone(pole[0], pole[1], np.add(pole[1], (0, 0, 0.05)), None, "control")
    wiring.constrain(pole[0], "CHILD_OF", pole[2])
    wiring.constrain(f"{lower}_ik_nostr.{{s}}", "IK", f"{end}_ik_target.{{s}}", chain_count=2, pole_subtarget=pole[0])
    for name, head, tail in spans:
        own, half = f"{name}.{{s}}", np.add(head, tail) / 2
        wiring.constrain(f"{name}_fk.{{s}}", "COPY_TRANSFORMS", f"c_{name}_fk.{{s}}")
        wiring.constrain(f"{name}_ik.{{s}}", "COPY_ROTATION", f"{name}_ik_nostr.{{s}}")
        wiring.constrain(own, "COPY_ROTATION", f"{name}_ik.{{s}}")
        wiring.constrain(own, "COPY_ROTATION", f"{name}_fk.{{s}}", control)
        halves = (("twist", head, half, 0), ("stretch", half, tail, 0.5))
        halves = halves if name == upper else (("stretch", head, half, 0), ("twist", half, tail, 0.5))
        for part, start, stop, along in halves:
            wiring.bone(piece := f"{name}_{part}.{{s}}", start, stop, "c_traj" if part == "stretch" else own, "deform")
            wiring.constrain(piece, "COPY_LOCATION", own, head_tail=along)
            wiring.constrain(piece, "COPY_ROTATION", own)
            wiring.constrain(piece, "STRETCH_TO", own, head_tail=along + 0.5)
    wiring.bone(own := f"{end}.{{s}}", tip, last, f"{lower}_fk.{{s}}", "deform")
    wiring.bone(f"{end}_ik.{{s}}", tip, last, f"{end}_ik_target.{{s}}")
    wiring.constrain(own, "COPY_LOCATION", f"{lower}.{{s}}", head_tail=1.0)
    wiring.constrain(own, "COPY_ROTATION", f"{end}_ik.{{s}}")
    wiring.constrain(own, "COPY_ROTATION", f"c_{end}_fk.{{s}}", control)


def auto_rig():
    """Its limbs start in IK. `ik_fk_switch`, on a hand's or a foot's IK control, is 1 for FK."""
    wiring, heights = Wiring("lr"), (0.9, 1.02, 1.18, 1.44, 1.53, 1.74)
    back = [(0, 0, height) for height in heights]
    wiring.bone("c_pos", (0, 0, 0), (0, 0.3, 0), None, "control")
    wiring.bone("c_traj", (0, 0, 0), (0, 0.2, 0), "c_pos", "control")
    wiring.bone("c_root_master.x", back[0], back[1], "c_traj", "control")
    wiring.bone("c_root.x", back[1], back[0], "c_root_master.x", "control")
    wiring.bone("root.x", back[0], back[1], "c_root.x", "deform")
    above = "c_root_master.x"
    for name, head, tail in zip(("spine_01.x", "spine_02.x", "neck.x", "head.x"), back[1:], back[2:]):
        wiring.bone(f"c_{name}", head, tail, above, "control")
        wiring.bone(name, head, tail, above := f"c_{name}", "deform")
    wiring.bone("c_shoulder.{s}", COLLAR, SHOULDER, "c_spine_02.x", "control")
    wiring.bone("shoulder.{s}", COLLAR, SHOULDER, "c_shoulder.{s}", "deform")
    elbow_pole, knee_pole = (
        ("c_arms_pole.{s}", (0.42, 0.5, 1.39), "c_root_master.x"),
        ("c_leg_pole.{s}", (0.09, -0.6, 0.5), "c_foot_ik.{s}"),
    )
    _auto_rig_limb(wiring, ("arm", "forearm", "hand"), (SHOULDER, ELBOW, WRIST, KNUCKLE), "c_shoulder.{s}", elbow_pole)
    _auto_rig_limb(wiring, ("thigh", "leg", "foot"), (HIP, KNEE, ANKLE, TOE), "c_root.x", knee_pole)
    wiring.bone("hand_ik_target.{s}", WRIST, KNUCKLE, "c_hand_ik.{s}")
    wiring.bone("c_foot_roll_cursor.{s}", (0.09, 0.15, 0.05), (0.09, 0.2, 0.05), "c_foot_ik.{s}", "control")
    above = "c_foot_ik.{s}"
    for name, pivot in (
        ("foot_bank_01", (0.13, 0.06, 0)),
        ("foot_bank_02", (0.05, 0.06, 0)),
        ("foot_heel", (0.09, 0.06, 0)),
        ("toes_end", TOE_TIP),
    ):
        wiring.bone(f"{name}.{{s}}", pivot, np.add(pivot, (0, 0.05, 0)), above)
        _turn_to_turn(wiring, above := f"{name}.{{s}}", "c_foot_roll_cursor.{s}")
    wiring.bone("c_foot_01.{s}", TOE, ANKLE, above, "control")
    wiring.bone("foot_ik_target.{s}", ANKLE, TOE, "c_foot_01.{s}")
    wiring.bone("c_toes_ik.{s}", TOE, TOE_TIP, above, "control")
    wiring.bone("c_toes_fk.{s}", TOE, TOE_TIP, "c_foot_fk.{s}", "control")
    wiring.bone("toes_01.{s}", TOE, TOE_TIP, "foot.{s}", "deform")
    wiring.constrain("toes_01.{s}", "COPY_ROTATION", "c_toes_ik.{s}")
    wiring.constrain("toes_01.{s}", "COPY_ROTATION", "c_toes_fk.{s}", "c_foot_ik.{s}")
    return wiring.build()


def mmd_with_d_bones():
    """Leg and toe IK with no poles, on bones that deform nothing. A second leg, of D bones, takes their turns."""
    wiring, plan = Wiring("左右"), rigs.mmd()
    for name, (parent, head) in plan.bones.items():
        if not any(word in name for word in ("足", "ひざ", "つま先", "髪", "指")):
            onward = (
                point for above, point in plan.bones.values() if above == name and np.abs(point - head).max() > 1e-4
            )
            wiring.bone(name, head, next(onward, head + [0, 0, 0.05]), parent, "plain")
    wiring.bone("{s}足ＩＫ", ANKLE, np.add(ANKLE, (0, 0.1, 0)), "全ての親", "handle")
    wiring.bone("{s}つま先ＩＫ", TOE, np.add(TOE, (0, 0, -0.05)), "{s}足ＩＫ", "handle")
    above = below = "腰キャンセル{s}"
    for name, head, tail in (("{s}足", HIP, KNEE), ("{s}ひざ", KNEE, ANKLE), ("{s}足首", ANKLE, TOE)):
        wiring.bone(name, head, tail, above, "handle")
        wiring.bone(f"_dummy_{name}", head, tail, name)
        wiring.bone(f"_shadow_{name}", head, tail, above)
        wiring.constrain(f"_shadow_{name}", "COPY_TRANSFORMS", f"_dummy_{name}")
        wiring.bone(f"{name}D", head, tail, below, "plain")
        _turn_to_turn(wiring, f"{name}D", f"_shadow_{name}")
        above, below = name, f"{name}D"
    wiring.bone("{s}足先EX", TOE, TOE_TIP, below, "plain")
    wiring.constrain("{s}ひざ", "IK", "{s}足ＩＫ", chain_count=2)
    wiring.constrain("{s}足首", "IK", "{s}つま先ＩＫ", chain_count=1)
    return wiring.build()
