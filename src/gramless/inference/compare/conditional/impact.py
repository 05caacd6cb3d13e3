"""What a change does to a model's metric, and how much of that the mix of inputs explains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from gramless.columns.base import Encoded
from gramless.columns.number import Numbers
from gramless.common.errors import InputError
from gramless.common.types import Floats, Ints
from gramless.common.wording import percent
from gramless.explain.density_ratio import DensityRatio
from gramless.explain.impact import regression
from gramless.explain.impact.estimates import BINS, Estimate, MeanSums
from gramless.explain.impact.metrics import METRICS
from gramless.explain.impact.scorer import FEWEST_ROWS, ModelScorer
from gramless.inference.compare.conditional import worst_segment
from gramless.inference.compare.conditional.worst_segment import LossSegment, ScoredRows
from gramless.inference.compare.pooling import Pooled

Interval: TypeAlias = tuple[float, float]

_FOLDS = 3
"""The folds of the cross-fitting, each of which needs a group. A fit then sees 2/3 of the rows."""
_BOUNDED_FIELDS = "before", "after", "expected"
_POOR_OVERLAP = 0.05
"""Overlap is poor if the old rows can't stand for this share of the new. It is a round figure."""
_MOST_UNPREDICTED = 0.1
"""With more rows newly unpredicted, the metric of the others says too little. It is a judgement."""
_UNSEEN_SPREADS = 2.0
"""The mean loss of new rows that resemble no old ones is taken to lie within this many
standard deviations of its extrapolation. It is a judgement, as no data can bound it."""


@dataclass(frozen=True)
class Impact:
    """A model's metric on both tables. Each interval has confidence 1 − alpha.

    What needs the target of `after` is None if that table has none.

    Notes
    -----
    `expected` is a doubly robust estimate [1]_. A cross-fitted regression of the old rows' outcomes
    is averaged over the new rows. Its errors on the old rows are then added, weighted by the
    density ratio of new inputs to old ones, which is truncated [2]_. The estimate is right if
    either the regression or the ratio is.

    References
    ----------
    .. [1] J. M. Robins, A. Rotnitzky and L. P. Zhao, "Estimation of regression coefficients when
       some regressors are not always observed", JASA 89(427), 846-866, 1994.
    .. [2] E. L. Ionides, "Truncated importance sampling", Journal of Computational and Graphical
       Statistics 17(2), 295-311, 2008.
    """

    metric: str
    before: float
    before_interval: Interval
    after: float | None
    after_interval: Interval | None
    expected: float
    """The metric that the rows of `after` would have, if their inputs led to targets as before."""
    expected_interval: Interval
    change: float
    """`after` less `before`, or without a target, `expected` less `before`."""
    change_interval: Interval
    from_inputs: float
    """`expected` less `before`."""
    from_inputs_interval: Interval
    from_relation: float | None
    """`after` less `expected`."""
    from_relation_interval: Interval | None
    uncovered: float
    """The share of `after` whose inputs `before` has too few of. It widens the intervals."""
    unpredicted: float
    """How much greater a share of `after` than of `before` has no prediction."""
    usual_change: float
    """How far the metric would change by chance, if the losses of `after` scattered as before."""
    segment: LossSegment | None = None
    """Where the model lost most, if held-out rows bear a rule out."""

    @property
    def overlap_is_poor(self) -> bool:
        return self.uncovered > _POOR_OVERLAP

    @property
    def could_be_chance(self) -> bool:
        """Whether chance can explain the change.

        A few huge losses widen their own interval, so the change must also be within the usual one.
        """
        low, high = self.change_interval
        return low <= 0 <= high and (self.after is None or abs(self.change) <= self.usual_change)

    def _verdict(self, limit: float) -> str:
        """Return "beyond" if the model lost more than the limit and than chance gives, or "within".

        A loss is "unknown" if it is only expected, of rows of a new sort, and may exceed the limit.
        The verdict is "unpredicted" if many rows lost their predictions.
        """
        worse = METRICS[self.metric].worse
        if worse * self.change > limit and not self.could_be_chance:
            return "beyond"
        if self.unpredicted > _MOST_UNPREDICTED:
            return "unpredicted"
        unseen = self.after is None and self.overlap_is_poor
        most = max(worse * end for end in self.change_interval)
        return "unknown" if unseen and most > limit else "within"


