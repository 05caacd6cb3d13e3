"""The encoder of values that are many numbers each, whose features are principal components."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gramless.columns.base import SAMPLE, Encoder, Role
from gramless.columns.cells import Intervals
from gramless.common.types import Floats, Ints, Matrix
from gramless.kernels import _scales
from gramless.linalg.factors import principal_axes

_AXES = 16
"""This many components are kept, a round figure. The column's kernel sees the other directions."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ComponentEncoder(Encoder):
    cells: Intervals = None  # type: ignore[assignment]
    used: Ints | None = None
    """The coordinates that sparse points have, which are those that the axes cover."""
    axes: Floats = None  # type: ignore[assignment]
    centre: Floats = None  # type: ignore[assignment]

    def fitted(self, column: Any) -> Self:
        """Return a copy of this encoder with its cells and axes fitted to the column."""
        some = self.points(column.take(_scales.sample(np.arange(len(column)), SAMPLE)))
        used = None if isinstance(some, np.ndarray) else np.unique(np.r_[0, some.indices])
        some = (some if used is None else some[:, used]).astype(np.float64)
        axes, spreads = principal_axes(some, _AXES)
        if not len(spreads):  # Every column has a feature, if only a constant one.
            axes, spreads = np.zeros((len(axes), 1)), np.zeros(1)
        # Together they weigh as much as four columns of numbers, at most.
        axes = axes * np.sqrt(min(len(spreads), 4) / ((spreads**2).sum() or 1))
        cells = Intervals.fit(self.lengths(column))
        return replace(self, cells=cells, used=used, axes=axes, centre=some.mean(axis=0) @ axes)

    @abstractmethod
    def lengths(self, column: Any) -> Floats:
        """Return the size of each value, by which rows are sorted into cells."""

    @abstractmethod
    def points(self, column: Any) -> Matrix: ...

    def place(self, column: Any) -> Ints:
        return self.cells.place(self.lengths(column))

    @property
    def varies(self) -> bool:
        return super().varies or bool(self.axes.any())

    @property
    def _roles(self) -> list[Role]:
        return [Role.AXIS] * self.axes.shape[1]

    def _features(self, column: Any, cells: Ints) -> Floats:
        starts, used = (
            range(0, len(column), SAMPLE),
            slice(None) if self.used is None else self.used,
        )
        parts = (self.points(column.take(slice(s, s + SAMPLE)))[:, used] for s in starts)
        return np.concatenate([part @ self.axes - self.centre for part in parts])
