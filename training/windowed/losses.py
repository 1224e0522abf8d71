"""The distance between in-betweened motion and the capture that its keys came from."""

import torch
from torch import Tensor
from torch.nn import functional

from ..nn.kinematics import Kinematics
from .batches import Batch
from .features import Baseline

MOTION_WEIGHTS = {
    "position": 1.0,
    "rotation": 0.15,
    "velocity": 4.0,
    "acceleration": 4.0,
    "planted": 2.0,
    "contacts": 0.03,
}


def length(v: Tensor) -> Tensor:
    return torch.sqrt((v * v).sum(-1) + 1e-8)


def mean(values: Tensor, weights: Tensor) -> Tensor:
    weights = weights.reshape(*weights.shape, *[1] * (values.dim() - weights.dim())).expand_as(values)
    return (values * weights).sum() / weights.sum().clamp(min=1)


def motion_losses(
    kinematics: Kinematics, batch: Batch, guide: Baseline, axes: Tensor, root: Tensor, contacts: Tensor
) -> dict[str, Tensor]:
    valid = batch.inputs["valid"]
    positions = kinematics.positions(axes, root)
    error = positions - batch.positions
    drift = error.diff(dim=1)
    skate = (kinematics.soles(axes, positions) - kinematics.soles(batch.axes, batch.positions)).diff(dim=1)
    planted = batch.contacts[:, 1:] * batch.contacts[:, :-1] * valid[:, 1:, None, None]
    return {
        "position": mean(length(error) * (1 + 30 * batch.inputs["targets_given"]), valid),
        "rotation": mean(length((axes - batch.axes).flatten(-2)), valid[..., None] * batch.recorded[:, None]),
        "velocity": mean(length(drift), valid[:, 1:]),
        "acceleration": mean(length(drift.diff(dim=1)), valid[:, 2:]),
        "planted": mean(length(skate), planted),
        "contacts": mean(
            functional.binary_cross_entropy_with_logits(contacts, batch.contacts, reduction="none"), valid
        ),
        # These two are not trained: the error to beat, and the error of the pose alone.
        "straight": mean(length(guide.positions - batch.positions), valid),
        "about_hips": mean(length(error - error[:, :, :1]), valid).detach(),
    }


def total(terms: dict[str, Tensor], weights: dict[str, float]) -> Tensor:
    return torch.stack([terms[name] * weight for name, weight in weights.items()]).sum()


def over_straight_lines(terms: dict[str, dict[str, Tensor]]) -> dict[str, float]:
    """Each batch's joint error over that of straight lines between its keys. Their mean picks the weights to keep."""
    scores = {name: float(each["position"] / each["straight"]) for name, each in terms.items()}
    return {"score": sum(scores.values()) / len(scores), **scores}
