"""Gaussian process classification."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin

from gramless.common.types import Floats
from gramless.engine.schedule import serial_blas
from gramless.models import classes, inputs
from gramless.models.processes.classification import ProcessClassification


class GaussianProcessClassifier(ClassifierMixin, ProcessClassification, BaseEstimator):  # type: ignore[misc]
    """Classification in which the log odds of each class are a Gaussian process.

    The log odds are the mode of Laplace's approximation, for each class against the others. The
    probabilities are their softmax, calibrated on rows that were left out.

    Parameters
    ----------
    kernel : Kernel or str, optional
        A kernel or its text. By default, it is a Matérn kernel with a bandwidth for each column,
        plus a narrow Gaussian for up to four numbers whose exact values tell the classes apart.
    optimize : bool, default True
        Learn the kernel's hyperparameters from a regression on the labels, and its size by
        leave-one-out. Otherwise the kernel is the prior of the log odds, and nothing is calibrated.
    normalize : bool, default True
        Give each column a scale of its own, and start from the classes' shares, not even odds.
    solver : {"auto", "cholesky", "cg", "nystrom"}, default "auto"
        "auto" takes "cholesky" (O(n³) time) up to 5,000 rows, and past that "nystrom" (O(n)).
    rng : int, Generator or None, default 0
        Seeds the choice of rows for the search, pivots and calibration.

    Attributes
    ----------
    classes_ : ndarray
        The sorted class labels. There may be 2 to 100.
    kernel_ : Kernel
        The fitted kernel.
    relevance_ : ndarray of shape (columns,)
        Each column's share of how much the log odds move when one column is shuffled.
    solver_ : str
        The solver that ran.
    converged_ : bool
        False if Newton's method or an iterative solver stopped short.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray
        Their names, if X was a table.
    notices_ : list of str
        What the fit noticed about the data, such as columns that it left out.

    References
    ----------
    .. [1] C. Williams and D. Barber, "Bayesian classification with Gaussian processes", IEEE
       Transactions on Pattern Analysis and Machine Intelligence 20(12), 1998.

    Examples
    --------
    >>> import gramless as gl
    >>> ages = {"age": [*range(20, 40), *range(45, 65)]}
    >>> model = gl.GaussianProcessClassifier().fit(ages, ["junior"] * 20 + ["senior"] * 20)
    >>> model.predict({"age": [25, 60]}).tolist()
    ['junior', 'senior']
    """

    @serial_blas()
    def fit(self, X: Any, y: Any) -> Self:
        """Learn the kernel, and condition on the labels.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            One observation a row. A table may mix numbers, dates, categories and documents.
        y : array-like of shape (rows,)
            Each row's class.

        Returns
        -------
        self
        """
        rows, given = self._first_rows(X)
        self.classes_, codes = classes.coded(self, y)
        inputs.require_one_each(codes, len(rows))
        return self._learn(rows, codes, given)

    @serial_blas()
    def predict_proba(self, X: Any) -> Floats:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            Rows with the fitted columns.

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of `classes_`.
        """
        return self._probabilities(self._more_rows(X))

    def predict(self, X: Any) -> Any:
        """Predict each row's class.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            Rows with the fitted columns.

        Returns
        -------
        ndarray of shape (rows,)
            The most probable of `classes_`.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
