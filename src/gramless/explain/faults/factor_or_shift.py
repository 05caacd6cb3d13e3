"""All numbers are multiplied by one factor, as by a change of unit, or moved by one amount.

The two are one fault, as either is named only if it fits better than the other.
"""

from dataclasses import replace

import numpy as np

from gramless.columns.number import Numbers
from gramless.common import wording
from gramless.common.types import Floats
from gramless.explain.change import FITS, Change
from gramless.explain.edited import MOST, EditedValues
from gramless.explain.fault import Fault, Finding
from gramless.features.profile import Profile

_LEVELS = np.linspace(0.02, 0.98, 49)
_CLOSE = 0.1
"""A factor or a shift fits a value if it leaves this share of the value's change, as rounding does.
"""
_NEARLY = 0.05
"""Some hundreds of skewed values give a factor only to within about this share."""
_EXACT = 0.3
"""A factor or a shift is exact if it turns old values into this share of the new distinct ones."""


class FactorOrShift(Fault):
    rank = 90
    shows_in_every_row = True

    def match(self, change: Change) -> Finding | None:
        if not change.of_numbers:
            return None
        if (
            change.before.ordered[0] >= 0 >= change.after.ordered[-1]
            and change.after.ordered[0] < 0
        ):
            flipped = replace(change, after=_of_numbers(change.after, -change.after.ordered))
            scaled = _fitted(flipped) if flipped.distance > FITS else factor(1.0)
            if scaled and scaled.kind == "factor":
                return factor(-scaled.details["factor"])
        zeros = [float(np.mean(side.ordered == 0)) for side in (change.before, change.after)]
        if min(zeros) > 0.5 and change.is_steady(zeros[0], zeros[1], beside=0):
            # A factor leaves zeros as they are, so only the other numbers can show it.
            others = replace(change, before=_nonzero(change.before), after=_nonzero(change.after))
            found = _fitted(others) if others.of_numbers else None
            if found and found.kind == "factor":
                return replace(found, summary=found.summary.replace(" (", " (without zeros, "))
            return None
        return _fitted(change)

    def match_rows(self, values: EditedValues) -> Finding | None:
        if values.numbers is None or not isinstance(values.old, Numbers):
            return None
        old, new = values.numbers
        amount = float(np.median(new - old))
        tried = [(np.abs(new - old - amount), _shift(amount, type(values.old)))]
        ratio = float(np.median(new[old != 0] / old[old != 0])) if old.any() else 0
        if ratio and values.old.is_quantity:
            tried.append((np.abs(new - old * ratio), factor(ratio)))
        errors, found = min(tried, key=lambda pair: float(np.quantile(pair[0], MOST)))
        return found if np.mean(errors <= _CLOSE * np.abs(new - old)) >= MOST else None


def _fitted(change: Change) -> Finding | None:
    """Return a factor or a shift, if one fits and the other doesn't."""
    if change.after.distinct_values < 2 or change.distance < FITS:
        return None
    old, new = change.before.ordered, change.after.ordered
    x, y = (side[(_LEVELS * (len(side) - 1)).round().astype(int)] for side in (old, new))
    with np.errstate(all="ignore"):
        ratios = np.r_[(y / x)[x != 0], np.abs(y).sum() / np.abs(x).sum()]
    ratio, overlap = _likeliest(change, ratios[np.isfinite(ratios) & (ratios > 0)], np.multiply)
    amount, other_overlap = _likeliest(change, y - x, np.add)
    slack = _slack(change.after, float(np.ptp(y)))
    can_scale = change.before.number_kind.is_quantity and _keeps_signs(change)
    scaled = can_scale and abs(ratio - 1) > 1e-6 and change.fits(old * ratio, slack)
    shifted = abs(amount) > slack and change.fits(old + amount, slack)
    if scaled and shifted:  # Values that the other table has too, or a far better fit, may tell.
        lead = overlap - other_overlap
        gap = change.misfit(old + amount, slack) - change.misfit(old * ratio, slack)
        lead = lead if abs(lead) > 0.2 else gap * (abs(gap) * change.inflation > 0.6)
        scaled, shifted = lead > 0, lead < 0
    if not (scaled or shifted):
        return None
    if change.before.is_identifier:  # Newer things have higher numbers, which is no fault.
        return factor(ratio) if scaled and overlap > _EXACT else None
    if scaled:
        found, model = factor(ratio if overlap > _EXACT else _plainest(ratio)), old * ratio
    else:
        found, model = _shift(amount, change.before.number_kind), old + amount
    figures = _figures(change, model, slack, scaled)
    return None if figures is None else replace(found, summary=found.summary + figures)


