"""Regression and classification in which an input is a whole sample (Szabó et al., 2015)."""

from functools import reduce
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from gramless.bags import BagGaussian
from gramless.bags._embedding import pooled
from gramless.bags._kernels import BalancedGaussian
from gramless.common.types import Floats, Seed
from gramless.engine.schedule import serial_blas
from gramless.kernels import CharNgrams, Gaussian, Kernel, _scales
from gramless.kernels._rows import Rows
from gramless.models import classes, inputs, storage
from gramless.models.bags import bag_inputs
from gramless.models.base import KernelParameters
from gramless.models.observations import Observations
from gramless.models.processes.estimator import GaussianProcess
from gramless.models.scaling import Scaling, beside_documents, documents, stretched

MOST_EXACT_ROWS = 20_000
"""The most rows, over all bags, for an exact default kernel. It is a round figure that trades
accuracy against a cost in the square of the rows."""
_MOST_EXACT_BAGS = 1000
"""The most bags for an exact default kernel, and for calibration: a round figure that bounds time.
"""
_FEATURES = 256
"""The Nyström features past those sizes: a round figure that trades accuracy against time."""
_RUNGS = 1, 1 / 2, 1 / 4, 1 / 8
"""The default kernel's bandwidths, in units of the distance between two rows. They are chosen by
judgement, and each one costs a pass over the rows."""


class DistributionRegressor(GaussianProcess):
    """Gaussian process regression in which each input is a bag of rows.

    X is a list of arrays or data frames, of any lengths. The methods and fitted attributes are
    those of `GaussianProcess`, with bags for rows, but there is no `relevance_` or
    `feature_names_in_`.

    Parameters
    ----------
    kernel : Kernel, optional
        A kernel from `gramless.bags`. The default is a sum of `BagGaussian` kernels over a ladder
        of bandwidths, whose weights and widths are learnt. Past 20,000 rows or 1,000 bags it uses
        Nyström features, in linear time.
    noise : float, optional
        The variance of the noise, or None to learn it. Without `optimize`, None means 0.1.
    optimize : bool, default True
        Choose the hyperparameters by marginal likelihood.
    normalize : bool, default True
        Centre and scale each target, and scale the default kernel to each column's spread.
    solver : {"auto", "cholesky", "cg", "nystrom"}, default "auto"
        As in `GaussianProcess`, by the number of bags.
    rng : int, Generator or None, default 0
        Seeds the choice of bags for the search, pivots and calibration.
    warp, heteroscedastic, robust : bool, optional
        As in `GaussianProcess`. The spread can follow only the prediction and its variance.

    References
    ----------
    .. [1] Z. Szabó, A. Gretton, B. Póczos and B. Sriperumbudur, "Two-stage sampled learning theory
       on distributions", AISTATS, 2015.

    Examples
    --------
    >>> import numpy as np
    >>> import gramless as gl
    >>> rng, means = np.random.default_rng(0), np.linspace(0, 4, 12)
    >>> model = gl.DistributionRegressor().fit([rng.normal(m, 0.5, 10) for m in means], means)
    >>> model.predict([rng.normal(2, 0.5, 30)]).round()
    array([2.])
    """

    _STORED_AS = "DistributionRegressor"

    def _first_rows(
        self, data: Any, least: int = 1, balanced: bool = False
    ) -> tuple[Rows, Kernel | None]:
        rows, self._design = bag_inputs.first_bags(data, self._roles)
        self.notices_ = self._design.notices if self._design else []
        points = pooled(rows.bags())[0]
        self.n_features_in_ = len(self._design.columns) if self._design else points.width
        return rows, self._given_kernel() or self._ladder(points, len(rows), balanced)

    def _prior(self, data: Any) -> tuple[Rows, Kernel | None]:
        unfitted: DistributionRegressor = clone(self)
        return unfitted._first_rows(data)

    def _more_rows(self, data: Any) -> Rows:
        self._require_a_fit()
        return bag_inputs.more_bags(data, self._design, self.n_features_in_)

    def _ladder(self, points: Rows, bags: int, balanced: bool) -> Kernel:
        exact = len(points) <= MOST_EXACT_ROWS and bags <= _MOST_EXACT_BAGS
        some = points.take(_scales.sample(np.arange(len(points)), MOST_EXACT_ROWS))
        texts = documents(some)
        options: dict[str, Any] = {"features": None if exact else _FEATURES, "normalize": True}
        terms: list[Kernel] = [BagGaussian(CharNgrams().on(name), **options) for name in texts]
        if (numbers := beside_documents(some)) or not texts:
            open_ = Gaussian().on(numbers) if texts else Gaussian()
            ready = Scaling(some, np.ones(len(some)), self.normalize).with_bandwidths(open_)
            outer = BalancedGaussian if balanced and exact else BagGaussian
            terms += [outer(stretched(open_, ready, factor), **options) for factor in _RUNGS]
        return reduce(Kernel.__add__, terms)


