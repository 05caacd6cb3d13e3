"""What all the tests on one set of rows share: the units of sampling, and what is given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import factorial
from typing import Any, TypeAlias

import numpy as np

from gramless._errors import InputError
from gramless.inference import serial
from gramless.inference.dependence import replicates, spectrum, units, variables
from gramless.inference.dependence.conditional import Conditioning, Residual
from gramless.inference.dependence.regression import MAX_COLUMNS
from gramless.inference.dependence.spectrum import Spectrum
from gramless.tables import pooling
from gramless.tables.columns import Column, Table, Vectors, listed
from gramless.tables.encoding import Encoded
from gramless.tables.frames import as_column
from gramless.tables.kinds import Reading

Prepared: TypeAlias = Spectrum | Residual

FEWEST_ROWS = 4
FEWEST_ROWS_IF_GIVEN = 20


class Setting:
    def __init__(
        self,
        tested: Mapping[str, Sequence[Column]],
        given: Mapping[str, Column],
        groups: Reading | None,
        ordered: bool,
        rng: np.random.Generator,
        backend: str,
    ) -> None:
        """`tested` has the columns of each variable, which show how rows follow each other."""
        if ordered and groups is not None:
            raise InputError(
                "Use --groups or --ordered, not both. A group's rows may be in any order."
            )
        self.notices: list[str] = []
        self.backend = backend
        self.rows = len(next(iter(tested.values()))[0])
        self.units = self._units(tested, groups, ordered, rng)
        (own,) = rng.spawn(1)  # A constant that is given then changes no p-value.
        given = _with_coordinates(given)
        columns = [variables.encode(name, given[name], own) for name in sorted(given)]
        columns = [column for column in columns if column.encoder.varies]
        if columns and self.rows < FEWEST_ROWS_IF_GIVEN:
            raise InputError(
                f"A conditional test needs at least {FEWEST_ROWS_IF_GIVEN} rows, but there are "
                f"{self.rows}."
            )
        self.given = Conditioning(columns, own, backend) if columns else None
        if self.given is not None:
            self.notices.append("The level of a conditional test is approximate.")
            if texts := [column.name for column in columns if column.column.kind == "text"]:
                self.notices.append(
                    f"Only the leading components of the text in {listed(texts)} are given. "
                    "Whatever else it accounts for shows as a dependence."
                )
        elif self.units.grid.size < 0.9 * self.rows:
            self.notices.append(
                f"The test uses {self.units.grid.size:,} of the {self.rows:,} rows, so that the "
                "groups that change places are alike in size."
            )

    def prepare(self, columns: Sequence[Encoded], rng: np.random.Generator) -> Prepared:
        if self.given is None:
            return spectrum.of_table(columns, rng, self.backend)
        return self.given.remove_from(columns, rng)

    def replicates(self, x: Prepared, y: Prepared, budget: int) -> replicates.Replicates:
        """With at most `budget` pairs of features, which sets the cost of each replicate."""
        if self.given and isinstance(x, Residual) and isinstance(y, Residual):
            return self.given.replicates(x, y, self.units)
        return replicates.Permuted(*replicates.within(of(x), of(y), budget), self.units)

    def note_fits(self, prepared: Mapping[str, Prepared]) -> None:
        fits = {name: fit for name, fit in prepared.items() if isinstance(fit, Residual)}
        if len(fixed := [name for name, fit in fits.items() if fit.unexplained < 1e-3]) > 1:
            self.notices.append(
                f"What is given all but fixes {listed(fixed, 4)}. A dependence between those may "
                "be only the error of the regression."
            )

    def too_few(self, level: float) -> list[str]:
        """A notice, if there are so few ways to resample that no p-value can be this small."""
        ways = (
            2 ** min(self.units.count - 1, 40)
            if self.given
            else factorial(self.units.grid.shape[1])
        )
        if ways * level >= 1:
            return []
        return [f"There are too few rows or groups for any p-value to reach {level:.2g}."]

    def _units(
        self,
        tested: Mapping[str, Sequence[Column]],
        groups: Reading | None,
        ordered: bool,
        rng: np.random.Generator,
    ) -> units.Units:
        if groups is not None:
            return units.of_groups(pooling.group_labels([groups]).codes, rng)
        if not ordered:
            # One variable may follow itself as it likes, if the others' rows are independent.
            following = [name for name, cs in tested.items() if any(map(serial.follows, cs))]
            self.notices += serial.notices(following if len(following) > 1 else [])
            return units.of_rows(self.rows, rng)
        memories = {name: max(map(serial.memory, columns)) for name, columns in tested.items()}
        slowest = sorted(memories, key=memories.__getitem__)[-2:]
        memory = memories[slowest[0]]
        found = units.of_stretches(self.rows, memory, rng)
        self.notices.append(f"Stretches of {len(found.grid):,} consecutive rows are kept whole.")
        if len(found.grid) < serial.MEMORIES_A_STRETCH * memory / 2 and memory > 3:
            self.notices.append(
                f"{listed(slowest)} wander too slowly for stretches that short, so the p-value "
                "may be too small."
            )
        return found


def _with_coordinates(given: Mapping[str, Column]) -> dict[str, Column]:
    """A vector's leading components would leave the rest of it to raise false alarms."""
    columns: dict[str, Column] = {}
    for name, column in given.items():
        columns |= column.coordinates(f"{name} ") if isinstance(column, Vectors) else {name: column}
    if len(columns) > MAX_COLUMNS:
        raise InputError(
            f"{len(columns):,} columns or coordinates are given, and the limit is {MAX_COLUMNS}."
        )
    return columns


def of(prepared: Prepared) -> Spectrum:
    return prepared.spectrum if isinstance(prepared, Residual) else prepared


def group_column(groups: Any, rows: int) -> Reading | None:
    """From an array with a label for each row, if there is one."""
    if groups is None:
        return None
    column = as_column(groups, "groups")
    if len(column) != rows:
        raise InputError(f"There are {rows:,} rows, but groups has {len(column):,} labels.")
    return Reading("groups", Table("the test", {"groups": column}))
