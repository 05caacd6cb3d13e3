"""The test of three or more variables, as a few tests of two.

They are jointly independent exactly if each is independent of all those before it, taken together.
The terms of dHSIC (Pfister, Bühlmann, Schölkopf and Peters, 2018) fall into those same steps, by
the last variable that a term involves. Each step permutes only that one, so the steps' p-values are
exact and independent.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from gramless.inference.dependence import spectrum
from gramless.inference.dependence.spectrum import Spectrum

_PRODUCT_FEATURES = 192
_FACTOR_FEATURES = 48
"""The features kept of a product kernel, and of the variable that is multiplied in. They are round
figures that trade detail against time and memory.
"""


def steps(spectra: Sequence[Spectrum]) -> Iterator[tuple[Spectrum, Spectrum]]:
    """Yield the product kernel of the variables so far with the next one, for each in turn."""
    before = spectra[0]
    for place, last in enumerate(spectra[1:], 2):
        yield before, last
        if place < len(spectra):
            before = product(before, last, alone=True)


def interactions(spectra: Sequence[Spectrum]) -> Iterator[tuple[Spectrum, Spectrum]]:
    """Yield the three tests of Lancaster's interaction, each of which permutes one variable.

    It is 0 if any of them is independent of the other two, so all three tests must reject
    (Sejdinovic, Gretton and Bergsma, 2013).
    """
    for last in range(3):
        first, second = (spectra[place] for place in range(3) if place != last)
        yield product(first, second, alone=False), spectra[last]


def product(x: Spectrum, y: Spectrum, *, alone: bool) -> Spectrum:
    """Return the leading features of the product of two kernels, rung by rung.

    They are products of a feature of each and, if `alone`, each one's own features too.
    """
    rungs = np.arange(max(len(x.means), len(y.means)))
    x, y = (v.leading(_PRODUCT_FEATURES if v is x else _FACTOR_FEATURES) for v in (x, y))
    # The constant is feature 0. A variable with fewer kernels repeats its last.
    left, right = (np.c_[v.means, v.weights][np.minimum(rungs, len(v.means) - 1)] for v in (x, y))
    weights = left[:, :, None] * right[:, None]
    means = weights[:, 0, 0].copy()
    weights[:, 0, 0] = 0
    if not alone:
        weights[:, 0] = weights[:, :, 0] = 0
    weights = weights.reshape(len(rungs), -1)
    kept = np.argsort(-spectrum.importance(weights), kind="stable")[:_PRODUCT_FEATURES]
    kept = kept[: max(1, np.count_nonzero(weights[:, kept].any(axis=0)))]
    i, j = np.divmod(kept, y.width + 1)
    first, second = (np.insert(v.dense(), 0, 1, axis=1) for v in (x, y))
    features = first[:, i]
    features *= second[:, j]
    return Spectrum(np.ascontiguousarray(features), np.arange(len(x)), weights[:, kept], means)
