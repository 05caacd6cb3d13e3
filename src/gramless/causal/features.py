"""What the classifiers see of a pair, for the hypothesis that the first variable is the cause."""

from typing import NamedTuple

import numpy as np

from gramless.causal import residuals
from gramless.causal.residuals import NoiseModel
from gramless.causal.variable import CausalVariable
from gramless.common.types import Floats


class Frequencies(NamedTuple):
    """Frequencies of Fourier features: (1, m) for one variable, and (2, m) for the two together."""

    alone: Floats
    together: Floats

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Frequencies":
        """Draw joint frequencies from Gaussian kernels with bandwidths from 2 down to a third."""
        alone = np.geomspace(0.4, 16, 16)[None]
        together = rng.normal(size=(2, 96)) * np.geomspace(0.5, 3, 96)
        return cls(alone.astype(np.float32), together.astype(np.float32))


def embeddings(x: CausalVariable, y: CausalVariable, frequencies: Frequencies) -> Floats:
    """The mean embeddings of P_x, P_y and P_xy, the last also on ranks (Lopez-Paz et al., 2015)."""
    points = np.column_stack([x.values, y.values]).astype(np.float32)
    margins = [_mean_waves(points[:, [k]], frequencies.alone) for k in (0, 1)]
    copula = (x.waves.T @ y.waves).ravel() / len(points)
    joint = _mean_waves(points, frequencies.together)
    return np.concatenate([*margins, joint, copula, [np.log(len(points))]], dtype=np.float32)


class DirectionEvidence(NamedTuple):
    """The two noise models that were fitted on the hypothesis that `cause` is the cause."""

    cause: CausalVariable
    additive: NoiseModel
    scaled: NoiseModel

    @classmethod
    def of(cls, cause: CausalVariable, effect: CausalVariable) -> "DirectionEvidence":
        return cls(cause, *residuals.fits(cause, effect))

    @property
    def scores(self) -> Floats:
        """The logarithm of 1 + HSIC for each noise model. A lower one favours this direction."""
        return np.log([fit.hsic + 1 for fit in (self.additive, self.scaled)])

    def summary(self) -> Floats:
        """Return the features of this direction that the second classifier reads."""
        count, cause = len(self.cause.values), self.cause
        found = [*self.scores, np.log(cause.distinct / count), *_shape(cause)]
        for fit in self.additive, self.scaled:
            found += [cause.entropy + fit.entropy, np.log(abs(fit.noise.unit) + 1e-3)]
            found += [*_shape(fit.noise), *np.arcsinh(count**0.5 * fit.dependence[:4, :4]).flat]
        mean, spread = self.scaled.mean, np.log(self.scaled.spread)
        bend = mean - cause.values * np.mean(mean * cause.values)
        return np.array([*found, np.log(bend.std() + 1e-2), spread.std(), np.mean(spread * mean)])


def combined(
    forward: DirectionEvidence, backward: DirectionEvidence, embedding_score: float
) -> list[Floats]:
    """Return what the second classifier reads of a pair, and of the same pair turned round."""
    own, other, rows = forward.summary(), backward.summary(), np.log(len(forward.cause.values))
    return [
        np.concatenate([own, other, [embedding_score, rows]], dtype=np.float32),
        np.concatenate([other, own, [-embedding_score, rows]], dtype=np.float32),
    ]


def _mean_waves(points: Floats, frequencies: Floats) -> Floats:
    angles = points @ frequencies
    return np.r_[np.cos(angles).mean(axis=0), np.sin(angles).mean(axis=0)]  # type: ignore[no-any-return]


def _shape(variable: CausalVariable) -> list[float]:
    squares = variable.values**2
    skew, kurtosis = squares @ variable.values / len(squares), squares @ squares / len(squares)
    return [variable.entropy, float(np.arcsinh(skew)), float(np.log(kurtosis + 1e-3))]
