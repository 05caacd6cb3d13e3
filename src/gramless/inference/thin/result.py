"""What `thin` returns."""

from dataclasses import dataclass
from typing import Any

from gramless.common import privacy, wording
from gramless.common.types import Ints
from gramless.report.described import Described
from gramless.report.document import Document
from gramless.sources.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Coreset(Described):
    """The outcome of `thin`. Print it for a summary.

    Attributes
    ----------
    indices : ndarray of int
        The positions of the chosen rows, from 0, in rising order. None is repeated.
    table_rows : int
        The number of rows in the table.
    mmd : float
        An estimate of the squared MMD between the chosen rows and the table. It is for the kernel
        that chose them, so it is lower than for most other kernels.
    random_mmd : float
        The mean of that figure over random samples of as many rows.
    columns : list of str
        The columns that the choice rests on.
    notices : list of str
        Anything that you should know about how the table was read.

    Examples
    --------
    >>> import numpy as np
    >>> import gramless as gl
    >>> chosen = gl.thin({"height": np.random.default_rng(0).normal(170, 10, 500)}, 20, rng=0)
    >>> chosen, chosen.mmd < chosen.random_mmd / 10
    (Coreset(20 of 500 rows), True)
    """

    indices: Ints
    table_rows: int
    mmd: float
    random_mmd: float
    columns: list[str]
    notices: list[str]
    _chosen: Table

    def to_dict(self) -> dict[str, Any]:
        """Return the result as a dict of plain values, ready for JSON."""
        return {
            "indices": self.indices.tolist(),
            "table_rows": self.table_rows,
            "mmd": self.mmd,
            "random_mmd": self.random_mmd,
            "columns": self.columns,
            "notices": list(map(privacy.discreet, self.notices)),
        }

    def _document(self) -> Document:
        lead = []
        if self.random_mmd > 0:
            share = wording.percent(self.mmd / self.random_mmd)
            lead = [f"Their squared MMD to the table is {share} of a random sample's."]
        return Document(
            f"Chose {len(self.indices):,} of {wording.counted(self.table_rows, 'row')}",
            lead=lead,
            notices=self.notices,
        )

    def __repr__(self) -> str:
        return f"Coreset({len(self.indices):,} of {self.table_rows:,} rows)"
