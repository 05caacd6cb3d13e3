"""`independence_test`: of two variables or of many, alone or given others."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.number import Numbers
from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Seed
from gramless.common.wording import listed
from gramless.engine.backends import check_backend
from gramless.engine.gram import Gram
from gramless.engine.schedule import in_parallel, serial_blas
from gramless.inference.dependence import (
    joint_independence,
    products,
    replicates,
    setting,
    spectrum,
    variables,
)
from gramless.inference.dependence.hsic import dhsic
from gramless.inference.dependence.setting import Prepared, Setting
from gramless.inference.dependence.spectrum import Spectrum
from gramless.inference.dependence.statistic import DependenceStatistic
from gramless.kernels._custom import warn_not_characteristic
from gramless.kernels._parse import read_kernel
from gramless.kernels._rows import pool
from gramless.resampling import units
from gramless.resampling.permutation import check_resolution
from gramless.sources.memory import from_memory, index_notices

MAX_VARIABLES = 100
"""A round limit, chosen by judgement: each further variable adds one more test of two."""
_MOST_FEATURE_PAIRS = 2048
"""The most pairs of features in a test. It is a round figure that trades detail against time."""
_MOST_EXACT_ROWS = 20_000
"""The most rows for an exact statistic. It is a round limit, as that takes quadratic time."""
_ENOUGH_EXTREMES = 30
"""A step stops once this many replicates are as extreme. It is a round figure, which leaves the
p-value with a relative error of about 1/√30.
"""


@dataclass(frozen=True)
class IndependenceResult:
    """The outcome of `independence_test`.

    Attributes
    ----------
    statistic : float
        HSIC, dHSIC or Lancaster's statistic, under the chosen kernels or the ladder's widest.
    pvalue : float
        The p-value, which draws on the whole ladder of bandwidths.
    reject : bool
        Whether `pvalue` is at most `alpha`, so that the variables are called dependent.
    alpha : float
        The level of the test.
    notices : list of str
        Anything that you should know about how the variables were read and tested.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=100)
    >>> result = independence_test(x, x**2, rng=0)
    >>> result.pvalue, result.reject
    (0.001, True)
    """

    statistic: float
    pvalue: float
    reject: bool
    alpha: float
    notices: list[str] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a dict of plain values, ready for JSON."""
        return asdict(self)


