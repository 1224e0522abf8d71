"""The poser: a residual network from a masked row of targets to every joint's rotation in the world."""

import torch
from torch import Tensor, nn

from ...inference.poser.features import WIDTH
from ...motion.body import HUMAN

JOINTS = len(HUMAN.skeleton)
BLOCKS = 5


class Trunk(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed, hidden = nn.Linear(WIDTH, width), width * 3 // 2
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(BLOCKS + 1))
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(width, hidden), nn.SiLU(), nn.Linear(hidden, width)) for _ in range(BLOCKS)
        )

    def forward(self, features: Tensor) -> Tensor:
        x = self.embed(features)
        for norm, block in zip(self.norms, self.blocks):
            x = x + block(norm(x))
        return self.norms[-1](x)


class Poser(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.trunk, self.head = Trunk(width), nn.Linear(width, 3 + 6 * JOINTS)
        nn.init.zeros_(self.head.weight)
        self.head.bias.data = torch.tensor([0, 0, 1.8, *[1, 0, 0, 0, 1, 0] * JOINTS])

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The hips' place about the targets' centre, and each joint's axes as (poses, axes, components, joints)."""
        output = self.head(self.trunk(features))
        # With the joints last, each operation works on long rows, which is several times quicker on a CPU.
        x, y = output[:, 3:].reshape(-1, JOINTS, 2, 3).permute(2, 0, 3, 1).contiguous().unbind()
        x = _unit(x)
        y = _unit(y - x * (x * y).sum(1, keepdim=True))
        z = x.roll(-1, 1) * y.roll(1, 1) - x.roll(1, 1) * y.roll(-1, 1)
        return output[:, :3] / 2, torch.stack([x, y, z], 1)


def _unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(1, keepdim=True) + 1e-8).rsqrt()
