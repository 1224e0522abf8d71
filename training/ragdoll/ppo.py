"""Proximal policy optimisation of the ragdoll's balance."""

import json
import os
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...ragdoll.policy import ACTIONS, OBSERVATIONS
from ..loop.fit import CHECKPOINT, HISTORY, PROGRESS_EVERY, Schedule
from .environment import Arena
from .references import FRAMES, Takes

BODIES = 256
HORIZON = 32
BATCH = 2048
EPOCHS = 4
DISCOUNT = 0.98
TRACE = 0.92
CLIP = 0.2
DIVERGENCE = 0.025  # between one policy and the next, which the learning rate is steered to
NOISE = (0.3, 0.13)  # of the actions, at the start and the end
HARDEST_PUSH = 1.5  # m/s
WEANED = 0.08  # the share of the time after which a fresh policy gets no assist
REPORT_SECONDS = 300


def _layers(*widths: int) -> nn.Sequential:
    return nn.Sequential(*(part for pair in zip(widths, widths[1:]) for part in (nn.Linear(*pair), nn.SiLU())))


class Balance(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean = nn.Parameter(torch.zeros(OBSERVATIONS), requires_grad=False)
        self.spread = nn.Parameter(torch.ones(OBSERVATIONS), requires_grad=False)
        self.actor, self.action = _layers(OBSERVATIONS, width, width * 3 // 4), nn.Linear(width * 3 // 4, ACTIONS)
        self.critic, self.value = _layers(OBSERVATIONS, width, width // 2), nn.Linear(width // 2, 1)
        for layer in (each for each in self.modules() if isinstance(each, nn.Linear)):
            nn.init.orthogonal_(layer.weight, 0.01 if layer in (self.action, self.value) else 1.2)
            nn.init.zeros_(layer.bias)

    def scaled(self, seen: Tensor) -> Tensor:
        return ((seen - self.mean) / self.spread).clamp(-6, 6)

    def act(self, seen: Tensor) -> Tensor:
        return self.action(self.actor(self.scaled(seen)))

    def judge(self, seen: Tensor) -> Tensor:
        return self.value(self.critic(self.scaled(seen)))[..., 0]

    def both(self, scaled: Tensor) -> tuple[Tensor, Tensor]:
        """For training: the wide layers run at half precision where the processor has it, three times as fast."""
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            acting, judging = self.actor(scaled), self.critic(scaled)
        return self.action(acting.float()), self.value(judging.float())[..., 0]


@torch.no_grad()
def _gather(net: Balance, arena: Arena, noise: float) -> tuple[list[Tensor], dict[str, float]]:
    """Observations, mean and tried actions, advantages and returns. Values are average rewards, from 0 to 1."""
    rows, falls = [], 0
    for _ in range(HORIZON):
        seen = torch.from_numpy(arena.observe())
        mean, value = net.both(net.scaled(seen))
        tried = mean + noise * torch.randn_like(mean)
        reward, failed, finished = map(torch.from_numpy, arena.step(tried.numpy()))
        # An episode that only ran out of time would have gone on as well as it was going.
        gain = reward.float() * (1 - DISCOUNT) + DISCOUNT * value * (finished & ~failed)
        rows.append((seen, mean, tried, value, gain, failed | finished, reward))
        falls += int(failed.sum())
        if (failed | finished).any():
            arena.restart(np.flatnonzero(failed | finished))
    seen, mean, tried, values, gains, ended, rewards = (torch.stack(column) for column in zip(*rows))
    later, running = net.both(net.scaled(torch.from_numpy(arena.observe())))[1], torch.zeros(len(arena.frame))
    advantages = torch.empty_like(values)
    for step in reversed(range(HORIZON)):
        running = gains[step] - values[step] + DISCOUNT * ~ended[step] * (later + TRACE * running)
        advantages[step], later = running, values[step]
    columns = [each.flatten(0, 1) for each in (seen, mean, tried, advantages, advantages + values)]
    return columns, {"reward": float(rewards.mean()), "falls a minute": 1800 * falls / rewards.numel()}


def _improve(net: Balance, optimiser: torch.optim.Optimizer, columns: list[Tensor], noise: float) -> float:
    """Gives the divergence of the new policy from the one that acted."""
    seen, means, tried, advantages, returns = columns
    scaled, advantages = net.scaled(seen), (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    surprise = (tried - means).square().sum(1)
    for _ in range(EPOCHS):
        moves: list[float] = []
        for rows in torch.randperm(len(seen)).split(BATCH):
            mean, value = net.both(scaled[rows])
            ratio = ((surprise[rows] - (tried[rows] - mean).square().sum(1)) / (2 * noise**2)).exp()
            gain = torch.minimum(ratio * advantages[rows], ratio.clamp(1 - CLIP, 1 + CLIP) * advantages[rows])
            loss = 20 * (value - returns[rows]).square().mean() - gain.mean() + 0.01 * mean.square().mean()
            optimiser.zero_grad()
            loss.backward()
            for part in ((net.actor, net.action), (net.critic, net.value)):
                nn.utils.clip_grad_norm_([each for layers in part for each in layers.parameters()], 1.0)
            optimiser.step()
            moves.append(float((mean.detach() - means[rows]).square().sum(1).mean()) / (2 * noise**2))
    return float(np.mean(moves))


@torch.no_grad()
def validate(net: Balance, takes: Takes) -> dict[str, float]:
    """Whole takes with no assist and no noise: left alone, and then pushed."""
    scores, count = {"score": 0.0}, len(takes.strips)
    for label, push in (("", 0.0), (", pushed", HARDEST_PUSH * 0.7)):
        arena = Arena(takes, count, 0)
        arena.push = push
        arena.restart(np.arange(count), takes.starts[:-1], FRAMES)
        going, fell, rewards, strays = np.ones(count, bool), np.zeros(count, bool), np.zeros(count), []
        while going.any():
            reward, failed, finished = arena.step(net.act(torch.from_numpy(arena.observe())).numpy())
            rewards += reward * going
            strays.append(arena.strayed[going])
            fell |= failed & going
            going &= ~(failed | finished)
            if (failed | finished).any():
                arena.restart(np.flatnonzero(failed | finished))
        uneven = takes.strips.any((1, 2))
        scores["score"] -= float((rewards / np.diff(takes.starts)).mean())
        for ground, which in (("level", ~uneven), ("uneven", uneven)):
            scores[f"share of {ground} takes without a fall{label}"] = 1 - float(
                fell[which].sum() / max(which.sum(), 1)
            )
        scores[f"centre of mass error (cm){label}"] = 100 * float(np.concatenate(strays).mean())
    return scores


@torch.no_grad()
def endurance(net: Balance, takes: Takes) -> dict[str, float]:
    """Many short, pushed episodes. It is slower than `validate`, where one fall decides a take, and far less noisy."""
    count = len(takes.strips)
    arena, frames, falls = Arena(takes, 4 * count, 0), 10 * count, 0
    arena.push, arena.revisited = HARDEST_PUSH * 0.7, 0.0
    for _ in range(frames):
        _, failed, finished = arena.step(net.act(torch.from_numpy(arena.observe())).numpy())
        falls += int(failed.sum())
        if (failed | finished).any():
            arena.restart(np.flatnonzero(failed | finished))
    return {"falls a minute in short episodes, pushed": 1800 * falls / (frames * 4 * count)}


def train(net: Balance, takes: Takes, held_out: Takes, plan: Schedule) -> Any:
    """For the plan's minutes of processor time, so that a busy machine cannot spoil it. Gives the scores."""
    work, rate, fresh = plan.work, plan.rate, plan.fresh
    optimiser = torch.optim.Adam([each for each in net.parameters() if each.requires_grad], rate, eps=1e-6, fused=True)
    progress: dict[str, Any] = {"seconds": 0.0, "steps": 0, "rate": min(rate, 5e-4), "history": []}
    if (work / CHECKPOINT).exists():
        saved = torch.load(work / CHECKPOINT, weights_only=True)
        net.load_state_dict(saved["weights"])
        optimiser.load_state_dict(saved["optimiser"])
        progress = saved["progress"]
        print(f"Resuming at step {progress['steps']}", flush=True)
    elif not fresh:
        progress["before"] = validate(net, held_out) | endurance(net, held_out)
        print(
            "At the start:", ", ".join(f"{name} {value:.3f}" for name, value in progress["before"].items()), flush=True
        )
    arena, budget = Arena(takes, BODIES, torch.initial_seed() + progress["steps"]), plan.minutes * 60
    began = time.process_time() - progress["seconds"]
    while progress["seconds"] < budget:
        until, recent = min(progress["seconds"] + min(REPORT_SECONDS, budget / 3), budget), []
        while progress["seconds"] < until:
            share = progress["seconds"] / budget
            matured = share if fresh else 0.6 + 0.4 * share
            arena.assist, arena.push = max(1 - matured / WEANED, 0.0), HARDEST_PUSH * min(0.3 + 2 * matured, 1.0)
            noise = NOISE[0] + (NOISE[1] - NOISE[0]) * matured
            columns, seen = _gather(net, arena, noise)
            if fresh and progress["steps"] < 60 * BODIES * HORIZON:
                _measure_inputs(net, columns[0], BODIES * HORIZON / (progress["steps"] + BODIES * HORIZON))
            if progress["steps"] or not fresh:
                optimiser.param_groups[0]["lr"] = progress["rate"]
                moved = _improve(net, optimiser, columns, noise)
                wanted = DIVERGENCE * min(0.1 + (1 - share) / 0.3, 1.0)
                progress["rate"] = float(np.clip(progress["rate"] * (1.1 if moved < wanted else 1 / 1.1), 1e-5, rate))
            recent.append(seen)
            progress["steps"] += BODIES * HORIZON
            before, progress["seconds"] = progress["seconds"], time.process_time() - began
            if progress["seconds"] // PROGRESS_EVERY > before // PROGRESS_EVERY:
                print(f"Training: {share:.0%}", flush=True)
        scores = validate(net, held_out)
        shown = {name: np.mean([each[name] for each in recent]) for name in recent[0]} | scores
        line = ", ".join(f"{name} {value:.3f}" for name, value in shown.items())
        print(f"{progress['seconds'] / 60:5.1f} min, step {progress['steps']}: {line}", flush=True)
        progress["history"].append({"minutes": progress["seconds"] / 60, "loss": 1 - float(shown["reward"]), **scores})
        (work / HISTORY).write_text(json.dumps(progress["history"]))
        torch.save(
            {"weights": net.state_dict(), "optimiser": optimiser.state_dict(), "progress": progress}, work / "part"
        )
        os.replace(work / "part", work / CHECKPOINT)
    # The steps have shrunk to nothing by now, and a choice among the reports would be a choice by their noise.
    run = {"minutes": round(progress["seconds"] / 60, 1), "steps": progress["steps"], "device": "CPU"}
    scores = {name: value for name, value in progress["history"][-1].items() if name not in ("minutes", "loss")}
    return {"run": run, "scores": scores | endurance(net, held_out), "before": progress.get("before", {})}


def _measure_inputs(net: Balance, seen: Tensor, share: float) -> None:
    net.mean.lerp_(seen.mean(0), share)
    net.spread.lerp_(seen.std(0) + 0.02, share)
