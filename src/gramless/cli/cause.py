"""gramless cause"""

from typing import Annotated

import typer

from gramless.cli import options, output
from gramless.cli.options import option

_VERDICT = "The verdict"
_METHODS = "committee, combined, rcc, grci, granularity, anm, location_scale or embedding."


def command(
    table: options.Table,
    x: Annotated[str, typer.Argument(metavar="X", help="A column of numbers.")],
    y: Annotated[str, typer.Argument(metavar="Y", help="Another.")],
    method: Annotated[str, option("NAME", _VERDICT, _METHODS)] = "committee",
    confidence: Annotated[
        float, option("SHARE", _VERDICT, "Stay undecided below this probability.")
    ] = 0.7,
    reading: options.Reading = options.DEFAULTS,
    report: output.Report = None,
    as_json: output.Json = False,
    seed: output.Seed = 0,
) -> None:
    """Does X cause Y, or Y cause X?

    Exits with 0 whatever is found, and with 2 for trouble.
    """
    from gramless.causal.api import of_columns
    from gramless.sources.names import plain_name

    output.check_report(report, [table])
    loaded = reading.table(table)
    result = of_columns(loaded, plain_name(x), plain_name(y), seed, method, confidence)
    output.show(result, as_json, report)
