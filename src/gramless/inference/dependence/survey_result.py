"""What `dependence` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from gramless.common import privacy
from gramless.inference.dependence.independence import IndependenceResult
from gramless.inference.dependence.pairs import PreparedPairs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class ColumnPair:
    """The test of two columns. `Dependence` describes its fields."""

    x: str
    y: str
    strength: float
    """From 0 to 1: the correlation of a function of x with one of y, on held-out rows."""
    pearson: float | None
    """The plain correlation, if both are numbers."""
    missing_together: float
    """The share of rows that lack both. The test counts those rows, and `strength` doesn't."""
    pvalue: float
    adjusted_pvalue: float
    """The least false discovery rate at which this pair is called dependent."""
    reject: bool


@dataclass(frozen=True, eq=False, repr=False)
class Dependence:
    """The outcome of `dependence`. Print it for a summary.

    Attributes
    ----------
    pairs : list of ColumnPair
        Every pair that was tested: the dependent ones first, and then by strength. Each has:

        - `x`, `y`: the columns' names. A target is `y`.
        - `strength`: from 0 to 1, the held-out correlation of a function of x with one of y.
        - `pearson`: Pearson's r if both are numbers, or else None. It ignores `given`.
        - `pvalue`, `adjusted_pvalue`, `reject`: the test, with Benjamini and Hochberg's correction.
        - `missing_together`: the share of rows that lack both, which `strength` leaves out.
    dependent_pairs : list of ColumnPair
        The pairs that are called dependent, the strongest first.
    joint : IndependenceResult or None
        The test of all columns together, if it was asked for.
    alpha : float
        The false discovery rate.
    target : str or None
        The column that the others were tested against.
    given : list of str
        The columns that were conditioned on.
    columns : list of str
        The columns that were tested.
    notices : list of str
        Anything that you should know about how the table was read and tested.

    Examples
    --------
    >>> import numpy as np
    >>> import gramless as gl
    >>> x, other = np.random.default_rng(0).normal(size=(2, 200))
    >>> result = gl.dependence({"x": x, "y": abs(x), "z": other}, target="y", rng=0)
    >>> [pair.x for pair in result.dependent_pairs]
    ['x']
    """

    pairs: list[ColumnPair]
    joint: IndependenceResult | None
    alpha: float
    target: str | None
    given: list[str]
    columns: list[str]
    notices: list[str]
    _name: str
    _pairs: PreparedPairs

    @property
    def dependent_pairs(self) -> list[ColumnPair]:
        """The pairs that are called dependent, the strongest first."""
        return [pair for pair in self.pairs if pair.reject]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as a dict of plain values, ready for JSON."""
        return {
            "pairs": list(map(asdict, self.pairs)),
            "joint": self.joint and self.joint.to_dict(),
            "alpha": self.alpha,
            "target": self.target,
            "given": self.given,
            "columns": self.columns,
            "rows": self._pairs.where.rows,
            "notices": list(map(privacy.discreet, self.notices)),
        }

    def plot(self) -> Figure:
        """Return a Matplotlib figure of strength beside correlation, as a heat map or bars."""
        from gramless.report.dependence.plots import overview_figure

        return overview_figure(self)

    def to_html(self) -> str:
        """Return the report as the text of one offline page. Its plots show some of the data."""
        from gramless.report.dependence.html import page

        return page(self)

    def _repr_html_(self) -> str:
        from gramless.report.dependence.html import in_notebook

        return in_notebook(self)

    def __str__(self) -> str:
        from gramless.report.dependence.text import lines
        from gramless.report.lines import plain

        return plain(lines(self), self.notices)

    def __repr__(self) -> str:
        return f"Dependence({len(self.dependent_pairs):,} of {len(self.pairs):,} pairs dependent)"
