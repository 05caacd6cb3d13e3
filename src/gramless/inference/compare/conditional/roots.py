"""The fewest columns that account for a change, and the way in which each does.

A column is a root if the population *moved* in it, so that given the column no change is left, or
if it was *damaged*, so that without the column none is. Clues suggest a few columns, and the test
of `compare` itself decides.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats
from gramless.engine.schedule import serial_blas
from gramless.features.panels import panels_of
from gramless.inference.compare import in_memory
from gramless.inference.compare.conditional import clues, given
from gramless.inference.compare.conditional.given import Strata, in_both
from gramless.inference.compare.pooling import Pooled
from gramless.inference.compare.settings import Settings
from gramless.resampling import evidence, matching

MOST_ROOTS = 3
"""More columns than this are no explanation."""
_PERMUTATIONS, _LEVEL, _FALLBACK_LEVEL = 199, 0.05, 0.01
"""Roots account for a change if the test of what is left has a p-value above `_LEVEL`. Chance alone
fails that in one run of twenty, so `_FALLBACK_LEVEL` is enough if no further column stands out."""
_CANDIDATES, _TIE, _NEARLY = 3, 2.0, 0.75
"""The columns that are tried at each step. One is tried as a rival if its log odds are within
`_TIE` of the root's, or `_NEARLY` as high. All are round figures that bound the number of tests."""
_CLEARLY_CHANGED, _WEIGHT_OF_RELATIONS = 6.0, 0.1
"""The log odds above which a column has plainly changed, and the weight of relations once one has.
Both are judgements, which `benchmarks/why.py` bears out."""
_SURELY_CHANGED = 15.0
"""With a column's log odds still above this, the test would surely find a change, and isn't run."""
_UNMATCHED_BY_CHANCE = 0.02
"""Rare values and the ends of a range leave about this share of some hundred rows unmatched."""
_ENOUGH_MATCHED = 0.3
"""A test given a column finds nothing if it has few rows, so this share must have counterparts."""


@dataclass(frozen=True)
class Root:
    column: str
    way: str
    """It is "moved" if the change goes given the column, "damaged" if it goes without the column,
    and "alone" if it goes either way."""


@dataclass(frozen=True)
class Why:
    """The columns that account for a change. There are none if no small set does."""

    roots: list[Root] = field(default_factory=list)
    followers: list[str] = field(default_factory=list)
    """The other changed columns, in which no change is left given the roots that moved."""
    alternatives: list[str] = field(default_factory=list)
    """The columns that would do as well as the last root."""
    unmatched: float = 0.0
    """The share of `after` that has new categories in the roots that moved, if it is notable."""


class _Hypothesis(NamedTuple):
    moved: tuple[str, ...] = ()
    damaged: tuple[str, ...] = ()

    def extended(self, name: str) -> tuple[_Hypothesis, _Hypothesis]:
        """Return the hypotheses that a column was damaged as well, and that it moved as well."""
        moved, damaged = self
        return _Hypothesis(moved, (*damaged, name)), _Hypothesis((*moved, name), damaged)


@dataclass(eq=False)
class RootSearch:
    """A search that waits until its answer is asked for."""

    pooled: Pooled
    settings: Settings
    changed: Sequence[str]
    seed: int
    is_needed: bool
    """Whether the test found a change. If not, there is nothing to search for."""
    known: Why = field(default_factory=Why)
    """The answer if no search is needed. The changed rows of a rebuilt table may give one."""
    answer: Why | None = None

    def run(self) -> Why:
        if self.answer is None:
            question = self.pooled, self.settings, self.changed, self.seed
            self.answer = _find(*question) if self.is_needed else self.known
        return self.answer


@serial_blas()
def _find(pooled: Pooled, settings: Settings, changed: Sequence[str], seed: int) -> Why:
    """Add roots one by one, until no change is left. `changed` are the columns that were named."""
    search = _Search(pooled, settings, changed, seed)
    state, roots, fallback = _Hypothesis(settings.given), list[Root](), Why()
    for _ in range(MOST_ROOTS):
        candidates = search.candidates(state)
        if not candidates:
            break
        for place, (name, score) in enumerate(candidates):
            if way := search.way(state, name, _LEVEL):
                near = min(score - _TIE, _NEARLY * score)
                rivals = (other for other, its in candidates[place + 1 :] if its > near)
                tied = [other for other in rivals if search.way(state, other, _LEVEL)]
                return search.account([*roots, Root(name, way)], tied)
        name = candidates[0][0]
        way = None if fallback.roots else search.way(state, name, _FALLBACK_LEVEL)
        if way:
            fallback = search.account([*roots, Root(name, way)], [])
        moves = [(name, one) for name, _ in candidates[:2] for one in state.extended(name)]
        name, state = min(moves, key=lambda move: search.evidence_left(move[1]))
        roots.append(Root(name, "moved" if name in state.moved else "damaged"))
    return fallback


