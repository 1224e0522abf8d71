"""Train MANN. People and animals share the network and the loop, and differ only in their data."""

import numpy as np
import torch
from torch import Tensor

from ...inference.mann import trajectory
from ...motion.arrays import Array
from ...motion.body import HUMAN, mirror
from ...motion.path import traced
from ...motion.travel import rootspace
from ..data import augment
from ..data.corpus import Sample
from ..loop.fit import Schedule, device_name, fit
from ..nn.pose_loss import pose_loss, tensor
from ..pack.export import to_onnx
from .mann_network import Mann

ROLL_OUT = 5  # frames that the network is fed its own output for

Take = tuple[Array, Array, bool]  # the course, the frames, and whether it is held out


def build(weights: dict[str, Tensor] | None, small: bool) -> Mann:
    return Mann(HUMAN)


def graphs(net: Mann) -> dict[str, bytes]:
    def run(x: dict[str, Tensor]) -> tuple[Tensor, ...]:
        return tuple(each[0] for each in net(x["course"][None], x["last"][None], x["before"][None]))

    frame = net.pose.mean.clone()
    return {
        "mann.onnx": to_onnx(net, run, {"course": torch.zeros(trajectory.WIDTH), "last": frame, "before": frame + 0})
    }


def used(samples: list[Sample]) -> str:
    return (
        "It learns from the plain walking and running of the one set that has most, with copies at other strides and "
        "rates, and with no phase labels. " + augment.how_scored(samples)
    )


def train(net: Mann, samples: list[Sample], plan: Schedule) -> None:
    takes, unseen = [], augment.held_out(samples)
    for number, clip in enumerate([*unseen, *augment.plain(samples)]):
        for side in (clip, mirror(clip)):
            path = traced(side, rootspace.ROOT_SMOOTHING)
            described = trajectory.describe(path, rootspace.gaits(path, rootspace.running(side)))
            takes.append((described, rootspace.encode(side, path), augment.is_held(number, len(unseen))))
    learn(net, takes, plan)


def learn(net: Mann, takes: list[Take], plan: Schedule) -> None:
    device = device_name()
    inner = [(np.arange(len(each)) >= 2) & (np.arange(len(each)) < len(each) - ROLL_OUT) for each, _, _ in takes]
    columns = (
        [take[0] for take in takes],
        [take[1] for take in takes],
        inner,
        [each & take[2] for each, take in zip(inner, takes)],
    )
    courses, frames, usable, held = (tensor(each, device) for each in columns)
    checks, starts = (held if held.any() else usable).nonzero()[:4000, 0], (usable - held).nonzero()[:, 0]
    net.to(device)
    if plan.fresh:
        net.course.fit(courses, 0.15)
        net.pose.fit(frames, 0.02)

    def losses(at: Tensor) -> tuple[Tensor, Tensor]:
        made = [frames[at - 2], frames[at - 1]]
        for step in range(ROLL_OUT):
            made.append(net(courses[at + step], made[-1], made[-2])[0])
        return pose_loss(
            net.kinematics, torch.stack(made[2:]), torch.stack([frames[at + step] for step in range(ROLL_OUT)])
        )

    def validate() -> dict[str, float]:
        loss, error = losses(checks)
        return {"score": float(loss), "joint error in cm, over five frames on": 100 * float(error)}

    size = 2048 if device == "cuda" else 96
    fit(net, lambda: losses(starts[torch.randint(len(starts), (size,), device=device)])[0], validate, plan)
