"""The search for the healthy groups of a table, which are the many that are alike.

Set against all the rest, a healthy group differs too, as the rest holds the broken ones. So the
groups that stand out most are taken out of the rest, until those that are left agree.
"""

from collections.abc import Callable, Collection, Mapping
from typing import TypeAlias

from gramless.inference.compare.result import Comparison

Against: TypeAlias = Callable[[Collection[str], Collection[str]], dict[str, Comparison]]
"""Given the healthy groups and the names of some groups, it compares each with the healthy others.
"""

_NEARLY = 0.75
"""Groups that stand out this much beside the worst leave with it. Where k of n groups are broken in
one way, a healthy one stands out k / (n − k) as much, so this parts them up to 3 in 7."""
_MOST_ROUNDS = 8
"""Each round costs a comparison for each group that still differs, so their number is bounded."""


def severity(result: Comparison) -> tuple[bool, float]:
    """Return a key by which the worst group sorts last. A problem outranks any difference."""
    broken = any(problem.fails for problem in result.problems)
    size = result.effect.auc - 0.5 if result.pvalue <= result.alpha else 0.0
    return result.reject, broken + size


def against_the_healthy(first: dict[str, Comparison], against: Against) -> dict[str, Comparison]:
    """Return each group against the healthy ones, or the `first` results if most groups differ."""
    healthy, results, stale = list(first), dict(first), list[str]()
    for _ in range(_MOST_ROUNDS):
        if stale and not any(results[name].reject for name in healthy):
            # A broken group in their rest may have hidden a fault.
            results |= against(healthy, stale)
        if not (differing := [name for name in healthy if results[name].reject]):
            left_out = [name for name in first if name not in healthy]
            if 2 * len(healthy) == len(first) and _agree(against(left_out, left_out)):
                break  # Either half may be the healthy one.
            return results | against(healthy, left_out) if left_out else results
        worst = _worst({name: max(severity(results[name])[1], 0.0) for name in differing})
        # A few large groups can make up most of the rest, and the many then seem to stand out.
        many = len(first) / 2 < len(worst) < len(healthy)
        leaving = worst[:1] if len(worst) == len(healthy) else worst
        healthy = worst if many else [name for name in healthy if name not in leaving]
        if len(healthy) < max(len(first) / 2, 2):
            break
        results |= against(healthy, [name for name in healthy if name in differing])
        stale = [name for name in healthy if name not in differing]
    return first


def _agree(results: Mapping[str, Comparison]) -> bool:
    return not any(result.reject for result in results.values())


def _worst(sizes: Mapping[str, float]) -> list[str]:
    falling = sorted(sizes, key=sizes.__getitem__, reverse=True)
    return [name for name in falling if sizes[name] >= _NEARLY * sizes[falling[0]]]
