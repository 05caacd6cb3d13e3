"""The ways in which a table can change, and the scale on which each is followed."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

Scale: TypeAlias = Literal["share", "count", "ratio", "value", "correlation", "plain"]

RATIO_FLOOR = 0.003
"""It is added before a logarithm, so that an exact relation doesn't start from minus infinity."""


FAULTS = {"repeats", "missing", "missing alone", "type"}
"""A *family* is the measures of one column that tend to move together. A rise in these shows
that the table is broken."""
WEIGHTS = {
    "repeats": 3,
    "crowd": 2,
    **dict.fromkeys(["missing", "missing alone", "type", "gone", "middle"], 1.4),
    **dict.fromkeys(["extremes", "unseen", "line"], 0.5),
    "unscored": 0,
}
"""A family's weight is above 1 if chance rarely upsets it, and below 1 if one odd row can. Those
that aren't listed have 1. They were chosen on seeds 0 and 1 of benchmarks/history.py."""
VALUES = {"centre", "quantiles", "extremes"}
"""These families say how large the numbers are, and count for more the more novel a period is."""
RELATIONS = {"segments", "pairs", "correlations", "line", "curve", "loosened"}
"""A change in another column can move these families just as well."""


class Measure(NamedTuple):
    family: str
    scale: Scale
    rises: bool = False
    """Whether faults raise it, so that a fall counts for less."""
    of_values: bool = True
    """Whether it rests on what the values are, which says nothing in a key or a calendar column."""
    pool: str | None = None
    """The family in which it is also added up with its like, to show what is small in each."""
    creeps: bool = False
    """Whether a slow rise is a fault. The values themselves may well follow a season."""


MEASURES = {
    "rows": Measure("rows", "count"),
    "unknown": Measure("unscored", "plain"),
    "absent": Measure("unscored", "share", creeps=True),
    "repeated rows": Measure("repeats", "share", True, creeps=True),
    "undated": Measure("missing", "share", True),
    "crowd": Measure("crowd", "share", True),
    "metric": Measure("metric", "value", True, creeps=True),
    "missing": Measure("missing", "share", True, of_values=False, creeps=True),
    "missing in segment": Measure("missing", "share", True, of_values=False),
    "missing alone": Measure("missing alone", "share", True, of_values=False),
    "labels": Measure("type", "share", of_values=False, creeps=True),
    "repeated": Measure("repeats", "share", True, of_values=False, creeps=True),
    "distinct": Measure("distinct", "count"),
    "commonest": Measure("spike", "share", True),
    "spike": Measure("spike", "share", True),
    "middle spike": Measure("middle", "share", True),
    "decimals": Measure("digits", "plain"),
    "fractions": Measure("digits", "share"),
    "more decimals": Measure("digits", "share"),
    "share": Measure("shares", "share", pool="gone"),
    "rare share": Measure("unscored", "share"),
    "unseen": Measure("unseen", "share", True),
    "centre": Measure("centre", "value"),
    "mean": Measure("unscored", "value"),
    "deviation": Measure("unscored", "value"),
    "quantile": Measure("quantiles", "value"),
    "spread": Measure("quantiles", "ratio"),
    "extreme": Measure("extremes", "value"),
    "mean length": Measure("spelling", "ratio"),
    "upper case": Measure("spelling", "share"),
    "spelling": Measure("type", "share", True),
    "rare spelling": Measure("unscored", "share"),
    "word": Measure("words", "share", pool="all at once"),
    "rare word": Measure("unscored", "share"),
    "component": Measure("components", "value", pool="all at once"),
    "vector spread": Measure("centre", "ratio"),
    "gap": Measure("pairs", "ratio", pool="loosened"),
    "correlation": Measure("correlations", "correlation", pool="loosened"),
    "off the line": Measure("line", "ratio", True),
    "off the curve": Measure("curve", "ratio", True, pool="loosened"),
    "far off the curve": Measure("curve", "ratio", True),
    "score in segment": Measure("segments", "plain", pool="loosened"),
    "median in segment": Measure("unscored", "value"),
}
OF_QUANTITIES = (
    "spike", "middle spike", "correlation", "off the line", "off the curve",
    "far off the curve", "score in segment", "median in segment", "centre", "quantile", "spread",
    "extreme", "mean", "deviation",
)  # fmt: skip
"""The measures that rest on the order of numbers, which says nothing in an identifier."""


class Statistic(NamedTuple):
    """One number that is followed from period to period."""

    measure: str
    column: str = ""
    """The name of a column or of an aspect of one, or nothing for the whole table."""
    other: str = ""
    """The column that it is paired with, or that picks out the segment."""
    level: str = ""
    """The value, the word, the segment or the level of the quantile."""


def forecast_scale(values: Any, scale: Scale, unit: Any) -> Any:
    """Move values to a scale on which their noise depends little on their level."""
    if scale == "share":
        return np.arcsin(np.sqrt(np.clip(values, 0, 1)))
    if scale == "count":
        return np.log1p(values)
    if scale == "ratio":
        return np.log(values / unit + RATIO_FLOOR)
    if scale == "correlation":
        return np.arctanh(0.999 * np.clip(values, -1, 1))
    return np.arcsinh(values / unit) if scale == "value" else values


def own_units(values: Any, scale: Scale, unit: Any) -> Any:
    """Undo `forecast_scale`."""
    values = np.clip(values, -200, 200)
    if scale == "share":
        return np.sin(np.clip(values, 0, np.pi / 2)) ** 2
    if scale == "count":
        return np.maximum(np.expm1(values), 0)
    if scale == "ratio":
        return np.maximum(np.exp(values) - RATIO_FLOOR, 0) * unit
    if scale == "correlation":
        return np.clip(np.tanh(values) / 0.999, -1, 1)
    return np.sinh(values) * unit if scale == "value" else values
