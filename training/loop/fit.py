"""A training loop that runs for a set time, keeps the best weights, and resumes after being killed."""

import json
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ...motion.errors import FootfallError
from . import distributed
from .muon import Muon

CHECKPOINT = "checkpoint.pt"
BEST = "best.pt"
HISTORY = "history.json"  # a row for each report, with the minutes, the loss and the scores
WARM_UP = 200  # steps
REPORTS = 12
SCORING_SHARE = 0.1  # of the time, at most; on a CPU, scoring a large network takes as long as many steps
PROGRESS_EVERY, SAVE_EVERY = 10, 60  # seconds


@dataclass(frozen=True)
class Schedule:
    work: Path
    minutes: float
    rate: float
    fresh: bool  # the weights are random, so the data sets their scaling
    seed: int = 0
    steps: int | None = None  # in place of the minutes
    batches: int = 1  # to a step, over all processes
    span: tuple[float, float] = (0.0, 1.0)  # of the whole run, for showing progress

    def stage(self, name: str, first: float, last: float) -> "Schedule":
        (self.work / name).mkdir(exist_ok=True)
        steps = self.steps and max(round(self.steps * (last - first)), 1)
        return replace(
            self, work=self.work / name, minutes=self.minutes * (last - first), steps=steps, span=(first, last)
        )


def device_name() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def _save(state: dict[str, Any], path: Path) -> None:
    torch.save(state, path.with_suffix(".part"))
    os.replace(path.with_suffix(".part"), path)


