"""Options that commands share."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from gramless.tables import columns, pooling

COLUMNS = "Rows and columns"
_FILES = "Reading files (once, or once for each file)"
_FILE = "Reading the file"


def option(metavar: str, panel: str, text: str) -> Any:
    return typer.Option(metavar=metavar, rich_help_panel=panel, help=text)


def flag(name: str, panel: str, text: str) -> Any:
    return typer.Option(name, rich_help_panel=panel, help=text)


def names(given: list[str] | None, known: Collection[str]) -> list[str]:
    """An option may be repeated, or list names with commas. A name may have a comma too."""
    return [name for text in given or [] for name in ([text] if text in known else text.split(","))]


def read(
    path: Path,
    decimal: str | None,
    encoding: str | None,
    skip: int | None,
    verbatim: Iterable[str | None] = (),
) -> columns.Table:
    """`verbatim` names columns of labels, as an option gives them."""
    from gramless.tables import files
    from gramless.tables.dialect import Dialect

    given = list(filter(None, verbatim))
    return files.read(path, Dialect(decimal, encoding, skip, (*given, *names(given, ()))))


def roles(table: columns.Table, *lists: list[str] | None) -> pooling.Roles:
    """From --include, --exclude and --categorical."""
    from gramless.tables.columns import plain_names
    from gramless.tables.pooling import Roles

    include, exclude, categorical = (plain_names(names(given, table.columns)) for given in lists)
    return Roles(include, exclude, categorical)


def use(context: typer.Context, backend: str) -> None:
    """From --backend, for all that the command does."""
    from gramless.engine import backends

    context.with_resource(backends.as_default(backend))


Backend = Annotated[
    str, typer.Option(metavar="NAME", help="auto, numba or numpy, or triton for the GPU.")
]
Table = Annotated[
    Path, typer.Argument(metavar="TABLE", help="CSV, TSV, Parquet, JSON Lines, Excel or .npy.")
]
Kernel = Annotated[
    str | None,
    option("TEXT", "The model", 'Such as "gaussian * periodic(period=1) + linear.on(price)".'),
]
Keep = Annotated[list[str] | None, option("COLUMNS", COLUMNS, "Copy these to the output.")]
Include = Annotated[list[str] | None, option("COLUMNS", COLUMNS, "Use these row keys too.")]
Groups = Annotated[
    str | None, option("COLUMN", COLUMNS, "Rows with one value here aren't independent.")
]
Ordered = Annotated[bool, flag("--ordered", COLUMNS, "The rows are a time series.")]
Exclude = Annotated[list[str] | None, option("COLUMNS", COLUMNS, "Leave these out.")]
Categorical = Annotated[list[str] | None, option("COLUMNS", COLUMNS, "Read these as categories.")]
Decimal = Annotated[
    str | None, option(".|,", _FILE, "The decimal mark, where the file leaves it open.")
]
Encoding = Annotated[str | None, option("NAME", _FILE, "The encoding, if not UTF-8.")]
Skip = Annotated[int | None, option("N", _FILE, "The number of lines above the header.")]
Decimals = Annotated[
    list[str] | None, option(".|,", _FILES, "The decimal mark, where a file leaves it open.")
]
Encodings = Annotated[list[str] | None, option("NAME", _FILES, "The encoding, if not UTF-8.")]
Skips = Annotated[list[int] | None, option("N", _FILES, "The number of lines above the header.")]
