"""What is kept of a period once its rows are gone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gramless.columns import key
from gramless.columns.base import FEW_VALUES
from gramless.columns.calendar import Calendar
from gramless.columns.category import Categories
from gramless.columns.date_codes import DAY, HOUR
from gramless.columns.lists import Tags
from gramless.columns.number import Numbers
from gramless.columns.schema import Roles
from gramless.columns.text import Texts
from gramless.common.types import Floats, Ints
from gramless.features import profile as profiles
from gramless.features.profile import COMMON_SHARE, FEWEST_COMMON, Profile
from gramless.inference.history.summaries import relations, values
from gramless.inference.history.summaries.relations import Ranked, Relations
from gramless.inference.history.summaries.tally import RowSample, Totals
from gramless.inference.history.summaries.values import Values

COMMON_WORD_SHARE = 0.02
"""Words in a smaller share of rows aren't followed."""
MOST_WORDS, WORDY_ROWS = 100, 1024
"""The words that are kept of a column of text, and the rows that they are counted in."""
_FEWEST_FOR_A_SPIKE = 12
"""Among no more distinct numbers than this, none has neighbours to stand out from."""
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Details:
    """What a history follows of one column in a period's sample, beside its profile."""

    role: str
    """It is "key" or "calendar" if the values say nothing, and otherwise empty."""
    hashes: Mapping[str, int]
    """Of a column of few values, the hash of each common one, by which it is known when rare."""
    peaks: Mapping[str, float]
    """The share of the commonest value, and how far single numbers stand above their neighbours."""
    spikes: Mapping[str, tuple[str, float]]
    """The value that each of the peaks is about, and its share of the rows."""
    words: Mapping[str, float] | None
    """For text, the share of rows that have each common word."""


@dataclass(frozen=True, eq=False)
class Summary:
    totals: Totals
    pieces: list[int]
    """The checksum of each delivery of rows that the totals hold."""
    sampled: int
    """The rows that the details and the relations were measured on."""
    repeated: float
    """The share of rows that repeat another."""
    details: Mapping[str, Details]
    relations: list[Relations]

    @property
    def segment_sizes(self) -> dict[tuple[str, str], int]:
        """The sampled rows in each segment, by its column and its value."""
        return {(name, value): rows for one in self.relations for name, value, rows in one.segments}


def summarise(
    totals: Totals,
    sample: RowSample,
    most: int,
    roles: Roles,
    calendar: Calendar,
    target: str | None,
) -> Summary:
    """A model's `target` often comes late, so it has no part in the relations."""
    repeated = 1 - len(sample.counts) / int(sample.counts.sum())
    sample = sample.with_repeats(most)
    clock = _calendar_fields(sample.local)[: None if calendar.every == "hour" else -1]
    columns, details, related = dict(totals.columns), {}, {}
    for name, cells in sample.columns.items():
        ranked = Ranked.of(cells)
        if not len(ranked.order) or cells.kind == "vector":
            continue
        words = None if ranked.is_numeric else _words(ranked)
        plain = name == cells.column and name not in (*roles.include, *roles.categorical)
        role = _role(name, ranked, sample.local, clock) if plain and words is None else ""
        if plain and _names_the_month(ranked, sample.local, calendar):
            role = "calendar"
        common, hashes = ({}, {}) if role == "key" else _common(ranked, columns[name])
        columns[name] = replace(_with_traits(columns[name], ranked), common=common)
        details[name] = Details(role, hashes, *_peaks(ranked), words)
        if words is not None:
            lengths = ranked.spread(_lengths(ranked).astype(float))
            name, ranked = (
                f"length of {name}",
                Ranked.of(values.of_numbers(name, "number", lengths)),
            )
        if cells.column == target:
            continue
        if role != "key" and len(ranked.counts) > 1 and len(ranked.order) >= relations.FEWEST_ROWS:
            related[name] = ranked
    # Runs go by the names of all the columns, so that they stay as they are when one is constant.
    names = sorted(totals.columns.keys() - {target})
    runs: dict[int, dict[str, Ranked]] = {}
    for name in sorted(related):
        run = names.index(related[name].cells.column) // relations.PANEL
        runs.setdefault(run, {})[name] = related[name]
    found = list(map(Relations.of, runs.values()))
    totals = replace(totals, columns=columns)
    return Summary(totals, [totals.checksum], len(sample.hashes), repeated, details, found)


