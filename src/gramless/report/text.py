"""A comparison as lines of text."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from gramless.inference.compare import wording
from gramless.inference.compare.result import Comparison
from gramless.report import summary

_MOST_COLUMNS = 20
_MOST_PAIRS = 5


def styled(result: Comparison) -> Text:
    """Built from parts, so that nothing in a name or a value is read as markup."""
    return Text("\n").join(Text(summary.printable(line), style) for line, style in _lines(result))


def plain(result: Comparison) -> str:
    notices = (f"Note: {summary.printable(notice)}" for notice in result.notices)
    return "\n".join([styled(result).plain, *([""] if result.notices else []), *notices])


def _lines(result: Comparison) -> Iterator[tuple[str, str]]:
    pooled = result._explanation.pooled
    colour = "red" if result.reject else "yellow" if summary.found(result) else "green"
    yield f"{summary.verdict(result)} ({summary.pvalue(result)}).", f"bold {colour}"
    yield summary.size(result), ""
    sides = zip(("before", "after"), pooled.tables, strict=True)
    yield from _aligned(
        [(side, f"{len(t):,} rows", t.name * (t.name != side)) for side, t in sides]
    )

    changes = [(c.column, f"p {c.pvalue:.3g}", c.summary) for c in result.column_changes]
    title = f"Changed columns ({len(changes):,} of {len(pooled.columns):,})"
    yield from _section(title, changes, _MOST_COLUMNS)
    pairs = [
        (" and ".join(c.columns), f"p {c.pvalue:.3g}", c.summary) for c in result.changed_pairs
    ]
    yield from _section("Changed relations", pairs, _MOST_PAIRS)
    yield from _section(
        "Columns added, removed or retyped", list(summary.schema(result)), _MOST_COLUMNS
    )
    if summary.found(result):
        yield from _section("Telling rows apart", list(_witness(result)), None)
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


def _section(
    title: str, rows: Sequence[Sequence[str]], most: int | None
) -> Iterator[tuple[str, str]]:
    if rows:
        yield from (("", ""), (title, "bold"))
        yield from _aligned(rows[:most])
        if most and len(rows) > most:
            yield f"  and {len(rows) - most:,} more, in the JSON and the report", "dim"


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[tuple[str, str]]:
    cells = [[summary.printable(c) for c in (wording.name(row[0], 60), *row[1:])] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        yield ("  " + "  ".join(padded)).rstrip(), ""
