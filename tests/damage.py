"""Seeded ways to spoil a file, for fuzzing its reader."""

import json
import re

import numpy as np

WORDS = [b"", b"0", b"-1", b"1e300", b"1e-300", b"nan", b"9" * 400, b"{", b"}", b"\n", b"\x00", b"\xff\xfe", b'"']
VALUES = [None, True, -1, 0.5, 1e300, 10**400, float("nan"), "", "x", "\ud800", "a\x00", [], [[]], {}, {"x": 1}]


def damaged_bytes(data, count):
    """Cut short, with a byte changed, or with a word swapped, doubled or replaced."""
    random, words = np.random.default_rng(0), [match.span() for match in re.finditer(rb"[\w.-]+|\S", data)]
    for kind in range(count):
        at = random.integers(len(data))
        (start, end), other = (words[each] for each in random.integers(len(words), size=2))
        yield [
            data[:at],
            data[:at] + random.bytes(1) + data[at + 1 :],
            data[:start] + data[slice(*other)] + data[end:],
            data[:end] + b" " + data[start:],
            data[:start] + WORDS[at % len(WORDS)] + data[end:],
        ][kind % 5]


def damaged_json(data):
    """Each value in turn left out, or replaced by each of VALUES."""

    def spoiled(node):
        yield from VALUES
        if isinstance(node, dict):
            for name in list(node)[:8]:
                yield {key: value for key, value in node.items() if key != name}
                yield from (node | {name: each} for each in spoiled(node[name]))
        elif isinstance(node, list) and node:
            yield node[1:]
            yield from ([each, *node[1:]] for each in spoiled(node[0]))

    yield from (json.dumps(each).encode() for each in spoiled(json.loads(data)))
    yield b"[" * 100_000
