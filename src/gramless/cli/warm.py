"""gramless warm"""

from typing import Any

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
    print(f"The compiled code is in {folder}.")


def _run_small_jobs() -> None:
    """Code depends on the kinds of work, and not on the data, so made-up tables will do."""
    import numpy as np

    import gramless as gl
    from gramless.cli.demo_orders import orders

    rng, table = np.random.default_rng(0), orders()
    gl.history(table, time="ordered", every="week").to_dict()
    table = table.drop_columns("ordered")
    gl.compare(table[:16_000], table[-16_000:], rng=rng).to_dict()
    gl.Monitor(table[:1000]).update(table[-1000:])
    gl.dependence(table[:1000], rng=rng)
    # Distances are computed in one of three ways, by the number of columns. Rows that come in tight
    # clusters get twice as many bandwidths.
    for width in 2, 8, 24:
        for noise in 1, 0.01:
            rows = rng.integers(2, size=(400, 1)) + noise * rng.normal(size=(400, width))
            sides: list[Any] = [dict(enumerate(half.T)) for half in np.split(rows, 2)]
            gl.compare(sides[0], sides[1], rng=rng)
        gl.GaussianProcess().fit(rows, rows[:, 0] + rng.normal(size=400)).predict(rows)
