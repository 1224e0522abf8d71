"""What a character does with a smart object: the shipped behaviours, and the file that holds an animator's own."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

from ..motion.constraints import LIMBS
from ..motion.errors import FootfallError

VERSION = 1
MAX_BYTES = 1_000_000
MAX_CONTACTS = 200
SOCKETS = ("TOP", "FACE", "SEAT", "RIDGE")
APPROACHES = ("FIXED", "EITHER", "ANY", "FREE")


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


PALM_FORWARD = (0.5, -0.5, 0.5, 0.5)  # a right hand, with its fingers up
SHIPPED = {
    "PICK_UP": SmartObject("Pick Up", "TOP", "ANY", (Contact("HAND_R", 0, 0.25, (0, 0.06, 0.07)),)),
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
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FootfallError(
                f"{path.name} is over {MAX_BYTES // 10**6} MB, so it is not a smart object. Choose one."
            )
        stored = json.loads(path.read_bytes())
        if stored["version"] > VERSION:
            raise FootfallError(f"{path.name} is from a newer Footfall. Update Footfall.")
        found = SmartObject(
            str(stored["name"]),
            stored["socket"],
            stored["approach"],
            tuple(Contact(**each) for each in stored["contacts"]),
        )
        sound = (
            found.name.encode()
            and found.socket in SOCKETS
            and found.approach in APPROACHES
            and all(map(_is_sound, found.contacts))
        )
    except OSError as error:
        raise FootfallError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        sound = False
    if not (sound and found.contacts):
        raise FootfallError(f"{path.name} is not a smart object, or is damaged. Save it again from the Proxies panel.")
    if len(found.contacts) > MAX_CONTACTS:
        raise FootfallError(f"{path.name} has over {MAX_CONTACTS} contacts. Split it into several smart objects.")
    return found


def _is_sound(contact: Contact) -> bool:
    numbers = (contact.start, contact.end, contact.tolerance, *contact.place, *(contact.rotation or ()))
    return (
        contact.part in (*LIMBS, "HIPS", "HEAD")
        and isinstance(contact.planted, bool)
        and len(contact.place) == 3
        and (contact.rotation is None or len(contact.rotation) == 4 and math.hypot(*contact.rotation) > 0.5)
        and all(abs(each) < 1e4 for each in numbers)
        and contact.end >= contact.start
        and contact.tolerance >= 0
    )
