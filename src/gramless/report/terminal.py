"""A document for a terminal, in which users' text can't act as markup or control codes."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TypeAlias

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from gramless.common import wording
from gramless.report.document import (
    Block,
    Command,
    Document,
    Listing,
    Paragraph,
    Section,
    printable,
    visible,
)

_Line: TypeAlias = tuple[str, str]
"""The text of a line, and the name of its style in Rich."""

_BLANK, _INDENT = ("", ""), "  "
_STYLES = {"bad": "bold red", "doubtful": "bold yellow", "good": "bold green", "neutral": "bold"}


def styled(document: Document) -> Text:
    """Return the document in colour. A command prints the notices itself, to standard error."""
    return Text("\n").join(Text(printable(line), style) for line, style in _document(document))


def plain(document: Document) -> str:
    notes = "\n".join(f"Note: {printable(notice)}" for notice in dict.fromkeys(document.notices))
    return "\n\n".join(filter(None, [styled(document).plain, notes]))


def _document(document: Document) -> Iterator[_Line]:
    yield f"{document.headline}.", _STYLES[document.tone]
    yield from ((sentence, "") for sentence in document.lead)
    yield from ((line, "") for line in _aligned([_indented(fact) for fact in document.facts]))
    yield from _blocks(list(visible(document.blocks)), "")


def _blocks(blocks: Sequence[Block], indent: str) -> Iterator[_Line]:
    previous = None
    for block in blocks:
        if isinstance(block, Section | Document) or isinstance(previous, Section | Document):
            yield _BLANK
        match block:
            case Paragraph():
                yield indent + block.text, "dim" if block.muted else ""
            case Command():
                yield _INDENT + block.text, ""
            case Listing():
                yield from _table(block)
            case Section():
                yield from _section(block)
            case Document():
                yield from _document(block)
        previous = block


def _section(section: Section) -> Iterator[_Line]:
    """If a section opens with a table, the table's header shares the line of the title."""
    blocks = list(visible(section.blocks))
    if isinstance(blocks[0], Listing) and blocks[0].header:
        yield from _table(blocks[0], [section.title, *blocks[0].header[1:]])
        yield from _blocks(blocks[1:], _INDENT)
    else:
        yield section.title, "bold"
        yield from _blocks(blocks, _INDENT)


def _table(table: Listing, heading: Sequence[str] = ()) -> Iterator[_Line]:
    rows = [_indented(row.cells) for row in table.rows[: table.most]]
    lines = _aligned([heading, *rows])
    if heading:
        yield lines[0], "bold"
    yield from ((line, "") for line in lines[1:])
    if more := len(table.rows) - len(rows):
        yield f"{_INDENT}and {more:,} more, in the JSON and the report", "dim"


def _indented(cells: Sequence[str]) -> list[str]:
    """A long name is cut, as it would push the other cells of every row off the screen."""
    first, *others = cells
    return [_INDENT + (wording.name(first, 60) if others else first), *others]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lay out rows in columns. Rich knows how wide each character is."""
    escaped = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip_longest(*escaped, fillvalue="")]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in escaped]
