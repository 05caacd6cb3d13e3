"""The sentences about dependence that the terminal and the page share."""

from gramless.common.wording import listed
from gramless.inference.dependence.survey_result import ColumnPair, Dependence

_LEAST_GAP = 0.1
"""Correlation has missed a pair only if its strength exceeds |r| by this much. It is a round
figure, chosen by judgement to keep slight gaps off the list.
"""


def verdict(result: Dependence) -> str:
    found, tested = len(result.dependent_pairs), len(result.pairs)
    if result.target is not None:
        sentence = f"{listed([result.target])} depends on {found:,} of {tested:,} column"
    else:
        sentence = f"Dependence in {found:,} of {tested:,} pair"
    return (sentence + "s" * (tested > 1) if found else "No dependence found") + _given(result)


def joint(result: Dependence) -> str | None:
    if (test := result.joint) is None:
        return None
    if result.target is None:
        found = "are not independent" if test.reject else "show no dependence"
        sentence = f"Taken together, the {len(result.columns):,} columns {found}"
    else:
        found = "depends on" if test.reject else "shows no dependence on"
        sentence = f"{listed([result.target])} {found} the other columns taken together"
    return f"{sentence}{_given(result)} (p {test.pvalue:.2g})."


def missed(result: Dependence) -> list[ColumnPair]:
    """Return the dependent pairs whose correlation understates them, the widest gap first."""
    gaps = {
        pair: pair.strength - abs(pair.pearson)
        for pair in result.dependent_pairs
        if pair.pearson is not None and not result.given
    }
    wide = [pair for pair, gap in gaps.items() if gap >= max(_LEAST_GAP, pair.strength / 3)]
    return sorted(wide, key=gaps.__getitem__, reverse=True)


def name(result: Dependence, pair: ColumnPair) -> str:
    return pair.x if result.target is not None else f"{pair.x} and {pair.y}"


def pearson(pair: ColumnPair) -> str:
    return "" if pair.pearson is None else f"{pair.pearson:+z.2f}"


def remark(pair: ColumnPair) -> str:
    share = pair.missing_together
    return f"both missing in {100 * share:.2g}% of rows" if share >= 0.001 else ""


def _given(result: Dependence) -> str:
    return f", given {listed(result.given, 4)}" if result.given else ""
