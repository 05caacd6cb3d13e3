"""The search for a Gaussian process's hyperparameters: where it starts, and on which rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.kernels import Gaussian, Kernel, Matern
from gramless.kernels._rows import Rows
from gramless.linalg import dense, neighbours
from gramless.models import blocks
from gramless.models.processes import terms
from gramless.models.processes.likelihood import (
    Hyperprior,
    LikelihoodBlock,
    NegativeLogLikelihood,
    SearchPoint,
    maximise_likelihood,
)
from gramless.models.processes.posterior import ExactUncertainty
from gramless.models.scaling import Scaling, default_kernel, groups, numeric_columns
from gramless.models.solvers import MOST_EXACT_ROWS, KernelSystem, cholesky

MOST_WHOLE_ROWS = 3000
"""Up to here, the search ends on the exact likelihood of all rows. It is a round figure that trades
accuracy against the cubic cost of each step."""
_ROUGHER, FIRST_SHAPE, _SMOOTHER = [Matern(nu=1.5), Matern(nu=0.5)], Matern(nu=2.5), [Gaussian()]
_ROWS_A_HYPERPARAMETER = 20
"""With fewer rows for each, a rule of thumb, the search may overfit and is cross-validated."""
_FOLDS = 5
"""The conventional number of folds. Each one repeats the optimisation."""
_VALIDATION_GROUPS, _ROWS_A_GROUP = 128, 64
"""Two kernels are compared on up to so many groups of so many rows. Both are round figures."""
_POOR_FIT = 0.9
"""A fit that leaves this share of the variance may have missed the signal. It is a round figure."""
_STEPS_IN_HAND = 3
"""Newton's gains shrink fast, so a start that trails by this many of its last gain is dropped."""
_loss = attrgetter("loss")


def _trails(rival: NegativeLogLikelihood) -> Callable[[NegativeLogLikelihood, float], bool]:
    """Return a test of whether a search, given its last gain, is too far behind to win."""
    return lambda other, gain: other.loss - _STEPS_IN_HAND * gain > rival.loss


def starting_kernel(given: Kernel | None, scaling: Scaling) -> Kernel:
    kernel = given or default_kernel(scaling.rows, FIRST_SHAPE)
    return scaling.standardised(scaling.with_bandwidths(kernel), centre=True)


