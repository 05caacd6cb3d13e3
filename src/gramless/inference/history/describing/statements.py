"""What happened in an unusual period: a statement on the rows, and one on each column to blame."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gramless.common import wording
from gramless.common.privacy import ALIAS, shown
from gramless.explain import fault
from gramless.explain.change import Change
from gramless.explain.fault import Finding
from gramless.inference.history.describing import changes
from gramless.inference.history.describing.figures import PLAIN_AMONG_MANY, Figures
from gramless.inference.history.describing.words import WORDS
from gramless.inference.history.judging.tracking import Evidence
from gramless.inference.history.series.measures import FAULTS, RELATIONS, Statistic

_MOST_COLUMNS = 12
"""The columns of one period that get a sentence, which is about a screenful."""
_UPSET_BY_A_STAND_IN = (
    "quantiles", "extremes", "centre", "offsets", "line", "curve", "correlations", "digits",
)  # fmt: skip
_IN_SEGMENTS = "score in segment", "median in segment", "missing in segment"
_CHANGE_OF_UNIT = 5
"""On a holiday, sales may well double or fall to a third. A larger factor is taken for a fault."""
_SLIGHT = "many small changes, none of which stands out alone"


class Statement(NamedTuple):
    column: str
    """The user's column, or nothing if the statement is about the rows themselves."""
    text: str
    statistic: int
    """The statistic that shows it best in a chart."""
    fault: Finding | None = None


def of_a_period(seen: Figures, period: int) -> list[Statement]:
    """Say what is wrong with the rows as a whole, and then with each column that is blamed."""
    verdict = seen.judgement.verdicts[period]
    assert verdict
    whole = [one for one in verdict.evidence if not one.column]
    if verdict.columns:
        whole = [one for one in whole if one.strength > 1]
    # Rows crowd together whenever a column is filled in, so that is said only if it leads.
    leads = verdict.evidence[0].family == "crowd"
    whole = [one for one in whole if one.family != "crowd"][:1] or whole[:leads]
    found = [Statement("", seen.sentence(period, one.statistic), one.statistic) for one in whole]
    columns, owners = verdict.columns[:_MOST_COLUMNS], seen.series.owners
    strong = {
        column: _strong([one for one in verdict.evidence if owners.get(one.column) == column])
        for column in columns
    }
    names = dict.fromkeys([*columns, *(own[0].column for own in strong.values())])
    changed = changes.of_a_period(seen, period, list(names))
    for column, evidence in strong.items():
        gaps = {"missing", "missing alone"} & {one.family for one in evidence}
        said = _of_gaps(seen, period, evidence[0].column, changed) if gaps else None
        said = said or _of_values(seen, period, evidence, changed[evidence[0].column])
        aspect = said.column.removesuffix(f" of {column}")
        text = said.text if said.column == column else f"in its {aspect}, {said.text}"
        found.append(said._replace(column=column, text=text))
    return found


def is_broken(seen: Figures, period: int) -> bool:
    """Return whether a period raises an alarm for a fault, and not just for a shift."""
    verdict = seen.judgement.verdicts[period]
    if not verdict or verdict.score <= 1 or not verdict.unusual:
        return False
    if any(one.family in FAULTS and one.strength > 1 for one in verdict.evidence):
        return True
    named = [one.fault for one in of_a_period(seen, period) if one.fault]
    factors = [one.details.get("factor", _CHANGE_OF_UNIT) for one in named if one.kind != "shift"]
    return not all(1 / _CHANGE_OF_UNIT < size < _CHANGE_OF_UNIT for size in factors)


