"""What speaks against a period, and which columns are to blame for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gramless.common.types import Floats
from gramless.inference.history.judging.scoring import FAMILIES, Errors
from gramless.inference.history.series.measures import RELATIONS

_WORTH_KEEPING = 0.5
"""A family that comes this close to an alarm helps to say which column is to blame."""
_LOOSENED, _RELATED = 1.5, 0.5
"""The weight of blame for a column whose relations all loosened, and for one changed relation."""
_NEAR_AN_ALARM = 0.7
"""When the rows as a whole are most at fault, a column is named only if it comes this close. These
three were chosen on seeds 0 and 1 of benchmarks/history.py."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """One family of a column's statistics that is off."""

    column: str
    """The name of a column or of an aspect of one, or nothing for the whole table."""
    family: str
    statistics: list[int]
    """Those that are furthest off, in that order."""
    strength: float
    """It is above 1 if it alone would raise an alarm."""

    @property
    def statistic(self) -> int:
        return self.statistics[0]


def gathered(names: Sequence[str], strengths: Floats, errors: Errors) -> list[Evidence]:
    """Return the evidence against an unusual period, strongest first."""
    count = np.count_nonzero(strengths >= _WORTH_KEEPING)
    order = np.argsort(-strengths, axis=None, kind="stable")[:count].tolist()
    found = [
        Evidence(names[name], FAMILIES[family], errors.furthest(name, family), strengths.item(k))
        for k in order
        for name, family in [divmod(k, len(FAMILIES))]
    ]
    if any(not one.column and one.strength > 1 and one.family != "crowd" for one in found):
        # With fewer rows, or with copied ones, every column has fewer distinct values.
        return [one for one in found if not one.column or one.family not in ("distinct", "repeats")]
    return found


def blamed(evidence: Sequence[Evidence], owners: Mapping[str, str]) -> list[str]:
    """Return the columns to blame. One that shows only through its relations rarely is."""
    blame, own = dict[str, float](), set[str]()
    for one in evidence:
        if name := owners.get(one.column):
            relation = one.family in RELATIONS
            weight = _LOOSENED if one.family == "loosened" else _RELATED if relation else 1
            blame[name] = blame.get(name, 0) + weight * np.log1p(one.strength**2)
            own |= {name} if one.strength > 1 and not relation else set()
    ranked = sorted(blame, key=blame.__getitem__, reverse=True)
    if evidence[0].family == "repeats" and not evidence[0].column:
        return [name for name in ranked if name in own]  # Copied rows tighten every relation.
    is_near = any(one.column and one.strength > _NEAR_AN_ALARM for one in evidence)
    if not (evidence[0].column or is_near):
        return []
    return ranked[:1] + [name for name in ranked[1:] if name in own]
