"""Understand a recorded motion whose skeleton, up axis and rest pose are all unknown."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ..motion import contacts, quat
from ..motion.arrays import Array, X, Y, Z, cross, dot, norm, reject, unit
from ..motion.body import LEG, SIDES
from ..motion.bvh import Bvh
from ..motion.errors import FootfallError
from ..motion.skeleton import FPS, Clip, Poses
from . import source_quadruped
from .bones import Bones
from .controls.rig import Place
from .figure import Figure
from .mapping import humanoid
from .mapping.calibration import AXES, calibrate, limb_points, resolve

Key = TypeVar("Key")

STANDING_TRUNK = Z + 0.07 * Y  # a standing person's shoulders are a little behind the hip joints
STILL = 0.002  # radians or standard metres
AT_ORIGIN = 0.3  # standard metres
OFF_THE_FLOOR = 0.1  # standard metres, from which a still foot of an authored clip is in the air


@dataclass(frozen=True, eq=False)
class Armature:
    """All of a source's bones, where its Recording has only those of the body."""

    bones: Bones
    poses: Poses  # in any one space
    scales: Array  # (frames, bones, 3): each bone's own
    sizes: Array  # (frames, bones): with those of its parents
    carrier: Place  # how the object has moved from where the rest pose stands

    @classmethod
    def of(cls, take: "Recording") -> "Armature":
        """For a source that has no other bones, and no scale."""
        sizes = np.broadcast_to(1.0, take.poses.positions.shape)
        return cls(take.bones, take.poses, sizes, sizes[..., 0], Place(quat.identity(1), np.zeros((1, 3))))

    def channels(self, bone: int) -> Place:
        """The bone's rotation and location from its rest in its parent, with all that its constraints add."""
        rest, now = Place(self.bones.rotations[bone], self.bones.heads[bone]), self._place(bone)
        if (parent := self.bones.parents[bone]) >= 0:
            rest = Place(self.bones.rotations[parent], self.bones.heads[parent]).inverse().carry(rest)
            now = self._place(parent).inverse().carry(now)
            now = Place(now.rotation, now.position / self.sizes[:, parent, None])
        return rest.inverse().carry(now)

    def _place(self, bone: int) -> Place:
        return Place(self.poses.rotations[:, bone], self.poses.positions[:, bone])


@dataclass(frozen=True, eq=False)
class Recording:
    """A rig at rest, and the poses of all of its bones."""

    bones: Bones
    poses: Poses
    fps: float  # zero for a few key poses, whose speeds are unknown
    usual_up: str = "Y"  # where it comes from; the motion has the last word
    roles: dict[str, str] | None = None  # where they are already known
    is_animal: bool = False  # said along with the roles
    armature: Armature | None = None
    is_authored: bool = False  # as far as its file shows


@dataclass(frozen=True, eq=False)
class Performer:
    figure: Figure
    upright: Array  # the rotation that makes the take's up axis Z

    @property
    def up(self) -> Array:
        return quat.rotate(quat.inv(self.upright), Z)

    @property
    def rests_on_floor(self) -> bool:
        """Whether the rest pose stands at a height of zero. Some have their hips there, as most BVH files do."""
        return abs(float(self.figure.ground @ self.figure.up)) < AT_ORIGIN * self.figure.scale

    def moves(self, take: Recording) -> bool:
        """Whether the take has anything for the body: motion, a pose of one frame, or a held pose and nothing else."""
        own, rotations = self.figure.bones[self.figure.bones >= 0], take.poses.rotations
        turned = quat.angle(rotations, rotations[0]).max(0) > STILL
        moved = norm(take.poses.positions - take.poses.positions[0]).max(0) > STILL * self.figure.scale
        if len(rotations) <= 2 or (turned | moved)[own].any():
            return True
        return (
            not (turned | moved).any() and quat.angle(rotations[0, own], take.bones.rotations[own]).max() > 10 * STILL
        )

    def clip(self, take: Recording, finds_floor: bool = True) -> Clip:
        """The take on the figure, at 30 frames a second, with contacts, over a floor at zero.

        Unless it `finds_floor`, that is the floor of the rest pose, and a body that never touches it stays in the air.
        """
        knots = np.arange(len(take.poses)) * FPS / take.fps
        clip = self.figure.read(take.poses.turned(self.upright)).resampled(
            knots, np.arange(np.ceil(knots[-1] - 1e-6) + 1)
        )
        planted = contacts.detect(self.figure.body, clip.poses)
        if finds_floor:
            floor = contacts.floor(self.figure.body, clip.poses, planted)
        else:
            heights = self.figure.body.soles(clip.poses)[..., 2]
            is_own = self.rests_on_floor or np.median(heights.min((1, 2))) < -AT_ORIGIN
            floor = np.full(len(clip), self.figure.ground @ self.figure.up / self.figure.scale * is_own)
            planted &= heights < floor[0] + OFF_THE_FLOOR
        return replace(clip, root=clip.root - floor[:, None] * Z, contacts=planted.astype(float))


