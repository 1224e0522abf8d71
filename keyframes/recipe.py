"""Everything that a bake was asked for, as plain values, so that its record can make it again."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..retarget.controls.parts import FINGERS, PARTS

ALL_PARTS = tuple(sorted({*PARTS, FINGERS}))


@dataclass(frozen=True)
class OutputSettings:
    """How motion is put on the rig."""

    output: str = "KEYS"
    parts: tuple[str, ...] = ALL_PARTS
    key_tolerance: float = 0.0  # metres
    step: int = 1  # frames that each pose is held for
    root_motion: str = "HIPS"
    loop: bool = False
    root_turn: bool = True  # root motion takes the body's turns
    root_height: bool = True  # and its climb

    @property
    def is_whole(self) -> bool:
        """Whether it has the whole body, with or without the fingers."""
        return PARTS.issubset(self.parts)

    @property
    def can_be_spliced(self) -> bool:
        """Whether a stretch can be made again from the keys on either side of it."""
        return (self.output, self.step, self.root_motion, self.loop) == ("KEYS", 1, "HIPS", False)


@dataclass(frozen=True)
class Recipe:
    """Objects and actions are given by name. Each job takes the fields that mean something to it."""

    start: float | None = None  # None is as far as the keys go
    end: float | None = None
    delivery: OutputSettings = OutputSettings()
    ground: str = ""
    ground_is_collection: bool = False
    engine: str = "AUTO"
    style: str = "NEUTRAL"
    style_action: str = ""
    library: str = ""
    seed: int = 0
    lead: str = "AUTO"
    curve: str = ""
    facing: str = "FORWARD"
    look_at: str = ""
    standing_ends: bool = True
    keyed_styles: bool = True  # those on the path win over `style`
    avoid: bool = True  # keep the skin out of itself, the ground and the set
    obstacles: str = ""  # a collection; with none, the set is every visible mesh that keeps still
    actions: str | None = None  # for MATCHING: use the file's actions whose names contain this
    name: str = ""  # of the new action, if the output is one
    second_style: str = "NEUTRAL"
    dials: dict[str, float] = field(default_factory=dict)  # by name in DIALS
    keyed_dials: tuple[str, ...] = ()  # those for which the scene's keys, if it has any, win over `dials`

    @property
    def span(self) -> tuple[float, float]:
        return -math.inf if self.start is None else self.start, math.inf if self.end is None else self.end

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Recipe":
        delivery = OutputSettings(**stored["delivery"])
        delivery, keyed = replace(delivery, parts=tuple(delivery.parts)), tuple(stored.get("keyed_dials", ()))
        return replace(cls(**stored), delivery=delivery, keyed_dials=keyed)
