"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from gramless.common.privacy import discreet
from gramless.report.lines import printable

_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~&$!#]")
_LINKED = re.compile(r"@|\\#(?=\d)|:(?=//|\w+:)|(?<=www)\.", re.IGNORECASE)


def escaped(text: str) -> str:
    """A word joiner also keeps a code host from making mentions, links and emoji of the text."""
    return _LINKED.sub("\\g<0>&#8288;", _MARKUP.sub(r"\\\g<0>", printable(text)))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], most: int = 50) -> str:
    """Return a table, or nothing if it has no rows. A comment holds only so much, so it is cut."""
    body = [" | ".join(map(escaped, row)) for row in rows]
    lines = [" | ".join(header), " | ".join(["---"] * len(header)), *body[:most]]
    more = f"\n\nAnd {len(body) - most:,} more, in the JSON." * (len(body) > most)
    return "\n".join(f"| {line} |" for line in lines) + more if body else ""


def notes(notices: Sequence[str]) -> str:
    return "\n".join(f"- Note: {escaped(discreet(notice))}" for notice in dict.fromkeys(notices))


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
