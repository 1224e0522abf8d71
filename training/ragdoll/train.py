"""Train the ragdoll's pack: the balance policy, its critic, and the get-ups."""

import torch
from torch import nn

from ...motion.errors import FootfallError
from ...ragdoll.policy import OBSERVATIONS
from ..data.corpus import Sample
from ..loop.fit import BEST, Schedule
from ..pack import export
from . import getup, ppo, references

TAKES, HELD_OUT = 320, 64
STAGGERS = 4  # for each take


class Networks(nn.Module):
    def __init__(self, width: int, ways: int) -> None:
        super().__init__()
        self.balance, self.getup = ppo.Balance(width), getup.GetUp(width // 2, ways)


def build(weights: dict[str, torch.Tensor] | None, small: bool) -> Networks:
    if weights is None:
        return Networks(32 if small else 256, 1)
    ways = weights["getup.layers.0.weight"].shape[1] // (1 + 2 * getup.WAVES)
    return Networks(len(weights["balance.actor.0.bias"]), ways)


def train(net: Networks, samples: list[Sample], plan: Schedule) -> None:
    getups, work = getup.found(samples), plan.work
    if plan.steps:
        raise FootfallError("The ragdoll trains for a time, not a number of steps. Give --minutes.")
    if plan.fresh and not getups:
        raise FootfallError(
            'No clip that is tagged "lie" or "getup" in a manifest.csv gets up. Add one, or leave out --scratch.'
        )
    share = min(plan.minutes / 10, 1.0)  # a short run would not get through all of the takes
    count, seed = max(round(TAKES * share), 2), torch.initial_seed()
    takes = references.cached(work / "takes.npz", samples, count, seed, STAGGERS * count)
    held_out = references.cached(work / "held_out.npz", samples, max(round(HELD_OUT * share), 2), seed + 1)
    best = ppo.train(net.balance, takes, held_out, plan)
    if getups:
        net.getup = getup.GetUp(net.getup.width, len(getups))
        best["scores"] |= getup.train(net.getup, getups, max(round(getup.STEPS * share), 200))
    torch.save(best | {"weights": {name: value.half() for name, value in net.state_dict().items()}}, work / BEST)


def graphs(net: Networks) -> dict[str, bytes]:
    seen = {"seen": torch.zeros(1, OBSERVATIONS)}
    drawn = {"way": torch.zeros(1, net.getup.ways), "phase": torch.zeros(1, 1)}
    return {
        "policy.onnx": export.to_onnx(net, lambda inputs: net.balance.act(inputs["seen"]), seen, batched=True),
        "critic.onnx": export.to_onnx(net, lambda inputs: net.balance.judge(inputs["seen"]), seen, batched=True),
        "getup.onnx": export.to_onnx(net, lambda inputs: net.getup(**inputs), drawn, batched=True),
    }


def used(samples: list[Sample]) -> str:
    return (
        "The balance policy learns by PPO to follow 20-second takes along random paths, on level ground, slopes and "
        "steps, on a range of bodies, while it is pushed. "
        "Motion matching on the corpus's plain locomotion, DIRECT and PFNN make those, "
        "and stretches of the training performers' capture are added. A step is one frame of one simulated body, and "
        "minutes are processor time. The scores are on takes from another seed, with no assist. "
        f"The get-up network learns all {len(getup.found(samples))} get-ups of the training performers, counting those "
        "who lie down as played backwards. They are too few to hold any out."
    )