def _keeps_signs(change: Change) -> bool:
    """Return whether a column that had no negative numbers still has none, as after a factor."""
    return bool(change.before.ordered[0] < 0 or np.mean(change.after.ordered < 0) < 0.02)


def _nonzero(profile: Profile) -> Profile:
    return _of_numbers(profile, profile.ordered[profile.ordered != 0])


def _of_numbers(like: Profile, numbers: Floats) -> Profile:
    return Profile.of(like.column, like.number_kind(numbers))


def factor(ratio: float) -> Finding:
    """Word a factor with two digits, or with as many as show how it differs from 1."""
    if ratio < 0:
        return Finding("factor", f"multiplied by about {ratio:.3g}", {"factor": ratio})
    times = max(ratio, 1 / ratio)
    rounded = float(f"{times:.2g}") if times > 1.5 else 1 + float(f"{times - 1:.2g}")
    summary = f"{'multiplied' if ratio > 1 else 'divided'} by about {wording.value(rounded)}"
    return Finding("factor", summary, {"factor": ratio})


def _figures(change: Change, model: Floats, slack: float, scaled: bool) -> str | None:
    """Return figures that bear the fault out, or None if they don't."""
    sides = change.before.ordered, change.after.ordered, model
    low, median, high = np.array([np.quantile(s, [0.1, 0.5, 0.9], method="lower") for s in sides]).T
    # A median near 0 stays there under any factor, which shows in the spread.
    is_centred = scaled and abs(median[0]) < (high[0] - low[0]) / 4
    was, now, expected = high - low if is_centred else median
    if abs(now - expected) > abs(expected - was) / 4 + 2 * slack:
        return None
    shown = [low[0], high[0], low[1], high[1]] if is_centred else [was, now]
    written = [change.after.write(float(one), wording.digits_for(shown)) for one in shown]
    form = " (middle 80% from {}…{} to {}…{})" if is_centred else " (median {} → {})"
    return "" if was == now else form.format(*written)


def _shift(amount: float, kind: type[Numbers]) -> Finding:
    summary = f"shifted {'up' if amount > 0 else 'down'} by about {kind.write_step(abs(amount))}"
    return Finding("shift", summary, {"amount": amount})


def _plainest(ratio: float) -> float:
    """Return a factor such as 100 or 1/60 for an estimate that differs from it only by noise."""
    times = max(ratio, 1 / ratio)
    plain = float(f"{times:.1g}")
    if abs(plain - times) > _NEARLY * (times - 1):
        return ratio
    return plain if ratio > 1 else 1 / plain


def _slack(profile: Profile, span: float) -> float:
    """Return how far numbers that were rounded after the fault may lie from those of its model."""
    known = profile.known_numbers
    return min(float(np.median(np.diff(known))), span / 20) / 2 if len(known) > 1 else 0


def _likeliest(change: Change, estimates: Floats, apply: np.ufunc) -> tuple[float, float]:
    """Return the middle estimate, or one that turns old values into new ones, and how many."""
    if not len(estimates):
        return 1.0, 0.0
    middle, old, new = (
        float(np.median(estimates)),
        change.before.known_numbers,
        change.after.known_numbers,
    )
    if not (len(old) and len(new)):
        return middle, 0.0
    new = new[:: len(new) // 500 + 1]

    def overlap(estimate: float) -> float:
        model = apply(old, estimate)
        near = model[model.searchsorted(new - 1e-7 * np.abs(new)).clip(max=len(model) - 1)]
        return float(np.mean(np.abs(near - new) <= 1e-7 * np.abs(new)))

    close = estimates[np.argsort(np.abs(estimates - middle), kind="stable")[:16]].tolist()
    plain = [float(f"{middle:.{digits}g}") for digits in (1, 2, 3)]
    plain += [1 / float(f"{1 / middle:.2g}")] if apply is np.multiply else []
    best = max([*close, *plain], key=overlap)
    exact = overlap(best) > _EXACT and change.fits(apply(change.before.ordered, best))
    return (best, overlap(best)) if exact else (middle, overlap(middle))
