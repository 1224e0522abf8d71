"""A training loop that runs for a set time, keeps the best weights, and resumes after being killed."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

CHECKPOINT = "checkpoint.pt"
BEST = "best.pt"
WARM_UP = 200  # steps
REPORTS = 12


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
    return [torch.optim.Muon(matrices, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"), adam]


def _gradient_step(net: nn.Module, loss: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """A function that fills the gradients. On a GPU it is one recorded graph, as its many small kernels need."""

    def step() -> Tensor:
        net.zero_grad()
        value = loss()
        value.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1.0)
        return value.detach()

    if not next(net.parameters()).is_cuda:
        return step
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    net.zero_grad()
    with torch.cuda.graph(graph):
        value = step()

    def replay() -> Tensor:
        graph.replay()
        return value

    return replay


def fit(
    net: nn.Module,
    loss: Callable[[], Tensor],
    validate: Callable[[], dict[str, float]],
    work: Path,
    minutes: float,
    rate: float,
) -> None:
    """Train, leaving the weights with the lowest validation "score" in `work`/best.pt."""
    optimisers = _optimisers(net, rate)
    progress: dict[str, Any] = {"seconds": 0.0, "steps": 0, "best": float("inf")}
    if (work / CHECKPOINT).exists():
        saved = torch.load(work / CHECKPOINT, map_location="cpu", weights_only=True)
        net.load_state_dict(saved["weights"])
        for optimiser, state in zip(optimisers, saved["optimisers"]):
            optimiser.load_state_dict(state)
        progress = saved["progress"]
        torch.manual_seed(torch.initial_seed() + progress["steps"])
        print(f"Resuming at step {progress['steps']}", flush=True)
    step, budget = _gradient_step(net.train(), loss), minutes * 60
    device = torch.cuda.get_device_name() if next(net.parameters()).is_cuda else "CPU"
    began = time.monotonic() - progress["seconds"]
    while progress["seconds"] < budget:
        until, recent = min(progress["seconds"] + min(budget / REPORTS, 300), budget), []
        while progress["seconds"] < until:
            progress["steps"] += 1
            for optimiser in optimisers:
                ramp = min(progress["steps"] / WARM_UP, 1.0) * min((1 - progress["seconds"] / budget) / 0.8, 1.0)
                optimiser.param_groups[0]["lr"] = rate * ramp
            recent.append(step().clone())
            for optimiser in optimisers:
                optimiser.step()
            progress["seconds"] = time.monotonic() - began
        with torch.no_grad(), torch.compiler.set_stance("force_eager"):
            net.eval()
            scores = validate()
            net.train()
        shown = ", ".join(
            f"{name} {value:.4f}" for name, value in {"loss": float(torch.stack(recent).mean()), **scores}.items()
        )
        print(f"{progress['seconds'] / 60:5.1f} min, step {progress['steps']}: {shown}", flush=True)
        if scores["score"] < progress["best"]:
            progress["best"] = scores["score"]
            weights = {name: value.half().cpu() for name, value in net.state_dict().items()}
            run = {"minutes": round(progress["seconds"] / 60, 1), "steps": progress["steps"], "device": device}
            _save({"weights": weights, "run": run, "scores": scores}, work / BEST)
        _save(
            {
                "weights": net.state_dict(),
                "optimisers": [each.state_dict() for each in optimisers],
                "progress": progress,
            },
            work / CHECKPOINT,
        )
