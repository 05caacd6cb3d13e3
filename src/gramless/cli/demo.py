"""gramless demo"""

import io
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from gramless.cli import output
from gramless.common import atomic
from gramless.common.errors import InputError


def command(
    report: output.Report = None,
    as_json: output.Json = False,
    seed: output.Seed = 0,
    orders: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Only write the made-up orders to this CSV file."),
    ] = None,
) -> None:
    """Compare two real tables that scikit-learn ships, and find incidents in made-up orders."""
    output.check_report(report, [])
    if orders is not None:
        _write_orders(orders)
        return
    _compare_patients(report, as_json, seed)
    if not as_json:
        _find_incidents(seed)


def _write_orders(path: Path) -> None:
    from pyarrow import csv

    from gramless.cli.demo_orders import orders

    output.check_output("--orders", path, [])
    if path.suffix.lower() != ".csv" or path.exists():
        raise InputError(f"--orders needs the name of a new .csv file, but is {path}.")
    csv.write_csv(orders(), text := io.BytesIO())
    atomic.write(path, text.getvalue())
    output.notify(f"90 days of made-up orders are in {path}.")


def _find_incidents(seed: int) -> None:
    from gramless.cli.demo_orders import orders
    from gramless.inference.history.api import history

    output.print_text("\n")
    output.notify("A made-up shop's orders, with two planted faults: which days went wrong?")
    found = history(orders(), "ordered", rng=seed)._summary()
    # The last block is a command to look closer, which these orders have no file for.
    output.show_document(replace(found, blocks=found.blocks[:-1]))
    output.notify("To try it yourself: gramless demo --orders orders.csv")
    output.notify("And then: gramless history orders.csv --time ordered --report history.html")


def _compare_patients(report: Path | None, as_json: bool, seed: int) -> None:
    from sklearn.datasets import load_diabetes

    from gramless.inference.compare.api import compare
    from gramless.sources.memory import from_memory

    print(
        "gramless: Diabetes patients (Efron, Hastie, Johnstone and Tibshirani, 2004): are those "
        "of 50 and over like the younger ones?",
        file=sys.stderr,
    )
    measures, progression = load_diabetes(return_X_y=True, scaled=False)
    names = "sex", "BMI", "blood pressure", "cholesterol", "LDL", "HDL", "cholesterol / HDL"
    columns = dict(zip((*names, "log triglycerides", "glucose"), measures.T[1:], strict=True))
    table = columns | {"progression": progression}
    older = measures[:, 0] >= 50
    before, after = (
        from_memory({name: values[rows] for name, values in table.items()}, label)
        for rows, label in ((~older, "under 50"), (older, "50 and over"))
    )
    result = compare(before, after, rng=seed)
    output.show(result, as_json, report)
