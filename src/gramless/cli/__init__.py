"""The command line: arguments in, exit code out. Commands import what they need when they run."""

import gc
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import gramless
from gramless.cli import (
    cause,
    check,
    compare,
    config,
    demo,
    depend,
    embed,
    fit,
    history,
    monitor,
    options,
    output,
    predict,
    process,
    reweight,
    thin,
    warm,
)
from gramless.common import progress
from gramless.common.secrets import redacted, without_urls


class _Commands(TyperGroup):
    def invoke(self, context: Any) -> Any:
        """A usage error repeats the arguments, which may hold a password."""
        try:
            return super().invoke(context)
        except Exception as error:
            if isinstance(message := getattr(error, "message", None), str):
                error.message = redacted(without_urls(message))  # type: ignore[attr-defined]
            raise


app = typer.Typer(
    cls=_Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)
_QUESTIONS = compare, history, check, monitor, depend, cause
for _module in *_QUESTIONS, fit, predict, embed, thin, reweight, demo, warm:
    app.command(_module.__name__.rpartition(".")[2])(options.with_reading(_module.command))


def options_in(path: str | os.PathLike[str], command: str) -> dict[str, Any]:
    """Return what a config file sets for a command, under the names of its parameters."""
    group: Any = typer.main.get_command(app)
    return config.ConfigFile(path, group.commands).options(command)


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
    process.tune()
    try:
        with progress.one_job():
            # On Windows, Click would expand a glob that was quoted to keep it whole.
            app(prog_name="gramless", windows_expand_args=False)
    except output.ExitCode as verdict:
        sys.exit(*verdict.args)
    except SystemExit as stop:  # Click and Rich exit with 1 when a pipe breaks.
        for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
            try:
                stream.flush()
            except OSError:  # Python would try again as it ends, and then exit with 120.
                output.silence(stream)
        sys.exit(2 if stop.code == 1 else stop.code)
    except Exception as error:
        output.fail(output.explained(error))
    finally:
        gc.freeze()  # Python would spend a quarter of a second collecting those objects as it ends.
