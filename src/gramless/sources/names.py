"""The names of columns, and how those of two tables or of an argument are matched."""

from collections import Counter
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Any
from unicodedata import normalize

from gramless.common.errors import InputError
from gramless.common.wording import listed

MAX_COLUMNS = 5_000
"""A round limit, past which the columns are more likely to be the coordinates of an embedding."""


def plain_name(name: object) -> str:
    return normalize("NFC", str(name)).strip()


def plain_names(columns: Any) -> list[str]:
    """Return the names in an argument that names no column, one, or several."""
    if isinstance(columns, str | int):
        columns = [columns]
    return [] if columns is None else [plain_name(column) for column in columns]


def loose(name: str) -> str:
    """Return a key that is equal for names that differ only in case or spacing."""
    return " ".join(name.casefold().split())


def as_spelt(name: str, known: Collection[str]) -> str:
    """Return the one known name that differs from this only in case or spacing, or else this."""
    alike = [] if name in known else [other for other in known if loose(other) == loose(name)]
    return alike[0] if len(alike) == 1 else name


def column_names(raw: Sequence[Any], table: str) -> list[str]:
    """Return checked and trimmed names. A column without one is named as pandas names it."""
    if len(raw) > MAX_COLUMNS:
        raise InputError(
            f"{table} has {len(raw):,} columns, and the limit is {MAX_COLUMNS:,}. Choose fewer, or "
            "if they are an embedding, store them as one list column or a .npy file."
        )
    names = [plain_name(name) or f"Unnamed: {place}" for place, name in enumerate(raw)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            f"{table} has more than one column named {repeated[0]!r}. Columns are matched by name, "
            "so rename one."
        )
    return names


def require(name: str, known: Collection[str], by: str, where: str, what: str = "column") -> None:
    """Refuse a name that isn't known, and suggest one that is. `by` is what gave the name."""
    if name not in known:
        close = get_close_matches(name, known, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The {what}s are {listed(known, 12)}."
        raise InputError(f"{by} names {name!r}, which is not a {what} of {where}. {hint}")
