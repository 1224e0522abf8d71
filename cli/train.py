"""`footfall train`."""

from argparse import Namespace
from importlib.util import find_spec

from ..inference.packs import SHIPPED
from ..motion.errors import FootfallError
from .main import STAGES


def run(options: Namespace) -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise FootfallError('Training needs torch and onnx. Install them with: pip install ".[train]"')
    from ..training.command import Job, run

    start_from = None if options.scratch else options.start_from or SHIPPED / options.engine
    rate = options.rate or (0.0015 if options.scratch else 0.0003)
    flags = f"--minutes {options.minutes:g} --seed {options.seed} --rate {rate:g}" + " --scratch" * options.scratch
    flags += " --small" * options.small
    job = Job(
        engine=options.engine,
        data=options.folder,
        out=options.out,
        work=options.work or options.out.with_name(options.out.name + ".work"),
        minutes=options.minutes,
        seed=options.seed,
        rate=rate,
        start_from=start_from,
        small=options.small,
        stages=(options.only,) if options.only else STAGES,
        command=f"footfall train {options.engine} DATA --out PACK {flags}",
    )
    run(job)
