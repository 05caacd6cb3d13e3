"""Results go to standard output, and everything else to standard error."""

import io
import json
import os
import re
import select
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from gramless.common import atomic
from gramless.common.errors import InputError
from gramless.common.privacy import Quoting, discreet
from gramless.common.secrets import redacted
from gramless.report.document import Document, printable

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the random choices.")]
Report = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Also write an HTML page, or Markdown to an .md file."),
]
Sheet = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write the CSV here, and don't print it."),
]

_MARKDOWN = ".md", ".markdown"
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


class ExitCode(Exception):
    """Ends a command with its own exit code. Nothing else may end it with 1."""


def with_flags(message: str, form: str = "--{}") -> str:
    """Put flags in place of the arguments that a message names. Users' quoted text stays."""

    def flag(match: re.Match[str]) -> str:
        name = match["ticked"] or match["leading"]
        return form.format(_FLAGS.get(name, name).replace("_", "-")) if name else match[0]

    found = _ARGUMENT.sub(flag, message.replace("`ordered=False`", "`independent`"))
    if isinstance(message, Quoting):
        return Quoting(found, with_flags(message.discreet, form))
    return found


def with_keys(message: str) -> str:
    """Name arguments by their keys in a config file."""
    return with_flags(message, "'{}'")


def notify(message: str) -> None:
    """A standard error that is closed or full changes neither the result nor the exit code."""
    for argument in sys.argv[1:]:  # A URL may have been given where a file was wanted.
        for typed in argument, argument.partition("=")[2] * argument.startswith("--"):
            for form in typed, str(Path(typed)):
                message = message.replace(form, redacted(form))
    try:
        if sys.stderr:
            print(f"gramless: {printable(with_flags(message))}", file=sys.stderr, flush=True)
    except OSError:
        silence(sys.stderr)


def explained(error: Exception) -> str:
    """Return what a user is told of any failure."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There isn't enough memory for these tables. Use fewer rows or columns."
    if isinstance(error, OSError):
        return redacted(str(error))
    return f"This is a fault in gramless, and not in your data: {redacted(repr(error))}"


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


def check_sheet(path: Path | None, inputs: Sequence[Path | str], as_json: bool = False) -> None:
    """Refuse a name that promises another format, as nothing could then read the file."""
    from gramless.sources.formats import FORMATS
    from gramless.sources.locations import COMPRESSIONS

    check_output("--output", path, inputs)
    known = {*COMPRESSIONS, *(suffix for one in FORMATS for suffix in one.suffixes)}
    fitting = {".csv", *([".json", ".jsonl", ".ndjson"] if as_json else [])}
    if path and path.suffix.lower() in known - fitting:
        raise InputError(f"--output is written as {'JSON' if as_json else 'CSV'}, but is {path}.")


def check_report(report: Path | None, inputs: Sequence[Path | str | None]) -> None:
    check_output("--report", report, inputs)
    if report and report.is_file() and report.suffix.lower() not in (".html", ".htm", *_MARKDOWN):
        raise InputError(f"--report would overwrite {report}, which is not an .html or .md file.")


def show(result: Any, as_json: bool, report: Path | None, **options: Any) -> None:
    """Print a `Described` result, and write its report with the `options` of its document."""
    for notice in dict.fromkeys(result.notices):
        notify(notice)
    if as_json:
        show_json(_json_with_flags(result.to_dict()))
    else:
        show_document(result._summary())
    if report is not None:
        write_report(result._document(**options), report)


def show_json(fields: dict[str, Any]) -> None:
    print_text(json.dumps(fields, indent=2, allow_nan=False) + "\n")


def write_report(document: Document, report: Path) -> None:
    from gramless.report import html, markdown

    document = replace(document, notices=list(map(with_flags, document.notices)))
    render = markdown.render if report.suffix.lower() in _MARKDOWN else html.page
    atomic.write(report, render(document).encode())
    notify(f"The report is in {report}.")


def _json_with_flags(fields: dict[str, Any]) -> dict[str, Any]:
    found = fields | {"notices": [with_flags(discreet(notice)) for notice in fields["notices"]]}
    if "groups" in fields:
        found["groups"] = {name: _json_with_flags(own) for name, own in fields["groups"].items()}
    return found


def show_sheet(
    sheets: Iterable[dict[str, Any]], to: Path | None, about: dict[str, Any] | None
) -> None:
    """Write each part of a sheet as CSV when it comes. With anything to say `about` it, write JSON.

    JSON is laid out by columns, so it takes the whole sheet as one part.
    """
    from gramless.report.sheet import as_csv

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
        print_text(text)
        if reader_is_gone():
            return


def show_with_rows(
    result: Any, sheets: Iterable[dict[str, Any]], to: Path | None, as_json: bool
) -> None:
    """Print a result and write its rows. If those are printed instead, the result is a notice."""
    if to is not None or not as_json:
        show_sheet(sheets, to, None)
    if to is not None or as_json:
        show(result, as_json, None)
        return
    summary = result._summary()
    for sentence in *dict.fromkeys(result.notices), f"{summary.headline}.", *summary.lead:
        notify(sentence)


def show_document(document: Document) -> None:
    from rich.console import Console

    from gramless.report.terminal import styled

    console = Console(soft_wrap=True)
    with console.capture() as printed:
        console.print(styled(document))
    print_text(printed.get())


def show_event(event: dict[str, Any]) -> None:
    print_text(json.dumps(event, allow_nan=False) + "\n")


def print_text(text: str) -> None:
    """A reader that stops early, such as `head`, changes neither the exit code nor the report."""
    try:
        print(text, end="", flush=True)
    except OSError as error:
        silence(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"The output can't be written: {error.strerror}.") from None
