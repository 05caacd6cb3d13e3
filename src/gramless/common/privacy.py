"""What reports and states may hold of the data: no e-mail address, and no value of few rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import Self

from gramless.common.wording import listed

FEWEST_ROWS = 10
"""A value or a word is named only if this many rows have it. Offices of statistics suppress cells
of under 3 to 10 people, and this is the most cautious of those rules."""
RARE, ADDRESS = "(a rare value)", "(an e-mail address)"
# The user and the host of a URL are no address.
_ADDRESS = re.compile(r"(?<![\w.%+-])(?<!://)[\w.%+-]+@(?:[\w-]+\.)+[^\W\d]{2,}")
_SAYS_NOTHING = re.compile(r"-?(?:\d{1,2}(?:\.\d)?|0\.\d\d|\d[0,]*|[9,]+(?:\.9+)?)|true|false")
"""A small or a round number, or a stand-in such as −999, is nobody's own."""
ALIAS = "\0"
"""An alias starts with a character that no file of text has."""


def without_addresses(text: str) -> str:
    return _ADDRESS.sub(ADDRESS, text) if "@" in text else text


def can_be_named(value: str, rows: float = FEWEST_ROWS) -> bool:
    """Return whether a value that so many rows have may stand in a report or a state."""
    if _SAYS_NOTHING.fullmatch(value):
        return True
    return rows >= FEWEST_ROWS and without_addresses(value) == value and not _is_an_alias(value)


def shown(value: str, rows: float = FEWEST_ROWS) -> str:
    """Return a value that so many rows have, or else words that stand in for it."""
    if can_be_named(value, rows):
        return value
    if _is_an_alias(value) and rows > FEWEST_ROWS:  # So many rows would have given it its name.
        return ADDRESS
    return ADDRESS if "@" in value and without_addresses(value) != value else RARE


@lru_cache(2**16)
def alias(value: str) -> str:
    """Return a hash by which a state knows a value that it may not name."""
    if _is_an_alias(value):
        return value
    return ALIAS + blake2b(value.encode(errors="replace"), digest_size=8).hexdigest()


def naming(counts: Iterable[tuple[str, float]]) -> Callable[[str], str]:
    """Return a function that gives each value its name if it may have one, and else its alias.

    `counts` has values with their numbers of rows. A value may come several times, under its name
    or its alias, so one that has become common enough gets its name back.
    """
    each, rows = Counter[str](), Counter[str]()
    for value, count in counts:
        each[value] += round(count)
    for value, count in each.items():
        rows[alias(value)] += count
    named = [v for v in each if not _is_an_alias(v) and can_be_named(v, rows[alias(v)])]
    allowed = {key: name for name in named for key in (name, alias(name))}
    return lambda value: allowed[value] if value in allowed else alias(value)


def _is_an_alias(value: str) -> bool:
    return value.startswith(ALIAS)


class Quoting(str):
    """A notice that quotes cells, so that whoever runs the command can find them.

    A report or a state, which others may see, takes its `discreet` form.
    """

    discreet: str

    def __new__(cls, notice: str, discreet: str = "") -> Self:
        found = super().__new__(cls, notice)
        found.discreet = discreet
        return found

    @classmethod
    def of(cls, start: str, cells: Mapping[str, int], end: str) -> Self:
        """Quote some `cells`, which come with their numbers of rows, between two texts."""
        common = [cell for cell, rows in cells.items() if can_be_named(cell, rows)]
        parts = [listed(common, 3)] * bool(common) + ["rare values"] * (len(common) < len(cells))
        quoted = listed(dict.fromkeys(map(without_addresses, cells)), 3)
        return cls(start + quoted + end, start + " and ".join(parts) + end)


def discreet(notice: str) -> str:
    return notice.discreet if isinstance(notice, Quoting) else notice