class DistributionClassifier(ClassifierMixin, KernelParameters, BaseEstimator):  # type: ignore[misc]
    """Classification in which each input is a bag of rows.

    It fits a `DistributionRegressor` to ±1 for each class. Probabilities are a softmax of the
    outputs, calibrated by leave-one-out.

    Parameters
    ----------
    kernel : Kernel, optional
        A kernel from `gramless.bags`. The default is the regressor's. While that is exact, similar
        rows within a bag share their weight, so that many copies of one row don't drown a rare one.
    normalize : bool, default True
        Centre and scale the ±1 targets, and scale the default kernel to each column's spread.
    rng : int, Generator or None, default 0
        Seeds the regressor.

    Attributes
    ----------
    classes_ : ndarray
        The sorted class labels.
    regressor_ : DistributionRegressor
        The fitted regressor, with an output for each class, or a single one for two classes.

    References
    ----------
    .. [1] Z.-H. Zhou, Y.-Y. Sun and Y.-F. Li, "Multi-instance learning by treating instances as
       non-i.i.d. samples", ICML, 2009. The weights of rows within a bag are a smooth form of its
       weights.

    Examples
    --------
    >>> import numpy as np
    >>> import gramless as gl
    >>> rng = np.random.default_rng(0)
    >>> bags = [rng.normal(0, spread, (12, 2)) for spread in [1, 4] * 6]
    >>> model = gl.DistributionClassifier().fit(bags, ["calm", "wild"] * 6)
    >>> model.predict([rng.normal(0, 4, (12, 2))]).tolist()
    ['wild']
    """

    _STORED_AS = "DistributionClassifier"

    def __init__(
        self, kernel: Kernel | str | None = None, *, normalize: bool = True, rng: Seed = 0
    ) -> None:
        self.kernel = kernel
        self.normalize = normalize
        self.rng = rng

    @serial_blas()
    def fit(self, X: Any, y: Any) -> Self:
        """Fit the regressor, and calibrate its probabilities.

        Parameters
        ----------
        X : list of arrays or data frames
            The bags, of any lengths and with the same columns.
        y : array-like of shape (bags,)
            Each bag's class. There must be two or more classes.

        Returns
        -------
        self
        """
        self.classes_, codes = classes.coded(self, y)
        regressor = DistributionRegressor(
            self.kernel, normalize=self.normalize, rng=self.rng, warp=False, heteroscedastic=False
        )
        rows, kernel = regressor._first_rows(X, balanced=True)
        signs = inputs.targets(self, classes.signs(codes, len(self.classes_)), len(rows))
        self.regressor_ = regressor._learn(Observations.of(rows, signs), kernel, None)
        regressor.outliers_ = np.zeros(0, int)
        some = _scales.sample(np.arange(len(rows)), _MOST_EXACT_BAGS)
        self._sharpness = classes.sharpness(
            regressor._left_out(rows.take(some), signs[some]), codes[some]
        )
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Predict the probability of each class.

        Parameters
        ----------
        X : list of arrays or data frames
            The bags, with the fitted columns.

        Returns
        -------
        ndarray of shape (bags, classes)
            The columns are in the order of `classes_`.
        """
        check_is_fitted(self)
        return np.asarray(classes.probabilities(self._sharpness * self.regressor_.predict(X)))

    def predict(self, X: Any) -> Any:
        """Predict each bag's class.

        Parameters
        ----------
        X : list of arrays or data frames
            The bags, with the fitted columns.

        Returns
        -------
        ndarray of shape (bags,)
            The most probable of `classes_`.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _stored(self) -> storage.Fitted:
        inner = self.regressor_._stored()
        state = {"classes": self.classes_, "sharpness": self._sharpness, "regressor": inner}
        return storage.Fitted(self._STORED_AS, self._options(), inner.width, None, state)

    @classmethod
    def _from_stored(cls, stored: Any) -> Self:
        model = cls(**stored.options)
        model.classes_, model._sharpness = stored.state["classes"], stored.state["sharpness"]
        model.regressor_ = DistributionRegressor._from_stored(stored.state["regressor"])
        return model
