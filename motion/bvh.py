"""Read and write Biovision hierarchy files, in the file's own axes and units."""

import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from . import quat
from .arrays import Array
from .errors import FootfallError
from .skeleton import Clip, Skeleton

MAX_BYTES = 500_000_000
MAX_JOINTS = 2_000
MAX_FRAMES = 1_000_000
MAX_POSES = 20_000_000  # frames times joints
MAX_SECONDS = 6 * 3600
MAX_VALUE = 1e12  # beyond this, squares and cubes of lengths overflow
_CHANNELS = {f"{axis}{kind}".lower(): (kind, i) for kind in ("position", "rotation") for i, axis in enumerate("XYZ")}

Line = tuple[int, str]


@dataclass(frozen=True, eq=False)
class Bvh:
    clip: Clip
    fps: float
    tips: Array  # (joints, 3): each joint's End Site, or zero
    encoding: str = "utf-8"  # to write in. A legacy code page is only a guess, but it gives names their bytes back


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] | None = None
    tip: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    channels: list[tuple[str, int]] = field(default_factory=list)


class _Malformed(Exception):
    def __init__(self, line: int, problem: str, remedy: str = "Correct it, or export the take again") -> None:
        super().__init__(f"line {line}: {problem}. {remedy}.")


class _Lines:
    """The lines that are not blank. They are decoded as they are asked for, so a header is refused at once."""

    def __init__(self, data: bytes, encoding: str) -> None:
        self._numbered = enumerate(io.TextIOWrapper(io.BytesIO(data), encoding, "replace"), 1)
        self.last = 1  # the number of the latest

    def __iter__(self) -> Iterator[Line]:
        for number, line in self._numbered:
            if stripped := line.strip().strip("\ufeff\x1a").strip():
                self.last = number
                yield number, stripped


