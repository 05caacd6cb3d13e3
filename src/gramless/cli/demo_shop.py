"""A made-up shop, for the demo and the docs: its orders, its database and a file for `check`."""

from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from gramless.common import atomic

MORNING = "2026-04-05T06:00"
"""The morning after the last orders."""
_DAYS, _ORDERS_A_DAY = 90, 400
_WEEKDAYS = np.array([1.1, 1.0, 1.0, 1.0, 1.1, 0.8, 0.7])
_CONFIG = """\
source = "shop.duckdb"
seed = {seed}

[tables.orders]
time = "ordered"

[tables.visits]
time = "day"

[tables.customers]
"""


def orders() -> pa.Table:
    """Return 90 days of orders from Monday, 5 January 2026.

    The shop grows, prices creep up and weekends are quiet. On 17 and 18 February, a third of the
    orders lack their country. From 23 March, the app sends amounts in cents.
    """
    rng, days = np.random.default_rng(0), np.arange(_DAYS)
    day = days.repeat(rng.poisson(_ORDERS_A_DAY * _WEEKDAYS[days % 7] * (1 + days / 300)))
    rows = len(day)
    seconds = np.sort(day * 86_400 + rng.triangular(0, 70_000, 86_400, rows).astype(int))
    channel = rng.choice(["web", "app", "phone"], rows, p=[0.65, 0.25, 0.1])
    items = 1 + rng.poisson(np.where(day % 7 > 4, 2.0, 1.4))
    amount = (items * rng.lognormal(2.7 + day / 500, 0.4)).round(2)
    in_cents = (day >= 77) & (channel == "app")
    lost = np.isin(day, [43, 44]) & (rng.random(rows) < 1 / 3)
    return pa.table(
        {
            "ordered": np.datetime64("2026-01-05", "s") + seconds,
            "channel": channel,
            "country": pa.array(rng.choice(["DE", "FR", "NL", "AT"], rows), mask=lost),
            "items": items,
            "amount": np.where(in_cents, (100 * amount).round(), amount),
        }
    )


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
