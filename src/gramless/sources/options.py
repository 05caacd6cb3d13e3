"""The options with which a user says what a source doesn't show, such as its encoding."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.sources.parse_numbers import MARKS, both_ways

NA_SPELLINGS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "\\n"}
    | {"?", ".", "-", "--", "–", "—"}
)
"""How pandas, R, Excel, MySQL, Stata and people write a missing value, in lower case."""
PER_TABLE = "decimal", "date_order", "encoding", "skip", "sheet", "table_name", "query"
"""The options that may have a value for each table. Only `na` may not."""
_CHOICES = {"sheet": "a workbook", "table_name": "a database", "query": "a database"}
"""Each option that chooses among the tables in a source, and the sort of source that has them."""


@dataclass(frozen=True)
class ReadOptions:
    """How to read one source. An option that is None is left to the source."""

    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    skip: int | None = None
    sheet: str | int | None = None
    table_name: str | None = None
    query: str | None = None
    na: frozenset[str] = NA_SPELLINGS
    """The cells of a text file or a sheet that are missing, in lower case."""
    alone: bool = True
    """Whether this is the only source that the options were given for."""
    unused: set[str] = field(default_factory=set, compare=False)
    """The choices that no source has used yet. Options that were given together share the set."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, *MARKS):
            raise InputError(f"decimal must be '.' or ',', but is {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"`date_order` must be dmy or mdy, but is {self.date_order!r}.")
        if self.skip is not None:
            checks.whole("skip", self.skip, least=0, most=10**9)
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
            words = [na] if isinstance(na, str) or not isinstance(na, Iterable) else na
            spellings = frozenset({"", *(str(word).strip().lower() for word in words)})
        spread = {}
        for name, given in options.items():
            values = list(given) if isinstance(given, list | tuple) else [given]
            if len(values) not in (1, tables):
                raise InputError(f"Give `{name}` once, or once for each table.")
            spread[name] = values * (tables // len(values))
        unused = {n for n in _CHOICES if any(v not in (None, "") for v in spread.get(n, ()))}
        shared: dict[str, Any] = {"na": spellings, "alone": tables == 1, "unused": unused}
        return [
            cls(**shared, **{name: values[k] for name, values in spread.items()})
            for k in range(tables)
        ]

    @cached_property
    def na_numbers(self) -> list[float]:
        """The numbers among `na`, which match by value."""
        return [point for point in both_ways(self.na)[0].tolist() if point == point]

    def is_na(self, text: str) -> bool:
        """Return whether a cell is one of `na`, or is one of its numbers with either mark."""
        if (listed := text.lower() in self.na) or not self.na_numbers:
            return listed
        readings = {value for value in both_ways([text])[:, 0].tolist() if value == value}
        return len(readings) == 1 and readings.pop() in self.na_numbers

    def use(self, *choices: str) -> None:
        """Note that this source is of the sort that these options are for."""
        self.unused.difference_update(n for n in choices if getattr(self, n) not in (None, ""))

    def refuse_unused(self) -> None:
        """Refuse a choice that no source has used. Call this once all of them are open."""
        if name := min(self.unused, default=None):
            raise InputError(
                f"`{name}` is for {_CHOICES[name]}, but is given for no such source. Leave it out."
            )