def refuse_if_too_large(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise FootfallError(f"{name} is over {MAX_BYTES // 10**6} MB. Split it into shorter takes.")


def contents(path: Path) -> bytes:
    try:
        refuse_if_too_large(path.name, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise FootfallError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read(path: Path) -> Bvh:
    return parse(contents(path), path.name)


def stated_seconds(path: Path) -> float:
    """The length that a file's header gives, without reading its frames. Zero if it gives none."""
    try:
        with path.open("rb") as stream:
            head = stream.read(1 << 16)
        if text := from_bytes(head).best():
            count, step = _header(lines := _Lines(head, text.encoding), _hierarchy(lines))
            return count * step
    except (OSError, _Malformed):
        pass  # it is named when it is read
    return 0.0


def parse(data: bytes, name: str = "BVH") -> Bvh:
    text = from_bytes(data).best()
    if text is None:
        raise FootfallError(f"{name}, line 1: this is not a text file. Export the take as BVH again.")
    try:
        joints = _hierarchy(lines := _Lines(data, text.encoding))
        count, step = _header(lines, joints)
        values = _frames(lines, count, sum(len(joint.channels) for joint in joints))
    except _Malformed as error:
        raise FootfallError(f"{name}, {error}") from None
    encoding = "utf-8" if text.encoding.startswith(("utf", "ascii")) else text.encoding
    return Bvh(_clip(joints, values), _rate(step), np.array([joint.tip for joint in joints]), encoding)


def _numbers(number: int, text: str, count: int) -> list[float]:
    values = []
    for word in text.split():
        try:
            values.append(float(word.replace(",", ".")))
        except ValueError:
            raise _Malformed(number, f"{word[:30]!r} is not a number") from None
        if not math.isfinite(values[-1]):
            raise _Malformed(number, f"{word[:30]!r} is not a finite number")
        if abs(values[-1]) > MAX_VALUE:
            raise _Malformed(number, f"{word[:30]!r} is too large to be a length or an angle")
    if len(values) != count:
        raise _Malformed(number, f"expected {count} numbers and found {len(values)}")
    return values


def _statements(lines: _Lines) -> Iterator[tuple[int, str, str]]:
    """(line, keyword, the rest), with braces as statements of their own."""
    for number, line in lines:
        for part in re.split(r"(?:^|(?<=\s))([{}])(?=\s|$)|(\{)$", line):
            if words := (part or "").split(None, 1):
                yield number, words[0].upper(), "".join(words[1:]).strip()


def _hierarchy(lines: _Lines) -> list[_Joint]:
    statements = _statements(lines)
    number, word, _ = next(statements, (1, "", ""))
    if word != "HIERARCHY":
        raise _Malformed(number, "a BVH file starts with HIERARCHY")
    joints: list[_Joint] = []
    inside: list[int] = []  # the open blocks, as joints; -1 is an End Site
    for number, word, rest in statements:
        in_joint = bool(inside) and inside[-1] >= 0
        if (word == "ROOT" and not joints) or (word in ("JOINT", "END") and in_joint):
            if next(statements, (0, "", ""))[1] != "{":
                raise _Malformed(lines.last, "expected an opening brace")
            if word != "END":
                joints.append(_Joint(rest or f"Joint{len(joints)}", inside[-1] if inside else -1))
            inside.append(-1 if word == "END" else len(joints) - 1)
            if len(joints) > MAX_JOINTS:
                raise _Malformed(number, f"more than {MAX_JOINTS:,} joints", "Export only the body's bones")
        elif word == "OFFSET" and in_joint:
            joints[inside[-1]].offset = _numbers(number, rest, 3)
        elif word == "OFFSET" and inside:
            joints[inside[-2]].tip = _numbers(number, rest, 3)
        elif word == "CHANNELS" and in_joint and inside[-1] == len(joints) - 1:
            joints[-1].channels = _channels(number, rest)
        elif word == "}" and inside:
            closed = inside.pop()
            if closed >= 0 and joints[closed].offset is None:
                raise _Malformed(number, f"joint {joints[closed].name!r} has no OFFSET")
        elif word == "MOTION" and joints and not inside:
            return joints
        elif word == "ROOT":
            raise _Malformed(number, "a second skeleton starts here, and one file may hold only one")
        else:
            raise _Malformed(number, "a brace is not closed" if word == "MOTION" else f"unexpected {word[:30]!r}")
    raise _Malformed(lines.last, "the file is cut off before MOTION")


def _channels(number: int, text: str) -> list[tuple[str, int]]:
    count, *names = text.lower().split() or [""]
    if count != str(len(names)) or len(set(names)) != len(names) or not set(names) <= set(_CHANNELS):
        raise _Malformed(number, "CHANNELS needs a count and that many different names, such as Xposition or Zrotation")
    return [_CHANNELS[name] for name in names]


def _labelled(lines: _Lines, label: str) -> float:
    _, line = next(iter(lines), (0, ""))
    if not (match := re.fullmatch(label.replace(" ", r"\s*") + r"\s*:?(.*)", line, re.IGNORECASE)):
        raise _Malformed(lines.last, f"expected '{label}:'")
    return _numbers(lines.last, match[1], 1)[0]


def _header(lines: _Lines, joints: list[_Joint]) -> tuple[int, float]:
    """The number of frames, and the time between them."""
    count = _labelled(lines, "Frames")
    if count < 1 or count != int(count) or not any(joint.channels for joint in joints):
        raise _Malformed(lines.last, "the file holds no frames of motion")
    if count > (most := min(MAX_FRAMES, MAX_POSES // len(joints))):
        problem = f"it has {int(count):,} frames, and the limit for this skeleton is {most:,}"
        raise _Malformed(lines.last, problem, "Split it into shorter takes")
    step = _labelled(lines, "Frame Time")
    if not 1e-4 <= step <= 10:
        raise _Malformed(lines.last, f"a frame time of {step:g} seconds is not plausible")
    if count * step > MAX_SECONDS:
        raise _Malformed(
            lines.last, f"it lasts over {MAX_SECONDS // 3600} hours", "Split it, or correct its frame time"
        )
    return int(count), step


def _frames(lines: _Lines, count: int, width: int) -> Array:
    rows = list(islice(lines, count + 1))
    if len(rows) < count:
        raise _Malformed(lines.last, f"the file is cut off after {len(rows)} of its {count} frames")
    if len(rows) > count:
        found = len(rows) + sum(1 for _ in lines)
        raise _Malformed(rows[count][0], f"there are {found} frames, but the header says {count}")
    try:
        values = np.loadtxt([line.replace(",", ".") for _, line in rows], ndmin=2, comments=None)
    except ValueError:
        values = np.empty((0, 0))
    if values.shape != (count, width) or not (np.abs(values) <= MAX_VALUE).all():
        values = np.array([_numbers(number, line, width) for number, line in rows])  # slow, but it names the line
    return values


def _rate(step: float) -> float:
    """Frame times are rounded in the file: 0.033333 and 0.0333 both mean 30 frames a second."""
    whole = max(round(1 / step), 1)
    return float(whole) if abs(step - 1 / whole) < 10.0 ** -_decimals(step) * 0.7 else 1 / step


def _decimals(step: float) -> int:
    return max(len(f"{step:.8f}".rstrip("0").partition(".")[2]), 3)


def _clip(joints: list[_Joint], values: Array) -> Clip:
    rest = np.array([joint.offset for joint in joints])
    offsets = np.tile(rest, (len(values), 1, 1))
    rotations = quat.identity(len(values), len(joints))
    columns = iter(np.ascontiguousarray(values.T))
    for index, joint in enumerate(joints):
        turns = []
        for (kind, axis), column in zip(joint.channels, columns):
            if kind == "position":
                offsets[:, index, axis] = column  # a position channel replaces the offset; it does not add to it
            else:
                turns.append(quat.from_axis_angle(np.eye(3)[axis], np.radians(column)))
        if index and len(turns) < len(joint.channels) and not offsets[:, index].any():
            offsets[:, index] = rest[index]  # some programs write zeros for a joint that does not slide
        if turns:
            rotations[:, index] = reduce(quat.mul, turns)
    skeleton = Skeleton(_distinct([joint.name for joint in joints]), tuple(joint.parent for joint in joints), rest)
    slides = (
        any(kind == "position" for joint in joints[1:] for kind, _ in joint.channels)
        and not (offsets[:, 1:] == rest[1:]).all()
    )
    return Clip(skeleton, rotations, offsets[:, 0], offsets=offsets if slides else None)


def _distinct(names: list[str]) -> tuple[str, ...]:
    taken: dict[str, None] = {}
    for name in names:
        taken[f"{name}.{len(taken):03}" if name in taken else name] = None
    return tuple(taken)


def write(bvh: Bvh, path: Path) -> None:
    """Write ZYX rotations, with positions on the root, and on every joint if the clip's bones slide."""
    clip, skeleton = bvh.clip, bvh.clip.skeleton
    angles = np.degrees(quat.to_euler_curves(clip.rotations, "XYZ"))[..., ::-1]
    lines, columns = ["HIERARCHY"], []

    def offset(vector: Array) -> str:
        return "OFFSET " + " ".join(f"{value:.6f}" for value in vector)

    def visit(joint: int, depth: int) -> None:
        pad = "\t" * depth
        position = clip.root if joint == 0 else None if clip.offsets is None else clip.offsets[:, joint]
        channels = "3" if position is None else "6 Xposition Yposition Zposition"
        lines.extend([f"{pad}{'JOINT' if depth else 'ROOT'} {skeleton.names[joint]}", pad + "{"])
        lines.append(f"{pad}\t{offset(skeleton.offsets[joint])}")
        lines.append(f"{pad}\tCHANNELS {channels} Zrotation Yrotation Xrotation")
        columns.extend([angles[:, joint]] if position is None else [position, angles[:, joint]])
        children = [child for child, parent in enumerate(skeleton.parents) if parent == joint]
        for child in children:
            visit(child, depth + 1)
        if not children:
            lines.extend([f"{pad}\tEnd Site", pad + "\t{", f"{pad}\t\t{offset(bvh.tips[joint])}", pad + "\t}"])
        lines.append(pad + "}")

    visit(0, 0)
    lines += ["MOTION", f"Frames: {len(clip)}", f"Frame Time: {1 / bvh.fps:.8f}"]
    np.savetxt(path, np.hstack(columns), "%.6f", header="\n".join(lines), comments="", encoding=bvh.encoding)
