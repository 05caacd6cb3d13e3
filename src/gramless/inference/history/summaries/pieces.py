"""A period that comes in pieces gets the summary that it would have got whole, as far as can be.

Counts and sketches simply add up. The relations and the rarer words don't, so more is kept of the
last few periods, in `Extras`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from gramless.columns.base import FEW_VALUES
from gramless.columns.text import Texts
from gramless.common import privacy
from gramless.common.types import Ints
from gramless.features import profile as profiles
from gramless.features import sketches
from gramless.features.profile import FEWEST_COMMON, Profile
from gramless.features.sketches import Hashes
from gramless.inference.history.summaries import estimated, loops, roles, summary, values
from gramless.inference.history.summaries.estimated import Bias
from gramless.inference.history.summaries.moments import Moments
from gramless.inference.history.summaries.panels import Panels
from gramless.inference.history.summaries.ranking import Ranked
from gramless.inference.history.summaries.relations import Relations
from gramless.inference.history.summaries.summary import Details, Examined, Examiner, Summary
from gramless.inference.history.summaries.values import Values

Words: TypeAlias = Mapping[str, float]

_NEGLIGIBLE = 0.05
"""Under this share of a period's rows moves its relations less than chance does."""
_COUNTED_WORDS = 1024
"""The words whose counts are kept, which hold any that may yet be among the 100 commonest."""


@dataclass(frozen=True, eq=False)
class WordCounts:
    """How many of some rows have each of the commoner words, by the words' rising hashes."""

    rows: float
    hashes: Hashes
    counts: Ints

    def added(self, ranked: Ranked | None, common: Words) -> tuple[WordCounts, Words]:
        """Add a piece's texts. Return the new counts, and what becomes of the `common` words."""
        words, rows = summary.count_words(ranked) if ranked else (Counter[str](), 0)
        own = sketches.of_texts(words)
        hashes, places = np.unique(np.r_[self.hashes, own], return_inverse=True)
        counts = np.bincount(places, np.r_[self.counts, list(words.values())]).astype(np.int64)
        # A word that has only now become common is in the piece, which thus has its name.
        named = Counter(dict(zip(words, counts[places[len(self.hashes) :]].tolist(), strict=True)))
        in_the_piece = {*words, *map(privacy.alias, words)} if common else set()
        named.update({w: round(s * self.rows) for w, s in common.items() if w not in in_the_piece})
        kept = np.sort(np.argsort(-counts, kind="stable")[:_COUNTED_WORDS])
        found = WordCounts(self.rows + rows, hashes[kept], counts[kept])
        return found, summary.common_words(named, found.rows)

    def without_lone_rows(self) -> WordCounts:
        return WordCounts(self.rows, self.hashes[self.counts > 1], self.counts[self.counts > 1])


_NO_WORDS = WordCounts(0, np.zeros(0, np.uint64), np.zeros(0, np.int64))


@dataclass(frozen=True, eq=False)
class Extras:
    """What is kept of a recent period beside its summary, in case more of its rows come."""

    moments: list[Moments]
    words: Mapping[str, WordCounts]
    measured: int
    """The rows that the relations were measured on at once, or 0 if they are estimates."""
    biases: list[Bias] | None = None
    """They are only worked out when a second piece comes."""

    @classmethod
    def of(
        cls, first: Examined, before: Summary | None, panels: Panels, target: str | None
    ) -> Extras:
        """Begin with a period's first rows. They may be few, so the one `before` counts too."""
        known, own = dict[str, Profile](), first.summary
        for name, profile in own.totals.columns.items():
            earlier = before.details.get(name) if before else None
            details = earlier or own.details.get(name)
            if details and details.role != "key" and profile.column != target:
                both = profile + before.totals.columns[name] if before and earlier else profile
                known |= [estimated.as_related(name, both, details)]
        each = panels.split(known).items()
        moments = [Moments.empty(panel, {n: known[n] for n in names}) for panel, names in each]
        return cls(moments, {}, own.totals.rows).added(first, {})[0]

    def added(self, piece: Examined, old: Mapping[str, Details]) -> tuple[Extras, dict[str, Words]]:
        """Return the extras with a piece in them, and the common words of each text."""
        rows, new = piece.summary.totals.rows, piece.summary.details
        moments = [one.added([_cells(piece, n) for n in one.names], rows) for one in self.moments]
        counts, common = dict(self.words), {}
        for name in [*counts, *(n for n in new if new[n].words is not None and n not in counts)]:
            ranked = piece.ranking.columns[name] if name in new else None
            earlier = (old[name].words or {}) if name in old else {}
            counts[name], common[name] = counts.get(name, _NO_WORDS).added(ranked, earlier)
        return replace(self, moments=moments, words=counts), common

    def without_lone_rows(self) -> Extras:
        """Forget the levels and the words that only one row has."""
        words = {name: own.without_lone_rows() for name, own in self.words.items()}
        return replace(self, moments=[one.without_lone_rows() for one in self.moments], words=words)


