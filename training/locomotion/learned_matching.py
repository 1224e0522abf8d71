"""Learned Motion Matching's four networks, and their training: first the pose code, then the stepper and projector."""

import torch
from torch import Tensor, nn

from ...inference.matching import database, features
from ...motion.travel import rootspace
from ..data import augment
from ..data.corpus import Sample
from ..loop import distributed
from ..loop.fit import BEST, CHECKPOINT, Schedule, device_name, fit
from ..nn.kinematics import Kinematics
from ..nn.pose_loss import Scaling, pose_loss
from ..pack.export import to_onnx

LATENT = 16
STATE = features.WIDTH + LATENT
UNROLL = 10


def _layers(inputs: int, width: int, hidden: int, outputs: int) -> nn.Sequential:
    sizes = [inputs, *[width] * hidden]
    body = [layer for a, b in zip(sizes, sizes[1:]) for layer in (nn.Linear(a, b), nn.ELU())]
    return nn.Sequential(*body, nn.Linear(width, outputs))


class LearnedMatching(nn.Module):
    """Inside, a state's features are scaled for matching and centred. In the exported graphs they are in metres."""

    def __init__(self, unit: int) -> None:
        super().__init__()
        self.kinematics, self.pose, self.features = Kinematics(), Scaling(rootspace.WIDTH), Scaling(features.WIDTH)
        self.compressor = _layers(rootspace.WIDTH, 3 * unit, 2, LATENT)
        self.decompressor = _layers(STATE, 5 * unit, 2, rootspace.WIDTH)
        self.stepper = _layers(STATE, 4 * unit, 2, STATE)
        self.projector = _layers(features.WIDTH, 5 * unit, 3, STATE)

    def compress(self, frames: Tensor) -> Tensor:
        return self.compressor(self.pose(frames))

    def decompress(self, state: Tensor) -> Tensor:
        return self.pose.undo(self.decompressor(state))

    def step(self, state: Tensor) -> Tensor:
        return state + 0.3 * self.stepper(state)

    def project(self, query: Tensor) -> Tensor:
        return nn.functional.pad(query, (0, LATENT)) + self.projector(query)


