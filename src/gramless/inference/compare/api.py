"""`compare`: did this table change, where, and by how much?"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import ceil
from typing import Any

from gramless.columns.schema import Roles
from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Seed
from gramless.engine.backends import check_backend
from gramless.engine.schedule import serial_blas
from gramless.explain.impact import scorer
from gramless.inference.compare import assembly, pipeline, problems
from gramless.inference.compare.assembly import Rules, explained, with_impact
from gramless.inference.compare.result import Comparison
from gramless.inference.compare.settings import Settings
from gramless.inference.compare.whole_table import Rest
from gramless.resampling import units
from gramless.sources import entrance, names
from gramless.sources.options import ReadOptions, spell_out_reading
from gramless.sources.partitions import Dataset, measure_each

LEAST_ALPHA = 1e-4
"""The smallest p-value that 9,999 permutations give, which is the most that `compare` draws."""
_FEWEST_PERMUTATIONS = 999
"""The usual number, which resolves a p-value of 0.001."""


@spell_out_reading
@serial_blas()
def compare(
    before: Any,
    after: Any,
    alpha: float = 0.05,
    rng: Seed = None,
    *,
    groups: Any = None,
    ordered: bool | None = None,
    tolerance: float | None = None,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    categorical: Iterable[str] = (),
    exact: bool = False,
    backend: str = "auto",
    strict: bool = False,
    allow: Iterable[str] = (),
    tolerances: Mapping[str, float] | None = None,
    given: Iterable[str] = (),
    why: bool = False,
    target: str | None = None,
    prediction: str | None = None,
    metric: str | None = None,
    max_loss: float | None = None,
    **reading: Any,
) -> Comparison:
    """Test whether two tables come from one distribution, and explain how they differ.

    Columns are matched by name. Numbers, categories, text, embeddings and missing values need no
    preparation. If nothing changed, the chance of `reject` is at most `alpha`, at any sizes. A
    broken table is rejected too, as when it has lost a column or has its rows twice. Where most
    rows are the same rows, as after a rebuild, they are matched, and changed or lost ones fail.

    Parameters
    ----------
    before, after : table
        Each is a pandas, Polars, Arrow or Dask frame, an array, a dict of columns, or an address: a
        file (CSV, JSON Lines, Parquet, a spreadsheet, .npy, SQLite or DuckDB), a folder, a Delta
        table, a glob, or an s3:// or postgresql:// URL.
    alpha : float, default 0.05
        The chance of a false alarm, from 0.0001 up.
    rng : int or numpy.random.Generator, optional
        The source of randomness. With None, each call differs.
    groups : str or pair of arrays, optional
        For rows that come in groups, the column that names each row's group, or an array of labels
        for each table. Whole groups are then permuted. By default, an identifier is taken for them
        if it repeats, and each table has many values of its own.
    ordered : bool, optional
        Whether the rows are in time order, so that neighbours may be alike. Stretches of rows are
        then permuted, and the level is approximate. It can't be combined with `groups`. By default
        the rows show whether they are. With False, neither order nor groups are looked for.
    tolerance : float, optional
        Reject only if more than this share of rows surely differs. 0.02 means 2%. A difference
        isn't excused if there are too few rows or groups to have shown a larger one.
    include : list of str, optional
        Row keys, dates or times to compare, which are otherwise set aside.
    exclude : list of str, optional
        Columns to leave out.
    categorical : list of str, optional
        Columns to compare as categories, whatever they hold.
    exact : bool, default False
        Whether to visit every pair of rows even past 20,000 rows in all, in quadratic time. The
        p-value is valid either way.
    backend : {"auto", "numba", "numpy", "triton", "dask"}, default "auto"
        Where kernel sums run: compiled on all cores, in plain NumPy, on an NVIDIA GPU, or on the
        current Dask cluster. "auto" chooses among the first three by the size of the job.
    strict : bool, default False
        Whether to reject also for what is otherwise only said, such as an added column or a batch
        that has under a third of the rows.
    allow : list of str, optional
        The kinds of problem that are meant, and don't fail: "schema", "rows", "changed rows",
        "repeated rows", "repeated keys", "dates" and "unmatched".
    tolerances : dict, optional
        A tolerance for each of some columns, which takes the place of `tolerance` for them.
    given : list of str, optional
        Columns that are known to have changed. The test is then of whether the others differ among
        rows that are alike in these. The level is exact for categories, and otherwise approximate.
    why : bool, default False
        Whether to work out `root_columns` at once, so that the summary and `to_dict` have them.
    target, prediction : str, optional
        The column that a model predicts, and the column of its predictions: numbers, labels, or the
        probabilities of one of two classes. They give `impact`. `after` may lack the target.
    metric : str, optional
        One of "mae", "mse", "rmse", "r2", "accuracy", "precision", "recall", "f1", "auc",
        "log_loss" and "brier". The default is "mae" for numbers, and otherwise "accuracy".
    max_loss : float, optional
        Reject if the metric got worse by more than this, in its own units, and not for a change in
        the data alone.
    decimal : {".", ","}, optional
        The decimal mark, which is only needed where the values leave it open.
    date_order : {"dmy", "mdy"}, optional
        Whether the day or the month comes first in 01/02/2026, where no date shows it.
    encoding : str, default "utf-8"
        The encoding of a text file.
    skip : int, optional
        The number of lines above a file's header, which is detected by default.
    sheet : str or int, optional
        The sheet of a spreadsheet, by name or by number from 1. The default is the first visible
        one that isn't a small cover sheet.
    table_name, query : str, optional
        The table to read from a database, or else a SELECT statement. A database with a single
        table needs neither.
    na : list of str, optional
        The spellings of a missing value in a text file or a sheet, in any case. They replace the
        usual ones, such as NA and null. Numbers match by value. An empty cell is always missing.

    Returns
    -------
    Comparison
        The verdict, what changed, and by how much. Print it for a summary.

    Raises
    ------
    InputError
        If a table can't be read or has under 2 rows, no column is left to compare, or an argument
        is invalid.

    Notes
    -----
    Each of `decimal`, `date_order`, `encoding`, `skip`, `sheet`, `table_name` and `query` is one
    value for both tables, or a pair with one for each.

    Time and memory are linear in the number of cells, past 20,000 rows. Folders, globs, databases,
    Dask frames and files over 40 MB are streamed, and need not fit in memory, unless `exact` is set
    or `groups` is a pair of arrays.

    References
    ----------
    .. [1] C. Domingo-Enrich, R. Dwivedi and L. Mackey, "Cheap permutation testing",
       arXiv:2502.07672, 2025. Permuting bins of rows gives an exact p-value from one pass.
    .. [2] D. J. Wilson, "The harmonic mean p-value for combining dependent tests", PNAS 116(4),
       1195-1200, 2019. That mean joins the families of statistics, and is itself permuted here.
    .. [3] P. H. Westfall and S. S. Young, "Resampling-Based Multiple Testing", Wiley, 1993. Their
       step-down procedure picks the changed columns.

    Examples
    --------
    >>> import numpy as np
    >>> age, pay = np.random.default_rng(0).normal(size=(2, 2, 300))
    >>> compare({"age": age[0], "pay": pay[0]}, {"age": age[1], "pay": pay[1] + 1}, rng=0)
    Comparison(pvalue=0.001, reject=True, changed_columns=['pay'])
    """
    alpha, generator = checks.share("alpha", alpha), checks.generator(rng)
    if alpha < LEAST_ALPHA:
        raise InputError(f"alpha must be at least {LEAST_ALPHA:g}, but is {alpha:g}.")
    if tolerance is not None:
        tolerance = checks.share("tolerance", tolerance, or_zero=True)
    own, model = checks.tolerances(tolerances), scorer.named(target, prediction, metric)
    if max_loss is not None:
        max_loss = checks.positive("`max_loss`", max_loss, or_zero=True)
        if model is None:
            raise InputError("`max_loss` needs `target` and `prediction`.")
        if tolerance is not None or own:
            raise InputError("Use `max_loss` or a tolerance, not both. Each decides the verdict.")
    rules = Rules(alpha, tolerance, bool(strict), problems.allowed(allow))
    units.check_choice(groups, ordered)
    check_backend(backend)

    options = ReadOptions.each(2, **reading)
    of_groups = isinstance(before, Rest)
    before, whole, coarse = before if of_groups else (before, None, False)
    named = zip((before, after), ("before", "after"), options, strict=True)
    sides = entrance.open_each(list(named), backend)
    options[0].refuse_unused()
    measure_each([side for side in sides if isinstance(side, Dataset)])
    known = {names.loose(name): name for side in sides[::-1] for name in side.columns}.values()
    by_arrays = groups is not None and not isinstance(groups, str | int)
    roles = Roles.of(include, exclude, categorical, units.GROUPS if by_arrays else groups)
    roles = roles.spelt_as(known)
    if model:  # A slip in a name is refused before the work.
        model = names.as_spelt(model[0], known), names.as_spelt(model[1], known), model[2]
        names.require(model[0], sides[0].columns, "`target`", sides[0].name)
        names.require(model[1], sides[0].columns, "`prediction`", sides[0].name)
    settings = Settings(
        roles,
        min(max(_FEWEST_PERMUTATIONS, ceil(5 / alpha) - 1), 9999),
        None if ordered is None else bool(ordered),
        bool(exact) or None,
        backend,
        tuple(dict.fromkeys(names.as_spelt(name, known) for name in names.plain_names(given))),
        model and model[0],
        of_groups=of_groups,
        coarse=coarse,
    )

    found = pipeline.run(sides, settings, groups if by_arrays else None, generator, whole)
    result = explained(found, rules, generator)
    for name in own:
        names.require(name, found.run.pooled.compared, "`tolerances`", "the comparison")

    def without_them() -> Comparison:
        free = [name for name in own if name not in settings.given]
        rest = replace(settings, roles=roles.without(free))
        again = pipeline.run((not by_arrays and sides) or list(found.tables), rest, None, generator)
        return explained(again, rules, generator)

    tolerated = result.pvalue <= alpha and assembly.is_tolerated(result, own, without_them)
    result = replace(result, tolerances=own, tolerated=tolerated)
    if model:
        result = with_impact(replace(result, max_loss=max_loss), found.run, model, generator)
    result = assembly.decided(result)
    if why:
        result._search.run()
    return result
