"""Numbers have lost their last digits."""

import numpy as np

from gramless.columns.number import Numbers
from gramless.explain.change import Change
from gramless.explain.edited import EditedValues
from gramless.explain.fault import Fault, Finding
from gramless.features.profile import GRIDS, Profile, on_grid


class Rounded(Fault):
    rank = 30  # Rounding also piles up values at the ends, so it is asked before a cap.

    def match(self, change: Change) -> Finding | None:
        if not (change.of_numbers and change.before.number_kind.is_quantity):
            return None
        if (step := _step(change.after)) is None:
            return None
        was, share = change.before.share_on_grid(step), change.after.share_on_grid(step)
        if share < 0.99 or was > 0.9 or change.z(was, share) < change.bar(10):
            return None
        # A sketch knows only its common numbers exactly, so the others may have lain on the grid.
        if change.before.numbers.dropped and _may_lie_on(change.before, step):
            return None
        steps = change.before.ordered / step
        # Halves are rounded up by people, and to the even neighbour by computers.
        nearest, lower = (
            (steps.round(), np.floor(steps + 0.5)),
            (np.floor(steps + 1e-9), np.trunc(steps)),
        )
        for down, models in (False, nearest), (True, lower):
            if any(change.fits(step * model, step / 4) for model in models):
                return _finding(step, down, change.before.number_kind)
        return None

    def match_rows(self, values: EditedValues) -> Finding | None:
        if values.numbers is None or not isinstance(values.old, Numbers):
            return None
        if not values.old.is_quantity or values.single_new_value:
            return None
        old, new = values.numbers
        furthest = np.abs(new - old).max()
        steps = 10.0 ** np.floor(np.log10(furthest)) * np.array([50, 10, 5, 2.5, 1])
        for step in steps.tolist():
            moved_there = on_grid(new, step).all() and on_grid(old, step).mean() < 0.01
            if step / 20 < furthest < step and moved_there:
                down = np.all(np.abs(new) < np.abs(old)) and furthest > 0.501 * step
                return _finding(step, bool(down), type(values.old))
        return None


def _step(profile: Profile) -> float | None:
    """Return the step of the coarsest grid that the numbers may lie on."""
    if profile.numbers.dropped:
        return next((step for step in GRIDS if profile.share_on_grid(step) >= 0.99), None)
    distinct = profile.known_numbers
    if len(distinct) < 2:
        return None
    step = float(f"{np.diff(distinct).min():.9g}")
    return step if step > 1e-9 * np.abs(distinct).max() else None


def _may_lie_on(sketch: Profile, step: float) -> bool:
    """Return whether nothing shows that a sketch has numbers between the points of a grid."""
    low, high = sketch.numbers.bounds / step
    between = sketch.numbers.counts @ (np.floor(high + 1e-4) < low - 1e-4) > sketch.present / 10
    crowded = sketch.distinct_values > 1.2 * (high[-1] - low[0] + 1)
    measured = step in GRIDS and sketch.share_on_grid(step) > 0
    fractions = step % 1 == 0 and sketch.traits.get("fractions", 0) > 0.1
    return not (measured or crowded or fractions or between)


def _finding(step: float, down: bool, kind: type[Numbers]) -> Finding:
    grid = "whole numbers" if step == 1 and kind is Numbers else f"multiples of {kind.write(step)}"
    return Finding("rounded", f"rounded {'down ' * down}to {grid}", {"step": step})
