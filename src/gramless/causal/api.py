"""`cause_effect`, and its result."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from gramless.causal import committee, page
from gramless.causal.features import DirectionEvidence
from gramless.causal.record import ALPHA, CauseEffectRecord, Direction
from gramless.causal.synthetic import FEWEST_ROWS, MOST_ROWS
from gramless.causal.variable import CausalVariable
from gramless.columns.parser import ColumnParser
from gramless.common import checks, privacy
from gramless.common.errors import InputError
from gramless.common.types import Floats, Seed
from gramless.engine.schedule import serial_blas
from gramless.inference.dependence.independence import independence_test
from gramless.report.described import Described
from gramless.report.document import Document
from gramless.sources.memory import from_memory, index_notices
from gramless.sources.names import require
from gramless.sources.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METHODS = (
    "committee", "combined", "rcc", "grci", "granularity", "anm", "location_scale", "embedding",
)  # fmt: skip
_MAX_PROBABILITY = 0.99
"""No direction is given a greater probability: a round figure, as the answer is never certain."""
_MOST_SAMPLES = 5
"""The most samples of `MOST_ROWS` rows to average over: a round figure that bounds the time."""


@dataclass(frozen=True, eq=False)
class CauseEffect(CauseEffectRecord, Described):
    """Which of two variables more likely causes the other, supposing that one of them does.

    Attributes
    ----------
    direction : {"x->y", "y->x", "undecided"}
        It is undecided if the variables look independent, or neither direction reaches
        `confidence`.
    probability : float
        The probability that x causes y, given that one of them causes the other. It lies from 0.01
        to 0.99, and is 0.5 if they look independent.
    independence_pvalue : float
        The p-value of a test that x and y are independent.
    dependent : bool
        Whether that p-value is at most 0.01.
    probabilities : dict of str to float
        The probability from each method, whether or not the variables look independent.
    rows : int
        The number of rows that have both numbers.
    notices : list of str
        What was noticed about the data, such as rows that were left out.

    Examples
    --------
    >>> import numpy as np
    >>> import gramless as gl
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> result = gl.cause_effect(x**2 + noise, x, rng=0)
    >>> result.direction, result.probability < 0.3, result.dependent
    ('y->x', True, True)
    """

    def to_dict(self) -> dict[str, Any]:
        """Return the public fields as a dict, with the variables' names under "x" and "y"."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        public["notices"] = list(map(privacy.discreet, self.notices))
        return dict(zip("xy", self._names, strict=True)) | public

    def plot(self) -> Figure:
        """Return a Matplotlib figure of the fit in each direction, with its residuals."""
        from gramless.report import figures

        return figures.grid(page.fitted_charts(self))

    def _document(self) -> Document:
        return page.document(self)


def cause_effect(
    x: Any, y: Any, rng: Seed = None, *, method: str = "committee", confidence: float = 0.7
) -> CauseEffect:
    """Guess which of two numeric variables is the cause of the other.

    Swapping them gives exactly the opposite answer, and their units don't matter. A common cause
    can't be ruled out. It reads the rows in O(n) time, and judges a sample of up to 10,000.

    Parameters
    ----------
    x, y : array-like
        Paired observations, each one column of numbers or dates. Rows in which either is missing
        are left out.
    rng : int, Generator or None
        Seeds the test of independence and, past 2,000 rows, the choice of rows.
    method : str, default "committee"
        "anm" regresses each way, and prefers the residuals that depend less on the cause, by HSIC.
        "location_scale" also lets the size of the noise vary. "embedding" classifies the kernel
        mean embeddings of x, y and (x, y). "combined" weighs those three. "rcc" is a random forest
        on such embeddings, "grci" judges residuals by their mutual information with the cause, and
        "granularity" prefers the cause with fewer distinct values. "committee" weighs the last
        four.
    confidence : float, default 0.7
        The answer is "undecided" unless one direction is at least this probable. From 0.5 to 0.99.

    Returns
    -------
    CauseEffect
        The direction and its probability.

    Raises
    ------
    InputError
        If x and y differ in length, or fewer than 30 rows have both numbers.

    References
    ----------
    .. [1] Hoyer, Janzing, Mooij, Peters and Schölkopf, "Nonlinear causal discovery with additive
       noise models", NIPS 21, 2009.
    .. [2] Immer, Schultheiss, Vogt, Schölkopf, Bühlmann and Marx, "On the identifiability and
       estimation of causal location-scale noise models", ICML, 2023.
    .. [3] Lopez-Paz, Muandet, Schölkopf and Tolstikhin, "Towards a learning theory of cause-effect
       inference", ICML, 2015.
    .. [4] Strobl and Lasko, "Identifying patient-specific root causes with the heteroscedastic
       noise model", Journal of Computational Science, 2023.

    Examples
    --------
    >>> import numpy as np
    >>> import gramless as gl
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> gl.cause_effect(x, x**2 + noise, rng=0).direction
    'x->y'
    """
    named = {"x": x, "y": y}
    columns = {name: _lone_column(data, name) for name, data in named.items()}
    if len(columns["x"]) != len(columns["y"]):
        raise InputError(f"x has {len(columns['x']):,} rows, and y has {len(columns['y']):,}.")
    table = Table("the pair", columns, notices=index_notices(named))
    return of_columns(table, "x", "y", rng, method, confidence)


