"""Evidence from a column of vectors or of documents."""

import numpy as np

from gramless._types import Floats
from gramless.inference import evidence
from gramless.inference.compare.contrast import Contrast, log_odds
from gramless.inference.compare.joint import Joint
from gramless.inference.discrepancy import permuted_mmd
from gramless.tables.columns import Strings, Vectors
from gramless.tables.encoding import Encoded, TextEncoder, VectorEncoder


def of_block(column: Encoded, contrast: Contrast, joint: Joint) -> dict[str, Floats]:
    """The surprise of each labelling, as `marginal.of_cells` gives it. Other columns have none."""
    encoder, values = column.encoder, column.column
    if isinstance(encoder, VectorEncoder) and isinstance(values, Vectors):
        points = encoder.matrix(values)
        z = contrast.z(contrast.sums(points))
        statistics = {"coordinate": evidence.mixture(log_odds(z)), "mean": (z**2).sum(axis=1)}
        statistics |= {f"vector {name}": s for name, s in joint.statistics(points).items()}
    elif isinstance(encoder, TextEncoder) and isinstance(values, Strings):
        mentions = contrast.sums(encoder.mentions(values)).toarray().astype(np.float32)
        statistics = {
            "word": evidence.mixture(
                log_odds(contrast.z_of_counts(mentions)), np.sqrt(mentions.sum(axis=0)) + 1e-9
            ),
            "documents": _document_mmd(encoder, values, contrast),
        }
    else:
        return {}
    # The leading components, each at equal weight: Hotelling's test, which the first don't drown.
    statistics["components"] = (contrast.z(contrast.sums(column.features())) ** 2).sum(axis=1)
    return {way: evidence.surprise(statistic) for way, statistic in statistics.items()}


def _document_mmd(encoder: TextEncoder, documents: Strings, contrast: Contrast) -> Floats:
    """The kernel is a dot product of sparse features, so the exact MMD takes linear time."""
    features = encoder.matrix(documents)
    summed = contrast.sums(features)
    own = contrast.sums((features * features).sum(axis=1))
    return permuted_mmd(((summed @ summed.T).toarray() - np.diag(own))[None], contrast.design)[:, 0]
