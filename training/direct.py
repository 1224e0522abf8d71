"""Train the DIRECT engine."""

from pathlib import Path

import torch

from ..motion.errors import FootfallError
from . import direct_losses
from .corpus import Sample
from .direct_batches import Batches
from .direct_networks import Direct
from .fit import fit
from .transformer import Block


def train(net: Direct, samples: list[Sample], work: Path, minutes: float, rate: float) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    size = 256 if device == "cuda" else 8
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
        name: checks.draw(4 * size, every) for name, every in (("every_15", 15), ("every_30", 30), ("mixed", None))
    }

    def validate() -> dict[str, float]:
        terms = {name: direct_losses.losses(net, batch) for name, batch in fixed.items()}
        scores = {name: float(each["position"] / each["straight"]) for name, each in terms.items()}
        return {"score": sum(scores.values()) / len(scores), **scores, "plan": float(terms["mixed"]["plan"])}

    fit(net, lambda: direct_losses.total(direct_losses.losses(net, batches.draw(size))), validate, work, minutes, rate)
