"""`footfall train`: from a folder of clips to a model pack, in three stages that can run on different machines."""

import hashlib
import importlib
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..inference import packs
from ..motion.errors import FootfallError
from . import card, catalogue, corpus, export, plot, team
from .fit import BEST, Plan

CORPUS = "corpus.xz"
SOURCE = "source.txt"  # what the work folder was made from
OWN_SPLIT = ("mann_animal", "styles")  # these have too few takes to spare any


@dataclass(frozen=True)
class Job:
    engine: str  # the trainer's module, which has build, train, graphs and used
    data: Path
    out: Path
    plan: Plan
    start_from: Path | None  # a pack to go on from
    small: bool
    stages: tuple[str, ...]
    command: str  # for the card
    importer: corpus.Importer | None


def _network(trainer: Any, job: Job, weights: dict[str, Any] | None) -> Any:
    try:
        net = trainer.build(weights, job.small)
        if weights is not None:
            net.load_state_dict({name: weights[name] for name in net.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise FootfallError(
            f"The weights do not fit this version's network ({error}). Train with --scratch."
        ) from error
    return net


def _refuse_to_overwrite(job: Job) -> None:
    work = job.plan.work
    if job.out.exists() and not (job.out.is_dir() and (packs.is_pack(job.out) or not any(job.out.iterdir()))):
        raise FootfallError(f"{job.out} exists and is not a model pack. Choose another --out.")
    if work.is_dir() and any(work.iterdir()) and not any((work / name).exists() for name in (SOURCE, CORPUS)):
        raise FootfallError(f"{work} holds other files. Choose another --work.")


def _prepare(job: Job) -> None:
    """A work folder that was made from other clips, or for another model, is emptied first."""
    entries, work = catalogue.entries(job.data), job.plan.work
    stamps = [
        (each.name, each.stat().st_size)
        for each in sorted(job.data.rglob("*"))
        if each.suffix.lower() in (*catalogue.SUFFIXES, ".xz", ".csv") and work not in each.parents
    ]
    source = hashlib.sha256(repr((job.engine, job.start_from is None, job.small, stamps)).encode()).hexdigest()
    if (work / SOURCE).exists() and (work / SOURCE).read_text() != source:
        print("The clips or the model have changed since the last run, so training starts again.")
        shutil.rmtree(work)
    if not (work / CORPUS).exists():
        samples = corpus.prepare(entries, animals=job.engine == "mann_animal", importer=job.importer, progress=True)
        work.mkdir(parents=True, exist_ok=True)
        (work / SOURCE).write_text(source)
        corpus.save(samples, work / CORPUS)


def run(job: Job) -> None:
    trainer, work = importlib.import_module(f".{job.engine}", __package__), job.plan.work
    _refuse_to_overwrite(job)
    torch.manual_seed(job.plan.seed)
    net = _network(trainer, job, export.read_weights(job.start_from, job.engine) if job.start_from else None)
    with team.joined():
        if "prepare" in job.stages and team.RANK == 0:
            _prepare(job)
        team.agreed(0)
        samples = corpus.load(work / CORPUS)
        samples = samples if job.engine in OWN_SPLIT else corpus.with_held_out(samples)
        held = sum(each.split == "validation" for each in samples)
        print(
            f"{len(samples)} clips, {sum(len(each.clip) for each in samples) / 1800:.1f} minutes, {held} held out",
            flush=True,
        )
        if "fit" in job.stages:
            trainer.train(net, samples, job.plan)
    if "export" in job.stages and team.RANK == 0:
        _export(trainer, job, samples)


def _export(trainer: Any, job: Job, samples: list[corpus.Sample]) -> None:
    work = job.plan.work
    if not (work / BEST).exists():
        raise FootfallError(f"{work} holds no trained weights. Run the fit stage first.")
    best = torch.load(work / BEST, weights_only=True)
    earlier = (job.start_from / "card.md").read_text(encoding="utf-8") if job.start_from else None
    text = card.write(job.engine, samples, trainer.used(samples), best, job.command, earlier)
    export.write_pack(
        job.out, job.engine, trainer.graphs(_network(trainer, job, best["weights"])), text, plot.losses(work)
    )
    print("", *card.scores(best), f"\nWrote {job.out}", sep="\n")
