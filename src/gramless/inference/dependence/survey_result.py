"""What `dependence` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from gramless.inference.dependence.independence import IndependenceResult
from gramless.inference.dependence.pairs import Pairs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Pair:
    """Two columns. With a target, that is `y`."""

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
    """The outcome of `dependence`. Print it for a summary."""

    pairs: list[Pair]
    """Every pair that was tested: the dependent ones first, and then by strength."""
    joint: IndependenceResult | None
    """The test of all columns together, if it was asked for."""
    alpha: float
    target: str | None
    given: list[str]
    columns: list[str]
    """The columns that were tested."""
    notices: list[str]
    _name: str
    _pairs: Pairs

    @property
    def dependent_pairs(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.reject]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "pairs": list(map(asdict, self.pairs)),
            "joint": self.joint and self.joint.to_dict(),
            "alpha": self.alpha,
            "target": self.target,
            "given": self.given,
            "columns": self.columns,
            "rows": self._pairs.where.rows,
            "notices": self.notices,
        }

    def plot(self) -> Figure:
        """A heat map of strength beside correlation or, with a target, a bar for each column."""
        from gramless.report.dependence.plots import overview_figure

        return overview_figure(self)

    def to_html(self) -> str:
        """A page that needs no other file and no network. Its plots show some of the data."""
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
