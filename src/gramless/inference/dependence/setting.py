"""What all the tests on one set of rows share: the units of sampling, and what is given."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import factorial
from typing import Any, TypeAlias

import numpy as np

from gramless.columns.base import Column, Encoded
from gramless.columns.number import Numbers
from gramless.common.errors import InputError
from gramless.common.types import Ints
from gramless.common.wording import listed
from gramless.inference.dependence import replicates, spectrum, variables
from gramless.inference.dependence.conditional import Conditioning, Residual
from gramless.inference.dependence.regression import MAX_COLUMNS
from gramless.inference.dependence.spectrum import Spectrum
from gramless.resampling import grid, serial, sorting, units, wandering
from gramless.sources.table import Table

Prepared: TypeAlias = Spectrum | Residual

FEWEST_ROWS = 4
FEWEST_ROWS_IF_GIVEN = 20
"""The fewest rows for a test, and for a conditional one. Four rows have 24 orders, the fewest that
allow a p-value below 0.05. Twenty is a round figure, to leave a regression some rows.
"""
_FEWEST_COARSE_BINS = 10
"""Ten bins keep 90% of the information, and take a third of the time that thirty do."""


class Setting:
    """The sampling units and the given columns, which all tests on the same rows share."""

    def __init__(
        self,
        tested: Mapping[str, Sequence[Column]],
        given: Mapping[str, Column],
        groups: Ints | None,
        ordered: bool,
        rng: np.random.Generator,
        backend: str,
    ) -> None:
        """`tested` has the columns of each variable, which show how rows follow each other."""
        self.notices: list[str] = []
        self.backend, self._ordered, self._rng = backend, ordered, rng
        self.rows = len(next(iter(tested.values()))[0])
        self.wandering = _wandering(tested) if ordered and not given else []
        """The variables that are to be tested against each other by their steps."""
        if ordered:
            self.units = self._stretches(tested, say=not given)
        else:
            self.units = grid.of_groups(np.arange(self.rows) if groups is None else groups, rng)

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
            if texts := [column.name for column in columns if column.column.form == "document"]:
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
        """Turn a variable's columns into features, less whatever the given columns explain."""
        if self.given is None:
            return spectrum.of_table(columns, rng, self.backend)
        return self.given.remove_from(columns, rng)

    def replicates(
        self, x: Prepared, y: Prepared, budget: int, within: grid.SamplingUnits
    ) -> replicates.Replicates:
        """Return a way to resample x and y. Permutations keep at most `budget` feature pairs."""
        if self.given and isinstance(x, Residual) and isinstance(y, Residual):
            return self.given.replicates(x, y, within)
        return replicates.BinPermutations(*replicates.within_budget(of(x), of(y), budget), within)

    def coarse_units(self) -> grid.SamplingUnits | None:
        """Return the units with their bins merged into fewer, if that makes a test cheaper."""
        merged = self.units.grid.shape[1] // _FEWEST_COARSE_BINS
        if self.given or merged < 2:
            return None
        bins = self.units.grid.shape[1] // merged
        each = self.units.grid.T[: bins * merged].reshape(bins, -1)
        return replace(self.units, grid=np.ascontiguousarray(each.T))

    def note_fits(self, prepared: Mapping[str, Prepared]) -> None:
        """Take in the residuals: how they follow each other, and whether any are left to test."""
        fits = {name: fit for name, fit in prepared.items() if isinstance(fit, Residual)}
        if fits and self._ordered:
            left = {name: [Numbers(fit.spectrum.dense()[:, 0])] for name, fit in fits.items()}
            if slow := _wandering(left):
                raise InputError(
                    f"What is given leaves {listed(slow, 4)} wandering so slowly that no test can "
                    f"tell a dependence from chance. {units.HISTORY} If the rows are independent, "
                    "and only seem to be in order, say so with `ordered=False`."
                )
            self.units = self._stretches(left, say=True)
        if len(fixed := [name for name, fit in fits.items() if fit.unexplained < 1e-3]) > 1:
            self.notices.append(
                f"What is given all but fixes {listed(fixed, 4)}. A dependence between those may "
                "be only the error of the regression."
            )

    def too_few(self, level: float) -> list[str]:
        """Return a notice if there are too few ways to resample for a p-value of `level`."""
        ways = (
            2 ** min(self.units.count - 1, 40)
            if self.given
            else factorial(self.units.grid.shape[1])
        )
        if ways * level >= 1:
            return []
        return [f"There are too few rows or groups for any p-value to reach {level:.2g}."]

    def _stretches(self, tested: Mapping[str, Sequence[Column]], say: bool) -> grid.SamplingUnits:
        """One variable may follow itself as it likes, so the second longest memory counts."""
        memories = [self.rows * 1.0] * bool(self.wandering)
        for name, columns in tested.items():
            own = map(steps_if_wandering, columns) if name in self.wandering else columns
            memories.append(max(serial.memory([column]) for column in own))
        found = grid.of_stretches(self.rows, sorted(memories)[-2], self._rng)
        self.notices += [units.stretch_notice(len(found.grid))] * say
        if self.wandering:
            self.notices.append(
                f"The values of {listed(self.wandering)} wander, which makes any two of them look "
                "related. So they are tested against each other by their steps from row to row."
            )
        return found


def is_ordered(table: Table, tested: Mapping[str, Sequence[Column]], notices: list[str]) -> bool:
    """Return whether two or more variables follow their neighbours, and add a notice if so."""
    owners = [name for name, columns in tested.items() for _ in columns]
    flat = (column for columns in tested.values() for column in columns)
    found = sorting.following_in_one(table, {str(k): column for k, column in enumerate(flat)})
    following = list(dict.fromkeys(owners[int(place)] for place in found))
    notices += [units.order_notice(following)] * (len(following) > 1)
    return len(following) > 1


def steps_if_wandering(column: Column) -> Column:
    return wandering.steps(column) if _wanders(column) else column


def _wanders(column: Column) -> bool:
    """A column that only rises, or only falls, stands for time, on which all drift depends."""
    values = column.identities()
    is_time = not (np.any(values[1:] > values[:-1]) and np.any(values[1:] < values[:-1]))
    return not is_time and wandering.wanders([column])


def _wandering(tested: Mapping[str, Sequence[Column]]) -> list[str]:
    found = [name for name, columns in tested.items() if any(map(_wanders, columns))]
    return found if len(found) > 1 else []


def _with_coordinates(given: Mapping[str, Column]) -> dict[str, Column]:
    """Split each given column of vectors into its coordinates.

    Conditioning only on its leading components would leave the rest to raise false alarms.
    """
    columns: dict[str, Column] = {}
    for name, column in given.items():
        columns |= variables.coordinates(column, f"{name} ") or {name: column}
    if len(columns) > MAX_COLUMNS:
        raise InputError(
            f"{len(columns):,} columns or coordinates are given, and the limit is {MAX_COLUMNS}."
        )
    return columns


def of(prepared: Prepared) -> Spectrum:
    """Return the spectrum of a prepared variable, whether or not it is a residual."""
    return prepared.spectrum if isinstance(prepared, Residual) else prepared


def group_codes(groups: Any, rows: int) -> Ints | None:
    """Number the groups in an array with a label for each row, if there is one."""
    if groups is None:
        return None
    return units.group_codes(units.GROUPS, units.with_groups(Table("The test", {}), groups, rows))
