"""The card that says where a pack's weights came from."""

from collections import Counter
from pathlib import Path
from typing import Any

from ..data.corpus import Sample

CMU = (
    "Carnegie Mellon University Graphics Lab; free for research and commercial use. The data used in this project was "
    "obtained from mocap.cs.cmu.edu. The database was created with funding from NSF EIA-0196217"
)
ACCAD = "Open Motion Project by ACCAD, The Ohio State University; CC BY 3.0"
CREDITS = {
    "cmu": f"{CMU}. Retargeted by Bruce Hahne, and exported by Ward Dewaele",
    "cmu_original": "As cmu, on the performers' own skeletons",
    "cmu_original_3": "As cmu_original",
    "rocketbox": "Microsoft Rocketbox animations; MIT. That the licence covers the animations is second-hand evidence",
    "keyframed": "Quaternius, Mesh2Motion (Scott Petrovic and contributors) and Kay Lousberg (KayKit); CC0",
    "accad": ACCAD,
    "accad_female1": ACCAD,
    "o3de": "Contributors to the Open 3D Engine Project; Apache 2.0 or MIT",
    "quadruped": (
        "Lei Han, Qingxu Zhu, Jiapeng Sheng and others, Tencent Robotics X; CC BY 4.0, as published at doi "
        "10.6084/m9.figshare.24968946. Cut down, and put on another skeleton"
    ),
    "100style": "The 100STYLE Dataset, by Ian Mason, Sebastian Starke and Taku Komura; CC BY 4.0",
}
EVIDENCE = (
    "The public sets came from mirrors. The evidence for CMU's and ACCAD's terms is second-hand, as is the identity of "
    "the 100STYLE takes. O3DE's licence is its repository's, and does not name the motion files. "
    "The style tags are model-labelled, by take."
)
DOG_DOUBT = (
    "**The dog's licence is in doubt.** The evidence that the published record is CC BY 4.0 is second-hand. "
    "These copies "
    "came from the makers' GitHub repository, whose licence file is MIT but whose README limits its data to research. "
    "Commercial use rests on the published record, so check it first. No other model uses this data: deleting this "
    "folder removes all that was learned from it."
)


def scores(best: dict[str, Any]) -> list[str]:
    """A table, with the scores of the weights that training went on from, where it has them."""
    before = best.get("before", {})
    rows = [
        f"| {name} | {value:.3f} |" + (f" {before[name]:.3f} |" if name in before else "")
        for name, value in best["scores"].items()
        if name != "score"
    ]
    return ["| Score | Value |" + " Before |" * bool(before), "|---|---|" + "---|" * bool(before), *rows]


def read(pack: Path) -> str:
    path = pack / "card.md"
    return path.read_text("utf-8", "replace") if path.is_file() else f"The pack {pack.name}, which had no card."


def write(
    engine: str, samples: list[Sample], used: str, best: dict[str, Any], command: str, earlier: str | None
) -> str:
    """`earlier` is the card of the pack that training went on from."""
    minutes: Counter[tuple[str, str]] = Counter()
    for sample in samples:
        minutes[sample.name.partition("/")[0], sample.split] += len(sample.clip) / 1800  # type: ignore[assignment]
    sets = sorted({name for name, _ in minutes})
    run = best["run"]
    lines = [
        f"# {engine.upper()} model pack",
        "",
        f"Made by `{command}`.",
        f"The weights kept are from step {run['steps']}, after {run['minutes']} minutes on {run['device']}"
        + (f" ({run['processor_minutes']} minutes of processor time)." if "processor_minutes" in run else "."),
        "",
        "## Data",
        "",
        used,
        "",
        "The corpus, in minutes before mirroring. Validation and test takes are never trained on.",
        "",
        "| Set | Train | Validation | Test | Credit and licence |",
        "|---|---|---|---|---|",
        *(
            f"| {name} | "
            + " | ".join(f"{minutes[name, split]:.1f}" for split in ("train", "validation", "test"))
            + f" | {CREDITS.get(name, 'Supplied by whoever trained this pack')} |"
            for name in sets
        ),
        *(["", DOG_DOUBT if "quadruped" in sets else EVIDENCE] if set(sets) & set(CREDITS) else []),
        "",
        "## Scores",
        "",
        "Of the raw networks. `footfall bench` measures the baked rig.",
        "",
        *scores(best),
    ]
    if earlier:
        lines += ["", "## Went on from", "", *(f"> {line}".rstrip() for line in earlier.splitlines())]
    return "\n".join(lines) + "\n"
