"""gramless reweight"""

from typing import Annotated

import typer

from gramless.cli import options, output


def command(
    context: typer.Context,
    table: options.Table,
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="The table that it should look like.")
    ],
    to: output.Sheet = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    categorical: options.Categorical = None,
    reading: options.Reading = options.DEFAULTS,
    backend: options.Backend = "auto",
    as_json: output.Json = False,
    seed: output.Seed = 0,
) -> None:
    """Write a table's rows, each with a weight, so that it looks like a target."""
    from gramless.engine.spans import runs
    from gramless.inference.reweight.api import reweight
    from gramless.report import sheet
    from gramless.sources import entrance
    from gramless.sources.names import loose
    from gramless.sources.partitions import rows_at_once

    options.use(context, backend)
    output.check_sheet(to, [table, target])
    hows = reading.each(2)
    own, other = (entrance.read(at, at, how) for at, how in zip((table, target), hows, strict=True))
    hows[0].refuse_unused()
    roles = options.roles([own, other], include=include, exclude=exclude, categorical=categorical)
    result = reweight(own, other, seed, **roles)
    name = "weight"
    while loose(name) in map(loose, own.columns):
        name = f"sample_{name}"
    if name != "weight":
        result.notices.append(f"The weights are in {name!r}, as {table} has a column 'weight'.")
    sheets = (
        sheet.beside(sheet.kept(own.take(run), list(own.columns), []), {name: result.weights[run]})
        for run in runs(slice(0, len(own)), rows_at_once(own.width))
    )
    output.show_with_rows(result, sheets, to, as_json)
