"""A job reads and bakes on the main thread, and yields its heavy work to be run anywhere."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

from ..motion.request import Progress, no_progress


@dataclass(frozen=True)
class Outcome:
    message: str
    warnings: list[str] = field(default_factory=list)


Work = Callable[[Progress], Any]  # touches no Blender data
Job = Generator[Work, Any, Outcome]


def run(job: Job) -> Outcome:
    """Run a job to its end on this thread."""
    try:
        work = next(job)
        while True:
            try:
                result = work(no_progress)
            except Exception as error:
                work = job.throw(error)
            else:
                work = job.send(result)
    except StopIteration as finished:
        return finished.value
