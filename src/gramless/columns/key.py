"""Row keys, whose values differ between any two exports of a table and so say nothing."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import numpy as np

from gramless.columns.base import Column, Sides, Style
from gramless.columns.category import MAX_CATEGORIES, Categories
from gramless.columns.raw import RawColumn
from gramless.common.limits import clipped
from gramless.common.types import Ints

_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|idx|pk|rowid|rownum)$|^(id[\W_]|unnamed: 0$)"
    r"|^(index|row(.?(number|no|num))?)$)|[a-z]I[Dd]$"
)
_IDENTIFIER = re.compile(
    r"(?i)(^|[\W_])(code|sku|zip|postcode|phone)$|[\W_](no|nr|number)$"
    r"|^(flight|route|store|shop|branch|station|account|customer|user|product|invoice)(.?num)?$"
)
"""Names under which whole numbers label things, as those of keys do, but may well repeat."""
_FEWEST_ROWS = 40
"""Fewer values than this may well all differ by chance. It is set by judgement."""
_REPEATS, _REPEATS_IF_NAMED = 0.05, 0.1
"""The shares of rows that may repeat a key, as after a retried load. They are set by judgement."""


class Presence(Categories):
    """Whether each row has a value, which is all that is compared of keys and dates."""

    kind = "presence"

    @classmethod
    def fit_styles(cls, sides: Sides) -> list[Style]:
        return [{} for _ in sides]

    @classmethod
    def convert(cls, side: RawColumn, style: Style) -> Self:
        return cls.coded(-side.missing.astype(int), ["present"])


def is_unnamed_index(name: str) -> bool:
    """Return whether pandas made the column up when it saved a frame to Parquet."""
    return name.startswith("__index_level_")


def is_named_as_key(name: str) -> bool:
    return _NAME.search(name) is not None


def are_identifiers(name: str, kind: str, share_of_fractions: float) -> bool:
    """Return whether a column's numbers are labels, such as those of stores, and no quantities."""
    # Of two tables, one may have been damaged.
    return kind == "number" and share_of_fractions <= 0.5 and _is_named_as_identifier(name)


@lru_cache(2**12)
def _is_named_as_identifier(name: str) -> bool:
    """A history asks this of each column, many times in every period."""
    return is_named_as_key(name) or _IDENTIFIER.search(name) is not None


def is_identifier(name: str, column: Column) -> bool:
    """Return `are_identifiers` for a column whose rows are at hand."""
    if column.scalars is None or not are_identifiers(name, column.kind, 0):
        return False
    fractions = column.scalars > np.floor(column.scalars)
    return are_identifiers(name, column.kind, float(np.mean(fractions)))


def is_key(name: str, parts: Sequence[Column]) -> bool:
    """Return whether the values name rows, and so hardly ever repeat."""
    numbers = [
        part.scalars[np.isfinite(part.scalars)] for part in parts if part.scalars is not None
    ]
    if any((values != values.round()).any() for values in numbers):
        return False
    if name == "Unnamed: 0" and numbers:  # The index of a frame repeats after pd.concat.
        return True
    counts = [own for own in map(_counts, parts) if len(own)]
    rows, repeats = sum(own.sum() for own in counts), sum(own.sum() - len(own) for own in counts)
    # One value that takes over many rows is a finding, whatever the column is called.
    ruled = any(own.max() >= max(10, _REPEATS * own.sum()) for own in counts)
    if ruled and rows - repeats <= MAX_CATEGORIES:
        return False
    if is_named_as_key(name):
        plain = [own for own in counts if own.sum() >= _FEWEST_ROWS] or counts
        unique = any(len(own) >= (1 - _REPEATS_IF_NAMED) * own.sum() for own in plain)
        return bool(unique or rows - repeats > MAX_CATEGORIES)
    if not numbers:
        return bool(rows >= _FEWEST_ROWS and repeats <= _REPEATS * rows)
    # Whole numbers that were measured would repeat about this often, given their range.
    spans = [(len(own), np.ptp(clipped(own)) + 1) for own in numbers if len(own)]
    expected = sum(count + span * np.expm1(-count / span) for count, span in spans)
    return bool(expected >= 10 and repeats <= min(expected, rows) / 50)


def _counts(column: Column) -> Ints:
    return np.unique(column.identities()[~column.missing], return_counts=True)[1]
