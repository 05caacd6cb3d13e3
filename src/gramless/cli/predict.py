"""gramless predict"""

from pathlib import Path
from typing import Annotated

import typer

from gramless._errors import InputError
from gramless.cli import options, output

_COLUMNS = "prediction", "lower", "upper", "std"


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from gramless fit.")],
    table: options.Table,
    to: output.Sheet = None,
    level: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of rows that intervals should cover.")
    ] = 0.95,
    keep: options.Keep = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    skip: options.Skip = None,
    as_json: output.Json = False,
    seed: Annotated[int, typer.Option(hidden=True)] = 0,
) -> None:
    """Write a prediction and an interval for each row, in the table's order."""
    from gramless import _checks
    from gramless.models.evaluation import interval
    from gramless.models.process import GaussianProcess
    from gramless.report.models import sheet

    _checks.share("--level", level)
    output.check_output("--output", to, [model, table])
    fitted = GaussianProcess.load(model)
    if fitted._design is None or fitted._scale.ndim:
        raise InputError(
            f"{model} was fitted on an array, or to several targets. Use it in Python."
        )
    loaded = options.read(table, decimal, encoding, skip)
    kept = sheet.kept(loaded, options.names(keep, loaded.columns), _COLUMNS)
    with output.warnings_as_notices():
        mean, spreads = fitted.predict(loaded, return_std=True)
    results = dict(zip(_COLUMNS, (mean, *interval(mean, spreads, level), spreads), strict=True))
    output.show_sheet(
        loaded.notices, sheet.beside(kept, results), to, {"level": level} if as_json else None
    )
