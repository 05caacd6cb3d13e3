"""Kernels that only ask whether two things are the same."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gramless.common import checks
from gramless.common.types import Ints
from gramless.kernels._base import Kernel
from gramless.kernels._expression import Expr, equal, hyperparameter, quantity
from gramless.kernels._pairs import Difference
from gramless.kernels._rows import Rows


def _same(codes: Ints) -> Expr:
    labels = codes.astype(np.float64)
    return equal(quantity(Difference(labels, labels, reach=labels.max())), 0.0)


@dataclass(frozen=True)
class Delta(Kernel):
    """The kernel for categories: 1 if two rows are equal in every column, and 0 otherwise.

    It takes no arguments, and reads strings as well as numbers.

    Examples
    --------
    >>> from gramless.kernels import Delta
    >>> Delta()(["a"], ["a", "b"])
    array([[1., 0.]])
    """

    @property
    def characteristic(self) -> bool:
        return True

    def _express(self, rows: Rows) -> Expr:
        values = rows.values if rows.values.dtype == object else rows.on_host().dense()
        seen: dict[tuple[object, ...], int] = {}
        return _same(np.array([seen.setdefault(tuple(row), len(seen)) for row in values.tolist()]))


@dataclass(frozen=True)
class WhiteNoise(Kernel):
    """Independent noise: 0 between any two observations, even if their values are equal.

    Parameters
    ----------
    variance : float, default 1
        The positive value between an observation and itself.

    Examples
    --------
    >>> from gramless.kernels import WhiteNoise
    >>> WhiteNoise(0.5)([7, 7])
    array([[0.5, 0. ],
           [0. , 0.5]])
    """

    variance: float = 1.0
    _tuned: ClassVar[tuple[str, ...]] = ("variance",)

    def __post_init__(self) -> None:
        checks.positive("variance", self.variance)

    def _express(self, rows: Rows) -> Expr:
        return hyperparameter(self.variance) * _same(np.arange(len(rows)))

    def _scope(self) -> frozenset[int | str]:
        return frozenset()
