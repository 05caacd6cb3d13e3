"""Kernels on distributions, each of which is seen through a bag of its rows.

They are ordinary kernels, whose rows are bags: pass a list of arrays wherever rows are taken.

>>> from gramless.kernels import Linear
>>> SetKernel(Linear())([[[1], [3]], [[5]]])
array([[ 4., 10.],
       [10., 25.]])
"""

from gramless.bags._embedding import MeanEmbedding
from gramless.bags._kernels import (
    BagCauchy,
    BagExponential,
    BagGaussian,
    BagInverseMultiquadric,
    BagStudent,
    SetKernel,
)

__all__ = [
    "BagCauchy",
    "BagExponential",
    "BagGaussian",
    "BagInverseMultiquadric",
    "BagStudent",
    "MeanEmbedding",
    "SetKernel",
]
