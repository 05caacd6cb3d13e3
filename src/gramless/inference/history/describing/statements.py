"""What happened in an unusual period: a statement on the rows, and one on each column to blame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gramless.columns.time import Times
from gramless.common import wording
from gramless.common.privacy import ALIAS, shown
from gramless.explain import fault
from gramless.explain.change import Change
from gramless.explain.fault import Finding
from gramless.inference.history.describing import changes, severity
from gramless.inference.history.describing.figures import PLAIN_AMONG_MANY, Figures
from gramless.inference.history.describing.words import WORDS
from gramless.inference.history.judging.evidence import Evidence
from gramless.inference.history.series.measures import RELATIONS, Statistic

MOST_COLUMNS = 12
"""The columns of one period that get a sentence, which is about a screenful."""
_UPSET_BY_A_STAND_IN = (
    "quantiles", "extremes", "centre", "line", "curve", "correlations", "digits",
)  # fmt: skip
_IN_SEGMENTS = "score in segment", "median in segment", "missing in segment"
_LEVELS = ("quantile", "0.5"), ("centre", ""), ("spread", "")
"""The statistics that show a factor or a shift best."""
_SLIGHT = "many small changes, none of which stands out alone"


@dataclass(frozen=True)
class Statement:
    column: str
    """The user's column, or nothing if the statement is about the rows themselves."""
    text: str
    statistic: int
    """The statistic that shows it best in a chart."""
    fault: Finding | None = None


def of_a_period(
    seen: Figures, evidence: Sequence[Evidence], columns: Sequence[str]
) -> list[Statement]:
    """Say what is wrong with the rows as a whole, and then with each column that is blamed."""
    whole = [one for one in evidence if not one.column and (one.strength > 1 or not columns)]
    # Rows crowd together whenever a column is filled in, so that is said only if it leads.
    leads = evidence[0].family == "crowd"
    whole = [one for one in whole if one.family != "crowd"][:1] or whole[:leads]
    found = [Statement("", _of_the_rows(seen, one), one.statistic) for one in whole]
    columns, owners = columns[:MOST_COLUMNS], seen.statistics.owners
    strong = {
        column: _strong([one for one in evidence if owners.get(one.column) == column])
        for column in columns
    }
    names = dict.fromkeys([*columns, *(own[0].column for own in strong.values())])
    changed = changes.of_a_period(seen, list(names))
    for column, own in strong.items():
        gaps = {"missing", "missing alone"} & {one.family for one in own}
        said = _of_gaps(seen, own[0].column, changed) if gaps else None
        said = said or _of_values(seen, own, changed[own[0].column])
        aspect = said.column.removesuffix(f" of {column}")
        text = said.text if said.column == column else f"in its {aspect}, {said.text}"
        found.append(replace(said, column=column, text=text))
    return found


def headline(statements: Sequence[Statement], columns: Sequence[str]) -> str:
    """Join what is said of the rows and of the first column, and count the other columns."""
    parts = [one.text for one in statements if not one.column]
    if columns:
        others = f" and {len(columns) - 1:,} more" if len(columns) > 1 else ""
        parts.append(f"{wording.name(columns[0])}{others}: {statements[len(parts)].text}")
    return "; ".join(parts)


def _of_the_rows(seen: Figures, evidence: Evidence) -> str:
    text = seen.sentence(evidence.statistic)
    if evidence.family == "rows" and seen.verdict.lacks_rows and seen.summary:
        last = Times.write(int(seen.summary.totals.span.last))
        text += f", and none after {last[:16]}"
    return text


