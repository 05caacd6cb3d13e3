"""Finds the rows of a target that no row of a table resembles, so that no weights can stand for."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import bdtrc

from gramless.columns.base import Encoded
from gramless.common.types import Bools
from gramless.explain.density_ratio import DensityRatio

_ALPHA = 0.01
"""About the chance that any row is called unmatched, if the tables differ only by chance."""
_TAIL = 0.01
"""Rows are sparse in a tail, so a number just past the table's last still resembles it. It must be
past it by the width of this outer share of the table."""
_LEAST_RATIO = 10
"""The density ratio is fitted to these very rows, so it parts them a little even where the tables
overlap. A row is only unmatched by it if it is also above this round figure."""


def unmatched(columns: Sequence[Encoded], ratio: DensityRatio) -> dict[str | None, Bools]:
    """Return the target's rows that lie beyond the table, by the column in which they do.

    Under None are those that are rarer in the table than any of its own rows, whatever the column.
    Any sample has a few labels and extremes that another lacks, so a set of such rows counts only
    if it is too large for chance.
    """
    size = len(ratio.at_old)
    share = len(ratio.at_new) / (size + len(ratio.at_new))
    sets: list[tuple[str | None, Bools, int]] = [
        (column.name, *own) for column in columns for own in _beyond(column, size)
    ]
    sets.append((None, ratio.at_new > max(ratio.at_old.max(), _LEAST_RATIO), 0))
    found: dict[str | None, Bools] = {}
    for name, rows, rivals in sets:
        count = int(rows.sum())
        if count and bdtrc(count - 1, count + rivals, share) < _ALPHA / len(sets):
            found[name] = found.get(name, False) | rows
    return found


def _beyond(column: Encoded, size: int) -> Iterator[tuple[Bools, int]]:
    """Yield sets of the target's rows, each with the number of the table's that are as unusual.

    The first `size` rows are the table's. By Good and Turing's argument, a label is new about as
    often as the table has a label just once.
    """
    values = column.column
    labels = values.identities() if values.form == "label" else values.missing
    codes = np.unique(labels, return_inverse=True)[1]
    counts = np.bincount(codes[:size], minlength=codes.max() + 1)
    yield counts[codes[size:]] == 0, int(np.sum(counts == 1))
    if (numbers := values.scalars) is not None and np.isfinite(numbers[:size]).any():
        old = numbers[:size][np.isfinite(numbers[:size])]
        least, low, high, most = np.quantile(old, [0, _TAIL, 1 - _TAIL, 1]).tolist()
        yield numbers[size:] > most + (most - high), 0
        yield numbers[size:] < least - (low - least), 0