def measure(
    pooled: Pooled, scorer: ModelScorer, units: Ints, alpha: float, rng: np.random.Generator
) -> tuple[Impact, list[str]]:
    """Return the impact, and notices. `units` numbers the independent unit of each row."""
    from scipy.special import stdtrit

    read = [scorer.read(table, side) for side, table in enumerate(pooled.tables)]
    outcomes, guess = map(np.concatenate, zip(*read, strict=True))
    old, new, has_target, notices = _usable(pooled, scorer, outcomes, guess, units)
    units = np.unique(units, return_inverse=True)[1]
    columns = _inputs(pooled, scorer, guess)
    folds = _shuffled_units(units, old, rng) % _FOLDS
    fitted = _cross_fitted(columns, outcomes, old, new, folds, scorer, rng)
    ratio = DensityRatio.fit(columns, old, new, rng)
    weights, uncovered = ratio.weights, ratio.uncovered
    rows = ScoredRows(old, new, outcomes, fitted, guess, has_target)
    bins = _shuffled_units(units, np.r_[old, new], rng) % BINS
    before, after, expected, luck = _estimates(scorer, rows, bins, weights, uncovered)
    for side, own in (0, before), (1, after), (1, expected):
        if np.isnan(own.value):
            label, name = scorer.definition.label, pooled.tables[side].name
            raise InputError(f"The {label} of {name} is undefined. Choose another `metric`.")

    counts = np.array([len(np.unique(units[side])) for side in (old, new)])
    spread = before.error * np.sqrt(counts[0])
    unseen = uncovered * (_UNSEEN_SPREADS * spread + abs(expected.value - before.value))
    quantile = stdtrit(min(len(np.unique(bins[side])) for side in (old, new)) - 1, 1 - alpha / 2)

    def fields(name: str, own: Estimate, bias: float = 0, noise: float = 0) -> dict[str, Any]:
        """Return a value and its interval, which allows for a further bias and further noise."""
        reach = quantile * np.hypot(own.error, noise) + bias
        bounds = scorer.definition.bounds if name in _BOUNDED_FIELDS else (-np.inf, np.inf)
        low, value, high = np.clip(own.value + np.array([-reach, 0, reach]), *bounds).tolist()
        return {name: value, f"{name}_interval": (low, high)}

    of_targets = fields("after", after) | fields("from_relation", after.minus(expected), unseen)
    impact = Impact(
        metric=scorer.metric,
        **fields("before", before),
        **fields("expected", expected, unseen, luck),
        **fields("from_inputs", expected.minus(before), unseen),
        **fields("change", after.minus(before), *(() if has_target else (unseen, luck))),
        **(of_targets if has_target else dict.fromkeys(of_targets)),
        uncovered=uncovered,
        unpredicted=max(float(np.diff([np.isnan(own).mean() for _, own in read])[0]), 0.0),
        usual_change=float(quantile * spread * np.sqrt(np.sum(1 / counts))),
    )
    inputs = [column for column in columns if column.name != scorer.prediction.name]
    if min(scorer.definition.worse * end for end in impact.change_interval) > 0:
        impact = replace(impact, segment=worst_segment.find(inputs, rows, scorer, bins))
    if impact.overlap_is_poor:
        notices.append(_overlap_notice(pooled, columns, scorer, old, new, uncovered))
    return impact, notices


def _estimates(
    scorer: ModelScorer, rows: ScoredRows, bins: Ints, weights: Floats, uncovered: float
) -> tuple[Estimate, Estimate, Estimate, float]:
    """Return the metrics before, after and expected, and how far chance parts the last two."""
    old, new, outcomes, fitted, guess, has_target = rows

    def mean(side: Ints, of: Floats, weights: Floats | None = None) -> MeanSums:
        return MeanSums.of(scorer, of[side], guess[side], bins[side], weights)

    def errors(weights: Floats) -> MeanSums:
        return mean(old, outcomes, weights).plus(mean(old, fitted, weights), -1)

    doubly_robust = mean(new, fitted).plus(errors(weights), 1 - uncovered)
    value, effects = doubly_robust.metric(scorer)
    expected = Estimate(float(np.clip(value, *scorer.definition.bounds)), effects)
    after = mean(new, outcomes).metric(scorer) if has_target else expected
    # The targets of the new rows will scatter as those of similar old rows did.
    roots = np.sqrt(weights)
    scatter = errors(roots).deviations * roots.sum() / np.sqrt(weights.sum() * len(new))
    luck = MeanSums(doubly_robust.centre, scatter).metric(scorer).error
    return mean(old, outcomes).metric(scorer), after, expected, luck


