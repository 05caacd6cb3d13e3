"""Wild targets, such as those in a wrong unit, told apart from a tail that is truly heavy.

The likelihood is a mixture (Box and Tiao, 1968). A target is either what a small Gaussian process
predicts for it, with some error, or else it comes from a far wider law that ignores the inputs.
The errors' law is fitted, on the warp that suits it best. Each of its sides is normal or
exponential, so on a logarithm it takes in the log-normal and Pareto tails of prices and claims.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gramless.common import checks
from gramless.common.privacy import Quoting
from gramless.common.types import Bools, Floats, Ints, Seed
from gramless.common.wording import value
from gramless.features.regression import standardised
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import dense
from gramless.models.observations import Observations
from gramless.models.processes import warping
from gramless.models.processes.learning import HyperparameterSearch
from gramless.models.processes.likelihood import SearchPoint
from gramless.models.processes.posterior import ExactUncertainty
from gramless.models.processes.warping import Warp
from gramless.models.scaling import Scaling, numeric_columns
from gramless.models.solvers import Expansion

_FEWEST_ROWS = 20
"""With fewer rows, a single one is over 5% of them."""
_FAR = 3
"""A far target is this many times as far from the median as nine in ten are, which is five standard
deviations of a normal law. A wild one is also this many times as large as its prediction."""
_LARGEST_SHARE = 0.15
"""Any more wild rows are a second population, and not mistakes. It is a judgement."""
_ROWS_TO_SEARCH, _ROWS_TO_FIT = 256, 1024
"""The size of the small process. It needs no more, as it only has to tell a factor of three."""
_ROUNDS = 4
"""The most times that it is fitted again without the wild rows. It mostly settles in two."""
_EVIDENCE_OF_SLIPS = 3.0
"""The log likelihood that tenfold slips must add, or chance lumps in a long tail would pass for
them. It is a likelihood ratio of 20."""
_STEPS = 20
"""The steps of expectation maximisation. A share of wild rows that isn't needed is gone by then."""
_STEPS_FOR_ALL, _FINALISTS = 3, 8
"""After so many steps, only the likeliest few of the 40 to 52 laws go on."""
_POWERS = np.array([[1.0, 1, 2, 2], [1, 2, 1, 2]])
"""The errors below and above 0 each fall off as exp(−|error| ^ power). These pairs are tried."""
_MOST_NAMED = 10
"""The rows that a notice lists: a round figure that keeps it to a few lines."""


def without_wild(
    seen: Observations, kernel: Kernel | None, seed: Seed
) -> tuple[Observations, Observations]:
    """Split the rows, in their order, into the tame ones and those with a wild target."""
    order = checks.generator(seed).permutation(len(seen))
    wild = np.zeros(len(seen), bool)
    for targets in seen.columns.T:
        judged = _off_the_heap(order, targets)
        if len(judged) >= _FEWEST_ROWS and _are_far(targets[judged], targets).any():
            wild[judged] |= _are_wild(seen.rows.take(judged), targets[judged], targets, kernel)
    return seen.take(np.flatnonzero(~wild)), seen.take(np.flatnonzero(wild))


def notices(wild: Observations, numbers: Sequence[int], unit: str = "row") -> list[str]:
    """Name the wild rows by their `numbers`, the largest first. A report omits their targets."""
    if not len(wild):
        return []
    targets = wild.columns[np.arange(len(wild)), np.abs(wild.columns).argmax(axis=1)]
    named = np.argsort(-np.abs(targets), kind="stable")[:_MOST_NAMED]
    start = f"Left out {len(wild):,} {unit}(s) whose target is far from that of similar {unit}s: "
    end = f" and {len(wild) - len(named):,} more." if len(wild) > len(named) else "."
    quoted = ", ".join(f"{unit} {numbers[k]} ({value(targets[k])})" for k in named)
    bare = ", ".join(f"{unit} {numbers[k]}" for k in named)
    return [Quoting(start + quoted + end, start + bare + end)]


def _off_the_heap(order: Ints, targets: Floats) -> Ints:
    """Leave out a value that many rows have, such as 0, beside which any other would look wild."""
    values, counts = np.unique(targets, return_counts=True)
    is_heaped = counts.max() > warping.LARGEST_HEAP * len(targets)
    return order[targets[order] != values[counts.argmax()]] if is_heaped else order


