"""gramless demo"""

import io
import shlex
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from gramless.cli import options, output
from gramless.common import atomic
from gramless.common.errors import InputError


def command(
    context: typer.Context,
    report: output.Report = None,
    as_json: output.Json = False,
    seed: output.Seed = 0,
    orders: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Only write the made-up orders to this CSV file."),
    ] = None,
    warehouse: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Only write the made-up warehouse, for check."),
    ] = None,
) -> None:
    """Compare two real tables that scikit-learn ships, and check a made-up warehouse."""
    output.check_report(report, [])
    if orders is not None:
        _write_orders(orders)
    if warehouse is not None:
        _write_warehouse(warehouse)
    if orders or warehouse:
        return
    _compare_patients(report, as_json, seed)
    if not as_json:
        _check_a_night(context, seed)


def _write_orders(path: Path) -> None:
    from pyarrow import csv

    from gramless.cli.demo_shop import orders

    output.check_output("--orders", path, [])
    if path.suffix.lower() != ".csv" or path.exists():
        raise InputError(f"--orders needs the name of a new .csv file, but is {path}.")
    csv.write_csv(orders(), text := io.BytesIO())
    atomic.write(path, text.getvalue())
    output.notify(f"90 days of made-up orders are in {path}.")


def _write_warehouse(folder: Path) -> None:
    from gramless.cli import demo_shop

    if folder.exists() or not folder.parent.is_dir():
        raise InputError(f"--warehouse needs the name of a new folder, but is {folder}.")
    folder.mkdir()
    output.notify(f"Now try: gramless check {shlex.quote(str(demo_shop.write(folder)))}")


def _check_a_night(context: typer.Context, seed: int) -> None:
    from gramless.cli import check_run, demo_shop
    from gramless.inference.check import page

    output.print_text("\n")
    output.notify("A made-up shop's orders, with two planted faults: which days went wrong?")
    with TemporaryDirectory(prefix="gramless-") as folder:
        file = options.config_file(context, demo_shop.write(Path(folder), seed))
        night = check_run.checking(file, Path(folder), demo_shop.MORNING)
    orders = next(table for table in night.tables if table.name == "orders")
    if orders.history is None:
        raise InputError(orders.trouble)
    past = orders.history._summary()
    # The last block is a command to look closer, whose database is gone by now.
    output.show_document(replace(past, blocks=past.blocks[:-1]))
    output.print_text("\n")
    output.notify("And every night, for all its tables: is the warehouse healthy?")
    output.show_document(page.summary(night))
    output.notify("To try it yourself: gramless demo --warehouse shop")


def _compare_patients(report: Path | None, as_json: bool, seed: int) -> None:
    from sklearn.datasets import load_diabetes

    from gramless.inference.compare.api import compare
    from gramless.sources.memory import from_memory

    output.notify(
        "Diabetes patients (Efron, Hastie, Johnstone and Tibshirani, 2004): are those of 50 and "
        "over like the younger ones?"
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
