"""What the trainers of root-space networks share: scaling, and the distance between poses."""

import numpy as np
import torch
from torch import Tensor, nn

from .kinematics import Kinematics, axes_from_two


class Scaling(nn.Module):
    """To and from zero mean and unit spread. Kept as frozen weights, so that it is saved and exported with the rest."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean = nn.Parameter(torch.rand(width) * 1e-3, requires_grad=False)
        self.spread = nn.Parameter(1 + torch.rand(width) * 1e-3, requires_grad=False)

    def fit(self, values: Tensor, least: float) -> None:
        """Rounded as export will round it."""
        self.mean.copy_(values.mean(0).half())
        self.spread.copy_(values.std(0).clamp(min=least).half())

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread

    def undo(self, values: Tensor) -> Tensor:
        return values * self.spread + self.mean


def positions(kinematics: Kinematics, frames: Tensor) -> Tensor:
    rough = frames[..., kinematics.layout.axes].reshape(*frames.shape[:-1], -1, 2, 3)
    return kinematics.positions(axes_from_two(rough[..., 0, :], rough[..., 1, :]), frames[..., kinematics.layout.hips])


def distance(error: Tensor) -> Tensor:
    return torch.sqrt((error * error).sum(-1) + 1e-8).mean()


def pose_loss(kinematics: Kinematics, made: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and the joints' error in metres. Both are (frames in a row, batch, width)."""
    error = positions(kinematics, made) - positions(kinematics, true)
    gap, layout = (made - true).abs(), kinematics.layout
    loss = (
        distance(error)
        + 0.3 * gap[..., layout.axes].mean()
        + 3 * gap[..., layout.travel].mean()
        + 0.03 * gap[..., layout.contacts].mean()
    )
    return loss + 3 * distance(error.diff(dim=0)), distance(error).detach()


def tensor(arrays: list[np.ndarray], device: str) -> Tensor:
    return torch.from_numpy(np.concatenate(arrays)).float().to(device)