def _strong(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Return the strong evidence on one aspect of a column. That on its own values comes first."""
    strong = [one for one in evidence if one.strength > min(1, evidence[0].strength / 2)] or [
        evidence[0]
    ]
    lead = next((one for one in strong if one.family not in RELATIONS), strong[0])
    return [lead, *(one for one in strong if one.column == lead.column and one is not lead)]


def _of_gaps(seen: Figures, period: int, name: str, changed: dict[str, Change]) -> Statement | None:
    """Describe missing values, or a column that came or went."""
    if Statistic("missing", name) not in seen.series.places:
        name = seen.series.owners[name]
    place, change = seen.series.places[Statistic("missing", name)], changed[name]
    named, found = next(fault.matches(change), (None, None))
    if found and named and named.moves_whole_columns:
        return Statement(name, found.summary, place, found)
    if not (change.before.rows and change.after.rows):
        return Statement(name, f"the column is {'new' if change.after.rows else 'gone'}", place)
    excess = seen.series.raw[period, place] - seen.forecast(period, place)
    if (segment := changes.segment_of_gaps(seen, period, name, excess)) is not None:
        names = seen.names(seen.series.statistics[segment])
        where = WORDS["missing in segment"][0].format(seen.value(period, segment), **names)
        whole = f"{seen.value(period, place)} of all rows, {seen.usual(period, place)}"
        return Statement(name, f"{where} ({whole})", place)
    return (
        Statement(name, seen.sentence(period, place), place) if seen.shows(period, place) else None
    )


def _of_values(
    seen: Figures, period: int, evidence: Sequence[Evidence], change: Change
) -> Statement:
    """Name a column's fault or, failing that, state the plainest of its statistics that is off."""
    lead, name = evidence[0], evidence[0].column
    labels = seen.series.places.get(Statistic("labels", name))
    if lead.family == "metric":
        return Statement(name, seen.sentence(period, lead.statistic), lead.statistic)
    if labels is not None and any(one.statistic == labels for one in evidence):
        return Statement(name, seen.sentence(period, labels), labels)
    showing = (k for k in _plainest_first(seen, period, evidence) if seen.shows(period, k))
    place = next(showing, None)
    charted = lead.statistic if place is None else place
    if named := changes.fault_of(seen, period, name, change):
        return Statement(name, named[0].summary, named[1] or charted, named[0])
    if said := _of_a_constant(seen, period, name, change):
        return said
    return Statement(
        name, _SLIGHT if place is None else seen.sentence(period, place, name), charted
    )


def _of_a_constant(seen: Figures, period: int, name: str, change: Change) -> Statement | None:
    """Describe a column that was constant, or is now."""
    if (place := seen.series.places.get(Statistic("distinct", name))) is None:
        return None
    now = seen.series.raw[period, place]
    if seen.forecast(period, place) < 1.1 and now > 5:
        text = f"was constant, and now has {seen.value(period, place)} distinct values"
        return Statement(name, text, place)
    if now > 1 or not change.after.common:
        return None
    only = f"every value is {wording.name(shown(next(iter(change.after.common))))}"
    if seen.is_off(period, place):
        return Statement(name, f"{only} ({seen.usual(period, place)} distinct values)", place)
    for k in seen.displaced(period, "share", name):
        if seen.forecast(period, k) > 0.99:
            usual = wording.name(shown(seen.series.statistics[k].level))
            return Statement(name, f"{only} (usually {usual})", k)
    return None


def _plainest_first(seen: Figures, period: int, evidence: Sequence[Evidence]) -> Iterator[int]:
    """Yield the statistics that may describe a column. The strongest may be a side effect."""
    statistics, name = seen.series.statistics, evidence[0].column
    if evidence[0].family in _UPSET_BY_A_STAND_IN:
        risen = [k for k in seen.displaced(period, "share", name) if seen.error(period, k) > 0]
        own = risen + seen.displaced(period, "extreme", name)
        yield from (k for k in own if seen.is_off(period, k, PLAIN_AMONG_MANY))
    for one in evidence:
        if (measure := statistics[one.statistic].measure) not in _IN_SEGMENTS:
            yield from _plainer(seen, period, name, one.statistic)
            yield one.statistic
        elif measure == "score in segment":
            each = (changes.moved_segment(seen, period, name, m) for m in _IN_SEGMENTS[1::-1])
            yield from (k for k in each if k is not None)
    # A segment is named for a change of the whole column only if nothing else shows it.
    own = [k for k, one in enumerate(statistics) if name in (one.column, one.other)]
    own = [k for k in own if seen.is_off(period, k, 0) and not seen.series.muted[period, k]]
    yield from sorted(
        own,
        key=lambda k: (
            statistics[k].measure in _IN_SEGMENTS,
            statistics[k].column != name,
            -abs(seen.z(period, k)),
        ),
    )


def _plainer(seen: Figures, period: int, name: str, place: int) -> Iterator[int]:
    """Yield the statistics that would show the same change as this one, and are easier to read."""
    one, summary = seen.series.statistics[place], seen.summaries[period]
    details = summary.details.get(name) if summary else None
    wanted = []
    if details and one.measure in details.spikes:
        wanted = [Statistic("share", name, "", details.spikes[one.measure][0])]
    elif summary and one.measure == "unseen":
        shares = (
            Statistic("share", name, "", value) for value in summary.totals.columns[name].common
        )
        first = {s: seen.series.places.get(s) for s in shares}
        wanted = [s for s, k in first.items() if k and seen.series.muted[:period, k].all()]
    elif one.measure == "decimals":
        wanted = [Statistic("distinct", name), Statistic("fractions", name)]
    elif one.measure in ("centre", "offset"):
        wanted = [Statistic("quantile", name, "", level) for level in ("0.5", "0.75", "0.25")]
        wanted.append(Statistic("centre", name))
    elif one.measure == "gap":
        wanted = [Statistic("correlation", *sorted((one.column, one.other)))]
    if any(s.level.startswith(ALIAS) for s in (one, *wanted)):  # The value can't be named.
        wanted = [Statistic("unseen", name), *wanted]
    places = (seen.series.places[s] for s in wanted if s in seen.series.places)
    return (k for k in places if one.measure != "gap" or not seen.series.muted[period, k])
