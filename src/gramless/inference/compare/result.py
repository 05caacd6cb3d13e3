"""What `compare` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from gramless.common import privacy
from gramless.common.types import Floats
from gramless.inference.compare import charts, page
from gramless.inference.compare.record import ComparisonRecord
from gramless.report import before_after, html
from gramless.report.described import Described
from gramless.report.document import Document
from gramless.sources import entrance

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ComparisonRecord, Described):
    """The outcome of `compare`. Print it for a summary.

    Changed columns and pairs, the segment and typical rows are given only if `pvalue` is at most
    `alpha`. `effect`, `segment`, `typical_rows` and `witness` share a model that is fitted on first
    use.

    Attributes
    ----------
    statistic : float
        The combined evidence, on a log scale. It has meaning only beside `null_distribution`.
    pvalue : float
        The p-value for the hypothesis that both tables come from one distribution. If rows that
        both tables have are found to have changed, it is the least that the permutations allow.
    reject : bool
        Whether `pvalue` is at most `alpha` and no tolerance excuses that, or one of the `problems`
        fails.
    alpha, tolerance : float
        The arguments of `compare`. `tolerance` may be None.
    tolerances : dict
        The tolerances of single columns.
    tolerated : bool
        Whether a difference was found, and a tolerance excused it.
    problems : list of Problem
        A changed schema, lost or repeated rows, repeated keys, implausible dates and unmatched
        rows. Each has its `kind`, its `columns`, a `summary`, and whether it `fails`.
    strict : bool
    allow : list of str
        The arguments of `compare`.
    overlap : Overlap or None
        If most rows are the same rows, how many are `identical`, `changed`, `lost`, `new` and
        `repeated`. The test and its explanation are then of the lost or the new rows, if any.
    given : Given or None
        The `columns` that were given, whether the level is `exact`, and the rows that have no
        counterpart in the other table, as `unmatched_before` and `unmatched_after`.
    root_columns : list of str
        Up to three columns that account for the change, the likeliest first. It is empty if no
        such set does. It is worked out when first asked for.
    why : Why
        The same as `roots`, each with its `column` and `way`, the changed columns that are their
        `followers`, and any `alternatives` that would do as well as the last root.
    impact : Impact or None
        With `target` and `prediction`, the `metric` `before` and `after`, the one to be `expected`
        of the new inputs, and its `change`, split into `from_inputs` and `from_relation`. Each has
        an interval, such as `before_interval`. `segment` says where the model lost most.
    max_loss : float or None
        The limit on the metric's loss. If it is set, it decides `reject` in place of `pvalue`.
    copied_share : float
        The share of `after` that is exact or near copies of `before`, beyond chance.
    copied_rows : list of pairs of int
        The positions of up to three such rows, each with that of its original.
    exact : bool
        False if the kernel on whole rows was approximated. The p-value is valid either way.
    changed_columns : list of str
        The columns whose own distribution changed, the clearest first.
    column_changes : list of ColumnChange
        The same columns, each with its `column`, a `summary` in words, an adjusted `pvalue`, its
        own `effect`, and the clauses of the summary as `findings`.
    changed_pairs : list of PairChange
        Up to 20 pairs whose correlation changed, the largest change first. Each has its two
        `columns`, a `summary`, an adjusted `pvalue` and its own `effect`.
    effect : Effect
        The size of the difference: `auc` and its `auc_interval`, `total_variation` (a lower bound
        on the share of rows that differ), the estimate `share` with its `share_interval`, and
        `size` as a word.
    segment : Segment or None
        A `rule` for where the tables differ most, and the share of rows that it holds for, `before`
        and `after`.
    typical_rows : pair of lists of int
        The positions, from 0, of up to five rows of each table that are least like the other.
    added_columns, removed_columns : list of str
        The columns that only `after` has, and only `before`. They are among the `problems`.
    retyped_columns : dict
        The old and the new type of each column whose type changed.
    set_aside_columns : list of str
        Row keys, dates and times, whose values were not compared.
    notices : list of str
        Anything else that you should know about how the tables were read and tested.
    null_distribution : ndarray
        The statistic under each permutation.

    Examples
    --------
    >>> import numpy as np
    >>> import gramless as gl
    >>> old, new = np.random.default_rng(0).normal(size=(2, 300))
    >>> result = gl.compare({"pay": old}, {"pay": new + 2}, rng=0)
    >>> result.changed_columns, result.effect.size
    (['pay'], 'large')
    >>> (result.witness({"pay": [0, 2]}) > 0).tolist()
    [False, True]
    """

    def witness(self, rows: Any) -> Floats:
        """Score rows by how much more they are like `after` than like `before`.

        Parameters
        ----------
        rows : table
            Any table with the compared columns.

        Returns
        -------
        ndarray of shape (rows,)
            A score for each row, which is above 0 if the row is more like `after`.
        """
        return self._explanation.score(entrance.read(rows, "rows"))

    def to_dict(self) -> dict[str, Any]:
        """Return the result as a dict of plain values for JSON, without `null_distribution`.

        `root_columns` and `why` are None unless they have been asked for.
        """
        pooled, sides, why = self._explanation.pooled, ("before", "after"), self._search.answer
        return {
            "pvalue": self.pvalue,
            "reject": self.reject,
            "changed_columns": self.changed_columns,
            "statistic": self.statistic,
            "alpha": self.alpha,
            "tolerance": self.tolerance,
            "exact": self.exact,
            "n_permutations": len(self.null_distribution),
            "rows": dict(zip(sides, (table.total for table in self._tables), strict=True)),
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
            "notices": list(map(privacy.discreet, self.notices)),
            "problems": list(map(asdict, self.problems)),
            "strict": self.strict,
            "allow": self.allow,
            "overlap": self.overlap and asdict(self.overlap),
            "tolerances": self.tolerances,
            "tolerated": self.tolerated,
            "copied_share": self.copied_share,
            "copied_rows": self.copied_rows,
            "given": self.given and asdict(self.given),
            "root_columns": why and self.root_columns,
            "why": why and asdict(why),
            "impact": self.impact and asdict(self.impact),
            "max_loss": self.max_loss,
        }

    def plot(self) -> Figure:
        """Return a Matplotlib figure of what changed, and of the null distribution."""
        from gramless.report import figures

        panels = [*charts.columns(self), *charts.pairs(self), *charts.witness(self)]
        key = before_after.KEY if panels else None
        return figures.grid([*panels, charts.null(self)], self._summary().headline, key)

    def to_html(self, show_rows: bool = False) -> str:
        """Return the report as the text of one offline page.

        Parameters
        ----------
        show_rows : bool, default False
            Whether the page also shows the cells of the typical rows, which may be private.

        Returns
        -------
        str
            The page.
        """
        return html.page(self._document(show_rows))

    def _document(self, show_rows: bool = False) -> Document:
        return page.document(self, search=True, show_rows=show_rows)

    def _summary(self) -> Document:
        return page.document(self, search=False)

    def __repr__(self) -> str:
        return (
            f"Comparison(pvalue={self.pvalue:.3g}, reject={self.reject}, "
            f"changed_columns={self.changed_columns})"
        )
