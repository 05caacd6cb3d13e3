"""What happened in an unusual period: a clause for the rows, and one for each column to blame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramless.common import wording
from gramless.common.privacy import shown
from gramless.inference.history.describing import faults
from gramless.inference.history.describing.figures import BAND, PLAIN_AMONG_MANY, Figures
from gramless.inference.history.judging.judge import Finding
from gramless.inference.history.series.measures import FAMILIES, Statistic
from gramless.inference.history.series.words import WORDS

_MOST_COLUMNS = 12
"""The columns of one period that get a sentence, which is about a screenful."""

_UPSET_BY_A_STAND_IN = (
    "quantiles",
    "extremes",
    "centre",
    "offsets",
    "line",
    "curve",
    "correlations",
    "digits",
)


class Clause(NamedTuple):
    column: str
    """The user's column, or nothing if the clause is about the rows themselves."""
    text: str
    statistic: int


def clauses(seen: Figures, period: int) -> list[Clause]:
    """Say what is wrong with the rows as a whole, and then with each column that is blamed."""
    verdict = seen.judgement.verdicts[period]
    assert verdict
    whole = [one for one in verdict.findings if not one.column]
    if verdict.columns:
        whole = [one for one in whole if one.strength > 1]
    # Rows crowd together whenever a column is filled in, so that is said only if it leads.
    leads = verdict.findings[0].family == "crowd"
    whole = [one for one in whole if one.family != "crowd"][:1] or whole[:leads]
    found = [Clause("", seen.sentence(period, one.statistic), one.statistic) for one in whole]
    for column in verdict.columns[:_MOST_COLUMNS]:
        own = [one for one in verdict.findings if seen.series.owners.get(one.column) == column]
        name, text, place = _of_a_column(seen, period, own, verdict.columns[:_MOST_COLUMNS])
        aspect = name.removesuffix(f" of {column}")
        found.append(Clause(column, text if name == column else f"in its {aspect}, {text}", place))
    return found


def _of_a_column(
    seen: Figures, period: int, findings: Sequence[Finding], blamed: Sequence[str]
) -> tuple[str, str, int]:
    """Return the plainest account of a column. The strongest statistic may be a side effect."""
    strong = [one for one in findings if one.strength > min(1, findings[0].strength / 2)]
    lead = next((one for one in strong if not FAMILIES[one.family].is_relation), strong[0])
    name, ways = lead.column, {one.family for one in strong if one.column == lead.column}
    places = seen.series.places
    if lead.family == "metric":
        return name, seen.sentence(period, lead.statistic), lead.statistic
    whole = name if Statistic("missing", name) in places else seen.series.owners[name]
    if ways & {"missing", "missing alone"} and (found := _missing(seen, period, whole)):
        return whole, *found
    if "type" in ways:
        return name, seen.sentence(period, place := places[Statistic("labels", name)]), place
    if found := _alive(seen, period, name) or faults.find(seen, period, name, blamed):
        return name, *found
    place = _plainer(seen, period, name, lead.statistic)
    if lead.family in _UPSET_BY_A_STAND_IN:
        own = seen.displaced(period, "share", name) + seen.displaced(period, "extreme", name)
        rose = (
            k
            for k in own
            if seen.error(period, k) > 0 or seen.series.statistics[k].measure != "share"
        )
        place = next((k for k in rose if seen.is_off(period, k, PLAIN_AMONG_MANY)), place)
    return (
        name,
        faults.of_a_statistic(seen, period, place) or seen.sentence(period, place, name),
        place,
    )


def _missing(seen: Figures, period: int, name: str) -> tuple[str, int] | None:
    place, summary = seen.series.places[Statistic("missing", name)], seen.summaries[period]
    assert summary
    before = next((one for one in seen.summaries[:period][::-1] if one), summary)
    forecast = seen.forecast(period, place)
    if name not in summary.totals.columns:
        return "the column is gone", place
    recent = [one for one in seen.summaries[max(period - 4, 0) : period] if one] or [before]
    if forecast > 0.99 and any(name not in one.totals.columns for one in recent):
        return "the column is new", place
    # A segment explains the gaps if it holds nearly all of those that are new.
    excess = seen.series.raw[period, place] - forecast
    for k in seen.series.of_measure("missing in segment", name):
        size = 0.25 / seen.series.noise[period, k] ** 2 / summary.sampled
        # Segments aren't followed while a column has no gaps.
        within = seen.series.raw[period, k] - np.nan_to_num(seen.forecast(period, k))
        if within > max(0.5, 1.5 * excess) and within * size > 0.8 * excess > 0:
            names = seen.names(seen.series.statistics[k])
            where = WORDS["missing in segment"][0].format(seen.value(period, k), **names)
            whole = f"{seen.value(period, place)} of all rows, {seen.usual(period, place)}"
            return f"{where} ({whole})", place
    return (seen.sentence(period, place), place) if seen.is_off(period, place, BAND) else None


def _alive(seen: Figures, period: int, name: str) -> tuple[str, int] | None:
    """Describe a column that was constant, or is now."""
    if (place := seen.series.places.get(Statistic("distinct", name))) is None:
        return None
    now, summary = seen.series.raw[period, place], seen.summaries[period]
    if seen.forecast(period, place) < 1.1 and now > 5:
        return f"was constant, and now has {seen.value(period, place)} distinct values", place
    details = summary.details.get(name) if summary else None
    if now > 1 or not details or not details.common:
        return None
    only = f"every value is {wording.name(shown(next(iter(details.common))))}"
    if seen.is_off(period, place):
        return f"{only} ({seen.usual(period, place)} distinct values)", place
    for k in seen.displaced(period, "share", name):
        if seen.forecast(period, k) > 0.99:
            return f"{only} (usually {wording.name(shown(seen.series.statistics[k].level))})", k
    return None


def _plainer(seen: Figures, period: int, name: str, place: int) -> int:
    """Return a statistic that shows the same change as this one, and is easier to read."""
    one, summary = seen.series.statistics[place], seen.summaries[period]
    details = summary.details.get(name) if summary else None
    wanted = []
    if details and one.measure in details.spikes:
        wanted = [Statistic("share", name, "", details.spikes[one.measure][0])]
    elif details and one.measure == "unseen":
        shares = (Statistic("share", name, "", value) for value in details.common)
        first = {s: seen.series.places.get(s) for s in shares}
        wanted = [s for s, k in first.items() if k and seen.series.muted[:period, k].all()]
    elif one.measure == "decimals":
        wanted = [Statistic("distinct", name), Statistic("fractions", name)]
    elif one.measure in ("centre", "offset"):
        wanted = [Statistic("quantile", name, "", level) for level in ("0.5", "0.75", "0.25")]
        wanted.append(Statistic("centre", name))
    elif one.measure == "score in segment":
        wanted = [one._replace(measure="median in segment")]
    elif one.measure == "gap":
        wanted = [Statistic("correlation", *sorted((one.column, one.other)))]
    known = (seen.series.places[s] for s in wanted if s in seen.series.places)
    return next((k for k in known if seen.is_off(period, k, BAND)), place)
