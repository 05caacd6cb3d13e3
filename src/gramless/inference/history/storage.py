"""The file of a history, and the upgrades that open those of earlier releases."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gramless.columns.base import Style
from gramless.columns.calendar import Calendar
from gramless.columns.schema import Field, Roles, Schema
from gramless.common.archive import Archive
from gramless.explain.fault import Finding
from gramless.explain.impact.scorer import ModelScorer
from gramless.features import profile as profiles
from gramless.features.profile import Profile
from gramless.features.sketches import DistinctSample, Histogram
from gramless.inference.history import freshness
from gramless.inference.history.conditions.conditions import Conditions
from gramless.inference.history.conditions.mix import Margin
from gramless.inference.history.conditions.performance import Expectation
from gramless.inference.history.conditions.value_bins import ValueBins
from gramless.inference.history.incident import Incident
from gramless.inference.history.result import Outcome
from gramless.inference.history.shelf import Entry, Heading, Shelf
from gramless.inference.history.state import Acceptance, Arrival, Checkpoint, Schedule, State
from gramless.inference.history.summaries.estimated import Bias
from gramless.inference.history.summaries.moments import Basis, Moments
from gramless.inference.history.summaries.panels import Panels
from gramless.inference.history.summaries.pieces import Extras, WordCounts
from gramless.inference.history.summaries.relations import Relations
from gramless.inference.history.summaries.summary import Details, Summary
from gramless.inference.history.summaries.tally import Span, Totals
from gramless.linalg.linear_model import LinearModel

FORMAT, VERSION = "gramless history", 4
"""The version covers the fields of the tagged classes, and how values and rows are hashed.
Version 1 lacks only the fields for `given` and for a model, so their defaults open it. Up to
version 2, a state named every common value, and had neither a schema nor whole profiles. Up to
version 3, its entries were a plain list, each of which held its source, and it knew
nothing of arrivals or incidents."""
_PEAKS = "commonest", "spike", "middle spike"
_TRAITS = {
    "decimals": "decimals", "fractions": "fractions", "mean length": "mean length",
    "capitals": "upper case",
}  # fmt: skip
"""The measures of version 2 that became traits of a profile, with their new names."""


def _summary_of_version_2(
    totals: Totals, sampled: int, details: Mapping[str, Mapping[str, Any]], **others: Any
) -> Summary:
    """Move what the details held of each column's values into its profile."""
    columns = {name: replace(old, rows=totals.rows) for name, old in totals.columns.items()}
    kept = {}
    for name, old in details.items():
        measures, size = (
            old["measures"],
            max(round(sampled * columns[name].present / totals.rows), 1),
        )
        traits, lengths = dict[str, float](), None
        if "capitals" in measures and old["common"]:  # The common labels stand for all.
            labels, shares = list(old["common"]), np.array(list(old["common"].values()))
            sizes = np.array(list(map(len, labels)))
            traits, lengths = profiles.traits_of_labels(
                labels, sizes, np.ceil(size * shares).astype(int)
            )
        traits |= {
            new: measures[measure] for measure, new in _TRAITS.items() if measure in measures
        }
        columns[name] = replace(
            columns[name], sampled=size, common=old["common"], traits=traits, lengths=lengths
        )
        role = "" if old["role"] == "code" else old["role"]
        peaks = {measure: measures[measure] for measure in _PEAKS if measure in measures}
        kept[name] = Details(role, old["hashes"], peaks, old["spikes"], old["words"])
    return Summary(totals=replace(totals, columns=columns), sampled=sampled, details=kept, **others)


def _entry_of_version_3(source: list[str], **others: Any) -> tuple[Entry, list[str]]:
    return Entry(**others), source


def _state_of_version_3(
    entries: list[tuple[Entry, list[str]]], finished: int | None = None, **others: Any
) -> State:
    """Shelve the entries, and work out the schedule and the incidents, which weren't stored."""
    shelf = Shelf().with_entries(entry for entry, _ in entries)
    state = State(entries=shelf.with_sources({e.period: source for e, source in entries}), **others)
    state = replace(state, schedule=freshness.of_an_earlier_release(state, finished))
    return Outcome(state).state


def _state_of_version_2(styles: Mapping[str, Style], **others: Any) -> State:
    """Make the schema that reads each column as the stored periods were read."""
    state, kinds = _state_of_version_3(**others), dict[str, str]()
    for entry in state.entries.values():
        for name, profile in entry.summary.totals.columns.items():
            if name == profile.column and profile.numbers.total:
                kinds[name] = profile.kind
            elif name == profile.column and profile.present and profile.kind == "category":
                kinds.setdefault(name, "category")
    kinds |= {name: "time" for name in state.calendar.columns if name in styles}
    fields = [Field(name, kind, [styles.get(name, {})]) for name, kind in kinds.items()]
    paths = {name: style for name, style in styles.items() if name not in kinds}
    return replace(state, schema=Schema(list(kinds), fields), path_styles=paths)


_VERSION_3: dict[str, Any] = {"Entry": _entry_of_version_3, "State": _state_of_version_3}
_VERSION_2: dict[str, Any] = {
    **_VERSION_3,
    "Details": dict,
    "Summary": _summary_of_version_2,
    "State": _state_of_version_2,
}
_FORMAT = Archive(
    FORMAT,
    VERSION,
    "the state of a history",
    {
        "State": State, "Calendar": Calendar, "Roles": Roles, "Entry": Entry, "Summary": Summary,
        "Totals": Totals, "Span": Span, "Column": Profile, "Details": Details,
        "Relations": Relations, "Distinct": DistinctSample, "Histogram": Histogram,
        "Panels": Panels, "Extras": Extras, "Moments": Moments, "Basis": Basis, "Bias": Bias,
        "Words": WordCounts,
        "Conditions": Conditions, "Margin": Margin, "Bins": ValueBins, "Expectation": Expectation,
        "Scorer": ModelScorer, "Field": Field, "Schema": Schema, "Linear": LinearModel,
        "Shelf": Shelf, "Heading": Heading, "Schedule": Schedule, "Arrival": Arrival,
        "Acceptance": Acceptance, "Checkpoint": Checkpoint, "Incident": Incident,
        "Finding": Finding,
    },
    {1: _VERSION_2, 2: _VERSION_2, 3: _VERSION_3},
    packed=True,
)  # fmt: skip


def save(state: State, path: Path) -> None:
    _FORMAT.save(state, path)


def load(path: Path) -> State:
    state: State = _FORMAT.load(path, _check)
    return state


def _check(state: State) -> None:
    if not (state.entries and state.entries.is_whole):
        raise ValueError
