"""Train the DIRECT engine."""

import torch
from torch import Tensor

from ...inference.direct.step_planner import CANDIDATES, HISTORY
from ...inference.windowed.inputs import FEET, GUIDE_INPUTS
from ..data.corpus import Sample
from ..loop.fit import Schedule, fit
from ..pack.export import to_onnx
from ..windowed.batches import on_device
from ..windowed.features import blank_inputs, make_guide
from ..windowed.losses import over_straight_lines, total
from . import losses
from .networks import Direct


def build(weights: dict[str, Tensor] | None, small: bool) -> Direct:
    """A network of the size that `weights` have. Without any, the full one, or one that a CPU can train."""
    if weights is None:
        return Direct(192, 4, 0.0) if small else Direct()
    depth = sum(name.startswith("body.blocks.") and name.endswith(".taps") for name in weights)
    return Direct(len(weights["body.norm.weight"]), depth, 0.1 * (depth > 4))


def graphs(net: Direct) -> dict[str, bytes]:
    def body(x: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        axes, root, contacts = net.fill(make_guide(net.kinematics, x), x)
        return axes, root, contacts.sigmoid()

    def survey(x: dict[str, Tensor]) -> Tensor:
        return net.survey(make_guide(net.kinematics, x), x)

    def step(x: dict[str, Tensor]) -> Tensor:
        return net.next_state(x["survey"].expand(CANDIDATES, -1), x["history"], x["lifted"])

    inputs = blank_inputs()
    state = {
        "survey": torch.zeros(net.planner.embed.out_features),
        "history": torch.zeros(CANDIDATES, HISTORY, FEET),
        "lifted": torch.zeros(CANDIDATES, FEET),
    }
    return {
        "body.onnx": to_onnx(net, body, inputs, batched=True),
        "survey.onnx": to_onnx(net, survey, {name: inputs[name] for name in GUIDE_INPUTS}, batched=True),
        "step.onnx": to_onnx(net, step, state),
    }


def used(samples: list[Sample]) -> str:
    return (
        "It learns from all of the training performers, with the clean sets and scarce floor work drawn more often. "
        "The first three scores are joint error over that of straight lines between keys, on the validation performers "
        "if there are any. `plan` is the step planner's cross-entropy a frame."
    )


def train(net: Direct, samples: list[Sample], plan: Schedule) -> None:
    draw, fixed = on_device(net, samples)

    def validate() -> dict[str, float]:
        terms = {name: losses.losses(net, batch) for name, batch in fixed.items()}
        return {**over_straight_lines(terms), "plan": float(terms["mixed"]["plan"])}

    fit(net, lambda: total(losses.losses(net, draw()), losses.WEIGHTS), validate, plan)
