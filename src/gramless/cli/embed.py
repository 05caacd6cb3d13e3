"""gramless embed"""

from pathlib import Path
from typing import Annotated

import typer

from gramless.cli import options, output
from gramless.common import atomic
from gramless.common.errors import InputError


def command(
    context: typer.Context,
    table: options.Table,
    to: output.Sheet = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A .png, .svg or .pdf. By default, a new .png beside -o."
        ),
    ] = None,
    components: Annotated[int, typer.Option(min=1, metavar="N", help="How many.")] = 2,
    kernel: options.Kernel = None,
    color: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Colour the plot by this, and leave it out."),
    ] = None,
    keep: options.Keep = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    categorical: options.Categorical = None,
    reading: options.Reading = options.DEFAULTS,
    backend: options.Backend = "auto",
    as_json: output.Json = False,
    seed: output.Seed = 0,
) -> None:
    """Write each row's kernel principal components, and plot the first two."""
    from gramless.columns.schema import Roles
    from gramless.engine.schedule import serial_blas
    from gramless.models.components import embedding
    from gramless.models.components.embedding import colours, drivers_of, embed
    from gramless.models.components.kernel_pca import KernelPCA
    from gramless.report import sheet
    from gramless.sources.names import as_spelt, plain_name

    beside = to.with_suffix(".png") if to and to.name and not plot else None
    taken = beside is not None and beside.exists()
    plot = plot or (None if taken else beside)
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot must end in .png, .svg or .pdf, but is {plot}.")
    options.use(context, backend)
    context.with_resource(serial_blas())
    output.check_sheet(to, [table], as_json)
    output.check_output("--plot", plot, [table, to])
    loaded = reading.table(table)
    named = options.roles(loaded, include=include, exclude=exclude, categorical=categorical)
    roles, colour = Roles(**named), None
    if color is not None:
        color = as_spelt(plain_name(color), loaded.columns)
        colour = color, colours(loaded, color, as_labels=color in roles.categorical)
        roles = roles.without([color])
    model = KernelPCA(kernel, components, rng=seed)
    with output.warnings_as_notices():
        scores = embed(model, loaded, roles)
    results = {f"component_{k}": values for k, values in enumerate(scores.T, 1)}
    kept = sheet.kept(loaded, options.names(keep, loaded), list(results))
    shares = model.explained_variance_ratio_
    drivers = drivers_of(model)
    about = {"explained_variance_ratio": shares.tolist(), "drivers": drivers} if as_json else None
    for notice in model.notices_:
        output.notify(notice)
    output.show_sheet([sheet.beside(kept, results)], to, about)
    output.notify(f"The components hold {shares.sum():.0%} of the variance in the kernel's space.")
    for name, own in zip(results, drivers, strict=True):
        leading = [
            f"{column[:60]!r} ({share:.0%})" for column, share in own.items() if share >= 0.05
        ]
        output.notify(f"{name} follows {', '.join(leading[:4]) or 'no one column'}.")
    if taken:
        output.notify(f"{beside} is left as it is. To replace it, name it with --plot.")
        return
    if plot:
        from gramless.report.figures import as_file

        chart = embedding.chart_of(scores, shares, colour)
        atomic.write(plot, as_file(chart, plot.suffix[1:].lower(), dpi=130))
    output.notify(f"The plot is in {plot}." if plot else "For a plot, name a file with --plot.")
