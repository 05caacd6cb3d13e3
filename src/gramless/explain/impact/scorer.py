"""Reading a target and a model's predictions from tables, and adding up their metric."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gramless.columns.base import FEW_VALUES
from gramless.columns.category import Categories, Types
from gramless.columns.kinds import kind_of
from gramless.columns.number import Numbers
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Field
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.common.wording import listed
from gramless.explain.impact import metrics
from gramless.explain.impact.metrics import METRICS, MetricDefinition
from gramless.sources import names
from gramless.sources.parse_numbers import numeral
from gramless.sources.table import Table

_HOLDS = {
    "numbers": "numbers",
    "labels": "labels of more than two classes",
    "two classes": "labels",
    "chances": "probabilities",
}
FEWEST_ROWS = 20
"""With fewer rows there is nothing to fit, and no scatter to measure. It is a round figure."""
_ZERO, _ONE = numeral("0"), numeral("1")
_LARGEST = 1e60
"""The square of a squared error of this size still fits in a float."""


def named(target: Any, prediction: Any, metric: Any) -> tuple[str, str, str | None] | None:
    """Check the arguments that describe a model, and return them plainly if they are given."""
    if (target is None) != (prediction is None):
        raise InputError("Give both `target` and `prediction`, or neither.")
    if target is None:
        if metric is not None:
            raise InputError("`metric` needs `target` and `prediction`.")
        return None
    if not all(isinstance(name, str | int) for name in (target, prediction)):
        raise InputError("`target` and `prediction` must each be the name of one column.")
    target, prediction = names.plain_name(target), names.plain_name(prediction)
    if target == prediction:
        raise InputError(f"`target` and `prediction` both name {target!r}.")
    return target, prediction, metrics.check(metric)


@dataclass(frozen=True, eq=False)
class ModelScorer:
    """Reads a target and a prediction, and adds up their metric. A history stores its fields."""

    target: Field
    prediction: Field
    task: str
    metric: str
    positive: str | None = None
    """Of two classes, the one that a probability, or precision and recall, are about."""
    edges: Sequence[float] = ()
    """The edges of the ranges of predictions, each of which has its own sums."""
    classes: Sequence[str] = ()
    """The two classes, if the first table showed both. Any other target counts as missing."""

    @classmethod
    def fit(
        cls,
        tables: Sequence[Table],
        model: tuple[str, str, str | None],
        categorical: Sequence[str] | Any,
        ranges: int = 4096,
    ) -> ModelScorer:
        """Settle the task from the columns. An AUC is added up in this many `ranges`."""
        target, prediction, metric = model
        names.require(target, tables[0].columns, "`target`", tables[0].name)
        for table in tables:
            names.require(prediction, table.columns, "`prediction`", table.name)
        tables = [table.with_columns([target], fill=True) for table in tables]
        fields = _field(tables[:1], tables, target), _field(tables, tables, prediction)
        # The first table alone decides, so that a fault in a later one can't change the metric.
        truth, guess = (field.read(tables[0]) for field in fields)
        wanted = METRICS[metric].tasks if metric else ()
        as_labels = target in categorical or (bool(wanted) and "numbers" not in wanted)
        task = _task(truth, guess, as_labels, "numbers" in wanted, model)
        metric = metric or ("mae" if task == "numbers" else "accuracy")
        if task not in METRICS[metric].tasks:
            fitting = ", ".join(key for key, one in METRICS.items() if task in one.tasks)
            raise InputError(
                f"`metric` is {metric}, but {prediction!r} holds {_HOLDS[task]}. Use {fitting}."
            )
        found = cls(*fields, task, metric)
        if task in ("numbers", "labels"):
            return found
        edges = [0.5]
        if metric == "auc":
            sides: Any = (fields[1].read(table, side) for side, table in enumerate(tables))
            every = np.concatenate([own.values for own in sides])
            ordered = np.sort(every[~np.isnan(every)].astype(float))
            edges = np.unique(ordered[:: len(ordered) // ranges + 1]).tolist()
        positive, classes = _positive(truth, guess, task), _classes(truth).levels.tolist()
        known = sorted({positive, *classes}) if len(classes) > 1 else []
        return replace(found, positive=positive, edges=edges, classes=known)

    @property
    def definition(self) -> MetricDefinition:
        return METRICS[self.metric]

    @property
    def is_binary(self) -> bool:
        return self.positive is not None

    @property
    def notices(self) -> list[str]:
        matters = self.task == "chances" or self.metric != "accuracy"
        if self.positive in (None, _ONE) or not matters:
            return []
        label = str(self.positive).removesuffix(".0")
        return [f"The positive class of {self.target.name!r} is taken to be {label!r}."]

    def read(self, table: Table, side: int = 0, strict: bool = True) -> tuple[Floats, Floats]:
        """Return the outcomes (rows, parts) and the predictions, with NaN where missing.

        A number that can't be scored is an error if `strict`, and otherwise counts as missing.
        """
        table = table.with_columns([self.target.name, self.prediction.name], fill=True)
        columns: list[Any] = [field.read(table, side) for field in (self.target, self.prediction)]
        if self.task == "numbers":
            truth, guess = (self._finite(column.values, table, strict) for column in columns)
            parts = [truth, truth**2] if self.metric == "r2" else []
            return np.column_stack([self.definition.loss(truth, guess), *parts]), guess
        classes = [_classes(column) for column in columns[: 1 + (self.task != "chances")]]
        if self.is_binary:
            truth, *rest = (own.spread(own.levels == self.positive) for own in classes)
            if self.classes:
                truth += classes[0].spread(
                    np.where(np.isin(classes[0].levels, self.classes), 0, np.nan)
                )
            guess = rest[0] if rest else self._chances(columns[1].values, table, strict)
            return truth[:, None], guess
        both = classes[0].followed_by(classes[1])
        truth, guess = np.split(both.spread(np.arange(len(both.levels), dtype=float)), 2)
        return np.where(np.isnan(truth + guess), np.nan, truth != guess)[:, None], guess

    def losses(self, outcomes: Floats, guess: Floats) -> Floats:
        """Return the loss of each row, which is the expected one if its outcomes are."""
        if not self.is_binary:
            return outcomes[:, 0]
        of_0, of_1 = (self.definition.loss(np.full(len(guess), k), guess) for k in (0.0, 1.0))
        return np.asarray(of_0 + outcomes[:, 0] * (of_1 - of_0))

    def sums(self, outcomes: Floats, guess: Floats, weights: Floats | float = 1.0) -> Floats:
        """Return the weighted sums (ranges of predictions, parts) that the metric is made of."""
        ranges = np.searchsorted(self.edges, guess, "right")
        parts = [np.ones(len(guess)), self.losses(outcomes, guess), *outcomes.T]
        return np.column_stack(
            [np.bincount(ranges, p * weights, len(self.edges) + 1) for p in parts]
        ).astype(float)

    def value(self, sums: Floats) -> float:
        """Return the metric, or NaN if it is undefined, as an AUC is with one class."""
        with np.errstate(divide="ignore", invalid="ignore"):
            found = self.definition.of_sums(sums)
        return found if np.isfinite(found) else np.nan

    def _finite(self, values: Floats, table: Table, strict: bool) -> Floats:
        values = values.astype(float)
        huge = np.abs(values) > _LARGEST
        if strict and huge.any():
            raise InputError(
                f"{table.name} has {values[huge][0]:g} as a target or a prediction, which leaves "
                f"the {self.definition.label} without a value."
            )
        return np.where(huge, np.nan, values)

    def _chances(self, values: Floats, table: Table, strict: bool) -> Floats:
        outside = (values < 0) | (values > 1)
        if strict and outside.any():
            raise InputError(
                f"{self.target.name!r} has two classes, so {self.prediction.name!r} must hold its "
                f"labels or probabilities, but has {values[outside][0]:g} in {table.name}."
            )
        return np.where(outside, np.nan, values.astype(float))


def _field(needing: Sequence[Table], tables: Sequence[Table], name: str) -> Field:
    for table in needing:
        if ColumnParser.of(table, name).missing.all():
            raise InputError(
                f"Column {name!r} of {table.name} has no values, so no metric can be had."
            )
    sides = [ColumnParser.of(table, name) for table in tables]
    kind = kind_of(sides)
    if kind is Types or kind.form not in ("scalar", "label"):
        raise InputError(
            f"A target or a prediction must hold one number or one label in each row, but {name!r} "
            f"holds {'values of several types' if kind is Types else kind.kind + ' values'}."
        )
    return Field.fit(kind, sides)


def _classes(column: Any) -> Categories:
    """Return labels that are spelt alike if they are the same number, or true and 1."""
    own = Numbers(column.values).as_categories() if isinstance(column, Numbers) else column
    return Categories.coded(own.codes, map(numeral, own.levels))


def _task(truth: Any, guess: Any, as_labels: bool, as_numbers: bool, model: Sequence[Any]) -> str:
    numeric = [isinstance(column, Numbers) for column in (truth, guess)]
    count = len(np.unique(truth.identities()[~truth.missing]))
    if all(numeric) and (as_numbers or (count > 2 and not as_labels)):
        return "numbers"
    classes = set(_classes(truth).levels)
    if numeric[1] and count <= 2:
        distinct = np.unique(guess.values[~guess.missing])
        labels = {*classes, _ZERO, _ONE}
        if len(distinct) > 2 or not set(_classes(Numbers(distinct)).levels) <= labels:
            return "chances"
        if not numeric[0] and not classes & {_ZERO, _ONE}:
            return "chances"
    guessed = _classes(guess)
    if numeric[1] and len(guessed.levels) > count > 2 and count <= FEW_VALUES:
        raise InputError(
            f"{model[1]!r} doesn't fit {model[0]!r}: probabilities need a target of two classes, "
            f"and it has {listed(sorted(classes))}."
        )
    known = np.append([level in classes for level in guessed.levels], False)[guessed.codes]
    if known.sum() >= np.sum(~guessed.missing) / 2 and not (numeric[0] and count > 25 * FEW_VALUES):
        return "two classes" if len(classes | set(guessed.levels)) <= 2 else "labels"
    raise InputError(
        f"{model[1]!r} doesn't fit {model[0]!r} as a prediction of its classes: it holds "
        f"{listed(guessed.levels.tolist(), 3)}, and the target holds {listed(sorted(classes), 3)}."
    )


def _positive(truth: Any, guess: Any, task: str) -> str:
    """Return the greater number, or the word that the predictions favour, or the rarer word."""
    classes = _classes(truth)
    if isinstance(truth, Numbers):
        greatest = float(np.nanmax(truth.values))
        return numeral(Numbers.label(greatest or float(np.nanmin(truth.values) == 0)))
    if task != "chances":
        return str(classes.levels[classes.counts.argmin()])
    known = ~(classes.missing | guess.missing)
    totals = np.bincount(classes.codes[known], guess.values[known], len(classes.levels))
    return str(classes.levels[(totals / classes.counts.clip(1)).argmax()])
