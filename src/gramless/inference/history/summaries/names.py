"""Which values and words a history knows by name. It knows all the others by a hash."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from gramless.common import privacy
from gramless.inference.history.summaries.summary import Details, Summary

Key: TypeAlias = tuple[str, bool, str]
"""A column, whether this is one of its words and not a whole value, and that word or value."""
_LONG_NUMBER = 1e8
"""A number of nine digits or more may be a phone's or an account's, so its histogram is blurred."""


def concealer(summaries: Sequence[Summary]) -> Callable[[Summary], Summary]:
    """Return a function that leaves a summary only the names that enough rows of all these have.

    A value is one series, whether it has a name or not. So one that has just become common enough
    gets its name back in the earlier periods too.
    """
    rows, known = Counter[Key](), dict[Key, str]()
    for summary in summaries:
        for (column, is_word, text), count in _counted(summary):
            rows[key := (column, is_word, privacy.alias(text))] += round(count)
            if text != key[2]:
                known[key] = text
    named = {key: text for key, text in known.items() if privacy.can_be_named(text, rows[key])}

    def name(column: str, is_word: bool, text: str) -> str:
        return named.get((column, is_word, alias := privacy.alias(text)), alias)

    return partial(_renamed, name)


def _counted(summary: Summary) -> Iterator[tuple[Key, float]]:
    for column, details in summary.details.items():
        present = summary.totals.columns[column].present
        shares = dict(details.spikes.values()) | dict(details.common)
        yield from (((column, False, text), share * present) for text, share in shares.items())
        for word, share in (details.words or {}).items():
            yield (column, True, word), share * present


def _renamed(name: Callable[[str, bool, str], str], summary: Summary) -> Summary:
    def of_column(column: str, own: Details) -> Details:
        value, word = partial(name, column, False), partial(name, column, True)
        return replace(
            own,
            common=_merged(value, own.common),
            hashes={value(text): hashed for text, hashed in own.hashes.items()},
            spikes={measure: (value(text), share) for measure, (text, share) in own.spikes.items()},
            words=own.words and _merged(word, own.words),
        )

    relations = [
        replace(one, segments=[(c, name(c, False, text), rows) for c, text, rows in one.segments])
        for one in summary.relations
    ]
    details = {column: of_column(column, own) for column, own in summary.details.items()}
    columns = {
        column: replace(own, numbers=own.numbers.blurred())
        for column, own in summary.totals.columns.items()
        if own.kind == "number" and min(own.numbers.ends, default=0) >= _LONG_NUMBER
    }
    totals = replace(summary.totals, columns={**summary.totals.columns, **columns})
    return replace(summary, totals=totals, details=details, relations=relations)


def _merged(name: Callable[[str], str], shares: Mapping[str, float]) -> dict[str, float]:
    """A period that came in pieces may have a value both under its name and under its hash."""
    found: dict[str, float] = {}
    for text, share in shares.items():
        found[name(text)] = found.get(name(text), 0) + share
    return found
