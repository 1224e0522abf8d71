"""`footfall inbetween`."""

from argparse import Namespace

import numpy as np

from ..motion import bvh
from ..motion.errors import FootfallError
from ..pipeline import Options
from . import bvh_inbetween
from .files import replacing, require_suffix

EVERY = 15


def run(options: Namespace) -> None:
    output = options.output or options.out
    if output is None:
        raise FootfallError("Name the file to write, a .blend or a .bvh.")
    require_suffix(output, ".blend", ".bvh")
    if require_suffix(options.input, ".blend", ".bvh") == ".blend":
        _blend(options)
    elif output.suffix.lower() == ".bvh":
        with replacing(output) as draft:
            bvh.write(_bvh(options), draft)
    else:
        from . import session

        motion = _bvh(options)
        session.start()
        session.import_bvh(motion)
        session.save(session.active(), output)
    print(f"Wrote {output}")


def _blend(options: Namespace) -> None:
    import bpy

    from . import session

    if options.every or options.keys or options.gap:
        raise FootfallError("--every, --keys and --gap are for BVH input. A .blend has keys of its own.")
    rig = session.open_rig(options.input, options.rig)
    given = {name: getattr(options, name) for name in ("frame_start", "frame_end", "engine", "style", "seed")}
    given["library"] = options.library and str(options.library.resolve())
    session.call(bpy.ops.footfall.inbetween, **{name: value for name, value in given.items() if value is not None})
    session.save(rig, options.output or options.out)


def _bvh(options: Namespace) -> bvh.Bvh:
    motion = bvh.read(options.input)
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
