"""What is kept of a period once its rows are gone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from gramless.columns.base import FEW_VALUES
from gramless.columns.calendar import Calendar
from gramless.columns.lists import Tags
from gramless.columns.schema import Roles
from gramless.columns.text import Texts
from gramless.common.types import Bools, Floats, Ints
from gramless.features import profile as profiles
from gramless.features.profile import COMMON_SHARE, FEWEST_COMMON, Profile
from gramless.inference.history.summaries import loops, relations, values
from gramless.inference.history.summaries.panels import Panels
from gramless.inference.history.summaries.ranking import Ranked, Ranking
from gramless.inference.history.summaries.relations import Relations
from gramless.inference.history.summaries.roles import FEWEST_DISTINCT_IN_A_KEY, Clock, is_key
from gramless.inference.history.summaries.tally import RowSample, Totals

COMMON_WORD_SHARE = 0.02
"""Words in a smaller share of rows aren't followed."""
MOST_WORDS, WORDY_ROWS = 100, 1024
"""The words that are kept of a column of text, and the rows that they are counted in."""
FEWEST_FOR_A_SPIKE = 12
"""Among no more distinct numbers than this, none has neighbours to stand out from."""
PEAKS = "commonest", "spike", "middle spike"
LENGTH = "length of "
"""A text is related to other columns by its length, whose name starts so."""
_Common: TypeAlias = tuple[dict[str, float], dict[str, int]]


@dataclass(frozen=True, eq=False)
class Details:
    """What a history follows of one column in a period's sample, beside its profile."""

    role: str
    """It is "key" or "calendar" if the values say nothing, and otherwise empty."""
    hashes: Mapping[str, int]
    """The hashes of values that may make a segment, and of all common ones in a column of few."""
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


@dataclass(frozen=True, eq=False)
class Examined:
    """Some rows of a period with each column summarised, before the columns are related."""

    summary: Summary
    ranking: Ranking
    """The sample, in which each text has its length beside it."""
    related: list[str]
    """The columns of the ranking that vary, have enough rows, and are no key."""

    def with_relations(self, panels: Panels) -> Summary:
        each = panels.split(self.related).items()
        found = [Relations.of(self.ranking, names, panel) for panel, names in each]
        return replace(self.summary, relations=found)


@dataclass(frozen=True, eq=False)
class Examiner:
    """All that a thread needs to summarise periods."""

    most: int
    roles: Roles
    calendar: Calendar
    target: str | None
    """A model's target often comes late, so it has no part in the relations."""

    def examine(self, totals: Totals, sample: RowSample) -> Examined:
        repeated = 1 - len(sample.counts) / int(sample.counts.sum())
        sample = sample.with_repeats(self.most)
        rows, clock = len(sample.hashes), Clock(sample.local, self.calendar)
        cells = {name: one for name, one in sample.columns.items() if one.kind != "vector"}
        ranking = Ranking.of(cells, rows)
        columns, details, relatable, lengths = dict(totals.columns), {}, [], {}
        measures = zip(
            _common(ranking, totals),
            profiles.traits_of_numbers(
                ranking.numbers[ranking.owners, ranking.firsts], ranking.counts, ranking.edges
            ),
            _peaks(ranking),
            np.count_nonzero(ranking.hashes, axis=1).tolist(),
            strict=True,
        )
        for (name, ranked), own in zip(ranking.columns.items(), measures, strict=True):
            if not ranked.present:
                continue
            (common, hashes), traits, peaks, sampled = own
            words = sizes = None
            if not ranked.is_numeric:
                labels, each = _labels(ranked)
                traits, sizes = profiles.traits_of_labels(labels, each, ranked.counts)
                words = common_words(*count_words(ranked)) if _has_words(ranked) else None
            elif ranked.cells.kind == "time":
                spellings = ranked.cells.spellings
                traits = profiles.traits_of_dates(() if spellings is None else spellings.tolist())
            role = self._role(name, ranked, clock, words is not None)
            if role == "key":
                common, hashes = {}, {}
            columns[name] = columns[name].measured(sampled, common, traits, sizes)
            details[name] = Details(role, hashes, *peaks, words)
            if words is not None:
                lengths[name := LENGTH + name] = lengths_of(ranked, ranking)
            if role != "key" and ranked.cells.column != self.target:
                relatable.append(name)
        totals = replace(totals, columns=columns)
        summary = Summary(totals, [totals.checksum], rows, repeated, details, [])
        ranking = Ranking.of(cells | lengths, rows) if lengths else ranking
        both = ((name, ranking.columns[name]) for name in relatable)
        related = [n for n, r in both if len(r.counts) > 1 and r.present >= relations.FEWEST_ROWS]
        return Examined(summary, ranking, related)

    def may_set_aside(self, name: str, column: str) -> bool:
        """Return whether something that comes from a user's column may be given a role."""
        return name == column and name not in (*self.roles.include, *self.roles.categorical)

    def _role(self, name: str, ranked: Ranked, clock: Clock, is_text: bool) -> str:
        if not self.may_set_aside(name, ranked.cells.column):
            return ""
        if clock.is_repeated_by(ranked):
            return "calendar"
        repeats = len(ranked.counts) < FEWEST_DISTINCT_IN_A_KEY * ranked.present
        if is_text or repeats or ranked.cells.kind == "time":
            return ""
        numbers = ranked.cells.numbers[ranked.firsts] if ranked.is_numeric else None
        return "key" if is_key(name, ranked.counts, numbers) else ""


