"""The search for a Gaussian process's hyperparameters: where it starts, and on which rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from gramless._types import Floats, Ints
from gramless.kernels import Constant, Gaussian, Kernel, Matern, WhiteNoise, _tree
from gramless.kernels._base import Product, Scaled, Sum
from gramless.kernels._rows import Rows
from gramless.kernels._stationary import Stationary
from gramless.linalg import dense
from gramless.models import blocks
from gramless.models.likelihood import Block, Height, Point, climb
from gramless.models.scaling import Scaling, default_kernel

MOST_WHOLE_ROWS = 3000
"""Up to here, the search ends on the exact likelihood of all rows."""
_ROUGHER, _FIRST_SHAPE, _SMOOTHER = [Matern(nu=1.5), Matern(nu=0.5)], Matern(nu=2.5), [Gaussian()]
_SHRINKAGE = 1 / 2**2
_BLOCKS = 12
_loss = attrgetter("loss")


def starting_kernel(given: Kernel | None, scaling: Scaling) -> Kernel:
    kernel = given or default_kernel(scaling.rows, _FIRST_SHAPE)
    return scaling.standardised(scaling.with_bandwidths(kernel), centre=True)


def times(kernel: Kernel, factor: float) -> Kernel:
    """The factor goes into the weights that the kernel already has."""
    if isinstance(kernel, Sum):
        return times(kernel.left, factor) + times(kernel.right, factor)
    if isinstance(kernel, Scaled):
        return replace(kernel, weight=kernel.weight * factor)
    if isinstance(kernel, Constant | WhiteNoise):
        return _tree.with_settings(kernel, [getattr(kernel, *kernel._tuned) * factor])
    return factor * kernel


@dataclass(frozen=True, eq=False)
class Search:
    given: Kernel | None
    noise: float | None
    scaling: Scaling
    targets: Floats
    local: bool
    """Whether the solver can use detail as fine as the distance between neighbours."""

    def run(self) -> tuple[Kernel, float]:
        rows, count = self.scaling.rows, len(self.targets)
        parts = self._blocks([np.arange(min(count, blocks.SIZE))])
        best = min((climb(start, parts, 0.1) for start in self._starts(parts)), key=_loss)
        if count > 2 * blocks.SIZE:
            chosen = blocks.choose(best.point.kernel, rows, _BLOCKS, local=self.local)
            best = climb(best.point, parts := self._blocks(chosen), 1.0)
        if self.given is None:
            best = self._best_shape(best, parts)
        if count <= MOST_WHOLE_ROWS:
            tolerance = max(1e-3, (count / 2000) ** 3)
            best = climb(best.point, self._blocks([np.arange(count)]), tolerance)
        return best.point.kernel, best.point.noise

    def _blocks(self, chosen: Sequence[Ints]) -> list[Block]:
        """Copies of a row are left out where the noise is to be learnt."""
        rows, targets = self.scaling.rows, self.targets
        if self.noise is None:
            chosen = [c[np.unique(blocks.originals(rows.take(c), targets[c]))] for c in chosen]
        return [Block(rows.take(some), targets[some]) for some in chosen]

    def _starts(self, parts: Sequence[Block]) -> Iterator[Point]:
        """The kernel as given, and the two most likely of a grid of scales taken from the data."""
        some, variance = parts[0].rows, float(np.mean(self.targets**2)) or 1e-12
        given = _weighted(starting_kernel(self.given, self.scaling), some, variance)
        anew = self.scaling.with_bandwidths(given, anew=True)
        noise = variance / 10 if self.noise is None else self.noise
        shrinkage = _SHRINKAGE * (self.given is None)

        def point(kernel: Kernel) -> Point:
            return Point.at(kernel, some, noise, self.noise is None, shrinkage)

        if anew != given:
            yield point(_like(given, anew))
        middle = point(anew)
        lengths = point(_with_shapes(anew, stretch=2)).values > middle.values
        unit = np.bincount(middle.ties, lengths) > 0
        last = np.eye(len(unit))[-1] * (self.noise is None)
        grid = [middle.moved(-s * unit + n * last) for s in (0, 1.2, 2.4, 3.6) for n in (1.5, -2)]
        distinct = {tuple(p.moves): p for p in grid}.values()
        yield from (h.point for h in sorted((Height(p, parts) for p in distinct), key=_loss)[:2])

    def _best_shape(self, best: Height, parts: Sequence[Block]) -> Height:
        """Goes on to rougher kernels while they are more likely, or else to a smoother one."""
        first = best
        # Blocks can't vouch for the Gaussian's endless smoothness at the size of the whole table.
        # Where it is wrong, it predicts worse and takes several times the iterations.
        trusted = len(self.targets) <= MOST_WHOLE_ROWS or not self.local
        for shapes in _ROUGHER, _SMOOTHER * trusted:
            for shape in shapes:
                start = _with_shapes(best.point.start, shape=shape)
                if start == best.point.start:
                    return best
                tried = climb(replace(best.point, start=start), parts, 0.1 * len(parts))
                if tried.loss >= best.loss:
                    break
                best = tried
            if best is not first:
                break
        return best


def _weighted(kernel: Kernel, rows: Rows, variance: float) -> Kernel:
    """Each term of a sum gets a weight to learn, which starts as an equal share of the variance."""
    if isinstance(kernel, Sum):
        shares = np.array([_terms(kernel.left), _terms(kernel.right)]) * variance / _terms(kernel)
        return _weighted(kernel.left, rows, shares[0]) + _weighted(kernel.right, rows, shares[1])
    if isinstance(kernel, Scaled | Constant | WhiteNoise):
        return kernel
    kernel = _with_inner_weights(kernel, rows)
    return variance / (float(dense.within(kernel, rows).diagonal().mean()) or 1) * kernel


def _with_inner_weights(kernel: Kernel, rows: Rows) -> Kernel:
    if isinstance(kernel, Product):
        return _with_inner_weights(kernel.left, rows) * _with_inner_weights(kernel.right, rows)
    return _weighted(kernel, rows, 1.0) if isinstance(kernel, Sum) else kernel


def _terms(kernel: Kernel) -> int:
    return _terms(kernel.left) + _terms(kernel.right) if isinstance(kernel, Sum) else 1


def _with_shapes(kernel: Kernel, shape: Stationary | None = None, stretch: float = 1) -> Kernel:
    if isinstance(kernel, Stationary):
        bandwidth = np.multiply(kernel.bandwidth or 1, stretch).tolist()
        return replace(shape or kernel, bandwidth=bandwidth)
    below = _tree.children(kernel).items()
    return _tree.with_fields(kernel, **{k: _with_shapes(v, shape, stretch) for k, v in below})


def _like(given: Kernel, anew: Kernel) -> Kernel:
    """The given bandwidths, with one for each column wherever the data's own have that."""
    if isinstance(given, Stationary) and isinstance(anew, Stationary):
        if isinstance(anew.bandwidth, tuple) and isinstance(given.bandwidth, float):
            return replace(given, bandwidth=(given.bandwidth,) * len(anew.bandwidth))
        return given
    pairs = zip(_tree.children(given).items(), _tree.children(anew).values(), strict=True)
    return _tree.with_fields(given, **{name: _like(g, a) for (name, g), a in pairs})
