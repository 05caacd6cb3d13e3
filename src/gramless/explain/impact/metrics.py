"""The metrics of a user's model, each as a function of sums over rows.

A row's sums are linear in its *outcomes*: its class if there are two, and otherwise its loss. So
a regression of the outcomes on the inputs gives the metric to expect of rows that have no target.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gramless.common import checks
from gramless.common.types import Floats

_ROWS, _LOSS, _OUTCOME = range(3)
"""The columns of the sums, which have a row for each range of predictions."""


class MetricDefinition(NamedTuple):
    label: str
    tasks: tuple[str, ...]
    """What it can judge: "numbers", "labels" of many classes, of "two classes", or "chances"."""
    worse: int
    """It is 1 if a higher value is worse, and −1 if a lower one is."""
    loss: Callable[[Floats, Floats], Floats]
    """The loss of a row, from its target and its prediction."""
    of_sums: Callable[[Floats], float]

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value that the metric can have."""
        return (0, np.inf) if self.worse > 0 else (-np.inf if "numbers" in self.tasks else 0, 1)


def _absolute(truth: Floats, guess: Floats) -> Floats:
    return np.abs(truth - guess)


def _squared(truth: Floats, guess: Floats) -> Floats:
    return np.asarray((truth - guess) ** 2)


def _misclassified(truth: Floats, guess: Floats) -> Floats:
    """A probability of a half or more predicts class 1. A numbered class predicts itself."""
    return np.asarray(truth != np.floor(guess + 0.5), float)


def _log_loss(truth: Floats, guess: Floats) -> Floats:
    return np.asarray(-np.log(np.where(truth > 0, guess, 1 - guess).clip(np.finfo(float).eps)))


def _mean_loss(sums: Floats) -> float:
    return float(np.maximum(sums[:, _LOSS].sum() / sums[:, _ROWS].sum(), 0))


def _r2(sums: Floats) -> float:
    _, loss, _, mean, square = sums.sum(axis=0) / sums[:, _ROWS].sum()
    variance = square - mean**2
    return float(1 - loss / variance) if variance > 1e-13 * square else np.nan


def _auc(sums: Floats) -> float:
    positives, negatives = sums[:, _OUTCOME], sums[:, _ROWS] - sums[:, _OUTCOME]
    pairs = positives @ (negatives.cumsum() - negatives / 2)
    return float(pairs / (positives.sum() * negatives.sum()))


def _true_positives_over(predicted: float, actual: float) -> Callable[[Floats], float]:
    """Divide the true positives by a mean of the predicted and the actual positives."""
    return lambda sums: float(
        sums[1, _OUTCOME] / (predicted * sums[1, _ROWS] + actual * sums[:, _OUTCOME].sum())
    )


_NUMBERS, _CHANCES, _BINARY = ("numbers",), ("chances",), ("two classes", "chances")
METRICS = {
    "mae": MetricDefinition("MAE", _NUMBERS, 1, _absolute, _mean_loss),
    "mse": MetricDefinition("MSE", _NUMBERS, 1, _squared, _mean_loss),
    "rmse": MetricDefinition("RMSE", _NUMBERS, 1, _squared, lambda sums: _mean_loss(sums) ** 0.5),
    "r2": MetricDefinition("R²", _NUMBERS, -1, _squared, _r2),
    "accuracy": MetricDefinition(
        "accuracy", ("labels", *_BINARY), -1, _misclassified, lambda s: 1 - _mean_loss(s)
    ),
    "precision": MetricDefinition(
        "precision", _BINARY, -1, _misclassified, _true_positives_over(1, 0)
    ),
    "recall": MetricDefinition("recall", _BINARY, -1, _misclassified, _true_positives_over(0, 1)),
    "f1": MetricDefinition("F1", _BINARY, -1, _misclassified, _true_positives_over(0.5, 0.5)),
    "auc": MetricDefinition("AUC", _CHANCES, -1, _squared, _auc),
    "log_loss": MetricDefinition("log loss", _CHANCES, 1, _log_loss, _mean_loss),
    "brier": MetricDefinition("Brier score", _CHANCES, 1, _squared, _mean_loss),
}


def check(metric: object) -> str | None:
    """Return the key of a metric, however its name is cased or joined."""
    if metric is None:
        return None
    key = str(metric).lower().replace("-", "_").replace(" ", "_")
    return key if key in METRICS else checks.one_of("`metric`", metric, METRICS)
