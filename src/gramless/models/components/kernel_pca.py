"""Principal components in a kernel's feature space (Schölkopf, Smola and Müller, 1998).

The way from components back to rows is learnt by regression (Bakir, Weston and Schölkopf, 2003).
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import linalg

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Floats, Seed
from gramless.engine.gram import Gram
from gramless.engine.schedule import serial_blas
from gramless.kernels import Gaussian, Kernel, Linear, Matern
from gramless.kernels._rows import Rows
from gramless.linalg import dense, eigen
from gramless.models.components.pca import Components
from gramless.models.ridge.estimator import KernelRidge
from gramless.models.scaling import Scaling, beside_documents, default_kernel, documents
from gramless.models.solvers import Expansion

_MOST_DENSE_ROWS = 1000
"""Up to this round figure, the matrix (8 MB) is stored and decomposed whole, in cubic time."""
_MOST_DOUBLE_ROWS = 5000
"""Past this round figure, single precision may be used, which trades digits for time."""
_ROWS_FOR_A_GUESS = 600
"""The sample that gives Lanczos its start: a round figure that trades cubic time for passes."""
_SPARE_VECTORS = 13
"""The least number of vectors iterated beyond those wanted. It is chosen by judgement: more take
fewer passes, but make each one dearer."""
_ROUNDING = 1e-13
"""An eigenvalue below this share of the trace is taken for float64's rounding error."""


@dataclass(frozen=True, eq=False)
class Decoder:
    """Maps components to rows, by a linear regression and a kernel ridge on what that leaves.

    The linear part alone is exact for the linear kernel.
    """

    parts: list[KernelRidge]
    MOST_ROWS: ClassVar[int] = 4000
    """The rows to learn from: a round figure that keeps the regression's matrix to 128 MB."""

    @classmethod
    def fit(cls, kernel: Kernel, rows: Rows, scores: Floats) -> Decoder:
        if documents(rows):
            if not (names := beside_documents(rows)):
                raise InputError("Documents can't be rebuilt from their components.")
            rows = rows.select(names)
        dense.require_room(64 * len(rows), rows.width, "Pre-images", "Use fewer columns.")
        values = rows.values if isinstance(rows.values, np.ndarray) else rows.values.toarray()
        line = KernelRidge(Linear(), penalty=0, solver="primal").fit(scores, values)
        if isinstance(kernel, Linear):
            return cls([line])
        rest = values - line.predict(scores)
        return cls([line, KernelRidge(Matern(nu=1.5), normalize=False).fit(scores, rest)])

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(sum(part.predict(scores) for part in self.parts))


