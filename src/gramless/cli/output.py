"""Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from gramless import _atomic
from gramless._errors import InputError

if TYPE_CHECKING:
    from gramless.inference.compare.result import Comparison
    from gramless.report.lines import Line

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the random choices.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML page.")]


def notify(message: str) -> None:
    from gramless.report.lines import printable

    print(f"gramless: {printable(message)}", file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    notify(f"error: {message}")
    sys.exit(2)


def check_report(report: Path | None, inputs: Sequence[Path]) -> None:
    """Before the work, so that a slip of the keyboard costs neither time nor data."""
    if report is None:
        return
    if report.is_dir() or not report.parent.is_dir():
        raise InputError(f"--report needs a file in a folder that exists, but is {report}.")
    if report.exists() and any(path.exists() and report.samefile(path) for path in inputs):
        raise InputError(f"--report would overwrite {report}, which is being read.")
    if report.exists() and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report would overwrite {report}, which is not an .html file.")


def show(
    notices: Iterable[str],
    outcome: Iterable[Line] | dict[str, Any],
    report: Path | None,
    page: Callable[[], str],
) -> None:
    """The outcome is lines of text, or a dict to print as JSON."""
    for notice in dict.fromkeys(notices):
        notify(notice)
    if isinstance(outcome, dict):
        _print(json.dumps(outcome, indent=2, allow_nan=False) + "\n")
    else:
        show_lines(outcome)
    if report is not None:
        try:
            _atomic.write_text(report, page())
        except OSError as error:
            raise InputError(f"{report} can't be written: {error.strerror}.") from None
        notify(f"The report is in {report}.")


def show_lines(lines: Iterable[Line]) -> None:
    from rich.console import Console

    from gramless.report.lines import styled

    console = Console(soft_wrap=True)
    with console.capture() as printed:
        console.print(styled(lines))
    _print(printed.get())


def show_event(event: dict[str, Any]) -> None:
    _print(json.dumps(event, allow_nan=False) + "\n")


def show_comparisons(
    results: Sequence[Comparison], as_json: dict[str, Any] | None, report: Path | None
) -> None:
    from gramless.report.compare import text

    def page() -> str:
        from gramless.report.compare import html  # It loads Matplotlib, which takes a while.

        return html.page(results)

    notices = (notice for result in results for notice in result.notices)
    show(notices, as_json or text.of_all(results), report, page)


def _print(text: str) -> None:
    """A reader that stops early, such as `head`, changes neither the exit code nor the report."""
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
