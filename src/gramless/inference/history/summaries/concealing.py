"""Which values and words a history knows by name. It knows all the others by a hash."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Literal, TypeAlias

from gramless.common import privacy
from gramless.features.profile import renamed
from gramless.inference.history.summaries.summary import Details, Summary

PERIODS = 7
"""The rows of a value are counted in its own period and in this many before it."""
Part: TypeAlias = Literal["values", "words"]
Naming: TypeAlias = Callable[[str, Part, str], str]
"""It takes a column, a part of it and a text, and gives the text's name or its alias."""


def concealer(summary: Summary, earlier: Sequence[Summary]) -> Callable[[Summary], Summary]:
    """Return a function that leaves only the names that enough rows of these summaries have."""

    @cache
    def naming(column: str, part: Part, text: str) -> str:
        rows = 0
        for one in (summary, *earlier):
            rows += _rows(one, column, part, text)
            if privacy.can_be_named(text, rows):
                return text
        return privacy.alias(text)

    return partial(_concealed, naming)


def _rows(summary: Summary, column: str, part: Part, text: str) -> int:
    if (details := summary.details.get(column)) is None:
        return 0
    profile = summary.totals.columns[column]
    shares: Mapping[str, float] = (details.words or {}) if part == "words" else profile.common
    share = sum(shares.get(key, 0) for key in {text, privacy.alias(text)})
    if not share and part == "values":
        share = dict(details.spikes.values()).get(text, 0)
    return round(share * profile.present)


def _concealed(naming: Naming, summary: Summary) -> Summary:
    def of_column(column: str, own: Details) -> Details:
        value = partial(naming, column, "values")
        return replace(
            own,
            hashes={value(text): hashed for text, hashed in own.hashes.items()},
            spikes={measure: (value(text), share) for measure, (text, share) in own.spikes.items()},
            words=own.words and renamed(own.words, partial(naming, column, "words")),
        )

    relations = [
        replace(one, segments=[(c, naming(c, "values", text), n) for c, text, n in one.segments])
        for one in summary.relations
    ]
    details = {column: of_column(column, own) for column, own in summary.details.items()}
    columns = {
        column: own.concealed(partial(naming, column, "values"))
        for column, own in summary.totals.columns.items()
    }
    totals = replace(summary.totals, columns=columns)
    return replace(summary, totals=totals, details=details, relations=relations)
