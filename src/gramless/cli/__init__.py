"""The command line: arguments in, exit code out. Commands import what they need when they run."""

import io
import sys
from typing import Annotated

import typer

import gramless
from gramless.cli import cause, compare, demo, depend, embed, fit, monitor, output, predict

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command("compare")(compare.command)
app.command("monitor")(monitor.command)
app.command("depend")(depend.command)
app.command("cause")(cause.command)
app.command("fit")(fit.command)
app.command("predict")(predict.command)
app.command("embed")(embed.command)
app.command("demo")(demo.command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gramless {gramless.__version__}")
        raise typer.Exit


@app.callback()
def _gramless(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Kernel statistics on real data."""


def main() -> None:
    """Exit code 1 means a difference, so no failure may end with it, as an exception would."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="gramless")
    except gramless.InputError as error:
        output.fail(str(error))
    except MemoryError:
        output.fail("There isn't enough memory for these tables. Use fewer rows or columns.")
    except OSError as error:
        output.fail(str(error))
    except Exception as error:
        output.fail(f"This is a fault in gramless, and not in your data: {error!r}")
