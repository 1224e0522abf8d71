"""The table of engines. It imports none of them, so that the menu can be made from it while the add-on is enabled."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Engine:
    number: int  # what a .blend stores, so it must never be reused; 0 is AUTO
    module: str  # in this package, with a function `generate(request, source, progress)` that gives a Clip
    pack: str | None  # its folder among the shipped models; None if it takes a Database
    honours: set[str]  # of "keys", "path", "steps" and "ground"
    label: str
    description: str


# Best in the benchmark first: AUTO takes the first that can do the work.
ENGINES = {
    "DIRECT": Engine(
        1,
        "direct.engine",
        "direct",
        {"keys", "path", "steps", "ground"},
        "Direct",
        "Plan the steps, then fill in the body",
    ),
    "BRICKS": Engine(
        5,
        "bricks.engine",
        "bricks",
        {"keys", "path", "ground"},
        "Motion Bricks",
        "Build the motion from short pieces. Each seed is another take",
    ),
    "PFNN": Engine(
        4, "pfnn", "pfnn", {"path", "ground"}, "Steady Gait (PFNN)", "Keep a gait's beat, and see the ground"
    ),
    "LEARNED_MATCHING": Engine(
        3,
        "matching.learned",
        "learned_matching",
        {"path"},
        "Learned Motion Matching",
        "As Motion Matching, with no library of clips",
    ),
    "MATCHING": Engine(2, "matching.search", None, {"path"}, "Motion Matching", "Search a library of clips"),
    "MANN": Engine(
        6, "mann.engine", "mann", {"path"}, "Mixed Gaits (MANN)", "Flow from gait to gait, on two legs or four"
    ),
}
FOR_ANIMALS = {"MANN": replace(ENGINES["MANN"], module="mann.quadruped", pack="mann_animal", honours={"keys", "path"})}
