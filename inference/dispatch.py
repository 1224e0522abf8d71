"""Choose an engine, run it, and make up for the parts of a request that it does not honour."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path as FilePath

import numpy as np

from ..motion.arrays import runs, widen
from ..motion.body import Body
from ..motion.errors import FootfallError
from ..motion.request import Keys, Progress, Request, no_progress
from ..motion.skeleton import Clip
from . import slope
from .direct import engine as direct
from .life import performance, sampler
from .matching.database import Database
from .registry import ENGINES, FOR_ANIMALS, Engine
from .runtime import packs
from .styles.to_keys import styled

JOIN = 24  # frames on either side of a key pose that DIRECT makes, for an engine that cannot meet keys
JOIN_CONTEXT = 6
FRAME_BY_FRAME_LIFE = 0.5  # such an engine averages less than DIRECT, which the life model learned to make up for


def table(body: Body) -> dict[str, Engine]:
    return FOR_ANIMALS if body.is_animal else ENGINES


def choose(
    name: str, body: Body, with_path: bool, library: FilePath | None, has_clips: bool = False, has_style: bool = False
) -> str:
    """The engine to use. Under AUTO, a library decides: a model pack names its engine, and clips mean MATCHING."""
    is_pack, offered = library is not None and packs.is_pack(library), table(body)
    if library is not None and not library.is_dir():
        raise FootfallError(f"The library {library} is not a folder. Choose a model pack or a folder of clips.")
    if body.is_animal:
        _refuse_for_people(name, has_style, has_clips or (library is not None and not is_pack))
    elif has_style and name != "AUTO" and "keys" not in ENGINES[name].honours:
        raise FootfallError(f"The {name} engine has no styles. Choose AUTO, DIRECT or BRICKS, or the Neutral style.")
    if library is not None and is_pack:
        made_for = packs.manifest(library)["engine"]
        if (made_for in (each.pack for each in FOR_ANIMALS.values())) != body.is_animal:
            legs = ("four", "two") if body.is_animal else ("two", "four")
            raise FootfallError(
                f"The rig has {legs[0]} legs, and the model pack at {library} is for {legs[1]}. Choose another, "
                "or none."
            )
        name = (
            next((key for key, each in offered.items() if each.pack == made_for), str(made_for))
            if name == "AUTO" and made_for != sampler.PACK
            else name
        )
    elif name == "AUTO" and with_path and (library is not None or has_clips):
        name = "MATCHING"
    able = [key for key, engine in offered.items() if ("path" if with_path else "keys") in engine.honours]
    if name not in ("AUTO", *able):
        work = "follow a path" if with_path else "in-between a humanoid"
        raise FootfallError(f"The {name} engine cannot {work}. Choose AUTO or {' or '.join(able)}.")
    if name == "MATCHING" and is_pack:
        raise FootfallError(
            f"MATCHING searches clips, and {library} is a model pack. Choose a folder of clips, or AUTO."
        )
    return able[0] if name == "AUTO" else name


def _refuse_for_people(name: str, has_style: bool, has_clips: bool) -> None:
    wrong = {
        f"The {name} engine is": name not in ("AUTO", *FOR_ANIMALS),
        "Styles are": has_style,
        "A library of clips is": has_clips,
    }
    for what in (what for what, asked in wrong.items() if asked):
        raise FootfallError(
            f"{what} for two legs, and this rig has four. Animals use the MANN engine or AUTO, in the Neutral style, "
            "with no library or with a pack trained on an animal."
        )


def generate(
    request: Request, engine: Engine, library: FilePath | Database | None, progress: Progress, notes: list[str]
) -> Clip:
    """The engine's motion, with as much life as the request asks for. What the animator should know goes in `notes`."""
    make = import_module(f".{engine.module}", __package__).generate
    life_pack = _life_pack(request, engine, library, notes)
    if request.is_dialled("stride") and "steps" not in engine.honours and not request.has_style:
        notes.append(f"{engine.label} chooses its own steps, so Stride had no effect. Use the Automatic engine")
    own = library if isinstance(library, Database) or not sampler.is_life_pack(library) else None
    source = own or packs.SHIPPED / str(engine.pack)
    rise, asked = slope.rise_of(request), slope.levelled(request)
    level = styled(asked, notes)
    if "ground" in engine.honours:
        sloping = replace(slope.with_keys_raised(level, rise), path=request.path, walks=request.walks)
        clip = slope.raised(make(sloping, source, progress), -rise)
    else:  # its motion rides the ground's slope, and the solver finds the feet their places
        clip = make(level, source, progress)
    clip = clip if "keys" in engine.honours else _joined(clip, level)
    if engine not in FOR_ANIMALS.values():
        life = sampler.sample(clip, level, life_pack) if life_pack else None
        share = 1.0 if "keys" in engine.honours else FRAME_BY_FRAME_LIFE
        clip = performance.performed(clip, asked, None if life is None else share * life)
    return slope.raised(clip, rise)


def _life_pack(
    request: Request, engine: Engine, library: FilePath | Database | None, notes: list[str]
) -> FilePath | None:
    """The life model to sample, if any. There is none for animals, and a library's clips have a life of their own."""
    if not request.is_dialled("life") or isinstance(library, Database) or engine in FOR_ANIMALS.values():
        return None
    if (pack := sampler.pack_for(library)) is None:
        notes.append(
            f"The model pack at {library} has no life model, so the motion was made with Life 0. "
            f'Train one into its folder "{sampler.PACK}", or set Life to 0'
        )
    return pack


def _joined(clip: Clip, request: Request) -> Clip:
    """The clip with the stretches round the key poses in-betweened."""
    if request.keys is None or request.path is None:
        return clip
    keyed = np.isin(np.arange(len(clip)), request.keys.frames)
    rotations, root, contacts = clip.rotations.copy(), clip.root.copy(), np.array(clip.contacts)
    known = np.tile(~widen(keyed, JOIN)[:, None], (1, request.keys.known.shape[1]))
    for frames in (slice(*span) for span in runs(widen(keyed, JOIN + JOIN_CONTEXT))):
        own = (request.keys.frames >= frames.start) & (request.keys.frames < frames.stop)
        at = request.keys.frames[own]
        rotations[at], root[at], known[at] = (
            request.keys.poses.rotations[own],
            request.keys.poses.root[own],
            request.keys.known[own],
        )
        fixed = np.flatnonzero(known[frames].any(1))
        keys = Keys(fixed, Clip(clip.skeleton, rotations[frames], root[frames])[fixed], known[frames][fixed])
        steps = None if request.steps is None else request.steps[frames]
        part = Request(frames.stop - frames.start, keys, None, request.seed, request.path[frames], steps=steps)
        made = direct.generate(part, packs.SHIPPED / "direct", no_progress)
        rotations[frames], root[frames], contacts[frames] = made.rotations, made.root, made.contacts
    return Clip(clip.skeleton, rotations, root, contacts)
