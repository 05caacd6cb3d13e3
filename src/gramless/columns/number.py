"""The kinds of column that hold numbers, or true and false, however they are stored or spelt."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless.columns import clauses, loops, precision
from gramless.columns.base import (
    FEW_VALUES,
    SAMPLE,
    Column,
    Condition,
    Encoder,
    Role,
    Rows,
    Sides,
    Style,
    census,
    is_mostly,
)
from gramless.columns.category import Categories
from gramless.columns.cells import Intervals
from gramless.columns.clauses import Clause, Split
from gramless.columns.notation import Notation
from gramless.columns.raw import RawColumn
from gramless.common import wording
from gramless.common.errors import InputError
from gramless.common.types import Bools, Floats, Ints
from gramless.kernels import _scales
from gramless.sources import arrow
from gramless.sources.parse_numbers import plain_numbers

_TRUTH = {"true": 1.0, "false": 0.0}
_LETTERS = {"t": 1.0, "f": 0.0}
"""PostgreSQL's export writes true and false so. Without a sign of that, they are labels."""
_BOUND = re.compile(r"[<>≤≥]=?\s?[-+]?[\d.,]+")
_LONG = re.compile(r"-?\d{16,}")
_THRESHOLDS = (0.5, 0.25, 0.75, 0.01, 0.025, 0.975, 0.99, *np.arange(1, 20) / 20)
"""The quantiles at which a rule may cut a column, the plainest first."""


