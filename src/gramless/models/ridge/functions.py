"""Basis functions that a model file can hold."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import PolynomialFeatures

from gramless.common.types import Floats


@dataclass(frozen=True)
class Monomials:
    """All the products of up to `degree` columns."""

    degree: int

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(PolynomialFeatures(self.degree, include_bias=False).fit_transform(points))


@dataclass(frozen=True, eq=False)
class Waves:
    """Fourier features: the cosine and sine of each frequency's angle, times `height`."""

    frequencies: Floats
    """The angular frequencies, with shape (columns, waves)."""
    height: float

    def __call__(self, points: Floats) -> Floats:
        angles = points @ self.frequencies
        return np.asarray(self.height * np.hstack([np.cos(angles), np.sin(angles)]))