@serial_blas()
def independence_test(
    *variables: Any,
    given: Any = None,
    kernels: Sequence[Any] | None = None,
    lancaster: bool = False,
    groups: Any = None,
    ordered: bool | None = None,
    n_permutations: int = 999,
    alpha: float = 0.05,
    rng: Seed = None,
    backend: str = "auto",
) -> IndependenceResult:
    """Test whether two or more variables are independent, with HSIC over a ladder of bandwidths.

    Numbers, categories, text, embeddings and missing values need no preparation. The level is
    exact, unless something is `given` or the rows are ordered.

    Parameters
    ----------
    *variables : array_like or table
        From 2 to 100 variables. Each is an array, a series or a whole table in memory, with a row
        for each observation. Rows are matched by position. Three or more variables are tested for
        total independence (dHSIC).
    given : array_like or table, optional
        A variable of up to 100 columns to condition two others on.
    kernels : list of Kernel or None, optional
        A kernel for each variable, or None for one that keeps its ladder. It can't be combined with
        `given`.
    lancaster : bool, default False
        Whether to test three variables only for an interaction that needs them all.
    groups : array_like, optional
        For rows that come in groups, a label for each row's group.
    ordered : bool, optional
        Whether the rows are in time order, so that neighbours may be alike. It can't be combined
        with `groups`. By default the rows show whether they are.
    n_permutations : int, default 999
        The number of replicates, up to 100,000. The smallest p-value is 1 / (n_permutations + 1).
    alpha : float, default 0.05
        The chance of a false alarm.
    rng : int or numpy.random.Generator, optional
        The source of randomness. With None, each call differs.
    backend : {"auto", "numba", "numpy", "triton", "dask"}, default "auto"
        Where kernel sums run: compiled on all cores, in plain NumPy, on an NVIDIA GPU, or on the
        current Dask cluster. "auto" chooses among the first three by the size of the job.

    Returns
    -------
    IndependenceResult
        The statistic, the p-value and the verdict.

    Raises
    ------
    InputError
        If the variables differ in length, there are under 4 rows (20 with `given`), or the
        arguments don't go together.

    Warns
    -----
    NotCharacteristicWarning
        If a chosen kernel can't see some dependences.

    Notes
    -----
    Time and memory are linear in the number of rows. Under chosen kernels, HSIC and dHSIC are exact
    up to 20,000 rows. Other statistics come from low-rank factors, and err low.

    References
    ----------
    .. [1] A. Gretton, K. Fukumizu, C. H. Teo, L. Song, B. Schölkopf and A. Smola, "A kernel
       statistical test of independence", NIPS 20, 2008.
    .. [2] N. Pfister, P. Bühlmann, B. Schölkopf and J. Peters, "Kernel-based tests for joint
       independence", Journal of the Royal Statistical Society B 80(1), 2018. This is dHSIC.
    .. [3] D. Sejdinovic, A. Gretton and W. Bergsma, "A kernel test for three-variable
       interactions", NIPS, 2013. This is the test for `lancaster`.
    .. [4] R. Shah and J. Peters, "The hardness of conditional independence testing and the
       generalised covariance measure", Annals of Statistics 48(3), 2020. This is the test for
       `given`.
    .. [5] C. Domingo-Enrich, R. Dwivedi and L. Mackey, "Cheap permutation testing",
       arXiv:2502.07672, 2025.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> independence_test(x, x * noise, rng=0).pvalue
    0.001
    """
    alpha, generator = checks.share("alpha", alpha), checks.generator(rng)
    count = check_resolution(n_permutations, alpha)
    check_backend(backend)
    chosen = _check_kernels(kernels, len(variables))
    check_request(len(variables), given is not None, lancaster)
    if given is not None and kernels is not None:
        raise InputError(
            "A conditional test chooses its own kernels. Leave out `kernels` or `given`."
        )
    names = "xyz"[: len(variables)] if len(variables) < 4 else None
    named = dict(
        zip(names or (f"variable {k + 1}" for k in range(len(variables))), variables, strict=True)
    )
    where, prepared, samples = _prepare(named, chosen, given, groups, ordered, generator, backend)
    result = test(where, prepared, lancaster, count, alpha, generator)
    if len(samples) == len(variables) and not lancaster and where.rows <= _MOST_EXACT_ROWS:
        return replace(result, statistic=dhsic(samples, backend))
    return result


def check_request(count: int, conditional: bool, lancaster: bool) -> None:
    """Refuse a number of variables that the requested test can't take."""
    if not 2 <= count <= MAX_VARIABLES:
        raise InputError(
            f"A test of independence takes 2 to {MAX_VARIABLES} variables, but got {count:,}."
            + " For every pair of a table's columns, use gramless.dependence." * (count == 1)
        )
    if lancaster and count != 3:
        raise InputError(f"Lancaster's interaction is of three variables, but got {count}.")
    if conditional and count != 2:
        raise InputError(f"A conditional test takes two variables, but got {count}.")


def test(
    where: Setting,
    prepared: Sequence[Prepared],
    lancaster: bool,
    count: int,
    alpha: float,
    rng: np.random.Generator,
) -> IndependenceResult:
    """Test variables that have been prepared in the setting `where`, with `count` replicates."""

    def pvalue(x: Prepared, y: Prepared, budget: int, most: int, enough: int | None) -> float:
        seed = int(rng.integers(2**63))
        found = where.replicates(x, y, budget, where.units)
        return DependenceStatistic(found, seed).count(most, enough).pvalue

    spectra, pvalues = [setting.of(variable) for variable in prepared], []
    if len(prepared) == 2:
        statistic = _hsic(*spectra)
        p = pvalue(prepared[0], prepared[1], _MOST_FEATURE_PAIRS, count, None)
    elif lancaster:
        for x, y in joint_independence.interactions(spectra):
            pvalues.append(pvalue(x, y, _MOST_FEATURE_PAIRS, count, None))
        statistic, p = _hsic(x, y), max(pvalues)
    else:
        statistic, steps = 0.0, len(spectra) - 1
        for x, y in joint_independence.steps(spectra):
            statistic = statistic * y.means[0] + _hsic(x, y)
            if min(pvalues, default=1) * steps > 1.001 / (count + 1):  # Else p can fall no lower.
                pvalues.append(
                    pvalue(x, y, _MOST_FEATURE_PAIRS, steps * (count + 1) - 1, _ENOUGH_EXTREMES)
                )
        simes = np.sort(pvalues) * steps / np.arange(1, len(pvalues) + 1)
        p = float(np.clip(simes.min(), 1 / (count + 1), 1))
    notices = [*where.notices, *where.too_few(alpha)]
    return IndependenceResult(float(statistic), p, p <= alpha, alpha, notices)


