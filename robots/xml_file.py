"""Parse XML so that each element knows its line."""

from typing import Any, cast
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import charset_normalizer

from ..motion.errors import FootfallError


class Tag(Element):
    line = 0


def decoded(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return str(charset_normalizer.from_bytes(data).best() or data.decode("latin-1")).removeprefix("\ufeff")


def parse(text: str) -> Tag:
    """Prefixes stay part of a name, since robots' files often use ones that they never declare."""
    body = text.lstrip()
    skipped = text[: len(text) - len(body)].count("\n")
    parser, builder = expat.ParserCreate(), TreeBuilder(element_factory=Tag)

    def start(name: str, attributes: dict[Any, Any]) -> None:
        cast(Tag, builder.start(name, attributes)).line = parser.CurrentLineNumber + skipped

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, builder.end, builder.data
    parser.buffer_text = True
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        raise FootfallError(
            f"Its XML is damaged on line {error.lineno + skipped}: {expat.ErrorString(error.code)}. Correct it, or "
            "get the file again."
        ) from None
    return cast(Tag, builder.close())