def _step(targets: Floats) -> float:
    """Return the least difference between two targets, to which they may have been rounded."""
    return float(np.diff(np.unique(targets)).min())


def _are_far(targets: Floats, all_targets: Floats) -> Bools:
    distances = np.abs(targets - np.median(targets))
    return np.asarray(distances > _FAR * max(np.quantile(distances, 0.9), _step(all_targets)))


def _are_wild(rows: Rows, targets: Floats, all_targets: Floats, kernel: Kernel | None) -> Bools:
    """Judge rows that are in random order."""
    from scipy.stats import rankdata

    near = ~_are_far(targets, all_targets)
    # Rounded targets have no density, so they are spread over their steps.
    step = _step(all_targets) * (len(np.unique(targets)) < len(targets) / 2)
    targets = targets + step * np.random.default_rng(0).uniform(-0.5, 0.5, len(targets))
    targets = targets / np.abs(targets[near]).max()
    block, kept = slice(_ROWS_TO_FIT), near[:_ROWS_TO_FIT]
    warps = [None, *warping.candidates(targets[near])]
    # The first kernel is learnt from ranks, which neither a wild target nor a skew can rule.
    scores = special.ndtri(rankdata(targets) / (len(targets) + 1))
    point = _search(kernel, rows, scores, kept, None)
    for round_ in range(_ROUNDS):
        pilot = _Pilot.fit(point.kernel, point.noise, rows.take(block), targets[block], kept, warps)
        was_kept, kept = kept, ~pilot.strays
        if kept.mean() < 0.5 or (np.array_equal(kept, was_kept) and (round_ or kept.all())):
            break
        if not round_ and pilot.wild.any():
            warp = pilot.mixture.warp
            point = _search(kernel, rows, warp(targets) if warp else targets, kept, point)
    rest = slice(_ROWS_TO_FIT, None)
    wild = np.r_[pilot.wild, pilot.judge(rows.take(rest), targets[rest])]
    if not 0 < wild.mean() <= _LARGEST_SHARE:
        return np.zeros(len(rows), bool)
    return np.asarray(wild & ~_are_explained(rows, targets, wild))


def _search(
    kernel: Kernel | None, rows: Rows, values: Floats, kept: Bools, start: SearchPoint | None
) -> SearchPoint:
    """Return a kernel and a noise for the first rows that are `kept`."""
    some = np.flatnonzero(kept)[:_ROWS_TO_SEARCH]
    targets = standardised(values[some, None])
    scaling = Scaling(rows.take(some), np.ones(len(some)), by_column=True)
    search = HyperparameterSearch(kernel, None, scaling, targets, local=False, regularised=True)
    return search.rough(targets, start)


class _ErrorLaw(NamedTuple):
    """The law of a standardised error. Each field has one value for each side of 0."""

    chances: Floats
    scales: Floats
    powers: Floats

    def log_density(self, errors: Floats) -> Floats:
        heights = np.log(self.chances / self.scales) - special.gammaln(1 + 1 / self.powers)
        height, scale, power = (
            np.where(errors > 0, own[1], own[0]) for own in (heights, self.scales, self.powers)
        )
        return np.asarray(height - np.abs(errors / scale).clip(max=1e9) ** power)


class _Mixture(NamedTuple):
    """The law of a target, given the mean and the spread that the process has for it."""

    warp: Warp | None
    errors: _ErrorLaw
    share: float
    slips: bool
    """Whether half of the wild targets are taken to be ten times the right ones."""
    tame: Floats
    """The targets that are taken to be right, which give the wild ones' law its size."""

    def strays(self, targets: Floats, means: Floats, spreads: Floats) -> Bools:
        """Return which targets are more probably wild than not."""

        def density(values: Floats) -> Floats:
            warped, slopes = (own[:, 0] for own in warping.under_each([self.warp], values))
            return self.errors.log_density((warped - means) / spreads) + slopes - np.log(spreads)

        wild = _wild_law(_wide_law(targets, self.tame), density(targets / 10), self.slips)
        return np.asarray(special.logit(self.share) + wild > density(targets))

    def are_gross(self, targets: Floats, means: Floats, spreads: Floats | float) -> Bools:
        """Return which errors are of another order, and so not merely where the process is poor."""
        ends = [means - self.errors.scales[0] * spreads, means + self.errors.scales[1] * spreads]
        largest = np.abs([self.warp.inverse(end) if self.warp else end for end in ends]).max(axis=0)
        low, high = self.tame.min(), self.tame.max()
        outside = np.abs(targets - (low + high) / 2) > _FAR * (high - low)
        warped, tame = (
            warping.under_each([self.warp], own)[0][:, 0] for own in (targets, self.tame)
        )
        matters = np.abs(warped - means) > tame.std() / 2
        return np.asarray(outside | (matters & (np.abs(targets) > _FAR * largest)))


