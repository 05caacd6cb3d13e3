"""The ways in which a table can change, and the scale on which each is followed."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

Scale: TypeAlias = Literal["share", "count", "ratio", "value", "correlation", "plain"]

RATIO_FLOOR = 0.003
"""It is added before a logarithm, so that an exact relation doesn't start from minus infinity."""


class Family(NamedTuple):
    """Measures of one column that tend to move together, and so are calibrated together."""

    weight: float
    """It is above 1 for what is rarely upset by chance, and below 1 for what one odd row can move.
    The weights are rounded from a search on seeds 0 and 1 of benchmarks/history.py."""
    is_relation: bool = False
    """Whether a change in another column can move it just as well."""


FAMILIES = {
    "rows": Family(1.25),
    "repeats": Family(2),
    "type": Family(1.5),
    "missing": Family(1.5),
    "missing alone": Family(1.5),
    "digits": Family(1.15),
    "distinct": Family(1.15),
    "middle": Family(1.3),
    "spike": Family(1),
    "shares": Family(1.25),
    "gone": Family(1.35),
    "unseen": Family(0.7),
    "centre": Family(1),
    "quantiles": Family(0.65),
    "extremes": Family(0.7),
    "spelling": Family(1),
    "words": Family(1),
    "components": Family(1),
    "all at once": Family(1),
    "metric": Family(1.25),
    "crowd": Family(1.5),
    "segments": Family(1, True),
    "pairs": Family(1.25, True),
    "correlations": Family(1, True),
    "offsets": Family(0.8, True),
    "line": Family(0.9, True),
    "curve": Family(1.15, True),
    "loosened": Family(1, True),
    "unscored": Family(0),
}


class Measure(NamedTuple):
    family: str
    scale: Scale
    rises: bool = False
    """Whether faults raise it, so that a fall counts for less."""
    of_values: bool = True
    """Whether it rests on what the values are, which says nothing in a key or a calendar column."""
    pool: str | None = None
    """The family in which it is also added up with its like, to show what is small in each."""


MEASURES = {
    "rows": Measure("rows", "count"),
    "repeated rows": Measure("repeats", "share", True),
    "crowd": Measure("crowd", "ratio", True),
    "metric": Measure("metric", "value", True),
    "missing": Measure("missing", "share", True, of_values=False),
    "missing in segment": Measure("missing", "share", True, of_values=False),
    "missing alone": Measure("missing alone", "share", True, of_values=False),
    "labels": Measure("type", "share", of_values=False),
    "repeated": Measure("repeats", "share", True, of_values=False),
    "distinct": Measure("distinct", "count"),
    "commonest": Measure("spike", "share", True),
    "spike": Measure("spike", "share", True),
    "middle spike": Measure("middle", "share", True),
    "decimals": Measure("digits", "plain"),
    "fractions": Measure("digits", "share"),
    "share": Measure("shares", "share", pool="gone"),
    "rare share": Measure("unscored", "share"),
    "unseen": Measure("unseen", "share", True),
    "centre": Measure("centre", "value"),
    "quantile": Measure("quantiles", "value"),
    "spread": Measure("quantiles", "ratio"),
    "extreme": Measure("extremes", "value"),
    "mean length": Measure("spelling", "ratio"),
    "capitals": Measure("spelling", "share"),
    "word": Measure("words", "share", pool="all at once"),
    "rare word": Measure("unscored", "share"),
    "component": Measure("components", "value", pool="all at once"),
    "vector spread": Measure("centre", "ratio"),
    "gap": Measure("pairs", "ratio", pool="loosened"),
    "correlation": Measure("correlations", "correlation", pool="loosened"),
    "offset": Measure("offsets", "plain"),
    "off the line": Measure("line", "ratio", True),
    "off the curve": Measure("curve", "ratio", True, pool="loosened"),
    "far off the curve": Measure("curve", "ratio", True),
    "score in segment": Measure("segments", "plain", pool="loosened"),
    "median in segment": Measure("unscored", "value"),
}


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
