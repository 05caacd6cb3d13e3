"""`independence_test` inside causal-learn's searches, such as the PC algorithm."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from causallearn.utils.cit import CIT_Base, register_ci_test

from gramless.columns.number import Numbers
from gramless.common import checks
from gramless.engine.schedule import in_parallel, serial_blas
from gramless.inference.dependence import independence, setting, variables
from gramless.inference.dependence.setting import Prepared, Setting

__all__ = ["register"]

_NAME = "gramless"
_KEPT_VALUES = 2**22
"""The cache's budget in rows × regressions, a round figure that trades memory against refitting. A
search asks for the same regression many times."""


def register() -> str:
    """Make `gramless.independence_test` known to causal-learn.

    A search, as in ``pc(data, indep_test=register())``, may also be given ``seed`` (by default 0)
    and ``n_permutations`` (999). A p-value is never below 1 / (n_permutations + 1), so the search's
    alpha must be above that.

    Returns
    -------
    str
        The name to pass as ``indep_test``.

    Examples
    --------
    >>> import numpy as np
    >>> from causallearn.utils.cit import CIT
    >>> from gramless.causal_learn import register
    >>> x = np.linspace(-1, 1, 100)
    >>> CIT(np.c_[x, x**2], register())(0, 1) < 0.01
    True
    """
    register_ci_test(_NAME, _IndependenceTest)
    return _NAME


class _IndependenceTest(CIT_Base):  # type: ignore[misc]
    def __init__(self, data: Any, seed: int = 0, n_permutations: int = 999, **options: Any) -> None:
        super().__init__(data, **options)
        self._seed = checks.whole("seed", seed, least=0)
        self._count = checks.whole("n_permutations", n_permutations)
        self.check_cache_method_consistent(_NAME, f"{self._seed} {self._count}")
        variables.check_rows({"data": len(data)}, setting.FEWEST_ROWS)
        self._columns = [Numbers(column) for column in np.asarray(data, float).T]
        kept = lru_cache(max(2, _KEPT_VALUES // len(data)))
        self._setting, self._prepared = lru_cache(64)(self._new_setting), kept(self._prepare)

    def __call__(self, x: int, y: int, condition_set: Iterable[int] | None = None) -> float:
        (x,), (y,), given, key = self.get_formatted_XYZ_and_cachekey(x, y, condition_set)
        if key not in self.pvalue_cache:
            given = tuple(given)
            with serial_blas():
                where, rng = self._setting(given), self._stream(0, x, y, *given)
                both = list(in_parallel(lambda column: self._prepared(column, given), [x, y]))
                result = independence.test(where, both, False, self._count, 0.05, rng)
            self.pvalue_cache[key] = result.pvalue
        return float(self.pvalue_cache[key])

    def _new_setting(self, given: tuple[int, ...]) -> Setting:
        columns = {str(place): self._columns[place] for place in given}
        return Setting(
            {"x": self._columns[:1]}, columns, None, False, self._stream(1, *given), "auto"
        )

    def _prepare(self, place: int, given: tuple[int, ...]) -> Prepared:
        rng = self._stream(2, place, *given)
        return self._setting(given).prepare([variables.encode("x", self._columns[place], rng)], rng)

    def _stream(self, *key: int) -> np.random.Generator:
        """Return the generator for this key, so no p-value depends on the order of the tests."""
        return np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=key))
