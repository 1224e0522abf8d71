"""`footfall train`: from a folder of clips to a model pack, in three stages that can run on different machines."""

from dataclasses import dataclass
from pathlib import Path

import torch

from ..motion.errors import FootfallError
from . import catalogue, corpus, direct
from .direct_networks import Direct
from .fit import BEST

CORPUS = "corpus.xz"


@dataclass(frozen=True)
class Job:
    data: Path
    out: Path
    work: Path
    minutes: float
    seed: int
    rate: float
    start_from: Path | None  # a pack to go on from
    stages: tuple[str, ...]
    command: str  # as typed, for the card


def run(job: Job) -> None:
    job.work.mkdir(parents=True, exist_ok=True)
    if "prepare" in job.stages and not (job.work / CORPUS).exists():
        samples = corpus.prepare(catalogue.entries(job.data))
        corpus.save(samples, job.work / CORPUS)
        print(f"Prepared {len(samples)} clips, {sum(len(sample.clip) for sample in samples) / 1800:.1f} minutes")
    if "fit" in job.stages:
        torch.manual_seed(job.seed)
        net = Direct()
        if job.start_from:
            from .export import load_weights

            load_weights(net, job.start_from)
        direct.train(net, corpus.load(job.work / CORPUS), job.work, job.minutes, job.rate)
    if "export" in job.stages:
        from .export import write_pack

        if not (job.work / BEST).exists():
            raise FootfallError(f"{job.work} holds no trained weights. Run the fit stage first.")
        write_pack(job)
        print(f"Wrote {job.out}")
