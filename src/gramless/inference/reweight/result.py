"""What `reweight` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gramless.common import privacy, wording
from gramless.common.types import Floats, Ints
from gramless.report.described import Described
from gramless.report.document import Document


@dataclass(frozen=True, eq=False, repr=False)
class Reweighting(Described):
    """The outcome of `reweight`. Print it for a summary.

    Attributes
    ----------
    weights : ndarray
        A weight for each row of the table, in its order. None is negative, and their mean is 1.
    effective_rows : float
        Kish's (Σw)² / Σw². A weighted mean is about as precise as a plain one of this many rows.
    mmd_before, mmd_after : float
        The squared MMD between the table and the whole target, without the weights and with them.
        It is the biased estimate, with a Gaussian kernel, on up to 16,384 rows of each.
    unmatched : int
        The number of the target's rows that no row of the table resembles. The weights match the
        others.
    unmatched_indices : ndarray of int
        The positions of those rows in the target, from 0.
    columns : list of str
        The columns that were matched.
    notices : list of str
        Anything that you should know about how the tables were read and matched.

    Examples
    --------
    >>> import gramless as gl
    >>> result = gl.reweight({"plan": ["basic"] * 100}, {"plan": ["basic", "pro"] * 50}, rng=0)
    >>> result.unmatched, result.unmatched_indices[:3]
    (50, array([1, 3, 5]))
    """

    weights: Floats
    mmd_before: float
    mmd_after: float
    unmatched_indices: Ints
    columns: list[str]
    notices: list[str]

    @property
    def effective_rows(self) -> float:
        return float(self.weights.sum() ** 2 / np.square(self.weights).sum())

    @property
    def unmatched(self) -> int:
        return len(self.unmatched_indices)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as a dict of plain values, ready for JSON."""
        return {
            "effective_rows": self.effective_rows,
            "mmd_before": self.mmd_before,
            "mmd_after": self.mmd_after,
            "unmatched": self.unmatched,
            "columns": self.columns,
            "notices": list(map(privacy.discreet, self.notices)),
            "unmatched_indices": self.unmatched_indices.tolist(),
            "weights": self.weights.tolist(),
        }

    def _document(self) -> Document:
        before, after = (wording.value(own, 2) for own in (self.mmd_before, self.mmd_after))
        return Document(
            f"Weighted {len(self.weights):,} rows, which are worth {self.effective_rows:,.0f}",
            tone="doubtful" if self.unmatched else "neutral",
            lead=[
                f"The squared MMD to the target goes from {before} to {after}.",
                f"The greatest weight is {wording.value(self.weights.max(), 3)} times the mean.",
            ],
            notices=self.notices,
        )

    def __repr__(self) -> str:
        return (
            f"Reweighting({len(self.weights):,} rows, effective_rows={self.effective_rows:.0f}, "
            f"unmatched={self.unmatched})"
        )
