"""All the statistics of a table as arrays, with a row for each period."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gramless.common.types import Bools, Floats, Ints
from gramless.inference.history.series.measures import (
    MEASURES,
    OF_QUANTITIES,
    Statistic,
    forecast_scale,
    own_units,
)
from gramless.inference.history.series.readings import Block, Reader, Reading, blocks
from gramless.inference.history.summaries.summary import Summary

ROWS = 0
"""The place of the count of rows, which is the first statistic of every period."""


@dataclass(frozen=True, eq=False)
class Series:
    """Statistics are numbered as they first appear, so a later period changes no earlier row."""

    places: Mapping[Statistic, int]
    units: Floats
    raw: Floats
    """An array (periods, statistics) in the statistics' own units, with NaN where unknown."""
    noise: Floats
    """The standard error that each value would have on its forecast's scale, if the rows were
    independent."""
    muted: Bools
    """Where a value isn't to be judged, as in a key, or in a column that repeats the calendar."""
    owners: Mapping[str, str]
    """The user's column that each name, such as "unit of weight", comes from."""

    @classmethod
    def of(
        cls,
        summaries: Sequence[Summary | None],
        lengths: Sequence[float],
        reader: Reader,
        extra: Sequence[Iterable[Reading]],
    ) -> Series:
        """Read the summaries, and add `extra` readings. A period of length 0 is passed over."""
        numbering = _Numbering()
        rows = [
            numbering.row(
                [*reader.read(summary, length), *more], blocks(summary) if summary else ()
            )
            if length
            else numbering.row((), ())
            for summary, length, more in zip(summaries, lengths, extra, strict=True)
        ]
        places = numbering.places
        raw = np.full((len(rows), len(places)), np.nan)
        noise = np.ones(raw.shape, np.float32)
        for period, (own, found, errors) in enumerate(rows):
            raw[period, own], noise[period, own] = found, np.maximum(errors, 1e-12)
        statistics = list(map(Statistic._make, places))
        muted = _muted(statistics, summaries)
        for place, one in enumerate(statistics):
            # A value that isn't common is at the floor, and it was there before it first came.
            if (floor := places.get((f"rare {one.measure}", one.column, "", ""))) is not None:
                rare = np.isnan(raw[:, place])
                muted[: rare.argmin(), place] = True
                raw[rare, place], noise[rare, place] = raw[rare, floor], noise[rare, floor]
            elif one.measure == "missing":  # Before a column was added, all of it was missing.
                before = slice(np.isnan(raw[:, place]).argmin())
                raw[before, place] = np.where(raw[before, ROWS] > 0, 1, np.nan)
                noise[before, place], muted[before, place] = noise[before, ROWS] / 2, True
        owners = {n: t.column for s in summaries if s for n, t in s.totals.columns.items()}
        owners = {f"length of {name}": name for name in owners} | owners
        units = np.array(list(map(reader.unit_of, statistics)))
        return cls({one: k for k, one in enumerate(statistics)}, units, raw, noise, muted, owners)

    @cached_property
    def statistics(self) -> list[Statistic]:
        return list(self.places)

    def scaled(self, period: int) -> Floats:
        """Return a period's statistics on the scales on which they are forecast."""
        found = np.empty(len(self.places))
        with np.errstate(over="ignore"):
            for scale, own in self._by_scale.items():
                found[own] = forecast_scale(self.raw[period, own], scale, self.units[own])
        return found.clip(-200, 200)

    def scaled_one(self, period: int, place: int) -> float:
        scale = MEASURES[self.statistics[place].measure].scale
        return float(forecast_scale(self.raw[period, place], scale, self.units[place]))

    def of_measure(self, measure: str, column: str) -> list[int]:
        return [k for k, one in enumerate(self.statistics) if one[:2] == (measure, column)]

    def unscaled(self, values: Any, place: int) -> Any:
        """Return values of one statistic's forecast in its own units."""
        return own_units(values, MEASURES[self.statistics[place].measure].scale, self.units[place])

    def involving(self, columns: Sequence[str]) -> Bools:
        """Return which statistics rest on any of the user's columns."""
        names = {name for name, owner in self.owners.items() if owner in columns}
        return np.array([one.column in names or one.other in names for one in self.statistics])

    @cached_property
    def _by_scale(self) -> dict[Any, Ints]:
        scales = np.array([MEASURES[one.measure].scale for one in self.statistics])
        return {scale: np.flatnonzero(scales == scale) for scale in set(scales.tolist())}


class _Numbering:
    """Gives each statistic a place when it first has a value."""

    def __init__(self) -> None:
        self.places: dict[Any, int] = {Statistic("rows"): ROWS}
        self._runs: dict[Any, dict[tuple[str, str], Ints]] = {}

    def row(
        self, readings: Iterable[Reading], many: Iterable[Block]
    ) -> tuple[Ints, Floats, Floats]:
        """Return the places, the values and the errors of what a period has."""
        places, known = self.places, [one for one in readings if one[1] == one[1]]
        own = np.array([places.setdefault(one[0], len(places)) for one in known], int)
        parts = [(own, np.array([one[1] for one in known]), np.array([one[2] for one in known]))]
        parts += [self._of_a_block(block) for block in many if block.others]
        own, values, errors = map(np.concatenate, zip(*parts, strict=True))
        return own.astype(np.int32), values, errors.astype(np.float32)

    def _of_a_block(self, block: Block) -> tuple[Ints, Floats, Floats]:
        run = self._runs.setdefault((block.measure, *block.columns), {})
        for other in block.others:
            if other not in run:
                run[other] = np.full(len(block.columns), -1)
        own, known = np.array([run[other] for other in block.others]), ~np.isnan(block.values)
        for row, column in np.argwhere(known & (own < 0)).tolist():
            other = block.others[row]
            place = self.places.setdefault(
                (block.measure, block.columns[column], *other), len(self.places)
            )
            own[row, column] = run[other][column] = place
        return own[known], block.values[known], np.broadcast_to(block.errors, own.shape)[known]


def _muted(statistics: Sequence[Statistic], summaries: Sequence[Summary | None]) -> Bools:
    """Mute a key, a calendar column and the size of an identifier, if it mostly was one."""
    involving: dict[str, list[int]] = {}
    sizes: dict[str, list[int]] = {}
    for place, one in enumerate(statistics):
        for name in (one.column, one.other) if MEASURES[one.measure].of_values else (one.other,):
            involving.setdefault(name, []).append(place)
        if one.measure in OF_QUANTITIES:
            for name in (one.column,) if one.level else (one.column, one.other):
                sizes.setdefault(name, []).append(place)
    muted, votes = np.zeros((len(summaries), len(statistics)), bool), Counter[tuple[str, str]]()
    for period, summary in enumerate(summaries):
        for name, details in summary.details.items() if summary else ():
            for role in "key", "calendar":
                votes[name, role] += 1 if details.role == role else -1
            if votes[name, details.role] > 0:
                muted[period, involving.get(name, [])] = True
            is_identifier = summary is not None and summary.totals.columns[name].is_identifier
            votes[name, "identifier"] += 1 if is_identifier else -1
            if votes[name, "identifier"] > 0:
                muted[period, sizes.get(name, [])] = True
    return muted