def _usable(
    pooled: Pooled, scorer: ModelScorer, outcomes: Floats, guess: Floats, units: Ints
) -> tuple[Ints, Ints, bool, list[str]]:
    """Return each table's rows that can be scored, whether the new have targets, and notices."""
    second, predicted = pooled.second, ~np.isnan(guess)
    scored = predicted & ~np.isnan(outcomes[:, 0])
    has_target = bool(np.sum(scored & second) >= min(FEWEST_ROWS, int(np.sum(predicted & second))))
    sides = [
        np.flatnonzero(scored & ~second),
        np.flatnonzero((scored if has_target else predicted) & second),
    ]
    notices = scorer.notices
    for table, rows in zip(pooled.tables, sides, strict=True):
        if len(rows) < FEWEST_ROWS or len(np.unique(units[rows])) < _FOLDS:
            raise InputError(
                f"A metric needs {FEWEST_ROWS} rows with a target and a prediction, in at least "
                f"{_FOLDS} groups if there are groups. {table.name} has {len(rows):,}, in "
                f"{len(np.unique(units[rows])):,}."
            )
        if lacking := len(table) - len(rows):
            notices.append(
                f"The metric leaves out {percent(lacking / len(table))} of the rows of "
                f"{table.name}, which lack a usable target or prediction."
            )
    if not has_target and (few := np.sum(scored & second)):
        notices.append(
            f"Only {few} row(s) of {pooled.tables[1].name} have a target, too few to use."
        )
    if pooled.tables[0].sampled_from:
        notices.append(f"The metric is measured on a sample of {len(second):,} rows.")
    return sides[0], sides[1], has_target, notices


def _inputs(pooled: Pooled, scorer: ModelScorer, guess: Floats) -> list[Encoded]:
    """Return every column but the target. A probability also comes as its log odds."""
    found = [c for c in pooled.encoded if pooled.owners[c.name] != scorer.target.name]
    name = scorer.prediction.name
    if scorer.task == "chances":
        found = [column for column in found if column.name != name]
        guess = np.log(guess.clip(1e-6) / (1 - guess).clip(1e-6))
    if name not in (column.name for column in found):
        found.append(Numbers(guess).encoded(name))
    return found


def _shuffled_units(units: Ints, rows: Ints, rng: np.random.Generator) -> Ints:
    """Number the units of some rows in random order, and return the number of every row's unit."""
    numbers, present = np.zeros(units.max() + 1, int), np.unique(units[rows])
    numbers[present] = rng.permutation(len(present))
    return numbers[units]


def _cross_fitted(
    columns: Sequence[Encoded],
    outcomes: Floats,
    old: Ints,
    new: Ints,
    folds: Ints,
    scorer: ModelScorer,
    rng: np.random.Generator,
) -> Floats:
    """Predict an old row's outcomes from the other folds, and a new row's from all of them."""
    some = rng.permutation(old)[: regression.FITTED_ROWS]
    basis = regression.kernel_basis(columns, some, outcomes[some, 0], scorer.prediction.name)
    subsets = [folds[some] != fold for fold in range(_FOLDS)]
    models = regression.fit(basis, some, outcomes[some], scorer.task != "numbers", subsets)
    of_old, of_new = (
        regression.predict(basis, models, side).reshape(len(side), -1, _FOLDS)
        for side in (old, new)
    )
    fitted = np.zeros_like(outcomes)
    fitted[old], fitted[new] = of_old[np.arange(len(old)), :, folds[old]], of_new.mean(axis=2)
    return fitted


def _overlap_notice(
    pooled: Pooled,
    columns: Sequence[Encoded],
    scorer: ModelScorer,
    old: Ints,
    new: Ints,
    uncovered: float,
) -> str:
    def moved(column: Encoded) -> float:
        width = len(column.encoder.cells.counts)
        first, second = (np.bincount(column.cells[r], None, width) / len(r) for r in (old, new))
        gaps = (second - first).cumsum() if column.encoder.cells.ordered else second - first
        return float(np.abs(gaps).max() if column.encoder.cells.ordered else gaps.clip(0).sum())

    name = max(columns, key=moved).name
    advice = " If the model doesn't use that column, leave it out with `exclude`."
    return (
        f"About {percent(round(uncovered, 2))} of the rows of {pooled.tables[1].name} are of a "
        f"sort that {pooled.tables[0].name} has few of or none, so the expected metric has a wider "
        f"interval. The column that moved most is {name!r}."
    ) + advice * (name != scorer.prediction.name)
