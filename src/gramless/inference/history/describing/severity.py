"""Whether the table looks broken, or has only shifted.

On a holiday, or in a period that isn't over, much is different with nothing broken. There, only a
gross fault counts as one.
"""

from gramless.columns.date_codes import DAY
from gramless.explain.fault import Finding
from gramless.inference.history.describing.figures import Figures
from gramless.inference.history.judging.evidence import Evidence
from gramless.inference.history.series.measures import FAULTS, RELATIONS, VALUES, Statistic

_FACTOR, _GROSS_FACTOR = 1.5, 5
"""A mile is 1.6 km, and prices seldom jump by as much. On a holiday, sales may double, or fall to a
third."""
_ROWS_LEFT = 0.75
"""With a smaller share of the rows that were expected, rows are missing."""
_RETYPED = 0.5
"""A column is retyped if this share of its values were text, and are numbers now."""
_TIGHT, _CUT = 0.5, 0.4
"""A relation is grossly broken if a correlation of the first size falls to this share of itself."""
_RELATED, _LOOSER = 0.2, 0.85
"""A relation of the first strength is broken if it falls to this share of itself, as it does when a
sixth of the rows are joined wrongly."""
_LOOSER_IF_HIGHER = "gap", "off the line", "off the curve"
_NEXT_TO_NONE = 0.01
_BEYOND_CHANCE = 2.0
"""Chance seldom gives evidence of this strength."""


def is_fault(seen: Figures, one: Evidence, named: Finding | None, only_gross: bool) -> bool:
    """Return whether some evidence shows a fault. `named` is the fault found in its column."""
    place, least_factor = one.statistic, _GROSS_FACTOR if only_gross else _FACTOR
    now, usual, rose = seen.raw[place], seen.forecast(place), bool(seen.errors[place] > 0)
    if one.family in FAULTS:
        return rose or (one.family == "type" and usual - now > _RETYPED)
    if one.family == "metric":
        return rose and not only_gross
    if has_come_alive(seen, one.column):  # Nothing is known of the values that it should have.
        return False
    # The median of a segment can jump, as times of arrival do at midnight, and is then only faint.
    is_doubtful = only_gross and named and named.segment and one.strength < _BEYOND_CHANCE
    if named and named.kind != "shift" and not is_doubtful:
        factor = named.details.get("factor", least_factor)
        return not 1 / least_factor < factor < least_factor
    if one.family in VALUES and _is_another_unit(seen, one.column):
        return True
    if seen.summary is None:
        return True
    if only_gross:
        return one.family in RELATIONS and _is_cut_off(seen, one.column)
    if one.family in RELATIONS:
        return any(_is_looser(seen, place) for place in one.statistics)
    if one.family == "rows":
        return bool(now < _ROWS_LEFT * usual or seen.verdict.lacks_rows)
    measure, profile = seen.statistics[place].measure, seen.profile(one.column)
    if seen.is_a_time(place):  # Dates that stop advancing fall behind by a day each day.
        return bool(measure != "extreme" and usual - now > 0.75 * DAY)
    if one.family in VALUES:
        return _is_absurd(seen, place)
    # In a quantity, single values come and go with the season, unless one plainly piles up.
    is_quantity = bool(profile and profile.is_numeric and not profile.is_identifier)
    is_filled = (
        one.family in ("spike", "middle") and is_quantity and rose and one.strength > _BEYOND_CHANCE
    )
    is_gone = one.family == "gone" and not is_quantity
    is_constant = bool(profile and profile.distinct_values == 1 and one.family == "distinct")
    # Digits go when numbers are rounded, and new ones come with another unit in some rows.
    has_other_digits = one.family == "digits" and (not rose or usual < _NEXT_TO_NONE)
    return is_filled or is_constant or has_other_digits or is_gone


def has_come_alive(seen: Figures, name: str) -> bool:
    """Return whether a column was constant, and now has many values."""
    place = seen.place(Statistic("distinct", name))
    return place is not None and seen.forecast(place) < 1.1 and bool(seen.raw[place] > 5)


def is_tighter(seen: Figures, one: Evidence) -> bool:
    """Return whether a relation has grown stronger, which no fault would explain."""
    if one.family not in RELATIONS - {"segments", "loosened"}:
        return False
    if seen.statistics[one.statistic].measure == "correlation":
        return bool(abs(seen.raw[one.statistic]) > abs(seen.forecast(one.statistic)))
    return bool(seen.errors[one.statistic] < 0)


def _is_looser(seen: Figures, place: int) -> bool:
    measure, both = seen.statistics[place].measure, (seen.raw[place], seen.forecast(place))
    now, usual = (1 - one if measure in _LOOSER_IF_HIGHER else abs(one) for one in both)
    return bool(measure != "far off the curve" and usual > _RELATED and now < _LOOSER * usual)


def _is_another_unit(seen: Figures, name: str) -> bool:
    """Return whether most of a column's numbers are many times too large, or too small."""
    places = seen.of_measure("centre", name) + seen.of_measure("mean", name)
    ratios = [seen.ratio(place) for place in places if seen.raw[place] == seen.raw[place]]
    return bool(ratios) and (ratios[0] >= _GROSS_FACTOR or ratios[0] <= 1 / _GROSS_FACTOR)


def _is_absurd(seen: Figures, place: int) -> bool:
    """Return whether a quantile or an extreme is many times too large, or too small."""
    now, low, high = seen.band(place)
    too_large = abs(now) > _GROSS_FACTOR * max(abs(low), abs(high)) > 0
    return too_large or 0 < _GROSS_FACTOR * now < low


def _is_cut_off(seen: Figures, name: str) -> bool:
    """Return whether all the tight correlations of a column are mostly gone."""
    column, other = seen.statistics.named([name])
    own = ((column | other) & seen.statistics.of_measures("correlation")).nonzero()[0].tolist()
    tight = [place for place in own if abs(seen.forecast(place)) > _TIGHT]
    return bool(tight) and all(seen.raw[k] / seen.forecast(k) < _CUT for k in tight)
