"""Type aliases that every layer uses."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any
"""A 2-D NumPy array or a SciPy CSR array."""
Array: TypeAlias = Any
"""An Arrow array, in one chunk or several."""
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None
