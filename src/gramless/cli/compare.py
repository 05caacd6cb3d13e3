"""gramless compare"""

from dataclasses import replace
from typing import Annotated, Any

import typer

from gramless.cli import options, output
from gramless.cli.options import flag, option
from gramless.common.errors import InputError

_VERDICT = "The verdict"


def command(
    context: typer.Context,
    before: Annotated[str, typer.Argument(metavar="BEFORE", help=options.SOURCE)],
    after: Annotated[
        str | None, typer.Argument(metavar="AFTER", help="Leave it out with --by or --during.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Compare the groups of one file.")
    ] = None,
    alpha: Annotated[float, option("SHARE", _VERDICT, "The chance of a false alarm.")] = 0.05,
    tolerance: Annotated[
        float | None,
        option("SHARE", _VERDICT, "Fail only if more than this share of rows surely differs."),
    ] = None,
    strict: Annotated[
        bool,
        flag("--strict", _VERDICT, "Also fail for an added column, or a far smaller batch."),
    ] = False,
    allow: Annotated[
        list[str] | None,
        option(
            "KIND",
            _VERDICT,
            "Don't fail for schema, rows, changed-rows, repeated-rows, repeated-keys, dates or "
            "unmatched.",
        ),
    ] = None,
    exact: Annotated[
        bool, flag("--exact", _VERDICT, "Visit every pair of rows, however many.")
    ] = False,
    why: Annotated[
        bool, flag("--why", _VERDICT, "Find the fewest columns that account for the change.")
    ] = False,
    target: options.Target = None,
    prediction: options.Prediction = None,
    metric: options.Metric = None,
    max_loss: Annotated[
        float | None,
        option("AMOUNT", options.MODEL, "Fail only if the metric got worse by more than this."),
    ] = None,
    during: Annotated[
        list[str] | None,
        option("FROM..TO", options.TIME, "Use the rows of these dates. Give it for each side."),
    ] = None,
    time: options.Time = None,
    timezone: options.Timezone = None,
    given: options.Given = None,
    groups: options.Groups = None,
    ordered: options.Ordered = False,
    independent: options.Independent = False,
    include: Annotated[
        list[str] | None, option("COLUMNS", options.COLUMNS, "Compare these keys or dates.")
    ] = None,
    exclude: options.Exclude = None,
    categorical: options.Categorical = None,
    reading: options.Reading = options.DEFAULTS,
    scheduler: options.Scheduler = None,
    backend: options.Backend = "auto",
    config: options.Config = None,
    report: output.Report = None,
    show_rows: Annotated[
        bool, typer.Option("--show-rows", help="Show ten rows of the data on the page.")
    ] = False,
    as_json: output.Json = False,
    seed: output.Seed = 0,
) -> None:
    """Did this table change, where, and by how much?

    Exits with 0 if nothing is found, 1 for a difference or a broken table, and 2 for trouble.
    """
    from gramless.inference.compare import by_column
    from gramless.inference.compare.api import compare
    from gramless.sources import entrance
    from gramless.sources.table import Table

    if during and (len(during) != 2 or by is not None):
        raise InputError("Give --during twice, for before and for after, and without --by.")
    if (time or timezone) and not during and not config:
        raise InputError("--time and --timezone only serve --during, which isn't given.")
    if not during and (after is None) == (by is None):
        raise InputError("Give two files, or one file and --by COLUMN.")
    paths = [before] if after is None else [before, after]
    options.use(context, backend)
    output.check_report(report, [*paths, config])
    each_reading = reading.each(len(paths))
    backend = options.connect(context, scheduler, backend)
    tables = entrance.open_each(list(zip(paths, paths, each_reading, strict=True)), backend)
    each_reading[0].refuse_unused()
    if during:
        tables = _during([tables[0], tables[-1]], during, time, timezone)
    settings: dict[str, Any] = {
        "rng": seed,
        "groups": groups,
        "ordered": options.order(context, ordered, independent),
        "tolerance": tolerance,
        "exact": exact,
        "strict": strict,
        "allow": options.names(allow),
        "tolerances": context.meta.get("tolerances"),
        "backend": backend,
        "why": why,
        "target": target,
        "prediction": prediction,
        "metric": metric,
        "max_loss": max_loss,
        **options.roles(
            tables, include=include, exclude=exclude, categorical=categorical, given=given
        ),
    }
    if by is None:
        tables = [replace(t, disposable=True) if isinstance(t, Table) else t for t in tables]
        result: Any = compare(tables[0], tables[1], alpha, **settings)
    else:
        result = by_column.compare_by(tables[0], by, alpha, **settings)
    output.show(result, as_json, report, show_rows=show_rows)
    raise output.ExitCode(int(result.reject))


def _during(
    tables: list[Any], ranges: list[str], time: list[str] | None, timezone: str | None
) -> list[Any]:
    from gramless.inference.compare.during import rows_during

    return [
        rows_during(table, when, options.names(time, table.head()), timezone)
        for table, when in zip(tables, ranges, strict=True)
    ]
