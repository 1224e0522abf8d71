"""`footfall train`."""

import sys
from argparse import Namespace
from importlib.util import find_spec
from os import devnull
from pathlib import Path
from typing import Any

from ..inference.runtime.packs import SHIPPED
from ..motion.errors import FootfallError
from .main import STAGES

NEEDS = {
    "torch": "torch",
    "onnx": "onnx",
    "onnxruntime": "onnxruntime",
    "matplotlib": "matplotlib",
    "charset_normalizer": "charset-normalizer",
}


def _imported(path: Path) -> Any:
    """Blender reads FBX and glTF. It is only started if there is such a file."""
    if not find_spec("bpy"):
        raise FootfallError("Only Blender's module can read it. Run pip install bpy, or export it as BVH.")
    import bpy

    from ..character.files import sources
    from . import session

    if not hasattr(bpy.types.Scene, "footfall"):
        session.start()
    skipped: list[str] = []
    takes = sources.from_file(path, "*", skipped)
    for line in skipped:
        print(f"{path.name}: {line}")
    return takes


def run(options: Namespace) -> None:
    needs = NEEDS | ({"mujoco": "mujoco-core"} if options.engine == "ragdoll" else {})
    if lacking := [package for module, package in needs.items() if not find_spec(module)]:
        raise FootfallError(f"Training needs more packages in {sys.executable}. Run: pip install {' '.join(lacking)}")
    from ..training.command import Job, run
    from ..training.loop import distributed
    from ..training.loop.fit import Schedule

    if distributed.RANK:
        sys.stdout = open(devnull, "w")
    if options.engine == "ragdoll" and distributed.SIZE > 1:
        raise FootfallError("The ragdoll trains in one process. Run the command without torchrun.")
    if (batches := options.batches or distributed.SIZE) % distributed.SIZE:
        raise FootfallError(f"--batches must be a multiple of the number of processes, which is {distributed.SIZE}.")
    if options.small and not options.scratch:
        raise FootfallError("A network that goes on from a pack keeps its size. Give --scratch with --small.")
    start_from = None if options.scratch else options.start_from or SHIPPED / options.engine
    rate = options.rate or (
        0.0015 if options.scratch else 0.0003 if options.engine in ("direct", "bricks", "ragdoll") else 0.001
    )
    flags = f"--steps {options.steps}" if options.steps else f"--minutes {options.minutes:g}"
    flags += f" --seed {options.seed} --rate {rate:g}" + f" --batches {batches}" * (batches > 1)
    flags += " --scratch" * options.scratch + " --small" * options.small
    flags += " --start-from EARLIER" * bool(options.start_from)
    work = options.work or options.out.resolve().with_name(options.out.resolve().name + ".work")
    job = Job(
        engine=options.engine,
        data=options.folder,
        out=options.out,
        plan=Schedule(work, options.minutes, rate, options.scratch, options.seed, options.steps, batches),
        start_from=start_from,
        small=options.small,
        stages=(options.only,) if options.only else STAGES,
        command=f"footfall train {options.engine} DATA --out PACK {flags}",
        importer=_imported,
    )
    run(job)
