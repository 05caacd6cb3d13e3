"""Helpers that round away the digits that tell only how a number was stored or computed."""

from collections.abc import Sequence

import numpy as np

from gramless.columns import loops
from gramless.columns.base import Style
from gramless.common.types import Floats

EXACT_INTEGERS = 2.0**53
"""A double has 53 bits of significand, so it holds every whole number up to this one."""
_SOME = 10_000
"""Precision is judged from this many values. It is a round figure that bounds the time."""
_VOID = 1e5
"""Rounding errors are this much smaller than real steps, if five digits survived the arithmetic."""
_MOST_VARIANTS = 64
"""One value may come in this many rounded forms. It is a round figure, set by judgement."""
_FEWEST_DECIMALS = 6
"""Rounding keeps at least this many decimals, as many as %f prints, to spare real differences."""


def fit(parts: Sequence[Floats]) -> Style:
    """Return the precision at which all the parts of a column are to be read."""
    if len(parts) > 1 and (bits := min(map(_bits, parts))) < 64:
        return {"bits": bits}  # The further digits of the other side would give it away.
    if any(part.dtype != np.float64 for part in parts):
        return {}
    some = np.concatenate([part[:: len(part) // _SOME + 1] for part in parts])
    return {"decimals": _decimals(some[np.abs(some) < EXACT_INTEGERS])}


def applied(values: Floats, style: Style) -> Floats:
    if bits := style.get("bits"):
        with np.errstate(over="ignore", invalid="ignore"):
            return values.astype(f"float{bits}", copy=False).astype(np.float32, copy=False)
    if (decimals := style.get("decimals")) is not None:
        return np.asarray(loops.rounded(np.ascontiguousarray(values, float), 10.0**decimals))
    return values.astype(np.float32) if values.dtype == np.float16 else values


def _bits(values: Floats) -> int:
    """Return the bits of precision, even of floats that were widened or printed by pandas."""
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
