"""What `compare` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from gramless.common import privacy
from gramless.common.types import Floats
from gramless.inference.compare.conditional.given import Given
from gramless.inference.compare.conditional.impact import Impact
from gramless.inference.compare.conditional.roots import RootSearch, Why
from gramless.inference.compare.explain.describe import ColumnChange, PairChange
from gramless.inference.compare.explain.effect import Effect
from gramless.inference.compare.explain.explanation import Explanation
from gramless.inference.compare.explain.segment import Segment
from gramless.inference.compare.problems import Problem
from gramless.inference.compare.rebuild.edits import Edit
from gramless.inference.compare.rebuild.match import Overlap
from gramless.sources import entrance
from gramless.sources.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TYPICAL_ROWS = 5
"""The rows shown of each table. It is a round figure, few enough to read."""


def _bound(effect: Effect) -> float:
    return effect.total_variation


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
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

    statistic: float
    pvalue: float
    reject: bool
    alpha: float
    tolerance: float | None
    exact: bool
    column_changes: list[ColumnChange]
    changed_pairs: list[PairChange]
    added_columns: list[str]
    removed_columns: list[str]
    retyped_columns: dict[str, tuple[str, str]]
    set_aside_columns: list[str]
    notices: list[str]
    null_distribution: Floats
    _explanation: Explanation = field(repr=False)
    _search: RootSearch = field(repr=False)
    _tables: tuple[Table, Table] = field(repr=False)
    _edits: list[Edit] = field(repr=False)
    problems: list[Problem] = field(default_factory=list)
    strict: bool = False
    allow: list[str] = field(default_factory=list)
    overlap: Overlap | None = None
    tolerances: dict[str, float] = field(default_factory=dict)
    tolerated: bool = False
    given: Given | None = None
    impact: Impact | None = None
    max_loss: float | None = None

    @property
    def why(self) -> Why:
        """The fewest columns that account for the change, and in which way each does."""
        return self._search.run()

    @property
    def root_columns(self) -> list[str]:
        """The names of the roots in `why`, the likeliest first."""
        return [root.column for root in self.why.roots]

    @property
    def copied_share(self) -> float:
        """The share of `after` that is exact or near copies of `before`, beyond chance."""
        if self.overlap is not None:
            return 1 - self.overlap.new / self._tables[1].total
        return self._explanation.copies.share

    @property
    def copied_rows(self) -> list[tuple[int, int]]:
        """The positions of up to three likely copies, each with that of its original."""
        return self._explanation.copies.examples

    @property
    def changed_columns(self) -> list[str]:
        """The names in `column_changes`.

        The chance that any is wrong is at most `alpha`, if the other columns keep their joint
        distribution. If only their relations change, it can be about twice that.
        """
        return [change.column for change in self.column_changes]

    @property
    def effect(self) -> Effect:
        """The size of the difference, measured on held-out rows."""
        whole = self._explanation.effect
        if self._edits and self.overlap:
            changed = self.overlap.changed / self._tables[0].total
            if self._explanation.weight < 1:
                return whole.of_a_part(1, changed)
            return replace(Effect.exactly(changed), auc=whole.auc, auc_interval=whole.auc_interval)
        # The bounds are so cautious that the better of two still holds at the level.
        own = max([whole, *(c.effect for c in self.column_changes[:1])], key=_bound)
        return replace(own, auc=whole.auc, auc_interval=whole.auc_interval)

    @property
    def segment(self) -> Segment | None:
        """The rule for where the samples differ most, if held-out rows bear one out."""
        return self._explanation.segment if self._search.is_needed else None

    @property
    def typical_rows(self) -> tuple[list[int], list[int]]:
        """Positions, from 0, of the rows of `before` and of `after` least like the other table."""
        return self._explanation.typical_rows(_TYPICAL_ROWS) if self._search.is_needed else ([], [])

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
        from gramless.report.compare.plots import comparison_figure

        return comparison_figure(self)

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
        from gramless.report.compare.html import page

        return page([self], show_rows)

    def to_markdown(self) -> str:
        """Return the report as Markdown that is fit for a pull request."""
        from gramless.report.compare.markdown import of_one

        return of_one(self)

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
