"""Kernels on documents."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Matrix
from gramless.kernels._base import Kernel
from gramless.kernels._dot import FeatureMap
from gramless.kernels._expression import Expr
from gramless.kernels._rows import Rows, as_rows

WORD = r"(?u)\b\w+\b"


@dataclass(frozen=True)
class Ngrams(Kernel):
    shortest: int
    longest: int
    _unit: ClassVar[str]

    def __post_init__(self) -> None:
        checks.whole("longest", self.longest, least=checks.whole("shortest", self.shortest))

    def features(self, documents: Any) -> Matrix:
        """Return each document's n-gram counts as a sparse unit vector, ignoring case.

        Pass this method to `after` for any other kernel on documents:
        ``Gaussian().after(WordNgrams().features)``.

        Parameters
        ----------
        documents : array-like of str
            One column of strings.

        Returns
        -------
        scipy.sparse.csr_array
            A row for each document. N-grams are hashed to 2²⁰ columns, so no vocabulary is kept.
        """
        from scipy.sparse import csr_array
        from sklearn.feature_extraction.text import HashingVectorizer

        values = as_rows(documents, "documents").values
        if values.shape[1] != 1 or not all(isinstance(text, str) for text in values[:, 0]):
            raise InputError(
                f"{type(self).__name__} needs one column of strings. Choose it with .on(column)."
            )
        hasher = HashingVectorizer(
            analyzer=self._unit,
            token_pattern=WORD if self._unit == "word" else None,
            ngram_range=(self.shortest, self.longest),
            alternate_sign=False,
            dtype=np.float64,
        )
        return csr_array(hasher.transform(values[:, 0]))

    def _express(self, rows: Rows) -> Expr:
        return FeatureMap(self.features)._express(rows)


@dataclass(frozen=True)
class WordNgrams(Ngrams):
    """The cosine between two documents' counts of word n-grams, ignoring case.

    Parameters
    ----------
    shortest, longest : int, default 1 and 2
        The least and the most words in an n-gram.

    Examples
    --------
    >>> from gramless.kernels import WordNgrams
    >>> WordNgrams(1, 1)(["red wine"], ["white wine", "beer"]).round(3)
    array([[0.5, 0. ]])
    """

    shortest: int = 1
    longest: int = 2
    _unit: ClassVar[str] = "word"


@dataclass(frozen=True)
class CharNgrams(Ngrams):
    """The cosine between two documents' counts of character n-grams, ignoring case.

    Parameters
    ----------
    shortest, longest : int, default 2 and 4
        The least and the most characters in an n-gram.

    Examples
    --------
    >>> from gramless.kernels import CharNgrams
    >>> CharNgrams(2, 2)(["cat"], ["Cap", "dog"]).round(3)
    array([[0.5, 0. ]])
    """

    shortest: int = 2
    longest: int = 4
    _unit: ClassVar[str] = "char"