@dataclass(frozen=True, eq=False)
class _Pilot:
    """A small process, with its verdicts on the block of rows that it was chosen from."""

    function: Expansion
    centre: float
    noise: float
    uncertainty: ExactUncertainty
    mixture: _Mixture
    strays: Bools
    wild: Bools

    @classmethod
    def fit(
        cls,
        kernel: Kernel,
        noise: float,
        rows: Rows,
        targets: Floats,
        kept: Bools,
        warps: Sequence[Warp | None],
    ) -> _Pilot:
        """Predict each row from the other `kept` ones under each warp, and take the likeliest."""
        warped, slopes = warping.under_each(warps, targets)
        known, centres = rows.take(np.flatnonzero(kept)), warped[kept].mean(axis=0)
        lower = dense.cholesky(dense.within(kernel, known), noise)
        white = dense.forward(lower, warped[kept] - centres)
        weights, uncertainty = (
            dense.backward(lower, white),
            ExactUncertainty(kernel, known, 0, lower),
        )
        errors, variances = np.empty_like(warped), np.empty(len(rows))
        errors[kept], variances[kept] = dense.left_out_with_variances(lower, white)
        if len(others := rows.take(np.flatnonzero(~kept))):
            errors[~kept] = warped[~kept] - centres - Expansion(kernel, known, weights)(others)
            variances[~kept] = uncertainty.variance(others) + noise
        spreads, tame = np.sqrt(variances), targets[kept]
        tenths, their_slopes = warping.under_each(warps, targets / 10)
        evidence = (
            np.array([errors, errors + tenths - warped]) / spreads[:, None],
            np.array([slopes, their_slopes]) - np.log(spreads)[:, None],
            _wide_law(targets, tame),
        )
        fits = {slips: _likeliest(*evidence, slips) for slips in (False, True)}
        slips = fits[True][0] > fits[False][0] + _EVIDENCE_OF_SLIPS
        _, best, law, share = fits[slips]
        mixture, means = _Mixture(warps[best], law, share, slips, tame), (warped - errors)[:, best]
        strays = mixture.strays(targets, means, spreads)
        wild = strays & mixture.are_gross(targets, means, spreads)
        function = Expansion(kernel, known, weights[:, [best]])
        return cls(function, centres[best], noise, uncertainty, mixture, strays, wild)

    def judge(self, rows: Rows, targets: Floats) -> Bools:
        """Return which of some other rows are wild. Only the suspects cost a variance."""
        if not len(rows):
            return np.zeros(0, bool)
        means = self.function(rows)[:, 0] + self.centre
        wild = self.mixture.are_gross(targets, means, self.noise**0.5)
        if len(suspects := np.flatnonzero(wild)):
            spreads = np.sqrt(self.uncertainty.variance(rows.take(suspects)) + self.noise)
            own = targets[suspects], means[suspects], spreads
            wild[suspects] = self.mixture.strays(*own) & self.mixture.are_gross(*own)
        return wild


def _wide_law(targets: Floats, tame: Floats) -> Floats:
    """Return the log density of a wild target: Cauchy's, 10 or 100 times as wide as a tame one."""
    from scipy.stats import cauchy

    each = cauchy.logpdf(targets[:, None], 0, np.array([10, 100]) * np.abs(tame).mean())
    above = 0.5 if tame.min() < 0 else 0.95  # A stand-in such as −999 may still be negative.
    return np.asarray(np.logaddexp(*each.T) + np.log(np.where(targets > 0, above, 1 - above)))


def _wild_law(wide: Floats, of_a_tenth: Floats, slips: bool) -> Floats:
    """Mix the log densities of the wide law and of a right target whose decimal point slipped.

    Ten times a target lies too near a long tail for the wide law to win it from that tail.
    """
    return np.asarray(np.logaddexp(wide, of_a_tenth - np.log(10)) - np.log(2) if slips else wide)


