"""Train the model of styles: from a label, a phase and a mood to one frame of a stride."""

import numpy as np
import torch
from torch import Tensor, nn

from ...inference.styles.gait import PHASES, Gait, by_typicality, strides
from ...inference.styles.sources import MOODS
from ...motion.errors import FootfallError
from ...motion.request import STYLES
from ...motion.travel import rootspace
from ..data import augment
from ..data.corpus import Sample
from ..loop.fit import Schedule, device_name, fit
from ..nn.kinematics import Kinematics
from ..nn.pose_loss import Scaling, pose_loss
from ..pack.export import to_onnx
from .style_takes import TAKES

HARMONICS = 8


class Gaits(nn.Module):
    def __init__(self, width: int = 224) -> None:
        super().__init__()
        self.kinematics, self.pose = Kinematics(), Scaling(rootspace.WIDTH)
        self.waves = nn.Linear((2 * HARMONICS + 1) * len(STYLES), width)
        self.moods = nn.Linear(MOODS * len(STYLES), width)
        self.layers = nn.Sequential(nn.GELU(), nn.Linear(width, width), nn.GELU(), nn.Linear(width, rootspace.WIDTH))
        self.sizes = nn.Linear(len(STYLES), 2)

    def forward(self, style: Tensor, phase: Tensor, mood: Tensor) -> tuple[Tensor, Tensor]:
        """The frame, and the stride's period and length."""
        beats = torch.arange(1, HARMONICS + 1, device=phase.device)
        angles = 2 * torch.pi * phase[:, None] * beats
        waves = torch.cat([angles.sin() / beats.sqrt(), angles.cos() / beats.sqrt(), phase[:, None] * 0 + 1], -1)
        x = self.waves((style[..., None] * waves[:, None]).flatten(1) * 4)
        x = x + self.moods((style[..., None] * mood[:, None]).flatten(1))
        sizes = self.sizes(style * 3).exp()
        return self.pose.undo(self.layers(x)), torch.stack([sizes[:, 0] * 35, sizes[:, 1]], -1)


def build(weights: dict[str, Tensor] | None, small: bool) -> Gaits:
    return Gaits()


def graphs(net: Gaits) -> dict[str, bytes]:
    example = {"style": torch.ones(2, len(STYLES)), "phase": torch.ones(2), "mood": torch.ones(2, MOODS)}
    return {"gaits.onnx": to_onnx(net, lambda x: net(*x.values()), example, batched=True)}


def captured(samples: list[Sample], style: str) -> list[Gait]:
    """The strides that a style is learned from."""
    if style == "NEUTRAL":
        found = [stride for clip in augment.plain(samples, stretched=False) for stride in strides(clip)]
        return [
            each
            for each in found
            if 0.9 < each.speed < 1.6 and each.frames[:, 1].mean() ** 2 < 0.05 < each.frames[:, 0].mean()
        ]
    tagged = [each for each in samples if style.lower() in each.tags and each.split == "train"]
    chosen = [each for each in tagged if each.name.partition("/")[2].startswith(TAKES[style])]
    found = [stride for each in chosen or tagged for stride in strides(each.clip)]
    hopping = [each for each in found if (each.frames[:, rootspace.CONTACTS].max(1) < 0.5).mean() > 0.15]
    return hopping if style == "SKIP" else found


def used(samples: list[Sample]) -> str:
    counts = ", ".join(f"{style} {len(captured(samples, style))}" for style in STYLES)
    return (
        "Each style is learned from the three most typical strides of one performer, and all styles are drawn "
        "equally often, "
        f"however few they have. They were chosen among: {counts}. With so few, the score is on those same strides."
    )


def train(net: Gaits, samples: list[Sample], plan: Schedule) -> None:
    rows = []
    for number, style in enumerate(STYLES):
        if not (found := captured(samples, style)):
            raise FootfallError(f'No take with the tag "{style.lower()}" has a steady stride. Add one to the manifest.')
        # An average of many strides is mush, so each mood is one of those nearest the middle.
        typical = by_typicality(found)[:MOODS]
        for mood in range(MOODS):
            stride = typical[mood % len(typical)]
            rows.append((stride.frames, np.eye(len(STYLES))[number], [stride.period, stride.length]))
    device = device_name()
    loops, labels, sizes = (torch.tensor(np.array(each)).float().to(device) for each in zip(*rows))
    net.to(device)
    if plan.fresh:
        net.pose.fit(loops.flatten(0, 1), 0.02)

    def losses(count: int) -> tuple[Tensor, Tensor]:
        first = torch.randint(len(STYLES), (count, 1), device=device) * MOODS
        which, at = first + torch.arange(MOODS, device=device), torch.randint(PHASES, (count,), device=device)
        mood = (torch.randn(count, MOODS, device=device) * 2).softmax(-1)
        pair = torch.stack([at, (at + 1) % PHASES])
        made, size = net(labels[first[:, 0]].repeat(2, 1), pair.flatten() / PHASES, mood.repeat(2, 1))
        true = (loops[which, pair[..., None]] * mood[..., None]).sum(2)
        loss, error = pose_loss(net.kinematics, made.reshape(2, count, -1), true)
        return loss + 5 * (size[:count] / sizes[which].mean(1)).log().square().mean(), error

    def validate() -> dict[str, float]:
        loss, error = losses(4000)
        return {"score": float(loss), "joint error in cm": 100 * float(error)}

    fit(net, lambda: losses(128)[0], validate, plan)
