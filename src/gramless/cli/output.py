"""Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import io
import json
import os
import re
import select
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from gramless.common import atomic
from gramless.common.errors import InputError
from gramless.common.privacy import Quoting
from gramless.common.secrets import redacted

if TYPE_CHECKING:
    from gramless.report.lines import Line

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the random choices.")]
Report = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Also write an HTML page. compare and history write Markdown to an .md file.",
    ),
]
Sheet = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write the CSV here, and don't print it."),
]

_FLAGS = {"table_name": "table", "n_components": "components"}
_CHECKED = (
    "alarm_rate|alpha|backend|confidence|decimal|encoding|level|method|n_components|run_length|skip|solver"
    "|tolerance"
)
_ARGUMENT = re.compile(
    rf"""(?<!\w)(['"]).*?\1(?!\w)|`(?P<ticked>[a-z_]+)`"""
    rf"|(?:^|(?<=^error: ))(?P<leading>{_CHECKED})(?= must | can be )"
)
_broken: set[int] = set()


class Verdict(Exception):
    """Ends a command with its own exit code. Nothing else may end it with 1."""


def with_flags(message: str) -> str:
    """Put flags in place of the arguments that a message names. Users' quoted text stays."""

    def flag(match: re.Match[str]) -> str:
        name = match["ticked"] or match["leading"]
        return "--" + _FLAGS.get(name, name).replace("_", "-") if name else match[0]

    found = _ARGUMENT.sub(flag, message.replace("`ordered=False`", "`independent`"))
    return Quoting(found, with_flags(message.discreet)) if isinstance(message, Quoting) else found


def flagged(result: Any) -> Any:
    """Rewrite a result's notices with flags, for its JSON and its page."""
    result.notices[:] = map(with_flags, result.notices)
    return result


def notify(message: str) -> None:
    """A standard error that is closed or full changes neither the result nor the exit code."""
    from gramless.report.lines import printable

    for argument in sys.argv[1:]:  # A URL may have been given where a file was wanted.
        for typed in argument, argument.partition("=")[2] * argument.startswith("--"):
            for form in typed, str(Path(typed)):
                message = message.replace(form, redacted(form))
    try:
        if sys.stderr:
            print(f"gramless: {printable(with_flags(message))}", file=sys.stderr, flush=True)
    except OSError:
        silence(sys.stderr)


def fail(message: str) -> NoReturn:
    notify(f"error: {message}")
    sys.exit(2)


def silence(stream: Any) -> None:
    """Send a broken stream to nowhere, so that flushing it at exit can't fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    _broken.add(stream.fileno())


def reader_is_gone() -> bool:
    """Return whether standard output is a pipe whose reader, such as `head`, has left."""
    with suppress(AttributeError, OSError):  # Windows can't poll, and finds out by writing.
        (poller := select.poll()).register(sys.stdout, select.POLLERR)
        if poller.poll(0):
            return True
    return 1 in _broken


@contextmanager
def warnings_as_notices() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: notify(str(message))
        yield


def check_output(flag: str, path: Path | None, others: Sequence[Path | str | None]) -> None:
    """Before the work, so that a slip of the keyboard costs neither time nor data."""
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{flag} needs a file in a folder that exists, but is {path}.")
    for other in (Path(other) for other in others if other):
        same = path.exists() and other.exists() and path.samefile(other)
        if same or path.resolve() == other.resolve():
            raise InputError(f"{flag} would overwrite {path}, which is being read or written.")


@contextmanager
def alone(state: Path | None) -> Iterator[None]:
    """Lock a state file, as two runs on it would each overwrite the other's rows."""
    from filelock import FileLock, Timeout

    if state is None:
        yield
        return
    if state.is_dir() or not state.parent.is_dir():
        raise InputError(f"--state needs a file in a folder that exists, but is {state}.")
    try:
        with FileLock(state.with_name(state.name + ".lock"), blocking=False):
            yield
    except Timeout:
        raise InputError(f"Another run is using {state}.") from None


def check_sheet(path: Path | None, inputs: Sequence[Path | str]) -> None:
    check_output("--output", path, inputs)
    if path and path.suffix.lower() in (".parquet", ".pq", ".xlsx", ".npy", ".gz", ".tsv"):
        raise InputError(f"--output is written as CSV, or with --json as JSON, but is {path}.")


def is_markdown(report: Path | None) -> bool:
    return report is not None and report.suffix.lower() in (".md", ".markdown")


def check_report(
    report: Path | None, inputs: Sequence[Path | str | None], *, markdown: bool = False
) -> None:
    check_output("--report", report, inputs)
    if markdown and is_markdown(report):
        return
    if report and report.is_file() and report.suffix.lower() not in (".html", ".htm"):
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
        atomic.write(report, page().encode())
        notify(f"The report is in {report}.")


def show_sheet(
    sheets: Iterable[dict[str, Any]], to: Path | None, about: dict[str, Any] | None
) -> None:
    """Write each part of a sheet as CSV when it comes. With anything to say `about` it, write JSON.

    JSON is laid out by columns, so it takes the whole sheet as one part.
    """
    from gramless.report.models.sheet import as_csv

    to_terminal = to is None and sys.stdout.isatty()
    texts = (
        json.dumps(about | {"columns": sheet}, allow_nan=False) + "\n"
        if about
        else as_csv(sheet, to_terminal, header=not turn)
        for turn, sheet in enumerate(sheets)
    )
    if to is not None:
        atomic.write(to, map(str.encode, texts))
        notify(f"The rows are in {to}.")
        return
    if isinstance(sys.stdout, io.TextIOWrapper):  # Data is UTF-8, whatever the terminal is.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    for text in texts:
        _print(text)
        if reader_is_gone():
            return


def show_lines(lines: Iterable[Line]) -> None:
    from rich.console import Console

    from gramless.report.lines import styled

    console = Console(soft_wrap=True)
    with console.capture() as printed:
        console.print(styled(lines))
    _print(printed.get())


def show_event(event: dict[str, Any]) -> None:
    _print(json.dumps(event, allow_nan=False) + "\n")


def show_comparison(
    result: Any, as_json: bool, report: Path | None, show_rows: bool = False
) -> None:
    """Show a comparison of two tables, or of the groups of one."""
    from gramless.report.compare import text

    each = list(result.groups.values()) if hasattr(result, "groups") else [result]
    page = result.to_markdown if is_markdown(report) else partial(result.to_html, show_rows)
    show(result.notices, result.to_dict() if as_json else text.of_all(each), report, page)


def _print(text: str) -> None:
    """A reader that stops early, such as `head`, changes neither the exit code nor the report."""
    try:
        print(text, end="", flush=True)
    except OSError as error:
        silence(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"The output can't be written: {error.strerror}.") from None
