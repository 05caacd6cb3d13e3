"""gramless depend"""

from typing import Annotated

import typer

from gramless.cli import options, output
from gramless.cli.options import flag, option

_QUESTION = "The question"


def command(
    context: typer.Context,
    table: options.Table,
    columns: Annotated[
        list[str] | None, typer.Argument(metavar="[COLUMNS]", help="Test only these.")
    ] = None,
    target: Annotated[
        str | None, option("COLUMN", _QUESTION, "Test every other column against this one.")
    ] = None,
    select: Annotated[
        int | None, option("N", _QUESTION, "Pick up to N columns that each add to the others.")
    ] = None,
    given: Annotated[
        list[str] | None, option("COLUMNS", _QUESTION, "Test for what these don't account for.")
    ] = None,
    joint: Annotated[
        bool, flag("--joint", _QUESTION, "Also test all the columns together.")
    ] = False,
    alpha: Annotated[float, option("SHARE", _QUESTION, "The false discovery rate.")] = 0.05,
    groups: options.Groups = None,
    ordered: options.Ordered = False,
    independent: options.Independent = False,
    include: options.Include = None,
    exclude: options.Exclude = None,
    categorical: options.Categorical = None,
    reading: options.Reading = options.DEFAULTS,
    backend: options.Backend = "auto",
    report: output.Report = None,
    as_json: output.Json = False,
    seed: output.Seed = 0,
) -> None:
    """Which columns depend on which, and what does correlation miss?

    Exits with 0 whatever is found, and with 2 for trouble.
    """
    from gramless.inference.dependence.survey import dependence

    options.use(context, backend)
    output.check_report(report, [table])
    loaded = reading.table(table)
    listed = options.roles(
        loaded,
        given=given,
        columns=columns,
        include=include,
        exclude=exclude,
        categorical=categorical,
    )
    order = options.order(context, ordered, independent)
    result = dependence(
        loaded,
        target,
        seed,
        select=select,
        joint=joint,
        alpha=alpha,
        groups=groups,
        ordered=order,
        **listed,
    )
    output.show(result, as_json, report)
