"""gramless predict"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gramless._errors import InputError
from gramless.cli import options, output

_COLUMNS = "prediction", "lower", "upper", "std"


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
    """Write a prediction and an interval for each row, or each bag, in the table's order."""
    from gramless import _checks
    from gramless.models.bags.bag_inputs import Grouped
    from gramless.models.bags.estimators import DistributionRegressor
    from gramless.models.evaluation import interval
    from gramless.models.processes import storage
    from gramless.models.processes.estimator import GaussianProcess
    from gramless.report.models import sheet

    _checks.share("level", level)
    options.use(context, backend)
    output.check_sheet(to, [model, table])
    stored = storage.load(model)
    if stored.design is None or stored.scale.ndim or stored.of_bags != bool(stored.bag):
        raise InputError(
            f"{model} was fitted on arrays, bags or several targets. Use it in Python."
        )
    loaded = reading.table(table)
    names = options.names(keep, loaded)
    if stored.bag is None:
        predict = partial(GaussianProcess._from_stored(stored).predict, loaded)
        kept = sheet.kept(loaded, names, _COLUMNS)
    else:
        bags = Grouped.by(loaded.with_columns([stored.bag]), stored.bag)
        predict = partial(DistributionRegressor._from_stored(stored).predict, bags)
        firsts = bags.table.take(bags.edges[:-1])
        kept = {"bag" if stored.bag in _COLUMNS else stored.bag: bags.labels} | sheet.kept(
            firsts, [n for n in names if n != stored.bag], _COLUMNS
        )
    with output.warnings_as_notices():
        mean, spreads = predict(return_std=True)
    results = dict(zip(_COLUMNS, (mean, *interval(mean, spreads, level), spreads), strict=True))
    output.show_sheet(
        loaded.notices, sheet.beside(kept, results), to, {"level": level} if as_json else None
    )
