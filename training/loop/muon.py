"""Muon at single precision. Torch's own works in bfloat16, which most CPUs emulate thirty times more slowly."""

from typing import Any

import torch
from torch import Tensor


def _orthogonal(matrix: Tensor, coefficients: tuple[float, float, float], steps: int) -> Tensor:
    """By Newton-Schulz iteration, on the side that gives the smaller square."""
    tall, (a, b, c) = matrix.shape[0] > matrix.shape[1], coefficients
    x = (matrix.T if tall else matrix) / matrix.norm().clamp(min=1e-7)
    for _ in range(steps):
        square = x @ x.T
        x = torch.addmm(x, torch.addmm(square, square, square, beta=b, alpha=c), x, beta=a)
    return x.T if tall else x


class Muon(torch.optim.Muon):
    """Its state is the same as torch's, so a checkpoint can move between a CPU and a GPU."""

    def __init__(self, matrices: list[torch.nn.Parameter], rate: float) -> None:
        super().__init__(matrices, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        if group["params"][0].is_cuda:
            return super().step()
        for matrix in (each for each in group["params"] if each.grad is not None):
            momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            ahead = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - group["momentum"]), group["momentum"])
            update = _orthogonal(ahead, group["ns_coefficients"], group["ns_steps"])
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(update, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)
