"""False alarms of `compare` at level 0.05, on real tables and on rows that aren't independent."""

import argparse

import numpy as np
import pandas as pd
from scipy import signal, stats
from shared_data import DATA, shifts

import gramless as gl


def drawn(table, m, n, order=None):
    def draw(rng):
        rows = table.sample(m + n, random_state=rng)
        return [part.sort_values(order) if order else part for part in (rows[:m], rows[m:])]

    return draw


def clustered(shared, sizes=(8, 8)):
    """Fifty shops a side, whose own means explain half of the variance."""

    def draw(rng):
        means, sides = rng.normal(size=(2, 50, 3)), []
        for side, size in enumerate(sizes):
            shops = np.repeat(np.arange(50), 1 + rng.poisson(size, 50))
            centres = (means[0] + rng.normal(size=(50, 3)) / 2) if shared else means[side]
            table = pd.DataFrame(centres[shops] + rng.normal(size=(len(shops), 3)))
            sides.append(table.assign(shop=shops + (0 if shared else 50 * side)))
        return sides

    return draw


def autoregressive(correlation, rows=2000):
    def draw(rng):
        noise = rng.normal(size=(2 * rows + 500, 3))
        return np.split(signal.lfilter([1], [1, -correlation], noise, axis=0)[500:], 2)

    return draw


def alarms(draw, runs, rng, **options):
    return sum(gl.compare(*draw(rng), rng=rng, **options).reject for _ in range(runs))


def rate(count, runs):
    low, high = stats.binomtest(count, runs).proportion_ci()
    return f"{count / runs:.1%} ({low:.1%} to {high:.1%}) of {runs:,}"


def independent_rows(runs, rng):
    tables = shifts().real_tables()
    adult, flights = tables["adult"], tables["flights"]
    cases = {
        "Adult: ties, missing values, rare categories": drawn(adult, 300, 300),
        "flights, sorted": drawn(flights, 500, 200, ["month", "day", "dep_time"]),
        "diamonds, 20 rows against 20,000": drawn(tables["diamonds"], 20, 20_000),
        "wine, 10 rows against 15": drawn(tables["wine"], 10, 15),
        "text messages": drawn(pd.read_csv(DATA / "sms_spam.csv"), 200, 200),
    }
    counts = []
    for name, draw in cases.items():
        counts.append(alarms(draw, runs, rng))
        print(f"| {name} | {rate(counts[-1], runs)} |", flush=True)
    print(f"| all of these | {rate(sum(counts), runs * len(cases))} |")
    halves = alarms(drawn(adult, len(adult) // 2, len(adult) // 2), runs // 2, rng)
    print(f"| random halves of all of Adult | {rate(halves, runs // 2)} |\n", flush=True)


def schools(rng):
    """A hundred random schools against a hundred others, with the rows shuffled."""
    table = pd.read_csv(DATA / "chem97_schools.csv")
    chosen = rng.permutation(table.bag.unique())[:200].reshape(2, 100)
    return [table[table.bag.isin(own)].sample(frac=1, random_state=rng) for own in chosen]


def dependent_rows(runs, rng):
    hidden = {"exclude": "shop"}
    cases = {
        **{f"AR(1), correlation {r}": (autoregressive(r), {}) for r in (0.5, 0.9, 0.98, 0.995)},
        "random walks": (autoregressive(1), {}),
        "AR(1), correlation 0.9, 200 rows a side": (autoregressive(0.9, 200), {}),
        "schools": (schools, {"exclude": "bag"}),
        "different groups on each side": (clustered(False), hidden),
        "the same groups on both sides": (clustered(True), hidden),
    }
    for name, (draw, options) in cases.items():
        plain = alarms(draw, runs // 4, rng, ordered=False, **options) / (runs // 4)
        print(
            f"| {name} | {rate(alarms(draw, runs, rng, **options), runs)} | {plain:.0%} |",
            flush=True,
        )
    for name, sizes in ("the same groups", (8, 8)), ("and 10 times larger on one side", (29, 2)):
        count = alarms(clustered(True, sizes), runs, rng, groups="shop")
        print(f"{name}, with `groups`: {rate(count, runs)}", flush=True)


def electricity(rng):
    """Neighbouring periods of a real time series. Nobody knows which of them truly differ."""
    table = pd.read_csv(DATA / "elec2.csv.gz").drop(columns="date")
    for weeks in 4, 13:
        rows = weeks * 7 * 48
        parts = [table[start : start + rows] for start in range(0, len(table) - rows + 1, rows)]
        pairs = list(zip(parts[::2], parts[1::2], strict=False))
        for ordered in False, None:
            results = [gl.compare(*pair, rng=rng, ordered=ordered) for pair in pairs]
            named = np.mean([len(result.changed_columns) for result in results])
            print(
                f"elec2, {weeks} weeks against the next, ordered={ordered}: "
                f"{sum(r.reject for r in results)} of {len(pairs)} differ, {named:.1f} columns"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="for each case")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    independent_rows(options.runs, rng)
    dependent_rows(options.runs, rng)
    electricity(rng)
