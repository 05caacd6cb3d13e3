"""A Gaussian process for one column of a table, judged on rows that it didn't see."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gramless.bags._kernels import BagKernel
from gramless.columns.category import Categories, mixture_notices
from gramless.columns.kinds import kind_of
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Field, Roles, na_notices
from gramless.common.errors import InputError
from gramless.common.types import Bools, Floats, Ints
from gramless.common.wording import listed
from gramless.engine.schedule import serial_blas
from gramless.kernels import Kernel, _tree
from gramless.kernels._rows import Rows
from gramless.kernels._stationary import Stationary
from gramless.models import classes, outliers
from gramless.models.bags.bag_inputs import Grouped
from gramless.models.holdout import Holdout, Request
from gramless.models.observations import Observations
from gramless.models.processes.classification import ProcessClassification
from gramless.models.processes.forecasts import Forecasts
from gramless.models.processes.regression import ProcessRegression
from gramless.models.scaling import groups
from gramless.models.series import time_axis
from gramless.models.series.time_axis import TimeAxis
from gramless.models.solvers import MOST_DENSE_ROWS
from gramless.sources.names import require
from gramless.sources.table import Table

LEVEL = 0.95
"""The conventional coverage of a prediction interval."""
_LEAST_ROWS = 10
"""With fewer rows, the held-out fifth would be less than two."""
_CLASSES_IN_TIME = 4
"""The shares of this many classes are looked at for a trend or a cycle, which bounds the time."""
_SHORT_SERIES = 768
"""A series of up to so many rows is learnt again with its latest ones, which matter most to a
forecast. A longer one is tuned on samples anyway, so it is only if they show a new cycle."""
_FEWEST_IN_A_FIFTH = 20
"""With fewer rows, a fifth of the predictions wouldn't expect even one outside its intervals."""


@dataclass(frozen=True, eq=False)
class Judged(ABC):
    """A fitted model, and the rows that were held out to judge it."""

    model: Any
    """The model given all rows. Unless it is of a short series, it keeps the hyperparameters that
    it learnt without the held-out ones."""
    table: str
    target: str
    rows: int
    unit: str
    """What is counted as one of the `rows`: a "row" or a "bag"."""
    holdout: Holdout
    notices: list[str]
    observed: Any

    @cached_property
    def relevance(self) -> dict[str, float]:
        """The relevance of each column that the model reads, the greatest first."""
        if self.unit == "bag":
            return {}
        design, shares = self.model._design, self.model.relevance_.tolist()
        assert design is not None
        by_name = dict(zip(design.columns, shares, strict=True))
        return dict(sorted(((f.name, by_name[f.name]) for f in design.fields), key=lambda p: -p[1]))

    def kernel(self, digits: int) -> str:
        """Return the kernel as text, with one bandwidth for each of the table's own columns."""

        def leaf(kernel: Kernel, rows: Rows) -> Kernel:
            if isinstance(kernel, BagKernel):
                return replace(kernel, base=short(kernel.base, rows.bags()[0].rows))
            if isinstance(kernel, Stationary) and isinstance(kernel.bandwidth, tuple):
                firsts = np.unique(groups(rows), return_index=True)[1]
                return replace(kernel, bandwidth=[kernel.bandwidth[first] for first in firsts])
            return kernel

        def short(kernel: Kernel, rows: Rows) -> Kernel:
            rounded = (float(f"{s.value:.{digits}g}") for s in _tree.settings(kernel, rows))
            return _tree.with_leaves(_tree.with_settings(kernel, rounded), rows, leaf)

        return repr(short(self.model.kernel_, self.model._function.centres.take(slice(1))))

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "rows": self.rows,
            "held_out_rows": len(self.observed),
            "held_out_groups": self.holdout.groups,
            "held_out_time": self.holdout.time,
            **self._figures(),
            "relevance": self.relevance,
            "kernel": self.kernel(15),
            "solver": self.model.solver_,
            "converged": self.model.converged_,
            "notices": self.notices,
        }

    @abstractmethod
    def _figures(self) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False)
