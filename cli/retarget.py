"""`footfall retarget`."""

import sys
from argparse import Namespace
from collections import Counter

import bpy

from ..motion.errors import FootfallError
from ..scene import analysis, sources
from . import session


def run(options: Namespace) -> int:
    clips = [options.clips]
    if options.clips.is_dir():
        clips = sorted(path for path in options.clips.iterdir() if path.suffix.lower() in sources.SUFFIXES)
    if not clips:
        raise FootfallError(f"{options.clips} holds no BVH, FBX or glTF file.")
    rig = session.open_rig(options.target, options.rig)
    analysis.analyse(rig)  # a rig that cannot be mapped is one error, not one for each clip
    stems, failures = Counter(clip.stem for clip in clips), []
    for clip in clips:
        output = options.out / f"{clip.stem if stems[clip.stem] == 1 else clip.name}.{options.format}"
        try:
            if output.resolve() in (clip.resolve(), options.target.resolve()):
                raise FootfallError("Its output would overwrite an input. Choose another --out.")
            session.call(bpy.ops.footfall.retarget, filepath=str(clip.resolve()))
            bpy.context.scene.frame_end = round(rig.animation_data.action.frame_range[1])
            session.save(rig, output)
            session.call(bpy.ops.footfall.clear)
            print(f"Wrote {output}")
        except FootfallError as error:
            failures.append(f"  {clip.name}: {error}")
    if failures:
        print(f"{len(failures)} of {len(clips)} clips failed:", *failures, sep="\n", file=sys.stderr)
    return 1 if failures else 0
