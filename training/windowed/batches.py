"""Draw training windows: a stretch of capture, varied a little, with the keys and hints an animator might give.

It all runs on the training device, with no step that waits for the CPU.
"""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...inference.windowed.inputs import JOINTS, LABELS, WINDOW
from ...motion import quat
from ...motion.arrays import smooth
from ...motion.body import HUMAN, mirror, mirrored_joints
from ...motion.path import traced
from ..data.augment import fitted_ground, is_plain, plain
from ..data.corpus import Sample
from ..loop.fit import device_name
from ..nn.kinematics import Kinematics, unit
from ..nn.transformer import Block
from .features import ENDS, neighbours, pick

NAMES = HUMAN.skeleton.names
# Radians of a constant offset on each joint. Rigs and animators hold these differently from any performer.
POSTURE = {
    "spine": 0.04,
    "spine1": 0.04,
    "chest": 0.04,
    "neck": 0.06,
    "head": 0.08,
    "clavicle": 0.08,
    "upper_arm": 0.1,
    "hand": 0.2,
}
PARTS = (
    ("hips", "root"),
    ("spine", "spine1", "chest"),
    ("neck", "head"),
    *(tuple(f"{role}.{side}" for role in ("clavicle", "upper_arm", "forearm", "hand")) for side in "LR"),
    *(tuple(f"{role}.{side}" for role in ("thigh", "shin", "foot", "toe")) for side in "LR"),
)


@dataclass(frozen=True)
class Batch:
    inputs: dict[str, Tensor]
    axes: Tensor
    positions: Tensor
    contacts: Tensor  # (batch, frames, feet, 2)
    recorded: Tensor  # (batch, joints): zero where the capture never moved the joint


