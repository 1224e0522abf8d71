"""The plain walking and running of a corpus, stretched to cover more speeds and more ground."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ...motion import footprints, ik, quat
from ...motion.arrays import Array, Z, norm, runs, smooth, widen
from ...motion.body import HUMAN
from ...motion.errors import FootfallError
from ...motion.path import Ground, Path, traced, turned
from ...motion.skeleton import Clip
from ...motion.travel import rootspace
from ...solver.feet import foot_placement
from ...solver.solve import plant_feet
from .corpus import Sample

PLAIN = {"neutral", "walk", "run", "turn", "start_stop", "backward", "sideways", "idle"}
# Stride length and playback rate of the extra copies of walking: two slower, and one quicker.
PACES = ((0.55, 0.72), (0.78, 0.86), (1.08, 1.17))
SPARE_TAKE = 7
ODD_POSTURE = ("o3de",)  # sets whose performer's way of standing is not wanted
SPRINT = (1.15, 1.18)  # the same for a copy of the running


def is_plain(sample: Sample) -> bool:
    """A take with no tags is taken to be."""
    return set(sample.tags) <= PLAIN


def _chosen(samples: list[Sample], split: str) -> list[Clip]:
    """From the one set that has most of it, since one performer gives one consistent look."""
    training = {each for each in samples if each.split == "train"} or set(samples)
    any_plain = any(is_plain(each) and each.level_floor for each in training)
    usable = [each for each in samples if not any_plain or (is_plain(each) and each.level_floor)]
    amounts: Counter[str] = Counter()
    for each in (each for each in usable if each in training):
        amounts[each.name.partition("/")[0]] += int(len(each.clip) * each.weight**2)
    best = amounts.most_common(1)[0][0]
    own = [
        each
        for each in usable
        if each.name.partition("/")[0] == best and (each in training if split == "train" else each.split == split)
    ]
    clips = [part for each in own for part in (_upright(each.clip) if not each.tags else [each.clip])]
    return _in_neutral_posture(clips) if best in ODD_POSTURE and clips else clips


def _upright(clip: Clip) -> list[Clip]:
    """The stretches of an untagged take in which it neither lies, crawls nor leaps."""
    odd = widen(np.abs(clip.root[:, 2] - 0.8) > 0.3, 10)
    return [clip[start:stop] for start, stop in runs(~odd) if stop - start >= 30]


def held_out(samples: list[Sample]) -> list[Clip]:
    """Validation takes from the set that `plain` uses."""
    return _chosen(samples, "validation")


def is_held(number: int, unseen: int) -> bool:
    """Whether a take is for scoring, among the `unseen` held-out ones and then the plain ones."""
    return number < unseen if unseen else number == SPARE_TAKE


def how_scored(samples: list[Sample]) -> str:
    if held_out(samples):
        return "The score is on that set's held-out takes."
    return "That set has no validation performer, so the score is on one take, whose altered copies are trained on."


def plain(samples: list[Sample], stretched: bool = True) -> list[Clip]:
    """If no take is tagged as plain, all count, so that a folder of one style can be learned."""
    if not (clips := _chosen(samples, "train")):
        raise FootfallError("None of the clips is walking or running. Add some.")
    if not stretched:
        return clips
    walks = [clip for clip in clips if rootspace.running(clip).mean() < 0.15]
    clips += [paced(clip, *SPRINT) for clip in clips if np.percentile(traced(clip, 7.0).speeds, 90) > 2.6]
    return clips + [
        paced(clip, *pace) for number, pace in enumerate(PACES) for clip in walks[number % 2 :: 1 + (len(walks) > 4)]
    ]


def _in_neutral_posture(clips: list[Clip]) -> list[Clip]:
    """Without the performer's own way of standing, such as a jutting head, which would be added to every rig's."""
    trunk = [joint for joint, name in enumerate(HUMAN.skeleton.names) if "." not in name or "clavicle" in name]
    standing = []
    for clip in clips:
        root = traced(clip, rootspace.ROOT_SMOOTHING)
        standing.append(quat.mul(quat.yaw(-root.headings)[:, None], clip.poses.rotations[:, trunk])[root.speeds < 0.15])
    if sum(map(len, standing)) < 30:
        return clips
    habit = np.tile(quat.IDENTITY, (len(HUMAN.skeleton), 1))
    habit[trunk] = quat.mean(np.concatenate(standing))
    return [clip.with_world(quat.mul(clip.poses.rotations, quat.inv(habit))) for clip in clips]


def paced(clip: Clip, stride: float, rate: float) -> Clip:
    """The same walk with longer or shorter steps, taken quicker or slower."""
    clip = clip.resampled(np.arange(len(clip)), np.arange(0, len(clip) - 1, rate))
    root, ankles = traced(clip, rootspace.ROOT_SMOOTHING), clip.poses.positions[:, [leg.end for leg in HUMAN.legs]]
    local = clip.rotations.copy()
    arms = [joint for arm in HUMAN.arms for joint in arm.joints]
    local[:, arms] = quat.slerp(quat.mean(local[:, arms]), local[:, arms], stride)
    shift = np.pad(root.points * (stride - 1), ((0, 0), (0, 1)))
    moved = replace(clip, rotations=local, root=clip.root + shift)
    world, positions = moved.poses.rotations.copy(), moved.poses.positions
    # Scaling the whole floor keeps planted feet planted. The feet then get their distance apart back.
    width = rootspace.to_root(ankles, root).mean(0) * [1 - stride, 0, 0]
    targets = ankles * [stride, stride, 1]
    targets[..., :2] += turned(width[:, :2], root.headings[:, None])
    rises = []
    for foot, leg in enumerate(HUMAN.legs):
        span, was = (
            positions[:, leg.joints[0]] - targets[:, foot],
            clip.poses.positions[:, leg.joints[0]] - ankles[:, foot],
        )
        rises.append(np.sqrt(np.maximum(norm(was) ** 2 - norm(span[:, :2]) ** 2, 0.01)) - span[:, 2])
    positions = positions + smooth(np.min(rises, 0), 2.0)[:, None, None] * Z
    for foot, leg in enumerate(HUMAN.legs):
        ik.reach(world, positions, leg.joints, leg.hinge, targets[:, foot])
    return moved.with_world(world, positions[:, 0])


def random_ground(random: np.random.Generator) -> Ground:
    """Rolling hills, or the same cut into steps."""
    waves = random.normal(size=(3, 2)) * random.uniform(0.3, 0.9)
    phases, sizes = random.uniform(0, 7, 3), random.uniform(0.04, 0.17, 3) / norm(waves)
    rise = random.uniform(0.1, 0.18) * (random.random() < 0.4)

    def heights(points: Array) -> Array:
        smooth_heights = np.sin(points[..., :2] @ waves.T + phases) @ sizes
        return np.round(smooth_heights / rise) * rise if rise else smooth_heights

    return heights


def on_ground(clip: Clip, ground: Ground) -> tuple[Clip, Path]:
    """A level clip with its feet planted again on uneven ground, and its root."""
    root = traced(clip, rootspace.ROOT_SMOOTHING)
    root = replace(root, heights=smooth(ground(np.pad(root.points, ((0, 0), (0, 1)))), 4.0))
    lifted = replace(clip, root=clip.root + root.heights[:, None] * Z)
    prints = foot_placement.set_down(footprints.find(lifted, HUMAN, [0.0]), ground, root.heights)
    return plant_feet(lifted, HUMAN, prints, ground), root


def fitted_ground(clip: Clip) -> Array:
    """The ground's height under captured motion, from where its feet stood."""
    planted = np.asarray(clip.contacts).max(-1) > 0.5
    frames = np.flatnonzero(planted.any(1))
    if not len(frames):
        return np.zeros(len(clip))
    support = (HUMAN.soles(clip.poses)[..., 2].min(-1) * planted).sum(1)[frames] / planted.sum(1)[frames]
    return smooth(np.interp(np.arange(len(clip)), frames, support), 3.0)
