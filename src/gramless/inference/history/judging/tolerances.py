"""The columns whose change from one period to the next stays within the user's tolerance."""

from collections.abc import Collection, Mapping

import numpy as np

from gramless.inference.history.summaries.summary import Summary
from gramless.sources import names

_LEVELS = np.linspace(0, 1, 1001)


def check(tolerances: Mapping[str, float], known: Collection[str]) -> None:
    for name in tolerances:
        names.require(name, known, "`tolerances`", "the table")


def within(
    tolerances: Mapping[str, float], before: Summary | None, now: Summary | None
) -> list[str]:
    if not (before and now):
        return []
    return [name for name, most in tolerances.items() if _distance(name, before, now) <= most]


def _distance(name: str, *both: Summary) -> float:
    """Return the largest change in the share of rows that are missing, up to a value, or common."""
    if not all(name in one.details for one in both):
        return 1.0
    old, new = profiles = [one.totals.columns[name] for one in both]
    present = [
        profile.present / one.totals.rows for profile, one in zip(profiles, both, strict=True)
    ]
    changes = [
        abs(present[1] - present[0]),
        abs(new.numbers.total / new.present - old.numbers.total / old.present),
    ]
    if old.numbers.total and new.numbers.total:
        x, y = (profile.numbers.quantiles(_LEVELS) for profile in profiles)
        below = [side.searchsorted(np.r_[x, y], "right") / len(side) for side in (x, y)]
        changes.append(np.abs(below[1] - below[0]).max())
    for shares in (
        [profile.common for profile in profiles],
        [one.details[name].words or {} for one in both],
    ):
        moved = [shares[1].get(k, 0) - shares[0].get(k, 0) for k in {*shares[0], *shares[1]}]
        few = shares[0] is old.common and not old.numbers.total
        changes.append(np.abs(moved).sum() / 2 if few else np.abs(moved).max(initial=0))
    return float(max(changes))
