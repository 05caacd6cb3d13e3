"""Kernel statistics on real data, without storing the Gram matrix."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gramless._errors import InputError, NotCharacteristicWarning

if TYPE_CHECKING:
    from gramless import kernels
    from gramless.inference.compare.api import compare
    from gramless.inference.compare.result import Comparison
    from gramless.inference.mmd import mmd, mmd_test
    from gramless.inference.mmd_result import MMDResult

__version__ = "0.1.0"
__all__ = [
    "Comparison",
    "InputError",
    "MMDResult",
    "NotCharacteristicWarning",
    "compare",
    "kernels",
    "mmd",
    "mmd_test",
]

# Names load on first use, so that `import gramless` doesn't wait for NumPy or Numba.
_HOMES = {
    "Comparison": "gramless.inference.compare.result",
    "MMDResult": "gramless.inference.mmd_result",
    "compare": "gramless.inference.compare.api",
    "mmd": "gramless.inference.mmd",
    "mmd_test": "gramless.inference.mmd",
}


def __getattr__(name: str) -> Any:
    if name in ("kernels", "testing"):
        return import_module(f"gramless.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'gramless' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
