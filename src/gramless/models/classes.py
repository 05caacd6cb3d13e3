"""What the classifiers share: labels as signs, and outputs as calibrated probabilities."""

from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from gramless.common.errors import InputError
from gramless.common.types import Floats, Ints
from gramless.models import inputs

MAX_CLASSES = 100
"""A round limit, as each class costs a fit. With more, the target is hardly one of labels."""


def coded(model: object, y: Any) -> tuple[Any, Ints]:
    """Return the sorted classes, and each label's place among them."""
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import column_or_1d

    labels = column_or_1d(inputs.given_target(model, y), warn=True)
    given = y if isinstance(y, list | tuple) else labels.tolist()  # NumPy would spell NaN as text.
    if any(gaps := [label is None or label != label for label in given]):
        raise InputError(f"y has NaN or no label in row {gaps.index(True)}. Leave such rows out.")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise InputError(f"y has infinity in row {np.isinf(labels).argmax()}, which is no class.")
    check_classification_targets(labels)
    found, codes = np.unique(labels, return_inverse=True)
    if len(found) < 2:
        only = f"only the class {found.tolist()[0]!r}" if len(found) else "no labels"
        raise InputError(f"y has {only}. It needs two or more, not one class.")
    return found, codes


def signs(codes: Ints, count: int) -> Floats:
    """Return ±1 for each class against the others. Two classes need only the second's."""
    each = np.where(codes[:, None] == np.arange(count), 1.0, -1.0)
    return each[:, 1:] if each.shape[1] == 2 else each


def probabilities(outputs: Floats) -> Floats:
    return np.asarray(softmax(_margins(outputs), axis=1))


def log_loss(outputs: Floats, codes: Ints) -> float:
    return -float(log_softmax(_margins(outputs), axis=1)[np.arange(len(codes)), codes].sum())


def sharpness(left_out: Floats, codes: Ints) -> float:
    """Return the factor on the outputs of least log loss, which a weak prior keeps finite."""
    from scipy.optimize import minimize_scalar

    found = minimize_scalar(lambda s: s**2 / 50 + log_loss(s * left_out, codes), bounds=(0.01, 50))
    return float(found.x)


def _margins(outputs: Floats) -> Floats:
    return np.hstack([-outputs, outputs]) if outputs.shape[1] == 1 else outputs