def _likeliest(
    errors: Floats, slopes: Floats, wide: Floats, slips: bool
) -> tuple[float, int, _ErrorLaw, float]:
    """Fit the mixture by expectation maximisation, for each warp and each pair of powers.

    `errors` and their log Jacobians `slopes` are (2, rows, warps), for the targets and for a tenth
    of each. It returns the best log likelihood, its warp's place, its errors' law and the share of
    wild rows.
    """
    warps, pairs = np.indices((errors.shape[2], _POWERS.shape[1])).reshape(2, -1)
    powers, wide = _POWERS[:, pairs], wide[:, None]
    errors, slopes = errors[..., warps], slopes[..., warps]
    above, sizes = errors > 0, np.abs(errors).clip(max=1e9)
    is_usual = 1.0 * (sizes[0] <= np.quantile(sizes[0], 0.9, axis=0))
    raised = np.where(np.where(above, *powers[::-1]) == 2, sizes**2, sizes)
    for step in range(_STEPS):
        sides = np.array([is_usual * ~above[0], is_usual * above[0]])
        counts = sides.sum(axis=1) + 1e-9
        scales = (powers * (sides * raised[0]).sum(axis=1) / counts) ** (1 / powers) + 1e-12
        law = _ErrorLaw(counts / counts.sum(axis=0), scales, powers)
        shares = (1 - is_usual.mean(axis=0)).clip(1e-6, 0.5)
        of_targets, of_tenths = law.log_density(errors) + slopes
        usual = np.log1p(-shares) + of_targets
        either = np.logaddexp(usual, np.log(shares) + _wild_law(wide, of_tenths, slips))
        is_usual, likelihoods = np.exp(usual - either), either.sum(axis=0)
        if step == _STEPS_FOR_ALL:
            best = np.argsort(-likelihoods, kind="stable")[:_FINALISTS]
            parts: tuple[Any, ...] = warps, powers, errors, slopes, above, raised, is_usual
            warps, powers, errors, slopes, above, raised, is_usual = (p[..., best] for p in parts)
    place = likelihoods.argmax()
    law = _ErrorLaw(*(own[:, place] for own in law))
    return float(likelihoods[place]), int(warps[place]), law, float(shares[place])


def _are_explained(rows: Rows, targets: Floats, wild: Bools) -> Bools:
    """Return which rows lie where large targets are common, as in a rare category or a peak.

    A shallow tree looks for such a place. It must hold far more of them than chance would give.
    """
    from scipy import stats
    from sklearn.tree import DecisionTreeClassifier

    if not (inputs := numeric_columns(rows)).shape[1]:
        return np.zeros(len(rows), bool)
    if isinstance(inputs, np.ndarray):
        inputs = np.hstack([stats.rankdata(inputs, axis=0), _phases(inputs, wild)])
    tree = DecisionTreeClassifier(criterion="entropy", max_depth=4, random_state=0)
    leaves = tree.fit(inputs, wild).apply(inputs)
    sizes, counts = np.bincount(leaves)[leaves], np.bincount(leaves, wild)[leaves]
    # Two cuts can each be made in about as many ways as there are cells.
    level = 1 / float(np.prod(inputs.shape)) ** 2
    surprising = stats.binom.sf(counts - 1, sizes, wild.mean()) < level
    explained = surprising & (3 * counts >= sizes)
    for leaf in np.unique(leaves[explained]):  # A target can be wild for such a place too.
        typical = np.median(np.abs(targets[wild & (leaves == leaf)]))
        explained &= (leaves != leaf) | (np.abs(targets) < 2 * _FAR * typical)
    return np.asarray(explained)


def _phases(inputs: Floats, wild: Bools) -> Floats:
    """Return how far each row is from the beat of any column in which the wild rows recur."""
    phases = [np.zeros(len(inputs))]
    for column in inputs.T:
        gaps = np.diff(beats := np.unique(column[wild]))
        if len(gaps) > 1 and np.ptp(gaps) < gaps.mean() / 5:
            phases.append(-np.cos(2 * np.pi * (column - beats[0]) / gaps.mean()))
    return np.column_stack(phases)
