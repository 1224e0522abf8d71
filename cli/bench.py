"""`footfall bench`."""

from argparse import Namespace

from ..benchmarks import games, paths, physics, posed_shots, proxies, ragdoll, rooms, training, workflow
from ..benchmarks.capture import captured, life, posing, styles
from ..benchmarks.characters import animals, gait_plot, production, rigs, robots
from ..benchmarks.timing import floor, networks, quantised, scale, speed
from . import session


def run(options: Namespace) -> None:
    library = str(options.library.resolve()) if options.library else ""
    # Each part, and the arguments that it cannot do without.
    parts = {
        "captured": (
            lambda: captured.report(options.data, options.split, options.takes, library, options.engines),
            ["data"],
        ),
        "life": (
            lambda: life.report(options.data, options.split, options.takes, library, options.only and options.plot),
            ["data"],
        ),
        "posing": (lambda: posing.report(options.data, options.split, options.takes), []),
        "rooms": (lambda: rooms.report(options.character), []),
        "handmade": (lambda: posed_shots.report(library), []),
        "rigs": (lambda: rigs.report(options.rigs, options.walk), ["rigs", "walk"]),
        "production": (lambda: production.report(options.rigs), ["rigs"]),
        "paths": (lambda: paths.report(options.engines), []),
        "styles": (lambda: styles.report(options.data), ["data"]),
        "proxies": (proxies.report, []),
        "animals": (lambda: animals.report(options.rigs, options.data), []),
        "gaits": (lambda: gait_plot.report(options.data, options.plot), ["data", "plot"]),
        "workflow": (workflow.report, []),
        "games": (lambda: games.report(options.clips), []),
        "floor": (floor.report, []),
        "networks": (networks.report, []),
        "int8": (quantised.report, []),
        "speed": (lambda: speed.report(options.character, library), []),
        "ragdoll": (lambda: ragdoll.report(options.data), []),
        "physics": (lambda: physics.report(options.data, options.takes), []),
        "robots": (lambda: robots.report(options.robot, options.walk), ["robot"]),
        "scale": (lambda: scale.report(options.data), []),
        # These take a quarter of an hour each, so they must be asked for.
        "training": (lambda: training.report(options.data, options.plot), ["data", "only"]),
        "corpus": (lambda: training.report_costs(options.data), ["data", "only"]),
    }
    for name in options.only or parts:
        report, needs = parts[name]
        if lacking := [f"--{each}" for each in needs if getattr(options, each) is None]:
            print(f"The {name} benchmark is left out. It needs {' and '.join(lacking)}.")
        else:
            session.start()
            report()
