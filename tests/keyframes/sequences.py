"""Random sequences of Footfall's operators and an animator's edits, judged by the promises.

The judge knows nothing of stamps or records. It lists the animator's keys by looking at the active action before and
after each of their edits, and then looks for those keys in the file.
"""

import contextlib
import io
import random
from dataclasses import dataclass

import bpy
import numpy as np
from helpers import key

from footfall.benchmarks import courses
from footfall.keyframes import fcurves, nla
from footfall.keyframes.bulk import gather
from footfall.motion.stances import Stance
from footfall.samples import mannequin

ops = bpy.ops.footfall
LAST = 21


@dataclass
class Key:
    """One channel of a key that the animator has made or touched."""

    home: str  # the name of the slot that it was made in
    address: tuple[str, int]  # with the bone's first name
    frame: float
    value: float
    is_firm: bool  # a key pose's, which Clear must leave in its home unless a warning has named another action
    is_deleted: bool = False  # it was hidden under animation that they deleted, so it must not come back


def make_template(path):
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps, scene.frame_end = 30, LAST
    rig = mannequin.add(bpy.context)
    bpy.data.batch_remove(list(rig.children))
    courses.add_curve(courses.straight(0.5))
    bpy.ops.mesh.primitive_cube_add(size=0.3, location=(1.5, 0, 1))
    bpy.context.object.name = "Crate"
    bpy.data.collections.new("Props").objects.link(bpy.context.object)
    scene.collection.children.link(bpy.data.collections["Props"])
    bpy.ops.rigidbody.object_add()
    bpy.context.object.select_set(False)
    bpy.context.view_layer.objects.active = rig
    rig.select_set(True)
    ops.map_rig()
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.wm.save_as_mainfile(filepath=str(path))


def editor(kind):
    window = bpy.context.window_manager.windows[0]
    (area := window.screen.areas[0]).type = kind
    region = next(each for each in area.regions if each.type == "WINDOW")
    return bpy.context.temp_override(window=window, area=area, region=region)


def curves_of(action):
    return [each for layer in action.layers for bag in layer.strips[0].channelbags for each in bag.fcurves]


def points(curve):
    return gather(curve.keyframe_points, "co", 2)


def types(curve):
    return gather(curve.keyframe_points, "type", dtype=np.int32)


def everything():
    """A value that changes with any key, and with what any object plays."""
    keys = {each.name: [points(curve).tobytes() for curve in curves_of(each)] for each in bpy.data.actions}
    plays = [each.animation_data for each in bpy.data.objects]
    return keys, [data and (data.action and data.action.name, data.nla_tracks.keys()) for data in plays]


