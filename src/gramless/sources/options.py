"""What a source can't be relied on to show, and the user may have to say."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gramless import _checks
from gramless._errors import InputError
from gramless.sources.parse_numbers import MARKS

NA_SPELLINGS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "\\n"}
    | {"?", ".", "-", "--", "–", "—"}
)
"""How pandas, R, Excel, MySQL, Stata and people write a missing value, in lower case."""


@dataclass(frozen=True)
class ReadOptions:
    """How to read one source. An option that is None is left to the source."""

    decimal: str | None = None
    encoding: str | None = None
    skip: int | None = None
    sheet: str | int | None = None
    table_name: str | None = None
    query: str | None = None
    na: frozenset[str] = NA_SPELLINGS
    """The cells of a text file or a sheet that are missing, in lower case."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, *MARKS):
            raise InputError(f"decimal must be '.' or ',', but is {self.decimal!r}.")
        if self.skip is not None:
            _checks.whole("skip", self.skip, least=0, most=10**9)
        if self.table_name and self.query:
            raise InputError("Give `table_name` or `query` for a database, but not both.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise InputError(
                f"encoding must be a name such as cp1252 or utf-16, but is {self.encoding!r}."
            ) from None

    @classmethod
    def each(
        cls, tables: int, na: str | Iterable[str] | None = None, **options: Any
    ) -> list[ReadOptions]:
        """Return options for each table. All but `na` may be a list with a value for each."""
        spellings = NA_SPELLINGS
        if na is not None:
            words = [na] if isinstance(na, str) else na
            spellings = frozenset({"", *(str(word).strip().lower() for word in words)})
        spread = {}
        for name, given in options.items():
            values = list(given) if isinstance(given, list | tuple) else [given]
            if len(values) not in (1, tables):
                raise InputError(f"Give `{name}` once, or once for each table.")
            spread[name] = values * (tables // len(values))
        return [
            cls(na=spellings, **{name: values[k] for name, values in spread.items()})
            for k in range(tables)
        ]
