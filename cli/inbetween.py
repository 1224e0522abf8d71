"""`footfall inbetween`."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np

from ..inference.runtime import devices
from ..motion import bvh
from ..motion.errors import FootfallError
from ..pipeline import Options
from . import batch, bvh_inbetween
from .files import replacing, require_suffix

EVERY = 15
SUFFIXES = (".blend", ".bvh")


def run(options: Namespace) -> int:
    output = options.output or options.out
    if output is None:
        raise FootfallError("Name the file to write, a .blend or a .bvh.")
    devices.choose(options.device)
    if options.input.is_dir():
        return batch.run(batch.outputs(options.input, SUFFIXES, output, None), options, partial(_one, options))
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
        session.import_bvh(motion)
        session.save(session.active(), output)


def _blend(options: Namespace, source: Path, output: Path) -> None:
    import bpy

    from . import session

    if options.every or options.keys or options.gap:
        raise FootfallError("--every, --keys and --gap are for BVH input. A .blend has keys of its own.")
    rig = session.open_rig(source, options.rig)
    given = {name: getattr(options, name) for name in ("frame_start", "frame_end", "engine", "style", "seed")}
    given["library"] = options.library and str(options.library.resolve())
    session.call(bpy.ops.footfall.inbetween, **{name: value for name, value in given.items() if value is not None})
    session.save(rig, output)


def _bvh(options: Namespace, source: Path) -> bvh.Bvh:
    motion = bvh.read(source)
    if options.gap:
        motion, frames = bvh_inbetween.spaced_out(motion, options.gap)
    else:
        last = len(motion.clip) - 1
        frames = np.unique(options.keys or [*range(0, last, options.every or EVERY), last])
    start = frames[0] if options.frame_start is None else options.frame_start
    end = frames[-1] if options.frame_end is None else options.frame_end
    frames = np.unique([start, *frames[(frames > start) & (frames < end)], end] if start < end else [start])
    return bvh_inbetween.inbetween(
        motion,
        frames,
        Options(options.engine or "AUTO", options.style or "NEUTRAL", options.library, options.seed or 0),
    )
