"""gramless warm"""

from itertools import product

from gramless.common.errors import InputError


def command() -> None:
    """Compile what the other commands need, as when an image is built.

    The cache may be read-only afterwards. Whatever it lacks is then compiled in memory.
    """
    from gramless.engine import code_cache

    try:
        folder = code_cache.made_folder()
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"The cache can't be written ({error}). Set GRAMLESS_CACHE_DIR to a folder that can."
        ) from None
    _run_small_jobs()
    _compile_ladders()
    print(f"The compiled code is in {folder}.")


def _run_small_jobs() -> None:
    """Code depends on the kinds of work, and not on the data, so made-up tables will do."""
    import numpy as np

    import gramless as gl
    from gramless.cli.demo_shop import orders

    rng, table = np.random.default_rng(0), orders()
    gl.history(table, time="ordered", every="week").to_dict()
    table = table.drop_columns("ordered")
    for rows in 500, 16_000:
        gl.compare(table[:rows], table[-rows:], rng=rng).to_dict()
    gl.Monitor(table[:1000]).update(table[-1000:])
    gl.dependence(table[:1000], rng=rng)
    for width in 2, 24:
        inputs = rng.normal(size=(300, width))
        gl.GaussianProcess().fit(inputs, np.sin(inputs[:, 0]) + rng.normal(0, 0.1, 300))


def _compile_ladders() -> None:
    """A two-sample test's code depends on its columns, its bandwidths and its precision."""
    import numpy as np

    from gramless.engine.gram import Gram
    from gramless.kernels._ladder import Ladder

    for width, rungs, rough in product((2, 8, 24), (8, 16), (True, False)):
        kernels = Ladder(1000, rungs).express(np.eye(2, width))
        gram = Gram(kernels, slice(0, 2), backend="numba", rough=rough)
        gram.bin_sums(np.arange(3))
        gram.entries()
