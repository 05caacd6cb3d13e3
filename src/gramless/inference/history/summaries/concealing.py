"""Which values and words a history knows by name. It knows all the others by a hash."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from gramless.common import privacy
from gramless.features.profile import renamed
from gramless.inference.history.summaries.summary import Details, Summary

Key: TypeAlias = tuple[str, str]
"""A column, and whether its whole "values" or its "words" are meant."""
Naming: TypeAlias = Callable[[str], str]


def concealer(summaries: Sequence[Summary]) -> Callable[[Summary], Summary]:
    """Return a function that leaves a summary only the names that enough rows of all these have.

    A value is one series, whether it has a name or not. So one that has just become common enough
    gets its name back in the earlier periods too.
    """
    counts = defaultdict[Key, list[tuple[str, float]]](list)
    for summary in summaries:
        for key, shares in _shares(summary):
            present = summary.totals.columns[key[0]].present
            counts[key] += [(text, share * present) for text, share in shares.items()]
    namings = {key: privacy.naming(own) for key, own in counts.items()}
    return partial(_concealed, defaultdict(lambda: privacy.alias, namings))


def _shares(summary: Summary) -> Iterator[tuple[Key, Mapping[str, float]]]:
    for column, details in summary.details.items():
        common = summary.totals.columns[column].common
        yield (column, "values"), {**dict(details.spikes.values()), **common}
        yield (column, "words"), details.words or {}


def _concealed(namings: Mapping[Key, Naming], summary: Summary) -> Summary:
    def of_column(column: str, own: Details) -> Details:
        value = namings[column, "values"]
        return replace(
            own,
            hashes={value(text): hashed for text, hashed in own.hashes.items()},
            spikes={measure: (value(text), share) for measure, (text, share) in own.spikes.items()},
            words=own.words and renamed(own.words, namings[column, "words"]),
        )

    relations = [
        replace(one, segments=[(c, namings[c, "values"](text), n) for c, text, n in one.segments])
        for one in summary.relations
    ]
    details = {column: of_column(column, own) for column, own in summary.details.items()}
    columns = {
        column: own.concealed(namings[column, "values"])
        for column, own in summary.totals.columns.items()
    }
    totals = replace(summary.totals, columns=columns)
    return replace(summary, totals=totals, details=details, relations=relations)
