"""What DIRECT is trained to minimise."""

import torch
from torch import Tensor
from torch.nn import functional

from ...inference.direct.step_planner import HISTORY
from ...inference.windowed.inputs import FEET
from ..windowed.batches import Batch
from ..windowed.features import Baseline, make_guide, since_key
from ..windowed.losses import MOTION_WEIGHTS, mean, motion_losses
from .networks import Direct

WEIGHTS = {**MOTION_WEIGHTS, "plan": 0.1}


def losses(net: Direct, batch: Batch) -> dict[str, Tensor]:
    with torch.no_grad():
        guide = make_guide(net.kinematics, batch.inputs)
    made = net.fill(guide, batch.inputs)
    return {**motion_losses(net.kinematics, batch, guide, *made), "plan": _plan_loss(net, guide, batch.inputs)}


def _plan_loss(net: Direct, guide: Baseline, x: dict[str, Tensor]) -> Tensor:
    planted = x["planted"]
    history = functional.pad(2 * planted - 1, (0, 0, HISTORY, 0)).unfold(1, HISTORY, 1)[:, :-1].transpose(-1, -2)
    lifted = functional.pad(since_key(guide, 1 - planted)[0], (0, 0, 1, 0))[:, :-1]
    logits = net.next_state(net.survey(guide, x), history, lifted)
    state = sum(planted[..., foot] * 2**foot for foot in range(FEET))
    chosen = logits.log_softmax(-1).gather(-1, torch.as_tensor(state).long()[..., None])
    return mean(-chosen, x["valid"])
