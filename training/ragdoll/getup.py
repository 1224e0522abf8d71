"""Find get-ups in a corpus, and fit the network that draws them."""

import numpy as np
import torch
from torch import Tensor, nn

from ...motion import quat
from ...motion.arrays import Y, norm, runs
from ...motion.body import HUMAN
from ...motion.skeleton import Clip
from ...ragdoll import getup
from ...ragdoll.getup import WAYS
from ..data.corpus import Sample

WAVES = 7
STEPS = 4000
STIRRING = 24  # frames before the head leaves the floor in which a get-up has already begun
BELLY = (1.0, 0.3, -1.0)  # how far up the hips face, in each of WAYS


class GetUp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(len(WAYS) * (1 + 2 * WAVES), width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, getup.WIDTH),
        )

    def forward(self, way: Tensor, phase: Tensor) -> Tensor:
        angles = phase * torch.pi * torch.arange(1, WAVES + 1)
        time = torch.cat([torch.ones_like(phase), angles.sin(), angles.cos()], 1)
        return self.layers((way[:, :, None] * time[:, None]).flatten(1))


def found(samples: list[Sample]) -> list[Clip]:
    """From lying until the head is nearly as high as it will get, in training takes tagged as both."""
    clips, head = [], HUMAN.skeleton.index("head")
    for sample in samples:
        if sample.split != "train" or not {"getup", "lie"} <= set(sample.tags):
            continue
        heights = sample.clip.poses.positions[:, head, 2]
        for _, stop in runs((heights < 0.45) & (sample.clip.root[:, 2] < 0.3))[-1:]:
            if (top := heights[stop - 1 :].max()) > 0.7:
                clip = sample.clip[max(stop - STIRRING, 0) : stop + int(np.argmax(heights[stop:] > 0.92 * top))]
                clips.append(clip.moved(quat.IDENTITY, -clip.root[0] * [1, 1, 0]))
    return clips


def train(net: GetUp, clips: list[Clip], steps: int = STEPS) -> dict[str, float]:
    """Each way is learned from the get-up that starts most like it."""
    bellies = np.array([quat.rotate(clip.rotations[0, 0], -Y)[2] for clip in clips])
    chosen = [clips[np.argmin(np.abs(bellies - belly))] for belly in BELLY]
    way = torch.eye(len(WAYS)).repeat_interleave(torch.tensor([len(clip) for clip in chosen]), 0)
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
