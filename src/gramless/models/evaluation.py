"""A Gaussian process for one column of a table, judged on rows that it didn't see."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from gramless._errors import InputError
from gramless._types import Floats
from gramless.bags._kernels import BagKernel
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Roles
from gramless.kernels import Kernel, _tree
from gramless.kernels._rows import Rows
from gramless.kernels._stationary import Stationary
from gramless.models.bags.bag_inputs import Grouped
from gramless.models.processes.estimator import GaussianProcess
from gramless.models.scaling import groups
from gramless.sources.names import require
from gramless.sources.table import Table

LEVEL = 0.95
"""The conventional coverage of a prediction interval."""
_LEAST_ROWS = 10
"""With fewer rows, the held-out fifth would be less than two."""
_MOST_HELD_OUT = 5000
"""A round figure, at which a coverage of 95% has a standard error of 0.3 points."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A fitted model, and its predictions for the rows that were held out."""

    model: GaussianProcess
    """The model given all rows, with the hyperparameters that it learnt without the held-out ones.
    """
    table: str
    target: str
    rows: int
    unit: str
    """What is counted as one of the `rows`: a "row" or a "bag"."""
    ordered: bool
    observed: Floats
    predicted: Floats
    spreads: Floats
    baseline: float
    """The error of always predicting the mean of the other rows."""
    notices: list[str]

    @property
    def rmse(self) -> float:
        return _rms(self.observed - self.predicted)

    def coverage(self, level: float = LEVEL) -> float:
        lower, upper = interval(self.predicted, self.spreads, level)
        return float(np.mean((lower <= self.observed) & (self.observed <= upper)))

    @property
    def coverage_interval(self) -> tuple[float, float]:
        count = len(self.observed)
        low, high = stats.binomtest(round(self.coverage() * count), count).proportion_ci()
        return float(low), float(high)

    @property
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

        return repr(short(self.model.kernel_, self.model._posterior.mean.centres.take(slice(1))))

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "rows": self.rows,
            "held_out_rows": len(self.observed),
            "rmse": self.rmse,
            "baseline_rmse": self.baseline,
            "coverage": self.coverage(),
            "coverage_interval": self.coverage_interval,
            "relevance": self.relevance,
            "kernel": self.kernel(15),
            "noise": self.model.noise_,
            "solver": self.model.solver_,
            "converged": self.model.converged_,
            "notices": self.notices,
        }


def evaluate(
    model: GaussianProcess, table: Table, target: str, roles: Roles, *, ordered: bool
) -> Evaluation:
    """Fit the model, and judge it on a fifth of the rows: random ones or, if `ordered`, the last.

    If the roles have `groups`, that column names bags, which then take the place of rows.
    """
    require(target, table.columns, "`target`", table.name)
    roles.check(table.columns, table.name)
    if target == roles.groups:
        raise InputError(f"`bag` and `target` both name {target!r}.")
    data: Table | Grouped
    if roles.groups is None:
        unit, data, values = (
            "row",
            _without(table, target),
            ColumnParser.of(table, target).measurements(),
        )
    else:
        grouped = Grouped.by(table, roles.groups)
        unit, values = "bag", grouped.one_each(target)
        data = replace(grouped, table=_without(grouped.table, target))
    usable, notices = np.flatnonzero(~np.isnan(values)), []
    if len(usable) < _LEAST_ROWS:
        raise InputError(
            f"{table.name} has {len(usable)} {unit}(s) with a target. A fit needs {_LEAST_ROWS}."
        )
    if lost := len(values) - len(usable):
        notices.append(f"Left out {lost:,} {unit}(s) with no number in {target!r}.")
    # All the inputs are encoded together, so that the last fit has the same columns as the first.
    model._roles, values, count = roles, values[usable], len(usable)
    rows, kernel = model._first_rows(data.take(usable))
    order = np.arange(count) if ordered else np.random.default_rng(model.rng).permutation(count)
    known, new = np.split(order, [-min(count // 5, _MOST_HELD_OUT)])
    model._learn(rows.take(known), values[known], kernel)
    held_out = values[new], *model._with_spreads(rows.take(new))
    baseline = _rms(values[new] - values[known].mean())
    model._condition(rows, values)
    notices = model.notices_ + notices
    return Evaluation(model, table.name, target, count, unit, ordered, *held_out, baseline, notices)


def _without(table: Table, target: str) -> Table:
    if not (others := table.without(target)).columns:
        raise InputError(f"{table.name} has no column to predict {target!r} from.")
    return others


def interval(mean: Floats, spreads: Floats, level: float) -> tuple[Floats, Floats]:
    half = spreads * stats.norm.ppf((1 + level) / 2)
    return mean - half, mean + half


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))
