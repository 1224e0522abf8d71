"""`footfall train`: from a folder of clips to a model pack, in three stages that can run on different machines."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..motion.errors import FootfallError
from . import bricks, card, catalogue, corpus, direct, export, learned_matching, pfnn, ragdoll
from .fit import BEST

CORPUS = "corpus.xz"
TRAINERS: dict[str, Any] = {
    "direct": direct,
    "bricks": bricks,
    "learned_matching": learned_matching,
    "pfnn": pfnn,
    "ragdoll": ragdoll,
}  # each has build, train, graphs and used


@dataclass(frozen=True)
class Job:
    engine: str
    data: Path
    out: Path
    work: Path
    minutes: float
    seed: int
    rate: float
    start_from: Path | None  # a pack to go on from
    small: bool
    stages: tuple[str, ...]
    command: str  # for the card


def _network(job: Job, weights: dict[str, Any] | None) -> Any:
    try:
        net = TRAINERS[job.engine].build(weights, job.small)
        if weights is not None:
            net.load_state_dict({name: weights[name] for name in net.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise FootfallError(
            f"The weights do not fit this version's network ({error}). Train with --scratch."
        ) from error
    return net


def run(job: Job) -> None:
    trainer = TRAINERS[job.engine]
    torch.manual_seed(job.seed)
    net = _network(job, export.read_weights(job.start_from, job.engine) if job.start_from else None)
    if "prepare" in job.stages and not (job.work / CORPUS).exists():
        samples = corpus.prepare(catalogue.entries(job.data))
        job.work.mkdir(parents=True, exist_ok=True)
        corpus.save(samples, job.work / CORPUS)
    samples = corpus.load(job.work / CORPUS)
    print(f"{len(samples)} clips, {sum(len(sample.clip) for sample in samples) / 1800:.1f} minutes", flush=True)
    if "fit" in job.stages:
        trainer.train(net, samples, job.work, job.minutes, job.rate, fresh=job.start_from is None)
    if "export" in job.stages:
        if not (job.work / BEST).exists():
            raise FootfallError(f"{job.work} holds no trained weights. Run the fit stage first.")
        best = torch.load(job.work / BEST, weights_only=True)
        net = _network(job, best["weights"])
        earlier = (job.start_from / "card.md").read_text(encoding="utf-8") if job.start_from else None
        export.write_pack(
            job.out,
            job.engine,
            trainer.graphs(net),
            card.write(job.engine, samples, trainer.used(samples), best, job.command, earlier),
        )
        print(f"Wrote {job.out}")
