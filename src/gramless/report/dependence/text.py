"""Dependence as lines of text."""

from collections.abc import Iterator, Sequence

from gramless.inference.dependence.survey_result import ColumnPair, Dependence
from gramless.report.dependence import summary
from gramless.report.lines import Line, aligned

_MOST_PAIRS = 20
_MOST_MISSED = 8
"""The most pairs in each of the two lists, chosen by judgement to keep the text short."""


def lines(result: Dependence) -> Iterator[Line]:
    if together := summary.joint(result):
        yield together, "bold"
    yield f"{summary.verdict(result)} (false discovery rate {100 * result.alpha:g}%).", "bold"
    yield f"  {result._pairs.where.rows:,} rows  {result._name}", ""
    yield from _table(result, "Strongest", result.dependent_pairs, _MOST_PAIRS)
    yield from _table(result, "What correlation misses", summary.missed(result), _MOST_MISSED)
    if not result.dependent_pairs:
        nearest = sorted(result.pairs, key=lambda pair: pair.pvalue)[:3]
        yield from _table(result, "Nearest to a dependence", nearest, 3)


def _table(
    result: Dependence, title: str, pairs: Sequence[ColumnPair], most: int
) -> Iterator[Line]:
    if not pairs:
        return
    rows = [
        (
            summary.name(result, pair),
            f"{pair.strength:.2f}",
            summary.pearson(pair),
            f"{pair.adjusted_pvalue:.2g}",
            summary.remark(pair),
        )
        for pair in pairs[:most]
    ]
    (heading, _), *body = aligned([(title, "strength", "Pearson", "adjusted p", ""), *rows])
    yield from (("", ""), (heading.strip().replace(title, f"{title}  "), "bold"), *body)
    if len(pairs) > most:
        yield f"  and {len(pairs) - most:,} more, in the JSON and the report", "dim"
