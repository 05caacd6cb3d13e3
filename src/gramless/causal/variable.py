"""One variable, in a form that no change of units affects."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gramless.common.types import Floats

WAVES = 8
"""The cosines of the ranks that are kept. It is a round figure: HSIC weighs the k-th by 1 / k²."""


def standardised(values: Floats) -> Floats:
    """Give values a mean of 0 and a variance of 1, and neither turn nor clip them."""
    return np.asarray((values - values.mean()) / (values.std() or 1))


@dataclass(frozen=True, eq=False)
class CausalVariable:
    values: Floats
    """The values, standardised, with outliers pulled in and the longer tail on the right."""
    ranks: Floats
    """The ranks, scaled to (0, 1). Ties share their mean."""
    distinct: int
    centre: float
    unit: float
    """The raw values are about centre + unit × values."""

    @classmethod
    def of(cls, raw: Floats) -> CausalVariable:
        levels, places, counts = np.unique(raw, return_inverse=True, return_counts=True)
        ranks = (np.cumsum(counts) - counts / 2)[places] / len(raw)
        cut = len(raw) // 100
        low, high = np.partition(raw, [cut, -1 - cut])[[cut, -1 - cut]]
        pulled = raw.clip(low - (high - low) / 2, high + (high - low) / 2) if low < high else raw
        span = np.ptp(pulled) or 1.0  # Squares of tiny values would underflow.
        centre, unit = pulled.mean(), span * (((pulled - pulled[0]) / span).std() or 1.0)
        values = (pulled - centre) / unit
        # A symmetric variable, such as a count of days, is turned by its first row off the centre.
        lean = np.mean(values**2 * values)
        if (lean if abs(lean) > 1e-6 else values[np.argmax(np.abs(values) > 1e-6)]) < 0:
            values, ranks, unit = -values, 1 - ranks, -unit
        return cls(values, ranks, len(levels), float(centre), float(unit))

    @cached_property
    def waves(self) -> Floats:
        """Centred cosines of the ranks: the eigenfunctions of a smooth kernel on them."""
        waves = np.cos(np.pi * self.ranks[:, None] * np.arange(1, WAVES + 1)) * 2**0.5
        return np.asarray(waves - waves.mean(axis=0))

    @cached_property
    def entropy(self) -> float:
        """The entropy of `values`, from spacings (Vasicek, 1976). Ties count as close values."""
        ordered, reach = np.sort(self.values), round(len(self.values) ** 0.5)
        gaps = ordered[reach:] - ordered[:-reach]
        return float(np.log(gaps * len(ordered) / reach + 0.02).mean())
