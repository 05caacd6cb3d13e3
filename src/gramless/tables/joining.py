"""Pieces of one table, each read on its own, as that table."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats
from gramless.tables.columns import Column, Numbers, Strings, Table, Vectors, column_names, listed
from gramless.tables.kinds import Reading


def join(name: str, pieces: Sequence[Table]) -> Table:
    """Columns are matched by name, and are missing in a piece that lacks them."""
    names = column_names(list({key: None for piece in pieces for key in piece.columns}), name)
    notices = [notice for piece in pieces for notice in piece.notices]
    if partial := [key for key in names if not all(key in piece.columns for piece in pieces)]:
        notices.append(
            f"Some parts of {name} lack {listed(partial)}. Those cells count as missing."
        )
    filled = [with_every(piece, names) for piece in pieces]
    marks = {piece.decimal for piece in pieces} - {None}
    return Table(
        name,
        {key: _joined([Reading(key, piece) for piece in filled]) for key in names},
        typed=all(piece.typed for piece in pieces),
        decimal=marks.pop() if len(marks) == 1 else None,
        point_is_usual=all(piece.point_is_usual for piece in pieces),
        pieced=True,
        notices=list(dict.fromkeys(notices))[:10],
    )


def with_every(table: Table, names: Collection[str]) -> Table:
    absent = Numbers(np.full(len(table), np.nan))
    return replace(table, columns=dict.fromkeys(names, absent) | dict(table.columns))


def _joined(sides: Sequence[Reading]) -> Column:
    filled = [side.column for side in sides if not side.column.missing.all()] or [sides[0].column]
    usual = filled[0]
    if isinstance(usual, Numbers) and all(column.kind == usual.kind for column in filled):
        return Numbers(_values(sides, filled), usual.kind)
    if not any(isinstance(column, Vectors) for column in filled):
        declared = any(column.kind == "category" for column in filled)
        return replace(_strings(sides), kind="category" if declared else "string")
    if len({c.values.shape[1:] if isinstance(c, Vectors) else None for c in filled}) > 1:
        raise InputError(f"Column {sides[0].name!r} must hold vectors of one length in every file.")
    return Vectors(_values(sides, filled))


def _values(sides: Sequence[Reading], filled: Sequence[Any]) -> Floats:
    blank = np.full(filled[0].values.shape[1:], np.nan, filled[0].values.dtype)
    columns: list[Any] = [side.column for side in sides]
    return np.concatenate(
        [
            c.values if c in filled else np.broadcast_to(blank, (len(c), *blank.shape))
            for c in columns
        ]
    )


def _strings(sides: Sequence[Reading]) -> Strings:
    """Only the levels that rows have are kept, as a piece may be a few rows of a large batch."""
    codes = []
    names: list[str | None] = []
    for side in sides:
        column = side.column
        if not isinstance(column, Strings):
            column = side.convert("presence" if column.missing.all() else "category")
        assert isinstance(column, Strings)
        used, own = np.unique(column.codes, return_inverse=True)
        codes.append(own + len(names))
        names += [None if code < 0 else column.levels[code] for code in used.tolist()]
    return Strings.coded(np.concatenate(codes), names)
