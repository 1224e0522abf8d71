"""The phase-functioned network, and its training."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from ...inference import pfnn
from ...motion.arrays import Array, runs, smooth
from ...motion.body import HUMAN, mirror
from ...motion.path import Path, traced
from ...motion.skeleton import Clip
from ...motion.travel import rootspace
from ..data import augment
from ..data.corpus import Sample
from ..loop.fit import Schedule, device_name, fit
from ..nn.kinematics import Kinematics
from ..nn.pose_loss import Scaling, pose_loss, positions, tensor
from ..pack.export import to_onnx

CONTROL_POINTS = 4
COURSE = len(pfnn.AROUND) * 5 + len(pfnn.AROUND[1::3]) * 4
SEEN = [0, HUMAN.skeleton.index("head"), *(joint for limb in (*HUMAN.legs, *HUMAN.arms) for joint in limb.joints[1:])]
ROLL_OUT = 3  # frames that the network is fed its own output for, so that it learns to recover from it
TERRAIN_TAGS = {"walk", "turn", "terrain", "stairs", "step"}


class PhaseLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.controls = nn.Linear(inputs, CONTROL_POINTS * outputs)

    def forward(self, x: Tensor, blend: Tensor) -> Tensor:
        # Blending the outputs of the four sets of weights equals blending the weights.
        return (self.controls(x).reshape(len(x), CONTROL_POINTS, -1) * blend[..., None]).sum(1)


class Pfnn(nn.Module):
    seen: Tensor

    def __init__(self, width: int = 224) -> None:
        super().__init__()
        self.kinematics, self.course, self.pose = Kinematics(), Scaling(COURSE), Scaling(rootspace.WIDTH)
        self.layers = nn.ModuleList(
            [
                PhaseLayer(COURSE + 6 * len(SEEN), width),
                PhaseLayer(width, width),
                PhaseLayer(width, rootspace.WIDTH + 1),
            ]
        )
        self.register_buffer("seen", torch.tensor(SEEN), persistent=False)

    def forward(self, course: Tensor, last: Tensor, before: Tensor, phase: Tensor) -> tuple[Tensor, Tensor]:
        """The next frame, and how far the phase advances from it."""
        now, then = positions(self.kinematics, torch.stack([last, before])).index_select(-2, self.seen).flatten(-2)
        rest = positions(self.kinematics, self.pose.mean).index_select(-2, self.seen).flatten()
        body = torch.cat([(now - rest) * 4, (now - then) * 15], -1)
        if self.training:
            body = body + 0.12 * torch.randn_like(body)
        # A cyclic Catmull-Rom spline, as the weight that it gives each control point.
        away = (
            (phase[:, None] * CONTROL_POINTS - torch.arange(CONTROL_POINTS, device=phase.device) + 6) % CONTROL_POINTS
            - 2
        ).abs()
        blend = torch.where(away < 1, 1 + away**2 * (1.5 * away - 2.5), 2 - away * (4 - away * (2.5 - 0.5 * away)))
        x = torch.cat([self.course(course), body], -1)
        for layer in self.layers[:-1]:
            x = nn.functional.elu(layer(x, blend))
        x = self.layers[-1](x, blend)
        return self.pose.undo(x[:, :-1]), 0.03 + 0.02 * x[:, -1]


def build(weights: dict[str, Tensor] | None, small: bool) -> Pfnn:
    return Pfnn()


def graphs(net: Pfnn) -> dict[str, bytes]:
    def run(x: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        frame, advance = net(x["course"][None], x["last"][None], x["before"][None], x["phase"])
        return frame[0], advance

    frame = net.pose.mean.clone()
    return {
        "pfnn.onnx": to_onnx(
            net, run, {"course": torch.zeros(COURSE), "last": frame, "before": frame + 0, "phase": torch.zeros(1)}
        )
    }


def phases(clip: Clip) -> Array:
    """Whole at each left footfall and half at each right one, always rising. It waits while the body stands."""
    planted = np.asarray(clip.contacts).max(-1) > 0.5
    falls = sorted((start, foot) for foot in range(2) for start, _ in runs(planted[:, foot]) if start)
    frames, values = [0.0], [(falls[0][1] / 2 - 0.4) if falls else 0.1]
    for frame, foot in falls:
        if frame <= frames[-1]:
            continue
        if frame - frames[-1] > 36:
            frames += [frames[-1] + 6, frame - 15]
            values += [values[-1] + 0.1 * (len(values) > 1)] * 2
        frames.append(frame)
        values.append(values[-1] + ((foot / 2 - values[-1]) % 1 or 1.0))
    return smooth(np.interp(np.arange(len(clip)), [*frames, frames[-1] + 6], [*values, values[-1] + 0.1]), 1.5)


def _takes(samples: list[Sample]) -> list[tuple[Clip, Path]]:
    """Level motion, the same replanted on made-up ground, and captured climbs with ground fitted to them."""
    random, level = np.random.default_rng(0), augment.plain(samples)
    climbs = [
        each.clip
        for each in samples
        if each.split == "train" and not each.level_floor and "walk" in each.tags and set(each.tags) <= TERRAIN_TAGS
    ]
    takes = [(clip, traced(clip, rootspace.ROOT_SMOOTHING)) for clip in level]
    takes += [augment.on_ground(clip, augment.random_ground(random)) for clip in level[::2]]
    return takes + [
        (clip, replace(traced(clip, rootspace.ROOT_SMOOTHING), heights=augment.fitted_ground(clip)))
        for clip in climbs[::4]
    ]


def used(samples: list[Sample]) -> str:
    return (
        "It learns from the plain walking and running of the one set that has most, with copies at other strides "
        "and rates. "
        "Half of that is also replanted on made-up hills and steps. Captured walks on uneven ground are added, "
        "with ground "
        "fitted to their footholds. " + augment.how_scored(samples)
    )


def train(net: Pfnn, samples: list[Sample], plan: Schedule) -> None:
    device, columns = device_name(), []
    unseen = [(clip, traced(clip, rootspace.ROOT_SMOOTHING)) for clip in augment.held_out(samples)]
    for number, (clip, root) in enumerate([*unseen, *_takes(samples)]):
        for side, path in ((clip, root), (mirror(clip), root.mirrored())):
            inner = (np.arange(len(side)) >= 2) & (np.arange(len(side)) < len(side) - ROLL_OUT - 1)
            columns.append(
                (
                    pfnn.course(path, rootspace.running(side)),
                    rootspace.encode(side, path),
                    phases(side),
                    inner,
                    inner & augment.is_held(number, len(unseen)),
                )
            )
    courses, frames, phase, usable, held = (tensor(list(each), device) for each in zip(*columns))
    checks = held.nonzero()[:, 0] if held.any() else usable.nonzero()[:2000, 0]
    starts = (usable - held).nonzero()[:, 0]
    net.to(device)
    if plan.fresh:
        net.course.fit(courses, 0.15)
        net.pose.fit(frames, 0.01)

    def losses(at: Tensor) -> tuple[Tensor, Tensor]:
        before, last, made, slip = frames[at - 2], frames[at - 1], [frames[at - 1]], 0.0
        for step in range(ROLL_OUT):
            frame, advance = net(courses[at + step], last, before, phase[at + step] % 1)
            slip += (advance - (phase[at + step + 1] - phase[at + step])).abs().mean()
            before, last = last, frame.detach()
            made.append(frame)
        loss, error = pose_loss(
            net.kinematics, torch.stack(made[1:]), torch.stack([frames[at + step] for step in range(ROLL_OUT)])
        )
        return loss + slip, error

    def validate() -> dict[str, float]:
        loss, error = losses(checks)
        return {"score": float(loss), "joint error in cm, three frames on": 100 * float(error)}

    size = 1024 if device == "cuda" else 96
    fit(net, lambda: losses(starts[torch.randint(len(starts), (size,), device=device)])[0], validate, plan)
