"""Principal components in a kernel's feature space (Schölkopf, Smola and Müller, 1998)."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from scipy import linalg

from gramless import _checks
from gramless._types import Floats, Seed
from gramless.engine.gram import Gram
from gramless.kernels import Gaussian, Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import dense, eigen
from gramless.models.components.pca import Components
from gramless.models.components.preimage import Decoder
from gramless.models.scaling import Scaling, default_kernel
from gramless.models.solvers import Expansion

_MOST_DENSE_ROWS = 1000
_MOST_DOUBLE_ROWS = 5000
_ROWS_FOR_A_GUESS = 600
_SPARE_VECTORS = 13
_ROUNDING = 1e-13
"""Of an eigenvalue, in units of the trace."""


class KernelPCA(Components):
    """The leading eigenvectors of the centred Gram matrix, in O(n²) time and O(n) memory.

    X may be an array, a mixed data frame or documents.

    Args:
        kernel: A kernel or its text, by default Gaussian. An open bandwidth is about the distance
            between two rows.
        n_components: Those past the rank of the data are 0.
        normalize: Scale an open bandwidth by each column's spread.
        rng: Seeds the first guess of the eigenvectors.

    >>> KernelPCA("linear", 2).fit_transform([[1, 1], [0, 0]]).round(4) + 0
    array([[ 0.7071,  0.    ],
           [-0.7071,  0.    ]])
    """

    _decoder: Decoder | None

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        n_components: int = 2,
        *,
        normalize: bool = True,
        rng: Seed = 0,
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.normalize = normalize
        self.rng = rng

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        wanted = _checks.whole("n_components", self.n_components)
        return self._decompose(*self._first_rows(X, least=max(2, wanted)))

    def transform(self, X: Any) -> Floats:
        return self._project(self._more_rows(X))[0]

    def inverse_transform(self, X: Any) -> Any:
        """Pre-images: an array, or for a mixed table a dict of columns, without the documents.

        The first call learns the way back from components to rows.
        """
        scores = self._scores(X)
        if self._decoder is None:
            some = self._function.centres.take(slice(Decoder.MOST_ROWS))
            self._decoder = Decoder.fit(self.kernel_, some, self._project(some)[0])
        return self._decoded(self._decoder(scores))

    def reconstruction_error(self, X: Any) -> Floats:
        """Each row's squared distance from the subspace, in the kernel's feature space."""
        scores, similarity = self._project(rows := self._more_rows(X))
        own = dense.within(self._function.kernel, rows).diagonal()[0]
        from_the_mean = own - 2 * similarity + self._grand_mean
        return np.asarray(np.maximum(from_the_mean - (scores**2).sum(axis=1), 0))

    def _decompose(self, rows: Rows, given: Kernel | None) -> Floats:
        wanted = self.n_components
        count, order = len(rows), _checks.generator(self.rng).permutation(len(rows))
        scaling = Scaling(rows := rows.take(order), np.ones(count), self.normalize)
        self.kernel_ = scaling.with_bandwidths(given or default_kernel(rows, Gaussian()))
        kernel = self.kernel_._centred(rows)
        (values, vectors, images), means = _spectrum(kernel, rows, wanted)
        own = dense.within(kernel, rows).diagonal()[0]
        real = values > _ROUNDING * own.sum()
        if count > 20 and real[0] and values[0] * count < 1.1 * (own - means).sum():
            warnings.warn(
                "The kernel is so narrow that no two rows are alike. Widen it.", stacklevel=4
            )
        in_order = vectors[np.argsort(order)].round(12)
        signs = np.sign(in_order[np.abs(in_order).argmax(axis=0), np.arange(wanted)])
        factors = real * signs / np.sqrt(np.where(real, values, 1))
        weights = (vectors - vectors.mean(axis=0)) * factors
        self._function = Expansion(
            kernel, rows, np.column_stack([weights, np.full(count, 1 / count)])
        )
        self._offsets, self._grand_mean, self._decoder = (
            means @ weights,
            means.mean(),
            None,
        )
        self.eigenvalues_ = values * real
        self.explained_variance_ = self.eigenvalues_ / (count - 1)
        self.explained_variance_ratio_ = self.eigenvalues_ / (
            (own - means).sum() if real.any() else 1
        )
        return np.asarray((images * factors)[np.argsort(order)])

    def _project(self, rows: Rows) -> tuple[Floats, Floats]:
        """The components, and each row's mean kernel value with the fitted rows."""
        found = self._function(rows)
        return found[:, :-1] - self._offsets, found[:, -1]


def _spectrum(kernel: Kernel, rows: Rows, wanted: int) -> tuple[eigen.Eigenpairs, Floats]:
    """Of the centred Gram matrix, with the means of the rows of the plain one."""
    count, width = len(rows), wanted + max(_SPARE_VECTORS, wanted // 4)
    remedy = "Ask for fewer components."
    if count <= max(_MOST_DENSE_ROWS, 10 * width):
        dense.require_room(count, count, f"{wanted:,} components", remedy)
        return _dense_spectrum(kernel, rows, wanted)
    dense.require_room(count, 12 * width, f"{wanted:,} components", remedy)
    some = rows.take(slice(max(_ROWS_FOR_A_GUESS, 2 * width)))
    sampled = _dense_spectrum(kernel, some, width)[0]
    guess, means = Expansion(kernel, some, sampled.vectors)(rows), np.empty(count)
    # Single precision halves the time, where its rounding is far below the eigenvalues.
    rough = count > _MOST_DOUBLE_ROWS and bool(sampled.values[wanted - 1] > 1e-4 * len(some))
    gram = Gram([kernel._express(rows)], slice(0, count), rough=rough)

    def centred(vectors: Floats) -> Floats:
        images = gram.symmetric_product(
            np.column_stack([vectors - vectors.mean(axis=0), np.ones(count)])
        )
        means[:] = images[:, -1] / count
        return np.asarray(images[:, :-1] - images[:, :-1].mean(axis=0))

    rounding = _ROUNDING * gram.diagonal().sum()
    return eigen.leading(centred, guess - guess.mean(axis=0), wanted, rounding), means


def _dense_spectrum(kernel: Kernel, rows: Rows, wanted: int) -> tuple[eigen.Eigenpairs, Floats]:
    (gram,) = dense.within(kernel, rows).entries()
    means = gram.mean(axis=0)
    gram -= means
    gram -= (means - means.mean())[:, None]
    # All of them: asked for a few of many equal eigenvalues, LAPACK may return none.
    values, vectors = linalg.eigh(gram, overwrite_a=True, driver="evd")
    values, vectors = values[::-1][:wanted], vectors[:, ::-1][:, :wanted].copy()
    return eigen.Eigenpairs(values, vectors, vectors * values), means
