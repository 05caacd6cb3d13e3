"""Options that commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import wraps
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any

import typer

from gramless.cli import config, process
from gramless.common.errors import InputError
from gramless.sources.options import OPTIONS, ReadOptions, types_of

SOURCE = "A file, a folder, a glob in quotes, a database, or an s3:// URL."
COLUMNS = "Rows and columns"
TIME = "Time"
MODEL = "Your model"
_READING = "Reading (once for all tables, or once for each)"


def option(metavar: str, panel: str, text: str, *name: str) -> Any:
    return typer.Option(*name, metavar=metavar, rich_help_panel=panel, help=text)


def flag(name: str, panel: str, text: str) -> Any:
    return typer.Option(name, rich_help_panel=panel, help=text)


def names(given: Any, table: Any = None) -> list[str]:
    """An option may be repeated, or list names with commas. A name may have a comma too."""
    from gramless.sources.names import as_spelt, plain_names

    if not (given := list(map(str, config.as_list(given)))):
        return []
    tables = table if isinstance(table, list) else [table] * (table is not None)
    known = {name for one in tables for name in one.columns}
    parts = (part for text in given for part in ([text] if text in known else text.split(",")))
    return [as_spelt(name, known) for name in plain_names(list(parts))]


def roles(table: Any, **given: list[str] | None) -> dict[str, Any]:
    """Return the arguments for options such as --include, each of which lists columns."""
    return {role: names(texts, table) for role, texts in given.items()}


@dataclass(frozen=True)
class Reading:
    """What was given for the flags that say how to read tables. `with_reading` adds those flags."""

    given: dict[str, list[Any]] = field(default_factory=dict)

    def each(self, tables: int) -> list[ReadOptions]:
        """Return the options of each table. For a single table, the last of a flag counts."""
        given = {name: own[-1:] if tables == 1 else own for name, own in self.given.items()}
        if "na" in given:
            given["na"] = names(self.given["na"])
        return ReadOptions.each(tables, **given)

    def table(self, source: str) -> Any:
        from gramless.sources import entrance

        return entrance.read(source, source, self.each(1)[0])


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Put a flag for each option of `ReadOptions` in place of a command's parameter `reading`."""
    own = inspect.signature(command, eval_str=True).parameters
    if "reading" not in own:
        return command

    @wraps(command)
    def run(**given: Any) -> None:
        process.keep_arrow_from_pandas()
        flags = {name: given.pop(name) for name in OPTIONS}
        command(**given, reading=Reading({name: own for name, own in flags.items() if own}))

    added = list(map(_reading_flag, OPTIONS))
    parameters = [
        new for name, old in own.items() for new in (added if name == "reading" else [old])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _reading_flag(name: str) -> inspect.Parameter:
    declared, (first, *others) = OPTIONS[name], types_of(name)
    info = option(declared.metavar, _READING, declared.help, declared.flag)
    repeated: Any = GenericAlias(list, first)
    annotation = Annotated[repeated | None, info, config.AlsoTakes(*others)]
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Parameter(name, kind, default=None, annotation=annotation)


def config_file(context: typer.Context, path: Path) -> config.ConfigFile:
    group: Any = context.find_root().command
    return config.ConfigFile(path, group.commands)


def _load_config(context: typer.Context, path: Path | None) -> Path | None:
    """Make a file's options the defaults, so that flags overrule them."""
    if path is not None:
        given = config_file(context, path).options(context.info_name or "")
        context.meta["tolerances"] = given.pop("tolerances", None)
        for name in (one.name for one in context.command.params if one.multiple):
            if name in given:
                given[name] = list(map(str, config.as_list(given[name])))
        context.default_map = given
    return path


def order(context: typer.Context, ordered: bool, independent: bool) -> bool | None:
    """Return the argument `ordered`, for its two flags. A flag overrules a file's option."""
    if not (ordered and independent):
        return ordered if ordered or independent else None
    stored = [(context.default_map or {}).get(name) for name in ("ordered", "independent")]
    if bool(stored[0]) == bool(stored[1]):
        raise InputError("Use --ordered or --independent, not both.")
    return not stored[0]


def use(context: typer.Context, backend: str) -> None:
    """From --backend, for all that the command does."""
    from gramless.engine import backends

    context.with_resource(backends.as_default(backend))


def connect(context: typer.Context, scheduler: str | None, backend: str = "auto") -> str:
    """Connect to the cluster of --scheduler, if there is one, and return the back end to use."""
    from gramless.engine import cluster

    if scheduler is None:
        return backend
    if backend != "auto":
        raise InputError("Use --backend or --scheduler, not both.")
    context.with_resource(cluster.connect(scheduler))
    return "dask"


Backend = Annotated[
    str, typer.Option(metavar="NAME", help="auto, numba or numpy, or triton for the GPU.")
]
Config = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        is_eager=True,
        callback=_load_config,
        help="Take options from this TOML file.",
    ),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
State = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Carry on from this file, and save to it.")
]
Time = Annotated[
    list[str] | None,
    option(
        "COLUMNS", TIME, "Each row's time, or its year,month,day. The default is the file's name."
    ),
]
AsOf = Annotated[
    str | None,
    option("TIME", TIME, "The time of this run, such as 2026-03-09T06:00. The default is now."),
    config.AlsoTakes(date, datetime),
]
Timezone = Annotated[str | None, option("NAME", TIME, "Whose clock counts, such as Europe/Berlin.")]
Table = Annotated[str, typer.Argument(metavar="TABLE", help=SOURCE)]
Kernel = Annotated[
    str | None,
    option("TEXT", "The model", 'Such as "gaussian * periodic(period=1) + linear.on(price)".'),
]
Keep = Annotated[list[str] | None, option("COLUMNS", COLUMNS, "Copy these to the output.")]
Include = Annotated[list[str] | None, option("COLUMNS", COLUMNS, "Use these row keys too.")]
Groups = Annotated[
    str | None, option("COLUMN", COLUMNS, "Rows with one value here aren't independent.")
]
Ordered = Annotated[bool, flag("--ordered", COLUMNS, "The rows are a time series.")]
Independent = Annotated[
    bool, flag("--independent", COLUMNS, "Look for neither order nor groups in the rows.")
]
Exclude = Annotated[list[str] | None, option("COLUMNS", COLUMNS, "Leave these out.")]
Categorical = Annotated[list[str] | None, option("COLUMNS", COLUMNS, "Read these as categories.")]
Given = Annotated[
    list[str] | None, option("COLUMNS", COLUMNS, "These are known to change. Does anything else?")
]
Target = Annotated[str | None, option("COLUMN", MODEL, "What your model predicts.")]
Prediction = Annotated[
    str | None, option("COLUMN", MODEL, "Its predictions: numbers, labels or probabilities.")
]
Metric = Annotated[
    str | None,
    option(
        "NAME",
        MODEL,
        "mae, mse, rmse, r2, accuracy, precision, recall, f1, auc, log_loss or brier.",
    ),
]
DEFAULTS = Reading()
