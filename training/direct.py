"""Train the DIRECT engine."""

from pathlib import Path

import torch
from torch import Tensor

from ..inference.direct.layout import FEET, HISTORY, PLANNER_INPUTS
from ..inference.direct.planner import CANDIDATES
from ..motion.errors import FootfallError
from . import direct_losses
from .corpus import Sample
from .direct_batches import Batches
from .direct_features import make_guide
from .direct_networks import Direct, blank_inputs
from .export import to_onnx
from .fit import device_name, fit
from .transformer import Block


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
        "body.onnx": to_onnx(net, body, inputs),
        "survey.onnx": to_onnx(net, survey, {name: inputs[name] for name in PLANNER_INPUTS}),
        "step.onnx": to_onnx(net, step, state),
    }


def used(samples: list[Sample]) -> str:
    return (
        "It learns from all of the training performers, with the clean sets and scarce floor work drawn more often. "
        "The first three scores are joint error over that of straight lines between keys, on the validation performers "
        "if there are any. `plan` is the step planner's cross-entropy a frame."
    )


def train(net: Direct, samples: list[Sample], work: Path, minutes: float, rate: float, fresh: bool) -> None:
    device = device_name()
    size = 256 if device == "cuda" else 16
    training = [sample for sample in samples if sample.split == "train"]
    held_out = [sample for sample in samples if sample.split == "validation"]
    if not training:
        raise FootfallError("Every clip is by a held-out performer. Add clips by others.")
    if not held_out:
        print("No clip is by a validation performer, so the scores below are on the training clips.")
    net.to(device)
    if device == "cuda":
        for module in net.modules():
            if isinstance(module, Block):
                module.compile(dynamic=False)
    batches = Batches(training, net.kinematics, device)
    checks = Batches(held_out or training, net.kinematics, device)
    fixed = {
        name: checks.draw(max(4 * size, 96), every)
        for name, every in (("every_15", 15), ("every_30", 30), ("mixed", None))
    }

    def validate() -> dict[str, float]:
        terms = {name: direct_losses.losses(net, batch) for name, batch in fixed.items()}
        scores = {name: float(each["position"] / each["straight"]) for name, each in terms.items()}
        return {"score": sum(scores.values()) / len(scores), **scores, "plan": float(terms["mixed"]["plan"])}

    fit(net, lambda: direct_losses.total(direct_losses.losses(net, batches.draw(size))), validate, work, minutes, rate)
