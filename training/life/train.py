"""Train the life model."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...inference.life.features import BANDS, describe
from ...inference.life.residual import CHANNELS
from ...motion import quat
from ...motion.body import HUMAN
from ...motion.skeleton import Clip
from ..data.corpus import Sample
from ..loop import distributed
from ..loop.fit import Schedule, device_name, fit
from ..pack.export import to_onnx
from .examples import Example, Source
from .network import Life, Timeline

BATCH = 1400  # samples in time, which is about 35 examples
FRESH = 2  # examples made for each batch
FIRST, CHECKED = 300, 160  # examples made before training starts, and for validation, at most
FLOW_WEIGHT = 2.0
MEAN_OVER_DEVIATION = math.sqrt(2 / math.pi)  # the mean size of a Gaussian's draws


@dataclass(frozen=True)
class Batch:
    features: Tensor
    residual: Tensor
    recorded: Tensor  # (samples, 1, channels)
    owner: Tensor  # the example that each sample is from
    timeline: Timeline

    @classmethod
    def of(cls, examples: list[Example], device: str) -> "Batch":
        lengths = [len(each.features) for each in examples]
        arrays = (
            np.concatenate([each.features for each in examples]),
            np.concatenate([each.residual for each in examples]),
            np.repeat([each.recorded[None] for each in examples], lengths, 0),
            np.repeat(np.arange(len(examples)), lengths),
            np.concatenate([np.column_stack([np.arange(count), np.arange(count)[::-1]]) for count in lengths]),
        )
        features, residual, recorded, owner, room = (torch.from_numpy(each).to(device) for each in arrays)
        return cls(features.float(), residual.float(), recorded.float(), owner, Timeline(room))

    def mean(self, values: Tensor) -> Tensor:
        """Of (samples, BANDS, channels), over the channels that were recorded."""
        return (values * self.recorded).mean() / self.recorded.mean()


def build(weights: dict[str, Tensor] | None, small: bool) -> Life:
    """A network of the size that `weights` have. Without any, the full one, or one that a CPU can train."""
    rest = Clip(HUMAN.skeleton, quat.identity(2, len(HUMAN.skeleton)), np.zeros((2, 3)), np.ones((2, 2, 2)))
    features = describe(rest, np.arange(2), np.arange(2), False).shape[1]
    return Life(features, len(weights["encoder.embed.bias"]) if weights else 128 if small else 256)


def graphs(net: Life) -> dict[str, bytes]:
    example = {"features": torch.zeros(40, net.encoder.embed.in_features), "noise": torch.zeros(40, BANDS, CHANNELS)}
    return {"life.onnx": to_onnx(net, lambda x: net.sample(x["features"], x["noise"], Timeline()), example, True)}


def used(samples: list[Sample]) -> str:
    return (
        "It learns what the shipped DIRECT misses between keys that are evenly spaced, unevenly spaced, or on extremes "
        "and holds, and along paths. DIRECT was itself trained on some of these takes, and misses less on those. "
        "The scores are on the validation performers, if there are any. `prior` is the Laplace negative log "
        "likelihood of the residual in each band. `flow` is the flow's error over that of no flow. `fast` and `slow` "
        "are the size of a sampled residual over the true one's, above 1.8 Hz and below 0.4 Hz."
    )


def losses(net: Life, batch: Batch) -> dict[str, Tensor]:
    timeline, prior = batch.timeline, net.prior(batch.features, batch.timeline)
    scale = prior.spread * MEAN_OVER_DEVIATION
    likelihood = timeline.split(batch.residual - prior.mean).abs() / scale + scale.log()

    with torch.no_grad():
        noise = net.coloured(prior, torch.randn_like(prior.gains), timeline)
        unrecorded = net.coloured(prior, torch.randn_like(prior.gains), timeline)
        truth = torch.where(batch.recorded[:, 0] > 0, batch.residual - prior.mean, unrecorded)
        angle = torch.rand(len(truth), 1, device=truth.device)[batch.owner] * math.pi / 2
        x, wanted = angle.cos() * noise + angle.sin() * truth, angle.cos() * truth - angle.sin() * noise

    def error(miss: Tensor) -> Tensor:
        """Squared, but only in proportion for a moment that is far out, so that rare lurches do not set the flow."""
        squares = ((timeline.split(miss) / prior.spread.detach()).square() * batch.recorded).mean((1, 2))
        return (8 * (1 + squares / 4).sqrt() - 8).mean()

    flow = error(net.velocity(prior, x, angle, timeline) - wanted)
    return {"prior": batch.mean(likelihood), "flow": flow, "no_flow": error(wanted)}


def _scores(net: Life, batch: Batch) -> dict[str, float]:
    terms = losses(net, batch)
    white = torch.randn(len(batch.features), BANDS, CHANNELS, device=batch.features.device)
    mean, departure = net.sample(batch.features, white, batch.timeline)
    sizes = [
        (batch.timeline.split(each).abs() * batch.recorded).mean((0, 2)) for each in (mean + departure, batch.residual)
    ]
    prior, flow, ratios = float(terms["prior"]), float(terms["flow"] / terms["no_flow"]), sizes[0] / sizes[1]
    return {"score": prior + flow, "prior": prior, "flow": flow, "fast": float(ratios[0]), "slow": float(ratios[-1])}


def _mixing(examples: list[Example]) -> Tensor:
    """The matrix that gives white noise the correlations between the residual's channels."""
    residuals = [each.residual.astype(float) * each.recorded for each in examples]
    scaled = np.concatenate([each / np.sqrt((each**2).mean(0) + 1e-8) for each in residuals])
    covariance = scaled.T @ scaled / len(scaled) + 1e-3 * np.eye(CHANNELS)
    deviations = np.sqrt(np.diag(covariance))
    values, vectors = np.linalg.eigh(covariance / np.outer(deviations, deviations))
    return torch.from_numpy(vectors * np.sqrt(values) @ vectors.T).float()


def _filled(samples: list[Sample], seed: int, most: int) -> Source:
    source = Source(samples, seed)
    source.grow(min(most, 4 + sum(len(each.clip) for each in samples) // 100))
    return source


def train(net: Life, samples: list[Sample], plan: Schedule) -> None:
    device = device_name()
    training = [each for each in samples if each.split == "train"]
    held_out = [each for each in samples if each.split == "validation"]
    checks = Batch.of(list(_filled(held_out or training, 0, CHECKED).pool), device)
    source = _filled(training, plan.seed * distributed.SIZE + distributed.RANK + 1, FIRST)
    if plan.fresh:
        net.mixing.copy_(_mixing(list(source.pool)))
    net.to(device)

    def loss() -> Tensor:
        # The loop seeds torch for each step, so a resumed run goes on to new examples.
        source.random = np.random.default_rng(int(torch.randint(2**62, ())))
        source.grow(FRESH)
        terms = losses(net, Batch.of(source.draw(BATCH), device))
        return terms["prior"] + FLOW_WEIGHT * terms["flow"]

    fit(net, loss, lambda: _scores(net, checks), plan, record=False)