def _cells(piece: Examined, name: str) -> Values:
    """Return a column of the piece's sample, which may be the length of what it took for labels."""
    ranking, text = piece.ranking, name.removeprefix(summary.LENGTH)
    if name in ranking.cells:
        return ranking.cells[name]
    if text in piece.summary.details:
        return summary.lengths_of(ranking.columns[text], ranking)
    return values.of_numbers(name, "number", np.full(piece.summary.sampled, np.nan))


def joined(
    old: Summary, extras: Extras | None, piece: Examined, own: list[Relations], examiner: Examiner
) -> tuple[Summary, Extras | None]:
    """Add a piece to a period's summary, and to its `extras` if those were kept.

    The relations are the old ones, or the piece's `own`, if those cover nearly all the rows.
    Otherwise they are estimated from the extras.
    """
    new = piece.summary
    totals = old.totals + new.totals
    measured, words = extras.measured if extras else old.totals.rows, dict[str, Words]()
    if extras:
        extras, words = extras.added(piece, old.details)
    columns, details = dict(totals.columns), {}
    for name in (name for name in totals.columns if name in old.details or name in new.details):
        column = _Column(name, old, piece, totals.columns[name])
        columns[name], details[name] = column.joined(examiner, words.get(name))
    totals = replace(totals, columns=columns)
    repeats = sum(one.repeated * one.totals.rows for one in (old, new))
    again = np.nan_to_num(new.totals.distinct.share_in(old.totals.distinct))
    repeats += again * (1 - new.repeated) * new.totals.rows
    sampled, pieces = min(totals.rows, examiner.most), [*old.pieces, *new.pieces]
    found = Summary(totals, pieces, sampled, float(repeats / totals.rows), details, [])
    estimates = estimated.relations_of(found, extras.moments, extras.biases or ()) if extras else []
    exact = old.relations
    if new.totals.rows > measured:
        measured, exact = new.totals.rows, own
    if measured > (1 - _NEGLIGIBLE) * totals.rows:
        estimates = [_with_the_line(one, estimates) for one in exact]
    else:
        measured = 0
    return replace(found, relations=estimates), extras and replace(extras, measured=measured)


def _with_the_line(exact: Relations, estimates: Sequence[Relations]) -> Relations:
    """A few rows can move a linear regression, so that is taken from the sums over all of them."""
    for one in (one for one in estimates if one.names == exact.names):
        line = np.where(np.isnan(one.unexplained[0]), exact.unexplained[0], one.unexplained[0])
        return replace(exact, unexplained=np.vstack([line, exact.unexplained[1:]]))
    return exact


