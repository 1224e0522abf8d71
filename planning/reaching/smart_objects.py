"""What a character does with a smart object: the shipped behaviours, and the file that holds an animator's own."""

import json
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...motion.constraints import LIMBS
from ...motion.errors import FootfallError

VERSION = 1
MAX_BYTES = 1_000_000
MAX_CONTACTS = 200
SOCKETS = ("TOP", "FACE", "SEAT", "RIDGE")
APPROACHES = ("FIXED", "EITHER", "ANY", "FREE")
LARGEST = 10_000  # of any number in a file

Rule = tuple[str, Callable[[Any], bool]]  # what a field must be, in words and as a test


@dataclass(frozen=True)
class Contact:
    """In seconds and standard metres, from a socket at which the character faces -Y."""

    part: str
    start: float
    end: float
    place: tuple[float, ...]
    tolerance: float = 0.0
    planted: bool = False  # a foot that stands on the ground below its place
    rotation: tuple[float, ...] | None = None  # from the T-pose


@dataclass(frozen=True)
class SmartObject:
    name: str
    socket: str  # where on a mesh it goes
    approach: str
    contacts: tuple[Contact, ...]


# Those that are planned for the mesh and the body at hand, with no fixed contacts: a label, and seconds in place.
HANDLINGS = {
    "PICK_UP": ("Pick Up", 0.25),
    "PUT_DOWN": ("Put Down", 0.3),
    "OPEN": ("Open", 0.6),
    "HAND_OVER": ("Hand Over", 0.5),
    "SHAKE_HANDS": ("Shake Hands", 1.4),
}
REACH_TOP = Contact("HAND_R", 0, 0.25, (0, 0.06, 0.07))  # what a saved Pick Up has for its contact
PALM_FORWARD = (0.5, -0.5, 0.5, 0.5)  # a right hand, with its fingers up
SHIPPED = {
    "PRESS": SmartObject(
        "Press", "FACE", "FIXED", (Contact("HAND_R", 0, 0.3, (0, 0.025, -0.08), rotation=PALM_FORWARD),)
    ),
    "SIT": SmartObject(
        "Sit",
        "SEAT",
        "FIXED",
        (
            Contact("HIPS", 0, 2, (0, 0.02, 0.11)),
            Contact("FOOT_L", 0, 2, (0.12, -0.36, -0.35), planted=True),
            Contact("FOOT_R", 0, 2, (-0.12, -0.36, -0.35), planted=True),
        ),
    ),
    "STEP_OVER": SmartObject(
        "Step Over",
        "RIDGE",
        "EITHER",
        (
            Contact("FOOT_R", -0.65, 0.1, (-0.1, 0.38, -0.2), planted=True),
            Contact("FOOT_L", -0.65, -0.65, (0.1, 0.3, 0.13)),
            Contact("FOOT_L", -0.3, -0.3, (0.1, -0.16, 0.17)),
            Contact("FOOT_L", 0.1, 0.85, (0.1, -0.24, -0.2), planted=True),
            Contact("FOOT_R", 0.5, 0.5, (-0.12, 0.26, 0.24)),
            Contact("FOOT_R", 0.85, 0.85, (-0.12, -0.2, 0.17)),
        ),
    ),
}


def save(behaviour: SmartObject, path: Path) -> None:
    try:
        path.write_text(json.dumps({"version": VERSION, **asdict(behaviour)}, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise FootfallError(f"{path} cannot be written ({error.strerror}). Choose another place.") from error


def load(path: Path) -> SmartObject:
    """Read a smart object's file. A refusal names the field that is wrong."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FootfallError(
                f"{path.name} is over {MAX_BYTES // 10**6} MB, so it is not a smart object. Choose one."
            )
        stored = json.loads(path.read_bytes())
        if isinstance(stored, dict) and _is_number(stored.get("version")) and stored["version"] > VERSION:
            raise FootfallError(f"{path.name} is from a newer Footfall. Update Footfall.")
        _check_fields(stored, _FIELDS, required=_FIELDS, owner="it")
        if len(stored["contacts"]) > MAX_CONTACTS:
            raise FootfallError(f"{path.name} has over {MAX_CONTACTS} contacts. Split it into several smart objects.")
        contacts = tuple(_contact(each, f"contact {number}") for number, each in enumerate(stored["contacts"], 1))
    except OSError as error:
        raise FootfallError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise FootfallError(
            f"{path.name} is not a smart object, or is damaged: {error}. Correct that, or save it again from the "
            "Proxies panel."
        ) from error
    return SmartObject(str(stored["name"]), stored["socket"], stored["approach"], contacts)


def _contact(stored: Any, owner: str) -> Contact:
    _check_fields(stored, _CONTACT_FIELDS, required=("part", "start", "end", "place"), owner=owner)
    if unknown := sorted(stored.keys() - _CONTACT_FIELDS.keys()):
        raise ValueError(f"{owner} has the field {_shown(unknown[0])}, which is none of {', '.join(_CONTACT_FIELDS)}")
    if stored["end"] < stored["start"]:
        raise ValueError(f'{owner} has "end" before "start"')
    return Contact(**stored)


def _check_fields(stored: Any, rules: dict[str, Rule], required: Iterable[str], owner: str) -> None:
    """Raise a ValueError about the first field that is missing or breaks its rule."""
    if not isinstance(stored, dict):
        raise ValueError(f"{owner} must be a JSON object, in braces")
    if missing := [name for name in required if name not in stored]:
        raise ValueError(f'{owner} has no "{missing[0]}"')
    for name, (wanted, is_right) in rules.items():
        if name in stored and not is_right(stored[name]):
            raise ValueError(f'{owner} has {_shown(stored[name])} for "{name}", which must be {wanted}')


def _shown(value: Any) -> str:
    return json.dumps(value)[:60]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < LARGEST


def _are_numbers(value: Any, count: int) -> bool:
    return isinstance(value, list) and len(value) == count and all(map(_is_number, value))


def _one_of(*choices: str) -> Rule:
    return f"one of {', '.join(choices)}", lambda value: value in choices


_SECONDS: Rule = (f"a number of seconds, under {LARGEST:,}", _is_number)
_FIELDS: dict[str, Rule] = {
    "version": ("a number", _is_number),
    "name": ("some text", lambda value: value is not None and bool(re.fullmatch(r"[^\ud800-\udfff]+", str(value)))),
    "socket": _one_of(*SOCKETS),
    "approach": _one_of(*APPROACHES),
    "contacts": ("a list of one or more contacts", lambda value: isinstance(value, list) and len(value) > 0),
}
_CONTACT_FIELDS: dict[str, Rule] = {
    "part": _one_of(*LIMBS, "HIPS", "HEAD"),
    "start": _SECONDS,
    "end": _SECONDS,
    "place": (f"three numbers, under {LARGEST:,}", lambda value: _are_numbers(value, 3)),
    "tolerance": ("a number of metres, from 0", lambda value: _is_number(value) and value >= 0),
    "planted": ("true or false", lambda value: isinstance(value, bool)),
    "rotation": (
        "a wxyz quaternion, or null",
        lambda value: value is None or (_are_numbers(value, 4) and math.hypot(*value) > 0.5),
    ),
}
