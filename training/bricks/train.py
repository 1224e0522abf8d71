"""Train the BRICKS engine."""

import torch
from torch import Tensor

from ...inference.bricks.shapes import CODES, HEADS, TOKENS
from ...inference.windowed.inputs import FEET, GUIDE_INPUTS, JOINTS, WINDOW
from ..data.corpus import Sample
from ..loop.fit import Schedule, fit
from ..pack.export import to_onnx
from ..windowed.batches import on_device
from ..windowed.features import blank_inputs, make_guide
from ..windowed.losses import over_straight_lines, total
from .losses import WEIGHTS, curriculum, losses
from .networks import Bricks, one_hot
from .tokenizer import described


def build(weights: dict[str, Tensor] | None, small: bool) -> Bricks:
    if weights is None:
        return Bricks(192, 4, 0.0) if small else Bricks(256, 5, 0.1)
    depth = sum(name.startswith("pose.body.blocks.") and name.endswith(".taps") for name in weights)
    return Bricks(len(weights["pose.body.norm.weight"]), depth, 0.1 * (depth > 4))


def graphs(net: Bricks) -> dict[str, bytes]:
    def root(x: dict[str, Tensor]) -> tuple[Tensor, ...]:
        return tuple(net.route(make_guide(net.kinematics, x), x["valid"])[1].values())

    def pose(x: dict[str, Tensor]) -> Tensor:
        chosen = one_hot(x["tokens"])
        logits = net.pose(x["context"], net.codebooks.look_up(chosen), chosen.sum(-1), x["valid"])
        return torch.where(x["tokens"][..., None] < CODES, chosen, logits.softmax(-1))

    def decoder(x: dict[str, Tensor]) -> tuple[Tensor, ...]:
        axes, place, contacts = net.decode(x["odds"], x)
        return axes, place, contacts.sigmoid()

    def encoder(x: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        tokens = net.codebooks.nearest(net.encoder(described(x["axes"], x["positions"], x["heading"], x["contacts"])))
        return tokens, net.encoder.sketch(net.codebooks.look_up(one_hot(tokens)).flatten(2) * 2)

    inputs = {name: value for name, value in blank_inputs().items() if name in GUIDE_INPUTS}
    with torch.no_grad():
        routed = net.eval().route(make_guide(net.kinematics, inputs), inputs["valid"])[1]
    shapes = {"axes": (JOINTS, 3, 3), "positions": (JOINTS, 3), "heading": (), "contacts": (FEET, 2)}
    examples = {
        "duration": (
            lambda x: net.root.timing(x["positions"], x["headings"]).softmax(-1),
            {"positions": torch.ones(1, 2, JOINTS, 3), "headings": torch.ones(1, 2)},
        ),
        "root": (root, inputs),
        "pose": (
            pose,
            {"context": routed.pop("context"), "tokens": torch.ones(1, TOKENS, HEADS), "valid": inputs["valid"]},
        ),
        "decoder": (decoder, {"odds": torch.ones(1, TOKENS, HEADS, CODES), **routed}),
        "encoder": (encoder, {name: torch.ones(1, WINDOW, *shape) for name, shape in shapes.items()}),
    }
    return {f"{name}.onnx": to_onnx(net, *each, batched=True) for name, each in examples.items()}


def used(samples: list[Sample]) -> str:
    return (
        "This is the architecture of NVIDIA's MotionBricks, with none of its code, weights or data. That model is "
        "758 MB and learned from 700 hours; this one is sized for two CPU cores to train and for a laptop to run. "
        "It learns from all of the training performers, with the clean sets and scarce floor work drawn more often. "
        "The first three scores are joint error over that of straight lines between keys, with no token sampled. "
        "All are on the validation performers, if there are any."
    )


def train(net: Bricks, samples: list[Sample], plan: Schedule) -> None:
    draw, fixed = on_device(net, samples)

    def loss() -> Tensor:
        batch = draw()
        return total(losses(net, batch, curriculum(len(batch.axes), batch.axes.device)), WEIGHTS)

    def validate() -> dict[str, float]:
        none = torch.zeros(len(fixed["mixed"].axes), TOKENS, HEADS, device=fixed["mixed"].axes.device)
        terms = {name: losses(net, batch, none) for name, batch in fixed.items()}
        known, masked = losses(net, fixed["mixed"], none + 1), terms["mixed"]
        use = known["use"]
        return {
            **over_straight_lines(terms),
            "joint error about the hips in cm, all tokens masked": 100 * float(masked["about_hips"]),
            "the same from the tokenizer's own tokens": 100 * float(known["about_hips"]),
            "share of codes in use": float((use > 0.05 / CODES).float().mean()),
            f"perplexity of a head, out of {CODES}": float((-use * (use + 1e-9).log()).sum(-1).exp().mean()),
            "duration error in frames": float(terms["every_15"]["timing"]),
            "the same for the best constant speed": float(terms["every_15"]["constant"]),
        }

    fit(net, loss, validate, plan)
