"""Linear principal components of any table. The decomposition is scikit-learn's."""

from typing import Any, Self

import numpy as np
from sklearn import decomposition
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Floats, Seed
from gramless.common.wording import listed
from gramless.engine.schedule import serial_blas
from gramless.kernels._rows import Rows
from gramless.models.base import Estimator
from gramless.models.scaling import Scaling, documents


class Components(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator, BaseEstimator):  # type: ignore[misc]
    explained_variance_: Floats

    @property
    def _n_features_out(self) -> int:
        return len(self.explained_variance_)

    def _scores(self, data: Any) -> Floats:
        check_is_fitted(self)
        scores: Floats = check_array(data, dtype=np.float64)
        if scores.shape[1] != self._n_features_out:
            raise InputError(
                f"There are {self._n_features_out} components, but X has {scores.shape[1]} columns."
            )
        return scores

    def _decoded(self, encoded: Floats) -> Any:
        """Turn encoded rows back into an array or, for a mixed table, a dict of columns."""
        if self._design is None:
            return encoded
        columns = dict(self._design.decode(encoded))
        plain = all(part.kind in ("number", "boolean") for part in self._design.fields)
        whole = plain and len(columns) == self.n_features_in_
        return np.column_stack(list(columns.values())) if whole else columns


class PCA(Components):
    """Linear principal components of an array or a mixed table.

    They span the subspace that keeps the most variance, which is also the one of least squared
    error.

    Parameters
    ----------
    n_components : int or float, optional
        How many to keep, or a share of the variance to keep. By default, all.
    normalize : bool, default True
        Scale each column to variance 1 first. Turn it off if all have one unit.
    rng : int, Generator or None, default 0
        Seeds the randomised solver that scikit-learn takes for large tables.

    Attributes
    ----------
    components_ : ndarray of shape (components, encoded columns)
        The principal axes of the scaled rows. A category is encoded as several columns.
    mean_, scale_ : ndarray of shape (encoded columns,)
        Rows are scaled as ``(x - mean_) / scale_``.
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
    .. [1] K. Pearson, "On lines and planes of closest fit to systems of points in space",
       Philosophical Magazine 2(11), 1901.

    Examples
    --------
    >>> import gramless as gl
    >>> model = gl.PCA(1, normalize=False).fit([[0, 0], [1, 1], [2, 2]])
    >>> row = [[3, 1]]
    >>> print(model.inverse_transform(model.transform(row)), model.reconstruction_error(row))
    [[2. 2.]] [2.]
    """

    _STORED_AS = "PCA"
    _STORED = "mean_", "scale_", "components_", "explained_variance_", "explained_variance_ratio_"

    def __init__(
        self, n_components: int | float | None = None, *, normalize: bool = True, rng: Seed = 0
    ) -> None:
        self.n_components = n_components
        self.normalize = normalize
        self.rng = rng

    @serial_blas()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : array-like or table
            One observation a row. It can't be sparse or hold documents.
        y : ignored

        Returns
        -------
        self
        """
        rows, _ = self._first_rows(X, least=2)
        if texts := documents(rows):
            raise InputError(f"{listed(texts)} holds documents. Leave it out, or use KernelPCA.")
        spreads = Scaling(rows, np.ones(len(rows)), True).spreads(rows)
        self.scale_ = spreads if self.normalize else np.ones(rows.width)
        seed = int(checks.generator(self.rng).integers(2**32))
        # Its solver for tall tables doesn't centre first, and loses the digits of a far origin.
        self.mean_ = rows.dense().mean(axis=0)
        with np.errstate(invalid="ignore"):
            self._pca = decomposition.PCA(self.n_components, random_state=seed).fit(
                self._scaled(rows)
            )
        self.components_ = self._pca.components_
        self.explained_variance_ = self._pca.explained_variance_
        self.explained_variance_ratio_ = np.nan_to_num(self._pca.explained_variance_ratio_)
        return self

    @serial_blas()
    def transform(self, X: Any) -> Floats:
        """Project rows on the components.

        Parameters
        ----------
        X : array-like or table
            Rows with the fitted columns.

        Returns
        -------
        ndarray of shape (rows, components)
        """
        return np.asarray(self._scaled(self._more_rows(X)) @ self.components_.T)

    @serial_blas()
    def inverse_transform(self, X: Any) -> Any:
        """Rebuild rows from their components.

        Parameters
        ----------
        X : array-like of shape (rows, components)
            Components, as `transform` returns them.

        Returns
        -------
        ndarray or dict
            An array, or for a mixed table a dict of its columns.
        """
        return self._decoded(self._scores(X) @ self.components_ * self.scale_ + self.mean_)

    @serial_blas()
    def reconstruction_error(self, X: Any) -> Floats:
        """Measure how much of each row the components miss.

        Parameters
        ----------
        X : array-like or table
            Rows with the fitted columns.

        Returns
        -------
        ndarray of shape (rows,)
            Each row's squared distance from the subspace, after any scaling.
        """
        points = self._scaled(self._more_rows(X))
        return np.asarray(
            ((points - points @ self.components_.T @ self.components_) ** 2).sum(axis=1)
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    def _scaled(self, rows: Rows) -> Floats:
        return np.asarray((rows.dense() - self.mean_) / self.scale_)
