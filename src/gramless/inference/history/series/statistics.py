"""The statistics that a table has had so far, each with its place in a period's arrays."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from gramless.common import privacy
from gramless.common.types import Bools, Floats, Ints
from gramless.inference.history.series.measures import (
    MEASURES,
    Statistic,
    forecast_scale,
    own_units,
)
from gramless.inference.history.series.readings import Block, Reading

ROWS, UNKNOWN, ABSENT = 0, 1, 2
"""The places of the count of rows, of a statistic that never has a value, and of the share missing
in a column that the table doesn't have."""
_NAMES = list(MEASURES)
_SCALES = list(dict.fromkeys(measure.scale for measure in MEASURES.values()))
_SCALE_NUMBERS = np.array([_SCALES.index(measure.scale) for measure in MEASURES.values()])
_WITH_VALUES = "share", "word", "missing in segment", "score in segment", "median in segment"
"""The measures whose level is a value from the table, which a summary may know by its alias."""


@dataclass(eq=False)
class Statistics:
    """Statistics are numbered as they first appear, so a later period moves none of them.

    A new statistic inherits the past of an older one, its *template*. A value that has just become
    common was at the floor of the rare ones until now, and a new column was all missing.
    """

    names: list[str] = field(default_factory=lambda: [""])
    """The columns and their aspects, after an empty name that stands for the whole table."""
    owners: dict[str, str] = field(default_factory=dict)
    """The user's column that each name, such as "unit of weight", comes from."""
    codes: Ints = field(default_factory=lambda: np.array([[0, 1, 2], [0, 0, 0], [0, 0, 0]]))
    """Three rows, with the number of each statistic's measure, column and other column."""
    levels: list[str] = field(default_factory=lambda: ["", "", ""])
    templates: list[int] = field(default_factory=lambda: [UNKNOWN] * 3)
    units: Floats = field(default_factory=lambda: np.ones(3))

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, place: int) -> Statistic:
        measure, column, other = self.codes[:, place].tolist()
        return Statistic(_NAMES[measure], self.names[column], self.names[other], self.levels[place])

    @cached_property
    def places(self) -> dict[Any, int]:
        """The place of each statistic. One whose level has an alias is there under both."""
        found = dict[Any, int]()
        for place, (codes, level) in enumerate(
            zip(self.codes.T.tolist(), self.levels, strict=True)
        ):
            key = _NAMES[codes[0]], self.names[codes[1]], self.names[codes[2]], level
            found[key] = found[_anonymous(key)] = place
        return found

    def numbered(
        self, readings: Iterable[Reading], blocks: Iterable[Block], unit_of: Any
    ) -> tuple[Floats, Floats]:
        """Return a period's values and their errors as arrays, with NaN where there is no value."""
        new, known = list[Statistic](), [one for one in readings if one[1] == one[1]]
        keys, values, errors = zip(*known, strict=True) if known else ((), (), ())
        found = zip(map(self.places.get, keys), keys, strict=True)
        own = [place or self._place(key, new) for place, key in found]
        parts = [(np.array(own, int), np.array(values, float), np.array(errors, float))]
        parts += [self._of_a_block(block, new) for block in blocks if block.others]
        if new:
            self._append(new, list(map(unit_of, new)))
        raw, noise = np.full(len(self), np.nan), np.ones(len(self))
        for places, *figures in parts:
            raw[places], noise[places] = figures
        return raw, np.maximum(noise, 1e-12)

    def inherited(self, array: Any) -> Any:
        """Lengthen the last axis of an array from earlier, with the entries of the templates."""
        templates = np.array(self.templates[array.shape[-1] :], int)
        templates[templates >= array.shape[-1]] = UNKNOWN
        return np.concatenate([array, array[..., templates]], axis=-1) if len(templates) else array

    def each(self, attribute: str) -> Any:
        """Return a field of `Measure` for every statistic."""
        return _of_each_measure(attribute)[self.codes[0]]

    def of_measures(self, *measures: str) -> Bools:
        return np.asarray(np.array([name in measures for name in _NAMES])[self.codes[0]])

    def named(self, names: Collection[str]) -> tuple[Bools, Bools]:
        """Return which statistics have one of some names as their column, and as their other."""
        column, other = np.array([name in names for name in self.names])[self.codes[1:]]
        return column, other

    def involving(self, columns: Collection[str]) -> Bools:
        """Return which statistics rest on any of the user's columns."""
        column, other = self.named({n for n, owner in self.owners.items() if owner in columns})
        return column | other

    def scaled(self, raw: Floats) -> Floats:
        """Return a period's statistics on the scales on which they are forecast."""
        found, scales = np.empty(len(raw)), _SCALE_NUMBERS[self.codes[0]]
        with np.errstate(over="ignore"):
            for number, scale in enumerate(_SCALES):
                own = np.flatnonzero(scales == number)
                found[own] = forecast_scale(raw[own], scale, self.units[own])
        return found.clip(-200, 200)

    def unscaled(self, values: Any, place: int) -> Any:
        """Return values of one statistic's forecast in its own units."""
        return own_units(values, MEASURES[self[place].measure].scale, self.units[place])

    def _place(self, key: Any, new: list[Statistic]) -> int:
        """Find or make the place of a statistic. A value that gains its name keeps its place."""
        if key in self.places:
            return self.places[key]
        place = self.places.setdefault(_anonymous(key), len(self))
        self.places[key] = place
        if place < len(self):
            self.levels[place] = key[3]
        else:
            new.append(Statistic(*key))
            self.levels.append(key[3])
        return place

    def _append(self, new: Sequence[Statistic], units: Sequence[float]) -> None:
        self.names = list(dict.fromkeys([*self.names, *(n for one in new for n in one[1:3])]))
        numbers = {name: number for number, name in enumerate(self.names)}
        codes = [
            (_NAMES.index(one.measure), numbers[one.column], numbers[one.other]) for one in new
        ]
        self.codes, self.units = np.c_[self.codes, np.transpose(codes)], np.r_[self.units, units]
        for one in new:
            floor = self.places.get((f"rare {one.measure}", one.column, "", ""), UNKNOWN)
            self.templates.append(ABSENT if one.measure == "missing" else floor)

    @cached_property
    def _blocks(self) -> dict[Any, dict[tuple[str, str], Ints]]:
        """The places in each row of the blocks so far, so that they are looked up only once."""
        return {}

    def _of_a_block(self, block: Block, new: list[Statistic]) -> Any:
        rows = self._blocks.setdefault((block.measure, *block.columns), {})
        for other in block.others:
            if other not in rows:
                rows[other] = np.full(len(block.columns), -1)
        own, known = np.array([rows[other] for other in block.others]), ~np.isnan(block.values)
        for cell in np.flatnonzero(known & (own < 0)).tolist():
            row, column = divmod(cell, len(block.columns))
            other = block.others[row]
            key = block.measure, block.columns[column], *other
            own[row, column] = rows[other][column] = self._place(key, new)
        errors = np.empty(own.shape)
        errors[:] = block.errors
        return own[known], block.values[known], errors[known]


@cache
def _of_each_measure(attribute: str) -> Any:
    return np.array([getattr(measure, attribute) for measure in MEASURES.values()])


def _anonymous(key: tuple[str, str, str, str]) -> tuple[str, str, str, str]:
    return (*key[:3], privacy.alias(key[3])) if key[0] in _WITH_VALUES else key