class Evaluation(Judged):
    """A regression, judged by its errors and its intervals."""

    forecasts: Forecasts
    baseline: float
    """The error of always predicting the mean of the other rows."""
    wild_rows: list[int]
    """The rows or bags that were left out for their targets, counted from 1."""

    @property
    def predicted(self) -> Floats:
        return self.forecasts.mean

    @property
    def rmse(self) -> float:
        return _rms(self.observed - self.predicted)

    def covered(self, level: float = LEVEL) -> Bools:
        lower, upper = self.forecasts.interval(level)
        return np.asarray((lower <= self.observed) & (self.observed <= upper))

    def coverage(self, level: float = LEVEL) -> float:
        return float(self.covered(level).mean())

    @property
    def coverage_interval(self) -> tuple[float, float]:
        return interval_of(self.covered())

    @property
    def fifths(self) -> list[Bools]:
        """Which rows are covered, in each fifth of the predictions from the lowest up."""
        enough = len(self.observed) >= 5 * _FEWEST_IN_A_FIFTH
        return np.array_split(self.covered()[self.predicted.argsort(kind="stable")], 5) * enough

    def _figures(self) -> dict[str, Any]:
        return {
            "rmse": self.rmse,
            "baseline_rmse": self.baseline,
            "coverage": self.coverage(),
            "coverage_interval": self.coverage_interval,
            "coverage_by_fifth": [float(own.mean()) for own in self.fifths],
            "noise": self.model.noise_,
            "warp": self.model.warp_ and str(self.model.warp_),
            "heteroscedastic": self.model.heteroscedastic_,
            "structure": self.model.structure_,
            "wild_rows": self.wild_rows,
        }


class CalibrationBin(NamedTuple):
    claimed: float
    outcomes: Bools