@dataclass(frozen=True, eq=False)
class _Column:
    """One column of a period that gets a further piece."""

    name: str
    old: Summary
    piece: Examined
    sums: Profile
    """The sum of the profiles, whose common values are those that were common in either."""

    def joined(self, examiner: Examiner, counted: Words | None) -> tuple[Profile, Details]:
        words = self._words(counted)
        is_plain = examiner.may_set_aside(self.name, self.sums.column)
        role = self._role(words is not None) if is_plain else ""
        common, hashes = self._common()
        profile = replace(self.sums, common=common, sampled=min(self.sums.sampled, examiner.most))
        peaks = _peaks(profile)
        if role == "key":
            profile, hashes = replace(profile, common={}), {}
        return profile, Details(role, hashes, *peaks, words)

    @property
    def _parts(self) -> list[tuple[int, Details]]:
        """The old rows and the new ones that have a value, by their number and their details."""
        both = (one for one in (self.old, self.piece.summary) if self.name in one.details)
        return [(one.totals.columns[self.name].present, one.details[self.name]) for one in both]

    def _role(self, is_text: bool) -> str:
        profile, parts = self.sums, self._parts
        if max(parts, key=lambda part: part[0])[1].role == "calendar":
            return "calendar"
        if is_text or profile.kind == "time":
            return ""
        counts = profile.distinct.counts
        if not profile.is_numeric:
            is_key = roles.is_key(self.name, counts, None)
        elif not profile.numbers.dropped:
            is_key = roles.is_key(self.name, profile.numbers.counts, profile.known_numbers)
        else:  # The numbers themselves are gone, so the pieces must have shown it.
            is_key = any(own.role == "key" for _, own in parts)
            is_key &= len(counts) >= roles.FEWEST_DISTINCT_IN_A_KEY * counts.sum()
        return "key" if is_key else ""

    def _common(self) -> tuple[dict[str, float], dict[str, int]]:
        """A value that has only now become common is in the piece, which thus has its name."""
        if self.sums.kind == "time":
            return {}, {}
        rows, hashes = dict[str, float](), dict[str, int]()
        before = self.old.totals.columns.get(self.name, self.sums)
        if self.name in self.old.details:
            rows, hashes = dict(before.common_rows()), dict(self.old.details[self.name].hashes)
        if self.name in self.piece.summary.details:
            ranked, own = self.piece.ranking.columns[self.name], self.piece.summary.totals
            hashed = ranked.cells.hashes[ranked.firsts]
            counts = ranked.counts * own.columns[self.name].present / ranked.present
            exact = self.sums.distinct.counts_of(hashed).tolist()
            each = ranked.cells.names_of(ranked.firsts), hashed.tolist(), counts.tolist(), exact
            for text, value, count, whole in zip(*each, strict=True):
                earlier = rows.pop(text, 0) + rows.pop(privacy.alias(text), 0)
                rows[text], hashes[text] = whole or earlier + count, value
        present, few = self.sums.present, self.sums.distinct.distinct <= FEW_VALUES
        kept = summary.are_common(np.array(list(rows.values())).round(6), present, few)
        falling = sorted(
            (t for t, keep in zip(rows, kept, strict=True) if keep), key=lambda t: -rows[t]
        )
        common = {text: rows[text] / present for text in falling}
        return common, summary.known_hashes(common, [hashes.get(t, 0) for t in common], self.sums)

    def _words(self, counted: Words | None) -> Words | None:
        shares = [(rows, own.words) for rows, own in self._parts if own.words is not None]
        is_varied = Texts.is_varied(self.sums.distinct_values, self.sums.present)
        if not shares or not (is_varied or self.sums.kind == "tags"):
            return None
        weight = shares[-1][0] / sum(rows for rows, _ in shares)
        return profiles.mixed(shares[0][1], shares[-1][1], weight) if counted is None else counted


def _peaks(profile: Profile) -> tuple[dict[str, float], dict[str, tuple[str, float]]]:
    """Return `Details.peaks` and `spikes`, as far as a profile shows them."""
    if profile.is_numeric and profile.kind == "time":
        return {}, {}
    sample, commonest = profile.distinct, next(iter(profile.common.items()), None)
    peaks = {"commonest": commonest[1] if commonest else sample.counts.max() / profile.present}
    spikes = {"commonest": commonest} if commonest else {}
    # A sketch doesn't know how often a number's neighbours came, unless nearly all came once.
    are_known = not profile.numbers.dropped or np.mean(sample.counts == 1) > 0.9
    if profile.is_numeric and are_known and sample.distinct > summary.FEWEST_FOR_A_SPIKE:
        starts, counts = sketches.counted(profile.ordered)
        heights, places = loops.peaks(counts, np.array([0, len(counts)]))
        for measure, height, top in list(zip(summary.PEAKS, *heights, *places, strict=True))[1:]:
            peaks[measure] = float(height)
            if counts[top] >= FEWEST_COMMON:
                name = profile.write(profile.ordered[starts[top]], profiles.NAMED_DIGITS)
                spikes[measure] = name, float(counts[top] / counts.sum())
    return peaks, spikes
