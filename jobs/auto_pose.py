"""Auto Pose: send some parts of a rig to targets, and pose its controls so that the whole body follows."""

import bpy
import numpy as np

from ..character import bone_map
from ..character.character import no_pins, read_character
from ..character.evaluator import Frames, read_frame, stand_in
from ..inference.poser.predict import predict
from ..keyframes import bake
from ..motion import quat
from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..motion.targets import Target, joint_of
from ..planning import posing
from ..solver import single_pose
from .job import Outcome

REPORTED = 0.001  # standard metres


class PoseEdit:
    """One change to the pose that a rig shows, keyed or not. Each `move` starts from that pose again."""

    def __init__(self, obj: bpy.types.Object, scene: bpy.types.Scene) -> None:
        bake.refuse_if_uneditable(obj)
        bone_map.require_two_legs(obj, "Auto Pose is")
        with stand_in(obj, scene) as evaluator:
            self.character = read_character(evaluator, bone_map.analyse(obj), scene.frame_float)[0]
        self.obj, self.space, self.base = obj, self.character.space, Frames.of(obj, [read_frame(obj)])
        self.posing = posing.Posing(self.space.figure, self.space.read(self.base), predict)
        self.before: dict[tuple[str, str], tuple[float, ...]] = {}  # by bone and property, of all that has been set

    def target(
        self, part: str, location: Array | None, rotation: Array | None = None, aim: Array | None = None
    ) -> Target:
        """From points in the world, and the rotation of the part's bone there."""
        if not all(np.isfinite(each).all() for each in (location, rotation, aim) if each is not None):
            raise FootfallError(f"The target of the {posing.label(part)} is not a finite number. Correct it.")
        figure = self.space.figure
        place, point = (None if each is None else self.space.from_world(each) for each in (location, aim))
        if rotation is not None:
            rotation = quat.mul(rotation, quat.inv(figure.align[joint_of(figure.body, part)]))
        return Target(part, place, rotation, point)

    def move(self, targets: list[Target]) -> list[str]:
        """Pose the rig's controls. Gives a sentence for each target that is missed."""
        body, pose = self.space.figure.body, self.posing.posed(targets)
        held = {joint_of(body, each.part): np.ones(1) for each in targets if each.place is not None}
        channels = self.character.channels(pose, self.base, no_pins(self.base), held=held)[0]
        written = bake.properties(self.obj, self.character.rig, channels)
        if not all(np.isfinite(values).all() for *_, values in written):
            raise FootfallError("No pose was found for these targets, so the pose was left as it was.")
        for bone, attribute, values in written:
            old = self.before.setdefault((bone.name, attribute), tuple(getattr(bone, attribute)))
            setattr(
                bone,
                attribute,
                _nearest_form(bake.one_value(values[0], attribute, bone.rotation_mode), old, bone, attribute),
            )
        return [
            f"The {posing.label(part)} is {distance * self.space.metre * self.character.unit * 100:.1f} cm from its "
            "target, which is out of reach"
            for part, distance in single_pose.misses(pose, body, targets).items()
            if distance > REPORTED
        ]

    def restore(self) -> None:
        for (name, attribute), values in self.before.items():
            setattr(self.obj.pose.bones[name], attribute, values)

    def key(self, frame: float) -> None:
        for name, attribute in self.before:
            self.obj.pose.bones[name].keyframe_insert(attribute, frame=frame, group=name)


def _nearest_form(value: Array, old: tuple[float, ...], bone: bpy.types.PoseBone, attribute: str) -> Array:
    """Of the values that give one rotation, the nearest to the old, so that a curve through both does not spin."""
    if attribute == "rotation_quaternion":
        return value * np.copysign(1, value @ old)
    if attribute == "rotation_euler":
        forms = [old + quat.wrap(each - old) for each in (value, quat.other_euler(value, bone.rotation_mode))]
        return min(forms, key=lambda each: float(np.abs(each - old).sum()))
    return value


def auto_pose(obj: bpy.types.Object, scene: bpy.types.Scene, wanted: dict[str, list[Array | None]]) -> Outcome:
    """`wanted` gives each part's location, rotation and aim, any of which may be None. It keys nothing."""
    edit = PoseEdit(obj, scene)
    targets = [edit.target(part, *values) for part, values in wanted.items()]
    posing.refuse_conflicts(edit.space.figure, targets)
    return Outcome(f"Posed {len(targets)} part{'s' * (len(targets) > 1)}, and the body with them", edit.move(targets))
