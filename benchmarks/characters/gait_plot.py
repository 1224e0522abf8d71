"""Plot an animal's footfalls beside the captured dog's, with the weights that MANN's gate gives its experts."""

from pathlib import Path as FilePath
from typing import Any

import numpy as np

from ... import pipeline
from ...inference.mann import engine, trajectory
from ...inference.mann import quadruped as mann_animals
from ...inference.runtime import packs
from ...motion.arrays import Array, smooth
from ...motion.path import Path, traced
from ...motion.request import Request, no_progress
from ...motion.skeleton import FPS, Clip
from ...retarget.figure import Figure
from ...retarget.transfer import ANIMAL_FIGURE
from . import animals

TAKE = "dog_quad_walkrun_006.bvh"  # from a stand, through a walk and a trot, into a gallop
ROWS = {"left hind": 0, "left fore": 2, "right hind": 1, "right fore": 3}


def rising() -> Path:
    speeds = smooth(np.repeat([0, 1.0, 1.8, 3.2, 6.5], [20, 70, 50, 60, 60]), 5.0)
    return Path(np.outer(np.cumsum(speeds) / FPS, [0, -1]), 0 * speeds, 0 * speeds)


def gate_weights(path: Path) -> Array:
    network = packs.network(packs.SHIPPED / "mann_animal", "mann_animal", "mann.onnx")
    return engine.from_rest(
        network, trajectory.describe(path, trajectory.animal_gaits(path)), mann_animals.standing(), no_progress
    )[1]


def _footfalls(axes: Any, title: str, clip: Clip, figure: Figure) -> None:
    down = animals.footfalls(clip, figure)[:, list(ROWS.values())]
    axes.imshow(
        np.kron(down.T, [[0], [1], [1], [1], [0]]), "Blues", aspect="auto", vmax=1.3, extent=(0, len(down), 3.5, -0.5)
    )
    axes.set(title=title, yticks=range(4), yticklabels=list(ROWS))
    speed = axes.twinx()
    speed.plot(traced(clip, 4.0).speeds, "tab:orange")
    speed.set(ylabel="m/s", ylim=(0, 8))


def report(data: FilePath, out: FilePath) -> None:
    from matplotlib.figure import Figure as Plot

    (dog, takes), path = animals.captured_dog(data), rising()
    top, middle, bottom = (plot := Plot((11, 6), layout="constrained")).subplots(3)
    _footfalls(top, "The captured dog", takes[TAKE][50:205], dog)
    _footfalls(middle, "MANN", pipeline.generate(ANIMAL_FIGURE, Request.along(path, engine="MANN")).clip, ANIMAL_FIGURE)
    bottom.stackplot(np.arange(len(path)), gate_weights(path).T)
    bottom.set(title="The weight of each expert", xlim=(0, len(path)), ylim=(0, 1), xlabel="frame")
    plot.savefig(out, dpi=90)
    print(f"Wrote {out}")
