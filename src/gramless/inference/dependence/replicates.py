"""The covariances between two variables' features: as observed, and as if they were independent.

Both schemes add up sums over bins of rows, so a replicate costs nothing that grows with the rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from gramless.common.types import Floats
from gramless.engine.jit import Array, Value, Variable, loop
from gramless.engine.jit.machine_code import REGISTER_BYTES
from gramless.features import hashing
from gramless.inference.dependence import products
from gramless.inference.dependence.spectrum import Spectrum
from gramless.resampling.grid import SamplingUnits

STRIP = 8 * REGISTER_BYTES // 4
"""So many covariances are added up at once, in eight registers. The last strip runs past the end of
the covariances, so the arrays that it is read from and written to have that much to spare."""
_BOOTSTRAP_BINS = 256
"""The bins whose signs are flipped. It is a round figure: more cost time in every replicate."""


class Replicates(ABC):
    """A way to draw the covariances that two variables' features would have if independent."""

    x: Spectrum
    y: Spectrum
    sums: tuple[Any, ...]
    """All that `draw` needs of the rows."""
    preference_for_smooth: ClassVar[int]
    """How strongly a test should favour the smoothest features."""

    @staticmethod
    @abstractmethod
    def draw(sums: tuple[Any, ...], seed: Value | None, out: Array) -> None:
        """Write the covariances of the replicate with this `seed`, or with None the observed ones.

        This is compiled code. `out` has an entry for each feature of x with each of y.
        """


class BinPermutations(Replicates):
    """The rows of y change places, a bin at a time. The level is exact.

    After Domingo-Enrich, Dwivedi and Mackey, "Cheap permutation testing" (2025). They swap rows
    within pairs, which keeps half of the information. Permuting s bins keeps 1 − 1/s of it, and
    needs the sums for each bin of x beside each bin of y: one matrix product.
    """

    preference_for_smooth = 1

    def __init__(self, x: Spectrum, y: Spectrum, units: SamplingUnits) -> None:
        self.x, self.y, bins = x, y, units.grid.shape[1]
        blocks = _with_a_strip_to_spare(bins * bins, x.width * y.width)
        products.between_bins(x, y, units.grid, blocks.reshape(bins, bins, x.width, y.width))
        product_of_means = (x.means_within(units)[:, None] * y.means_within(units)).ravel()
        self.sums = blocks, 1 / units.grid.size, product_of_means, np.empty(bins, np.int32)

    @staticmethod
    def draw(sums: tuple[Any, ...], seed: Value | None, out: Array) -> None:
        blocks, share, product_of_means, order = sums
        bins = order.length
        for own in loop(bins):
            order[own] = own
        if seed is not None:
            for own in loop(bins - 1):  # This is Fisher and Yates's shuffle.
                other = own + (_random_bits(seed, own) * (bins - own) >> 32)
                order[own], order[other] = order[other], order[own]
        _add_up(lambda own, start: blocks[own * bins + order[own], start:].load(STRIP), bins, out)
        for k in loop(out.length):
            out[k] = out[k] * share.astype(np.float32) - product_of_means[k]


class WildBootstrap(Replicates):
    """Each bin's products change sign at random: a wild bootstrap, for features that are residuals.

    Unlike a permutation, it allows that both residuals may be large in the same rows.
    """

    preference_for_smooth = 3
    """Rough features of residuals are mostly the errors of the regressions."""

    def __init__(self, x: Spectrum, y: Spectrum, units: SamplingUnits, spread: float) -> None:
        self.x, self.y = x, y
        bins = units.labels % _BOOTSTRAP_BINS
        rows, edges = np.argsort(bins, kind="stable"), np.r_[0, np.bincount(bins).cumsum()]
        blocks = _with_a_strip_to_spare(len(edges) - 1, x.width * y.width)
        blocks[:] = products.within_parts(x, y, rows, edges).reshape(blocks.shape) / len(rows)
        self.sums = blocks, float(spread), np.empty(len(blocks), np.float32)

    @staticmethod
    def draw(sums: tuple[Any, ...], seed: Value | None, out: Array) -> None:
        blocks, spread, signs = sums
        for own in loop(signs.length):
            signs[own] = 1 if seed is None else spread * (2 * (_random_bits(seed, own) & 1) - 1)
        _add_up(lambda own, start: signs[own] * blocks[own, start:].load(STRIP), signs.length, out)


def within_budget(x: Spectrum, y: Spectrum, budget: int) -> tuple[Spectrum, Spectrum]:
    """Keep the leading features of each that lose the least, within `budget` pairs of them."""
    if x.width * y.width <= budget:
        return x, y
    firsts = np.arange(1, min(x.width, budget) + 1)
    seconds = np.minimum(budget // firsts, y.width)
    best = (x.importance.cumsum()[firsts - 1] * y.importance.cumsum()[seconds - 1]).argmax()
    return x.leading(int(firsts[best])), y.leading(int(seconds[best]))


def random_word(seed: Value, place: Value) -> Any:
    """Return the word at some place in the stream of SplitMix64 (Steele, Lea and Flood, 2014)."""
    step = np.uint64(0x9E3779B97F4A7C15)
    return hashing.mixed(seed.astype(np.uint64) + (place + 1).astype(np.uint64) * step)


def _random_bits(seed: Value, place: Value) -> Any:
    """Return a random whole number below 2³²."""
    return (random_word(seed, place) >> np.uint64(32)).astype(np.int64)


def _add_up(strip_of_bin: Callable[[Any, Any], Any], bins: Value, out: Array) -> None:
    for start in loop(0, out.length, STRIP):
        total = Variable(0, np.float32, STRIP)
        for own in loop(bins):
            total += strip_of_bin(own, start)
        out[start:].store(total)


def _with_a_strip_to_spare(count: int, size: int) -> Floats:
    """Return an empty array (count, size), after whose end a `STRIP` of zeros may be read."""
    room = np.empty(count * size + STRIP, np.float32)
    room[-STRIP:] = 0
    return room[:-STRIP].reshape(count, size)