@dataclass(frozen=True, eq=False)
class Numbers(Column):
    values: Floats
    """The values are NaN where missing, and in single precision if they were stored so."""

    kind: ClassVar[str] = "number"
    form: ClassVar[Any] = "scalar"
    is_quantity: ClassVar[bool] = True
    _words: ClassVar[dict[str, float]] = _TRUTH

    @classmethod
    def decode(cls, side: RawColumn) -> Column | None:
        array, types = side.array, pa.types
        if types.is_floating(array.type) or types.is_null(array.type):
            floats = array.cast(pa.float64()) if array.type == "null" else array
            return cls(side.without_na_numbers(arrow.to_numpy(floats)))
        values = None
        if types.is_integer(array.type):
            values = arrow.to_numpy(array).astype(np.float64)
        elif types.is_decimal(array.type):  # Arrow's own cast can be one digit off.
            values = arrow.to_numpy(array.cast(arrow.TEXT).cast(pa.float64()))
        elif side.untyped and arrow.is_text(array):
            values = plain_numbers(array, side.table.options.na)
        if values is not None and (np.abs(values) >= precision.EXACT_INTEGERS).any():
            long = pc.match_substring_regex(arrow.as_text(array), f"^{_LONG.pattern}$")
            values = None if pc.any(long).as_py() else values  # As strings, they keep every digit.
        return None if values is None else cls(side.without_na_numbers(values))

    @classmethod
    def spells(cls, side: RawColumn, places: Ints) -> Bools | Sequence[bool] | bool:
        return np.asarray(~np.isnan(np.fmax(*Notation.of(side).readings[:, places])))

    @classmethod
    def recognises(cls, sides: Sides) -> bool:
        if _are_codes(sides):
            return False
        if is_mostly({"number", "boolean"}, sides):
            return True
        # Words that stand for "no value", and bounds such as <0.5, can be common among numbers.
        words = [text for text in words_among(sides) if not _BOUND.fullmatch(text)]
        others = sum(len(side.texts_other_than("number")) for side in sides)
        counts, distinct = census(sides), sum(side.distinct for side in sides) - others
        if counts["time"] or distinct <= FEW_VALUES:
            return False
        varied = len(words) <= FEW_VALUES // 2 or any(map(_has_fractions, sides))
        return len(words) <= 2 or (varied and 2 * counts["number"] > counts.total())

    @classmethod
    def fit_styles(cls, sides: Sides) -> list[Style]:
        styles = cls._notations(sides)
        parts = [cls._as_written(*both) for both in zip(sides, styles, strict=True)]
        for side, style, own, other in zip(sides, styles, parts, parts[::-1], strict=True):
            # 5.127 is usually about five, but not where the other table has thousands.
            doubt = None if np.isnan(other).all() else Notation.of(side).doubt(style)
            if doubt and np.nanmedian(np.abs(other)) > 30 * np.nanmedian(np.abs(own)):
                raise doubt
        shared = precision.fit(parts)
        return [{**style, **shared} for style in styles]

    @classmethod
    def convert(cls, side: RawColumn, style: Style) -> Self:
        return cls(precision.applied(cls._as_written(side, style), style))

    @classmethod
    def _notations(cls, sides: Sides) -> list[Style]:
        return Notation.fit_styles(sides)

    @classmethod
    def _as_written(cls, side: RawColumn, style: Style) -> Floats:
        if side.stored.nested and side.kind:
            raise InputError(
                f"{side.where} holds {side.kind} values, where {cls.kind}s are needed."
            )
        if side.stored.scalars is not None:
            return np.asarray(side.stored.scalars)
        return side.strings.spread(np.where(side.blank, np.nan, cls._parse(side, style)))

    @classmethod
    def _parse(cls, side: RawColumn, style: Style) -> Floats:
        """Return the value of each distinct string, or NaN."""
        values = side.without_na_numbers(Notation.of(side, style).values(style))
        for place in np.flatnonzero(np.isnan(values)).tolist():
            values[place] = cls._words.get(side.strings.levels[place], np.nan)
        return values

    @classmethod
    def write(cls, number: float, digits: int = 6) -> str:
        return wording.value(number, digits)

    @classmethod
    def write_step(cls, size: float) -> str:
        """Write a difference between two values, to three digits."""
        return cls.write(float(f"{size:.3g}"), 3)

    @classmethod
    def read(cls, text: str) -> float:
        """Undo `write`. Any other text gives NaN."""
        try:
            return float(text.replace(",", ""))
        except ValueError:
            return np.nan

    @classmethod
    def label(cls, number: Any) -> str:
        """Write a value in full, as the name of a category."""
        return str(number + 0).removesuffix(".0")

    def __len__(self) -> int:
        return len(self.values)

    @property
    def missing(self) -> Bools:
        return np.isnan(self.values)

    @property
    def scalars(self) -> Floats:
        return self.values

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows])

    def followed_by(self, other: Self) -> Self:
        return replace(self, values=np.concatenate([self.values, other.values]))

    def identities(self) -> Floats:
        return self.values

    def as_categories(self) -> Categories:
        values, codes = np.unique(self.values, return_inverse=True)
        return Categories.coded(codes, (None if np.isnan(v) else self.label(v) for v in values))

    def fit_encoder(self) -> Encoder:
        some = _scales.sample(self.values, SAMPLE).astype(np.float64)
        some = np.sort(some[np.isfinite(some)]) if np.isfinite(some).any() else np.zeros(1)
        cut = len(some) // 200
        raw = NumberEncoder(Intervals.fit(self.values), some[cut] / 2, some[-1 - cut] / 2, 0, 1)
        unit = raw.standardised(some)
        return replace(raw, mean=unit.mean(), spread=unit.std() or 1.0)

    def show(self, row: int) -> str:
        return self.write(float(self.values[row]))

    def as_printed(self, number: float, digits: int) -> float:
        """Return the number that a reader of `write` would take it to be."""
        return self.read(wording.value(number, digits))


