"""Draw how a run's loss and score fell."""

import io
import json
from pathlib import Path

from matplotlib.figure import Figure

from ..loop.fit import HISTORY


def losses(work: Path) -> bytes | None:
    """A PNG with a column for each stage, if the run kept a history."""
    stages = {
        path.parent.name if path.parent != work else "": json.loads(path.read_text())
        for path in sorted(work.rglob(HISTORY))
    }
    if not stages:
        return None
    figure, stream = Figure((5 * len(stages), 4.5), layout="constrained"), io.BytesIO()
    for (name, rows), column in zip(stages.items(), figure.subplots(2, len(stages), sharex="col", squeeze=False).T):
        for axes, key, label in zip(column, ("loss", "score"), ("training loss", "score")):
            axes.plot([row["minutes"] for row in rows], [row[key] for row in rows], marker=".")
            axes.set(ylabel=label)
        column[0].set(title=name)
        column[1].set(xlabel="minutes")
    figure.savefig(stream, format="png", dpi=80)
    return stream.getvalue()
