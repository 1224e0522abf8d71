"""`footfall bench`."""

from argparse import Namespace

from ..benchmarks import captured, handmade, paths, scale, speed
from . import session


def run(options: Namespace) -> None:
    library = str(options.library.resolve()) if options.library else ""
    wanted = options.only or ["captured", "handmade", "paths", "speed", "scale"]
    if "captured" in wanted and options.data:
        session.start()
        captured.report(options.data, options.split, options.takes, library)
    elif "captured" in wanted:
        print("Give --data, a folder of capture, to compare with real motion.")
    if "handmade" in wanted:
        session.start()
        handmade.report(library)
    if "paths" in wanted:
        session.start()
        paths.report(options.engines)
    if "speed" in wanted:
        session.start()
        speed.report(options.character, library)
    if "scale" in wanted:
        session.start()
        scale.report(options.data)
