"""Expectation propagation's messages, learnt just in time (Jitkrittum et al., UAI 2015)."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from gramless.common import checks
from gramless.common.archive import Archive
from gramless.common.errors import InputError
from gramless.common.types import Floats, Seed
from gramless.engine.schedule import serial_blas
from gramless.models.messages.oracles import Messages, incoming

_INNER, _OUTER = 128, 768
"""The frequencies that embed a message, and the features of that embedding. They are round figures
that trade accuracy against an update's cost, which is in the square of the second."""
_BANDWIDTH = 0.7
"""The bandwidth between embeddings, whose length is at most 1. It is chosen by judgement: a
narrower kernel follows rougher factors, but asks the oracle more often."""
_ROUNDING = 1e-5
"""The least tolerance: a round figure above the rounding of features in single precision."""
_MESSAGES_AT_ONCE = 2048
"""A memory budget: the features of this many messages take 13 MB."""


class MessageOperator:
    """Learns a factor's messages for expectation propagation, and asks an oracle when unsure.

    Call it as you would the oracle. The answer is a Bayesian linear regression on random features
    of a Gaussian kernel between the incoming messages' mean embeddings. Time and memory for a
    message don't grow with those before.

    Parameters
    ----------
    oracle : callable
        `Quadrature`, `ImportanceSampling`, or any function with their arguments and result.
    scale : float, default 1
        Roughly the least change in a variable that the factor notices.
    tolerance : float, default 0.003
        The standard deviation of a prediction, as a share of the prior's, above which the oracle is
        asked.
    rng : int, Generator or None
        Seeds the random features.

    Attributes
    ----------
    answered : int
        The number of messages so far.
    asked : int
        How many of them went to the oracle.

    References
    ----------
    .. [1] W. Jitkrittum, A. Gretton, N. Heess, S. M. A. Eslami, B. Lakshminarayanan, D. Sejdinovic
       and Z. Szabó, "Kernel-based just-in-time learning for passing expectation propagation
       messages", UAI, 2015.
    .. [2] T. Minka, "Expectation propagation for approximate Bayesian inference", UAI, 2001.

    Examples
    --------
    >>> import numpy as np
    >>> import gramless as gl
    >>> operator = gl.MessageOperator(gl.Quadrature(lambda z: -np.logaddexp(0, -z)), rng=0)
    >>> messages = operator(np.linspace(-3, 3, 1000), np.ones(1000))
    >>> messages.precision.shape, operator.asked < 30
    ((1000, 1), True)
    """

    def __init__(
        self,
        oracle: Callable[[Floats, Floats], tuple[Floats, Floats]],
        *,
        scale: float = 1.0,
        tolerance: float = 0.003,
        rng: Seed = None,
    ) -> None:
        if not callable(oracle):
            raise InputError(f"oracle must be a function, such as a Quadrature, but is {oracle!r}.")
        self.oracle, self.answered, self.asked = oracle, 0, 0
        self._scale = checks.positive("scale", scale)
        self._tolerance = max(checks.share("tolerance", tolerance), _ROUNDING)
        self._rng = checks.generator(rng)
        self._regression: _OnlineRegression | None = None

    @serial_blas()
    def __call__(self, means: Any, variances: Any) -> Messages:
        """Return the outgoing messages, and learn from any that the oracle had to give.

        Parameters
        ----------
        means, variances : array-like of shape (messages, variables)
            The incoming Gaussians, with a row for each use of the factor. A 1-D input is one
            variable. An observed variable has variance 0.

        Returns
        -------
        precision, shift : ndarray of shape (messages, variables)
            The outgoing Gaussians exp(shift z − precision z² / 2), as a named tuple. Both are 0 for
            an observed variable.
        """
        means, variances = incoming(means, variances)
        self._regression = self._regression or _OnlineRegression.new(means.shape[1], self._rng)
        if means.shape[1] != self._regression.variables:
            raise InputError(
                f"This factor has {self._regression.variables} variable(s), but means has "
                f"{means.shape[1]}. Each factor needs an operator of its own."
            )
        runs = (slice(s, s + _MESSAGES_AT_ONCE) for s in range(0, len(means), _MESSAGES_AT_ONCE))
        parts = [self._answer(self._regression, means[run], variances[run]) for run in runs]
        return Messages(*np.concatenate(parts, axis=1))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what has been learnt atomically, to a versioned file. It doesn't hold the oracle.

        Parameters
        ----------
        path : str or path
            The file to write, of about 5 MB.

        Raises
        ------
        InputError
            If the operator has answered no message yet.
        """
        if self._regression is None:
            raise InputError("The operator has learnt nothing yet. Call it before you save it.")
        state = _StoredOperator(
            self._scale, self._tolerance, self.answered, self.asked, self._regression
        )
        _FORMAT.save(state, Path(path))

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], oracle: Callable[[Floats, Floats], tuple[Floats, Floats]]
    ) -> Self:
        """Read an operator that `save` wrote, which goes on from where that one was.

        Parameters
        ----------
        path : str or path
            The operator's file.
        oracle : callable
            An oracle of the same factor, as a file holds no code.

        Returns
        -------
        MessageOperator

        Raises
        ------
        InputError
            If the file is damaged, or holds something else.
        """
        stored: _StoredOperator = _FORMAT.load(Path(path), lambda own: own.regression.check())
        operator = cls(oracle, scale=stored.scale, tolerance=stored.tolerance)
        operator.answered, operator.asked = stored.answered, stored.asked
        operator._regression = stored.regression
        return operator

    def _answer(self, regression: _OnlineRegression, means: Floats, variances: Floats) -> Messages:
        """Answer a batch. The least certain message is asked first, as it may settle others."""
        features = regression.features(means / self._scale, variances / self._scale**2)
        uncertainties = regression.variances(features)
        # In these units the derivatives of log Z are of order 1, however wide the message.
        units = variances + self._scale**2
        exact: dict[int, Messages] = {}

        def ask(k: int) -> None:
            exact[k] = Messages(*self.oracle(means[[k]], variances[[k]]))
            ((precision,), (shift,)), mean = exact[k], means[k]
            kept = 1 / (1 + variances[k] * precision)
            slopes, curvatures = (shift - mean * precision) * kept, precision * kept
            targets = np.r_[slopes * units[k] ** 0.5, curvatures * units[k]]
            gain = regression.learn(features[k], targets, noise=self._tolerance**2)
            uncertainties[:] -= (features @ gain) ** 2
            uncertainties[k] = 0

        while uncertainties.max() * max(regression.surprise, 1) > self._tolerance**2:
            ask(int(uncertainties.argmax()))
        slopes, curvatures = np.split(features @ regression.weights, 2, axis=1)
        slopes, curvatures = slopes / units**0.5, curvatures / units
        # A message that would remove nearly all of a variance magnifies any error.
        for k in np.flatnonzero((variances * curvatures > 0.9).any(axis=1)).tolist():
            curvatures[k] = 0
            if k not in exact:
                ask(k)
        found = Messages.of(means, variances, slopes, curvatures)
        for k, message in exact.items():
            found.precision[k], found.shift[k] = message
        self.answered, self.asked = self.answered + len(means), self.asked + len(exact)
        return found


@dataclass(eq=False)
class _OnlineRegression:
    """Online Bayesian linear regression, on two stages of random Fourier features."""

    inner: Floats
    outer: Floats
    weights: Floats
    covariance: Floats
    surprise: float = 1.0
    """Recent squared errors, over those that were expected. It is large for a rough factor."""

    @classmethod
    def new(cls, variables: int, rng: np.random.Generator) -> _OnlineRegression:
        # The kernel on values is a mixture of Gaussians, so that wide messages differ too.
        inner = rng.normal(size=(variables, _INNER)) * np.geomspace(0.01, 1, _INNER)
        outer = rng.normal(size=(2 * _INNER, _OUTER // 2)) / _BANDWIDTH / _INNER**0.5
        return cls(inner, outer, np.zeros((_OUTER, 2 * variables)), np.eye(_OUTER))

    @property
    def variables(self) -> int:
        return len(self.inner)

    def check(self) -> None:
        """Raise a ValueError unless the arrays, as read from a file, fit together."""
        features = self.features(*np.ones((2, 1, self.variables)))
        answers = features @ self.weights + self.variances(features)
        if answers.shape != (1, 2 * self.variables) or not np.isfinite(answers).all():
            raise ValueError

    def features(self, means: Floats, variances: Floats) -> Floats:
        """Return the features of each message's characteristic function, its mean embedding."""
        damping = np.tile(np.exp(-0.5 * variances @ self.inner**2), 2)
        embeddings = damping * _waves(means @ self.inner)
        return np.asarray(_waves(embeddings @ self.outer) / (_OUTER / 2) ** 0.5)

    def variances(self, features: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", features @ self.covariance, features))

    def learn(self, features: Floats, targets: Floats, noise: float) -> Floats:
        """Take in one example, and return g such that the weights' covariance fell by g gᵀ."""
        reach = self.covariance @ features
        spread = np.sqrt(features @ reach + noise)
        gain: Floats = reach / spread
        errors = (targets - features @ self.weights) / spread
        self.surprise += (float(np.max(errors**2)) - self.surprise) / 30
        self.weights += np.outer(gain, errors)
        self.covariance -= np.outer(gain, gain)
        return gain


@dataclass(frozen=True)
class _StoredOperator:
    scale: float
    tolerance: float
    answered: int
    asked: int
    regression: _OnlineRegression


_FORMAT = Archive(
    "gramless message operator",
    1,
    "a gramless message operator",
    {"Operator": _StoredOperator, "Regression": _OnlineRegression},
)


def _waves(angles: Floats) -> Floats:
    single = angles.astype(np.float32)  # Several times faster, and far within the tolerance.
    return np.hstack([np.cos(single), np.sin(single)], dtype=np.float64)
