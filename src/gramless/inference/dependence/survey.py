"""`dependence`: which columns of a table depend on which?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from gramless.columns import repeats
from gramless.columns.base import Column, Encoded
from gramless.columns.key import is_named_as_key
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Roles, Schema
from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Ints, Seed
from gramless.common.wording import listed
from gramless.engine.backends import check_backend
from gramless.engine.schedule import in_parallel, serial_blas
from gramless.inference.dependence import independence, many, selection, setting, variables
from gramless.inference.dependence.independence import IndependenceResult
from gramless.inference.dependence.pairs import PreparedPairs
from gramless.inference.dependence.record import ColumnPair
from gramless.inference.dependence.setting import Setting
from gramless.inference.dependence.survey_result import Dependence
from gramless.resampling import identifiers, units
from gramless.sources import entrance
from gramless.sources.grids import without_totals
from gramless.sources.memory import from_memory
from gramless.sources.names import as_spelt, plain_names, require
from gramless.sources.options import ReadOptions, spell_out_reading
from gramless.sources.table import Table

MAX_PAIRS = 50_000
LEAST_ALPHA = 1e-3
"""Round limits that bound the time, as the replicates grow with the number of pairs over alpha."""
_MANY_COPIES = 0.1
"""If this share of the rows are copies, a test takes the rows for a fifth more than they are worth.
"""


@spell_out_reading
@serial_blas()
def dependence(
    table: Any,
    target: str | int | None = None,
    rng: Seed = None,
    *,
    select: int | None = None,
    given: Iterable[str] = (),
    joint: bool = False,
    alpha: float = 0.05,
    groups: Any = None,
    ordered: bool | None = None,
    columns: Iterable[str] = (),
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    categorical: Iterable[str] = (),
    backend: str = "auto",
    **reading: Any,
) -> Dependence:
    """Test every pair of columns, or every column against `target`, and rank them by strength.

    Time is linear in rows × pairs, and memory in rows × columns.

    Parameters
    ----------
    table : table
        Any source that `compare` takes. It is read whole. Row keys and constant columns are set
        aside, and dates and times are tested as numbers.
    target : str or int, optional
        The column to test every other against. By default all pairs are tested, up to 50,000.
    rng : int or numpy.random.Generator, optional
        The source of randomness. With None, each call differs.
    select : int, optional
        Also pick up to this many columns that say different things about `target`. Each is the one
        that adds most to those before it. There are fewer if no other adds more than chance does.
    given : list of str, optional
        Columns to condition every test on. The level is then approximate.
    joint : bool, default False
        Whether to also test the columns for total independence, or all together against `target`.
        With `given`, it needs a `target` or just two columns.
    alpha : float, default 0.05
        The false discovery rate, from 0.001 up. Of the pairs that are called dependent, the
        expected share that aren't is at most this.
    groups : str or array_like, optional
        For rows that come in groups, the column that names each row's group, or an array of labels.
        By default, an identifier such as customer_id is taken for them if its rows are alike, and
        so are the copies of a row.
    ordered : bool, optional
        Whether the rows are in time order, so that neighbours may be alike. The level is then
        approximate. It can't be combined with `groups`. By default the rows show whether they are.
        With False, neither order nor groups are looked for.
    columns : list of str, optional
        The columns to test. The default is all of them.
    include, exclude, categorical : list of str, optional
        Row keys to test, columns to leave out, and columns to read as categories.
    decimal, date_order, encoding, skip, sheet, table_name, query, na : optional
        How to read a file or a database, as for `compare`.
    backend : {"auto", "numba", "numpy", "triton", "dask"}, default "auto"
        Where kernel sums run: compiled on all cores, in plain NumPy, on an NVIDIA GPU, or on the
        current Dask cluster. "auto" chooses among the first three by the size of the job.

    Returns
    -------
    Dependence
        Every pair, with its strength and p-value. Print it for a summary.

    Raises
    ------
    InputError
        If the table can't be read, a named column is absent, or there are under 2 columns to test
        or under 4 rows (20 with `given`).

    References
    ----------
    .. [1] A. Gretton, K. Fukumizu, C. H. Teo, L. Song, B. Schölkopf and A. Smola, "A kernel
       statistical test of independence", NIPS 20, 2008.
    .. [2] Y. Benjamini and Y. Hochberg, "Controlling the false discovery rate: a practical and
       powerful approach to multiple testing", Journal of the Royal Statistical Society B 57(1),
       1995.
    .. [3] L. Fischer, T. Barry and A. Ramdas, "Multiple testing with anytime-valid Monte Carlo
       p-values", arXiv:2404.15586, 2024. It lets each pair stop drawing permutations early.
    .. [4] F. Bach and M. Jordan, "Kernel independent component analysis", JMLR 3, 2002. A pair's
       strength is the kernel canonical correlation that it defines.

    Examples
    --------
    >>> x, noise, other = np.random.default_rng(0).normal(size=(3, 500))
    >>> first = dependence({"x": x, "y": x**2 + noise / 4, "z": other}, rng=0).pairs[0]
    >>> first.x, first.y, first.reject, first.strength > 0.9, abs(first.pearson) < 0.3
    ('x', 'y', True, True, True)
    """
    alpha, generator = checks.share("alpha", alpha), checks.generator(rng)
    if alpha < LEAST_ALPHA:
        raise InputError(f"alpha must be at least {LEAST_ALPHA:g}, but is {alpha:g}.")
    if select is not None and checks.whole("`select`", select) and target is None:
        raise InputError("`select` picks columns that tell of a target, so it needs `target`.")
    check_backend(backend)
    (options,) = ReadOptions.each(1, **reading)
    loaded = entrance.read(table, "the table", options)
    # A frame may have been read from a spreadsheet, and one such row would decide every pair.
    loaded = _unpacked(without_totals(loaded) if hasattr(table, "columns") else loaded)
    variables.check_rows({loaded.name: len(loaded)}, setting.FEWEST_ROWS)
    units.check_choice(groups, ordered)
    roles = Roles.of(include, exclude, categorical, groups).spelt_as(loaded.columns)
    targets, given, chosen = (
        [as_spelt(name, loaded.columns) for name in plain_names(own)]
        for own in (target, given, columns)
    )
    target, schema = next(iter(targets), None), _schema(loaded, roles, targets, given, chosen)
    read, notices = schema.apply(loaded), schema.notices
    labels = (
        units.group_codes(roles.groups, loaded)
        if roles.groups
        else setting.group_codes(groups, len(loaded))
    )
    if ordered is None and labels is None and read:
        others = [n for n in loaded.columns if n in roles.exclude or is_named_as_key(n)]
        free = [n for n in others if n not in (*targets, *given, *chosen, *roles.include)]
        labels, ordered = _sampling(loaded, read, free, notices)

    tested = _encode(read, notices, given, target, generator)
    named = _pairs(list(tested), target)
    if joint and target is None:
        if given and len(tested) > 2:
            raise InputError("With `given`, `joint` needs a `target`, or just two columns.")
        independence.check_request(len(tested), bool(given), lancaster=False)
    sides = {name: [column.column] for name, column in tested.items()}
    z = {name: read[name] for name in given}
    where = Setting(sides, z, labels, bool(ordered), generator, backend)
    pairs = PreparedPairs(tested, named, where, generator)
    pvalues = pairs.pvalues(alpha)
    sizes = many.of_each(pairs.size, named)
    together = _together(pairs, target, alpha, generator) if joint else None
    found = [
        ColumnPair(x, y, *size, p, q, q <= alpha)
        for (x, y), size, p, q in zip(
            named, sizes, pvalues.tolist(), many.adjusted(pvalues).tolist(), strict=True
        )
    ]
    gains = None
    if select is not None and target is not None:
        # Selection takes rows to be independent. If they aren't, a column must also pass its test.
        independent = labels is None and not ordered
        eligible = [pair.x for pair in found if independent or pair.reject]
        gains = selection.select(pairs, eligible, target, select, alpha, generator)
        if len(gains) < select:
            notices.append(
                f"Selected {len(gains)} of the {select} columns asked for, as no other adds to "
                f"what is known of {listed([target])}."
            )
    return Dependence(
        pairs=sorted(found, key=lambda pair: (not pair.reject, -pair.strength)),
        joint=together,
        gains=gains,
        alpha=alpha,
        target=target,
        given=given,
        columns=list(tested),
        notices=[*notices, *where.notices, *where.too_few(alpha / len(named))],
        _name=loaded.name,
        _pairs=pairs,
    )


def _sampling(
    table: Table, read: dict[str, Column], candidates: Sequence[str], notices: list[str]
) -> tuple[Ints | None, bool]:
    """Return the groups that the rows show, or else whether they are ordered.

    An identifier that is taken as the groups is taken out of the columns that were `read`.
    """
    if name := identifiers.of_one(table, read, candidates):
        read.pop(name, None)
        notices.append(units.groups_notice(name, "rows with one value are alike"))
        return units.group_codes(name, table, lenient=True), False
    if setting.is_ordered(table, {name: [column] for name, column in read.items()}, notices):
        return None, True
    codes = repeats.copies([column.identities() for column in read.values()])
    if (share := repeats.repeated(codes) / len(table)) < _MANY_COPIES:
        return None, False
    notices.append(f"{share:.0%} of the rows repeat another, so each counts once with its copies.")
    return codes, False


def _unpacked(table: Table) -> Table:
    """Split a table that is a single column of vectors, as a wide array is, into coordinates."""
    if len(table.columns) > 1:
        return table
    parts = variables.coordinates(ColumnParser.of(table, next(iter(table.columns))).stored)
    named = {name: part.scalars for name, part in parts.items()}
    return from_memory(named, table.name).noting(*table.notices) if named else table


def _schema(
    table: Table, roles: Roles, target: list[str], given: list[str], chosen: list[str]
) -> Schema:
    """Check the named columns, and fit a schema in which none of them is set aside."""
    roles.check(table.columns, table.name)
    asked = {"`target`": target, "`given`": given, "`groups`": plain_names(roles.groups)}
    for option, names in [*asked.items(), ("The list of columns", chosen)]:
        for name in names:
            require(name, table.columns, option, table.name)
    for (one, first), (other, second) in combinations(
        [*asked.items(), ("`exclude`", list(roles.exclude))], 2
    ):
        if both := sorted({*first} & {*second}):
            raise InputError(f"{one} names {listed(both)}, and so does {other}.")
    wanted = {*target, *given, *chosen}
    others = [name for name in table.columns if chosen and name not in wanted]
    roles = replace(roles, include={*roles.include, *wanted}, exclude={*roles.exclude, *others})
    return Schema.fit([table], roles, times=True)


def _encode(
    columns: Mapping[str, Column],
    notices: list[str],
    given: Sequence[str],
    target: str | None,
    rng: np.random.Generator,
) -> dict[str, Encoded]:
    """Encode the columns to test, in the table's order. Constant ones only get a notice."""
    names = [name for name in columns if name not in given]
    streams = dict(zip(sorted(names), rng.spawn(len(names)), strict=True))
    encoded = in_parallel(lambda n: variables.encode(n, columns[n], streams[n]), names)
    tested = {column.name: column for column in encoded if column.encoder.varies}
    if target is not None and target not in tested:
        raise InputError(f"The target, {target!r}, is constant, so nothing can depend on it.")
    if constant := [name for name in names if name not in tested]:
        notices.append(f"Set aside as constant: {listed(constant)}.")
    if len(tested) < 2:
        raise InputError(
            " ".join([f"{len(tested)} column(s) are left to test, and it takes 2.", *notices])
        )
    return tested


