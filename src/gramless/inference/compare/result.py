"""What `compare` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from gramless._types import Floats
from gramless.inference.compare.explain.describe import ColumnChange, PairChange
from gramless.inference.compare.explain.effect import Effect
from gramless.inference.compare.explain.explanation import Explanation
from gramless.inference.compare.explain.segment import Segment
from gramless.sources import entrance

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TYPICAL_ROWS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The outcome of `compare`. Print it for a summary.

    `effect`, `segment`, `typical_rows` and `witness` share a model that is fitted on first use.
    """

    statistic: float
    """The combined evidence, on a log scale. It has meaning only beside `null_distribution`."""
    pvalue: float
    reject: bool
    """Whether the p-value is at most `alpha`, and the effect passes any `tolerance`."""
    alpha: float
    tolerance: float | None
    exact: bool
    """False if the kernel on whole rows was approximated. The level is exact either way."""
    column_changes: list[ColumnChange]
    """The columns whose own distribution changed, ranked."""
    changed_pairs: list[PairChange]
    """The pairs of columns whose relation changed, ranked."""
    added_columns: list[str]
    removed_columns: list[str]
    retyped_columns: dict[str, tuple[str, str]]
    set_aside_columns: list[str]
    """Row keys, dates and times, which were not compared."""
    notices: list[str]
    null_distribution: Floats
    _explanation: Explanation = field(repr=False)

    @property
    def changed_columns(self) -> list[str]:
        """The names in `column_changes`. The chance that any is wrong is at most `alpha`."""
        return [change.column for change in self.column_changes]

    @property
    def effect(self) -> Effect:
        return self._explanation.effect

    @property
    def segment(self) -> Segment | None:
        """The rule for where the samples differ most, if held-out rows bear one out."""
        return self._explanation.segment if self.pvalue <= self.alpha else None

    @property
    def typical_rows(self) -> tuple[list[int], list[int]]:
        """Positions, from 0, of the rows of `before` and of `after` least like the other table."""
        return (
            self._explanation.typical_rows(_TYPICAL_ROWS) if self.pvalue <= self.alpha else ([], [])
        )

    def witness(self, rows: Any) -> Floats:
        """A score for each row of any table: above 0 if it is more like `after` than `before`."""
        return self._explanation.score(entrance.read(rows, "rows"))

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        pooled, sides = self._explanation.pooled, ("before", "after")
        return {
            "pvalue": self.pvalue,
            "reject": self.reject,
            "changed_columns": self.changed_columns,
            "statistic": self.statistic,
            "alpha": self.alpha,
            "tolerance": self.tolerance,
            "exact": self.exact,
            "n_permutations": len(self.null_distribution),
            "rows": dict(zip(sides, (table.total for table in pooled.tables), strict=True)),
            "effect": asdict(self.effect),
            "column_changes": list(map(asdict, self.column_changes)),
            "changed_pairs": list(map(asdict, self.changed_pairs)),
            "segment": asdict(self.segment) if self.segment else None,
            "typical_rows": dict(zip(sides, self.typical_rows, strict=True)),
            "compared_columns": pooled.compared,
            "added_columns": self.added_columns,
            "removed_columns": self.removed_columns,
            "retyped_columns": self.retyped_columns,
            "set_aside_columns": self.set_aside_columns,
            "notices": self.notices,
        }

    def plot(self) -> Figure:
        """Before and after, for each changed column and pair, and the null distribution."""
        from gramless.report.compare.plots import comparison_figure

        return comparison_figure(self)

    def to_html(self) -> str:
        """A page that needs no other file and no network. It shows some rows of the data."""
        from gramless.report.compare.html import page

        return page([self])

    def _repr_html_(self) -> str:
        from gramless.report.compare.html import in_notebook

        return in_notebook(self)

    def __str__(self) -> str:
        from gramless.report.compare.text import lines
        from gramless.report.lines import plain

        return plain(lines(self), self.notices)

    def __repr__(self) -> str:
        return (
            f"Comparison(pvalue={self.pvalue:.3g}, reject={self.reject}, "
            f"changed_columns={self.changed_columns})"
        )
