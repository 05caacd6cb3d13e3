"""The test on tables in memory, and what any test hands on to the explanation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Ints
from gramless.features.bins import Bins
from gramless.features.panels import Panel
from gramless.inference.compare import screen, series
from gramless.inference.compare.conditional import given
from gramless.inference.compare.conditional.given import Given
from gramless.inference.compare.families import whole_rows
from gramless.inference.compare.families.base import Context
from gramless.inference.compare.families.battery import Battery, Findings
from gramless.inference.compare.pooling import Pooled, fitted
from gramless.inference.compare.settings import Settings
from gramless.inference.compare.whole_table import WholeTable
from gramless.resampling import two_samples
from gramless.resampling.permutation import Labellings, Layout
from gramless.resampling.two_samples import Sampling


class ComparisonRun(NamedTuple):
    """All that a test, streamed or in memory, hands on to the explanation."""

    pooled: Pooled
    settings: Settings
    values: Pooled
    """The same rows, with the values of any column that `pooled` has the steps of."""
    design: Labellings
    order: Ints
    """The numbers of the pooled rows, in the order in which `columns` holds them."""
    units: Ints
    """For each pooled row, the independent unit that it belongs to."""
    columns: Sequence[Encoded]
    panels: Sequence[Panel]
    findings: Findings
    exact: bool
    notices: list[str]
    given: Given | None = None
    streamed: bool = False
    """Whether the test added up more rows than `pooled` holds."""


def test(
    pooled: Pooled, settings: Settings, rng: np.random.Generator, whole: WholeTable | None
) -> ComparisonRun:
    """Test tables that are in memory. They may be one group of a `whole` table, and its rest."""
    account, values = None, pooled
    pooled, of_steps = series.steadied(values, settings)
    shown: Ints = np.arange(len(pooled.second))
    if settings.given:
        (design, units, notices), shown, account = given.plan(pooled, settings, rng)
    else:
        design, units, notices = plan(pooled, settings, rng)
    shared = whole and whole.examine(pooled, design, settings)
    columns, panels, findings, exact = shared or examine(pooled, design, settings)
    if quick := series.of_quick_columns(pooled, settings, design, rng):
        pooled = replace(pooled, moved={**quick, **pooled.moved})
    # The explanation takes in any rows that the test left out, but only rows of one mix.
    order = design.order
    if settings.given or len(order) < len(shown):
        order = np.r_[order[np.isin(order, shown)], np.setdiff1d(shown, order)]
        columns = pooled.encoded_as(columns, order)
    found = design, order, units, columns, panels, findings, exact, [*notices, *of_steps]
    return ComparisonRun(pooled, settings, values, *found, account)


def plan(pooled: Pooled, settings: Settings, rng: np.random.Generator) -> Sampling:
    if settings.coarse and not settings.dependent:
        return screen.plan(pooled.sizes, rng)
    memories = list(pooled.memories.values()) if settings.ordered else None
    return two_samples.plan(pooled.sizes, pooled.groups, memories, settings.permutations, rng)


def examine(
    pooled: Pooled, design: Layout, settings: Settings
) -> tuple[list[Encoded], list[Panel], Findings, bool]:
    """Return the laid-out columns, their panels, the findings, and whether kernels were exact."""
    rows, bins = len(design.order), Bins(design.edges)
    exact = rows <= whole_rows.MOST_EXACT_ROWS if settings.exact is None else settings.exact
    columns, panels = fitted(pooled, design.order)
    known = {k for k, column in enumerate(columns) if pooled.owners[column.name] in settings.given}
    battery = Battery(Context(columns, panels, rows, True, exact, settings.backend), known)
    findings = battery.examine(lambda probe: probe.tally(columns, bins), design)
    return columns, panels, findings, exact
