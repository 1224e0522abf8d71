"""`footfall train`: from a folder of clips to a model pack, in three stages that can run on different machines."""

import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..inference.runtime import packs
from ..motion.errors import FootfallError
from .data import corpus, manifests
from .loop import distributed, workspace
from .loop.fit import BEST, Schedule
from .loop.workspace import CORPUS
from .pack import card, export, loss_plot

TRAINERS = {  # each module has build, train, graphs and used
    "direct": "direct.train",
    "bricks": "bricks.train",
    "life": "life.train",
    "poser": "poser.train",
    "ragdoll": "ragdoll.train",
    "learned_matching": "locomotion.learned_matching",
    "mann": "locomotion.mann",
    "mann_animal": "locomotion.mann_animal",
    "pfnn": "locomotion.pfnn",
    "styles": "locomotion.styles",
}
OWN_SPLIT = ("mann_animal", "styles")  # these have too few takes to spare any


@dataclass(frozen=True)
class Job:
    engine: str  # one of TRAINERS
    data: Path
    out: Path
    plan: Schedule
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
    if job.out.exists() and not (job.out.is_dir() and (_is_ours(job.out) or not any(job.out.iterdir()))):
        raise FootfallError(f"{job.out} exists and is not a model pack. Choose another --out.")
    workspace.refuse_unless_free(job.plan.work, [job.data, job.out, *filter(None, [job.start_from])])


def _is_ours(folder: Path) -> bool:
    return any((folder / name).exists() for name in (packs.MANIFEST, f"{packs.MANIFEST}.part"))


def _prepare(job: Job) -> None:
    entries, work, animals = manifests.entries(job.data), job.plan.work, job.engine == "mann_animal"
    made_from = (corpus.VERSION, animals, manifests.digests(job.data, entries))
    changed = workspace.differs(work, workspace.CLIPS, made_from)
    if changed or not (work / CORPUS).exists():
        samples = corpus.prepare(entries, animals=animals, importer=job.importer, progress=True)
        if changed:
            print("The clips have changed since the last run, so training starts again.")
            workspace.empty(work)
        workspace.mark(work, workspace.CLIPS, made_from)
        corpus.save(samples, work / CORPUS)


def _claim(job: Job) -> None:
    """Checkpoints of another model, or from another start, are no use to this run."""
    model = (job.engine, packs.manifest(job.start_from)["files"] if job.start_from else job.small)
    if workspace.differs(job.plan.work, workspace.MODEL, model):
        print("The model to go on from has changed since the last run, so training starts again.")
        workspace.empty(job.plan.work, keep=(CORPUS, workspace.CLIPS))
    workspace.mark(job.plan.work, workspace.MODEL, model)


def run(job: Job) -> None:
    trainer, work = importlib.import_module(f".{TRAINERS[job.engine]}", __package__), job.plan.work
    torch.manual_seed(job.plan.seed)
    net = _network(trainer, job, export.read_weights(job.start_from, job.engine) if job.start_from else None)
    with distributed.joined():
        if distributed.RANK == 0:
            _refuse_to_overwrite(job)
            if "prepare" in job.stages:
                _prepare(job)
            elif not (work / CORPUS).exists():
                raise FootfallError(f"{work} holds no prepared clips. Run the prepare stage first.")
            if "fit" in job.stages:
                _claim(job)
        distributed.agreed(0)
        samples = corpus.load(work / CORPUS)
        samples = samples if job.engine in OWN_SPLIT else corpus.with_held_out(samples)
        held = sum(each.split == "validation" for each in samples)
        print(
            f"{len(samples)} clips, {sum(len(each.clip) for each in samples) / 1800:.1f} minutes, {held} held out"
            + ", so the scores are on the training clips" * (not held),
            flush=True,
        )
        if "fit" in job.stages:
            trainer.train(net, samples, job.plan)
    if "export" in job.stages and distributed.RANK == 0:
        _export(trainer, job, samples)


def _export(trainer: Any, job: Job, samples: list[corpus.Sample]) -> None:
    work = job.plan.work
    if not (work / BEST).exists():
        raise FootfallError(f"{work} holds no trained weights. Run the fit stage first.")
    best = torch.load(work / BEST, weights_only=True)
    earlier = card.read(job.start_from) if job.start_from else None
    text = card.write(job.engine, samples, trainer.used(samples), best, job.command, earlier)
    export.write_pack(
        job.out, job.engine, trainer.graphs(_network(trainer, job, best["weights"])), text, loss_plot.losses(work)
    )
    print(
        "", *card.scores(best), f"\nWrote {job.out}, with these scores in card.md and the losses in loss.png", sep="\n"
    )
