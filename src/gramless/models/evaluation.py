"""A Gaussian process for one column of a table, judged on rows that it didn't see."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from gramless._errors import InputError
from gramless._types import Floats
from gramless.kernels import Kernel, _tree
from gramless.kernels._rows import Rows
from gramless.kernels._stationary import Stationary
from gramless.models.process import GaussianProcess
from gramless.models.scaling import groups
from gramless.tables.columns import Numbers, Table, listed
from gramless.tables.kinds import Reading, common_kind
from gramless.tables.pooling import Roles, require_column

LEVEL = 0.95
_LEAST_ROWS = 10
_MOST_HELD_OUT = 5000


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: GaussianProcess
    """Given all the rows, with the hyperparameters that it learnt without the held-out ones."""
    table: str
    target: str
    rows: int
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
        """Of the columns that the model reads, the greatest first."""
        design, shares = self.model._design, self.model.relevance_.tolist()
        assert design is not None
        by_name = dict(zip(design.columns, shares, strict=True))
        return dict(sorted(((f.name, by_name[f.name]) for f in design.fields), key=lambda p: -p[1]))

    def kernel(self, digits: int) -> str:
        """To be read: it has one bandwidth for each of the table's columns, however encoded."""

        def leaf(kernel: Kernel, rows: Rows) -> Kernel:
            if isinstance(kernel, Stationary) and isinstance(kernel.bandwidth, tuple):
                firsts = np.unique(groups(rows), return_index=True)[1]
                return replace(kernel, bandwidth=[kernel.bandwidth[first] for first in firsts])
            return kernel

        kernel, rows = self.model.kernel_, self.model._posterior.mean.centres.take(slice(1))
        rounded = (float(f"{s.value:.{digits}g}") for s in _tree.settings(kernel, rows))
        return repr(_tree.with_leaves(_tree.with_settings(kernel, rounded), rows, leaf))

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
    """A fifth of the rows is held out: at random or, if `ordered`, the last."""
    require_column(target, table.columns, "--target", table.name)
    roles.check(table.columns, table.name)
    values = _target(Reading(target, table))
    usable, notices = np.flatnonzero(~np.isnan(values)), []
    if len(usable) < _LEAST_ROWS:
        raise InputError(
            f"{table.name} has {len(usable)} row(s) with a target. A fit needs {_LEAST_ROWS}."
        )
    if len(usable) < len(values):
        notices.append(
            f"Left out {len(values) - len(usable):,} row(s) with no number in {target!r}."
        )
    others = {name: column for name, column in table.columns.items() if name != target}
    if not others:
        raise InputError(f"{table.name} has no column but the target.")
    # All the inputs are encoded together, so that the last fit has the same columns as the first.
    model._roles, values = roles, values[usable]
    rows, kernel = model._first_rows(replace(table, columns=others).take(usable))
    order = (
        np.arange(len(rows)) if ordered else np.random.default_rng(model.rng).permutation(len(rows))
    )
    known, new = np.split(order, [-min(len(rows) // 5, _MOST_HELD_OUT)])
    model._learn(rows.take(known), values[known], kernel)
    predicted, spreads = model._with_spreads(rows.take(new))
    baseline = _rms(values[new] - values[known].mean())
    model._condition(rows, values)
    held_out = values[new], predicted, spreads, baseline
    return Evaluation(
        model, table.name, target, len(rows), ordered, *held_out, model.notices_ + notices
    )


def interval(mean: Floats, spreads: Floats, level: float) -> tuple[Floats, Floats]:
    half = spreads * stats.norm.ppf((1 + level) / 2)
    return mean - half, mean + half


def _target(reading: Reading) -> Floats:
    if (kind := common_kind([reading])) not in ("number", "boolean"):
        found = f", such as {listed(reading.strays('number')[:2])}" if kind == "category" else ""
        raise InputError(
            f"{reading.where} holds {kind} values{found}. The target must be numbers: code two "
            "classes as 0 and 1."
        )
    column = reading.convert(kind)
    assert isinstance(column, Numbers)
    values = column.values.astype(np.float64)
    if (huge := np.abs(values) >= 1e150).any():
        raise InputError(f"{reading.where} has {values[huge][0]} in row {huge.argmax() + 1:,}.")
    return values


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))
