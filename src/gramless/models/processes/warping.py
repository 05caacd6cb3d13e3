"""A rising map of the target under which a Gaussian process fits it better (Snelson et al., 2004).

The family is Jones and Pewsey's (2009) sinh-arcsinh. It maps all numbers onto all numbers, so
neither a target nor a bound can fall outside it, as they can with a logarithm.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gramless.common.types import Floats
from gramless.common.wording import value
from gramless.kernels._rows import Rows
from gramless.linalg import dense
from gramless.models.processes.likelihood import SearchPoint

_FEWEST_ROWS, _FEWEST_VALUES = 50, 8
"""With fewer rows a warp would be fitted to chance, and with fewer values to their spacing. Both
are chosen by judgement."""
LARGEST_HEAP = 0.2
"""A target with a greater share at one value, such as 0, isn't warped. Such a heap has no density,
so it would reward any warp that is steep there. The share is chosen by judgement."""
_ROWS_TO_COMPARE = 1024
"""The rows that compare warps: a round figure that trades noise against a cubic cost."""


@dataclass(frozen=True)
class Warp:
    """The map from y to sinh(power · asinh(u)) / power, where u = (y − centre) / scale.

    It is a line near the centre. Far from it, it is a root, or with a power of 0 a logarithm.
    """

    centre: float
    scale: float
    power: float

    def __call__(self, targets: Floats) -> Floats:
        angles = self._angles(targets)
        return np.sinh(self.power * angles) / self.power if self.power else angles

    def inverse(self, warped: Floats) -> Floats:
        angles = np.arcsinh(self.power * warped) / self.power if self.power else warped
        return np.asarray(self.centre + self.scale * np.sinh(angles.clip(-300, 300)))

    def log_slopes(self, targets: Floats) -> Floats:
        angles = self._angles(targets)
        return np.asarray(np.log(np.cosh(self.power * angles) / np.cosh(angles) / self.scale))

    def __str__(self) -> str:
        shape = {0: "logarithm", 0.25: "fourth root", 0.5: "square root"}[self.power]
        of = f" of the distance from {value(self.centre, 3)}" if self.centre else ""
        near = f"{value(self.scale, 2)} of {value(self.centre, 3)}"
        return f"the {shape}{of}, made straight within {near}"

    def _angles(self, targets: Floats) -> Floats:
        return np.asarray(np.arcsinh((targets - self.centre) / self.scale))


def is_possible(targets: Floats) -> bool:
    """Return whether the targets are many and varied enough to choose a warp by."""
    counts = np.unique(targets, return_counts=True)[1]
    enough = len(targets) >= _FEWEST_ROWS and len(counts) >= _FEWEST_VALUES
    return enough and counts.max() <= LARGEST_HEAP * len(targets)


def best(
    rows: Rows,
    targets: Floats,
    noise_factors: Floats,
    search: Callable[[Floats, SearchPoint | None], SearchPoint],
) -> tuple[Warp | None, SearchPoint | None]:
    """Return the warp of the highest leave-one-out likelihood, if it surely beats no warp.

    The rows are in random order. `search` quickly finds a kernel and a noise for some standardised
    targets, perhaps from a start. Those that suit the result are returned too.
    """
    if not is_possible(targets):
        return None, None
    first = slice(_ROWS_TO_COMPARE)
    warps, some = [None, *candidates(targets)], targets[first]
    each, slopes = under_each(warps, some)
    spreads = spreads_of(each) + 1e-300
    each, slopes = (each - each.mean(axis=0)) / spreads, slopes - np.log(spreads)
    # A kernel favours the targets that it was learnt on, so the plain ones get their own too.
    most_normal = int(slopes.mean(axis=0).argmax())
    points = [search(each[:, [most_normal]], None)]
    if most_normal:
        points.append(search(each[:, [0]], points[0]))
    scores = [
        _left_out_likelihoods(rows.take(first), each, point, noise_factors[first]) + slopes
        for point in points
    ]
    better = np.mean(scores, axis=1).argmax(axis=0)
    gains = np.array(scores)[better, :, np.arange(len(better))]
    gains = gains - gains[0]
    winner = int(gains.mean(axis=1).argmax())
    winner *= is_significant(gains[winner])
    return warps[winner], points[better[winner]]


def under_each(warps: Sequence[Warp | None], targets: Floats) -> tuple[Floats, Floats]:
    """Return the targets under each warp, and the logarithms of its slopes: (rows, warps)."""
    warped = [warp(targets) if warp else targets for warp in warps]
    slopes = [warp.log_slopes(targets) if warp else np.zeros(len(targets)) for warp in warps]
    return np.column_stack(warped), np.column_stack(slopes)


def spreads_of(values: Floats) -> Floats:
    """Return standard deviations, also of values whose squares would underflow."""
    spans = np.ptp(values, axis=0)
    return np.asarray(spans * ((values - values[0]) / np.where(spans > 0, spans, 1)).std(axis=0))


def is_significant(gains: Floats) -> bool:
    """Return whether rows' gains in log likelihood are two standard errors and 1% above nothing."""
    return bool(gains.mean() > max(2 * gains.std() / np.sqrt(len(gains)), 0.01))


def candidates(targets: Floats) -> Sequence[Warp]:
    low, middle = np.quantile(targets, [0.001, 0.5], method="lower").tolist()
    distances = np.abs(targets - middle)
    usual = float(np.median(distances[distances > 0]))
    places = [(middle, 3 * usual), (low, usual), (low, usual / 4)]
    if (least := float(targets.min())) >= 0:
        # A steep slope at 0 would make a heap of zeros look ever more likely.
        places.append((0.0, least / 10 or float(np.quantile(targets[targets > 0], 0.05))))
    return [Warp(*place, power) for place in places[::-1] for power in (0, 0.25, 0.5)]


def _left_out_likelihoods(
    rows: Rows, targets: Floats, point: SearchPoint, factors: Floats
) -> Floats:
    """The errors are taken to be Laplace's, as a normal law would let a few rows decide."""
    lower = dense.cholesky(dense.within(point.kernel, rows), point.noise * factors)
    errors, variances = dense.left_out_with_variances(lower, dense.forward(lower, targets))
    sizes = np.abs(errors) / (spreads := np.sqrt(variances)[:, None])
    scales = sizes.mean(axis=0) + 1e-12
    return np.asarray(-sizes / scales - np.log(scales * spreads))
