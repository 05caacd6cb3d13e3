"""From components back to rows, by regression (Bakir, Weston and Schölkopf, 2003)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.kernels import Kernel, Linear, Matern
from gramless.kernels._rows import Rows
from gramless.linalg import dense
from gramless.models.ridge.estimator import KernelRidge
from gramless.models.scaling import beside_documents, documents


@dataclass(frozen=True, eq=False)
class Decoder:
    """Maps components to rows, by a linear regression and a kernel ridge on what that leaves.

    The linear part alone is exact for the linear kernel.
    """

    parts: list[KernelRidge]
    MOST_ROWS: ClassVar[int] = 4000
    """The rows to learn from: a round figure that keeps the regression's matrix to 128 MB."""

    @classmethod
    def fit(cls, kernel: Kernel, rows: Rows, scores: Floats) -> Decoder:
        if documents(rows):
            if not (names := beside_documents(rows)):
                raise InputError("Documents can't be rebuilt from their components.")
            rows = rows.select(names)
        dense.require_room(64 * len(rows), rows.width, "Pre-images", "Use fewer columns.")
        values = rows.values if isinstance(rows.values, np.ndarray) else rows.values.toarray()
        line = KernelRidge(Linear(), penalty=0, solver="primal").fit(scores, values)
        if isinstance(kernel, Linear):
            return cls([line])
        rest = values - line.predict(scores)
        return cls([line, KernelRidge(Matern(nu=1.5), normalize=False).fit(scores, rest)])

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(sum(part.predict(scores) for part in self.parts))
