"""Parse the command line and run one subcommand. Each imports only what it needs: training needs no bpy."""

import argparse
import importlib
import os
import sys
import traceback
from pathlib import Path

from ..motion.errors import FootfallError

STAGES = ("prepare", "fit", "export")


def _positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("must be a number above zero")
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="footfall", description="Generated motion for character rigs.")
    commands = parser.add_subparsers(dest="command", required=True)

    train = commands.add_parser("train", help="train a model pack on a folder of BVH clips")
    train.add_argument("engine", choices=["direct"])
    train.add_argument("folder", type=Path)
    train.add_argument("--out", type=Path, required=True, help="the pack to write")
    train.add_argument("--minutes", type=_positive, default=60.0, help="training time (default: 60)")
    train.add_argument("--seed", type=int, default=0)
    train.add_argument("--rate", type=_positive, help="learning rate (default: 0.0015 from scratch, else 0.0003)")
    start = train.add_mutually_exclusive_group()
    start.add_argument(
        "--start-from", type=Path, metavar="PACK", help="the pack to go on from (default: the shipped one)"
    )
    start.add_argument("--scratch", action="store_true", help="start from random weights")
    train.add_argument("--work", type=Path, help="where the corpus and checkpoints go (default: OUT.work)")
    train.add_argument("--only", choices=STAGES, help="run one stage")
    return parser


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = _parser().parse_args(arguments)
    try:
        return importlib.import_module(f".{options.command}", __package__).run(options) or 0
    except (FootfallError, OSError) as error:
        print(f"footfall: {error}", file=sys.stderr)
        return 1


def run() -> None:
    """The console script. It skips Python's own shutdown, in which bpy 4.5 can hang."""
    try:
        status = main()
    except KeyboardInterrupt:
        status = 130
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
