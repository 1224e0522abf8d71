"""`footfall inbetween`."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np

from ..inference.runtime import devices, packs
from ..motion import bvh
from ..motion.dials import DIALS
from ..motion.errors import FootfallError
from ..motion.request import Request
from . import batch, bvh_inbetween
from .files import check_output, replacing, require_suffix

EVERY = 15
SUFFIXES = (".blend", ".bvh")
SETTINGS = ("command", "rig", "every", "keys", "gap", "frame_start", "frame_end", "engine", "style", "seed", "life")


def run(options: Namespace) -> int:
    output = options.output or options.out
    if output is None:
        raise FootfallError("Name the file to write, a .blend or a .bvh.")
    if options.output and options.out and options.output != options.out:
        raise FootfallError(f"Two outputs are named, {options.output} and {options.out}. Name one.")
    devices.choose(options.device)
    if options.input.is_dir():
        jobs = batch.outputs(options.input, SUFFIXES, output, None)
        settings = {name: getattr(options, name) for name in SETTINGS}
        manifest = options.library and options.library / packs.MANIFEST  # it has the digests of the pack's files
        shared_inputs = (manifest,) if manifest and manifest.is_file() else ()
        return batch.run(jobs, options, partial(_one, options), settings, shared_inputs)
    check_output(output, [options.input])
    _one(options, options.input, output)
    print(f"Wrote {output}, on {devices.in_use}")
    return 0


def _one(options: Namespace, source: Path, output: Path) -> None:
    require_suffix(output, *SUFFIXES)
    if require_suffix(source, *SUFFIXES) == ".blend":
        _blend(options, source, output)
    elif output.suffix.lower() == ".bvh":
        motion = _bvh(options, source)
        with replacing(output) as draft:
            bvh.write(motion, draft)
    else:
        from . import session

        motion = _bvh(options, source)
        session.start()
        session.save(session.import_bvh(motion), output)


def _blend(options: Namespace, source: Path, output: Path) -> None:
    import bpy

    from . import session

    if options.every or options.keys or options.gap:
        raise FootfallError("--every, --keys and --gap are for BVH input. A .blend has keys of its own.")
    opened = session.open_rig(source, options.rig)
    given = {name: getattr(options, name) for name in ("frame_start", "frame_end", "engine", "style", "seed", "life")}
    given["library"] = options.library and str(options.library.resolve())
    session.call(bpy.ops.footfall.inbetween, **{name: value for name, value in given.items() if value is not None})
    session.save(opened, output)


def _bvh(options: Namespace, source: Path) -> bvh.Bvh:
    motion = bvh.read(source)
    if options.gap:
        motion, frames = bvh_inbetween.spaced_out(motion, options.gap)
    else:
        last = len(motion.clip) - 1
        frames = np.unique(options.keys or [*range(0, last, options.every or EVERY), last])
    if frames[0] < 0 or frames[-1] >= len(motion.clip):
        raise FootfallError(f"{source.name} has frames 0 to {len(motion.clip) - 1}. Choose --keys among those.")
    start = frames[0] if options.frame_start is None else options.frame_start
    end = frames[-1] if options.frame_end is None else options.frame_end
    if not 0 <= start <= end < len(motion.clip):
        raise FootfallError(
            f"Frames {start} to {end} are not a range within 0 to {len(motion.clip) - 1}. Choose others."
        )
    frames = np.unique([start, *frames[(frames > start) & (frames < end)], end] if start < end else [start])
    return bvh_inbetween.inbetween(
        motion,
        frames,
        options.style or "NEUTRAL",
        Request(
            0,
            None,
            seed=options.seed or 0,
            engine=options.engine or "AUTO",
            library=options.library,
            dials={"life": DIALS["life"].default if options.life is None else options.life},
        ),
    )
