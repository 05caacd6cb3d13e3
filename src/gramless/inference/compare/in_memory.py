"""The test on tables in memory, and what any test hands on to the explanation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramless._types import Ints
from gramless.columns.base import Encoded
from gramless.engine.schedule import in_parallel
from gramless.features.bins import Bins
from gramless.features.panels import Panel, related_runs
from gramless.inference.compare.families import whole_rows
from gramless.inference.compare.families.base import Context
from gramless.inference.compare.families.battery import Battery, Findings
from gramless.inference.compare.pooling import Pooled
from gramless.resampling import two_samples
from gramless.resampling.contrast import Contrast
from gramless.resampling.permutation import Labellings


class ComparisonRun(NamedTuple):
    """All that a test, streamed or in memory, hands on to the explanation."""

    pooled: Pooled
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


def test(
    pooled: Pooled, ordered: bool, exact: bool, count: int, rng: np.random.Generator, backend: str
) -> ComparisonRun:
    """Test tables that are in memory, with `count` permutations."""
    design, units, notices = two_samples.plan(
        pooled.columns, pooled.sizes, pooled.groups, ordered, count, rng
    )
    order, bins = design.order, Bins(design.edges)
    exact = exact or len(order) <= whole_rows.MOST_EXACT_ROWS
    columns, panels = fitted(pooled, order)
    battery = Battery(
        Context(columns, panels, len(order), whole=True, exact=exact, backend=backend)
    )
    findings = battery.examine(lambda probe: probe.tally(columns, bins), Contrast(design))
    if len(order) < len(units):  # The explanation also takes in any rows that the test left out.
        order = np.r_[order, np.setdiff1d(np.arange(len(units)), order)]
        columns = [
            Encoded.of(c.name, pooled.columns[c.name].take(order), c.encoder) for c in columns
        ]
    return ComparisonRun(pooled, design, order, units, columns, panels, findings, exact, notices)


def fitted(
    pooled: Pooled, order: Ints, constant_too: bool = False
) -> tuple[list[Encoded], list[Panel]]:
    """Encode the pooled columns, and group related ones into panels.

    Columns are sorted by name, so that their order in the table changes nothing.
    """
    encoded = in_parallel(
        lambda name: pooled.columns[name].take(order).encoded(name), sorted(pooled.columns)
    )
    columns = [column for column in encoded if constant_too or column.encoder.varies]
    return columns, list(in_parallel(lambda run: Panel(columns, run), related_runs(columns)))
