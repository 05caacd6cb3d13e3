"""A made-up shop's orders, with two faults planted in them, for the demo and the docs."""

import numpy as np
import pyarrow as pa

_DAYS, _ORDERS_A_DAY = 90, 400
_WEEKDAYS = np.array([1.1, 1.0, 1.0, 1.0, 1.1, 0.8, 0.7])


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
