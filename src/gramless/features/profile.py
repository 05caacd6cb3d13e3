"""The summary of one column in some rows, from which every command recognises faults."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gramless.columns import key
from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.kinds import KINDS
from gramless.columns.number import Numbers
from gramless.common import privacy
from gramless.common.cached import cached_property
from gramless.common.limits import LARGEST_TO_SQUARE, can_be_squared
from gramless.common.types import Bools, Floats, Ints
from gramless.features import hashing, loops, sketches
from gramless.features.sketches import DistinctSample, Histogram

COMMON_SHARE, FEWEST_COMMON = 0.005, 3
"""A value is common if it has this share of the values, and this many rows. That leaves at most
200 of them, and keeps out the values that repeat only by chance."""
CASES = "upper", "lower", "title"
_CASE_TESTS = {f"{case} case": getattr(str, f"is{case}") for case in CASES}
GRIDS = 1000, 100, 10, 1, 0.1, 0.01
"""The steps to which people round. A profile knows the share of its numbers that lie on each."""
_SPELT = "spelt "
"""The traits that start so are the patterns in which dates are written."""
NAMED_DIGITS = 9
"""A common number is known by this many digits, which is more than single precision holds."""
_GRID_TRAITS = {step: f"on {step:g}" for step in GRIDS}
_SCALES, _COARSE = 10.0 ** np.arange(-3, 7), 3
"""Factors that make the numbers on each grid whole, down to that of six decimals, and how many of
those grids are coarser than the whole numbers."""
MORE_DECIMALS = {f"over {places}": str(places) for places in range(1, 7)}
"""The traits that give the share of numbers with more than so many decimals."""
_TRAIT_VALUES = 4096
"""Traits of numbers are measured on this many distinct ones, for a standard error under 1%."""
_LONG_NUMBER = 1e8
"""A number of nine digits or more may be a phone's or an account's, so its histogram is blurred."""
_NO_NUMBERS = Histogram.exact(np.zeros(0), np.zeros(0, np.int64))


@dataclass(frozen=True, eq=False)
class Profile:
    """How the values of one column are distributed in some rows.

    `Profile.of` keeps every value, and so is exact. Two profiles add up to that of all their rows,
    whose numbers are then a sketch of bounded size. The fields are those of stored files.
    """

    column: str
    kind: str
    rows: int = 0
    """All the rows, with those that lack a value. It is 0 if the table lacks the column."""
    present: int = 0
    distinct: DistinctSample = sketches.NO_VALUES
    numbers: Histogram = _NO_NUMBERS
    moments: Floats | None = None
    """Of vectors, the sum of each component and of its square, as an array (2, components)."""
    sampled: float = 0
    """The number of values on which the fields below were measured."""
    common: Mapping[str, float] = field(default_factory=dict)
    """The share of each common value, by its name or its alias. An exact profile has all labels."""
    traits: Mapping[str, float] = field(default_factory=dict)
    """Means over the values, such as the share that is in upper case. One that is absent is 0."""
    lengths: Histogram | None = None
    """The lengths of the labels, if there are any."""
    origin: float = 0
    """What the numbers are counted from. A history counts dates from the start of their period."""

    @classmethod
    def of(cls, name: str, column: Column, spellings: Iterable[str | None] = ()) -> Profile:
        """Profile all the rows of a column. `spellings` are the patterns of some of its dates."""
        present = int(np.count_nonzero(~column.missing))
        counted = cls(name, column.kind, len(column), present, sampled=present)
        if isinstance(column, Numbers):
            found = counted._with_numbers(column)
            return replace(found, traits={**found.traits, **traits_of_dates(spellings)})
        if isinstance(column, Categories) and not column.nested:
            return counted._with_labels(column)
        return counted

    def _with_numbers(self, column: Numbers) -> Profile:
        values = column.values.astype(np.float64) + 0.0
        distinct, counts = np.unique(values[can_be_squared(values)], return_counts=True)
        common = np.flatnonzero(counts >= max(COMMON_SHARE * self.present, FEWEST_COMMON))
        names = [column.write(number, NAMED_DIGITS) for number in distinct[common].tolist()]
        some = slice(None, None, len(distinct) // _TRAIT_VALUES + 1)
        return replace(
            self,
            distinct=DistinctSample.of_counts(hashing.short(distinct.view(np.uint64)), counts),
            numbers=Histogram.exact(distinct, counts),
            common=dict(zip(names, (counts[common] / self.present).tolist(), strict=True)),
            traits=traits_of_numbers(distinct[some], counts[some], [0, len(counts[some])])[0],
        )

    def _with_labels(self, column: Categories) -> Profile:
        rows = column.counts
        labels, counts = column.levels[rows > 0].tolist(), rows[rows > 0]
        traits, lengths = traits_of_labels(labels, np.array(list(map(len, labels)), int), counts)
        return replace(
            self,
            distinct=DistinctSample.of_counts(sketches.of_texts(labels), counts),
            common=dict(zip(labels, (counts / max(self.present, 1)).tolist(), strict=True)),
            traits=traits,
            lengths=lengths,
        )

    def measured(
        self,
        sampled: float,
        common: Mapping[str, float],
        traits: Mapping[str, float],
        lengths: Histogram | None,
    ) -> Profile:
        """Return the profile's sums over all rows, with what was measured on a sample of them."""
        sums = self.rows, self.present, self.distinct, self.numbers, self.moments
        return Profile(self.column, self.kind, *sums, sampled, common, traits, lengths, self.origin)

    def __add__(self, other: Profile) -> Profile:
        weight = other.present / max(self.present + other.present, 1)
        if not (self.sampled and other.sampled):
            weight = float(other.sampled > 0)
        lengths = [one.lengths for one in (self, other) if one.lengths]
        return Profile(
            self.column,
            self.kind if self.numbers.total or not other.present else other.kind,
            self.rows + other.rows,
            self.present + other.present,
            self.distinct + other.distinct,
            self.numbers + other.numbers,
            _added_moments(self.moments, other.moments),
            self.sampled + other.sampled,
            mixed(self.common, other.common, weight),
            mixed(self.traits, other.traits, weight),
            sum(lengths[1:], lengths[0]) if lengths else None,
        )

    def bounded(self) -> Profile:
        """Return a profile whose size doesn't grow with the rows."""
        common = {name: share for name, share in self.common.items() if share >= COMMON_SHARE}
        return replace(self, numbers=self.numbers + _NO_NUMBERS, common=common)

    def concealed(self, naming: Callable[[str], str] | None = None) -> Profile:
        """Return the profile as a state may store it, with nothing that is one person's own."""
        naming = naming or privacy.naming(self.common_rows())
        found = self.measured(self.sampled, renamed(self.common, naming), self.traits, self.lengths)
        return replace(found, numbers=self.numbers.blurred()) if self.has_long_numbers else found

    def common_rows(self) -> Iterator[tuple[str, float]]:
        """Yield each common value with the number of rows that have it."""
        return ((name, share * self.present) for name, share in self.common.items())

    @property
    def spellings(self) -> dict[str, float]:
        """The share of the dates that each pattern writes."""
        traits = self.traits.items()
        return {
            name.removeprefix(_SPELT): share for name, share in traits if name.startswith(_SPELT)
        }

    @property
    def has_long_numbers(self) -> bool:
        return self.kind == "number" and max(self.numbers.ends, default=0) >= _LONG_NUMBER

    @property
    def has_huge_numbers(self) -> bool:
        """Whether some numbers are too large for arithmetic, and so are clipped in `ordered`."""
        return max(map(abs, self.numbers.ends), default=0) >= LARGEST_TO_SQUARE

    @property
    def is_numeric(self) -> bool:
        return 2 * self.numbers.total > self.present

    @property
    def is_identifier(self) -> bool:
        """Whether the values are whole numbers that name things, as those of stores do."""
        return key.are_identifiers(self.column, self.kind, self.traits.get("fractions", 0))

    @property
    def number_kind(self) -> type[Numbers]:
        """The kind of column that writes and reads the numbers."""
        found = KINDS[self.kind]
        return found if issubclass(found, Numbers) else Numbers

    def write(self, number: float, digits: int = 6) -> str:
        """Write one of the numbers as its column does."""
        return self.number_kind.write(self.origin + number, digits)

    @cached_property
    def ordered(self) -> Floats:
        """The numbers in rising order. Those of a sketch stand in for the ones that it counted."""
        if not self.numbers.total:
            return np.zeros(0)
        size = self.numbers.total
        if self.sampled < self.present:
            size = max(round(size * self.sampled / self.present), 1)
        sample = self.numbers.typical_sample(size, *self._atoms)
        return sample.clip(-LARGEST_TO_SQUARE, LARGEST_TO_SQUARE)

    @cached_property
    def known_numbers(self) -> Floats:
        """The distinct numbers that are known exactly, in rising order."""
        if self.numbers.dropped:
            return np.sort(self._atoms[0])
        return np.asarray(self.numbers.bounds[0]) if self.numbers.total else np.zeros(0)

    @cached_property
    def _atoms(self) -> tuple[Floats, Floats]:
        """The common numbers, and their shares of all the numbers."""
        values = np.array([self.number_kind.read(name) for name in self.common], float)
        shares = np.array(list(self.common.values()), float) * self.present / self.numbers.total
        return values[np.isfinite(values)], shares[np.isfinite(values)]

    @cached_property
    def frequencies(self) -> tuple[Ints, float]:
        """The rows of each of some distinct values, and how many values each stands for."""
        if self.numbers.total == self.present and not self.numbers.dropped:
            return self.numbers.counts, 1.0
        counts = (np.array(list(self.common.values())) * self.present).round().astype(np.int64)
        if self.sampled >= self.present == counts.sum():
            return counts, 1.0
        return self.distinct.counts, self.distinct.distinct / max(len(self.distinct.counts), 1)

    @property
    def distinct_values(self) -> float:
        counts, weight = self.frequencies
        return min(len(counts) * weight, self.present)

    @property
    def is_diverse(self) -> bool:
        """Whether the common values say little of the column, as they do of free text."""
        return 2 * self.distinct_values > self.present or sum(self.common.values()) < 0.5

    def share_on_grid(self, step: float) -> float:
        """Return the share of the numbers that are known to be multiples of a step."""
        if self.numbers.dropped and step in GRIDS:
            return self.traits.get(_GRID_TRAITS[step], 0)
        return float(np.mean(on_grid(self.ordered, step)))


