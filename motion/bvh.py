"""Read and write Biovision hierarchy files, in the file's own axes and units."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from . import quat
from .arrays import Array
from .errors import FootfallError
from .skeleton import Clip, Skeleton

MAX_BYTES = 500_000_000
MAX_JOINTS = 2_000
_CHANNELS = {f"{axis}{kind}".lower(): (kind, i) for kind in ("position", "rotation") for i, axis in enumerate("XYZ")}

Line = tuple[int, str]


@dataclass(frozen=True, eq=False)
class Bvh:
    clip: Clip
    fps: float
    tips: Array  # (joints, 3): each joint's End Site, or zero


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] | None = None
    tip: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    channels: list[tuple[str, int]] = field(default_factory=list)


class _Malformed(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def read(path: Path) -> Bvh:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FootfallError(f"{path.name} is over {MAX_BYTES // 10**6} MB. Split it into shorter takes.")
        data = path.read_bytes()
    except OSError as error:
        raise FootfallError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return parse(data, path.name)


def parse(data: bytes, name: str = "BVH") -> Bvh:
    text = from_bytes(data).best()
    if text is None:
        raise FootfallError(f"{name}, line 1: this is not a text file. Export the take as BVH again.")
    numbered = enumerate(str(text).lstrip("\ufeff").splitlines(), 1)
    lines = [(number, stripped) for number, line in numbered if (stripped := line.strip())]
    try:
        rest = iter(lines)
        last = lines[-1][0] if lines else 1
        joints = _hierarchy(rest, last)
        fps, values = _motion(list(rest), sum(len(joint.channels) for joint in joints), last)
    except _Malformed as error:
        raise FootfallError(f"{name}, {error}. Correct it, or export the take again.") from None
    return Bvh(_clip(joints, values), fps, np.array([joint.tip for joint in joints]))


def _numbers(number: int, text: str, count: int) -> list[float]:
    values = []
    for word in text.split():
        try:
            values.append(float(word.replace(",", ".")))
        except ValueError:
            raise _Malformed(number, f"{word[:30]!r} is not a number") from None
        if not math.isfinite(values[-1]):
            raise _Malformed(number, f"{word[:30]!r} is not a finite number")
    if len(values) != count:
        raise _Malformed(number, f"expected {count} numbers and found {len(values)}")
    return values


def _statements(lines: Iterator[Line]) -> Iterator[tuple[int, str, str]]:
    """(line, keyword, the rest), with braces as statements of their own."""
    for number, line in lines:
        for part in re.split(r"(?:^|(?<=\s))([{}])(?=\s|$)|(\{)$", line):
            if words := (part or "").split(None, 1):
                yield number, words[0].upper(), "".join(words[1:]).strip()


def _hierarchy(lines: Iterator[Line], last: int) -> list[_Joint]:
    statements = _statements(lines)
    number, word, _ = next(statements, (1, "", ""))
    if word != "HIERARCHY":
        raise _Malformed(number, "a BVH file starts with HIERARCHY")
    joints: list[_Joint] = []
    inside: list[int] = []  # the open blocks, as joints; -1 is an End Site
    for number, word, rest in statements:
        in_joint = bool(inside) and inside[-1] >= 0
        if (word == "ROOT" and not joints) or (word in ("JOINT", "END") and in_joint):
            brace = next(statements, (last, "", ""))
            if brace[1] != "{":
                raise _Malformed(brace[0], "expected an opening brace")
            if word != "END":
                joints.append(_Joint(rest or f"Joint{len(joints)}", inside[-1] if inside else -1))
            inside.append(-1 if word == "END" else len(joints) - 1)
            if len(joints) > MAX_JOINTS:
                raise _Malformed(number, f"more than {MAX_JOINTS} joints")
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
    raise _Malformed(last, "the file is cut off before MOTION")


def _channels(number: int, text: str) -> list[tuple[str, int]]:
    count, *names = text.lower().split() or [""]
    if count != str(len(names)) or len(set(names)) != len(names) or not set(names) <= set(_CHANNELS):
        raise _Malformed(number, "CHANNELS needs a count and that many different names, such as Xposition or Zrotation")
    return [_CHANNELS[name] for name in names]


def _motion(lines: list[Line], width: int, last: int) -> tuple[float, Array]:
    header = []
    for (number, line), label in zip([*lines[:2], (last, ""), (last, "")], ("Frames", "Frame Time")):
        match = re.fullmatch(label.replace(" ", r"\s*") + r"\s*:?(.*)", line, re.IGNORECASE)
        if not match:
            raise _Malformed(number, f"expected '{label}:'")
        header += _numbers(number, match[1], 1)
    count, step = header
    if count < 1 or count != int(count) or not width:
        raise _Malformed(lines[0][0], "the file holds no frames of motion")
    if not 1e-4 <= step <= 10:
        raise _Malformed(lines[1][0], f"a frame time of {step:g} seconds is not plausible")
    rows = lines[2:]
    if len(rows) < count:
        raise _Malformed(last, f"the file is cut off after {len(rows)} of its {int(count)} frames")
    if len(rows) > count:
        raise _Malformed(rows[int(count)][0], f"there are {len(rows)} frames, but the header says {int(count)}")
    try:
        values = np.loadtxt([line.replace(",", ".") for _, line in rows], ndmin=2, comments=None)
    except ValueError:
        values = np.empty((0, 0))
    if values.shape != (count, width) or not np.isfinite(values).all():
        values = np.array([_numbers(number, line, width) for number, line in rows])  # slow, but it names the line
    # Frame times are rounded in the file: 0.033333 and 0.0333 both mean 30 frames a second.
    whole = max(round(1 / step), 1)
    return (float(whole) if abs(step - 1 / whole) < 10.0 ** -_decimals(step) * 0.7 else 1 / step), values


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
    np.savetxt(path, np.hstack(columns), "%.6f", header="\n".join(lines), comments="", encoding="utf-8")
