"""A table as the rows that a model's kernel reads: numbers in their own units, and documents."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

import numpy as np

from gramless.columns import key
from gramless.columns.category import Categories, key_of
from gramless.columns.kinds import kind_of
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Field, Roles, Schema, field_of_version_1
from gramless.columns.text import Texts
from gramless.common.errors import InputError
from gramless.common.limits import LARGEST_TO_SQUARE
from gramless.common.types import Bools, Floats
from gramless.common.wording import listed
from gramless.kernels._rows import Rows
from gramless.linalg import neighbours
from gramless.models.scaling import numeric_columns, numeric_places
from gramless.sources.table import Table

_SECONDS_A_YEAR = 365.25 * 86_400
_MARGIN = 0.05
"""A number is unseen if it lies beyond the fitted range by this share of it. It is a judgement,
which spares the rows that are merely the next most extreme."""
_BITS = 32
"""Up to this many categories are one-hot. More get this many bits of a hash, of which about half
differ between any two. It is a round figure that trades even distances against columns."""


@dataclass(frozen=True, eq=False)
class NumberInput:
    """Encodes a column of numbers or vectors as it is, and one of times in years."""

    field: Field
    fill: list[float]
    """What stands for a missing number, or for each missing coordinate of a vector."""
    flag: float
    """The value that marks missing rows in one more column, or 0 if the fit had no such rows."""

    @classmethod
    def fit(cls, field: Field, column: Any, side: ColumnParser) -> NumberInput:
        values = np.ma.masked_invalid(_numbers(column, side))
        flag = float(np.linalg.norm(values.std(axis=0).filled(0))) or 1.0
        return cls(field, values.mean(axis=0).filled(0).tolist(), flag * bool(column.missing.any()))

    @property
    def width(self) -> int:
        return len(self.fill) + bool(self.flag)

    def encode(self, column: Any, side: ColumnParser, notices: list[str]) -> Any:
        values, missing = _numbers(column, side), column.missing
        if values.shape[1] != len(self.fill) and not missing.all():
            raise InputError(
                f"{side.where} has vectors of length {values.shape[1]}, and the model's have "
                f"{len(self.fill)}."
            )
        kinds = {side.kind, column.kind}
        # Version 1, whose styles have this key, stored durations as numbers of seconds.
        durations = kinds == {"number", "duration"} and "always_na" not in self.field.styles[0]
        if durations or kinds == {"number", "time"}:
            notices.append(
                f"{side.where} holds {side.kind}s, but the model was fitted on {column.kind}s. "
                "Times and durations count in seconds, so save a spreadsheet's days as dates."
            )
        notices += side.loss_notices(column)
        if missing.any() and not self.flag:
            notices.append(
                f"{side.where} has no usable value in {missing.sum():,} row(s), and the model "
                "has seen no such row. The mean stands in, and the spread doesn't allow for that."
            )
        filled = np.where(np.isnan(values), self.fill, values)
        return np.column_stack([filled, self.flag * missing]) if self.flag else filled

    def is_unseen(self, column: Any, side: ColumnParser, extent: Floats) -> Bools:
        low, high = extent[:, : len(self.fill)]
        # Among many coordinates, some always lie a little outside.
        margin = (high - low) * (_MARGIN if len(self.fill) == 1 else 10 * _MARGIN)
        if column.missing.all():
            return np.full(len(column), not self.flag)
        values = _numbers(column, side)
        outside = ((values < low - margin) | (values > high + margin)).any(axis=1)
        return np.asarray(outside | (column.missing & (not self.flag)))

    def decode(self, encoded: Floats) -> Any:
        values = encoded[:, : len(self.fill)] if self.field.form == "vector" else encoded[:, 0]
        if self.field.kind == "time":
            return (values * _SECONDS_A_YEAR).round().astype("datetime64[s]")
        return values


@dataclass(frozen=True, eq=False)
class LabelInput:
    """Encodes a column of categories as one-hot columns, or as the bits of a hash."""

    field: Field
    levels: list[str]
    """The categories that the fit saw. The empty string stands for missing."""

    @classmethod
    def fit(cls, field: Field, column: Categories, side: ColumnParser) -> LabelInput:
        used = sorted(np.append(column.levels, "")[np.unique(column.codes)])
        return cls(field, list({key_of(level, field.styles[0]): level for level in used}.values()))

    @property
    def width(self) -> int:
        return min(len(self.levels), _BITS)

    def encode(self, column: Categories, side: ColumnParser, notices: list[str]) -> Any:
        texts, known = np.append(column.levels, ""), set(self._keys(self.levels))
        used = texts[np.unique(column.codes)]
        if new := [
            t or "(missing)" for t, k in zip(used, self._keys(used), strict=True) if k not in known
        ]:
            notices.append(f"{side.where} has categories new to the model: {listed(new)}.")
        return self._codes(texts)[column.codes]

    def is_unseen(self, column: Categories, side: ColumnParser, extent: Floats) -> Bools:
        known = set(self._keys(self.levels))
        return np.array([k not in known for k in self._keys([*column.levels, ""])])[column.codes]

    def decode(self, encoded: Floats) -> Any:
        nearest = neighbours.nearest(encoded, self._codes(self.levels))
        return np.array([level or None for level in self.levels], object)[nearest]

    def _keys(self, texts: Any) -> Any:
        return np.array([key_of(text, self.field.styles[0]) for text in texts], object)

    def _codes(self, texts: Any) -> Floats:
        keys = self._keys(texts)
        if len(self.levels) <= _BITS:
            return np.asarray(keys[:, None] == self._keys(self.levels), float)
        hashes = (sha256(t.encode(errors="surrogatepass")).digest()[: _BITS // 8] for t in keys)
        bits = np.unpackbits(np.frombuffer(b"".join(hashes), np.uint8)).reshape(-1, _BITS)
        return np.asarray(bits * (4 / _BITS) ** 0.5)


@dataclass(frozen=True, eq=False)
class DocumentInput:
    """Passes a column of text on as it is, for a kernel on documents."""

    field: Field
    width = 1

    @classmethod
    def fit(cls, field: Field, column: Texts, side: ColumnParser) -> DocumentInput:
        return cls(field)

    def encode(self, column: Texts, side: ColumnParser, notices: list[str]) -> Any:
        return column.documents()[:, None]

    def is_unseen(self, column: Texts, side: ColumnParser, extent: Floats) -> Bools:
        return np.zeros(len(column), bool)


_INPUTS: dict[str, Any] = {
    "scalar": NumberInput,
    "vector": NumberInput,
    "label": LabelInput,
    "document": DocumentInput,
}


@dataclass(frozen=True, eq=False)
class Design:
    """The fitted encoding of a table's columns, which reads later tables in the same way."""

    columns: list[str]
    """All the columns of the fitted table, including any that no input reads."""
    inputs: Sequence[Any]
    notices: list[str]

    @classmethod
    def fit(cls, table: Table, roles: Roles, as_text: Collection[str] = ()) -> Design:
        """Choose each column's encoding. Strings in the columns `as_text` are always documents."""
        # Numbers that never repeat, such as years, are a measurement unless their name says not.
        named = (
            n for n in table.columns if not (key.is_named_as_key(n) or key.is_unnamed_index(n))
        )
        counts = [
            name for name in named if kind_of([ColumnParser.of(table, name)]).kind == "number"
        ]
        schema = Schema.fit([table], replace(roles, include={*roles.include, *counts}), times=True)
        if not schema.fields:
            raise InputError(" ".join([f"{table.name} has no column to use.", *schema.notices]))
        inputs = []
        for field in schema.fields:
            kind = Texts.kind if field.name in as_text and field.form == "label" else field.kind
            # A prediction is smooth in its inputs, so rounding errors need no cure here.
            field = Field(field.name, kind, [{**field.styles[0], "decimals": None}])
            side = ColumnParser.of(table, field.name)
            inputs.append(_INPUTS[field.form].fit(field, field.read(table), side))
        return cls(schema.columns, inputs, schema.notices)

    @property
    def fields(self) -> list[Field]:
        return [one.field for one in self.inputs]

    def encode(self, table: Table, notices: list[str]) -> Rows:
        """Encode any rows. What the fitted rows gave no example of gets a notice."""
        table = table.with_columns([field.name for field in self.fields])
        columns = Schema(self.columns, self.fields).apply(table)
        parts = [
            one.encode(column, ColumnParser.of(table, name), notices)
            for one, (name, column) in zip(self.inputs, columns.items(), strict=True)
        ]
        return Rows(
            np.hstack(parts), tuple(one.field.name for one in self.inputs for _ in range(one.width))
        )

    def unseen(self, table: Table, extent: Floats) -> dict[str, Bools]:
        """Return, for each input, which rows have a value unlike any in the `extent` of the fit."""
        table, found = table.with_columns([field.name for field in self.fields]), {}
        for one in self.inputs:
            own, extent = np.split(extent, [one.width], axis=1)
            side = ColumnParser.of(table, one.field.name)
            found[side.name] = one.is_unseen(one.field.read(table), side, own)
        return found

    def decode(self, encoded: Floats) -> Iterator[tuple[str, Any]]:
        """Yield the nearest values of each column, from the features of all but the documents."""
        for one in (one for one in self.inputs if one.field.form != "document"):
            own, encoded = np.split(encoded, [one.width], axis=1)
            yield one.field.name, one.decode(own)


