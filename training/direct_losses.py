"""What DIRECT is trained to minimise, and the score that picks the weights to keep."""

import torch
from torch import Tensor
from torch.nn import functional

from ..inference.direct.layout import FEET, HISTORY
from .direct_batches import Batch
from .direct_features import Guide, make_guide, since_key
from .direct_networks import Direct

WEIGHTS = {
    "position": 1.0,
    "rotation": 0.15,
    "velocity": 4.0,
    "acceleration": 4.0,
    "planted": 2.0,
    "contacts": 0.03,
    "plan": 0.1,
}


def _length(v: Tensor) -> Tensor:
    return torch.sqrt((v * v).sum(-1) + 1e-8)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    weights = weights.reshape(*weights.shape, *[1] * (values.dim() - weights.dim())).expand_as(values)
    return (values * weights).sum() / weights.sum().clamp(min=1)


def losses(net: Direct, batch: Batch) -> dict[str, Tensor]:
    x, valid, kinematics = batch.inputs, batch.inputs["valid"], net.kinematics
    with torch.no_grad():
        guide = make_guide(kinematics, x)
    axes, root, contacts = net.fill(guide, x)
    positions = kinematics.positions(axes, root)
    error = positions - batch.positions
    drift = error.diff(dim=1)
    skate = (kinematics.soles(axes, positions) - kinematics.soles(batch.axes, batch.positions)).diff(dim=1)
    planted = batch.contacts[:, 1:] * batch.contacts[:, :-1] * valid[:, 1:, None, None]
    return {
        "position": _mean(_length(error) * (1 + 30 * x["targets_given"]), valid),
        "rotation": _mean(_length((axes - batch.axes).flatten(-2)), valid[..., None] * batch.recorded[:, None]),
        "velocity": _mean(_length(drift), valid[:, 1:]),
        "acceleration": _mean(_length(drift.diff(dim=1)), valid[:, 2:]),
        "planted": _mean(_length(skate), planted),
        "contacts": _mean(
            functional.binary_cross_entropy_with_logits(contacts, batch.contacts, reduction="none"), valid
        ),
        "plan": _plan_loss(net, guide, x),
        "straight": _mean(_length(guide.positions - batch.positions), valid),  # not trained: the error to beat
    }


def total(terms: dict[str, Tensor]) -> Tensor:
    return torch.stack([terms[name] * weight for name, weight in WEIGHTS.items()]).sum()


def _plan_loss(net: Direct, guide: Guide, x: dict[str, Tensor]) -> Tensor:
    planted = x["planted"]
    history = functional.pad(2 * planted - 1, (0, 0, HISTORY, 0)).unfold(1, HISTORY, 1)[:, :-1].transpose(-1, -2)
    lifted = functional.pad(since_key(guide, 1 - planted)[0], (0, 0, 1, 0))[:, :-1]
    logits = net.next_state(net.survey(guide, x), history, lifted)
    state = sum(planted[..., foot] * 2**foot for foot in range(FEET))
    chosen = logits.log_softmax(-1).gather(-1, torch.as_tensor(state).long()[..., None])
    return _mean(-chosen, x["valid"])
