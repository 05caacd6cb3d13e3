"""The usual faults of a column, each a model of how the old values became the new ones.

A fault is named if the column plainly changed, and the old values pass for the new ones once the
fault is applied to them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, singledispatch
from typing import Any

import numpy as np

from gramless.columns import fault_words
from gramless.columns.category import Categories
from gramless.columns.clauses import Clause, Split, z_of_counts
from gramless.columns.duration import Durations
from gramless.columns.number import Numbers
from gramless.common import privacy, wording
from gramless.common.types import Floats

_FITS = 1.63
"""Two samples of one distribution pass this scaled Kolmogorov distance once in a hundred times."""
_CHECKED = 2048
"""The distance is taken at this many values, which misses at most 0.0005 of it."""
_FEWEST_ROWS = 12
_LEVELS = np.linspace(0.02, 0.98, 49)


@singledispatch
def find(before: Any, after: Any, split: Split) -> Clause | None:
    """Return the fault that explains a column's change, if its kind has such a one."""
    return None


@dataclass(frozen=True, eq=False)
class Samples:
    """The finite numbers of a column on each side, sorted."""

    x: Floats
    y: Floats
    split: Split
    rows: int
    """The rows of the second side, with those that lack a number."""

    @classmethod
    def of(cls, before: Numbers, after: Numbers, split: Split) -> Samples:
        x, y = (np.sort(c.values[np.abs(c.values) < 1e150].astype(float)) for c in (before, after))
        return cls(x, y, split, len(after))

    @cached_property
    def distinct(self) -> list[Floats]:
        return [side[np.append(True, side[1:] > side[:-1])] for side in (self.x, self.y)]

    @cached_property
    def noise(self) -> float:
        return float(np.sqrt(1 / len(self.x) + 1 / len(self.y)) * self.split.inflation)

    @cached_property
    def change(self) -> float:
        return self.distance(self.x)

    def distance(self, model: Floats, slack: float = 0) -> float:
        """Return Kolmogorov's distance to `y` in units of the noise. Values within `slack` tie."""
        slack += 1e-9 * max(abs(model[len(model) // 2]), abs(self.y[len(self.y) // 2]))
        largest = 0.0
        for a, b in (model, self.y), (self.y, model):
            ranks = np.arange(len(a) - 1, -1, -(len(a) // _CHECKED + 1))
            below = b.searchsorted(a[ranks] + slack, "right")
            largest = max(largest, float(np.max((ranks + 1) / len(a) - below / len(b))))
        return largest / self.noise

    def fits(self, model: Floats, slack: float = 0) -> bool:
        """In a large table, a fault may leave a fifth of the change to ordinary drift."""
        return self.distance(model, slack) < max(_FITS, self.change / 5)

    def z(self, before: float, after: float) -> float:
        return z_of_counts(before, len(self.x), after, len(self.y))


@find.register
def _(before: Numbers, after: Any, split: Split) -> Clause | None:
    both = Samples.of(before, after, split)
    if min(len(both.x), len(both.y)) < _FEWEST_ROWS or len(both.distinct[0]) < 5:
        return None
    if both.y[0] == both.y[-1]:
        return None
    # Rounding also piles up values at the ends, so it is asked first.
    found = (_rounded(both) if before.kind != "time" else None) or _capped(both, before)
    if found := found or _moved(both, before):
        return found
    # A range that has narrowed also has fewer values, but those within it repeat as before.
    shared = both.x[(both.x >= both.y[0]) & (both.x <= both.y[-1])]
    within = len(shared) > len(both.x) / 2 and _repeating(shared, both.y, split, both.change)
    return _repeating(both.x, both.y, split, both.change) if within else None


def _capped(both: Samples, column: Numbers) -> Clause | None:
    x, y = both.x, both.y
    for upper, limit in (True, y[-1]), (False, y[0]):
        at, was_at = np.sum(y == limit), np.sum(x == limit)
        beyond = np.sum(x > limit if upper else x < limit)
        z = min(both.z(was_at, at), -both.z(beyond, 0))
        moved_there = abs(both.z(beyond + was_at, at)) < max(3 * both.split.inflation, z / 3)
        model = np.minimum(x, limit) if upper else np.maximum(x, limit)
        if z > both.split.bar(2) and moved_there and both.fits(model):
            text = fault_words.capped(column.write(float(limit)), upper, at / both.rows)
            return Clause(z, text, "capped", {"upper" if upper else "lower": float(limit)})
    return None


def _rounded(both: Samples) -> Clause | None:
    x, y, distinct = both.x, both.y, both.distinct[1]
    step = float(f"{np.diff(distinct).min():.9g}")

    def on_the_grid(values: Floats) -> int:
        return int(np.sum(np.abs(values / step - np.round(values / step)) < 1e-4))

    if step < 1e-9 * np.abs(distinct).max() or on_the_grid(y) < 0.99 * len(y):
        return None
    z = both.z(on_the_grid(x), on_the_grid(y))
    if z < both.split.bar(10) or on_the_grid(x) > 0.9 * len(x):
        return None
    # Halves are rounded up by people, and to the even neighbour by computers.
    nearest = np.round(x / step), np.floor(x / step + 0.5)
    for down, models in (False, nearest), (True, (np.floor(x / step + 1e-9), np.trunc(x / step))):
        if any(both.fits(step * model, step / 4) for model in models):
            return Clause(z, fault_words.rounded(step, down), "rounded", {"step": step})
    return None


def _moved(both: Samples, column: Numbers) -> Clause | None:
    """Return a factor or a shift, if one fits and the other doesn't."""
    x, y = both.x, both.y
    if both.change < _FITS:
        return None
    old, new = (side[(_LEVELS * (len(side) - 1)).round().astype(int)] for side in (x, y))
    with np.errstate(all="ignore"):
        ratios = np.r_[(new / old)[old != 0], np.abs(new).sum() / np.abs(old).sum()]
    ratio, ratio_overlap = _likeliest(both, ratios[np.isfinite(ratios) & (ratios > 0)], np.multiply)
    amount, shift_overlap = _likeliest(both, new - old, np.add)
    # A column that is rounded after the fault has its values a little off those of the model.
    slack = float(min(np.median(np.diff(both.distinct[1])), np.ptp(new) / 20) / 2)
    scaled = column.kind != "time" and abs(ratio - 1) > 1e-6 and both.fits(x * ratio, slack)
    shifted = abs(amount) > slack and both.fits(x + amount, slack)
    if scaled and shifted:  # Values that the other table has too, or a far better fit, may tell.
        lead = ratio_overlap - shift_overlap
        gap = both.distance(x + amount, slack) - both.distance(x * ratio, slack)
        lead = lead if abs(lead) > 0.2 else gap * (abs(gap) > 0.6)
        scaled, shifted = lead > 0, lead < 0
    medians = [float(side[(len(side) - 1) // 2]) for side in (x, y)]
    written = [column.write(median, wording.digits_for(medians)) for median in medians]
    # A fault is named only if the medians, which are shown beside it, bear it out.
    expected = medians[0] * ratio if scaled else medians[0] + amount
    if abs(medians[1] - expected) > abs(expected - medians[0]) / 4 + 2 * slack:
        return None
    evidence = " (median {} → {})".format(*written) * (medians[0] != medians[1])
    if scaled:
        return Clause(
            2 * both.change, fault_words.factor(ratio) + evidence, "factor", {"factor": ratio}
        )
    if shifted:
        size = (Durations if column.kind == "time" else column).write(
            float(f"{abs(amount):.3g}"), 3
        )
        text = fault_words.shift(size, amount > 0) + evidence
        return Clause(2 * both.change, text, "shift", {"amount": amount})
    return None


def _likeliest(both: Samples, estimates: Floats, apply: np.ufunc) -> tuple[float, float]:
    """Return the middle estimate, or one that turns old values into new ones, and how many."""
    if not len(estimates):
        return 1.0, 0.0
    middle, old = float(np.median(estimates)), both.distinct[0]
    new = (distinct := both.distinct[1])[:: len(distinct) // 500 + 1]

    def overlap(estimate: float) -> float:
        model = apply(old, estimate)
        near = model[model.searchsorted(new - 1e-7 * np.abs(new)).clip(max=len(model) - 1)]
        return float(np.mean(np.abs(near - new) <= 1e-7 * np.abs(new)))

    close = estimates[np.argsort(np.abs(estimates - middle), kind="stable")[:16]].tolist()
    plain = [float(f"{middle:.{digits}g}") for digits in (1, 2, 3)]
    plain += [1 / float(f"{1 / middle:.2g}")] if apply is np.multiply else []
    best = max([*close, *plain], key=overlap)
    exact = overlap(best) > 0.3 and both.fits(apply(both.x, best))
    return (best, overlap(best)) if exact else (middle, overlap(middle))


def _repeating(x: Any, y: Any, split: Split, change: float) -> Clause | None:
    """Compare the numbers of distinct values among equally many rows of each side."""
    rng, size = np.random.default_rng(0), min(len(x), len(y))
    counts = [np.unique(rng.permutation(side)[:size], return_counts=True)[1] for side in (x, y)]
    old, new = map(len, counts)
    # Repeated rows are a smaller sample, and so depart further from the old distribution by chance.
    if change > 1.5 * _FITS * np.sqrt(old / new):
        return None
    # The number of distinct values varies no more than that of those which came once or twice.
    error = np.sqrt(sum(min(int(np.sum(own <= 2)), size - len(own)) + 1 for own in counts))
    one_value = counts[1].max() - counts[0].max() > max(20, (old - new) / 3)
    if (z := (old - new) / error) < split.bar() or one_value:
        return None
    text = f"{fault_words.REPEATING}: {old:,} → {new:,} distinct values in {size:,} rows"
    return Clause(z, text, "repeats", {"before": old, "after": new, "rows": size})


@find.register
def _(before: Categories, after: Any, split: Split) -> Clause | None:
    old, new = (
        np.bincount(side.codes + 1, minlength=len(side.levels) + 1)[1:] for side in (before, after)
    )
    if min(old.sum(), new.sum()) < _FEWEST_ROWS or before.nested:
        return None
    labels = _Labels(before.levels.tolist(), old, new, split, len(after))
    found = next(labels.recased(), None) or labels.cut() or labels.renamed()
    if found or np.count_nonzero(old) < 100 or np.count_nonzero(new) < 2:
        return found
    return _repeating(before.codes[~before.missing], after.codes[~after.missing], split, 0)


@dataclass(frozen=True, eq=False)
class _Labels:
    """How often each string comes on each side."""

    levels: list[str]
    old: Any
    new: Any
    split: Split
    rows: int

    def z(self, before: Any, after: Any) -> float:
        """Score the change from the old rows that one mask picks to the new rows of another."""
        return z_of_counts(self.old @ before, self.old.sum(), self.new @ after, self.new.sum())

    def recased(self) -> Iterator[Clause]:
        folded = [level.casefold() for level in self.levels]
        known = {text for text, rows in zip(folded, self.old, strict=True) if rows}
        unseen = (self.old == 0) & (self.new > 0)
        # Free text is all unseen. Labels must be old ones, written in another way.
        prose = np.count_nonzero(self.old) > self.old.sum() / 2
        respelt = unseen & (prose | np.array([text in known for text in folded]))
        for case in "upper", "lower", "title":
            its = np.array([getattr(level, f"is{case}")() for level in self.levels])
            z = self.z(its, its)
            if z > self.split.bar(3) and self.new @ (its & respelt) > 0.5 * (self.new @ unseen) > 0:
                shares = (side @ its / side.sum() for side in (self.old, self.new))
                text = f"{fault_words.recased(case)} ({wording.shares(*shares)} of values)"
                yield Clause(z, text, "case", {"to": case})

    def cut(self) -> Clause | None:
        if np.count_nonzero(self.new) < 2:  # One value is a fill-in, however short it is.
            return None
        lengths = np.array(list(map(len, self.levels)))
        longest = int(lengths[self.new > 0].max())
        # A value that is cut after a space loses that too.
        at, beyond = lengths >= longest - 1, lengths > longest
        z = min(self.z(at & ~beyond, at), -self.z(beyond, beyond))
        if z < self.split.bar() or abs(self.z(at, at)) > max(3 * self.split.inflation, z / 3):
            return None
        cuts = {
            level[:longest].strip() for level, n in zip(self.levels, self.old, strict=True) if n
        }
        fresh = at & (self.old == 0)
        explained = self.new @ (fresh & [level in cuts for level in self.levels])
        if np.count_nonzero(self.old) < self.old.sum() / 2 and explained <= self.new @ fresh / 2:
            return None
        share = self.new @ (lengths == longest) / self.rows
        return Clause(z, fault_words.cut(longest, share), "cut", {"length": longest})

    def renamed(self) -> Clause | None:
        """Match the commonest label that is gone with the commonest one that is new."""
        gone, came = self.old * (self.new == 0), self.new * (self.old == 0)
        first, second = (np.arange(len(gone)) == own.argmax() for own in (gone, came))
        z = min(-self.z(first, first), self.z(second, second))
        clear = all(own.max() > own.sum() / 2 for own in (gone, came))
        if not clear or z < self.split.bar(len(gone)) or np.count_nonzero(self.new) < 2:
            return None
        if abs(self.z(first, second)) > max(3 * self.split.inflation, z / 5):
            return None
        others = np.abs(self.split.z)[np.all(self.split.counts > 0, axis=0)]
        if others.max(initial=0) > max(self.split.bar(len(gone)), z):
            return None  # Among larger changes, two labels may come and go by coincidence.
        old, new = (privacy.shown(self.levels[own.argmax()], own.max()) for own in (gone, came))
        share = wording.percent(came.max() / self.rows)
        text = f"{fault_words.renamed(old, new)}, in {share} of rows"
        return Clause(z, text, "renamed", {"before": old, "after": new})


def passes_for(before: Any, after: Any, split: Split) -> bool:
    """Return whether the new values of one column could be the old values of another."""
    if before.kind != after.kind:
        return False
    if isinstance(before, Numbers):
        both = Samples.of(before, after, split)
        return min(len(both.x), len(both.y)) >= _FEWEST_ROWS and both.change < max(
            _FITS, 0.03 / both.noise
        )
    if not isinstance(before, Categories):
        return False
    known = set(before.levels[np.unique(before.codes[~before.missing])])
    return bool(
        np.append([level in known for level in after.levels], True)[after.codes].mean() > 0.9
    )