def on_grid(values: Floats, step: float) -> Bools:
    """Return which numbers are multiples of a step. One that is merely near 0 isn't."""
    steps = values / step
    return np.asarray(np.abs(steps - steps.round()) <= 1e-4 * np.abs(steps).clip(max=1))


def traits_of_numbers(
    distinct: Floats, counts: Ints, edges: Sequence[int] | Ints
) -> list[dict[str, float]]:
    """Return the mean number of decimals, the share that has any, and the share on each grid.

    The distinct numbers of several columns come in turn, with the `edges` between the columns.
    """
    off = np.empty((len(edges) - 1, len(_SCALES)))
    numbers = np.ascontiguousarray(distinct, float)
    loops.find_shares_off_grids(numbers, counts, np.asarray(edges), _SCALES, off)
    return [
        {
            "decimals": sum(shares[_COARSE:]),
            "fractions": shares[_COARSE],
            **dict(zip(MORE_DECIMALS, shares[_COARSE + 1 :], strict=True)),
            **{
                name: 1 - s for name, s in zip(_GRID_TRAITS.values(), shares, strict=False) if s < 1
            },
        }
        for shares in off.tolist()
    ]


def traits_of_labels(
    labels: Sequence[str], lengths: Ints, counts: Ints
) -> tuple[dict[str, float], Histogram]:
    """Return the mean length and the share in each case, and the histogram of the lengths."""
    shares = counts / max(counts.sum(), 1)
    traits = {
        name: float(np.frombuffer(bytes(map(test, labels)), bool) @ shares)
        for name, test in _CASE_TESTS.items()
    }
    traits["mean length"] = float(lengths @ shares)
    rows = np.bincount(lengths, counts).astype(np.int64)
    return traits, Histogram.exact(np.flatnonzero(rows).astype(float), rows[rows > 0])


