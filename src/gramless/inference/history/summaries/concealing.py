"""Which values and words a history knows by name. It knows all the others by a hash."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, TypeAlias

from gramless.common import privacy
from gramless.features.profile import renamed
from gramless.inference.history.summaries.summary import Details, Summary

PERIODS = 7
"""The rows of a value are counted in its own period and in this many before it."""
Part: TypeAlias = Literal["values", "words"]


def concealer(summary: Summary, earlier: Sequence[Summary]) -> Callable[[Summary], Summary]:
    """Return a function that leaves only the names that enough rows of these summaries have."""
    return _Concealer([summary, *earlier]).concealed


@dataclass(frozen=True, eq=False)
class _Concealer:
    counted: Sequence[Summary]

    def concealed(self, summary: Summary) -> Summary:
        segments = dict[str, list[str]]()
        for column, text in summary.segment_sizes:
            segments.setdefault(column, []).append(text)
        columns, details = dict(summary.totals.columns), dict(summary.details)
        for column, profile in summary.totals.columns.items():
            own = details.get(column) or Details("", {}, {}, {}, None)
            spikes = (text for text, _ in own.spikes.values())
            name = self._naming(column, "values", [*profile.common, *own.hashes, *spikes])
            columns[column] = profile.concealed(name)
            if column in details:
                details[column] = Details(
                    own.role,
                    {name(text): hashed for text, hashed in own.hashes.items()},
                    own.peaks,
                    {measure: (name(text), share) for measure, (text, share) in own.spikes.items()},
                    own.words and renamed(own.words, self._naming(column, "words", own.words)),
                )
        naming = {column: self._naming(column, "values", own) for column, own in segments.items()}
        relations = [
            replace(one, segments=[(c, naming[c](text), n) for c, text, n in one.segments])
            for one in summary.relations
        ]
        totals = replace(summary.totals, columns=columns)
        return replace(summary, totals=totals, details=details, relations=relations)

    def _naming(self, column: str, part: Part, texts: Iterable[str]) -> Callable[[str], str]:
        """Return a function from each of the texts to its name or its alias."""
        names = {text: text for text in texts}
        # Each text that may not be named yet, with its alias and the rows that it still needs.
        doubtful = [one for one in map(_need, names) if one[2] > 0]
        for shares, present in (_shares(one, column, part) for one in self.counted):
            doubtful = [
                (text, alias, left)
                for text, alias, rows in doubtful
                if (left := rows - round((shares.get(text, 0) + shares.get(alias, 0)) * present))
                > 0
            ]
            if not doubtful:
                break
        names.update(one[:2] for one in doubtful)
        return names.__getitem__


@lru_cache(2**16)
def _need(text: str) -> tuple[str, str, float]:
    """Return a text, its alias, and the rows that must have it before it may be named."""
    enough = (rows for rows in (0, privacy.FEWEST_ROWS) if privacy.can_be_named(text, rows))
    return text, privacy.alias(text), next(enough, float("inf"))


def _shares(summary: Summary, column: str, part: Part) -> tuple[Mapping[str, float], int]:
    """Return the known shares of a column's values or words, and the rows that they are of."""
    if (details := summary.details.get(column)) is None:
        return {}, 0
    profile = summary.totals.columns[column]
    if part == "words":
        return details.words or {}, profile.present
    return {**dict(details.spikes.values()), **profile.common}, profile.present
