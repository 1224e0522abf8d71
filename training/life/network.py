"""The life model: a flow from noise to the residual between an engine's clip and a performer's.

An encoder predicts the residual's mean, and its spread in each band of frequency. Noise with that spread is already
a rough sample, so a few steps of the flow finish it. Every layer is a convolution, so an edit has a bounded reach.
Tensors are (samples in time, ...). In training, several examples lie end to end.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...inference.life.features import BANDS
from ...inference.life.residual import CHANNELS
from ..windowed.features import squash

ENCODER_DILATIONS, FLOW_DILATIONS = (1, 2, 4, 8), (1, 2, 4, 1)
STEPS = 4
USUAL_SPREAD, LEAST_SPREAD = 0.05, 2e-4


@dataclass(frozen=True)
class Timeline:
    """Shifts and filters in time that never reach from one example into the next."""

    room: Tensor | None = None  # (samples, 2): how many of the same example come before and after each

    def neighbours(self, x: Tensor, distance: int) -> tuple[Tensor, Tensor]:
        padded = functional.pad(x, (0, 0, distance, distance))
        earlier, later = padded[: -2 * distance], padded[2 * distance :]
        if self.room is None:
            return earlier, later
        inside = (self.room >= distance).to(x.dtype)
        return earlier * inside[:, :1], later * inside[:, 1:]

    def blurred(self, x: Tensor, level: int) -> Tensor:
        for _ in range(2):
            earlier, later = self.neighbours(x, 2**level)
            x = (earlier + later) * 0.25 + x * 0.5
        return x

    def split(self, x: Tensor) -> Tensor:
        """(samples, BANDS, channels), highest band first. The bands add up to `x`."""
        bands = []
        for level in range(BANDS - 1):
            low = self.blurred(x, level)
            bands.append(x - low)
            x = low
        return torch.stack([*bands, x], 1)

    def merged(self, signals: Tensor) -> Tensor:
        """The sum of (samples, BANDS, channels), with each signal filtered to its own band."""
        parts = signals.unbind(1)
        x = parts[-1]
        for level in reversed(range(BANDS - 1)):
            x = parts[level] + self.blurred(x - parts[level], level)
        return x


def _band_overlap() -> Tensor:
    """(BANDS, BANDS): the variance found in each band, of white noise that was filtered to each band."""
    impulse = functional.pad(torch.ones(1, 1), (0, 0, 2 ** (BANDS + 1), 2 ** (BANDS + 1)))
    return Timeline().split(Timeline().split(impulse)[..., 0]).square().sum(0)


class Stack(nn.Module):
    """Residual blocks of dilated convolutions."""

    def __init__(self, inputs: int, width: int, dilations: tuple[int, ...]) -> None:
        super().__init__()
        self.dilations, hidden = dilations, width * 3 // 2
        self.embed = nn.Linear(inputs, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(len(dilations) + 1))
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(3 * width, hidden), nn.SiLU(), nn.Linear(hidden, width)) for _ in dilations
        )

    def forward(self, x: Tensor, timeline: Timeline) -> Tensor:
        x = self.embed(x)
        for norm, block, dilation in zip(self.norms, self.blocks, self.dilations):
            normed = norm(x)
            x = x + block(torch.cat([normed, *timeline.neighbours(normed, dilation)], -1))
        return self.norms[-1](x)


@dataclass(frozen=True)
class Prior:
    """The Gaussian that the flow starts from."""

    context: Tensor
    mean: Tensor  # (samples, channels)
    gains: Tensor  # (samples, BANDS, channels), of the white noise that goes into each band
    spread: Tensor  # the same shape: the standard deviation that is then found in each band


class Life(nn.Module):
    overlap: Tensor

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.encoder = Stack(features, width, ENCODER_DILATIONS)
        self.flow = Stack(BANDS * CHANNELS + width + 4, width, FLOW_DILATIONS)
        self.mean_head, self.gain_head, self.velocity_head = (nn.Linear(width, BANDS * CHANNELS) for _ in range(3))
        # The flow can damp or boost each band of its input directly, which its narrow layers would learn slowly.
        self.feedback_head = nn.Linear(width, BANDS * CHANNELS)
        for head in (self.mean_head, self.gain_head, self.velocity_head, self.feedback_head):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)
        self.mixing = nn.Parameter(torch.eye(CHANNELS), requires_grad=False)  # gives noise the joints' correlations
        self.register_buffer("overlap", _band_overlap(), persistent=False)

    def prior(self, features: Tensor, timeline: Timeline) -> Prior:
        context = self.encoder(features, timeline)
        gains = USUAL_SPREAD * (_by_band(self.gain_head(context)) / 2).clamp(max=4.0).exp()
        spread = (self.overlap @ gains.square() + LEAST_SPREAD**2).sqrt()
        mean = timeline.merged(_by_band(self.mean_head(context)) * spread)
        return Prior(context, mean, gains, spread)

    def coloured(self, prior: Prior, white: Tensor, timeline: Timeline) -> Tensor:
        """A draw from the prior, less its mean, for `white` noise shaped (samples, BANDS, channels)."""
        return timeline.merged(white @ self.mixing * prior.gains.detach())

    def velocity(self, prior: Prior, x: Tensor, angle: Tensor, timeline: Timeline) -> Tensor:
        """The flow at x = cos(angle) noise + sin(angle) residual. It is zero where the prior is already right."""
        spread = prior.spread.detach()
        bands = timeline.split(x) / spread
        clock = torch.cat([angle.sin(), angle.cos(), (2 * angle).sin(), (4 * angle).sin()], -1) * 3
        hidden = self.flow(torch.cat([squash(bands).flatten(1), prior.context, clock], -1), timeline)
        change = _by_band(self.velocity_head(hidden)) + _by_band(self.feedback_head(hidden)).tanh() * bands
        return timeline.merged(change * spread)

    def sample(self, features: Tensor, white: Tensor, timeline: Timeline) -> tuple[Tensor, Tensor]:
        """The residual's mean, and one sample's departure from it."""
        prior, step = self.prior(features, timeline), math.pi / 2 / STEPS
        x = self.coloured(prior, white, timeline)
        for number in range(STEPS):
            angle = torch.ones_like(x[:, :1]) * (number + 0.5) * step
            x = x + step * self.velocity(prior, x, angle, timeline)
        return prior.mean, x


def _by_band(x: Tensor) -> Tensor:
    return x.reshape(-1, BANDS, CHANNELS)
