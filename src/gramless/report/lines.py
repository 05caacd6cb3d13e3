"""Lines of text for a terminal, in which users' text stays text."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from rich.cells import cell_len
from rich.text import Text

from gramless.inference.compare import wording

Line: TypeAlias = tuple[str, str]
"""Its text, and its style."""

_DIRECTION_MARKS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(text: str) -> str:
    """Users' text, with anything that would steer a terminal or reorder a line spelled out."""
    return "".join(
        c.encode("unicode_escape").decode()
        if c in _DIRECTION_MARKS or unicodedata.category(c) in ("Cc", "Cs", "Cn", "Zl", "Zp")
        else c
        for c in text
    )


def styled(lines: Iterable[Line]) -> Text:
    """Built from parts, so that nothing in a name or a value is read as markup."""
    return Text("\n").join(Text(printable(line), style) for line, style in lines)


def plain(lines: Iterable[Line], notices: Sequence[str]) -> str:
    notes = [("", "")] * bool(notices) + [(f"Note: {notice}", "") for notice in notices]
    return styled([*lines, *notes]).plain


def section(title: str, rows: Sequence[Sequence[str]], most: int | None) -> Iterator[Line]:
    if rows:
        yield from (("", ""), (title, "bold"))
        yield from aligned(rows[:most])
        if most and len(rows) > most:
            yield f"  and {len(rows) - most:,} more, in the JSON and the report", "dim"


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[Line]:
    cells = [[printable(c) for c in (wording.name(row[0], 60), *row[1:])] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        yield ("  " + "  ".join(padded)).rstrip(), ""
