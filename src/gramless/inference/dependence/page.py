"""Dependence as a document."""

from collections.abc import Sequence
from dataclasses import replace

from gramless.common.wording import counted, listed, percent
from gramless.inference.dependence import charts
from gramless.inference.dependence.record import ColumnPair, DependenceRecord
from gramless.report.document import Block, Document, Listing, PageOnly, Row, Section

_HEADER = "columns", "strength", "Pearson", "adjusted p", ""
_MOST_PAIRS, _MOST_MISSED, _MOST_CHARTS = 20, 8, 6
"""The most pairs in each of two printed lists, and with a chart in each of those on a page. They
are round figures that keep both short.
"""
_LEAST_GAP = 0.1
"""Correlation has missed a pair only if its strength exceeds |r| by this much. It is a round
figure, chosen by judgement to keep slight gaps off the list.
"""


def summary(result: DependenceRecord) -> Document:
    """Give the verdict, and the pairs that matter most."""
    nearest = [] if result.dependent_pairs else sorted(result.pairs, key=lambda p: p.pvalue)[:3]
    lists = [
        ("Strongest", result.dependent_pairs, _MOST_PAIRS),
        ("What correlation misses", _missed(result), _MOST_MISSED),
        ("Nearest to a dependence", nearest, None),
    ]
    sections = [
        Section(title, [Listing([Row(_cells(result, pair)) for pair in pairs], _HEADER, most)])
        for title, pairs, most in lists
    ]
    return Document(
        _verdict(result),
        evidence=f"false discovery rate {100 * result.alpha:g}%",
        lead=_joint(result),
        facts=[(f"{result._pairs.where.rows:,} rows", result._name)],
        blocks=[_selected(result), *sections],
        notices=result.notices,
    )


def document(result: DependenceRecord) -> Document:
    """Give the same verdict, with charts of the pairs that matter most, and then every test."""
    missed = _missed(result)[:_MOST_CHARTS]
    others = [pair for pair in result.dependent_pairs if pair not in missed][:_MOST_CHARTS]
    how = (
        "Each plot has the data, the witness f below it, the witness g beside it, and g against f "
        "in the corner."
    )
    if result.given:
        how += " The witnesses are functions of what the given columns leave unexplained."
    why = "These are much stronger than Pearson's r suggests."
    strongest = "The strongest of the others" if missed else "The strongest"
    blocks: list[Block] = [
        _selected(result),
        PageOnly([_overview(result)]),
        Section("What correlation misses", [_with_charts(result, missed)], f"{why} {how}"),
        Section(strongest, [_with_charts(result, others)], how),
        Section("Every test", [_every_test(result)], "The dependent pairs come first."),
    ]
    return replace(summary(result), blocks=blocks)


def _selected(result: DependenceRecord) -> Section:
    rows = [Row((name, percent(gain))) for name, gain in (result.gains or {}).items()]
    about = "Each adds this share of the target's variance, in its kernel's space, to those above."
    return Section("Selected", [Listing(rows, ("column", "adds"))], about)


def _overview(result: DependenceRecord) -> Section:
    about = [
        "Strength runs from 0 to 1. It is the correlation between a function f of one column and "
        "a function g of the other, on rows that f and g didn't learn from. Blue is left out "
        "where no dependence was found, and orange where a column is not a number."
    ]
    if result.given:
        about.append("Pearson's r takes no account of what is given.")
    most = charts.MOST_IN_A_MAP if result.target is None else charts.MOST_BARS
    if len(result.columns) - (result.target is not None) > most:
        about.append(f"Only the {most} columns with the strongest dependence are shown.")
    chart = charts.overview(result)
    return Section("Strength beside correlation", [chart], " ".join(about), charts.KEY)


def _with_charts(result: DependenceRecord, pairs: Sequence[ColumnPair]) -> Listing:
    return Listing(
        [Row(_cells(result, pair), charts.pair(result, pair)) for pair in pairs], _HEADER
    )


def _every_test(result: DependenceRecord) -> Listing:
    rows = []
    for pair in result.pairs:
        name, *figures, remark = _cells(result, pair)
        cells = name, "yes" if pair.reject else "not found", *figures, f"{pair.pvalue:.2g}", remark
        rows.append(Row(cells, muted=not pair.reject))
    return Listing(rows, ("columns", "dependent", *_HEADER[1:-1], "p", ""), _MOST_PAIRS)


def _cells(result: DependenceRecord, pair: ColumnPair) -> tuple[str, ...]:
    share = pair.missing_together
    return (
        pair.x if result.target is not None else f"{pair.x} and {pair.y}",
        f"{pair.strength:.2f}",
        "" if pair.pearson is None else f"{pair.pearson:+z.2f}",
        f"{pair.adjusted_pvalue:.2g}",
        f"both missing in {percent(share)} of rows" if share >= 0.001 else "",
    )


def _verdict(result: DependenceRecord) -> str:
    found, tested = len(result.dependent_pairs), len(result.pairs)
    if result.target is not None:
        sentence = f"{listed([result.target])} depends on {found:,} of {counted(tested, 'column')}"
    else:
        sentence = f"Dependence in {found:,} of {counted(tested, 'pair')}"
    return (sentence if found else "No dependence found") + _given(result)


def _joint(result: DependenceRecord) -> list[str]:
    if (test := result.joint) is None:
        return []
    if result.target is None:
        found = "are not independent" if test.reject else "show no dependence"
        sentence = f"Taken together, the {len(result.columns):,} columns {found}"
    else:
        found = "depends on" if test.reject else "shows no dependence on"
        sentence = f"{listed([result.target])} {found} the other columns taken together"
    return [f"{sentence}{_given(result)} (p {test.pvalue:.2g})."]


def _missed(result: DependenceRecord) -> list[ColumnPair]:
    """Return the dependent pairs whose correlation understates them, the widest gap first."""
    gaps = {
        pair: pair.strength - abs(pair.pearson)
        for pair in result.dependent_pairs
        if pair.pearson is not None and not result.given
    }
    wide = [pair for pair, gap in gaps.items() if gap >= max(_LEAST_GAP, pair.strength / 3)]
    return sorted(wide, key=gaps.__getitem__, reverse=True)


def _given(result: DependenceRecord) -> str:
    return f", given {listed(result.given, 4)}" if result.given else ""
