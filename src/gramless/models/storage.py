"""The file of a fitted estimator."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gramless import bags
from gramless.bags._kernels import BalancedGaussian
from gramless.columns.schema import Field, style_of_version_1
from gramless.common.archive import Archive
from gramless.common.types import Floats, Ints
from gramless.kernels import FeatureMap, _base, _parse
from gramless.kernels._rows import Bag, Rows
from gramless.linalg.pivoted import Factor
from gramless.models import design
from gramless.models.design import Design
from gramless.models.processes.forecasts import Departures
from gramless.models.processes.heaps import Heap
from gramless.models.processes.posterior import Posterior
from gramless.models.processes.varying_noise import VaryingNoise
from gramless.models.processes.warping import Warp
from gramless.models.ridge import primal
from gramless.models.ridge.primal import Monomials, Waves
from gramless.models.series.backtests import Widening
from gramless.models.solvers import SOLVERS, Expansion

VERSION = 3
"""The file format's version. It covers the fields of the classes below, and how each input of a
design encodes its column."""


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
    """`target` and `bag` name those two columns, if the command line fitted the model."""
    departures: Departures = field(default_factory=Departures)
    extent: Floats | None = None
    """The range of each encoded input."""
    places: Ints | None = None
    """Where each centre stood in X, if the centres are the fitted rows."""
    outliers: Ints | None = None

    @property
    def of_bags(self) -> bool:
        return self.estimator == "DistributionRegressor"


@dataclass(frozen=True, eq=False)
class Fitted:
    """Any other estimator. Its `state` has the attributes that its class lists in `_STORED`."""

    estimator: str
    options: dict[str, Any]
    width: int
    design: Design | None
    state: dict[str, Any]


_TAGS = {
    "Fitted": Fitted, "Departures": Departures, "Warp": Warp, "VaryingNoise": VaryingNoise,
    "FeatureMap": FeatureMap, "Waves": Waves, "Monomials": Monomials, "Primal": primal.Primal,
    "ExplicitKernel": primal.ExplicitKernel, "NystromKernel": primal.NystromKernel,
    "Model": Model, "Design": design.Design, "Field": Field, "NumberInput": design.NumberInput,
    "LabelInput": design.LabelInput, "DocumentInput": design.DocumentInput, "Posterior": Posterior,
    "Expansion": Expansion, "Rows": Rows, "Bag": Bag, "Factor": Factor, "Sum": _base.Sum,
    "Product": _base.Product, "Scaled": _base.Scaled, "Power": _base.Power,
    "OnColumns": _base.OnColumns, "Standardised": _base.Standardised,
    "BalancedGaussian": BalancedGaussian, "Limited": _base.Limited, "Heap": Heap,
    "Widening": Widening,
    # A public name never changes, so it serves as its own tag.
    **{name: getattr(bags, name) for name in bags.__all__ if name != "MeanEmbedding"},
    **{kernel.__name__: kernel for kernel in _parse.NAMES.values()},
}  # fmt: skip
_VERSION_1: dict[str, Any] = {
    "Style": style_of_version_1,
    "Field": design.input_of_version_1,
    "Design": lambda columns, fields, notices: design.Design(columns, fields, notices),
}


def save(model: Model | Fitted, path: Path) -> None:
    _format().save(model, path)


def load(path: Path) -> Model | Fitted:
    model: Model | Fitted = _format().load(path, _check)
    return model


def _format() -> Archive:
    return Archive("gramless model", VERSION, "a gramless model", _TAGS, {1: _VERSION_1})


def _check(model: Model | Fitted) -> None:
    if isinstance(model, Fitted):
        for part in model.state.values():
            if isinstance(part, Model):
                _check(part)
            elif isinstance(part, Expansion) and not _is_sound(part):
                raise ValueError
        return
    posterior, mean = model.posterior, model.posterior.mean
    width = sum(part.width for part in model.design.inputs) if model.design else model.width
    rows = mean.centres.bags()[0].rows if model.of_bags else mean.centres
    sizes = rows.width, mean.weights.shape, model.centre.shape
    if sizes != (width, (len(mean.centres), model.scale.size), model.scale.shape):
        raise ValueError
    if posterior.solver not in SOLVERS or not _is_sound(mean):
        raise ValueError
    mean(mean.centres.take(slice(1)))


def _is_sound(function: Expansion) -> bool:
    weights = function.weights
    return len(weights) == len(function.centres) and bool(np.isfinite(weights).all())