def build(weights: dict[str, Tensor] | None, small: bool) -> LearnedMatching:
    return LearnedMatching(len(weights["stepper.0.bias"]) // 4 if weights else 8 if small else 64)


def graphs(net: LearnedMatching) -> dict[str, bytes]:
    def inward(state: Tensor) -> Tensor:
        return torch.cat([net.features(state[:-LATENT]), state[-LATENT:]])

    def outward(state: Tensor) -> Tensor:
        return torch.cat([net.features.undo(state[:-LATENT]), state[-LATENT:]])

    state, query, frame = (
        {"state": torch.zeros(STATE)},
        {"query": torch.zeros(features.WIDTH)},
        {"frame": torch.zeros(rootspace.WIDTH)},
    )
    return {
        "compressor.onnx": to_onnx(net, lambda x: net.compress(x["frame"]), frame),  # only for further training
        "decompressor.onnx": to_onnx(net, lambda x: net.decompress(inward(x["state"])), state),
        "stepper.onnx": to_onnx(net, lambda x: outward(net.step(inward(x["state"]))), state),
        "projector.onnx": to_onnx(
            net, lambda x: (outward(net.project(net.features(x["query"]))), 1 / net.features.spread), query
        ),
    }


def used(samples: list[Sample]) -> str:
    library = database.build(augment.plain(samples))
    return (
        "It learns the plain walking and running of the one set that has most, with copies at other strides and rates: "
        f"{len(library.frames):,} frames with mirroring, which as a MATCHING database take {library.megabytes:.0f} MB. "
        "Its job is to reproduce that database, so its scores are on the database itself, unless they say not."
    )


def _unseen_error(net: LearnedMatching, library: database.Database, device: str) -> float:
    frames, raw = (
        torch.from_numpy(each).float().to(device) for each in (library.frames, library.features / library.scales)
    )
    made = net.decompress(torch.cat([net.features(raw), net.compress(frames)], -1))
    return 100 * float(pose_loss(net.kinematics, made[:, None], frames[:, None])[1])


def train(net: LearnedMatching, samples: list[Sample], plan: Schedule) -> None:
    device, library = device_name(), database.build(augment.plain(samples))
    frames, raw = (
        torch.from_numpy(each).float().to(device) for each in (library.frames, library.features / library.scales)
    )
    starts = torch.from_numpy(library.remaining > UNROLL).nonzero()[:, 0].to(device)
    net.to(device)
    if plan.fresh:
        net.pose.fit(frames, 0.02)
        net.features.fit(raw, 0.1)
        net.features.spread.copy_(torch.from_numpy(1 / library.scales).half())
    table, size = net.features(raw), 1024 if device == "cuda" else 128
    checks = starts[:: max(1, len(starts) // 1500)]
    held = [each for each in augment.held_out(samples) if len(each) >= database.SHORTEST]
    unseen = database.build(held) if held else None

    def draw(count: int) -> Tensor:
        return starts[torch.randint(len(starts), (count,), device=device)]

    def code_losses(at: Tensor) -> tuple[Tensor, Tensor]:
        pair = torch.stack([at, at + 1])
        latent = net.compress(frames[pair])
        state = torch.cat([table[pair], latent], -1)
        # The stepper and projector will be a little off, and the pose must not mind.
        noise = torch.randn_like(state[0]) * 0.08 * net.training
        loss, error = pose_loss(net.kinematics, net.decompress(state + noise), frames[pair])
        return loss + 0.004 * latent.square().mean() + 0.03 * latent.diff(dim=0).abs().mean(), error

    def code_scores() -> dict[str, float]:
        loss, error = code_losses(checks)
        scores = {"score": float(loss), "decompressor: joint error in cm": 100 * float(error)}
        return scores | ({"decompressor, on held-out clips": _unseen_error(net, unseen, device)} if unseen else {})

    coding, playing = plan.stage("code", 0, 0.3), plan.stage("play", 0.3, 1)
    if not (playing.work / CHECKPOINT).exists():  # the code must not change under a stepper that has begun to learn it
        fit(net, lambda: code_losses(draw(size))[0], code_scores, coding)
    coded = torch.load(coding.work / BEST, weights_only=True)
    net.load_state_dict(coded["weights"])
    with torch.no_grad():
        states = torch.cat([table, net.compress(frames)], -1)
    searched = starts[::3]  # neighbouring frames are near enough alike
    keys, lengths = table[searched], table[searched].square().sum(1)

    def play_losses(played: Tensor, asked: Tensor) -> tuple[Tensor, Tensor]:
        state, drift = states[played] + 0.1 * torch.randn_like(states[played]), torch.zeros((), device=device)
        for step in range(1, UNROLL + 1):
            state = net.step(state)
            drift = drift + (state - states[played + step]).abs().mean() / UNROLL
        # A query has a pose from the library, and a course that is its own or has strayed.
        query = table[asked] + torch.randn_like(table[asked]) * torch.rand(len(asked), 1, device=device) * 0.6
        swap = torch.rand(len(asked), 1, device=device) ** 3
        course = torch.lerp(query[:, features.COURSE], query.roll(1, 0)[:, features.COURSE], swap)
        query = torch.cat([query[:, features.POSE], course], 1)
        nearest = searched[torch.addmm(lengths, query, keys.T, alpha=-2).min(1).indices]
        return drift, (net.project(query) - states[nearest]).abs().mean()

    def play_scores() -> dict[str, float]:
        drift, miss = (float(each) for each in play_losses(checks, checks))
        return {"score": drift + miss, "stepper: drift over ten frames": drift, "projector: miss": miss}

    fit(net, lambda: torch.stack(play_losses(draw(size // 4), draw(size))).sum(), play_scores, playing)
    if distributed.RANK == 0:
        best = torch.load(playing.work / BEST, weights_only=True)
        best |= {part: coded[part] | best[part] for part in ("scores", "before")}
        best["run"] |= {name: round(coded["run"][name] + best["run"][name], 1) for name in ("minutes", "steps")}
        torch.save(best, plan.work / BEST)
