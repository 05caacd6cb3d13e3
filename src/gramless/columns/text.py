"""The kind of column whose values are free text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from gramless.columns import clauses
from gramless.columns.base import SAMPLE, Condition, Encoder, Sides, census
from gramless.columns.category import Categories
from gramless.columns.clauses import Clause, Split
from gramless.columns.components import ComponentEncoder
from gramless.common import privacy, wording
from gramless.common.types import Bools, Floats, Matrix
from gramless.kernels import WordNgrams, _scales
from gramless.kernels._documents import WORD

_VOCABULARY = 2000
"""This many common words are counted one by one. It is a round figure that bounds the time."""
_WORD = re.compile(WORD)
_SPACED_OR_NOT = re.compile(
    r"[\u0e00-\u0e7f\u3040-\u9fff]{1,3}|\S+"
)  # Some scripts have no spaces.


class Texts(Categories):
    kind = "text"
    form = "document"
    noun = "word"

    @classmethod
    def recognises(cls, sides: Sides) -> bool:
        """Return whether the values are mostly distinct, with three or more words on average."""
        levels = [side.strings.levels[~side.blank] for side in sides if not side.is_decoded]
        texts = [text for own in levels for text in own[:: len(own) // 1000 + 1]]
        distinct = sum(side.distinct for side in sides)
        return cls.is_prose(texts, distinct, census(sides).total())

    @staticmethod
    def is_prose(some: Sequence[str], distinct: int, rows: int) -> bool:
        """Return whether a column is free text, given some of its values and how many differ."""
        words = (len(_SPACED_OR_NOT.findall(text)) for text in some)
        return Texts.is_varied(distinct, rows) and sum(words) >= 3 * len(some) > 0

    @staticmethod
    def is_varied(distinct: float, rows: int) -> bool:
        """Return whether a column has too many distinct values for them to be labels."""
        return distinct > min(rows / 2, 400)

    @staticmethod
    def words(text: str) -> set[str]:
        return set(_WORD.findall(text.lower()))

    def lengths(self) -> Floats:
        return self.spread([len(text) for text in self.levels])

    def documents(self) -> Any:
        """Return what a kernel on documents is to read of each row."""
        return np.append(self.levels, "")[self.codes]

    def vocabulary(self, most: int) -> list[str]:
        """Return the words that are in the most rows. There is always at least one."""
        texts = self.levels[self.codes[~self.missing]]
        counts = Counter(word for text in texts for word in sorted(self.words(text)))
        return [word for word, _ in counts.most_common(most)] or [""]

    def mentions(self, words: Sequence[str], known_as: Callable[[str], str] = str) -> Matrix:
        """Return a sparse array (rows, words), with 1 where a row has a word `known_as` that."""
        from scipy.sparse import csr_array

        places, (used, rows) = (
            dict(zip(words, range(len(words)), strict=True)),
            np.unique(self.codes, return_inverse=True),
        )
        texts = np.append(self.levels, "")[used]
        each = (map(known_as, self.words(text)) for text in texts)
        found = [sorted(places[word] for word in own if word in places) for own in each]
        starts = np.cumsum([0, *map(len, found)])
        entries = np.ones(starts[-1]), [place for own in found for place in own], starts
        return csr_array(entries, shape=(len(used), len(words)))[rows]

    def fit_encoder(self) -> Encoder:
        some = self.take(_scales.sample(np.arange(len(self)), 5 * SAMPLE))
        words = sorted(some.vocabulary(_VOCABULARY))
        rows = np.ones(len(some)) @ some.mentions(words)
        shown = list(map(privacy.shown, words, rows))
        return TextEncoder(words=words, shown=shown).fitted(self)


@dataclass(frozen=True, eq=False, kw_only=True)
class TextEncoder(ComponentEncoder):
    words: list[str]
    shown: list[str]
    """What a report may say for each word."""

    def lengths(self, column: Texts) -> Floats:
        return column.lengths()

    def points(self, column: Texts) -> Matrix:
        return WordNgrams().features(column.documents())

    def coordinates(self, column: Texts) -> Matrix:
        return column.mentions(self.words)

    def rates(self, column: Texts, second: Bools) -> Floats:
        """Return the share of each sample's rows that have each word."""
        return np.asarray(
            [side / side.sum() for side in (~second, second)] @ self.coordinates(column)
        )

    def clauses(self, column: Texts, split: Split) -> Iterator[Clause]:
        yield from clauses.of_quantiles(column.lengths(), self.cells, split, "length")
        sizes = np.bincount(split.second, minlength=2)[:, None]
        z = clauses.z_of_shares(rates := self.rates(column, split.second), sizes.astype(float))
        for k in np.argsort(-np.abs(z))[:3]:
            if abs(z[k]) > split.bar(len(z)):
                text = f"{column.noun} “{self.shown[k]}” {wording.shares(*rates[:, k])}"
                yield Clause(z[k], text, "word", {"value": self.shown[k]})

    def conditions(self, column: Texts, name: str, target: Floats) -> Iterator[Condition]:
        mentions = self.coordinates(column)
        telling = (target @ mentions) ** 2 / (np.ones(len(target)) @ mentions + 1)
        named = (k for k in np.argsort(-telling, kind="stable") if self.shown[k] == self.words[k])
        for word in (self.words[k] for k in islice(named, 4)):
            yield Condition(f"{name} has the {column.noun} “{word}”", partial(_mentions, word))


def _mentions(word: str, column: Texts) -> Bools:
    return np.asarray(column.mentions([word]).toarray()[:, 0] > 0)