@serial_blas()
def of_columns(
    table: Table, x: str, y: str, rng: Seed, method: str, confidence: float
) -> CauseEffect:
    """Run `cause_effect` on the two columns of a table that `x` and `y` name."""
    checks.one_of("method", method, METHODS)
    if not 0.5 <= checks.share("confidence", confidence) <= _MAX_PROBABILITY:
        raise InputError(
            f"confidence must be from 0.5 to {_MAX_PROBABILITY}, but is {confidence!r}."
        )
    generator, notices = checks.generator(rng), list(table.notices)
    points = _points(table, x, y, notices)
    count = min(-(-len(points) // MOST_ROWS), _MOST_SAMPLES)
    chosen = generator.permutation(len(points)) if count > 1 else np.arange(len(points))
    samples = np.array_split(points[chosen[: count * MOST_ROWS]], count)
    variables = [tuple(map(CausalVariable.of, sample.T)) for sample in samples]
    evidence = [(DirectionEvidence.of(u, v), DirectionEvidence.of(v, u)) for u, v in variables]
    each = list(map(committee.scores, samples, evidence))
    # A constant, or a variable beside its own double, gives the classifiers nothing that they know.
    tells = all(np.ptp(u.values) and np.ptp(v.values) for u, v in variables)
    tells &= not all(abs(np.mean(u.values * v.values)) > 1 - 1e-12 for u, v in variables)
    scores = {name: tells * sum(own[name] for own in each) / count for name in each[0]}
    odds = committee.log_odds(scores)
    pvalue = _independence_pvalue(np.concatenate(samples), generator)
    final = odds[method] * (pvalue <= ALPHA)
    direction: Direction = "x->y" if final > 0 else "y->x"
    decided = bool(final) and _probability(abs(final)) >= confidence
    by_shape = committee.log_odds(scores | {"granularity": 0.0})[method] * np.sign(final)
    if decided and _probability(by_shape) < confidence:
        cause, effect = (x, y) if final > 0 else (y, x)
        notices.append(
            f"The answer rests on {cause!r} having fewer distinct values than {effect!r}, as real "
            "causes often do. Disregard it if that is only because of how they were rounded."
        )
    return CauseEffect(
        direction if decided else "undecided",
        _probability(final),
        pvalue,
        {name: _probability(odds[name]) for name in METHODS},
        len(points),
        notices,
        (x, y),
        samples[0],
        evidence[0],
        scores,
    )


def _probability(odds: float) -> float:
    """Turn log odds into a capped probability. Those of opposite odds add up to exactly 1."""
    larger = min(float(expit(abs(odds))), _MAX_PROBABILITY)
    return larger if odds > 0 else 1 - larger


def _independence_pvalue(points: Floats, rng: np.random.Generator) -> float:
    """Test independence on the ranks, in an order that doesn't depend on which was called x."""
    ranks = sorted(
        (CausalVariable.of(v).ranks.round(9) for v in points.T), key=lambda v: v.tolist()
    )
    return independence_test(*ranks, rng=rng).pvalue if all(map(np.ptp, ranks)) else 1.0


def _lone_column(data: Any, name: str) -> Any:
    columns = from_memory(data, name).columns
    if len(columns) != 1:
        raise InputError(f"{name} must be one column of numbers, but has {len(columns)} columns.")
    return next(iter(columns.values()))


def _points(table: Table, x: str, y: str, notices: list[str]) -> Floats:
    for option, name in ("X", x), ("Y", y):
        require(name, table.columns, option, table.name)
    if x == y:
        raise InputError(f"X and Y both name {x!r}. Name two columns.")
    points = np.column_stack([ColumnParser.of(table, name).measurements() for name in (x, y)])
    if not (whole := ~np.isnan(points).any(axis=1)).all():
        notices.append(f"Left out {(~whole).sum():,} row(s) that lack a number in {x!r} or {y!r}.")
    if whole.sum() < FEWEST_ROWS:
        raise InputError(
            f"{table.name} has {whole.sum()} row(s) with both numbers, and needs {FEWEST_ROWS}."
        )
    for name, values in zip((x, y), points[whole].T, strict=True):
        if (distinct := len(np.unique(values))) < 4:
            notices.append(
                f"{name!r} has only {distinct} value(s), which says little of direction."
            )
    return np.asarray(points[whole])