def _hsic(x: Spectrum, y: Spectrum) -> float:
    x, y = replicates.within_budget(x, y, 2**20)
    return float(x.weights[0] @ products.covariances(x, y, np.arange(len(x))) ** 2 @ y.weights[0])


def _check_kernels(kernels: Sequence[Any] | None, count: int) -> Sequence[Any]:
    if kernels is None:
        return [None] * count
    if not isinstance(kernels, list | tuple) or len(kernels) != count:
        raise InputError(f"kernels must be a list of {count}, one for each variable.")
    for kernel in kernels:
        if kernel is not None and not read_kernel(kernel).characteristic:
            warn_not_characteristic(kernel, "dependences")
    return kernels


def _prepare(
    named: Mapping[str, Any],
    kernels: Sequence[Any],
    given: Any,
    groups: Any,
    ordered: bool | None,
    rng: np.random.Generator,
    backend: str,
) -> tuple[Setting, list[Prepared], list[variables.KernelVariable]]:
    streams = dict(zip(named, rng.spawn(len(named)), strict=True))
    samples, columns, notices = {}, {}, []
    for (name, data), kernel in zip(named.items(), kernels, strict=True):
        if kernel is None:
            schema, columns[name] = variables.read(data, name)
            notices += schema.notices
        else:
            samples[name] = variables.KernelVariable.of(data, kernel, name, streams[name])
            columns[name] = {name: _random_projection(samples[name])}
    lengths = {name: len(next(iter(found.values()))) for name, found in columns.items()}
    z: dict[str, Column] = {}
    if given is not None:
        schema, z = variables.read(given, "given")
        lengths["given"], notices = len(next(iter(z.values()))), notices + schema.notices
    rows = variables.check_rows(lengths, setting.FEWEST_ROWS)
    labels = setting.group_codes(groups, rows)
    tested = {name: list(found.values()) for name, found in columns.items()}
    units.check_choice(groups, ordered)
    if ordered is None and labels is None:
        every = [*(own for parts in tested.values() for own in parts), *z.values()]
        table = from_memory({k: _sortable(own) for k, own in enumerate(every)}, "")
        ordered = setting.is_ordered(table, tested, notices)
    where = Setting(tested, z, labels, bool(ordered), rng, backend)
    if chosen := [name for name in where.wandering if name in samples]:
        raise InputError(
            f"The values of {listed(chosen)} wander so slowly that no test of them can tell a "
            f"dependence from chance. Test their steps, or leave out `kernels`. {units.HISTORY}"
        )
    for name in where.wandering:
        columns[name] = {k: setting.steps_if_wandering(own) for k, own in columns[name].items()}
    where.notices[:0] = [*notices, *index_notices({**named, "given": given})]

    def prepare(name: str) -> Prepared:
        own = streams[name]
        if name in samples:
            return spectrum.of_kernel(samples[name], own, backend)
        encoded = [variables.encode(c, columns[name][c], own) for c in sorted(columns[name])]
        return where.prepare(encoded, own)

    prepared = list(in_parallel(prepare, list(named)))
    where.note_fits(dict(zip(named, prepared, strict=True)))
    return where, prepared, list(samples.values())


def _sortable(column: Column) -> Any:
    """Return values in which it shows whether the rows are sorted by a column."""
    return (
        np.char.add("#", column.codes.astype(str))
        if isinstance(column, Categories)
        else column.identities()
    )


def _random_projection(sample: variables.KernelVariable) -> Column:
    """Return a random function in the kernel's space, to check rows for serial correlation."""
    rng, count = np.random.default_rng(0), len(sample.rows)
    both = pool(sample.rows, sample.rows.take(rng.integers(count, size=32)))
    gram = Gram([sample.kernel._express(both)], slice(0, count), slice(count, len(both)))
    return Numbers(gram.product(rng.normal(size=32))[0])