def from_bvh(bvh: Bvh) -> Recording:
    skeleton = bvh.clip.skeleton
    rest = Bones(
        skeleton.names, skeleton.parents, skeleton.rest, skeleton.rest + bvh.tips, quat.identity(len(skeleton))
    )
    return Recording(rest, bvh.clip.poses, bvh.fps)


def study(take: Recording) -> Performer:
    """Map and measure the skeleton, using the motion to learn what the rest pose cannot tell."""
    sample = take.poses[:: max(1, len(take.poses) // 1000)]
    mapped = humanoid.Mapping(take.roles, is_animal=take.is_animal) if take.roles else find_roles(take, sample)
    if mapped.is_animal:
        return Performer(*source_quadruped.measure(take.bones, take.poses[_stretches(len(take.poses))], mapped.roles))
    roles = mapped.roles
    found = resolve(take.bones, roles)
    stands_along = standing_axis(take.bones, found)
    up = _up_axis(sample, found, stands_along, take.usual_up)
    upright = quat.between(up, Z)
    sample = sample.turned(upright)
    if stands_along is None:
        figure = calibrate(_mean_stance(take.bones, sample, found), roles, Z)
    else:
        figure = calibrate(take.bones, roles, stands_along)
        if dot(stands_along, up) > 0.9:  # whichever way the rest pose faces is forward
            upright = quat.mul(quat.yaw(-quat.heading(quat.mul(upright, figure.facing))), upright)
    return Performer(
        _flatten_feet(_true_hinges(figure, sample), take.poses[_stretches(len(take.poses))].turned(upright), take.fps),
        upright,
    )


def study_together(takes: list[Recording]) -> Performer:
    """One calibration for all of a performer's takes, since one take may never stand upright."""
    rotations = np.concatenate([take.poses.rotations for take in takes])
    positions = np.concatenate([take.poses.positions for take in takes])
    return study(replace(takes[0], poses=Poses(rotations, positions)))


def as_rig(take: Recording) -> Figure:
    """A skeleton that came with its capture, measured as a rig to animate: facing and floor are the poses' own."""
    performer = study(take)
    figure, back = performer.figure, quat.inv(performer.upright)
    poses = figure.read(take.poses.turned(performer.upright)).poses
    floor = float(np.percentile(figure.body.soles(poses)[..., 2].min((1, 2)), 35))
    return replace(figure, facing=back, ground=quat.rotate(back, floor * figure.scale * Z))


def by_skeleton(takes: dict[Key, Recording]) -> list[list[Key]]:
    """The takes' keys, in groups that share a skeleton and a frame rate."""
    groups: dict[tuple, list[Key]] = {}
    for key, take in takes.items():
        shape = take.bones.heads - take.bones.heads[0]
        groups.setdefault((take.bones.names, (shape.round(3) + 0.0).tobytes(), take.fps), []).append(key)
    return list(groups.values())


def _stretches(frames: int, count: int = 40, length: int = 30) -> Array:
    """Runs of frames from all over a take, which is enough to see speeds in."""
    starts = np.linspace(0, max(frames - length, 0), count).astype(int)
    return np.unique(np.minimum(starts[:, None] + np.arange(length), frames - 1))


def find_roles(take: Recording, poses: Poses) -> humanoid.Mapping:
    """From the rest pose if that is a standing figure, or else from the frame that is most stretched out."""
    bones, axes = take.bones, (Y, Z) if take.usual_up == "Y" else (Z, -Y)
    with suppress(FootfallError):  # a rest pose can be a heap of sticks; if a frame fails too, that error is reported
        found = humanoid.detect(bones, *axes)
        if (source_quadruped.stands_along if found.is_animal else standing_axis)(
            bones, resolve(bones, found.roles)
        ) is not None:
            return found
    if animal := _as_animal(bones, poses, axes):
        return animal
    frame = int(np.argmax(poses.positions.var(1).sum(-1)))
    return humanoid.detect(bones.posed(poses.rotations[frame], poses.positions[frame]), *axes, animals=False)


def _as_animal(bones: Bones, poses: Poses, axes: tuple[Array, Array]) -> humanoid.Mapping | None:
    """The map that most of the stillest frames agree on, if it has a tail, as no crawling person's has."""
    tall = (poses.positions @ axes[0]).std(1)
    pace = contacts.speeds(poses.positions).max(1) + 1e9 * (tall < np.median(tall))
    found = []
    for number, frame in enumerate(
        np.argsort(pace, kind="stable")[: max(len(poses) // 3, 1)][:: max(len(poses) // 15, 1)]
    ):
        with suppress(FootfallError):
            found.append(humanoid.detect(bones.posed(poses.rotations[frame], poses.positions[frame]), *axes))
        if number == 1 and not any(each.is_animal for each in found):
            return None
    found = [each for each in found if each.is_animal and "tail" in each.roles]
    return max(found, key=lambda one: sum(one.roles == each.roles for each in found), default=None)


def standing_axis(bones: Bones, found: dict[str, int]) -> Array | None:
    """The axis that the pose stands along, if it is a standing, symmetric figure."""
    legs = np.array([limb_points(bones, found, side, ("thigh", "shin", "foot")) for side in SIDES])
    arms = np.array([limb_points(bones, found, side, ("upper_arm", "forearm", "hand")) for side in SIDES])
    trunk = unit(arms[:, 0].mean(0) - legs[:, 0].mean(0))
    is_creature = "hock.L" in found or "tail" in found  # its back may be level, and its arms tucked in
    trunk = unit((legs[:, 0] - legs[:, 2]).mean(0)) if is_creature else trunk
    up, across = AXES[np.argmax(AXES @ trunk)], unit(legs[0, 0] - legs[1, 0])
    centred = np.concatenate([legs, arms], 1) - legs[:, 0].mean(0)
    mirrored = centred[1] - 2 * (centred[1] @ across)[:, None] * across
    symmetric = norm(centred[0] - mirrored).max() < 0.2 * norm(legs[0, 0] - legs[0, 2])
    apart = dot(arms[0, 2] - arms[1, 2], across) > dot(arms[0, 0] - arms[1, 0], across) * 0.8 > 0
    hanging = (unit(legs[:, 0] - legs[:, 2]) @ up).min() > 0.85
    return up if dot(trunk, up) > 0.9 and hanging and symmetric and (apart or is_creature) else None


def _ends(poses: Poses, found: dict[str, int], *roles: str) -> Array:
    """(frames, sides, 3) for the first of `roles` that the rig has."""
    role = next(role for role in roles if all(f"{role}.{side}" in found for side in SIDES))
    return poses.positions[:, [found[f"{role}.{side}"] for side in SIDES]]


def _up_axis(poses: Poses, found: dict[str, int], stands_along: Array | None, usual: str) -> Array:
    """People are mostly upright, and their lowest point stays near a floor at zero. Y and Z are the usual axes."""
    leg = 2 * norm(_ends(poses, found, "thigh") - _ends(poses, found, "shin")).mean()
    body = unit(_ends(poses, found, "upper_arm").mean(1) - _ends(poses, found, "foot", "shin").mean(1)).mean(0)
    lowest = (poses.positions[:, list(found.values())] @ AXES.T).min(1)
    score = AXES @ body + 0.6 * (np.abs(np.median(lowest, 0)) < 0.2 * leg) - np.minimum(lowest.std(0) / leg, 0.5)
    score += AXES @ (0.35 * Y + 0.15 * Z if usual == "Y" else 0.8 * Z) + (
        0 if stands_along is None else 0.3 * AXES @ stands_along
    )
    return AXES[np.argmax(score)]


def _mean_stance(bones: Bones, poses: Poses, found: dict[str, int]) -> Bones:
    """The average of the tallest frames, each turned so that its trunk is upright and faces the same way."""
    thighs, shoulders = _ends(poses, found, "thigh"), _ends(poses, found, "upper_arm")
    height = (shoulders.mean(1) - _ends(poses, found, "foot", "shin").mean(1))[:, 2]
    tall = height >= 0.97 * np.percentile(height, 90) if height.max() > 0 else np.ones(len(height), bool)
    across = (thighs + shoulders)[tall, 0] - (thighs + shoulders)[tall, 1]
    trunk = unit((shoulders - thighs)[tall].mean(1))
    rotations = quat.mean(quat.mul(quat.aim(trunk, across, STANDING_TRUNK, X)[:, None], poses.rotations[tall]))
    # Averaging positions would shorten swinging limbs, so hang each bone from its parent again.
    parents = np.maximum(bones.parents, 0)
    links = quat.rotate(quat.inv(poses.rotations[:, parents]), poses.positions - poses.positions[:, parents]).mean(0)
    for side in SIDES:
        if trunk[:, 2].mean() < 0.8 and f"toe.{side}" in found:  # it never stands, so its feet are not flat on average
            foot = bones.subtree(found[f"foot.{side}"])
            to_toe = quat.rotate(rotations[foot[0]], links[found[f"toe.{side}"]])
            rotations[foot] = quat.mul(quat.between(to_toe, -Y - 0.45 * Z), rotations[foot])
    heads = quat.rotate(rotations[parents], links)
    for bone in range(1, len(bones)):
        heads[bone] += heads[parents[bone]]
    return bones.posed(rotations, heads)


def _realigned(figure: Figure, joints: list[int], turn: Array) -> Figure:
    """The figure with the frames of `joints` turned, in their own axes."""
    align, offsets = figure.align.copy(), figure.skeleton.offsets.copy()
    align[joints] = quat.mul(quat.inv(turn), align[joints])
    children = np.isin(figure.skeleton.parents, joints)
    offsets[children] = quat.rotate(quat.inv(turn), offsets[children])
    return replace(figure.with_offsets(offsets), align=align)


def _true_hinges(figure: Figure, poses: Poses) -> Figure:
    """Roll each limb's frames so that its knee or elbow bends about the standard axis."""
    moving = figure.read(poses).poses
    for limb in (each for each in (*figure.body.legs, *figure.body.arms) if len(each.joints) == 3):
        root, middle, _ = limb.joints
        links = unit(np.diff(moving.positions[:, list(limb.joints)], axis=1))
        bends = quat.rotate(quat.inv(moving.rotations[:, root]), cross(links[:, 0], links[:, 1]))
        clear = bends[norm(bends) > 0.35]
        along = unit(figure.skeleton.offsets[middle])
        if len(clear) >= 3 and norm(unit(clear).mean(0)) > 0.8:
            figure = _realigned(
                figure, [root, middle], quat.aim(along, limb.hinge, along, reject(clear.mean(0), along))
            )
    return figure


def _flatten_feet(figure: Figure, poses: Poses, fps: float) -> Figure:
    """Tilt each foot's frame so that the foot is level when it stands still and bears weight."""
    moving = figure.read(poses).poses
    ankles = moving.positions[:, [leg.end for leg in figure.body.legs]]
    under = figure.body.centre(moving)[:, None] - ankles
    # Among a few key poses, a foot that is right under the hips will be still.
    still = contacts.speeds(ankles) * fps / FPS < 0.15 if fps else norm(under[..., :2]) < 0.25
    low = ankles[..., 2] < ankles[..., 2].min(1, keepdims=True) + 0.02
    for leg, standing in zip(figure.body.legs, (still & low & (under[..., 2] > 0.8 * LEG)).T):
        if standing.sum() > 0.15 * fps and figure.bones[leg.end] >= 0:
            up = unit(np.median(quat.rotate(quat.inv(moving.rotations[standing, leg.end]), Z), axis=0))
            if up[2] > 0.8:
                joints = [leg.end] if leg.toe is None else [leg.end, leg.toe]
                figure = _realigned(figure, joints, quat.between(Z, up))
    return figure
