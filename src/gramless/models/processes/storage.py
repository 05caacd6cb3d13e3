"""The file of a fitted Gaussian process."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gramless import bags
from gramless._archive import Format
from gramless._types import Floats
from gramless.bags._kernels import BalancedGaussian
from gramless.kernels import _base, _parse
from gramless.kernels._rows import Bag, Rows
from gramless.linalg.pivoted import Factor
from gramless.models.processes.posterior import Posterior
from gramless.models.solvers import SOLVERS, Expansion
from gramless.tables.design import Design, Field
from gramless.tables.kinds import Style

VERSION = 1
"""It covers the fields of the classes below, and how a `Field` encodes its column."""


@dataclass(frozen=True, eq=False)
class Model:
    estimator: str
    options: dict[str, Any]
    width: int
    design: Design | None
    centre: Floats
    scale: Floats
    posterior: Posterior
    target: str | None
    bag: str | None
    """The names of those two columns, if the command line fitted the model."""

    @property
    def of_bags(self) -> bool:
        return self.estimator == "DistributionRegressor"


_ALGEBRA = _base.Sum, _base.Product, _base.Scaled, _base.Power, _base.OnColumns, _base.Standardised
_CLASSES = (
    Model,
    Design,
    Field,
    Style,
    Posterior,
    Expansion,
    Rows,
    Bag,
    Factor,
    BalancedGaussian,
    *_ALGEBRA,
    *(getattr(bags, name) for name in bags.__all__ if name != "MeanEmbedding"),
    *_parse.NAMES.values(),
)


def save(model: Model, path: Path) -> None:
    _format().save(model, path)


def load(path: Path) -> Model:
    model: Model = _format().load(path, _check)
    return model


def _format() -> Format:
    return Format("gramless model", VERSION, "a gramless model", _CLASSES)


def _check(model: Model) -> None:
    posterior, mean = model.posterior, model.posterior.mean
    width = sum(part.width for part in model.design.fields) if model.design else model.width
    rows = mean.centres.bags()[0].rows if model.of_bags else mean.centres
    sizes = rows.width, mean.weights.shape, model.centre.shape
    if sizes != (width, (len(mean.centres), model.scale.size), model.scale.shape):
        raise ValueError
    if posterior.solver not in SOLVERS or not np.isfinite(mean.weights).all():
        raise ValueError
    mean(mean.centres.take(slice(1)))
