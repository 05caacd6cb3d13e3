"""Settings of the whole process, which a command may change and a library may not."""

import gc
import os
import sys


def tune() -> None:
    """Set up a process for one short job. It must be called before NumPy is imported."""
    gc.set_threshold(1_000_000)  # The imports make so many objects that collecting would be slow.
    # All work is shared out by `engine.schedule`, so OpenBLAS's own threads could only spin.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


def keep_arrow_from_pandas() -> None:
    """Spare a command the quarter of a second that Arrow would take to import pandas.

    Arrow looks for pandas when it first makes an array, in case the input is a Series, and
    remembers the answer. A command never has one.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)


class _NoPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