def are_common(counts: Floats, present: Any, has_few: Any) -> Bools:
    """Return which values are common, given their rows, and whether their column has few values."""
    return np.asarray((counts >= FEWEST_COMMON) & ((counts / present >= COMMON_SHARE) | has_few))


def known_hashes(
    common: Mapping[str, float], hashes: list[int], profile: Profile
) -> dict[str, int]:
    """Return `Details.hashes`, given the common values by falling share, and their hashes."""
    if profile.distinct.distinct > FEW_VALUES:
        large = (share >= relations.SEGMENT_SHARE for share in common.values())
        hashes = [] if profile.is_numeric else hashes[: sum(large)]
    return {name: hashed for name, hashed in zip(common, hashes, strict=False) if hashed}


def _common(ranking: Ranking, totals: Totals) -> list[_Common]:
    """Return the shares of each column's common values, and the hashes that are kept of them."""
    sums, owners = [totals.columns[name] for name in ranking.cells], ranking.owners
    present = np.array([one.present for one in sums], int)
    is_complete = np.array([one.distinct.is_complete for one in sums], bool)
    has_few = np.array([one.distinct.distinct <= FEW_VALUES for one in sums], bool)
    hashes = ranking.hashes[owners, ranking.firsts]
    counts = ranking.counts * present[owners] / ranking.present[owners]
    for k in np.flatnonzero(is_complete & (present > ranking.present)).tolist():
        own, whole = slice(*ranking.edges[k : k + 2]), sums[k].distinct
        counts[own] = whole.counts[whole.hashes.searchsorted(hashes[own])]
    kept = are_common(counts, present[owners], has_few[owners])
    kept &= (ranking.counts >= FEWEST_COMMON) | is_complete[owners]
    order = np.flatnonzero(kept)
    order = order[np.lexsort((-counts[order], owners[order]))]
    shares, rows = (counts[order] / present[owners[order]]).tolist(), ranking.firsts[order]
    edges = owners[order].searchsorted(np.arange(len(sums) + 1)).tolist()
    found, hashed = list[_Common](), hashes[order].tolist()
    for cells, profile, (a, b) in zip(ranking.cells.values(), sums, pairwise(edges), strict=True):
        names = [] if cells.kind == "time" else cells.names_of(rows[a:b])
        common = dict(zip(names, shares[a:b], strict=False))
        found.append((common, known_hashes(common, hashed[a:b], profile)))
    return found


def _peaks(ranking: Ranking) -> list[tuple[dict[str, float], dict[str, tuple[str, float]]]]:
    """Return each column's greatest heights, and the value that has each, with its share."""
    heights, places = loops.peaks(ranking.counts, ranking.edges)
    tops = (places + ranking.edges[:-1, None]).clip(max=len(ranking.counts))
    rows, counts = (np.append(flat, 0)[tops] for flat in (ranking.firsts, ranking.counts))
    found = []
    for one, own, sizes in zip(
        ranking.columns.values(), heights.tolist(), counts.tolist(), strict=True
    ):
        kinds = len(PEAKS) if one.is_numeric and len(one.counts) > FEWEST_FOR_A_SPIKE else 1
        if not one.present or (one.is_numeric and one.cells.kind == "time"):
            kinds = 0
        each = zip(PEAKS, one.cells.names_of(rows[one.place, :kinds]), sizes, strict=False)
        spikes = {m: (name, size / one.present) for m, name, size in each if size >= FEWEST_COMMON}
        found.append((dict(zip(PEAKS[:kinds], own, strict=False)), spikes))
    return found


def _labels(ranked: Ranked) -> tuple[list[str], Ints]:
    """Return the distinct labels, and their lengths. A number among them is an empty one."""
    texts = ranked.cells.all_labels()[ranked.firsts].tolist()
    texts = texts if all(texts) else [text or "" for text in texts]
    items = map(Tags.words, texts) if ranked.cells.kind == "tags" else texts
    return texts, np.fromiter(map(len, items), int, len(texts))


def lengths_of(ranked: Ranked, ranking: Ranking) -> values.Values:
    """Return the length of each row's text, as a column of numbers."""
    codes = ranking.codes[ranked.place]
    each = _labels(ranked)[1].take(codes - ranking.edges[ranked.place], mode="clip")
    return values.of_numbers(ranked.cells.column, "number", np.where(codes < 0, np.nan, each))


def _texts(ranked: Ranked) -> list[str]:
    return [text for text in ranked.cells.all_labels()[:WORDY_ROWS].tolist() if text is not None]


def _has_words(ranked: Ranked) -> bool:
    if ranked.cells.kind == "tags":
        return True
    is_varied = Texts.is_varied(len(ranked.counts), ranked.present)
    return is_varied and Texts.is_prose(_texts(ranked)[:100], len(ranked.counts), ranked.present)


def count_words(ranked: Ranked) -> tuple[Counter[str], int]:
    """Return how many rows of text or tags have each word, and how many rows were looked at."""
    texts, split = _texts(ranked), Tags.words if ranked.cells.kind == "tags" else Texts.words
    return Counter(word for text in texts for word in sorted(split(text))), len(texts)


def common_words(counts: Counter[str], rows: float) -> dict[str, float]:
    fewest = max(FEWEST_COMMON, COMMON_WORD_SHARE * rows)
    return {word: n / rows for word, n in counts.most_common(MOST_WORDS) if n >= fewest}