class Batches:
    def __init__(self, samples: list[Sample], kinematics: Kinematics, device: str) -> None:
        self.kinematics, self.device = kinematics, device
        rows, odds, per_clip, start = [], [], [], 0
        any_plain = any(map(is_plain, samples))  # if not, a folder of one style is to become the new neutral
        for sample in samples:
            ground = np.zeros(len(sample.clip)) if sample.level_floor else fitted_ground(sample.clip)
            paths = np.column_stack([part for sigma in (9.0, 14.0) for part in astuple(traced(sample.clip, sigma))[:2]])
            # Much of any corpus is standing about. Favour the frames in which something happens.
            busy = quat.angle(sample.clip.rotations[1:], sample.clip.rotations[:-1]).mean(1)
            busy = np.clip(smooth(np.append(busy, busy[-1]), 10.0) / 0.015, 0.3, 1.0)
            style = [name in sample.tags for name in LABELS]
            style[0] = is_plain(sample) or not any_plain  # only these, so that a neutral walk never hops
            recorded = np.array([joint not in sample.still for joint in range(JOINTS)])
            for clip, flip, joints in (
                (sample.clip, 1, slice(None)),
                (mirror(sample.clip), -1, mirrored_joints(HUMAN.skeleton)),
            ):
                channels = (
                    quat.unroll(clip.rotations),
                    clip.root,
                    clip.contacts,
                    paths * ([flip, 1, flip] * 2),
                    ground,
                )
                rows.append(
                    np.hstack([np.reshape(np.asarray(each), (len(clip), -1)) for each in channels]).astype(np.float32)
                )
                odds.append(busy * sample.weight)
                per_clip.append([start, len(clip), *style, *recorded[joints]])
                start += len(clip)
        self.frames = torch.from_numpy(np.concatenate(rows)).to(device)
        self.odds = torch.from_numpy(np.cumsum(np.concatenate(odds))).to(device)
        self.clips = torch.tensor(np.array(per_clip, np.float64), device=device)
        self.starts = self.clips[:, 0].contiguous()
        self.time = torch.arange(WINDOW, device=device)
        self.posture = self._constant([POSTURE.get(name.split(".")[0], 0.0) for name in NAMES])
        self.raise_arms = self._constant([[0, {"upper_arm.L": -1, "upper_arm.R": 1}.get(name, 0), 0] for name in NAMES])
        self.parts = self._constant([[name in part for name in (*NAMES, "root")] for part in PARTS])
        self.target_odds = self._constant([0.3 if joint in ENDS else 0.02 for joint in range(JOINTS)])

    def _constant(self, values: list) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def _random(self, *shape: int) -> Tensor:
        return torch.rand(shape, device=self.device)

    def draw(self, size: int, every: int | None = None) -> Batch:
        """With `every`, the capture is left as it is, with a whole key every so many frames and no hints."""

        def chance(odds: float) -> Tensor:
            return self._random(size, 1) < (0 if every else odds)

        centre = torch.searchsorted(self.odds, self._random(size).double() * self.odds[-1]).double()
        clip = self.clips[torch.searchsorted(self.starts, centre, right=True) - 1]
        first, length = clip[:, :1], clip[:, 1:2]
        rate = torch.where(chance(0.5), torch.exp((self._random(size, 1) - 0.5) * 0.4), 1.0)
        start = torch.minimum(
            centre[:, None] - WINDOW // 2,
            first + length - 1 - (WINDOW * rate * (0.4 + 0.6 * self._random(size, 1))).floor(),
        )
        at = torch.maximum(start, first) + self.time * rate
        count = (at <= first + length - 1).sum(1, keepdim=True)
        at = torch.minimum(at, first + length - 1)
        data = torch.lerp(self.frames[at.floor().long()], self.frames[at.ceil().long()], at.frac().float()[..., None])
        local, root, contacts, paths, ground = data.split([JOINTS * 4, 3, 4, 6, 1], -1)

        offset = torch.randn(size, JOINTS, 3, device=self.device) * self.posture[:, None] * chance(0.6)[..., None]
        offset = offset + self.raise_arms * (self._random(size, 1) * 1.4 * chance(0.05))[..., None]
        offset = unit(torch.nn.functional.pad(offset / 2, (1, 0), value=1.0))
        local = unit(self.kinematics.mul(offset[:, None], local.reshape(size, WINDOW, JOINTS, 4)))
        origin = torch.nn.functional.pad(root[:, :1, :2], (0, 1))
        axes = self.kinematics.world_axes(local)
        positions = self.kinematics.positions(axes, root - origin)
        contacts = (contacts > 0.5).float().reshape(size, WINDOW, -1, 2)

        with_path = chance(0.3)
        whole, valid = self._whole_keys(count, with_path & chance(0.55), every)
        before, after = neighbours(whole)
        partial = (self._random(size, WINDOW) < 0.03) & chance(0.2)
        parts = (self._random(size, WINDOW, len(PARTS)) < 0.3).float() @ self.parts
        with_steps = pick(self._random(size, WINDOW), before) < torch.where(after - before > 40, 0.85, 0.35)
        with_steps = (with_steps | chance(0.1)) & ~chance(0.1) & chance(1.0)
        spans = pick(self._random(size, WINDOW), (self.time // 8).expand(size, -1)) < 0.05
        targeted = ((self._random(size, WINDOW) < 0.02) | spans) & chance(0.15)
        inputs = {
            "valid": valid,
            "rotations": local,
            "root": root - origin,
            "known": torch.maximum(whole[..., None].float(), parts * partial[..., None]),
            "path": torch.lerp(paths[..., :3], paths[..., 3:], self._random(size, 1, 1)) - origin,
            "path_given": with_path.expand(-1, WINDOW),
            "style": (clip[:, 2:-JOINTS] * chance(0.6))[:, None].expand(-1, WINDOW, -1),
            "ground": ground[..., 0],
            "ground_given": chance(0.4).expand(-1, WINDOW),
            "targets": positions,
            "targets_given": targeted[..., None] & (self._random(size, 1, JOINTS) < self.target_odds),
            "planted": contacts.amax(-1),
            "planted_given": with_steps,
        }
        return Batch(
            {name: value.float() for name, value in inputs.items()},
            axes,
            positions,
            contacts,
            clip[:, -JOINTS:].float(),
        )

    def _whole_keys(self, count: Tensor, open_ended: Tensor, every: int | None) -> tuple[Tensor, Tensor]:
        size, time = len(count), self.time
        if every:
            last = (count - 1) // every * every
            return (time % every == 0) & (time <= last), time <= last
        kind = self._random(size, 1)
        spacing = torch.exp(math.log(6) + self._random(size, 1) * math.log(60 / 6))
        spacing = torch.where(kind < 0.3, 12 + 22 * self._random(size, 1), spacing)
        regular = (time / spacing).floor() != ((time - 1) / spacing).floor()
        keys = torch.where(kind < 0.55, regular, self._random(size, WINDOW) < 1 / spacing) & (kind < 0.78) & ~open_ended
        last = torch.where((kind >= 0.78) & ~open_ended, ((0.3 + 0.9 * self._random(size, 1)) * WINDOW).long(), WINDOW)
        last = torch.minimum(last, count - 1)

        def context(odds: Tensor | float) -> Tensor:
            return (self._random(size, 1) * 10).long() * (self._random(size, 1) < odds)

        keys = keys | (time <= context(0.25 + 0.55 * open_ended)) | ((time >= last - context(0.2)) & ~open_ended)
        return keys & (time <= last), time <= last


def on_device(net: Any, samples: list[Sample]) -> tuple[Callable[[], Batch], dict[str, Batch]]:
    """Move the network to the training device. Gives a source of batches there, and fixed ones to score it on."""
    device = device_name()
    size = 256 if device == "cuda" else 16
    training = [sample for sample in samples if sample.split == "train"]
    held_out = [sample for sample in samples if sample.split == "validation"]
    if not held_out:
        print("There are too few clips to hold any out, so the scores below are on the training clips.")
    net.to(device)
    if any(each.tags and is_plain(each) for each in training):  # copies at other paces, from the cleanest set
        toes = tuple(leg.toe for leg in HUMAN.legs if leg.toe)
        training += [Sample("", "train", ("walk",), 2.0, True, toes, clip) for clip in plain(training)]
    if device == "cuda" and find_spec("triton"):  # torch.compile needs it, and torch for Windows comes without
        for module in net.modules():
            if isinstance(module, Block):
                module.compile(dynamic=False)
    batches = Batches(training, net.kinematics, device)
    checks = Batches(held_out or training, net.kinematics, device)
    spacings = (("every_15", 15), ("every_30", 30), ("mixed", None))
    return lambda: batches.draw(size), {name: checks.draw(max(4 * size, 96), every) for name, every in spacings}
