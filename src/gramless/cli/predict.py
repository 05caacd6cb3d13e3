"""gramless predict"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gramless._errors import InputError
from gramless.cli import options, output

_COLUMNS = "prediction", "lower", "upper", "std"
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
    """Write a prediction and an interval for each row, or each bag, in the table's order."""
    from gramless import _checks
    from gramless.columns.notation import MarksOfParts
    from gramless.columns.parser import ColumnParser
    from gramless.models.bags.bag_inputs import Grouped
    from gramless.models.bags.estimators import DistributionRegressor
    from gramless.models.evaluation import interval
    from gramless.models.processes import storage
    from gramless.models.processes.estimator import GaussianProcess
    from gramless.report.models import sheet
    from gramless.sources import entrance
    from gramless.sources.partitions import Dataset

    _checks.share("level", level)
    options.use(context, backend)
    output.check_sheet(to, [model, table])
    stored = storage.load(model)
    if stored.design is None or stored.scale.ndim or stored.of_bags != bool(stored.bag):
        raise InputError(
            f"{model} was fitted on arrays, bags or several targets. Use it in Python."
        )
    source = entrance.open_source(table, table, reading.each(1)[0])
    model_class = GaussianProcess if stored.bag is None else DistributionRegressor
    fitted, said = model_class._from_stored(stored), set[str]()
    marks, numbers = MarksOfParts(), [f for f in stored.design.fields if f.kind == "number"]

    def predicted(rows: Any) -> sheet.Sheet:
        names, spelt = options.names(keep, rows), rows.spelt_as([f.name for f in numbers])
        for field in (field for field in numbers if field.name in spelt.columns):
            marks.check(ColumnParser.of(spelt, field.name), field.styles[0])
        if stored.bag is None:
            inputs, kept = rows, sheet.kept(rows, names, _COLUMNS)
        else:
            inputs = Grouped.by(rows.with_columns([stored.bag]), stored.bag)
            firsts = inputs.table.take(inputs.edges[:-1])
            kept = {"bag" if stored.bag in _COLUMNS else stored.bag: inputs.labels}
            kept |= sheet.kept(firsts, [name for name in names if name != stored.bag], _COLUMNS)
        with output.warnings_as_notices():
            mean, spreads = fitted.predict(inputs, return_std=True)
        for notice in (notice for notice in rows.notices if notice not in said):
            output.notify(notice)
            said.add(notice)
        results = mean, *interval(mean, spreads, level), spreads
        return sheet.beside(kept, dict(zip(_COLUMNS, results, strict=True)))

    # A bag's rows may be anywhere, and JSON is laid out by columns.
    whole = as_json or stored.bag is not None or not isinstance(source, Dataset)
    parts = [entrance.read(source, table)] if whole else Dataset.of(source).parts(_CELLS_AT_ONCE)
    output.show_sheet(map(predicted, parts), to, {"level": level} if as_json else None)
