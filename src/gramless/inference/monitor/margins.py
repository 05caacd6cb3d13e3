"""Every column on the scale of its training rows: normal scores for numbers, flags for the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Column
from gramless.common.limits import clipped
from gramless.common.privacy import FEWEST_ROWS
from gramless.common.types import Bools, Floats, Ints
from gramless.features.scores import at_knots
from gramless.inference.monitor import exact, loop
from gramless.inference.monitor.watched import Watched

OUTSIDE = 4.0
"""The normal score of a number outside the training rows' range. It is a round figure, just beyond
the score of the most extreme of 4,096 rows.
"""
KNOTS = 64
"""The knots of the map to normal scores. The search needs a power of 2, and this is a round one."""


class MarginFeatures(NamedTuple):
    """The features of some rows, column by column. Scores and values are 0 where missing."""

    keys: Ints
    """An integer for each cell's value, as (rows, columns)."""
    scores: Floats
    """The normal score of each channel, as (rows, channels)."""
    values: Floats
    """The same channels, only centred and scaled."""
    flags: Bools


class Flag(NamedTuple):
    """A yes-or-no feature: whether a column has one category, or is missing."""

    column: int
    category: str | None
    """The category, or None for being missing."""


@dataclass(frozen=True, eq=False)
class Margins:
    """The fitted map from each column to its features.

    A *channel* is one number of a row, such as a numeric column or a component of a vector.
    """

    sources: list[Watched]
    holed: list[int]
    """The columns that are missing in some of the training rows."""
    knots: Floats
    """An array (channels, knots) of rising values. The last is repeated if there are too few."""
    scores: Floats
    """The normal score of each knot's mid-rank."""
    centres: Floats
    spreads: Floats

    @classmethod
    def fit(cls, fitted: list[Watched], columns: Sequence[Column]) -> Margins:
        numbers = np.hstack([s.numbers(c) for s, c in zip(fitted, columns, strict=True)])
        knots, scores = np.zeros((2, numbers.shape[1], KNOTS))
        centres, spreads = np.zeros(len(knots)), np.ones(len(knots))
        for k, values in enumerate(clipped(numbers).T):
            ordered = (
                np.sort(values[~np.isnan(values)]) if not np.isnan(values).all() else np.zeros(1)
            )
            exactly, its_scores = at_knots(ordered, KNOTS - 2, 2.6)
            found = _anonymised(exactly, ordered), its_scores
            knots[k], scores[k] = (np.pad(part, (0, KNOTS - len(part)), "edge") for part in found)
            low, centres[k], high = np.quantile(ordered, [0.025, 0.5, 0.975])
            spreads[k] = (high - low) / 4 or np.ptp(ordered) or 1
        holed = [place for place, column in enumerate(columns) if column.missing.any()]
        return cls(fitted, holed, knots, scores, centres, spreads)

    @cached_property
    def channels(self) -> list[tuple[int, str]]:
        """The column of each channel, and the channel's name."""
        return [(place, name) for place, s in enumerate(self.sources) for name in s.channels]

    @cached_property
    def flags(self) -> list[Flag]:
        named = [Flag(place, name) for place, s in enumerate(self.sources) for name in s.flags]
        return named + [Flag(place, None) for place in self.holed]

    def apply(self, columns: Sequence[Column]) -> MarginFeatures:
        each = [s.numbers(c) for s, c in zip(self.sources, columns, strict=True)]
        numbers = np.concatenate([part.T for part in each])
        numbers = np.ascontiguousarray(clipped(numbers))
        # One call serves all the channels, as for a single row the calls take most of the time.
        of_channels = loop.keys_of_numbers(numbers.ravel()).reshape(numbers.shape)
        parts = zip(self.sources, columns, self._runs, strict=True)
        keys = np.array([source.keys(column, of_channels[run]) for source, column, run in parts]).T
        scores: Floats = np.empty(numbers.shape[::-1])
        loop.interpolate(numbers, self.knots, self.scores, OUTSIDE, scores)
        with np.errstate(over="ignore"):
            values: Floats = np.subtract(numbers.T, self.centres, order="C") / self.spreads
        values[np.isnan(values)] = 0
        scores, values = exact.value(scores), exact.value(values, OUTSIDE)
        places, wanted = self._flag_keys
        return MarginFeatures(keys, scores, values, np.equal(keys[:, places], wanted, order="C"))

    @cached_property
    def _runs(self) -> list[slice]:
        """The channels of each column."""
        edges = np.cumsum([0, *(len(source.channels) for source in self.sources)]).tolist()
        return list(map(slice, edges, edges[1:]))

    @cached_property
    def _flag_keys(self) -> tuple[Ints, Ints]:
        keys = [
            0 if flag.category is None else self.sources[flag.column].key(flag.category)
            for flag in self.flags
        ]
        return np.array([flag.column for flag in self.flags], int), np.array(keys, int)


def _anonymised(knots: Floats, ordered: Floats) -> Floats:
    """Round each knot that is the value of few rows, as a state may hold no private value.

    The step is a power of ten just below the gap to the next knot. The outer two are rounded
    outwards, so that they still hold all the training rows.
    """
    if len(knots) < 2:
        return knots
    rows = ordered.searchsorted(knots, "right") - ordered.searchsorted(knots, "left")
    gaps = np.minimum(np.diff(knots, prepend=-np.inf), np.diff(knots, append=np.inf))
    grain = 10.0 ** np.floor(np.log10(np.maximum(gaps, 1e-12 * np.abs(knots) + 1e-300) * 0.9))
    rounded = np.round(knots / grain)
    rounded[[0, -1]] = np.floor(knots[0] / grain[0]), np.ceil(knots[-1] / grain[-1])
    return np.maximum.accumulate(np.where(rows >= FEWEST_ROWS, knots, rounded * grain))