def traits_of_dates(spellings: Iterable[str | None]) -> dict[str, float]:
    """Return the share of the dates that each pattern writes."""
    counts = Counter(filter(None, spellings))
    return {_SPELT + pattern: count / counts.total() for pattern, count in sorted(counts.items())}


def mixed(
    first: Mapping[str, float], second: Mapping[str, float], weight: float
) -> dict[str, float]:
    """Return the shares in two sets of rows together, of which the second has this `weight`."""
    return {
        name: first.get(name, 0) + weight * (second.get(name, 0) - first.get(name, 0))
        for name in {**first, **second}
    }


def renamed(shares: Mapping[str, float], naming: Callable[[str], str]) -> dict[str, float]:
    """Rename values. Rows that came in pieces may have one under both its name and its alias."""
    names = list(map(naming, shares))
    found = dict(zip(names, shares.values(), strict=True))
    if len(found) < len(names):
        found = dict.fromkeys(names, 0.0)
        for name, share in zip(names, shares.values(), strict=True):
            found[name] += share
    return found


def _added_moments(first: Floats | None, second: Floats | None) -> Floats | None:
    if first is None or second is None:
        return second if first is None else first
    short, long = sorted((first, second), key=lambda sums: sums.shape[1])
    return np.asarray(long + np.pad(short, [(0, 0), (0, long.shape[1] - short.shape[1])]))
