"""gramless thin"""

from typing import Annotated

import typer

from gramless.cli import options, output


def command(
    context: typer.Context,
    table: options.Table,
    rows: Annotated[int, typer.Option(min=1, metavar="N", help="How many rows to choose.")],
    to: output.Sheet = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    categorical: options.Categorical = None,
    reading: options.Reading = options.DEFAULTS,
    backend: options.Backend = "auto",
    as_json: output.Json = False,
    seed: output.Seed = 0,
) -> None:
    """Write the few rows that best stand for a table, with all their columns."""
    from gramless.inference.thin.api import thin
    from gramless.report import sheet
    from gramless.sources import entrance

    options.use(context, backend)
    output.check_sheet(to, [table])
    source = entrance.open_source(table, table, reading.each(1)[0])
    roles = options.roles(source, include=include, exclude=exclude, categorical=categorical)
    result = thin(source, rows, seed, **roles)
    chosen = result._chosen
    output.show_with_rows(result, [sheet.kept(chosen, list(chosen.columns), [])], to, as_json)
