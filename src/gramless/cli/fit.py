"""gramless fit"""

from pathlib import Path
from typing import Annotated

import typer

from gramless.cli import options, output
from gramless.cli.options import flag, option
from gramless.common.errors import InputError

_MODEL = "The model"


def command(
    context: typer.Context,
    table: options.Table,
    target: Annotated[
        str, typer.Option(metavar="COLUMN", help="The numbers or labels to predict.")
    ],
    to: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model here.")
    ] = None,
    bag: Annotated[
        str | None,
        option("COLUMN", _MODEL, "Rows with one value here are one input, with one target."),
    ] = None,
    kernel: options.Kernel = None,
    solver: Annotated[str, option("NAME", _MODEL, "auto, cholesky, cg or nystrom.")] = "auto",
    ordered: Annotated[
        bool, flag("--ordered", options.COLUMNS, "Hold out the last rows, as for a forecast.")
    ] = False,
    groups: Annotated[
        str | None, option("COLUMN", options.COLUMNS, "Hold out rows with one value here together.")
    ] = None,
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
    """Fit a Gaussian process, and say how well it predicts rows that it didn't see."""
    from gramless.columns.schema import Roles
    from gramless.models import storage
    from gramless.models.evaluation import Judged, evaluate, evaluate_classes, has_labels
    from gramless.models.holdout import Request
    from gramless.models.page import EvaluationReport
    from gramless.models.processes.classification import ProcessClassification
    from gramless.models.processes.regression import ProcessRegression
    from gramless.sources import formats
    from gramless.sources.locations import Location
    from gramless.sources.names import as_spelt, plain_name

    if bag is not None and kernel is not None:
        raise InputError("With --bag, the model chooses its own kernel. Leave out --kernel.")
    if bag is not None and groups is not None:
        raise InputError("With --bag, whole bags are held out. Leave out --groups.")
    options.use(context, backend)
    output.check_report(report, [table])
    output.check_output("--output", to, [table, report])
    if to and to.exists() and formats.named_format(Location(to.as_posix())):
        raise InputError(f"--output would overwrite {to}, which is a table.")
    loaded = reading.table(table)
    roles = Roles.of(
        **options.roles(loaded, include=include, exclude=exclude, categorical=categorical),
        groups=bag,
    ).spelt_as(loaded.columns)
    target = as_spelt(plain_name(target), loaded.columns)
    request = Request(groups and as_spelt(plain_name(groups), loaded.columns), ordered, independent)
    with output.warnings_as_notices():
        if bag is None and has_labels(loaded, target, roles):
            classifier = ProcessClassification(kernel, solver=solver, rng=seed)
            result: Judged = evaluate_classes(classifier, loaded, target, roles, request)
            stored = classifier._stored()
        else:
            estimator = ProcessRegression
            if bag is not None:
                from gramless.models.bags.estimators import DistributionRegressor

                estimator = DistributionRegressor
            model = estimator(kernel, solver=solver, rng=seed, warp=True, heteroscedastic=True)
            result = evaluate(model, loaded, target, roles, request)
            stored = model._stored(target, roles.groups)
    if to is not None:
        storage.save(stored, to)
    output.show(EvaluationReport(result), as_json, report)
    output.notify(f"The model is in {to}." if to else "The model was not saved: -o names a file.")
