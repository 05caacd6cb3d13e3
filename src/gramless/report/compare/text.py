"""A comparison as lines of text."""

from collections.abc import Iterator, Sequence

from gramless.inference.compare.result import Comparison
from gramless.report.compare import conditional, summary
from gramless.report.lines import Line, aligned, section

_MOST_COLUMNS = 20
_MOST_PAIRS = 5
"""The most columns and pairs that are listed, chosen by judgement to keep the text short."""


def of_all(results: Sequence[Comparison]) -> Iterator[Line]:
    """Yield the lines of one comparison, or of each group against the rest."""
    if len(results) == 1:
        yield from lines(results[0])
        return
    yield f"{summary.overall(results)}.", "bold"
    yield from aligned([summary.group_row(result) for result in results])
    for result in results:
        if summary.state(result) != "same":
            yield from [("", ""), *lines(result)]


def lines(result: Comparison) -> Iterator[Line]:
    pooled = result._explanation.pooled
    colour = {"changed": "red", "tolerated": "yellow", "same": "green"}[summary.state(result)]
    yield f"{summary.headline(result)}.", f"bold {colour}"
    yield from ((line, "") for line in summary.first_lines(result))
    sides = zip(("before", "after"), result._tables, strict=True)
    yield from aligned(
        [(side, f"{t.total:,} rows", t.name * (t.name != side)) for side, t in sides]
    )

    if why := summary.why(result, if_asked=True):
        yield from (("", ""), ("Why", "bold"), *((f"  {line}", "") for line in why))
    if result.impact:
        rows = list(conditional.metric_rows(result.impact))
        yield from section(conditional.metric_title(result), rows, None)
        if where := conditional.worst_segment(result.impact):
            yield f"  {where}", ""

    changes = [
        (c.column, f"p {c.pvalue:.3g}", summary.share(c.effect), c.summary)
        for c in result.column_changes
    ]
    title = f"Changed columns ({len(changes):,} of {len(pooled.compared):,})"
    title += ", with the share of rows that each tells apart"
    yield from section(title, changes, _MOST_COLUMNS)
    pairs = [
        (" and ".join(c.columns), f"p {c.pvalue:.3g}", summary.share(c.effect), c.summary)
        for c in result.changed_pairs
    ]
    yield from section("Changed relations", pairs, _MOST_PAIRS)
    yield from section(
        "Columns added, removed or retyped", list(summary.schema(result)), _MOST_COLUMNS
    )
    if result._search.is_needed:
        yield from section("Telling rows apart", list(_witness(result)), None)
    for remark in summary.unlocated(result), summary.approximation(result):
        if remark:
            yield from (("", ""), (remark, "dim"))


def _witness(result: Comparison) -> Iterator[tuple[str, str]]:
    yield "AUC", summary.auc(result)
    if rule := summary.segment(result):
        yield "segment", rule
    for side, rows in zip(("before", "after"), result.typical_rows, strict=True):
        if rows:
            yield f"typical {side}", "rows " + ", ".join(str(row + 1) for row in rows)