class Booleans(Numbers):
    kind = "boolean"
    is_quantity = False
    _words: ClassVar[dict[str, float]] = _TRUTH | _LETTERS

    @classmethod
    def decode(cls, side: RawColumn) -> Column | None:
        plain = pa.types.is_boolean(side.array.type)
        return cls(arrow.to_numpy(side.array.cast(pa.float64()))) if plain else None

    @classmethod
    def spells(cls, side: RawColumn, places: Ints) -> Sequence[bool]:
        return [text in _TRUTH for text in side.strings.levels[places]]

    @classmethod
    def recognises(cls, sides: Sides) -> bool:
        spelt = [side for side in sides if not _has_only_letters(side)]
        plain = not census(spelt)["number"] and is_mostly({"boolean"}, spelt)
        return plain and not _are_codes(spelt)

    @classmethod
    def write(cls, number: float, digits: int = 6) -> str:
        return "true" if number else "false"

    @classmethod
    def label(cls, number: Any) -> str:
        return cls.write(number)


class Units(Categories):
    """What stands beside each number, such as kg or €, where that isn't always the same."""

    kind = noun = "unit"

    @classmethod
    def convert(cls, side: RawColumn, style: Style) -> Self:
        if side.is_decoded:
            return cls.coded(np.full(len(side.array), -1), [])
        return cls.coded(side.strings.codes, (u or None for u in Notation.of(side, style).units))


class Words(Categories):
    """Which word stands in the place of a number, where several words often do."""

    kind = noun = "word"

    @classmethod
    def convert(cls, side: RawColumn, style: Style) -> Self:
        words = set(words_among([side]))
        names = (text if text in words else "(none)" for text in side.strings.levels)
        codes = np.where(side.strings.missing, len(side.strings.levels), side.strings.codes)
        return cls.coded(codes, [*names, "(none)"])


@dataclass(frozen=True, eq=False)
class NumberEncoder(Encoder):
    cells: Intervals
    low: float
    high: float
    """Values are clipped to twice `low` and `high`, which are halved so that no range overflows."""
    mean: float
    spread: float

    def place(self, column: Numbers) -> Ints:
        return self.cells.place(column.values)

    def standardised(self, values: Floats) -> Floats:
        return np.asarray(loops.standardised(values, *self._scaling))

    @property
    def _scaling(self) -> tuple[float, float, float, float]:
        return float(self.low), float(self.high), float(self.mean), float(self.spread)

    def clauses(self, column: Numbers, split: Split) -> Iterator[Clause]:
        spikes = list(self._spike(column, split))
        yield from spikes
        if len(self.cells.lows) > 2 and not (spikes and _only_one_cell_moved(split)):
            yield from clauses.of_quantiles(column.values, self.cells, split, "", column.write)

    def conditions(self, column: Numbers, name: str, target: Floats) -> Iterator[Condition]:
        present = column.values[np.isfinite(column.values)]
        distinct, counts = np.unique(present, return_counts=True)
        if len(distinct) > 2:
            cuts = np.quantile(present, _THRESHOLDS, method="lower").tolist()
            digits = wording.digits_for(cuts)
            printed = {column.write(cut, digits): column.as_printed(cut, digits) for cut in cuts}
            for text, cut in printed.items():
                yield Condition(f"{name} ≥ {text}", partial(_is, np.greater_equal, cut))
                yield Condition(f"{name} < {text}", partial(_is, np.less, cut))
        for k in np.argsort(-counts, kind="stable")[:5]:
            if counts[k] > 2:
                number = float(distinct[k])
                yield Condition(f"{name} = {column.write(number)}", partial(_is, np.equal, number))

    @property
    def _roles(self) -> list[Role]:
        return [Role.RANK, Role.VALUE]

    def _features(self, column: Numbers, cells: Ints) -> Floats:
        found = np.empty((2, len(cells)), np.float32)
        loops.features(column.values, cells, self.cells.scores, self._scaling, found)
        return found.T

    def _spike(self, column: Numbers, split: Split) -> Iterator[Clause]:
        """Yield the one value that stands out most, unless it only moves with its neighbours."""
        cells, few = self.cells, len(self.cells.lows) <= 8
        z = split.z if few else _beside_neighbours(split)
        cell = (
            split.telling_of_two if len(cells.lows) == 2 else int(np.abs(z * cells.single).argmax())
        )
        (before, after), value = split.shares[:, cell], column.write(float(cells.lows[cell - 1]))
        details = {"value": value, "before": float(before), "after": float(after)}
        rivals = int(cells.single.sum()) - (len(cells.lows) == 2)
        if not cells.single[cell] or abs(z[cell]) < split.bar(rivals):
            return
        text = f"value {value} in {wording.shares(before, after)} of rows"
        yield Clause(z[cell], text, "share", details)


