"""Which columns of a wide table are related to each other.

Relations are measured within panels of columns, so their cost grows only with the width. A column's
first periods choose its panel, and it then stays there. A relation that breaks later is thus still
measured, and a column that comes or goes moves no other.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gramless.common.types import Floats
from gramless.features import regression
from gramless.features.panels import cut_into_runs
from gramless.inference.history.summaries import relations
from gramless.inference.history.summaries.ranking import Ranking

WIDTH, _WIDEST = 32, 48
"""A new panel has up to 32 columns, whose pairs take 8 kB a period. Later relatives may join."""
_PERIODS = 5
"""The periods that choose a column's panel. With fewer, one broken start could hide a relation.
With more, a monthly table would still be moving its columns when it is first judged."""
_LINKS, _CLEAR = 4, 4.5
"""The strongest links that are kept of each column, and the standard errors that make a link.
Chance gives about one column in 150 such a link, if it is tried with 1,000 others."""


@dataclass(frozen=True, eq=False)
class Panels:
    """The panel of each column that has been seen, by its label."""

    labels: Mapping[str, str] = field(default_factory=dict)
    ages: Mapping[str, int] = field(default_factory=dict)
    """Of each column that may still move, the periods in which it was measured."""
    links: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Of each such column, its closest relatives, with the greatest strength that each showed."""

    def split(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Return the sorted names in each panel. Those that have none yet are cut into runs."""
        found, unplaced = dict[str, list[str]](), 0
        for name in sorted(names):
            label = self.labels.get(name, "" if self.is_narrow else f"?{unplaced // WIDTH}")
            found.setdefault(label, []).append(name)
            unplaced += name not in self.labels
        return dict(sorted(found.items()))

    @property
    def is_narrow(self) -> bool:
        """Whether the table has always fitted one panel, whose label is empty."""
        return "" in self.labels.values() and not any(self.labels.values())

    def learnt(self, ranking: Ranking, names: Sequence[str], width: int) -> Panels:
        """Place those of a period's related columns that may move. It has `width` in all."""
        if not (young := [name for name in names if name in self.ages or name not in self.labels]):
            return self
        if width <= WIDTH and not any(self.labels.values()):
            return replace(self, labels={**self.labels, **dict.fromkeys(young, "")})
        links, ages = dict(self.links), dict(self.ages)
        for name, strengths in zip(young, _strengths(ranking, young, names), strict=True):
            closest = np.argsort(-strengths, kind="stable")[:_LINKS]
            shown = {names[k]: float(strengths[k]) for k in closest if strengths[k] > _CLEAR}
            for other, strength in links.get(name, {}).items():
                shown[other] = max(strength, shown.get(other, 0))
            links[name] = dict(sorted(shown.items(), key=lambda link: -link[1])[:_LINKS])
            ages[name] = ages.get(name, 0) + 1
        placed = replace(self, links=links)._placed(young, names)
        ages = {name: age for name, age in ages.items() if age < _PERIODS}
        return Panels({**self.labels, **placed}, ages, {name: links[name] for name in ages})

    def _placed(self, young: Sequence[str], names: Sequence[str]) -> dict[str, str]:
        """Put each young column with its closest relative, and the rest in panels of their own."""
        moving = set(young)
        labels = {name: label for name, label in self.labels.items() if name not in moving}
        sizes = Counter(labels[name] for name in names if name in labels)
        for name in sorted(young, key=lambda name: -max(self.links[name].values(), default=0)):
            theirs = (labels[other] for other in self.links[name] if other in labels)
            if (label := next((k for k in theirs if sizes[k] < _WIDEST), None)) is not None:
                labels[name] = label
                sizes[label] += 1
        places = {name: k for k, name in enumerate(n for n in young if n not in labels)}
        likeness, rest = np.zeros((len(places),) * 2), list(places)
        for name, place in places.items():
            for other in self.links[name].keys() & places.keys():
                likeness[place, places[other]] = self.links[name][other]
        runs = cut_into_runs(np.maximum(likeness, likeness.T), np.ones(len(rest), int), WIDTH)
        last = max((int(label) for label in labels.values() if label), default=0)
        return labels | {rest[k]: str(n) for n, run in enumerate(runs, last + 1) for k in run}


def _strengths(ranking: Ranking, young: Sequence[str], names: Sequence[str]) -> Floats:
    """Return how many standard errors from independence each young column is with each column."""
    own, others = (np.array([ranking.columns[n].place for n in some]) for some in (young, names))
    unit = regression.standardised(np.nan_to_num(ranking.spread(ranking.scores, slice(None))).T)
    correlations = np.abs(unit[:, own].T @ unit[:, others] / len(unit)).clip(max=0.999)
    found = np.arctanh(correlations) * np.sqrt(len(unit) - 3)
    for gaps, pairs, axes in (
        (*relations.gaps(ranking, own, others), (0, 1)),
        (*relations.gaps(ranking, others, own), (1, 0)),
    ):
        # A gap's standard error is 0.63 / √pairs for ranks, and up to 1 / √pairs for labels.
        strengths = -np.log(gaps + 1e-3) * np.sqrt(pairs)[:, None]
        found = np.fmax(found, strengths.transpose(axes))
    return np.where(own[:, None] == others, 0, found)
