"""The kinds of column whose values are labels with no order."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from gramless.columns.base import (
    DIRT,
    FEW_VALUES,
    Column,
    Condition,
    Encoder,
    Role,
    Rows,
    Sides,
    Style,
    census,
)
from gramless.columns.cells import Levels
from gramless.columns.clauses import Clause, Split, z_of_shares
from gramless.columns.raw import RawColumn, Strings
from gramless.common import privacy, wording
from gramless.common.errors import InputError
from gramless.common.types import Bools, Floats, Ints
from gramless.sources.options import NA_SPELLINGS
from gramless.sources.parse_numbers import numeral

MAX_CATEGORIES = 100_000
"""A round limit, past which a column is more likely to be a key than to hold labels."""
MOST_FLAGS = 12
"""This many categories get a feature each. It is a round figure that leaves a panel some room."""
_EMPTY = '""'
_LIKE_LABELS = {
    "NA": re.compile(r"[A-Z]{2,5}"),
    "None": re.compile(r"[A-Z][a-z].*"),
    "none": re.compile(r"[a-z].*"),
}
"""The words for a missing value that are also real labels, and how their fellows are written."""


@dataclass(frozen=True, eq=False)
class Categories(Strings, Column):
    kind: ClassVar[str] = "category"
    form: ClassVar[Any] = "label"
    noun: ClassVar[str] = "category"

    @classmethod
    def fit_styles(cls, sides: Sides) -> list[Style]:
        """Settle which spellings of NA are labels, and which labels are the same number.

        A spelling is a label if a side with types has it or, where none has types, if it reads like
        the other labels. An empty string is a label too, unless one side is a text file, which
        can't tell it from a missing value.
        """
        untyped = any(side.untyped for side in sides)
        only_text = cls.form == "label" and all(side.untyped for side in sides)
        missing: dict[str, bool] = {}
        for side in sides:
            for text in side.strings.levels[side.blank]:
                label = not (untyped if text == "" else side.is_na(text))
                label |= only_text and _reads_like_a_label(text, side)
                missing[text] = missing.get(text, True) and not label
        spellings, distinct = _spellings_of_numbers(sides) if cls.form == "label" else ({}, [])
        return [{"missing": missing, "spellings": spellings, "distinct": distinct}] * len(sides)

    @classmethod
    def convert(cls, side: RawColumn, style: Style) -> Self:
        if not (side.declared or side.has_text) and side.stored.kind == "vector" and side.kind:
            raise InputError(f"{side.where} holds vectors, which can't be read as categories.")
        known, spellings = style.get("missing", {}), style.get("spellings")
        names = side.strings.levels.tolist()
        for place in np.flatnonzero(side.blank).tolist():
            text = names[place]
            usual = side.is_na(text) or (style.get("always_na") and text.lower() in NA_SPELLINGS)
            names[place] = None if known.get(text, usual) else text or _EMPTY
        if spellings:
            names = [text and spellings.get(numeral(text), text) for text in names]
        return cls.coded(side.strings.codes, names)

    @property
    def type_name(self) -> str:
        return "string"

    def take(self, rows: Rows) -> Self:
        return replace(self, codes=self.codes[rows])

    def followed_by(self, other: Self) -> Self:
        shifted = np.where(other.missing, -1, other.codes + len(self.levels))
        return self.coded(np.r_[self.codes, shifted], [*self.levels, *other.levels])

    def identities(self) -> Floats:
        return self.spread(np.random.default_rng(0).random(len(self.levels)))

    def fit_encoder(self) -> Encoder:
        cells = Levels.fit(self.codes, self.levels)
        return CategoryEncoder(cells, min(cells.common or 1, MOST_FLAGS))

    def show(self, row: int) -> str:
        return str(self.levels[self.codes[row]])


class Types(Categories):
    """The type of each value, which is all that can be compared of, say, numbers with words."""

    kind = "type"

    @classmethod
    def recognises(cls, sides: Sides) -> bool:
        if any(side.stored.nested and side.kind for side in sides):
            return True
        kinds = {"number" if s.kind == "boolean" else s.kind for s in sides if s.kind}
        pure = all(
            max(s.census.values(), default=0) >= (1 - DIRT) * s.census.total() for s in sides
        )
        return len(kinds) > 1 and pure and sum(side.distinct for side in sides) > FEW_VALUES

    @classmethod
    def fit_styles(cls, sides: Sides) -> list[Style]:
        return [{} for _ in sides]

    @classmethod
    def convert(cls, side: RawColumn, style: Style) -> Self:
        if side.is_decoded:
            return cls.coded(-side.stored.missing.astype(int), [f"<{side.stored.type_name}>"])
        names = (kind and f"<{kind}>".replace("category", "string") for kind in side.level_kinds)
        return cls.coded(side.strings.codes, names)


@dataclass(frozen=True, eq=False)
class CategoryEncoder(Encoder):
    cells: Levels
    flags: int

    def place(self, column: Categories) -> Ints:
        return self.cells.place(column.codes, column.levels)

    def describe(self, feature: int, name: str) -> str:
        named = feature < min(self.flags, len(self.cells.names))
        return f"{name} = {self.cells.shown[feature]}" if named else f"{name} being missing"

    def clauses(self, column: Categories, split: Split) -> Iterator[Clause]:
        two, single = np.count_nonzero(self.cells.counts[1:]) == 2, self.cells.single
        bar, strongest = split.bar(1 if two else single.sum()), 0.0
        for cell in [split.telling_of_two] if two else np.argsort(-np.abs(split.z * single))[:3]:
            if single[cell] and abs(split.z[cell]) > bar:
                strongest = max(strongest, abs(split.z[cell]))
                yield self._of_a_level(cell, column.noun, split)
        if len(self.cells.names) > FEW_VALUES:
            yield from (c for c in _of_prefixes(column, split) if abs(c.z) > 1.2 * strongest)

    def _of_a_level(self, cell: int, noun: str, split: Split) -> Clause:
        level = privacy.shown(self.cells.names[cell - 1], split.counts[:, cell].sum())
        before, after = split.shares[:, cell].tolist()
        name, kind = wording.name(level), "share"
        text = f"{name} {wording.shares(before, after)}"
        details = {"value": level, "before": before, "after": after}
        if split.of_a_part:
            return Clause(split.z[cell], text, kind, details)
        if not before:
            text, kind = f"new {noun} {name}, {wording.percent(after)}", "new"
        elif not after:
            text, kind = f"{noun} {name} is gone (was {wording.percent(before)})", "gone"
        return Clause(split.z[cell], text, kind, details)

    def conditions(self, column: Categories, name: str, target: Floats) -> Iterator[Condition]:
        pairs = zip(self.cells.names[:FEW_VALUES], self.cells.shown, strict=False)
        for turn, level in enumerate(level for level, shown in pairs if level == shown):
            yield Condition(f"{name} = {wording.name(level)}", partial(_has, np.equal, level))
            if turn < 3 < len(self.cells.names):
                yield Condition(
                    f"{name} ≠ {wording.name(level)}", partial(_has, np.not_equal, level)
                )

    @property
    def _roles(self) -> list[Role]:
        return [Role.FLAG] * self.flags

    def _features(self, column: Categories, cells: Ints) -> Floats:
        flagged = np.arange(1, self.flags + 1, dtype=cells.dtype)[:, None] == cells
        return np.asarray(flagged.T, np.float32)


def _of_prefixes(column: Categories, split: Split) -> Iterator[Clause]:
    """Yield the start that labels such as postcodes share, if its share moved most."""
    starts = [{level[:length] for length in (1, 2, 3)} for level in column.levels]
    places = {
        start: k for k, start in enumerate(sorted(set().union(*starts), key=lambda s: (-len(s), s)))
    }
    sides = ~split.second, split.second
    rows = np.array(
        [np.bincount(column.codes[s] + 1, minlength=len(starts) + 1)[1:] for s in sides]
    )
    counts, sizes = np.zeros((2, len(places))), np.array([[side.sum()] for side in sides])
    levels = np.repeat(np.arange(len(starts)), list(map(len, starts)))
    np.add.at(counts.T, [places[start] for own in starts for start in own], rows.T[levels])
    z = z_of_shares(counts / sizes, sizes)
    z *= counts.sum(axis=0) >= privacy.FEWEST_ROWS
    if abs(z[best := int(np.abs(z).argmax())]) > split.bar(len(places)):
        start, moved = list(places)[best], wording.shares(*(counts / sizes)[:, best])
        yield Clause(
            z[best], f"values that start with {start!r} {moved}", "prefix", {"value": start}
        )


def key_of(label: str, style: Style) -> str:
    """Return what a saved model or monitor knows a label by. 007 is 7, unless it has seen both."""
    return label if label in style.get("distinct", ()) else numeral(label)


def mixture_notices(name: str, sides: Sides) -> list[str]:
    """Say why a column that is mostly numbers is read as categories."""
    counts = census(sides)
    words = sum(
        (side.rows_of(side.texts_other_than("number", "boolean")) for side in sides), Counter[str]()
    )
    if not words or 2 * counts["number"] < counts.total():
        return []
    share = 1 - counts["number"] / counts.total()
    start = f"Column {name!r} is read as categories, as {share:.0%} of its values aren't numbers: "
    return [privacy.Quoting.of(start, words, ".")]


def _reads_like_a_label(text: str, side: RawColumn) -> bool:
    """Return whether a word for a missing value is written as the column's labels are.

    So is NA among EU and APAC, and None among Mild and Severe, unless the user has listed the words
    that mean missing, or the file has the same word in a column of numbers or dates.
    """
    pattern = _LIKE_LABELS.get(text)
    if pattern is None or side.table.options.na != NA_SPELLINGS:
        return False
    others = side.strings.levels[~side.blank][:FEW_VALUES]
    if not len(others) or np.mean([bool(pattern.fullmatch(one)) for one in others]) < 0.75:
        return False
    return not any(other.has_cell(text) and other.kind != "category" for other in side.siblings())


def _spellings_of_numbers(sides: Sides) -> tuple[dict[str, str], list[str]]:
    """Return the spelling that each number takes, and the labels that are told apart by spelling.

    A side that holds just numbers may have lost the zeros of 007, and takes the other's spelling.
    """
    each = [
        {text: numeral(text) for text in side.strings.levels[:MAX_CATEGORIES]} for side in sides
    ]
    shared = {key for own in each for key, count in Counter(own.values()).items() if count > 1}
    pairs = sorted(((t, key) for own in each for t, key in own.items()), key=lambda p: len(p[0]))
    distinct = [text for text, key in pairs if key in shared]
    if len(sides) == 1 or not any(side.stored.kind in ("number", "boolean") for side in sides):
        return {}, distinct
    return {key: text for text, key in pairs if key not in shared}, distinct


def _has(relation: np.ufunc, level: str, column: Categories) -> Bools:
    return np.asarray(np.append(relation(column.levels, level), False)[column.codes])
