"""A document as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterator, Sequence

from gramless.common.privacy import discreet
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

_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~&$!#]")
_LINKED = re.compile(r"@|\\#(?=\d)|:(?=//|\w+:)|(?<=www)\.", re.IGNORECASE)
_LIST_OR_RULE = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+]))")
_MOST_ROWS = 50
"""A comment on a pull request holds only so much, so longer tables are cut."""


def render(document: Document) -> str:
    return "\n\n".join(filter(None, _document(document))) + "\n"


def _document(document: Document) -> Iterator[str]:
    yield f"## {_escaped(document.headline)}"
    yield from map(_paragraph, document.lead)
    yield _list(document.facts)
    yield from _blocks(document.blocks)
    yield _list([("Note", notice) for notice in dict.fromkeys(map(discreet, document.notices))])


def _blocks(blocks: Sequence[Block]) -> Iterator[str]:
    for block in visible(blocks):
        match block:
            case Paragraph():
                yield _paragraph(block.text)
            case Command():
                yield f"~~~sh\n$ {printable(block.text)}\n~~~"  # After "$", nothing ends the fence.
            case Listing():
                yield from _table(block)
            case Section():
                yield f"### {_escaped(block.title)}"
                yield from _blocks(block.blocks)
            case Document():
                yield from _document(block)


def _table(table: Listing) -> Iterator[str]:
    """Markdown has no table without a header, so that becomes a list."""
    rows = [row.cells for row in table.rows[:_MOST_ROWS]]
    if table.header:
        lines = [table.header, ["---"] * len(table.header), *rows]
        yield "\n".join(f"| {' | '.join(map(_escaped, cells))} |" for cells in lines)
    else:
        yield _list(rows)
    if more := len(table.rows) - len(rows):
        yield f"And {more:,} more, in the JSON."


def _list(rows: Sequence[Sequence[str]]) -> str:
    items = ((label, ", ".join(filter(None, values))) for label, *values in rows)
    return "\n".join("- " + _paragraph(": ".join(filter(None, item))) for item in items)


def _paragraph(text: str) -> str:
    """At the start of a line, some more characters are markup."""
    return _LIST_OR_RULE.sub(r"\1\\", _escaped(text).lstrip())


def _escaped(text: str) -> str:
    """A word joiner also keeps a code host from making mentions, links and emoji of the text."""
    return _LINKED.sub("\\g<0>&#8288;", _MARKUP.sub(r"\\\g<0>", printable(text)))
