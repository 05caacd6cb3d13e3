"""Digits that tell only how a number was stored or computed, and must not count as a change."""

from collections.abc import Sequence

import numpy as np

from gramless._types import Floats
from gramless.columns.base import Style

EXACT_INTEGERS = 2.0**53
_SOME = 10_000
_VOID = 1e5
"""Rounding errors are this much smaller than real steps, if five digits survived the arithmetic."""
_MOST_VARIANTS = 64
"""Subtracting readings of many sizes gives one value in up to a few dozen forms."""
_FEWEST_DECIMALS = 6


def fit(parts: Sequence[Floats]) -> Style:
    """Return the precision at which all the parts of a column are to be read."""
    if len(parts) > 1 and (bits := min(map(_bits, parts))) < 64:
        return {"bits": bits}  # The further digits of the other side would give it away.
    if any(part.dtype != np.float64 for part in parts):
        return {}
    some = np.concatenate([part[:: len(part) // _SOME + 1] for part in parts])
    return {"decimals": _decimals(some[np.abs(some) < EXACT_INTEGERS])}


def applied(values: Floats, style: Style) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        if bits := style.get("bits"):
            return values.astype(f"float{bits}", copy=False).astype(np.float32, copy=False)
        if (decimals := style.get("decimals")) is not None:
            wide = values.astype(np.float64, copy=False)
            return np.where(np.abs(wide) < 1e14 / 10.0**decimals, wide.round(decimals), wide)
    return values.astype(np.float32) if values.dtype == np.float16 else values


def _bits(values: Floats) -> int:
    """Single precision shows even if it was widened, or printed with pandas' ten decimals."""
    if values.dtype != np.float64:
        return 8 * values.itemsize
    some = values[:_SOME]
    with np.errstate(over="ignore", invalid="ignore"):
        # Sixteenths are exact in any precision, so they tell nothing, with or without an error.
        some = some[(np.abs(some) > 1e-2) & (np.abs(some * 16 - np.round(some * 16)) > 1e-8)]
        return (
            32 if len(some) > 4 and (np.abs(some - some.astype(np.float32)) < 1e-10).all() else 64
        )


def _decimals(values: Floats) -> int | None:
    """Return a number of decimals that keeps distinct values apart, but not their rounding errors.

    It is None if values hardly repeat, as such errors then give nothing away.
    """
    if not values.any():
        return None
    gaps, size = np.diff(np.unique(values)), float(np.median(np.abs(values[values != 0])))
    rising, noise = np.sort(np.append(gaps, size)), 0.0
    for gap in rising[:-1][rising[1:] / _VOID > rising[:-1]]:
        edges = np.flatnonzero(np.diff(np.r_[False, gaps <= gap, False]))
        variants = edges[1::2] - edges[::2]
        # One tight cluster alone may be real, as timestamps beside a sentinel are.
        tiny = gap < (1e-7 if len(variants) > 1 else 1e-11) * size
        noise = gap if tiny and variants.max() < _MOST_VARIANTS else noise
    decimals = max(3 - int(np.floor(np.log10(rising[rising > noise][0]))), _FEWEST_DECIMALS)
    return decimals if decimals <= 22 and np.sum(gaps > noise) < 0.9 * len(values) else None
