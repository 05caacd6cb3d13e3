"""Which values and words a history knows by name. It knows all the others by a hash."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf
from typing import Literal, TypeAlias

from gramless.common import privacy
from gramless.features.profile import renamed
from gramless.inference.history.summaries.summary import Details, Summary

PERIODS = 7
"""The rows of a value are counted in its own period and in this many before it."""
Part: TypeAlias = Literal["values", "words"]


def concealer(summary: Summary, earlier: Sequence[Summary]) -> Callable[[Summary], Summary]:
    """Return a function that leaves only the names that enough rows of these summaries have."""
    return _Concealer([summary, *earlier[::-1]]).concealed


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
        doubtful = list(filter(None, map(_need, names)))
        for one in self.counted:
            if not doubtful:
                break
            share, present = _shares(one, column, part)
            doubtful = [
                (text, alias, left)
                for text, alias, rows in doubtful
                if (left := rows - (share(text, 0) + share(alias, 0)) * present) > 0.5
            ]
        names.update([one[:2] for one in doubtful])
        return names.__getitem__


@lru_cache(2**16)
def _need(text: str) -> tuple[str, str, float] | None:
    """Return a text, its alias and the rows that must have it, unless it may always be named."""
    if privacy.can_be_named(text, 0):
        return None
    return text, privacy.alias(text), privacy.FEWEST_ROWS if privacy.can_be_named(text) else inf


def _shares(summary: Summary, column: str, part: Part) -> tuple[Callable[[str, int], float], int]:
    """Return what looks up the share of a value or a word, and the rows that it is a share of."""
    if (details := summary.details.get(column)) is None:
        return dict[str, float]().get, 0
    profile = summary.totals.columns[column]
    # A key has no common values, but one of its values may stand out.
    shares = details.words if part == "words" else profile.common or dict(details.spikes.values())
    return (shares or {}).get, profile.present