def _strong(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Return the strong evidence on one aspect of a column. That on its own values comes first."""
    strong = [one for one in evidence if one.strength > min(1, evidence[0].strength / 2)] or [
        evidence[0]
    ]
    lead = next((one for one in strong if one.family not in RELATIONS), strong[0])
    return [lead, *(one for one in strong if one.column == lead.column and one is not lead)]


def _of_gaps(seen: Figures, name: str, changed: dict[str, Change]) -> Statement | None:
    """Describe missing values, or a column that came or went."""
    if Statistic("missing", name) not in seen.statistics.places:
        name = seen.statistics.owners[name]
    place, change = seen.statistics.places[Statistic("missing", name)], changed[name]
    named, found = next(fault.matches(change), (None, None))
    if found and named and named.moves_whole_columns:
        return Statement(name, found.summary, place, found)
    if not (change.before.rows and change.after.rows):
        return Statement(name, f"the column is {'new' if change.after.rows else 'gone'}", place)
    excess = seen.raw[place] - seen.forecast(place)
    if (segment := changes.segment_of_gaps(seen, name, excess)) is not None:
        names = seen.names(seen.statistics[segment])
        where = WORDS["missing in segment"][0].format(seen.value(segment), **names)
        whole = f"{seen.value(place)} of all rows, {seen.usual(place)}"
        return Statement(name, f"{where} ({whole})", place)
    return Statement(name, seen.sentence(place), place) if seen.shows(place) else None


def _of_values(seen: Figures, evidence: Sequence[Evidence], change: Change) -> Statement:
    """Name a column's fault or, failing that, state the plainest of its statistics that is off."""
    lead, name = evidence[0], evidence[0].column
    labels = seen.place(Statistic("labels", name))
    if lead.family == "metric":
        return Statement(name, seen.sentence(lead.statistic), lead.statistic)
    if labels is not None and any(one.statistic == labels for one in evidence):
        return Statement(name, seen.sentence(labels), labels)
    showing = (k for k in _plainest_first(seen, evidence) if seen.shows(k))
    place = next(showing, None)
    charted = lead.statistic if place is None else place
    may_be_broken = not all(severity.is_tighter(seen, one) for one in evidence)
    if may_be_broken and (named := changes.fault_of(seen, name, change)):
        if named[0].kind in ("factor", "shift"):
            each = (seen.place(Statistic(measure, name, "", level)) for measure, level in _LEVELS)
            charted = next((k for k in each if k and seen.is_off(k)), charted)
        return Statement(name, named[0].summary, named[1] or charted, named[0])
    if said := _of_a_constant(seen, name, change):
        return said
    return Statement(name, _SLIGHT if place is None else seen.sentence(place, name), charted)


def _of_a_constant(seen: Figures, name: str, change: Change) -> Statement | None:
    """Describe a column that was constant, or is now."""
    if (place := seen.place(Statistic("distinct", name))) is None:
        return None
    if severity.has_come_alive(seen, name):
        text = f"was constant, and now has {seen.value(place)} distinct values"
        return Statement(name, text, place)
    if seen.raw[place] > 1 or not change.after.common:
        return None
    only = f"every value is {wording.name(shown(next(iter(change.after.common))))}"
    if seen.is_off(place):
        return Statement(name, f"{only} ({seen.usual(place)} distinct values)", place)
    for k in seen.displaced("share", name):
        if seen.forecast(k) > 0.99:
            usual = wording.name(shown(seen.statistics[k].level))
            return Statement(name, f"{only} (usually {usual})", k)
    return None


def _plainest_first(seen: Figures, evidence: Sequence[Evidence]) -> Iterator[int]:
    """Yield the statistics that may describe a column. The strongest may be a side effect."""
    statistics, name = seen.statistics, evidence[0].column
    if evidence[0].family in _UPSET_BY_A_STAND_IN:
        risen = [k for k in seen.displaced("share", name) if seen.errors[k] > 0]
        own = risen + seen.displaced("extreme", name)
        yield from (k for k in own if seen.is_off(k, PLAIN_AMONG_MANY))
    for one in evidence:
        if (measure := statistics[one.statistic].measure) not in _IN_SEGMENTS:
            yield from _plainer(seen, name, one.statistic)
            yield one.statistic
        elif measure == "score in segment":
            each = (changes.moved_segment(seen, name, m) for m in _IN_SEGMENTS[1::-1])
            yield from (k for k in each if k is not None)
    # A segment is named for a change of the whole column only if nothing else shows it.
    is_judged = (np.abs(seen.z) > 0) & ~seen.observed.muted
    own = np.flatnonzero(np.logical_or(*statistics.named([name])) & is_judged).tolist()
    yield from sorted(
        own,
        key=lambda k: (
            statistics[k].measure in _IN_SEGMENTS,
            statistics[k].column != name,
            -abs(seen.z[k]),
        ),
    )


def _plainer(seen: Figures, name: str, place: int) -> Iterator[int]:
    """Yield the statistics that would show the same change as this one, and are easier to read."""
    one, summary = seen.statistics[place], seen.summary
    details = summary.details.get(name) if summary else None
    wanted = []
    if details and one.measure in details.spikes:
        wanted = [Statistic("share", name, "", details.spikes[one.measure][0])]
    elif summary and one.measure == "unseen":
        shares = (
            Statistic("share", name, "", value) for value in summary.totals.columns[name].common
        )
        wanted = [s for s in shares if (seen.place(s) or 0) >= seen.observed.first_new]
    elif one.measure == "decimals":
        wanted = [Statistic("distinct", name), Statistic("fractions", name)]
    elif one.measure == "centre":
        wanted = [Statistic("quantile", name, "", level) for level in ("0.5", "0.75", "0.25")]
        wanted.append(Statistic("centre", name))
    elif one.measure == "gap":
        wanted = [Statistic("correlation", *sorted((one.column, one.other)))]
    if any(s.level.startswith(ALIAS) for s in (one, *wanted)):  # The value can't be named.
        wanted = [Statistic("unseen", name), *wanted]
    places = (seen.statistics.places[s] for s in wanted if s in seen.statistics.places)
    return (k for k in places if one.measure != "gap" or not seen.observed.muted[k])