class Sequence:
    def __init__(self, seed, template, clip):
        self.random, self.template, self.clip = random.Random(seed), template, clip
        self.keys, self.log, self.first_names, self.named, self.homes = [], [], {}, set(), 0
        self.is_timed = True  # the judge knows which frames the keys should be on

    @property
    def rig(self):
        return bpy.context.view_layer.objects.active

    @property
    def curves(self):
        return {self.address(each): each for each in fcurves.fcurves(self.rig).values()}

    def address(self, curve):
        owner, dot, attribute = curve.data_path.rpartition(".")
        return self.first_names.get(owner, owner) + dot + attribute, curve.array_index

    @property
    def home(self):
        """A slot's name goes wherever its curves go."""
        slot = self.rig.animation_data and self.rig.animation_data.action_slot
        if slot and not slot.name_display.startswith("Home"):
            self.homes += 1
            slot.name_display = f"Home {self.homes}"
        return slot.name_display if slot else ""

    def run(self):
        bpy.ops.wm.open_mainfile(filepath=str(self.template))
        mode = self.random.choice(["QUATERNION"] * 3 + ["XYZ"])
        for bone in self.rig.pose.bones:
            bone.rotation_mode = mode
        for frame in (1, 11, LAST):
            self.key_pose(frame)
        if self.random.random() < 0.4:
            self.reshape_key_poses()
        jobs = [self.inbetween] * 4 + [self.fix_feet, self.clear] * 3 + [self.ragdoll, self.update, self.soften] * 2
        jobs += [self.follow_path, self.retarget, self.take, self.pin, self.suggest_timing]
        edits = [self.key_pose, self.press_i, self.retime, self.delete] * 2 + [self.paste, self.smooth, self.nudge]
        edits += [self.edit_handle, self.select, self.rename, self.push_down, self.tweak, self.merge, self.reopen]
        self.random.choice(jobs[:5])()
        for _ in range(self.random.randint(3, 6)):
            self.random.choice(self.random.choice([jobs, edits]))()
        self.finish()

    # The animator's edits

    def span(self):
        frames = [each.range() for each in self.curves.values() if len(each.keyframe_points)] or [(1, LAST)]
        return round(min(each[0] for each in frames)), round(max(each[1] for each in frames))

    def frame(self):
        return self.random.randint(*self.span())

    def frames(self):
        first, last = self.span()
        start = self.random.randint(first, max(last - 7, first))
        return start, self.random.randint(start + 7, max(last, start + 7))

    def visible(self):
        return {(each, x): y for each, curve in self.curves.items() for x, y in points(curve).astype(float).tolist()}

    @contextlib.contextmanager
    def editing(self, label, pinned=None):
        """Note what an edit makes, changes and deletes. All the keys on the frame `pinned` become key poses."""
        self.log.append(label)
        before, had_home = self.visible(), self.home
        yield
        if not had_home and self.home:  # Blender names a new slot after the last one
            self.rig.animation_data.action_slot.name_display = "New"
        if self.random.random() < 0.7:  # a window always does this, and a script may not
            bpy.context.view_layer.update()
        after, home = self.visible(), self.home
        changed = {place for place in before | after if before.get(place) != after.get(place)}
        firm, gone = set(), {(place[0], abs(before[place])) for place in changed if place in before}
        for each in [each for each in self.keys if each.home == home]:
            place = each.address, float(np.float32(each.frame))
            is_there = place in changed and abs(before.get(place, np.inf)) == abs(each.value)
            if is_there or (not self.is_timed and (each.address, abs(each.value)) in gone):
                self.keys.remove(each)
                firm |= {place} if each.is_firm else set()
        self.keys += [
            Key(home, *place, value, place in firm or place[1] == pinned)
            for place, value in after.items()
            if place in changed or place[1] == pinned
        ]

    def key_pose(self, frame=None):
        frame, jitter = self.frame() if frame is None else frame, self.random.uniform
        pose = Stance(x=jitter(-0.02, 0.02), y=-0.02 * min(frame, 30), arms_out=(jitter(10, 60), jitter(10, 60)))
        with self.editing(f"key {frame}"):
            key(self.rig, {frame: pose})
        for each in self.keys:
            each.is_firm |= each.frame == frame and each.home == self.home and "arm" in str(each.address)

    def reshape_key_poses(self):
        kind, flips = self.random.choice(["CONSTANT", "LINEAR", "SINE", "BACK", "ELASTIC"]), self.random.random() < 0.5
        with self.editing(f"{kind}, flips {flips}"):
            for (path, _), curve in self.curves.items():
                for point in curve.keyframe_points:
                    point.interpolation = kind
                if flips and "quaternion" in path:
                    curve.keyframe_points[1].co_ui.y *= -1
        for each in self.keys:
            each.is_firm = True

    def press_i(self):
        if self.curves:
            bpy.context.scene.frame_set(frame := self.frame())
            self.select_keys(lambda frames: frames < -np.inf)  # as the I key does
            with self.editing(f"I on {frame}", frame):
                for path in {each.data_path for each in self.curves.values()}:
                    self.rig.keyframe_insert(path, frame=frame)
            bpy.context.view_layer.update()

    def select_keys(self, chosen):
        bpy.context.view_layer.update()
        for curve in self.curves.values():
            for name in fcurves.SELECTION:
                curve.keyframe_points.foreach_set(name, chosen(points(curve)[:, 0]))

    def select(self):
        """It is no edit, so it must pin nothing."""
        start, end = self.frames()
        self.log.append(f"select {start} to {end}")
        self.select_keys(lambda frames: (frames >= start) & (frames <= end))

    def paste(self):
        source, target = self.frame(), self.frame() + self.random.choice([0, 0, 9])
        if source != target and any(place[1] == source for place in self.visible()):
            with self.editing(f"paste {source} on {target}"), editor("DOPESHEET_EDITOR"):
                self.select_keys(lambda frames: frames == source)
                bpy.ops.action.copy()
                bpy.context.scene.frame_set(target)
                bpy.ops.action.paste()
            self.keys.append(Key(self.home, None, target, 0, False))

    def delete(self):
        start, end = self.random.choice([(frame := self.frame(), frame), self.frames(), (-999, 999)])
        home, shown = self.home, self.visible()
        with self.editing(f"delete {start} to {end}"):
            for curve in self.curves.values():
                keys = fcurves.read(curve)
                fcurves.write(curve, keys[(keys["co"][:, 0] < start - 0.1) | (keys["co"][:, 0] > end + 0.1)])
                if not len(curve.keyframe_points):
                    fcurves.channelbag(self.rig).fcurves.remove(curve)
        for each in (one for one in self.keys if one.home == home and one.address):
            is_near = start - 12 <= each.frame <= end + 12 and end > start
            if abs(shown.get((each.address, float(np.float32(each.frame))), np.inf)) != abs(each.value) and is_near:
                each.is_deleted = end == 999

    def smooth(self):
        if self.curves:
            with self.editing("smooth"), editor("GRAPH_EDITOR"):
                self.select_keys(lambda frames: frames < np.inf)
                bpy.ops.graph.smooth()

    def any_key(self):
        curves = [curve for (path, _), curve in self.curves.items() if "arm" in path or "thigh" in path]
        return curves and (curve := self.random.choice(curves), self.random.choice(curve.keyframe_points[:]))

    def nudge(self):
        if chosen := self.any_key():
            with self.editing(f"nudge {chosen[0].data_path} on {chosen[1].co.x}"):
                chosen[1].co_ui.y += 0.03

    def edit_handle(self):
        if chosen := self.any_key():
            curve, point = chosen
            self.log.append(f"edit the handle of {curve.data_path} on {point.co.x}")
            point.handle_left_type = point.handle_right_type = "FREE"
            point.handle_right.y += 0.05
            if point.type == "GENERATED":
                self.keys.append(Key(self.home, self.address(curve), point.co.x, point.co.y, False))

    def retime(self):
        middle = self.frame() + 0.5
        label, clock = self.random.choice(
            [
                ("6 later", lambda frame: frame + 6),
                ("half as long again", lambda frame: frame * 1.5 - 0.5),
                (f"4 later after {middle}", lambda frame: frame + 4 * (frame > middle)),
            ]
        )
        if self.span()[1] > 36 or self.rig.animation_data.use_tweak_mode:
            return
        self.log.append(f"retime {label}")
        before, home = self.visible(), self.home
        for curve in self.curves.values():
            keys = fcurves.read(curve)
            for name in fcurves.POINTS[::-1]:  # as Blender moves a key: with its handles
                keys[name][:, 0] = (
                    clock(keys[name][:, 0])
                    if "half" in label
                    else keys[name][:, 0] + clock(keys["co"][:, 0]) - keys["co"][:, 0]
                )
            fcurves.write(curve, keys)
        for each in (one for one in self.keys if one.home == home):
            each.frame = clock(each.frame)
        if "after" in label:  # to move only a key or two of a curve is to pin them
            last = sorted({x for _, x in before if x > middle})
            self.keys += [Key(home, None, clock(x), 0, False) for x in last] * (len(last) < 9)
            self.is_timed &= len(last) > 4

    def rename(self):
        bone, animation = self.random.choice(self.rig.pose.bones[:]), self.rig.animation_data
        self.log.append(f"rename {bone.name}")
        old = bone.path_from_id()
        bone.bone.name += "x"
        self.first_names[bone.path_from_id()] = self.first_names.get(old, old)
        for each in (*animation.nla_tracks, *(each for each in bpy.data.actions if each.name not in self.named)):
            each.name = f"Renamed {len(self.log)}"

    def push_down(self):
        animation = self.rig.animation_data
        if self.curves and not animation.use_tweak_mode:
            self.log.append("push down")
            strip = animation.nla_tracks.new().strips.new("Mine", 1, animation.action)
            strip.action_slot, strip.frame_start_ui, animation.action = (
                animation.action_slot,
                strip.action_frame_start,
                None,
            )
            if self.random.random() < 0.7:
                self.tweak()

    def tweak(self):
        animation = self.rig.animation_data
        if animation.nla_tracks:
            self.log.append(f"tweak mode {not animation.use_tweak_mode}")
            animation.nla_tracks.active, animation.nla_tracks[-1].strips[0].select = animation.nla_tracks[-1], True
            animation.use_tweak_mode = not animation.use_tweak_mode

    def merge(self):
        if not self.curves or self.rig.animation_data.use_tweak_mode:
            return
        rig, separates = self.rig, self.random.random() < 0.5
        self.log.append("separate slots" if separates else "merge animation")
        if not separates:
            bpy.context.scene.collection.objects.link(other := bpy.data.objects.new("Other", None))
            other.keyframe_insert("empty_display_size", frame=1)
        chosen = {"object": rig} if separates else {"active_object": other, "selected_objects": [other, rig]}
        with editor("DOPESHEET_EDITOR"), bpy.context.temp_override(**chosen):
            (bpy.ops.anim.separate_slots if separates else bpy.ops.anim.merge_animation)()

    def reopen(self):
        self.log.append("save and reopen")
        bpy.ops.wm.save_as_mainfile(filepath=str(self.template.with_name("reopened.blend")))
        bpy.ops.wm.open_mainfile(filepath=str(self.template.with_name("reopened.blend")))
        self.check_nothing_is_lost()

    # Footfall's operators

    def options(self, ranged=True):
        choices = {
            "output": (0.15, ["NLA"]),
            "parts": (0.15, [{"LEGS"}, {"ARMS", "HEAD"}, {"LEGS", "SPINE"}]),
            "key_tolerance": (0.1, [0.01]),
            "step": (0.08, [2, 3]),
            "root_motion": (0.15, ["ROOT", "IN_PLACE"]),
            "loop": (0.03, [True]),
        }
        chosen = {
            name: self.random.choice(values) for name, (odds, values) in choices.items() if self.random.random() < odds
        }
        return chosen | (self.limits() if ranged and self.random.random() < 0.4 else {})

    def limits(self):
        return dict(zip(("frame_start", "frame_end"), self.frames()))

    def inbetween(self):
        self.job("inbetween", seed=self.random.randrange(3), **self.options())

    def follow_path(self):
        ends = dict(zip(("frame_start", "frame_end"), self.span()))
        self.job("follow_path", curve="Course", **ends | self.options())

    def fix_feet(self):
        self.job("fix_feet", **self.options())

    def ragdoll(self):
        colliders = self.random.choice(["", "Props"])
        self.job("ragdoll", strength=0, colliders=colliders, **self.options(False) | self.limits())

    def retarget(self):
        self.job("retarget", filepath=str(self.clip), **self.options(False))

    def update(self):
        self.job("update")

    def take(self):
        self.job("take")

    def clear(self):
        self.job("clear", **self.limits() if self.random.random() < 0.4 else {})

    def soften(self):
        frames = sorted({each.frame for each in self.keys if each.is_firm and each.home == self.home}) or [1]
        self.job("soften_key", frame=frames[len(frames) // 2], soft=self.random.random() < 0.8)
        self.inbetween()

    def pin(self):
        if self.job("pin_pose", frame=(frame := self.frame())) is not None:
            self.keys.append(Key("", None, frame, 0, False))
            own = [
                (each, curve, row)
                for each, curve in self.curves.items()
                for row in np.flatnonzero(points(curve)[:, 0] == frame)
            ]
            self.keys = [
                each
                for each in self.keys
                if not (each.address and each.frame == frame and (each.home == self.home or not own))
            ]
            self.keys += [
                Key(self.home, each, frame, float(points(curve)[row, 1]), False)
                for each, curve, row in own
                if types(curve)[row] != fcurves.GENERATED
            ]

    def suggest_timing(self):
        if self.job("suggest_timing", apply=True) is not None:
            self.is_timed = False

    def state(self):
        scene, rig = bpy.context.scene, self.rig
        return (
            rig,
            rig.mode,
            scene.frame_float,
            [each.rotation_mode for each in rig.pose.bones],
            bpy.context.selected_objects,
        )

    def job(self, name, **arguments):
        """Run an operator and judge it. Gives its warnings, or None if it refused."""
        self.log.append(f"{name} {arguments}")
        home, before, state = self.home, everything(), self.state()
        own = {each: points(curve)[types(curve) == fcurves.KEYFRAME] for each, curve in self.curves.items()}
        outside = self.outside(arguments)
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                getattr(ops, name)(**arguments)
        except RuntimeError as error:
            self.log[-1] += f" refused: {str(error).strip()[:200]}"
            assert "Traceback" not in str(error), error
            assert everything() == before, "a refusal changed the scene"
            return None
        warnings = " ".join(line for line in printed.getvalue().splitlines() if line.startswith("Warning"))
        self.log[-1] += f" {warnings}"
        self.named |= {each.name for each in bpy.data.actions if f'"{each.name}"' in warnings}
        assert self.state() == state
        self.check_nothing_is_lost()
        if name in ("inbetween", "follow_path") and "root_motion" not in arguments and home == self.home:
            self.check_key_poses_stay(own, warnings)
        is_plain = not arguments.keys() & {"output", "root_motion", "loop"} and home == self.home
        if name in ("inbetween", "fix_feet", "ragdoll") and is_plain and "all of it was taken off" not in warnings:
            now = self.outside(arguments, outside)
            for each in outside.keys() & now.keys():
                assert np.abs(now[each][1] - outside[each][1]).max() < 2e-3, f"{each} moved outside the range"
        return warnings

    # The promises

    def outside(self, arguments, like=None):
        """The values of some curves on the whole frames outside a job's range."""
        if "frame_start" not in arguments:
            return {}
        first, last = self.span()
        frames = [*range(first, arguments["frame_start"]), *range(arguments["frame_end"] + 1, last + 1)]
        frames = next(iter(like.values()))[0] if like else frames
        curves = {each: curve for each, curve in self.curves.items() if ".L" in each[0] or "hips" in each[0]}
        return {each: (frames, np.abs([curve.evaluate(x) for x in frames])) for each, curve in curves.items() if frames}

    def values(self, actions):
        found = {}
        for curve in (each for action in actions for each in curves_of(action)):
            found.setdefault(self.address(curve), set()).update(np.abs(points(curve)[:, 1]).tolist())
        return found

    def check_nothing_is_lost(self):
        found = self.values(each for each in bpy.data.actions if each.users)
        for each in (one for one in self.keys if one.address):
            assert abs(each.value) in found.get(each.address, ()), f"{each} is in no action"

    def check_key_poses_stay(self, own, warnings):
        curves, named = self.curves, None
        for address, keys in own.items():
            now = np.abs(points(curves[address])).tolist() if address in curves else []
            for frame, value in (each for each in np.abs(keys).tolist() if each not in now):
                named = named or self.values(each for each in bpy.data.actions if f'"{each.name}"' in warnings)
                assert value in named.get(address, ()), f"the key of {address} on {frame} has changed"

    def finish(self):
        """Clear until nothing is left to clear, which must leave the animator's keys and nothing else."""
        for _ in range(12):
            before = everything()
            assert self.job("clear") is not None
            if everything() == before:
                break
        else:
            raise AssertionError("Clear never ends")
        home, curves, animation = self.home, self.curves, self.rig.animation_data
        assert not any((types(each) == fcurves.GENERATED).any() for each in curves.values()), "generated keys are left"
        assert not nla.all_own_strips(self.rig), "a strip is left"
        shown, named = self.visible(), self.values(each for each in bpy.data.actions if each.name in self.named)
        for each in (one for one in self.keys if one.home == home and one.address and self.is_timed):
            is_there = abs(shown.get((each.address, float(np.float32(each.frame))), np.inf)) == abs(each.value)
            if each.is_deleted:
                assert not is_there or abs(each.value) < 1e-3 or each.value == 1 or self.is_keyed_since(each), (
                    f"{each} has come back"
                )
            elif each.is_firm:
                assert is_there or abs(each.value) in named.get(each.address, ()), f"Clear did not bring back {each}"
        frames = {round(each.frame, 1) for each in self.keys if each.home in (home, "") and self.is_timed}
        strays = [place for place in shown if round(place[1], 1) not in frames]
        assert not (self.is_timed and strays), f"nobody made {strays[:4]}"
        self.check_quaternions(shown, home)
        if not animation.nla_tracks and not any(each.startswith(("retarget", "push")) for each in self.log):
            crate = bpy.data.objects["Crate"]
            assert crate.rigid_body.type == "ACTIVE" and not fcurves.fcurves(crate), "the crate was not given back"
            spare = {each.name for each in bpy.data.actions if each.use_fake_user} - self.named
            assert not spare, f"nothing has named {spare}"

    def is_keyed_since(self, old):
        return any((each.address, each.frame) == (old.address, old.frame) and not each.is_deleted for each in self.keys)

    def check_quaternions(self, shown, home):
        """A bake may negate a quaternion key, but never only some of its channels."""
        signs = {}
        for each in (one for one in self.keys if one.home == home and one.address and "quaternion" in one.address[0]):
            if abs(value := shown.get((each.address, each.frame), 0)) == abs(each.value) > 1e-3:
                signs.setdefault((each.address[0], each.frame), {})[each.address[1]] = value == each.value
        assert all(len(set(each.values())) == 1 for each in signs.values()), "a quaternion is half negated"