def _pairs(names: Sequence[str], target: str | None) -> list[tuple[str, str]]:
    """List the pairs to test, sorted by name so that the order of the columns changes nothing."""
    if target is not None:
        return [(name, target) for name in sorted(names) if name != target]
    if (count := len(names) * (len(names) - 1) // 2) > MAX_PAIRS:
        raise InputError(
            f"{len(names):,} columns make {count:,} pairs, and the limit is {MAX_PAIRS:,}. Use "
            "`target`, or fewer columns."
        )
    return list(combinations(sorted(names), 2))


def _together(
    pairs: PreparedPairs, target: str | None, alpha: float, rng: np.random.Generator
) -> IndependenceResult:
    """Test the columns for total independence, or all the others together against the target."""
    columns: Mapping[str, Encoded] = pairs.columns
    if target is None:
        prepared = [pairs.steps.get(name) or pairs.prepared[name] for name in sorted(columns)]
    else:
        others = [columns[name] for name in sorted(columns) if name != target]
        last = pairs.prepared[target]
        if target in pairs.steps:
            steps = ((own.name, setting.steps_if_wandering(own.column)) for own in others)
            others, last = [variables.encode(*own, rng) for own in steps], pairs.steps[target]
        prepared = [pairs.where.prepare(others, rng), last]
    return independence.test(pairs.where, prepared, False, max(999, int(5 / alpha)), alpha, rng)
