"""Columns that differ between any two exports of a table: row keys, dates and times."""

import re
from collections.abc import Sequence

import numpy as np

from gramless._types import Floats
from gramless.tables.columns import Column, Numbers, Strings

_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|idx|pk|rowid|rownum)$|^(id[\W_]|unnamed: 0$|__index_level_)"
    r"|^(index|row(.?(number|no|num))?)$)|[a-z]I[Dd]$"
)
_TIME_NAME = re.compile(
    r"(?i)date|time|month|week|period|epoch|created|updated|(^|[\W_])(ts|at|on|day)$"
)
_STARTS_WITH_A_YEAR = re.compile(r"(19|20)\d\d\D")
_SECONDS_IN_1990_AND_2100 = 6.3e8, 4.1e9
_SPREADSHEET_DAYS_IN_1950_AND_2100 = 18_264.0, 73_051.0


def is_index(name: str) -> bool:
    """Whether pandas would have written the column, and not the user."""
    return name == "Unnamed: 0" or name.startswith("__index_level_")


def is_named_as_key(name: str) -> bool:
    return _KEY_NAME.search(name) is not None


def repeat_notices(name: str, sides: Sequence[Column]) -> list[str]:
    """A key that starts to repeat is the sign of a join that multiplied rows."""
    shares = []
    for column in sides:
        values = (column.codes if isinstance(column, Strings) else column.values)[~column.missing]
        shares.append(1 - len(np.unique(values)) / len(values) if len(values) else 0)
    if min(shares) > 0.001 or max(shares) < 0.01:
        return []
    return [
        f"Key {name!r} repeats in {shares[0]:.0%} of rows before, and in {shares[1]:.0%} after."
    ]


def is_key(name: str, sides: Sequence[Column]) -> bool:
    """Whether the values name rows, and so hardly ever repeat."""
    rows = repeats = 0
    unique_somewhere = False
    expected = 0.0  # The repeats that whole numbers in this range would have, if measured.
    for column in sides:
        if isinstance(column, Strings) and column.kind != "text":
            present, distinct = int(column.counts.sum()), int(np.count_nonzero(column.counts))
        elif isinstance(column, Numbers) and _whole(values := _present(column)):
            present, distinct = len(values), len(np.unique(values))
            span = np.ptp(values.astype(float).clip(-1e300, 1e300)) + 1 if present else 1
            expected += present + span * np.expm1(-present / span)
        else:
            return False
        unique_somewhere |= distinct == present >= 40
        rows, repeats = rows + present, repeats + present - distinct
    if is_named_as_key(name):
        return unique_somewhere or repeats < rows / 2
    if isinstance(sides[0], Strings):
        return rows >= 40 and repeats <= rows / 20
    return expected >= 10 and repeats <= min(expected, rows) / 50


def is_coded_time(name: str, sides: Sequence[Column]) -> bool:
    """Whether values are dates in some code: 20240131, 2024-W05, a count of days or seconds."""
    named = _TIME_NAME.search(name) is not None
    if all(isinstance(side, Strings) for side in sides):
        texts = [text for side in sides if isinstance(side, Strings) for text in side.levels[:200]]
        return named and bool(texts) and all(map(_STARTS_WITH_A_YEAR.match, texts))
    parts = [_present(side) for side in sides if isinstance(side, Numbers)]
    values = np.concatenate([np.zeros(0), *parts])
    if not len(values):
        return False
    low, high = values.min(), values.max()
    if low > 1900_00_00 and high < 2200_00_00 and _whole(values):
        month, day = np.divmod(values % 10_000, 100)
        return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
    if named and any(1900_01 * k <= low <= high < 2100_00 * k for k in (1, 10**6, 10**8)):
        months = values // 10 ** (len(str(int(low))) - 6) % 100
        return bool(((months >= 1) & (months <= 12)).all())
    first, last = _SPREADSHEET_DAYS_IN_1950_AND_2100
    if re.search(r"(?i)(^|[\W_])date($|[\W_])", name) and first < low <= high < last:
        return True
    first, last = _SECONDS_IN_1990_AND_2100
    counted = any(first * unit < low <= high < last * unit for unit in (1, 1e3, 1e6, 1e9))
    return counted and named


def _present(column: Numbers) -> Floats:
    return column.values[np.isfinite(column.values)].astype(np.float64, copy=False)


def _whole(values: Floats) -> bool:
    return bool((values == np.round(values)).all())
