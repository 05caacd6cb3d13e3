"""What `dependence` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from gramless.common import privacy
from gramless.inference.dependence import charts, page
from gramless.inference.dependence.record import DependenceRecord
from gramless.report.described import Described
from gramless.report.document import Document

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Dependence(DependenceRecord, Described):
    """The outcome of `dependence`. Print it for a summary.

    The plots on its page show some of the data.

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
    selected : list of str or None
        The columns that `select` picked, in the order of picking, if it was asked for.
    gains : dict or None
        What each of those adds to the earlier ones, as a share of the target's variance in the
        space of its kernel.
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

    References
    ----------
    .. [1] Gretton, Bousquet, Smola and Schölkopf, "Measuring statistical dependence with
       Hilbert-Schmidt norms", Algorithmic Learning Theory, 2005.
    .. [2] Benjamini and Hochberg, "Controlling the false discovery rate: a practical and powerful
       approach to multiple testing", Journal of the Royal Statistical Society B, 1995.

    Examples
    --------
    >>> import numpy as np
    >>> import gramless as gl
    >>> x, other = np.random.default_rng(0).normal(size=(2, 200))
    >>> result = gl.dependence({"x": x, "y": abs(x), "z": other}, target="y", rng=0)
    >>> [pair.x for pair in result.dependent_pairs]
    ['x']
    """

    def to_dict(self) -> dict[str, Any]:
        """Return the result as a dict of plain values, ready for JSON."""
        return {
            "pairs": list(map(asdict, self.pairs)),
            "joint": self.joint and self.joint.to_dict(),
            "selected": self.selected,
            "gains": self.gains,
            "alpha": self.alpha,
            "target": self.target,
            "given": self.given,
            "columns": self.columns,
            "rows": self._pairs.where.rows,
            "notices": list(map(privacy.discreet, self.notices)),
        }

    def plot(self) -> Figure:
        """Return a Matplotlib figure of strength beside correlation, as a heat map or bars."""
        from gramless.report import figures

        return figures.grid([("", charts.overview(self))], self._summary().title, charts.KEY)

    def _document(self) -> Document:
        return page.document(self)

    def _summary(self) -> Document:
        return page.summary(self)

    def __repr__(self) -> str:
        return f"Dependence({len(self.dependent_pairs):,} of {len(self.pairs):,} pairs dependent)"
