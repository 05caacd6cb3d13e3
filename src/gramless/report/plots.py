"""The plots that a reader can explore. They are plain data, which a page's scripts draw.

Every figure that a reader is shown comes as text, so that it is worded as it is in a sentence. The
numbers only say where to draw.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from gramless.common.types import Floats

Unit: TypeAlias = Literal["number", "count", "share", "duration"]
"""How the ticks of an axis are written. A duration is in seconds."""


class Shade(IntEnum):
    """The colour of a period. Where several periods share a pixel, it takes the greatest."""

    UNJUDGED = 0
    ORDINARY = 1
    DOUBTFUL = 2
    EXPECTED = 3
    ONGOING = 4
    ALARM = 5


@dataclass(frozen=True, eq=False)
class Trace:
    """One statistic in each of some periods. Its numbers are NaN where they are unknown."""

    label: str
    unit: Unit
    values: Floats
    low: Floats
    high: Floats
    """The ends of the band in which the values should lie."""
    figures: Sequence[str]
    """Each value in words."""
    remarks: Sequence[str]
    """Each period's band in words, such as "usually 3 to 5"."""
    shades: Sequence[Shade]
    dashed: bool = False
    """Whether the band is one expected value, which is drawn as a line of its own."""


@dataclass(frozen=True)
class TimePlot:
    """A statistic over time, inside its band."""

    periods: Sequence[str]
    """The start of each period, as all or the first part of "2026-03-23 14:00"."""
    trace: Trace
    picked: int
    """The period whose figures are shown at first."""


@dataclass(frozen=True, eq=False)
class HistogramPlot:
    """The numbers of a column on two sides, in shares of all the rows of each."""

    edges: Floats
    shares: Floats
    """An array (2, bins)."""
    logarithmic: bool
    missing: Floats
    """The share of each side's rows that have no value."""
    unit: Unit = "number"
    label: str = ""
    """What the numbers are, if they aren't just the column's values."""


@dataclass(frozen=True, eq=False)
class BarPlot:
    """The shares of a column's rows that have each of some values, on two sides."""

    names: Sequence[str]
    shares: Floats
    """An array (2, names)."""
    uncounted: Collection[str] = ()
    """The names for which a share of 0 means only that the value was too rare to be counted."""


@dataclass(frozen=True)
class Exhibit:
    """What happened to one column, with its course in time and its values on two sides."""

    title: str
    text: str
    course: TimePlot | None = None
    values: HistogramPlot | BarPlot | None = None
    sides: tuple[str, str] = "before", "after"


@dataclass(frozen=True)
class Lane:
    """One row of an `Explorer`, such as a column."""

    name: str
    anchor: str
    shades: Sequence[Shade]
    traces: Sequence[Trace] = ()
    """The plots that are shown when the lane is chosen."""
    elsewhere: bool = False
    """Whether the `anchor` is in another part of the page, which choosing the lane then opens."""
    notes: Sequence[str] = ()
    """What there is to say of each period, if anything."""
    listed: bool = True
    """Whether it is shown before anyone searches for it."""


@dataclass(frozen=True)
class Episode:
    """A run of periods in an `Explorer`, such as an incident."""

    first: int
    last: int
    text: str
    link: str
    """The anchor of the section that says more."""
    lanes: Sequence[str]
    """The anchors of the lanes that it concerns, the main one first."""


@dataclass(frozen=True)
class Explorer:
    """Lanes over time. A reader can search them, choose one, pick a period, and zoom."""

    periods: Sequence[str]
    """As for a `TimePlot`."""
    period_noun: str
    lane_noun: str
    overall: Lane
    """The strip above the lanes. Its notes describe the period that is picked."""
    lanes: Sequence[Lane]
    """The first is chosen when the page opens."""
    episodes: Sequence[Episode]
    key: Mapping[Shade, str]
    picked: int = -1
    """The period that is picked when the page opens."""
