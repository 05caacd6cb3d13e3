"""The verdict: whether a difference, a broken table or a model's loss fails the comparison."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from gramless.inference.compare.result import Comparison


def decided(result: Comparison) -> Comparison:
    """Return the result with the verdict that its p-value, limits and problems give."""
    fails = result.pvalue <= result.alpha and not result.tolerated
    if result.impact and result.max_loss is not None:
        fails = result.impact._verdict(result.max_loss) != "within"
    return replace(result, reject=fails or any(problem.fails for problem in result.problems))


def is_tolerated(
    result: Comparison, own: Mapping[str, float], without_them: Callable[[], Comparison]
) -> bool:
    """Judge each column that has a tolerance by it, and the others by a test of their own."""
    overall = result.tolerance or 0
    if not own:  # A witness that sees only one column may be the sharper one.
        plain = any(one.effect.total_variation > overall for one in result.column_changes)
        return bool(overall) and not plain and result.effect.is_within(overall)
    changed = [change for change in result.column_changes if change.column in own]
    if not all(change.effect.is_within(own[change.column]) for change in changed):
        return False
    # A broken relation shows in no column, so the whole must stay within the sum of its parts.
    if result.effect.total_variation > overall + sum(own.values()):
        return False
    given = result.given.columns if result.given else ()
    if set(result._explanation.pooled.compared) <= {*own, *given}:
        return result.effect.is_within(min(overall + sum(own.values()), 0.5))
    rest = without_them()
    return rest.pvalue > rest.alpha or is_tolerated(rest, {}, without_them)