class _Search:
    """The clues and the tests of any hypothesis, each of which is worked out once."""

    def __init__(
        self, pooled: Pooled, settings: Settings, changed: Sequence[str], seed: int
    ) -> None:
        self._pooled, self._changed, self._rng = pooled, changed, np.random.default_rng(seed)
        self._settings = replace(settings, permutations=_PERMUTATIONS, exact=False)
        self._owners = np.array([pooled.owners[column.name] for column in pooled.encoded], object)
        self._panels = panels_of(pooled.encoded)
        self._strata: dict[tuple[str, ...], Strata] = {}
        self._clues: dict[tuple[str, ...], tuple[Floats, Floats, Floats]] = {}
        self._pvalues: dict[_Hypothesis, float] = {}

    def candidates(self, state: _Hypothesis) -> list[tuple[str, float]]:
        """Return the likeliest next roots with their log odds, if any stands out from chance."""
        own, related = self._scores(state)
        scores = np.logaddexp(own, 0) + related * (
            _WEIGHT_OF_RELATIONS if own.max(initial=0) > _CLEARLY_CHANGED else 1
        )
        found: dict[str, float] = {}
        # Evidence must beat the best of so many columns by chance, and more so after one root.
        is_first = state == _Hypothesis(self._settings.given)
        bar = np.log(max(len(own), 1)) * (0.5 if is_first else 1)
        for place in _ranked(scores, own + related):
            name = self._owners[place]
            stands_out = max(own[place], related[place]) > bar or name in self._changed
            if stands_out and name not in (*state.moved, *state.damaged):
                found.setdefault(name, float(scores[place]))
        return list(found.items())[:_CANDIDATES]

    def way(self, state: _Hypothesis, name: str, level: float) -> str | None:
        """Return the way in which one more column accounts for the change, if it does."""
        without, if_given = (self._pvalue(one) > level for one in state.extended(name))
        if without and if_given:
            return "alone" if name in self._changed and not self._unmatched(name) else "damaged"
        return "damaged" if without else "moved" if if_given else None

    def account(self, roots: list[Root], tied: list[str]) -> Why:
        others = [name for name in self._changed if name not in (root.column for root in roots)]
        if others and not any(root.way == "moved" for root in roots) and roots[-1].way == "alone":
            roots = [*roots[:-1], replace(roots[-1], way="moved")]
        moved = [root.column for root in roots if root.way == "moved"]
        unmatched = max(map(self._unmatched, moved), default=0.0)
        return Why(roots, others if moved else [], tied, unmatched)

    def _unmatched(self, name: str, labels_too: bool = True) -> float:
        """Return the share of the new rows whose value the old rows lack, if it isn't tiny."""
        second, share = self._pooled.second, 0.0
        for column in (c for c in self._pooled.encoded if self._pooled.owners[c.name] == name):
            counted = (column.cells == 0) | labels_too | (column.column.form != "label")
            share = max(share, float(np.mean((counted & ~in_both(column, second))[second])))
        return share * (share > _UNMATCHED_BY_CHANCE)

    def evidence_left(self, state: _Hypothesis) -> float:
        if not self._can_be_matched(state.moved):
            return np.inf
        own, related = self._scores(state)
        return float(own.clip(0).sum() + related.clip(0).sum() / 2)

    def _scores(self, state: _Hypothesis) -> clues.Clues:
        if state.moved not in self._clues:
            columns, second = self._pooled.encoded, self._pooled.second
            chances = clues.propensities(self._stratified(state.moved).codes, second)
            margins = np.array([clues.of_margin(column, second, chances) for column in columns])
            self._clues[state.moved] = (
                margins,
                *clues.of_relations(columns, self._panels, second, chances),
            )
        own, pairs, misfits = self._clues[state.moved]
        kept, free = ~np.isin(self._owners, state.damaged), ~np.isin(self._owners, state.moved)
        # A damaged column spoils the fit of the others, so their misfits then say nothing.
        related = pairs.clip(0) @ kept + misfits * kept.all()
        return clues.Clues(np.where(kept & free, own, -1), related * kept)

    def _stratified(self, moved: tuple[str, ...]) -> Strata:
        if moved not in self._strata:
            self._strata[moved] = given.stratified(self._pooled, moved, self._rng)
        return self._strata[moved]

    def _can_be_matched(self, moved: tuple[str, ...]) -> bool:
        # A test given gaps or wild numbers would only leave their rows out.
        if any(self._unmatched(name, False) for name in moved if name not in self._settings.given):
            return False
        second = self._pooled.second
        matched = matching.have_counterparts(self._stratified(moved).codes, second)
        fewest = int(min(matched[second].sum(), matched[~second].sum()))
        wanted = max(_ENOUGH_MATCHED * min(self._pooled.sizes), 4)
        return moved == self._settings.given or fewest >= wanted

    def _pvalue(self, state: _Hypothesis) -> float:
        if state not in self._pvalues:
            self._pvalues[state] = self._test(state) if self._can_be_matched(state.moved) else 0
        return self._pvalues[state]

    def _test(self, state: _Hypothesis) -> float:
        clearest = self._scores(state).own.max(initial=0)
        if clearest > _SURELY_CHANGED and not self._settings.dependent:
            return 0.0
        owners, settings = self._pooled.owners, replace(self._settings, given=state.moved)
        columns = {n: c for n, c in self._pooled.columns.items() if owners[n] not in state.damaged}
        if all(owners[name] in state.moved for name in columns):
            return 1.0
        pooled = replace(self._pooled, columns=columns)
        if state.moved:
            sampling = given.plan(pooled, settings, self._rng, self._stratified(state.moved))[0]
        else:
            sampling = in_memory.plan(pooled, settings, self._rng)
        return evidence.pvalue(in_memory.examine(pooled, sampling.design, settings)[2].statistics)


def _ranked(first: Floats, second: Floats) -> list[int]:
    """Return the two best by one score, the best by the other, and then the rest."""
    order = np.argsort(-first, kind="stable").tolist()
    return [*order[:2], *np.argsort(-second, kind="stable")[:1].tolist(), *order[2:]]