def extent(rows: Rows) -> Floats:
    """Return the least and the greatest of each column, with 0 for all but plain numbers.

    Sparse rows have none.
    """
    if not isinstance(rows.values, np.ndarray):
        return np.zeros((2, 0))
    found, values = np.zeros((2, rows.width)), numeric_columns(rows)
    found[:, numeric_places(rows)] = values.min(axis=0), values.max(axis=0)
    return found


def input_of_version_1(
    name: str, kind: str, style: Any, fill: Any, flag: float, levels: Any
) -> Any:
    field = field_of_version_1(name, kind, style, levels or ())
    if field.form == "document":
        return DocumentInput(field)
    return LabelInput(field, levels) if field.form == "label" else NumberInput(field, fill, flag)


def _numbers(column: Any, side: ColumnParser) -> Floats:
    values = column.values[:, None] if column.values.ndim == 1 else column.values
    values = values.astype(np.float64) / (_SECONDS_A_YEAR if column.kind == "time" else 1)
    if (huge := np.abs(values) >= LARGEST_TO_SQUARE).any():
        row, place = np.argwhere(huge)[0]
        (position,) = side.table.locate(np.array([row]))
        raise InputError(
            f"{side.where} has {values[row, place]} in row {position + 1:,}. Values must be finite "
            "and below 1e150, or missing."
        )
    return np.asarray(values)
