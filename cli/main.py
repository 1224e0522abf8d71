"""Parse the command line and run one subcommand. Each imports only what it needs: training needs no bpy."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..inference.registry import ENGINES
from ..inference.runtime.devices import DEVICES
from ..motion.dials import DIALS
from ..motion.request import STYLES
from .errors import describe

LARGEST_INTEGER, LAST_FRAME = 2**31 - 1, 1_048_574  # in Blender
STAGES = ("prepare", "fit", "export")
BENCHMARKS = (
    "captured life posing rooms handmade rigs production paths styles proxies animals gaits ragdoll robots games "
    "physics workflow floor networks int8 speed scale training corpus"
).split()


def _positive(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < float("inf"):
            return float(text)
    raise argparse.ArgumentTypeError("must be a number above zero")


def _integer(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        with suppress(ValueError):
            if least <= int(text) <= most:
                return int(text)
        raise argparse.ArgumentTypeError(f"must be a whole number from {least:,} to {most:,}")

    return parse


_count, _seed, _frame = _integer(1, LARGEST_INTEGER), _integer(0, LARGEST_INTEGER), _integer(-LAST_FRAME, LAST_FRAME)


def _life(text: str) -> float:
    with suppress(ValueError):
        if DIALS["life"].least <= float(text) <= DIALS["life"].most:
            return float(text)
    raise argparse.ArgumentTypeError("must be a number from 0 to 2")


def _part(text: str) -> tuple[int, int]:
    number, _, count = text.partition("/")
    with suppress(ValueError):
        if 1 <= int(number) <= int(count):
            return int(number), int(count)
    raise argparse.ArgumentTypeError("must be like 2/8, counted from 1")


def _folder(text: str) -> Path:
    if not os.path.isdir(text):
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def _file(text: str) -> Path:
    if not os.path.isfile(text):
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="footfall", description="Generated motion for character rigs.")
    commands = parser.add_subparsers(dest="command", required=True)

    demo = commands.add_parser("demo", help="make a mannequin, in-between a few poses, and render before and after")
    demo.add_argument("--out", type=Path, default=Path("demo"), metavar="DIR")

    inbetween = commands.add_parser("inbetween", help="in-between the keys of a .blend, or some frames of a BVH")
    inbetween.add_argument("input", type=Path, help="a .blend, a .bvh, or a folder of them")
    inbetween.add_argument("output", type=Path, nargs="?", help="a .blend or a .bvh, or a folder for a folder")
    inbetween.add_argument("--out", "-o", type=Path, help="the same as output")
    inbetween.add_argument("--rig", help="the armature's name, if the .blend has several")
    poses = inbetween.add_mutually_exclusive_group()
    poses.add_argument(
        "--every", type=_count, metavar="N", help="BVH: keep every Nth frame as a key pose (default: 15)"
    )
    poses.add_argument("--keys", type=_frame, nargs="+", metavar="FRAME", help="BVH: keep these frames, counted from 0")
    poses.add_argument(
        "--gap", type=_count, metavar="N", help="BVH: every frame is a key pose; put them N frames apart"
    )
    inbetween.add_argument("--frame-start", type=_frame)
    inbetween.add_argument("--frame-end", type=_frame)
    inbetween.add_argument("--engine", type=str.upper, choices=["AUTO", *ENGINES])
    inbetween.add_argument("--style", type=str.upper, choices=STYLES)
    inbetween.add_argument("--library", type=Path, metavar="PACK")
    inbetween.add_argument("--seed", type=_seed)
    inbetween.add_argument("--life", type=_life, help="0 is calm, 1 is a performer's (default) and 2 is broad")

    retarget = commands.add_parser("retarget", help="put a clip, or every clip in a folder, on a rig")
    retarget.add_argument("clips", type=Path, help="a BVH, FBX or glTF file, or a folder of them")
    retarget.add_argument("target", type=Path, help="a .blend, FBX, glTF or BVH file with the rig, or a URDF or MJCF")
    retarget.add_argument("--out", "-o", type=Path, required=True, metavar="DIR", help="gets one file for each clip")
    retarget.add_argument("--rig", help="the armature's name, if the target has several")
    retarget.add_argument("--format", choices=["blend", "bvh", "csv"], help="(default: blend, or csv for a robot)")
    retarget.add_argument("--takes", metavar="PATTERN", help="such as 'Walk*' (default: every take of a file)")
    retarget.add_argument("--origin", type=str.upper, choices=["AUTO", "SOURCE", "START"])
    retarget.add_argument("--root-motion", type=str.upper, choices=["HIPS", "ROOT", "IN_PLACE"])
    retarget.add_argument("--mirror", action="store_true", help="exchange left and right")

    for batch in (inbetween, retarget):
        batch.add_argument(
            "--part", type=_part, default=(1, 1), metavar="I/N", help="do the Ith of N shares of a folder"
        )
        batch.add_argument("--force", action="store_true", help="make outputs again even if they are finished")
    inbetween.add_argument("--device", type=str.upper, choices=DEVICES, default="CPU")

    bench = commands.add_parser("bench", help="print the measures beside Bezier interpolation and real capture")
    bench.add_argument("--data", type=_folder, help="a folder of capture, as for train")
    bench.add_argument("--split", choices=["test", "validation"], default="test")
    bench.add_argument("--takes", type=_count, default=12, help="the most takes of each kind (default: 12)")
    bench.add_argument("--library", type=_folder, metavar="PACK", help="a pack to measure in place of the shipped one")
    bench.add_argument(
        "--character", type=_file, metavar="FILE", help="a skinned FBX or glTF rig to time the operators on"
    )
    bench.add_argument("--rigs", type=_folder, metavar="DIR", help="FBX and glTF characters to retarget onto")
    bench.add_argument("--robot", type=_file, metavar="FILE", help="a URDF or MJCF file to animate")
    bench.add_argument("--clips", type=_file, metavar="FILE", help="an FBX or glTF file of many takes, to retarget")
    bench.add_argument("--walk", type=_file, metavar="BVH", help="the captured walk to put on them")
    bench.add_argument(
        "--plot",
        type=Path,
        metavar="PNG",
        help="where to draw joint speeds, an animal's footfalls, or trained packs' walks",
    )
    bench.add_argument(
        "--only",
        nargs="+",
        choices=BENCHMARKS,
    )
    bench.add_argument("--engines", nargs="+", type=str.upper, choices=list(ENGINES), default=list(ENGINES))

    train = commands.add_parser("train", help="train a model pack on a folder of BVH, FBX or glTF clips")
    train.add_argument(
        "engine",
        choices="direct bricks life poser learned_matching mann mann_animal pfnn ragdoll styles".split(),
    )
    train.add_argument("folder", type=Path)
    train.add_argument("--out", type=Path, required=True, help="the pack to write")
    train.add_argument("--minutes", type=_positive, default=60.0, help="training time (default: 60)")
    train.add_argument("--steps", type=_count, help="train for this many steps instead, which is repeatable")
    train.add_argument("--batches", type=_count, help="batches to a step (default: one for each process)")
    train.add_argument("--seed", type=_seed, default=0)
    train.add_argument("--rate", type=_positive, help="learning rate (default: 0.0015 from scratch, and less to go on)")
    start = train.add_mutually_exclusive_group()
    start.add_argument(
        "--start-from", type=Path, metavar="PACK", help="the pack to go on from (default: the shipped one)"
    )
    start.add_argument("--scratch", action="store_true", help="start from random weights")
    train.add_argument(
        "--small", action="store_true", help="with --scratch: a smaller network, which is quicker to train"
    )
    train.add_argument("--work", type=Path, help="where the corpus and checkpoints go (default: OUT.work)")
    train.add_argument("--only", choices=STAGES, help="run one stage")
    return parser


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = _parser().parse_args(arguments)
    try:
        return importlib.import_module(f".{options.command}", __package__).run(options) or 0
    except Exception as error:
        print(f"footfall: {describe(error)}", file=sys.stderr)
        return 1


def run() -> None:
    """The console script. It skips Python's own shutdown, in which bpy 4.5 can hang."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe's code page may lack the letters of a file's name
    try:
        status = main()
    except KeyboardInterrupt:
        status = 130
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # the reader of a pipe may have gone
            stream.flush()
    os._exit(status)