def _calendar_fields(local: Floats) -> Floats:
    """Return the year, the month and the like of each time, as an array (fields, rows)."""
    days = (local // DAY).astype(np.int64)
    dates = days.astype("M8[D]")
    years, months = dates.astype("M8[Y]"), dates.astype("M8[M]")
    month, weekday = months.astype(np.int64) % 12, (days + 3) % 7
    thursdays = (days - weekday + 3).astype("M8[D]")
    year, day = years.astype(np.int64) + 1970, (dates - months).astype(np.int64) + 1
    return np.stack(
        [
            year,
            month // 3 + 1,
            month + 1,
            (thursdays - thursdays.astype("M8[Y]")).astype(np.int64) // 7 + 1,
            day,
            (dates - years).astype(np.int64) + 1,
            year * 100 + month + 1,
            year * 10_000 + month * 100 + 100 + day,
            local // HOUR % 24,
        ]
    )


def _follows_the_calendar(ranked: Ranked, local: Floats, clock: Floats) -> bool:
    """Return whether the column is one of the fields in `clock`, such as the month."""
    numbers = ranked.cells.numbers
    if ranked.cells.kind != "number" or not ranked.is_numeric or len(ranked.counts) > 33:
        return False
    equal = clock == numbers
    if equal.sum(axis=1).max() <= len(numbers) / 2:
        return False
    # The column may go by another time zone, in which some rows fall on another day.
    for way in (-1, 1) if equal.mean(axis=1).max() < 0.99 else ():
        equal |= _calendar_fields(local + way * DAY)[: len(clock)] == numbers
    return bool(equal.mean(axis=1).max() >= 0.99)


def _names_the_month(ranked: Ranked, local: Floats, calendar: Calendar) -> bool:
    """Return whether the column is the month's name, or the start of the month or the week."""
    cells = ranked.cells
    if len(ranked.counts) > 6 or (ranked.is_numeric and cells.kind != "time"):
        return False
    months = local.astype("M8[s]").astype("M8[M]")
    if cells.kind != "time":
        names = np.array(_MONTHS)[months.astype(int) % 12][ranked.order[ranked.starts]]
        written = (text.casefold() for text in cells.names_of(ranked.order[ranked.starts]))
        return all(text in (name, name[:3]) for text, name in zip(written, names, strict=True))
    dates = cells.numbers + calendar.start(int(calendar.period_of(local[0])))
    monday = (local // DAY - (local // DAY + 3) % 7) * DAY
    return bool((dates == months.astype("M8[s]").astype(float)).all() or (dates == monday).all())


def _role(name: str, ranked: Ranked, local: Floats, clock: Floats) -> str:
    cells = ranked.cells
    if _follows_the_calendar(ranked, local, clock):
        return "calendar"
    if cells.kind == "time" or len(ranked.counts) < 0.8 * len(ranked.order):
        return ""
    ends = cells.numbers[ranked.order[[0, -1]]]
    if (
        ranked.is_numeric
        and np.ptp(ends) + 1 == len(ranked.counts) == len(ranked.order) > 1
        and ends[0] > len(ranked.order)
    ):
        return "key"  # It counts the rows, and carries on from earlier periods.
    codes = np.repeat(np.arange(len(ranked.counts)), ranked.counts)
    column = (
        Numbers(cells.numbers)
        if ranked.is_numeric
        else Categories(codes, np.empty(len(ranked.counts), object))
    )
    return "key" if key.is_key(name, [column]) else ""


def _common(ranked: Ranked, sums: Profile) -> tuple[dict[str, float], dict[str, int]]:
    """Return the shares of the common values, and if the column has few, their hashes."""
    if ranked.cells.kind == "time":
        return {}, {}
    rows, whole = ranked.order[ranked.starts], sums.distinct
    counts: Any = ranked.counts * sums.present / len(ranked.order)
    if whole.is_complete:
        counts = whole.counts[whole.hashes.searchsorted(ranked.cells.hashes[rows])]
    shares = counts / sums.present
    kept = (counts >= FEWEST_COMMON) & ((shares >= COMMON_SHARE) | (whole.distinct <= FEW_VALUES))
    kept &= (ranked.counts >= FEWEST_COMMON) | whole.is_complete
    order = np.flatnonzero(kept)[np.argsort(-shares[kept], kind="stable")]
    names = ranked.cells.names_of(rows[order])
    hashes = ranked.cells.hashes[rows[order]].tolist() if whole.distinct <= FEW_VALUES else []
    return dict(zip(names, shares[order].tolist(), strict=True)), dict(
        zip(names, hashes, strict=False)
    )


def _with_traits(sums: Profile, ranked: Ranked) -> Profile:
    """Add to the sums over all rows what is measured on the sample."""
    cells, distinct, lengths = ranked.cells, ranked.order[ranked.starts], None
    if not ranked.is_numeric:
        labels = list(map(str, cells.all_labels()[distinct]))
        traits, lengths = profiles.traits_of_labels(labels, _lengths(ranked), ranked.counts)
    elif cells.kind == "time":
        traits = profiles.traits_of_dates(() if cells.spellings is None else cells.spellings)
    else:
        traits = profiles.traits_of_numbers(cells.numbers[distinct], ranked.counts)
    return replace(
        sums, sampled=int(np.count_nonzero(cells.hashes)), traits=traits, lengths=lengths
    )


def _peaks(ranked: Ranked) -> tuple[dict[str, float], dict[str, tuple[str, float]]]:
    """Return the greatest of each kind of height, and the value that has it with its share."""
    if ranked.is_numeric and ranked.cells.kind == "time":
        return {}, {}
    counts, shares = ranked.counts, ranked.counts / len(ranked.order)
    heights = {"commonest": shares}
    if ranked.is_numeric and len(counts) > _FEWEST_FOR_A_SPIKE:
        around = np.convolve(counts, [0.25, 0.25, 0, 0.25, 0.25])[2:-2]
        excess = np.maximum(np.sqrt(counts) - np.sqrt(around + 0.5), 0) ** 2 / len(ranked.order)
        excess[[0, -1]] = 0  # Values often pile up at an end, which "commonest" follows.
        # Gaps are mostly filled with the mean or the median, where little else piles up.
        middle = np.abs(ranked.ranks - 0.5) < shares / 2 + 0.05
        heights |= {"spike": excess, "middle spike": excess * middle}
    peaks, spikes = {}, {}
    for measure, each in heights.items():
        top = int(each.argmax())
        peaks[measure] = float(each[top])
        if counts[top] >= FEWEST_COMMON:
            name = ranked.cells.name_of(ranked.order[ranked.starts[top]])
            spikes[measure] = name, float(shares[top])
    return peaks, spikes


def _lengths(ranked: Ranked) -> Ints:
    texts = ranked.cells.all_labels()[ranked.order[ranked.starts]]
    split = Tags.words if ranked.cells.kind == "tags" else str
    return np.array([len(split(text or "")) for text in texts], int)


def _words(ranked: Ranked) -> dict[str, float] | None:
    """Return the share of rows that have each common word, if the column is text or tags."""
    cells: Values = ranked.cells
    texts = [text for text in cells.all_labels()[:WORDY_ROWS] if text is not None]
    if cells.kind != "tags" and not Texts.is_prose(
        texts[:100], len(ranked.counts), len(ranked.order)
    ):
        return None
    split = Tags.words if cells.kind == "tags" else Texts.words
    counts = Counter(word for text in texts for word in sorted(split(text)))
    fewest = max(FEWEST_COMMON, COMMON_WORD_SHARE * len(texts))
    return {w: n / len(texts) for w, n in counts.most_common(MOST_WORDS) if n >= fewest}
