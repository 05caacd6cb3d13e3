"""gramless predict"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gramless.cli import options, output

_CELLS_AT_ONCE = 2**21
"""This many cells of a large table are predicted at once. Each part costs some seconds of its own,
so this round figure trades those against memory."""


def command(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from gramless fit.")],
    table: options.Table,
    to: output.Sheet = None,
    level: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of rows that intervals should cover.")
    ] = 0.95,
    keep: options.Keep = None,
    reading: options.Reading = options.DEFAULTS,
    backend: options.Backend = "auto",
    as_json: output.Json = False,
    seed: Annotated[int, typer.Option(hidden=True)] = 0,
) -> None:
    """Write each row's or bag's prediction, with an interval or its classes' probabilities."""
    from gramless.common import checks
    from gramless.models.predictions import Predictor
    from gramless.report import sheet
    from gramless.sources import entrance
    from gramless.sources.partitions import Dataset

    checks.share("level", level)
    options.use(context, backend)
    output.check_sheet(to, [model, table], as_json)
    predictor, said = Predictor.load(model, level), set[str]()
    source = entrance.open_source(table, table, reading.each(1)[0])

    def predicted(rows: Any) -> sheet.Sheet:
        names = [name for name in options.names(keep, rows) if name != predictor.bag]
        inputs, firsts, labels = predictor.units(rows)
        kept = labels | sheet.kept(firsts, names, predictor.columns)
        with output.warnings_as_notices():
            results = predictor.predict(inputs)
        for notice in (notice for notice in rows.notices if notice not in said):
            output.notify(notice)
            said.add(notice)
        return sheet.beside(kept, results)

    # A bag's rows may be anywhere, and JSON is laid out by columns.
    whole = as_json or predictor.bag is not None or not isinstance(source, Dataset)
    parts = [entrance.read(source, table)] if whole else Dataset.of(source).parts(_CELLS_AT_ONCE)
    output.show_sheet(map(predicted, parts), to, {"level": level} if as_json else None)
    for notice in predictor.notices():
        output.notify(notice)