@dataclass(frozen=True, eq=False)
class HyperparameterSearch:
    """A search for the kernel and the noise of greatest marginal likelihood.

    `given` and `noise` are the user's, or None for the default kernel and a learnt noise.
    """

    given: Kernel | None
    noise: float | None
    scaling: Scaling
    targets: Floats
    local: bool
    """Whether the solver can use detail as fine as the distance between neighbours."""
    regularised: bool
    """Whether to guard against overfitting, as a default must, or follow the likelihood alone."""
    factors: Floats | None = None
    """What the noise is multiplied by in each row, if it isn't the same in all."""

    def run(self, start: SearchPoint | None = None) -> tuple[Kernel, float]:
        """Search from scratch, or from what `rough` found for targets like these."""
        count = len(self.targets)
        parts = self._first_block()
        best = NegativeLogLikelihood(start, parts) if start else self._from_scratch(parts)
        if count > 2 * blocks.SIZE:
            best, parts = self._on_blocks(best.point)
        if self.given is None:
            best = self._best_shape(best, parts)
        if count <= MOST_WHOLE_ROWS:
            parts = self._blocks([np.arange(count)])
            best = maximise_likelihood(best.point, parts, self._last_tolerance())
        elif self.local:
            best, parts = self._or_from_random_blocks(best, parts)
        if not (self.regularised and best.point.learns_noise):
            return best.point.kernel, best.point.noise
        best = self._without_bends(best, parts)
        few = _FOLDS <= count < min(_ROWS_A_HYPERPARAMETER * len(best.point.moves), blocks.SIZE * 2)
        factor = self._variance_inflation(best.point, *parts) if few else 1
        return terms.times(best.point.kernel, factor), best.point.noise * factor

    def on_blocks(self) -> Kernel:
        """Return the kernel that blocks of rows favour, for targets as noisy as labels are."""
        count = len(self.targets)
        first = self._first_block()
        best = maximise_likelihood(self._noisy_start(), first, 0.1 if count <= blocks.SIZE else 1.0)
        if count > blocks.SIZE:
            each = np.array_split(
                np.arange(min(count, blocks.COUNT * blocks.SIZE)),
                min(-(-count // blocks.SIZE), blocks.COUNT),
            )
            best = maximise_likelihood(best.point, self._blocks(each))
        return best.point.kernel

    def rough(self, targets: Floats, start: SearchPoint | None = None) -> SearchPoint:
        """Return a quick answer for other targets of the first rows, from one block of those."""
        search = replace(self, targets=targets)
        parts = search._first_block()
        return (
            maximise_likelihood(start, parts, 1.0) if start else search._from_scratch(parts)
        ).point

    @property
    def _all(self) -> LikelihoodBlock:
        return LikelihoodBlock(self.scaling.rows, self.targets, self.factors)

    @property
    def _variance(self) -> float:
        return float(np.mean(self.targets**2)) or 1e-12

    def _last_tolerance(self) -> float | None:
        """Return the gain that is worth a step on all rows, whose cost grows with their cube.

        A kernel that the user gave gets its maximum, where that is cheap. The default needs no more
        than the usual tolerance.
        """
        count = len(self.targets)
        if self.given is None and count > blocks.SIZE:
            return None
        return max(1e-3, (count / 2000) ** 3)

    def _without_bends(
        self, best: NegativeLogLikelihood, parts: Sequence[LikelihoodBlock]
    ) -> NegativeLogLikelihood:
        """If the kernel may have bent round one wild value, search again with that as noise."""
        count = sum(len(part.rows) for part in parts)
        wild = count * self._variance / 5
        # Such an error takes a target of at least half its size, which is far quicker to look for.
        if count < 50 or max(float(np.max(part.targets**2)) for part in parts) < wild / 4:
            return best
        if (errors := best.left_out_errors()).max() <= wild:
            return best
        noise = min(float(errors.mean()), self._variance)
        return maximise_likelihood(self._point(self._ready()[1], noise, learns_noise=False), parts)

    def _blocks(self, chosen: Sequence[Ints]) -> list[LikelihoodBlock]:
        """Return a block for each set of rows, without copies if the noise is to be learnt."""
        rows, targets = self.scaling.rows, self.targets
        if self.noise is None:
            chosen = [c[np.unique(blocks.first_copies(rows.take(c), targets[c]))] for c in chosen]
        return list(map(self._all.take, chosen))

    def _first_block(self) -> list[LikelihoodBlock]:
        return self._blocks([np.arange(min(len(self.targets), blocks.SIZE))])

    def _ready(self) -> tuple[Kernel, Kernel]:
        """Return the weighted kernel twice: as given, and with all bandwidths from the data."""
        some = self.scaling.rows.take(slice(blocks.SIZE))
        given = terms.weighted(starting_kernel(self.given, self.scaling), some, self._variance)
        anew = terms.keeping_fixed(given, self.scaling.with_bandwidths(given, anew=True))
        return terms.widened(given, anew), anew

    def _point(self, kernel: Kernel, noise: float, learns_noise: bool) -> SearchPoint:
        rows = self.scaling.rows
        crowding = groups(rows).max() / len(rows)
        prior = (
            Hyperprior(bandwidths=1 / 4 + 8 * crowding, noise=1 / 9)
            if self.regularised
            else Hyperprior()
        )
        return SearchPoint.at(kernel, rows, noise, learns_noise, prior)

    def _starts(self, parts: Sequence[LikelihoodBlock], level: int) -> Iterator[SearchPoint]:
        """Yield the given kernel and the best bandwidth on a grid, at this log level of noise."""
        noise = self._variance / 10 if self.noise is None else self.noise
        given, anew = (self._point(k, noise, self.noise is None) for k in self._ready())
        few = self.scaling.rows.width <= blocks.FEW_COLUMNS
        rungs = (8 if few else 3) if anew.lengths.any() else 1
        quieter = level * np.eye(len(anew.moves))[-1]
        if given.start != anew.start:
            yield given.moved(quieter)
        ladder = (anew.moved(quieter - rung * anew.lengths) for rung in range(rungs))
        yield min((NegativeLogLikelihood(point, parts) for point in ladder), key=_loss).point

    def _from_scratch(self, parts: Sequence[LikelihoodBlock]) -> NegativeLogLikelihood:
        best = min((maximise_likelihood(s, parts) for s in self._starts(parts, 0)), key=_loss)

        def finds_no_detail(other: NegativeLogLikelihood, _: float) -> bool:
            return other.loss > best.loss and other.point.noise > best.point.noise / 3

        # What looks like noise may be fine detail, which only a start with little noise finds.
        for start in self._starts(parts, -5) if self.noise is None else ():
            best = min(best, maximise_likelihood(start, parts, is_lost=finds_no_detail), key=_loss)
        if self.noise is None and best.left_out_errors().mean() > _POOR_FIT * self._variance:
            # From too little noise, the kernel may have narrowed until it stands in for the noise.
            best = min(best, maximise_likelihood(self._noisy_start(), parts), key=_loss)
        return best

    def _noisy_start(self) -> SearchPoint:
        return self._point(terms.times(self._ready()[0], 0.5), self._variance / 2, True)

    def _on_blocks(self, point: SearchPoint) -> tuple[NegativeLogLikelihood, list[LikelihoodBlock]]:
        chosen = blocks.choose(point.kernel, self.scaling.rows, blocks.COUNT, local=self.local)
        parts = self._blocks(chosen)
        if not (self.local and self.scaling.rows.width <= blocks.FEW_COLUMNS):
            return maximise_likelihood(point, parts), parts
        # A random sample takes fine detail for noise.
        best = maximise_likelihood(self._from_scratch(parts[1:2]).point, parts)
        return min(best, maximise_likelihood(point, parts, is_lost=_trails(best)), key=_loss), parts

    def _or_from_random_blocks(
        self, best: NegativeLogLikelihood, parts: list[LikelihoodBlock]
    ) -> tuple[NegativeLogLikelihood, list[LikelihoodBlock]]:
        """Search on random blocks too, and keep the kernel that predicts better at full density.

        A dozen neighbourhoods can mislead where parts of a table are far smoother than others.
        """
        rows = self.scaling.rows.take(slice(MOST_EXACT_ROWS))
        others = self._blocks(blocks.choose(best.point.kernel, rows, blocks.COUNT, local=False))
        found = best, maximise_likelihood(best.point, others)
        points = neighbours.coordinates(best.point.kernel, rows)
        leaves = neighbours.leaves(points, np.arange(len(rows)), _ROWS_A_GROUP)
        leaves = leaves[:: len(leaves) // _VALIDATION_GROUPS + 1]
        errors = [self._local_error(one.point, rows, leaves) for one in found]
        return (found[1], others) if errors[1] < errors[0] else (best, parts)

    def _local_error(self, point: SearchPoint, rows: Rows, groups: Sequence[Ints]) -> float:
        """Return the squared error of predicting each row of the groups from those round it."""
        kernel, noises = point.kernel, self._all.noises(point.noise)
        points = neighbours.coordinates(kernel, rows)

        def of_group(group: Ints) -> float:
            around = neighbours.nearest_to_any(points[group], points, blocks.SIZE)
            near = np.r_[np.setdiff1d(around, group), group]
            lower = dense.cholesky(dense.within(kernel, rows.take(near)), noises[near])
            white = dense.forward(lower, self.targets[near])
            errors, _ = dense.left_out_with_variances(lower, white, len(near) - len(group))
            return float(np.sum(errors**2))

        return sum(in_parallel(of_group, groups))

    def _best_shape(
        self, best: NegativeLogLikelihood, parts: Sequence[LikelihoodBlock]
    ) -> NegativeLogLikelihood:
        """Try rougher kernels while they are more likely, and if none is, a smoother one."""
        first = best
        # Blocks can't vouch for the Gaussian's endless smoothness at the size of the whole table.
        # Where it is wrong, it predicts worse and takes several times the iterations.
        trusted = len(self.targets) <= MOST_WHOLE_ROWS or not self.local
        for shapes in _ROUGHER, _SMOOTHER * trusted:
            for shape in shapes:
                start = terms.with_shape(best.point.start, shape)
                if start == best.point.start:
                    return best
                tried = maximise_likelihood(
                    replace(best.point, start=start), parts, is_lost=_trails(best)
                )
                if tried.loss >= best.loss:
                    break
                best = tried
            if best is not first:
                break
        return best

    def _variance_inflation(self, point: SearchPoint, whole: LikelihoodBlock) -> float:
        """Return the factor by which variances are too small, by cross-validating the search."""
        # Every fold starts from the fit's overall length, and not from each column's own.
        length = point.moves[point.lengths].mean() if point.lengths.any() else 0.0
        start, squares = replace(point, moves=np.where(point.lengths, length, 0.0)), []
        # Folds are drawn for the sorted rows, so the table's own order is of no account.
        order = np.lexsort([numeric_columns(whole.rows).sum(axis=1), whole.targets[:, 0]])
        folds = np.random.default_rng(0).permutation(len(order))[order.argsort()] % _FOLDS
        for fold in np.unique(folds)[: _FOLDS * (len(folds) > 1)]:
            known, new = (
                whole.take(np.flatnonzero(side)) for side in (folds != fold, folds == fold)
            )
            found = maximise_likelihood(start, [known], 0.1).point
            noise = known.noises(found.noise)
            solved = cholesky(KernelSystem(found.kernel, known.rows, known.targets, noise))
            errors = new.targets - solved.mean(new.rows)
            uncertainty = ExactUncertainty(found.kernel, known.rows, noise, solved.lower)
            variances = uncertainty.variance(new.rows) + new.noises(found.noise)
            squares += list((errors**2 / variances[:, None]).flat)
        return max(float(np.mean(squares) if squares else 1), 1)