def _beside_neighbours(split: Split) -> Floats:
    """Score the change in each cell beyond that of the cells around it, on either side."""
    counts, z = split.counts[:, 1:].astype(float), split.z[1:].copy()
    running = np.pad(counts.cumsum(axis=1), [(0, 0), (1, 0)])
    # The neighbours are the next 2% of the rows, or as many as the cell has itself.
    total, own = running.sum(axis=0), np.arange(counts.shape[1])
    reach = np.maximum(total[-1] / 50, counts.sum(axis=0))
    first = (total.searchsorted(total[own] - reach, "right") - 1).clip(0)
    last = total.searchsorted(total[own + 1] + reach).clip(max=len(total) - 1)
    around = running[:, last] - running[:, first]
    with np.errstate(invalid="ignore", divide="ignore"):
        angles = np.arcsin(np.sqrt((counts + 0.375) / (around + 0.75)))
        local = 2 * (angles[1] - angles[0]) / np.sqrt((1 / around).sum(axis=0))
    # A value that took every row of one sample has no neighbours there to be judged by.
    alone = (counts == split.present).any(axis=0)
    agreed = np.sign(z) * np.minimum(np.abs(z), (np.nan_to_num(local) * np.sign(z)).clip(0))
    return np.append(0, np.where(alone, z, agreed))


def words_among(sides: Sides) -> set[str]:
    """Return the strings that are neither numbers nor missing."""
    return {text for side in sides for text in side.texts_other_than("number", "boolean")}


def _has_fractions(side: RawColumn) -> bool:
    values = side.stored.scalars if side.is_decoded else np.fmin(*Notation.of(side).readings)
    return values is not None and bool(np.any(values > np.floor(values)))


def _has_only_letters(side: RawColumn) -> bool:
    return side.kind == "category" and _LETTERS.keys() >= set(side.texts_other_than())


def has_long_integers(side: RawColumn) -> bool:
    """Return whether the column holds whole numbers with more digits than a float has."""
    return not side.is_decoded and any(map(_LONG.fullmatch, side.strings.levels[:100]))


def _are_codes(sides: Sides) -> bool:
    """Return whether strings that look like numbers would lose something if they were read so."""
    spelt = [side for side in sides if not side.is_decoded]
    long = any(map(has_long_integers, spelt))
    few = sum(side.distinct for side in spelt) <= FEW_VALUES
    if not (long or (few and len(spelt) == len(sides) and not any(s.untyped for s in sides))):
        return False
    pairs = (zip(s.strings.levels, np.fmax(*Notation.of(s).readings), strict=True) for s in spelt)
    numbers = {text: number for own in pairs for text, number in own}
    merged = max(Counter(n for n in numbers.values() if n == n).values(), default=0) > 1
    if long:
        return merged or 2 * len(numbers) <= census(sides).total()
    words = any(number != number and text not in _TRUTH for text, number in numbers.items())
    return merged or words or any(Notation.of(side).doubt({}) for side in spelt)


def _only_one_cell_moved(split: Split) -> bool:
    """Return whether one value, such as a fill-in, accounts for the shift of the quantiles."""
    spike = int(np.abs(split.z).argmax())
    below = np.delete(split.counts, [0, spike], axis=1).cumsum(axis=1)
    rows, size = below[:, -1:], abs(split.z[spike])
    if not rows.all():
        return True
    return bool(
        np.abs(clauses.z_of_shares(below / rows, rows)).max() < max(split.bar(30), size / 4)
    )


def _is(relation: np.ufunc, number: float, column: Numbers) -> Bools:
    return np.asarray(relation(column.values, number))