def _optimisers(net: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for a transformer's hidden matrices, where it learns in far fewer steps, and AdamW for the rest."""
    hidden = {
        name
        for name, value in net.named_parameters()
        if ".blocks." in name and name.endswith("weight") and value.dim() == 2
    }
    matrices = [value for name, value in net.named_parameters() if name in hidden]
    others = [value for name, value in net.named_parameters() if name not in hidden and value.requires_grad]
    adam = torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    if not matrices:
        return [adam]
    return [Muon(matrices, rate), adam]


def _recorded(net: nn.Module, loss: Callable[[], Tensor]) -> Callable[[int], Tensor]:
    """A function that fills the gradients on a GPU, as the one recorded graph that its many small kernels need."""

    def step() -> Tensor:
        net.zero_grad()
        (value := loss()).backward()
        return value.detach()

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    net.zero_grad()
    with torch.cuda.graph(graph):
        value = step()

    def replay(_seed: int) -> Tensor:
        graph.replay()
        return value

    return replay


def _scored(net: nn.Module, validate: Callable[[], dict[str, float]]) -> dict[str, float]:
    with torch.no_grad(), torch.compiler.set_stance("force_eager"), torch.random.fork_rng():
        torch.manual_seed(0)  # so that two scores differ only by the weights
        net.eval()
        scores = validate()
        net.train()
    return scores


def fit(
    net: nn.Module,
    loss: Callable[[], Tensor],
    validate: Callable[[], dict[str, float]],
    plan: Schedule,
    record: bool = True,
) -> None:
    """Train, leaving the weights with the lowest validation "score" in best.pt.

    On a GPU a step is recorded once and replayed. Turn off `record` for a loss that does work on the CPU.
    """
    optimisers, work, on_gpu = _optimisers(net, plan.rate), plan.work, next(net.parameters()).is_cuda
    progress: dict[str, Any] = {
        "seconds": 0.0,
        "processor_seconds": 0.0,
        "steps": 0,
        "best": float("inf"),
        "history": [],
    }
    scoring = time.monotonic()
    if (work / CHECKPOINT).exists():
        saved = torch.load(work / CHECKPOINT, map_location="cpu", weights_only=True)
        net.load_state_dict(saved["weights"])
        for optimiser, state in zip(optimisers, saved["optimisers"]):
            optimiser.load_state_dict(state)
        progress |= saved["progress"]
        print(f"Resuming at step {progress['steps']}", flush=True)
    elif not plan.fresh:
        progress["before"] = _scored(net, validate)
    torch.manual_seed(plan.seed + progress["steps"])
    step = (
        _recorded(net.train(), loss)
        if record and on_gpu and plan.batches == 1
        else distributed.gradients(net.train(), loss, plan.batches)
    )

    def done() -> float:
        return min(progress["steps"] / plan.steps if plan.steps else progress["seconds"] / 60 / plan.minutes, 1.0)

    began, shown = time.monotonic() - progress["seconds"], progress["seconds"]
    processor_began = time.process_time() - progress["processor_seconds"]
    while done() < 1:
        rest = distributed.agreed(time.monotonic() - scoring) / SCORING_SHARE / 60 / plan.minutes * (not plan.steps)
        until, latest, recent = min(done() + max(1 / REPORTS, rest), 1), progress["seconds"] + 300, []
        while done() < until and progress["seconds"] < latest:
            for optimiser in optimisers:
                ramp = min((progress["steps"] + 1) / WARM_UP + 10 * done(), 1.0) * min((1 - done()) / 0.8, 1.0)
                optimiser.param_groups[0]["lr"] = plan.rate * ramp
            progress["steps"] += 1
            recent.append(step(plan.seed * 10**9 + progress["steps"]).clone())
            nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            for optimiser in optimisers:
                optimiser.step()
            earlier, progress["seconds"] = progress["seconds"], distributed.agreed(time.monotonic() - began)
            progress["processor_seconds"] = time.process_time() - processor_began
            if progress["seconds"] // SAVE_EVERY > earlier // SAVE_EVERY and done() < until and distributed.RANK == 0:
                _checkpoint(net, optimisers, progress, work, float(recent[-1]))
            if progress["seconds"] > shown + PROGRESS_EVERY:
                shown, (first, last) = progress["seconds"], plan.span
                print(f"Training: {first + (last - first) * done():.0%}", flush=True)
        scoring = time.monotonic()
        if distributed.RANK == 0:
            _report(
                net, optimisers, progress, {"loss": float(torch.stack(recent).mean()), **_scored(net, validate)}, work
            )
    distributed.agreed(0)  # until the first process has saved


def _report(
    net: nn.Module,
    optimisers: list[torch.optim.Optimizer],
    progress: dict[str, Any],
    scores: dict[str, float],
    work: Path,
) -> None:
    minutes = progress["seconds"] / 60
    shown = ", ".join(f"{name} {value:.4f}" for name, value in scores.items())
    print(f"{minutes:5.1f} min, step {progress['steps']}: {shown}", flush=True)
    progress["history"].append({"minutes": minutes, **scores})
    loss = scores.pop("loss")
    if scores["score"] < progress["best"]:
        progress["best"] = scores["score"]
        device = torch.cuda.get_device_name() if next(net.parameters()).is_cuda else "CPU"
        run = {"minutes": round(minutes, 1), "steps": progress["steps"], "device": device}
        if device == "CPU":
            run["processor_minutes"] = round(progress["processor_seconds"] * distributed.SIZE / 60, 1)
        weights = {name: value.half().cpu() for name, value in net.state_dict().items()}
        _save({"weights": weights, "run": run, "scores": scores, "before": progress.get("before", {})}, work / BEST)
    _checkpoint(net, optimisers, progress, work, loss)


def _checkpoint(
    net: nn.Module, optimisers: list[torch.optim.Optimizer], progress: dict[str, Any], work: Path, loss: float
) -> None:
    if not math.isfinite(loss):  # before it can take the place of a sound one
        raise FootfallError("The loss is no longer a number. Run again with a lower --rate.")
    (work / HISTORY).write_text(json.dumps(progress["history"]))
    _save(
        {"weights": net.state_dict(), "optimisers": [each.state_dict() for each in optimisers], "progress": progress},
        work / CHECKPOINT,
    )
