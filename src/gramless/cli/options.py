"""Options that commands share."""

from collections.abc import Collection
from typing import Annotated, Any

import typer

COLUMNS = "Rows and columns"
_FILES = "Reading files (once, or once for each file)"


def option(metavar: str, panel: str, text: str) -> Any:
    return typer.Option(metavar=metavar, rich_help_panel=panel, help=text)


def flag(name: str, panel: str, text: str) -> Any:
    return typer.Option(name, rich_help_panel=panel, help=text)


def names(given: list[str] | None, known: Collection[str]) -> list[str]:
    """An option may be repeated, or list names with commas. A name may have a comma too."""
    return [name for text in given or [] for name in ([text] if text in known else text.split(","))]


Groups = Annotated[
    str | None, option("COLUMN", COLUMNS, "Rows with one value here aren't independent.")
]
Ordered = Annotated[bool, flag("--ordered", COLUMNS, "The rows are a time series.")]
Exclude = Annotated[list[str] | None, option("COLUMNS", COLUMNS, "Leave these out.")]
Categorical = Annotated[list[str] | None, option("COLUMNS", COLUMNS, "Read these as categories.")]
Decimals = Annotated[
    list[str] | None, option(".|,", _FILES, "The decimal mark, where a file leaves it open.")
]
Encodings = Annotated[list[str] | None, option("NAME", _FILES, "The encoding, if not UTF-8.")]
Skips = Annotated[list[int] | None, option("N", _FILES, "The number of lines above the header.")]
