"""Weighted sums of a Gram matrix, and their gradients in the rows, from one pass over the pairs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.gram import Gram
from gramless.kernels._expression import Expr, adjoints, equal, maximum, quantity
from gramless.kernels._pairs import Difference, PairDistance

_KERNELS_A_PASS = 12
"""The most matrices in one pass. It is a round figure that bounds the time to compile."""


class _Product(NamedTuple):
    """A product `vectors @ matrix`, which gives some columns of the gradient of a leaf."""

    leaf: Expr | None
    matrix: Expr
    vectors: Floats
    finish: Callable[[Floats], Floats] = np.transpose


def weighted_sums(
    kernel: Expr,
    leaves: Sequence[Expr],
    weights: Floats,
    edges: Ints,
    factors: Floats,
    *,
    diagonal: bool,
    rough: bool,
    backend: str,
) -> tuple[Floats, dict[Expr, Floats]]:
    """Reduce S = Σᵢⱼ factors[bin of i, bin of j] wᵢ wⱼ Kᵢⱼ, where K and `factors` are symmetric.

    It returns Σᵢ wᵢ Kᵢⱼ over each bin of rows i, as (bins, rows), and the gradient of S in the
    right operand of each of the kernel's `leaves`. By symmetry, the left operand's share of the
    gradient in the rows is the same, so these gradients are doubled to stand for both. Without
    `diagonal`, the terms with i = j are left out.

    It takes O(rows² × columns) time and O(rows × columns) memory.
    """
    slopes = adjoints(kernel) if leaves else {}
    wanted = [_Product(None, kernel, weights[None])]
    wanted += [product for leaf in leaves for product in _products(leaf, slopes[leaf], weights)]
    scales = 2 * np.repeat(factors, np.diff(edges), axis=1) * weights
    found = _computed(wanted, edges, diagonal, rough, backend)
    sums, parts = next(found)[:, 0], {leaf: list[Floats]() for leaf in leaves}
    for product, by_bin in zip(wanted[1:], found, strict=True):
        assert product.leaf is not None
        parts[product.leaf].append(product.finish(np.einsum("bvj,bj->vj", by_bin, scales)))
    return sums, {leaf: own[0] if len(own) == 1 else np.hstack(own) for leaf, own in parts.items()}


def _products(leaf: Expr, slope: Expr, weights: Floats) -> Iterator[_Product]:
    """Yield the products that give Σᵢ wᵢ slopeᵢⱼ ∂leafᵢⱼ/∂vⱼ, where v is the right operand."""
    assert leaf.pair is not None
    points = np.asarray(leaf.pair.operands[0])
    if isinstance(leaf.pair, Difference):
        yield _Product(leaf, slope, -weights[None])
    elif not isinstance(leaf.pair, PairDistance):
        yield _Product(leaf, slope, points.T * weights)
    elif leaf.pair.power == 2:
        # The slope may be all but infinite between equal rows, which pull in no direction.
        apart = slope * (equal(leaf, 0.0) * -2.0 + 2.0)
        vectors = np.column_stack([np.ones(len(points)), points])
        vectors *= weights[:, None]
        yield _Product(leaf, apart, vectors.T, partial(_from_moments, points))
    else:
        for column in points.T:
            step = quantity(Difference(column, column))
            sign = step / maximum(maximum(step, -step), 1e-300)
            yield _Product(leaf, slope * sign, -weights[None])


def _from_moments(points: Floats, sums: Floats) -> Floats:
    """Return Σᵢ cᵢⱼ (vⱼ − uᵢ), given Σᵢ cᵢⱼ and then Σᵢ cᵢⱼ uᵢ."""
    found = points * sums[0, :, None]
    found -= sums[1:].T
    return found


def _computed(
    wanted: Sequence[_Product], edges: Ints, diagonal: bool, rough: bool, backend: str
) -> Iterator[Floats]:
    """Yield each product, with the sums over each bin of rows apart: (bins, vectors, rows)."""
    for start in range(0, len(wanted), _KERNELS_A_PASS):
        some = wanted[start : start + _KERNELS_A_PASS]
        gram = Gram([one.matrix for one in some], slice(0, edges[-1]), backend=backend, rough=rough)
        products = gram.bin_products([one.vectors for one in some], edges)
        if not diagonal:
            for one, product, own in zip(some, products, gram.diagonal(), strict=True):
                for place, rows in enumerate(
                    map(slice, edges[:-1], edges[1:]) if own.any() else ()
                ):
                    product[place, :, rows] -= one.vectors[:, rows] * own[rows]
        yield from products
