"""The table of engines."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..motion.errors import FootfallError
from ..motion.request import Progress, Request
from ..motion.skeleton import Clip
from .direct import engine as direct
from .packs import SHIPPED


@dataclass(frozen=True)
class Engine:
    label: str
    description: str
    pack: str  # its folder among the shipped models
    honours: frozenset[str]  # the parts of a Request that it follows
    generate: Callable[[Request, Path, Progress], Clip]


# Best first: AUTO takes the first that honours the request.
ENGINES = {
    "DIRECT": Engine(
        "Direct", "Plan the steps, then fill in the body", "direct", frozenset({"keys", "style"}), direct.generate
    ),
}


def generate(request: Request, name: str, library: Path | None, progress: Progress) -> Clip:
    needs = {"keys"} | ({"style"} if request.style != "NEUTRAL" else set())
    able = [key for key, engine in ENGINES.items() if needs <= engine.honours]
    if name not in ("AUTO", *able):
        raise FootfallError(f"The {name} engine cannot do this. Choose AUTO or {' or '.join(able)}.")
    engine = ENGINES[able[0] if name == "AUTO" else name]
    return engine.generate(request, library or SHIPPED / engine.pack, progress)