@dataclass(frozen=True, eq=False)
class ClassEvaluation(Judged):
    """A classifier, judged by its probabilities. `observed` holds places among its classes."""

    probabilities: Floats
    shares: Floats
    """The share of each class among the other rows, which is the baseline's prediction."""

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.probabilities.argmax(axis=1) == self.observed))

    @property
    def baseline_accuracy(self) -> float:
        return float(np.mean(self.observed == self.shares.argmax()))

    @property
    def log_loss(self) -> float:
        given = self.probabilities[np.arange(len(self.observed)), self.observed]
        return -float(np.log(given.clip(1e-15)).mean())

    @property
    def baseline_log_loss(self) -> float:
        return -float(np.log(self.shares[self.observed]).mean())

    @property
    def auc(self) -> float | None:
        """The mean AUC of each held-out class against the others, if there are two."""
        if len(present := np.unique(self.observed)) < 2:
            return None
        each = [_auc(self.observed == k, self.probabilities[:, k]) for k in present]
        return float(np.mean(each))

    @property
    def calibration(self) -> list[CalibrationBin]:
        """Up to ten equal bins of the second of two classes, or else of each row's likeliest."""
        two = len(self.shares) == 2
        chosen = np.ones(len(self.observed), int) if two else self.probabilities.argmax(axis=1)
        claimed = self.probabilities[np.arange(len(chosen)), chosen]
        count = int(np.clip(len(chosen) // _FEWEST_IN_A_FIFTH, 1, 10))
        bins = np.array_split(claimed.argsort(kind="stable"), count)
        return [CalibrationBin(claimed[b].mean(), (chosen == self.observed)[b]) for b in bins]

    @property
    def calibration_error(self) -> float:
        return float(np.mean([abs(own.mean() - claimed) for claimed, own in self.calibration]))

    def _figures(self) -> dict[str, Any]:
        names = "accuracy", "baseline_accuracy", "auc", "log_loss", "baseline_log_loss"
        figures = {name: getattr(self, name) for name in (*names, "calibration_error")}
        return {"classes": self.model.classes_.tolist(), **figures}


def has_labels(table: Table, target: str, roles: Roles) -> bool:
    """Return whether the target holds labels. Numbers are labels only if they are declared so."""
    require(target, table.columns, "`target`", table.name)
    side = ColumnParser.of(table, target)
    if target in roles.categorical:
        return True
    words = side.declared or side.kind == Categories.kind
    return words and kind_of([side]) is Categories and not mixture_notices(target, [side])


@serial_blas()
def evaluate(
    model: ProcessRegression, table: Table, target: str, roles: Roles, request: Request
) -> Evaluation:
    """Fit the model, and judge it on a fifth of the rows.

    If the roles have `groups`, that column names bags, which then take the place of rows.
    """
    require(target, table.columns, "`target`", table.name)
    roles.check(table.columns, table.name)
    if target == roles.groups:
        raise InputError(f"`bag` and `target` both name {target!r}.")
    data: Table | Grouped
    if roles.groups is None:
        unit, data = "row", _without(table, target)
        values = ColumnParser.of(table, target).measurements()
    else:
        grouped = Grouped.by(table, roles.groups)
        unit, values = "bag", grouped.one_each(target)
        data = replace(grouped, table=_without(grouped.table, target))
    usable, notices = _usable(np.isnan(values), table.name, unit, f"number in {target!r}")
    # All the inputs are encoded together, so that the last fit has the same columns as the first.
    model._roles = roles
    rows, kernel = model._first_rows(data.take(usable))
    # A wild target would rule the figures, if it were held out.
    seen, wild = model._without_wild(Observations.of(rows, values[usable]), kernel)
    plain = isinstance(data, Table)
    wild_rows = [row + 1 for row in (table.locate if plain else list)(usable[wild.places])]
    notices += outliers.notices(wild, wild_rows, unit)
    along = model._time_axis(seen) if plain else None
    # A model with the user's kernel looks for no time, but is judged along one all the same.
    time = along or (time_axis.find(seen, model._dates) if plain and not model._adapts else None)
    inputs = data.take(usable[seen.places]) if isinstance(data, Table) else None
    holdout = Holdout.choose(request, seen, inputs, roles, time, model.rng)
    known, new = seen.take(holdout.known), seen.take(holdout.new)
    earlier = along and model._time_axis(known)
    if along and _is_learnt_again(along, earlier, len(known)):
        forecasts = model._learn(known, kernel, earlier)._forecasts(new.rows)
        model._learn(seen, kernel, along)
    else:
        forecasts = model._learn_then_take_in(known, kernel, earlier, new)
    found = forecasts, _rms(new.values - known.values.mean())
    notices = [*model.notices_, *notices, *filter(None, [holdout.notice])]
    about = table.name, target, len(seen), unit, holdout, notices
    return Evaluation(model, *about, new.values, *found, [int(row) for row in wild_rows])


@serial_blas()
def evaluate_classes(
    model: ProcessClassification, table: Table, target: str, roles: Roles, request: Request
) -> ClassEvaluation:
    """Do as `evaluate` does, for a target of labels."""
    roles.check(table.columns, table.name)
    field = Field.fit(Categories, [ColumnParser.of(table, target)])
    labels: Any = field.read(table)
    usable, notices = _usable(labels.missing, table.name, "row", f"label in {target!r}")
    model.classes_, codes = np.unique(labels.levels[labels.codes[usable]], return_inverse=True)
    if len(model.classes_) < 2:
        raise InputError(f"{target!r} has only {listed(model.classes_)}. It needs two classes.")
    model._roles = roles
    rows, kernel = model._first_rows(inputs := _without(table, target).take(usable))
    signs = classes.signs(codes, len(model.classes_))[:, :_CLASSES_IN_TIME]
    time = time_axis.find(seen := Observations.of(rows, signs), model._dates)
    holdout = Holdout.choose(request, seen, inputs, roles, time, model.rng)
    known, new = holdout.known, holdout.new
    model._learn(rows.take(known), codes[known], kernel)
    counts = np.bincount(codes[known], minlength=len(model.classes_)) + 0.5
    found = model._probabilities(rows.take(new)), counts / counts.sum()
    model._take_in(rows, codes)
    notices = [
        *model.notices_,
        *na_notices(table, [field]),
        *notices,
        *filter(None, [holdout.notice]),
    ]
    about = table.name, target, len(codes), "row", holdout, notices
    return ClassEvaluation(model, *about, codes[new], *found)


def interval_of(outcomes: Bools) -> tuple[float, float]:
    """Return Clopper and Pearson's 95% interval for the share of outcomes that are true."""
    hits, misses = int(outcomes.sum()), int((~outcomes).sum())
    low = special.betaincinv(hits, misses + 1, 0.025) if hits else 0
    high = special.betaincinv(hits + 1, misses, 0.975) if misses else 1
    return float(low), float(high)


def _auc(inside: Bools, scores: Floats) -> float:
    """Return the chance that a row inside scores above one outside. A tie counts as half."""
    outside = np.sort(scores[~inside])
    below, up_to = (outside.searchsorted(scores[inside], side) for side in ("left", "right"))
    return float(np.mean(below + up_to) / 2 / len(outside))


def _is_learnt_again(axis: TimeAxis, earlier: TimeAxis | None, count: int) -> bool:
    """Return whether a series' latest rows are worth a second search, after one on `count` rows."""
    if earlier is None or count <= _SHORT_SERIES:
        return True
    # Beside other inputs, a large table shows faint cycles that come and go, and a search is dear.
    return axis.adds_a_cycle_to(earlier) and not (axis.others and count > MOST_DENSE_ROWS)


def _usable(missing: Bools, table: str, unit: str, what: str) -> tuple[Ints, list[str]]:
    if len(usable := np.flatnonzero(~missing)) < _LEAST_ROWS:
        raise InputError(
            f"{table} has {len(usable)} {unit}(s) with a target. A fit needs {_LEAST_ROWS}."
        )
    return usable, [f"Left out {missing.sum():,} {unit}(s) with no {what}."] * bool(missing.any())


def _without(table: Table, target: str) -> Table:
    if not (others := table.without(target)).columns:
        raise InputError(f"{table.name} has no column to predict {target!r} from.")
    return others


def _rms(errors: Floats) -> float:
    return math.hypot(*errors.tolist()) / math.sqrt(len(errors))
