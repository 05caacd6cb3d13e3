"""A table as the rows that a model's kernel reads: numbers in their own units, and documents."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats
from gramless.kernels._rows import LARGEST, Rows
from gramless.tables import pooling, spelling, trivia
from gramless.tables.columns import Column, Numbers, Strings, Table, listed
from gramless.tables.kinds import Kind, Reading, Style, common_kind
from gramless.tables.settled import settle

_SECONDS_A_YEAR = 365.25 * 86_400
_BITS = 32
"""Up to this many categories are one-hot. More get the bits of a hash, of which half differ."""


@dataclass(frozen=True, eq=False)
class Field:
    """How one column is encoded."""

    name: str
    kind: Kind
    style: Style
    fill: list[float] = field(default_factory=list)
    """What stands for a missing number, or for each missing coordinate of a vector."""
    flag: float = 0.0
    """If some were missing, the height of one more column, which marks them."""
    levels: list[str] = field(default_factory=list)
    """The categories. The empty one stands for missing."""

    @classmethod
    def fit(cls, reading: Reading, kind: Kind) -> Field:
        found, column = cls(reading.name, kind, reading.style(kind)), reading.convert(kind)
        if isinstance(column, Strings):
            used = _texts(column)[np.unique(column.codes)]
            levels = {spelling.numeral(level): level for level in sorted(used)}
            return found if kind == "text" else replace(found, levels=list(levels.values()))
        values = np.ma.masked_invalid(_numbers(column, reading.where))
        flag = float(np.linalg.norm(values.std(axis=0).filled(0))) or 1.0
        fill = values.mean(axis=0).filled(0).tolist()
        return replace(found, fill=fill, flag=flag * bool(column.missing.any()))

    @property
    def width(self) -> int:
        return min(len(self.levels), _BITS) or len(self.fill) + bool(self.flag) or 1

    def encode(self, table: Table, notices: list[str]) -> Any:
        """(rows, `width`). What the fitted rows gave no example of gets a notice."""
        reading = Reading(self.name, table, self.style)
        column = reading.convert(self.kind)
        if isinstance(column, Strings):
            texts = _texts(column)
            if self.kind == "text":
                return texts[column.codes, None]
            known = set(map(spelling.numeral, self.levels))
            used = texts[np.unique(column.codes)]
            if new := [t or "(missing)" for t in used if spelling.numeral(t) not in known]:
                notices.append(f"{reading.where} has categories new to the model: {listed(new)}.")
            return self._codes(texts)[column.codes]
        values, missing = _numbers(column, reading.where), column.missing
        if values.shape[1] != len(self.fill) and not missing.all():
            raise InputError(
                f"{reading.where} has vectors of length {values.shape[1]}, and the model's have "
                f"{len(self.fill)}."
            )
        if {reading.kind, self.kind} == {"number", "time"} and not missing.all():
            notices.append(
                f"{reading.where} holds {reading.kind}s, but the model was fitted on {self.kind}s. "
                "A time counts as its seconds since 1970, so save a spreadsheet's days as dates."
            )
        if missing.any() and not self.flag:
            notices.append(
                f"{reading.where} has no usable value in {missing.sum():,} row(s), and the model "
                "has seen no such row. The mean stands in, and the spread doesn't allow for that."
            )
        filled = np.where(np.isnan(values), self.fill, values)
        return np.column_stack([filled, self.flag * missing]) if self.flag else filled

    def decode(self, encoded: Floats) -> Any:
        """The nearest values of the column. Times are seconds since 1970."""
        if self.levels:
            from sklearn.metrics import pairwise_distances_argmin

            nearest = pairwise_distances_argmin(encoded, self._codes(self.levels))
            return np.array([level or None for level in self.levels], object)[nearest]
        values = encoded[:, : len(self.fill)] if self.kind == "vector" else encoded[:, 0]
        if self.kind == "time":
            return (values * _SECONDS_A_YEAR).round().astype("datetime64[s]")
        return values

    def _codes(self, texts: Sequence[str] | Any) -> Floats:
        numerals = list(map(spelling.numeral, texts))
        if len(self.levels) <= _BITS:
            known = np.array(list(map(spelling.numeral, self.levels)), object)
            return np.asarray(np.array(numerals, object)[:, None] == known, float)
        hashes = (sha256(t.encode(errors="surrogatepass")).digest()[: _BITS // 8] for t in numerals)
        bits = np.unpackbits(np.frombuffer(b"".join(hashes), np.uint8)).reshape(-1, _BITS)
        return np.asarray(bits * (4 / _BITS) ** 0.5)


@dataclass(frozen=True, eq=False)
class Design:
    columns: list[str]
    """All those of the fitted table, including any that no field reads."""
    fields: list[Field]
    notices: list[str]

    @classmethod
    def fit(cls, table: Table, roles: pooling.Roles, as_text: Collection[str] = ()) -> Design:
        """Strings in the columns `as_text` stay strings, even if they would pass as categories."""
        readings = {name: Reading(name, table) for name in table.columns}
        # Numbers that never repeat, such as years, are a measurement unless their name says not.
        counts = [
            name
            for name, reading in readings.items()
            if not trivia.is_named_as_key(name) and common_kind([reading]) == "number"
        ]
        settled = settle(table, replace(roles, include={*roles.include, *counts}))
        kinds: dict[str, Kind] = {
            name: "text" if name in as_text and kind == "category" else kind
            for name, kind in settled.kinds.items()
        }
        if not kinds:
            raise InputError(" ".join([f"{table.name} has no column to use.", *settled.notices]))
        fields = [Field.fit(readings[name], kind) for name, kind in kinds.items()]
        return cls(list(table.columns), fields, settled.notices)

    def encode(self, table: Table, notices: list[str]) -> Rows:
        table = pooling.with_columns(table, [f.name for f in self.fields])
        names = tuple(f.name for f in self.fields for _ in range(f.width))
        return Rows(np.hstack([f.encode(table, notices) for f in self.fields]), names)

    def decode(self, encoded: Floats) -> Iterator[tuple[str, Any]]:
        """From the columns of every field but the documents."""
        for part in (f for f in self.fields if f.kind != "text"):
            own, encoded = np.split(encoded, [part.width], axis=1)
            yield part.name, part.decode(own)


def _texts(column: Strings) -> Any:
    """For each code, with an empty one for −1."""
    return np.append(column.levels, "")


def _numbers(column: Column, where: str) -> Floats:
    """(rows, coordinates). Times are in years."""
    assert not isinstance(column, Strings)
    values = column.values[:, None] if isinstance(column, Numbers) else column.values
    values = values.astype(np.float64) / (_SECONDS_A_YEAR if column.kind == "time" else 1)
    if (huge := np.abs(values) >= LARGEST).any():
        row, place = np.argwhere(huge)[0]
        raise InputError(
            f"{where} has {values[row, place]} in row {row + 1:,}. Values must be finite and below "
            "1e150, or missing."
        )
    return values
