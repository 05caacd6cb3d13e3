"""A saved model's predictions for the parts of a table, as the columns that `predict` writes."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from gramless.columns.notation import MarksOfParts
from gramless.columns.parser import ColumnParser
from gramless.common.errors import InputError
from gramless.common.types import Ints
from gramless.common.wording import listed
from gramless.engine.schedule import serial_blas
from gramless.kernels._rows import Rows
from gramless.models import storage
from gramless.models.bags.bag_inputs import Grouped
from gramless.models.inputs import table_rows
from gramless.models.processes.classification import ProcessClassification
from gramless.models.processes.regression import ProcessRegression
from gramless.sources.table import Table

UNSEEN = "unseen_inputs"


class Predictor:
    """It counts the rows that lie outside what the model has seen, over all the parts."""

    def __init__(self, model: Any, level: float, bag: str | None) -> None:
        self._model, self._level, self.bag, self._marks = model, level, bag, MarksOfParts()
        self._outside, self._blamed = 0, Counter[str]()
        self.columns = ["prediction", "lower", "upper", "std"]
        if isinstance(model, ProcessClassification):
            self.columns[1:] = [f"probability_{label}" for label in model.classes_]
        self.columns += [UNSEEN] * (bag is None)

    @classmethod
    def load(cls, path: Path, level: float) -> Predictor:
        stored = storage.load(path)
        if isinstance(stored, storage.Model):
            if stored.design is None or stored.scale.ndim or stored.of_bags != bool(stored.bag):
                raise InputError(
                    f"{path} was fitted on arrays, bags or several targets. Use it in Python."
                )
            if stored.bag is None:
                return cls(ProcessRegression._from_stored(stored), level, None)
            from gramless.models.bags.estimators import DistributionRegressor

            return cls(DistributionRegressor._from_stored(stored), level, stored.bag)
        if stored.estimator != ProcessClassification._STORED_AS or stored.design is None:
            of = " of arrays" * (stored.estimator == ProcessClassification._STORED_AS)
            raise InputError(f"{path} holds a {stored.estimator}{of}. Use it in Python.")
        return cls(ProcessClassification._from_stored(stored), level, None)

    def units(self, rows: Table) -> tuple[Table | Grouped, Table, dict[str, list[Any]]]:
        """Return the rows or bags to predict, the first row of each, and any column of bags."""
        numbers = [field for field in self._model._design.fields if field.kind == "number"]
        spelt = rows.spelt_as([field.name for field in numbers])
        for field in (field for field in numbers if field.name in spelt.columns):
            self._marks.check(ColumnParser.of(spelt, field.name), field.styles[0])
        if self.bag is None:
            return rows, rows, {}
        bags = Grouped.by(rows.with_columns([self.bag]), self.bag)
        name = "bag" if self.bag in self.columns else self.bag
        return bags, bags.table.take(bags.edges[:-1]), {name: bags.labels}

    @serial_blas()
    def predict(self, inputs: Table | Grouped) -> dict[str, Any]:
        rows = self._rows(inputs)
        if isinstance(self._model, ProcessClassification):
            chances = self._model._probabilities(rows)
            results = [self._model.classes_[chances.argmax(axis=1)], *chances.T]
        else:
            found = self._model._forecasts(rows)
            results = [found.mean, *found.interval(self._level), found.std]
        results += [self._unseen(inputs)] if isinstance(inputs, Table) else []
        return dict(zip(self.columns, results, strict=True))

    def notices(self) -> list[str]:
        notice = (
            f"{self._outside:,} row(s) lie outside what the model has seen, in "
            f"{listed([name for name, _ in self._blamed.most_common()])}. Don't rely on their "
            f"predictions. The column {UNSEEN} marks them."
        )
        return [notice] * bool(self._outside)

    def _rows(self, inputs: Table | Grouped) -> Rows:
        """Encode the inputs. Those that lie outside the fitted ones get a column, not a warning."""
        if isinstance(inputs, Table):
            return table_rows(inputs, self._model._design)
        rows: Rows = self._model._more_rows(inputs)
        return rows

    def _unseen(self, table: Table) -> Ints:
        """Return how many of each row's inputs are unlike any that the model has seen."""
        flags = self._model._design.unseen(table, self._model._reach())
        counts: Ints = np.sum(list(flags.values()), axis=0)
        self._blamed += Counter({name: int(own.sum()) for name, own in flags.items()})
        self._outside += int(np.count_nonzero(counts))
        return counts