class KernelPCA(Components):
    """Principal components in a kernel's feature space.

    They are the leading eigenvectors of the centred Gram matrix, found in O(n²) time and O(n)
    memory.

    Parameters
    ----------
    kernel : Kernel or str, optional
        A kernel or its text, by default Gaussian. A bandwidth that it leaves open is set to about
        the distance between two rows.
    n_components : int, default 2
        The number of components. Those past the rank of the data are 0.
    normalize : bool, default True
        Scale an open bandwidth by each column's spread.
    rng : int, Generator or None, default 0
        Seeds the samples of rows for scales, for the first guess of the eigenvectors and for
        pre-images.

    Attributes
    ----------
    kernel_ : Kernel
        The kernel with its bandwidths set.
    eigenvalues_ : ndarray of shape (components,)
        Those of the centred Gram matrix, largest first.
    explained_variance_, explained_variance_ratio_ : ndarray of shape (components,)
        The variance along each component, and its share of the total.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray
        Their names, if X was a table.
    notices_ : list of str
        What the fit noticed about the data, such as columns that it left out.

    References
    ----------
    .. [1] B. Schölkopf, A. Smola and K.-R. Müller, "Nonlinear component analysis as a kernel
       eigenvalue problem", Neural Computation 10(5), 1998.
    .. [2] G. Bakir, J. Weston and B. Schölkopf, "Learning to find pre-images", NIPS, 2003. This is
       how `inverse_transform` works.

    Examples
    --------
    >>> import gramless as gl
    >>> gl.KernelPCA("linear", 2).fit_transform([[1, 1], [0, 0]]).round(4) + 0
    array([[ 0.7071,  0.    ],
           [-0.7071,  0.    ]])
    """

    _STORED_AS = "KernelPCA"
    _STORED = (
        "kernel_", "eigenvalues_", "explained_variance_", "explained_variance_ratio_", "_function",
        "_offsets", "_grand_mean",
    )  # fmt: skip
    _decoder: Decoder | None = None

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
        """Find the components.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            One observation a row. A table may mix numbers, dates, categories and documents.
        y : ignored

        Returns
        -------
        self
        """
        self.fit_transform(X)
        return self

    @serial_blas()
    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Find the components, and return those of the fitted rows without another pass.

        Parameters
        ----------
        X, y
            As in `fit`.

        Returns
        -------
        ndarray of shape (rows, components)
        """
        wanted = checks.whole("n_components", self.n_components)
        return self._decompose(*self._first_rows(X, least=max(2, wanted)))

    @serial_blas()
    def transform(self, X: Any) -> Floats:
        """Project rows on the components.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            Rows with the fitted columns.

        Returns
        -------
        ndarray of shape (rows, components)
        """
        return self._project(self._more_rows(X))[0]

    @serial_blas()
    def inverse_transform(self, X: Any) -> Any:
        """Return pre-images: rows that have about the given components.

        The first call learns the way back, by regression on up to 4,000 of the fitted rows.

        Parameters
        ----------
        X : array-like of shape (rows, components)
            Components, as `transform` returns them.

        Returns
        -------
        ndarray or dict
            An array, or for a mixed table a dict of its columns, without the documents.
        """
        scores = self._scores(X)
        if self._decoder is None:
            some = self._function.centres.take(slice(Decoder.MOST_ROWS))
            self._decoder = Decoder.fit(self.kernel_, some, self._project(some)[0])
        return self._decoded(self._decoder(scores))

    @serial_blas()
    def reconstruction_error(self, X: Any) -> Floats:
        """Measure how much of each row the components miss.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            Rows with the fitted columns.

        Returns
        -------
        ndarray of shape (rows,)
            Each row's squared distance from the subspace, in the kernel's feature space.
        """
        rows = self._more_rows(X)
        scores, similarity = self._project(rows)
        own = dense.within(self._function.kernel, rows).diagonal()[0]
        from_the_mean = own - 2 * similarity + self._grand_mean
        return np.asarray(np.maximum(from_the_mean - (scores**2).sum(axis=1), 0))

    def _decompose(self, rows: Rows, given: Kernel | None) -> Floats:
        wanted = self.n_components
        count, order = len(rows), checks.generator(self.rng).permutation(len(rows))
        rows = rows.take(order)
        scaling = Scaling(rows, np.ones(count), self.normalize)
        self.kernel_ = scaling.with_bandwidths(given or default_kernel(rows, Gaussian()))
        kernel = self.kernel_._centred(rows)
        (values, vectors, images), means = _spectrum(kernel, rows, wanted)
        own = dense.within(kernel, rows).diagonal()[0]
        real = values > _ROUNDING * own.sum()
        trace = (own - means).sum()
        if count > 20 and real[0] and values[0] * count < 1.1 * trace:
            warnings.warn(
                "The kernel is so narrow that no two rows are alike. Widen it.", stacklevel=5
            )
        in_order = vectors[np.argsort(order)].round(12)
        signs = np.sign(in_order[np.abs(in_order).argmax(axis=0), np.arange(wanted)])
        factors = real * signs / np.sqrt(np.where(real, values, 1))
        weights = (vectors - vectors.mean(axis=0)) * factors
        self._function = Expansion(
            kernel, rows, np.column_stack([weights, np.full(count, 1 / count)])
        )
        self._offsets = means @ weights
        self._grand_mean = means.mean()
        self._decoder = None
        self.eigenvalues_ = values * real
        self.explained_variance_ = self.eigenvalues_ / (count - 1)
        self.explained_variance_ratio_ = self.eigenvalues_ / (trace if real.any() else 1)
        return np.asarray((images * factors)[np.argsort(order)])

    def _project(self, rows: Rows) -> tuple[Floats, Floats]:
        """The components, and each row's mean kernel value with the fitted rows."""
        found = self._function(rows)
        return found[:, :-1] - self._offsets, found[:, -1]


def _spectrum(kernel: Kernel, rows: Rows, wanted: int) -> tuple[eigen.Eigenpairs, Floats]:
    """Return the centred Gram matrix's leading eigenpairs, and the uncentred one's row means."""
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
