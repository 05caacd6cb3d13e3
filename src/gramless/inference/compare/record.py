"""What `compare` found, apart from how it is shown."""

from dataclasses import dataclass, field, replace

from gramless.common.types import Floats
from gramless.inference.compare.conditional.given import Given
from gramless.inference.compare.conditional.impact import Impact
from gramless.inference.compare.conditional.roots import RootSearch, Why
from gramless.inference.compare.describing.changes import ColumnChange, PairChange
from gramless.inference.compare.describing.effect import Effect
from gramless.inference.compare.describing.explanation import Explanation, Segment
from gramless.inference.compare.problems import Problem
from gramless.inference.compare.rebuild.edits import Edit
from gramless.inference.compare.rebuild.match import Overlap
from gramless.sources.table import Table

_TYPICAL_ROWS = 5
"""The rows shown of each table. It is a round figure, few enough to read."""


def _bound(effect: Effect) -> float:
    return effect.total_variation


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonRecord:
    """The data of a `Comparison`, which documents them."""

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
