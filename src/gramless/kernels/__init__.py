"""Kernels, and the algebra that combines them.

>>> from gramless.kernels import Delta, Gaussian
>>> kernel = 2 * Gaussian(1.0).on(0) * Delta().on(1)
>>> kernel([[0, "a"], [1, "a"], [0, "b"]]).round(3)
array([[2.   , 1.213, 0.   ],
       [1.213, 2.   , 0.   ],
       [0.   , 0.   , 2.   ]])
"""

from gramless.kernels._base import Constant, Kernel
from gramless.kernels._check import KernelCheck, check_kernel
from gramless.kernels._custom import Custom, Precomputed
from gramless.kernels._discrete import Delta, WhiteNoise
from gramless.kernels._documents import CharNgrams, WordNgrams
from gramless.kernels._dot import Distance, ExpDot, FeatureMap, Linear, Polynomial, Taylor
from gramless.kernels._stationary import (
    Gaussian,
    InverseMultiquadric,
    Laplace,
    Matern,
    Periodic,
    RationalQuadratic,
)

__all__ = [
    "CharNgrams",
    "Constant",
    "Custom",
    "Delta",
    "Distance",
    "ExpDot",
    "FeatureMap",
    "Gaussian",
    "InverseMultiquadric",
    "Kernel",
    "KernelCheck",
    "Laplace",
    "Linear",
    "Matern",
    "Periodic",
    "Polynomial",
    "Precomputed",
    "RationalQuadratic",
    "Taylor",
    "WhiteNoise",
    "WordNgrams",
    "check_kernel",
]
