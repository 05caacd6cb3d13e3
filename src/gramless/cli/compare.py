"""gramless compare"""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from gramless._errors import InputError
from gramless.cli import output

_VERDICT, _COLUMNS, _FILES = (
    "The verdict",
    "Rows and columns",
    "Reading files (once, or once for each file)",
)


def _option(metavar: str, panel: str, text: str) -> Any:
    return typer.Option(metavar=metavar, rich_help_panel=panel, help=text)


def _flag(name: str, panel: str, text: str) -> Any:
    return typer.Option(name, rich_help_panel=panel, help=text)


def command(
    before: Annotated[
        Path, typer.Argument(metavar="BEFORE", help="CSV, TSV, Parquet, JSON Lines, Excel or .npy.")
    ],
    after: Annotated[
        Path | None, typer.Argument(metavar="AFTER", help="Leave it out with --by.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Compare the groups of one file.")
    ] = None,
    alpha: Annotated[float, _option("SHARE", _VERDICT, "The chance of a false alarm.")] = 0.05,
    tolerance: Annotated[
        float | None,
        _option("SHARE", _VERDICT, "Fail only if more than this share of rows surely differs."),
    ] = None,
    exact: Annotated[
        bool, _flag("--exact", _VERDICT, "Visit every pair of rows, however many.")
    ] = False,
    groups: Annotated[
        str | None, _option("COLUMN", _COLUMNS, "Rows with one value here aren't independent.")
    ] = None,
    ordered: Annotated[bool, _flag("--ordered", _COLUMNS, "The rows are a time series.")] = False,
    include: Annotated[
        list[str] | None, _option("COLUMNS", _COLUMNS, "Compare these keys or dates.")
    ] = None,
    exclude: Annotated[list[str] | None, _option("COLUMNS", _COLUMNS, "Leave these out.")] = None,
    categorical: Annotated[
        list[str] | None, _option("COLUMNS", _COLUMNS, "Compare these as categories.")
    ] = None,
    decimal: Annotated[
        list[str] | None, _option(".|,", _FILES, "The decimal mark, where a file leaves it open.")
    ] = None,
    encoding: Annotated[
        list[str] | None, _option("NAME", _FILES, "The encoding, if not UTF-8.")
    ] = None,
    skip: Annotated[
        list[int] | None, _option("N", _FILES, "The number of lines above the header.")
    ] = None,
    report: output.Report = None,
    as_json: output.Json = False,
    seed: output.Seed = 0,
) -> None:
    """Did this table change, where, and by how much?

    Exits with 0 if nothing is found, 1 for a difference, and 2 for trouble.
    """
    from gramless.inference.compare import by_column
    from gramless.inference.compare.api import compare
    from gramless.tables import files
    from gramless.tables.dialect import Dialect

    if (after is None) == (by is None):
        raise InputError("Give two files, or one file and --by COLUMN.")
    paths = [before] if after is None else [before, after]
    output.check_report(report, paths)
    dialects = Dialect.each(len(paths), decimal=decimal, encoding=encoding, skip=skip)
    tables = list(map(files.read, paths, dialects))
    known = {name for table in tables for name in table.columns}
    options: dict[str, Any] = {
        "rng": seed,
        "groups": groups,
        "ordered": ordered,
        "tolerance": tolerance,
        "exact": exact,
        "include": _names(include, known),
        "exclude": _names(exclude, known),
        "categorical": _names(categorical, known),
    }
    if by is None:
        results = [compare(tables[0], tables[1], alpha, **options)]
        summary = results[0].to_dict() if as_json else None
    else:
        each = by_column.compare_by(tables[0], by.strip(), alpha, **options)
        results = list(each.values())
        summary = by_column.to_dict(by, each) if as_json else None
    output.show(results, summary, report)
    raise typer.Exit(int(any(result.reject for result in results)))


def _names(given: list[str] | None, known: Collection[str]) -> list[str]:
    """An option may be repeated, or list names with commas. A name may have a comma too."""
    return [name for text in given or [] for name in ([text] if text in known else text.split(","))]
