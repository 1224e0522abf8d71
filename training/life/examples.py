"""Training examples for the life model: capture is keyed, DIRECT fills the gaps, and the residual is what it missed."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from ...inference.direct import engine as direct
from ...inference.life import residual
from ...inference.life.features import STRIDE, describe
from ...inference.runtime import packs
from ...motion import quat
from ...motion.arrays import Array, norm, smooth
from ...motion.body import HUMAN, mirror, mirrored_joints
from ...motion.path import traced
from ...motion.request import Keys, Request, no_progress
from ...motion.skeleton import Clip
from ...planning.gaps import LONGEST, SURE, WALKS_A_WHILE
from ..data.augment import is_plain
from ..data.corpus import Sample
from ..windowed.batches import POSTURE
from . import keying

LENGTH, HOLD_LENGTH = 121, 300  # frames of an example, at most
PATH_MARGIN = 24  # frames cut from the ends of a walk that is to have no keys
LARGEST = 1.5  # radians; a residual beyond this is a fault of the capture, such as a flipped wrist
HOLD_SHARE, PATH_SHARE = 0.12, 0.14
POOL = 30_000  # examples kept, which is about 1 GB
POSTURE_SPREAD = np.array([POSTURE.get(name.split(".")[0], 0.0) for name in HUMAN.skeleton.names])


@dataclass(frozen=True, eq=False)
class Example:
    features: Array  # (samples, features)
    residual: Array  # (samples, channels)
    recorded: Array  # (channels,): false where the capture never moved the joint


class Source:
    """Makes examples from takes, and keeps them, since running DIRECT costs more than learning from its result."""

    def __init__(self, samples: list[Sample], seed: int) -> None:
        self.samples, self.random = samples, np.random.default_rng(seed)
        self.pool: deque[Example] = deque(maxlen=POOL)
        self.odds = np.array([len(each.clip) * each.weight for each in samples])
        self.walks = np.array([is_plain(each) and _travel(each.clip) > 2 and each.level_floor for each in samples])
        self.idles = np.array([bool({"idle", "gesture", "sit"} & set(each.tags)) for each in samples])

    def grow(self, count: int) -> None:
        """Add `count` examples to the pool, and their mirror images."""
        for _ in range(count):
            kind = self.random.random()
            if kind < HOLD_SHARE and (hold := self._hold()):
                self._add(*hold)
            elif kind > 1 - PATH_SHARE and self.walks.any():
                self._add_walk()
            else:
                self._add(*self._keyed())

    def draw(self, samples: int) -> list[Example]:
        """Examples from the pool, with at least so many samples in all."""
        chosen = []
        while samples > 0:
            chosen.append(self.pool[self.random.integers(len(self.pool))])
            samples -= len(chosen[-1].features)
        return chosen

    def _excerpt(self, among: Array | bool, length: int) -> tuple[Sample, Clip]:
        """Part of a take, at a slightly different speed and with a slightly different posture."""
        random, odds = self.random, self.odds * among
        sample = self.samples[random.choice(len(odds), p=odds / odds.sum())]
        rate = np.exp(random.uniform(-0.2, 0.2))
        start = random.integers(max(len(sample.clip) - int(length * rate), 1))
        clip = sample.clip[start : start + int(length * rate) + 1]
        clip = clip.resampled(np.arange(len(clip)), np.arange(0, len(clip) - 1, rate)[:length])
        posture = random.normal(size=(len(POSTURE_SPREAD), 3)) * POSTURE_SPREAD[:, None] * random.random()
        clip = replace(clip, rotations=quat.mul(quat.from_rotvec(posture), clip.rotations))
        turn = quat.yaw(-quat.heading(clip.rotations[0, 0]))
        clip = clip.moved(turn, -quat.rotate(turn, clip.root[0] * [1, 1, 0]))
        return sample, mirror(clip) if random.random() < 0.5 else clip

    def _hold(self) -> tuple[Sample, Clip, Array] | None:
        """One long hold, if a few tries find any."""
        for _ in range(6 * self.idles.any()):
            sample, clip = self._excerpt(self.idles, HOLD_LENGTH)
            start, end = max(keying.still_spans(clip), key=lambda span: span[1] - span[0], default=(0, 0))
            if end - start > WALKS_A_WHILE:
                frames = np.array([0, end - start])
                return sample, keying.with_holds(clip[start : end + 1], frames), frames
        return None

    def _keyed(self) -> tuple[Sample, Clip, Array]:
        random, (sample, clip) = self.random, self._excerpt(True, LENGTH)
        # Over a long way the engine is asked for a plain walk, so other takes must have their manner keyed.
        widest = LONGEST if is_plain(sample) or _travel(clip) < 1 else SURE
        kind = random.random()
        if kind < 0.4:
            frames = keying.on_extremes(clip, np.exp(random.uniform(np.log(0.1), np.log(0.5))))
        elif kind < 0.7:
            frames = keying.evenly(len(clip), random.integers(12, 36))
        else:
            frames = keying.unevenly(len(clip), np.exp(random.uniform(np.log(8), np.log(widest))), random)
        clip = clip[: frames[-1] + 1]
        return sample, keying.with_holds(clip, frames) if kind < 0.4 else clip, frames

    def _add(self, sample: Sample, clip: Clip, frames: Array) -> None:
        # The residual must not undo the engine's steps. Close keys settle them; between others, it is given the truth.
        plans = np.diff(frames).max() <= SURE and self.random.random() < 0.5
        request = Request(len(clip), Keys.whole_poses(frames, clip[frames]), steps=None if plans else _steps(clip))
        self._keep(sample, _filled(request), clip, frames, False)

    def _add_walk(self) -> None:
        sample, clip = self._excerpt(self.walks, 2 * LENGTH - 36)
        frames = np.array([0, len(clip) - 1])
        path = replace(traced(clip, self.random.uniform(9, 14)), heights=np.zeros(len(clip)))
        base = _filled(Request(len(clip), Keys.whole_poses(frames, clip[frames]), path=path, steps=_steps(clip)))
        if len(clip) > 4 * PATH_MARGIN and self.random.random() < 0.6:
            base, clip, frames = base[PATH_MARGIN:-PATH_MARGIN], clip[PATH_MARGIN:-PATH_MARGIN], frames[:0]
        self._keep(sample, base, clip, frames, True)

    def _keep(self, sample: Sample, base: Clip, truth: Clip, key_frames: Array, on_path: bool) -> None:
        still = {*sample.still, *(mirrored_joints(HUMAN.skeleton)[joint] for joint in sample.still)}
        recorded = np.repeat([*(joint not in still for joint in residual.JOINTS), True], 3)
        for engines, performers in ((base, truth), (mirror(base), mirror(truth))):
            frames = np.arange(self.random.integers(STRIDE), len(base), STRIDE)
            features = describe(engines, key_frames, frames, on_path, sample.name.startswith("cmu/"))
            missed = _missed(engines, performers, key_frames)[frames]
            self.pool.append(Example(features.astype(np.float16), missed.astype(np.float16), recorded))


def _travel(clip: Clip) -> float:
    return float(norm(np.ptp(clip.root[:, :2], axis=0)))


def _steps(clip: Clip) -> Array:
    return (np.asarray(clip.contacts).max(-1) > 0.5) * 1


def _filled(request: Request) -> Clip:
    return direct.generate(request, packs.SHIPPED / "direct", no_progress)


def _missed(base: Clip, truth: Clip, key_frames: Array) -> Array:
    """The residual, with the performer moved onto the engine's feet, and blurred so that it can be sampled."""
    support = _steps(truth)[..., None] + 0.01
    apart = (truth.poses.positions - base.poses.positions)[:, keying.ANKLES] * [1, 1, 0]
    on_feet = replace(truth, root=truth.root - smooth((apart * support).sum(1) / support.sum(1), 5.0))
    return residual.pinned(smooth(residual.between(base, on_feet).clip(-LARGEST, LARGEST), 0.7), key_frames)
