"""The made-up shop's database, with a file that has `gramless check` watch it."""

from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from gramless.cli.demo_orders import orders
from gramless.common import atomic

MORNING = "2026-04-05T06:00"
"""The morning after the last orders."""
_CONFIG = """\
source = "shop.duckdb"
seed = {seed}

[tables.orders]
time = "ordered"

[tables.visits]
time = "day"

[tables.customers]
"""


def write(folder: Path, seed: int = 0) -> Path:
    """Write the database and its config file into a folder, and return the path of the latter."""
    rng = np.random.default_rng(1)
    tables = {"orders": orders(), "visits": _visits(rng), "customers": _customers(rng)}
    with duckdb.connect(folder / "shop.duckdb") as link:
        for name, rows in tables.items():
            link.from_arrow(rows).create(name)
    atomic.write(config := folder / "gramless.toml", _CONFIG.format(seed=seed).encode())
    return config


def _visits(rng: np.random.Generator) -> pa.Table:
    """Return the last five weeks of visits to the site, in which nothing went wrong."""
    days = np.arange("2026-03-01", "2026-04-05", dtype="M8[D]").repeat(rng.poisson(900, 35))
    page = rng.choice(["home", "product", "basket"], len(days), p=[0.3, 0.6, 0.1])
    return pa.table({"day": days, "page": page, "seconds": rng.gamma(2, 20, len(days)).round()})


def _customers(rng: np.random.Generator) -> pa.Table:
    count = 5000
    country, age = rng.choice(["DE", "FR", "NL", "AT"], count), rng.integers(18, 80, count)
    return pa.table({"customer_id": np.arange(count), "country": country, "age": age})
