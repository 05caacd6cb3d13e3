"""Options that commands share."""

from collections.abc import Collection
from typing import Annotated, Any

import typer

COLUMNS = "Rows and columns"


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
