"""The options with which a user says what a source doesn't show, such as its encoding.

Each is declared once, as a field of `ReadOptions`. Its keyword argument, its flag and its key in a
config file follow from that. The command line loads this module as it starts, so NumPy and Arrow
are only imported once they are needed.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_type_hints

from gramless.common.errors import InputError

_Function = TypeVar("_Function", bound=Callable[..., Any])
NA_SPELLINGS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "\\n"}
    | {"?", ".", "-", "--", "–", "—"}
)
"""How pandas, R, Excel, MySQL, Stata and people write a missing value, in lower case."""


class Option(NamedTuple):
    """How the command line offers a field of `ReadOptions`."""

    flag: str
    metavar: str
    help: str
    only_for: str | None = None
    """If the option chooses among the tables in a source, the sort of source that has them."""


@dataclass(frozen=True)
class ReadOptions:
    """How to read one source. An option that is None is left to the source."""

    decimal: Annotated[
        str | None, Option("--decimal", ".|,", "The decimal mark, where a file leaves it open.")
    ] = None
    date_order: Annotated[
        str | None,
        Option("--date-order", "dmy|mdy", "How to read 01/02/2026, if nothing shows it."),
    ] = None
    encoding: Annotated[str | None, Option("--encoding", "NAME", "The encoding, if not UTF-8.")] = (
        None
    )
    skip: Annotated[int | None, Option("--skip", "N", "The number of lines above the header.")] = (
        None
    )
    sheet: Annotated[
        str | int | None,
        Option("--sheet", "NAME", "A workbook's sheet, by name or number.", "a workbook"),
    ] = None
    table_name: Annotated[
        str | None, Option("--table", "NAME", "A database's table.", "a database")
    ] = None
    query: Annotated[
        str | None, Option("--query", "SQL", "A SELECT, in place of --table.", "a database")
    ] = None
    na: Annotated[
        frozenset[str],
        Option("--na", "WORDS", "What means missing in all text files. '' is only empty cells."),
    ] = NA_SPELLINGS
    """The cells of a text file or a sheet that are missing, in lower case."""
    cutoff: Any = field(default=None, compare=False)
    """A `Cutoff`, if only recent rows are needed."""
    alone: bool = True
    """Whether this is the only source that the options were given for."""
    unused: set[str] = field(default_factory=set, compare=False)
    """The choices that no source has used yet. Options that were given together share the set."""

    def __post_init__(self) -> None:
        from gramless.common import checks

        if self.decimal not in (None, ".", ","):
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
        if unknown := [name for name in options if name not in OPTIONS]:
            raise TypeError(f"Got an unexpected keyword argument {unknown[0]!r}.")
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
        choices = (name for name in spread if OPTIONS[name].only_for)
        unused = {name for name in choices if any(v not in (None, "") for v in spread[name])}
        shared: dict[str, Any] = {"na": spellings, "alone": tables == 1, "unused": unused}
        return [
            cls(**shared, **{name: values[k] for name, values in spread.items()})
            for k in range(tables)
        ]

    def as_flags(self) -> list[str]:
        """Return the arguments with which a command reads a source in the same way."""
        given = {name: getattr(self, name) for name in PER_TABLE}
        given["na"] = None if self.na == NA_SPELLINGS else ",".join(sorted(self.na - {""}))
        pairs = ((OPTIONS[name].flag, str(v)) for name, v in given.items() if v is not None)
        return [word for pair in pairs for word in pair]

    @cached_property
    def na_numbers(self) -> list[float]:
        """The numbers among `na`, which match by value."""
        from gramless.sources.parse_numbers import both_ways

        return [point for point in both_ways(self.na)[0].tolist() if point == point]

    def is_na(self, text: str) -> bool:
        """Return whether a cell is one of `na`, or is one of its numbers with either mark."""
        if (listed := text.lower() in self.na) or not self.na_numbers:
            return listed
        from gramless.sources.parse_numbers import both_ways

        readings = {value for value in both_ways([text])[:, 0].tolist() if value == value}
        return len(readings) == 1 and readings.pop() in self.na_numbers

    def use(self, *choices: str) -> None:
        """Note that this source is of the sort that these options are for."""
        self.unused.difference_update(n for n in choices if getattr(self, n) not in (None, ""))

    def refuse_unused(self) -> None:
        """Refuse a choice that no source has used. Call this once all of them are open."""
        if name := min(self.unused, default=None):
            raise InputError(
                f"`{name}` is for {OPTIONS[name].only_for}, but is given for no such source. "
                "Leave it out."
            )


_HINTS = get_type_hints(ReadOptions, include_extras=True)
OPTIONS: dict[str, Option] = {
    name: hint.__metadata__[0] for name, hint in _HINTS.items() if hasattr(hint, "__metadata__")
}
PER_TABLE = tuple(name for name in OPTIONS if name != "na")
"""The options that may have a value for each table."""


def types_of(name: str) -> list[type]:
    """Return the types that one value of an option may have."""
    return [kind for kind in get_args(_HINTS[name].__origin__) if kind is not type(None)]


def spell_out_reading(function: _Function) -> _Function:
    """Show each option in place of a function's `**reading`, for `help` and for completion."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    added = [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in OPTIONS]
    function.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    return function
