"""Find get-ups in a corpus, and fit the network that draws them."""

import numpy as np
import torch
from torch import Tensor, nn

from ...motion import quat
from ...motion.arrays import norm, runs
from ...motion.body import HUMAN
from ...motion.skeleton import FPS, Clip
from ...ragdoll import getup
from ..data.corpus import Sample

WAVES = 7
STEPS = 6000
STIRRING = 24  # frames before the head leaves the floor in which a get-up has already begun
LONGEST = 5 * FPS  # from then until it is up. What takes longer does something else on the way


class GetUp(nn.Module):
    """It draws one of `ways` get-ups, which is chosen by a one-hot input."""

    def __init__(self, width: int, ways: int) -> None:
        super().__init__()
        self.width, self.ways = width, ways
        self.layers = nn.Sequential(
            nn.Linear(ways * (1 + 2 * WAVES), width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, getup.WIDTH),
        )

    def forward(self, way: Tensor, phase: Tensor) -> Tensor:
        angles = phase * torch.pi * torch.arange(1, WAVES + 1)
        time = torch.cat([torch.ones_like(phase), angles.sin(), angles.cos()], 1)
        return self.layers((way[:, :, None] * time[:, None]).flatten(1))


def _rise(clip: Clip) -> Clip | None:
    """From lying until the head is nearly as high as it will get."""
    heights = clip.poses.positions[:, HUMAN.skeleton.index("head"), 2]
    for _, stop in runs((heights < 0.45) & (clip.root[:, 2] < 0.3))[-1:]:
        top = heights[stop - 1 :].max()
        if top > 0.7 and (frames := int(np.argmax(heights[stop:] > 0.92 * top))) <= LONGEST:
            rise = clip[max(stop - STIRRING, 0) : stop + frames]
            return rise.moved(quat.IDENTITY, -rise.root[0] * [1, 1, 0])
    return None


def found(samples: list[Sample]) -> list[Clip]:
    """In the captured training takes that are tagged as lying or getting up. Lying down, backwards, is one too."""
    captured = (each for each in samples if each.split == "train" and "keyframed" not in each.tags)
    takes = [each.clip for each in captured if {"getup", "lie"} & set(each.tags)]
    return [rise for clip in takes for each in (clip, clip[::-1]) if (rise := _rise(each)) is not None]


def train(net: GetUp, chosen: list[Clip], steps: int = STEPS) -> dict[str, float]:
    """`chosen` has a clip for each of the network's ways."""
    way = torch.eye(net.ways).repeat_interleave(torch.tensor([len(clip) for clip in chosen]), 0)
    phase = torch.cat([torch.linspace(0, 1, len(clip)) for clip in chosen])[:, None]
    wanted = torch.from_numpy(np.concatenate([getup.encode(clip) for clip in chosen])).float()
    weights = torch.ones(getup.WIDTH)
    weights[:6] = weights[-4:-1] = 10  # the root carries everything else
    optimiser = torch.optim.AdamW(net.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, total_steps=steps)
    for _ in range(steps):
        optimiser.zero_grad()
        # A blurred phase keeps the capture's jitter out.
        ((net(way, phase + 0.006 * torch.randn_like(phase)) - wanted).square() * weights).mean().backward()
        optimiser.step()
        schedule.step()
    drawn, true = (getup.decode(rows.detach().numpy()).poses.positions for rows in (net(way, phase), wanted))
    return {"get-up joint error on its own training takes (cm)": 100 * float(norm(drawn - true).mean())}
