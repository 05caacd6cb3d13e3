"""Lines of text for a terminal, in which users' data can't act as markup or control codes."""

import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from rich.console import Console
from rich.table import Table
from rich.text import Text

from gramless.common import wording

Line: TypeAlias = tuple[str, str]
"""The text of a line, and the name of its style in Rich."""

_DIRECTION_MARKS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(text: str) -> str:
    """Escape any character that would control a terminal or reorder a line."""
    return "".join(
        c.encode("unicode_escape").decode()
        if c in _DIRECTION_MARKS or unicodedata.category(c) in ("Cc", "Cs", "Cn", "Zl", "Zp")
        else c
        for c in text
    )


def styled(lines: Iterable[Line]) -> Text:
    """Join the lines as Rich text, without reading anything in a name or a value as markup."""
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
    """Lay out rows in columns. Rich knows how wide each character is."""
    grid = Table.grid(padding=(0, 2))
    for first, *others in rows:
        grid.add_row(*(Text(printable(cell)) for cell in (wording.name(first, 60), *others)))
    for line in Console(width=10**6, file=io.StringIO()).render_lines(grid, pad=False):
        yield ("  " + "".join(segment.text for segment in line)).rstrip(), ""
