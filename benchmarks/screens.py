"""What the cheap first looks of `depend` and of `compare --by` cost in power, and their level.

The faults and the dependences are faint, so that many of them are near the threshold.
"""

import argparse
from collections import Counter
from unittest.mock import patch

import numpy as np
import pandas as pd
from shared_data import DATA

import gramless as gl

LEVELS = 0.001, 0.01, 0.05, 0.25, 0.5
DEPENDENCES = {
    "line": lambda x, e, rng: 0.17 * x + e,
    "parabola": lambda x, e, rng: 0.14 * x**2 + e,
    "wave": lambda x, e, rng: 0.38 * np.sin(5 * x) + e,
    "spread": lambda x, e, rng: np.exp(0.14 * x) * e,
    "labels": lambda x, e, rng: np.array(list("abcdef"))[
        (0.45 * abs(x) + e).round().astype(int) % 6
    ],
    "gaps": lambda x, e, rng: np.where(rng.random(len(x)) < 0.1 + 0.15 * (x > 0.7), np.nan, e),
    "extremes": lambda x, e, rng: np.where(x > 2.4, 4 + e, e),
    "counts": lambda x, e, rng: rng.poisson(np.exp(0.17 * x)),
}
FAULTS = {
    "raised": lambda own, rng: own.mask(
        rng.random(len(own)) < 8 / np.sqrt(len(own)), np.fmax(own, rng.permutation(own))
    ),
    "outliers": lambda own, rng: own.mask(np.arange(len(own)) < 5, 100 * own.max()),
    "gaps": lambda own, rng: own.mask(np.arange(len(own)) < 4),
    "filled": lambda own, rng: own.mask(np.arange(len(own)) < np.sqrt(len(own)), own.median()),
    "shuffled": lambda own, rng: own.mask(rng.random(len(own)) < 0.15, rng.permutation(own)),
}


def pairs(options, rng):
    """Tables of 500 rows, with few dependent pairs among all, or with many beside one target."""
    for target in None, "x0":
        found, planted, nulls, false_shares = Counter(), Counter(), [], []
        for _ in range(options.tables):
            causes = rng.normal(size=(1 if target else 16, 500))
            table, kinds = {f"x{k}": x for k, x in enumerate(causes)}, {}
            for k, kind in enumerate([*DEPENDENCES] * (6 if target else 2)):
                cause, noise = k % len(causes), rng.normal(size=500)
                table[f"y{k}"] = DEPENDENCES[kind](causes[cause], noise, rng)
                kinds[frozenset([f"x{cause}", f"y{k}"])] = kind
            if target:
                table |= {f"z{k}": rng.standard_t(2, 500).round(k % 3) for k in range(16)}
            result = gl.dependence(table, target, rng.integers(2**32), ordered=False)
            each = [(kinds.get(frozenset([pair.x, pair.y])), pair) for pair in result.pairs]
            planted.update(kinds.values())
            found.update(kind for kind, pair in each if pair.reject)
            nulls += [pair.pvalue for kind, pair in each if kind is None]
            false = [kind is None for kind, pair in each if pair.reject]
            false_shares.append(sum(false) / max(len(false), 1))
        print("Beside a target:" if target else "All pairs:")
        print("  power:", *(f"{kind} {found[kind] / planted[kind]:.2f}," for kind in planted))
        print(f"  found {found.total() - found[None]} of {planted.total()}")
        print(f"  false discovery rate {np.mean(false_shares):.3f}")
        show_level(nulls)


def groups(options, rng):
    """Rows of real tables, dealt into 30 groups of 100 to 1,300 rows. Ten of those get a fault."""
    names = "adult", "diamonds", "pol", "flights"
    real = [pd.read_csv(DATA / f"{name}.csv.gz") for name in names]
    sizes, outcomes, nulls = np.geomspace(100, 1300, 30).astype(int), Counter(), []
    for turn in range(options.tables):
        table = real[turn % len(real)].sample(sizes.sum(), random_state=rng, ignore_index=True)
        numbers = [name for name in table.select_dtypes("number") if table[name].nunique() > 30]
        table = table.astype(dict.fromkeys(numbers, float))
        table["group"] = rng.permutation(rng.permutation(30).repeat(sizes))
        nulls += [one.pvalue for one in against_the_rest(table, range(10), rng).values()]
        for group, fault in enumerate([*FAULTS.values()] * 2):
            cells = table.group == group, rng.choice(numbers)
            table.loc[cells] = fault(table.loc[cells], rng)
        seed = rng.integers(2**32)
        screened = against_the_rest(table, range(10), seed)
        settled = [name for name, one in screened.items() if one._tables[0].sampled_from]
        with patch("gramless.inference.compare.screen._FEWEST_OF_THE_REST", len(table)):
            full = against_the_rest(table, settled, seed)
        outcomes["found"] += sum(one.reject for one in screened.values())
        outcomes["settled by the screen"] += len(settled)
        outcomes["of which the full test finds"] += sum(one.reject for one in full.values())
    print(f"Of {10 * options.tables} faults:", *(f"{what} {n}," for what, n in outcomes.items()))
    show_level(nulls)


def against_the_rest(table, some, rng):
    # They are imported here, so that `pairs` also runs on a checkout that has no screens.
    from gramless.inference.compare import division, group_tests
    from gramless.sources.memory import from_memory

    parts = division.InMemory(from_memory(table, "table"), "group")
    tests = group_tests.GroupTests(parts, 0.05 / len(parts.groups), rng, {})
    return tests.against(parts.groups, list(map(str, some)))


def show_level(pvalues):
    shares = (f"{level}: {np.mean(np.array(pvalues) <= level):.4f}," for level in LEVELS)
    print(f"  of {len(pvalues):,} null p-values, the share at most", *shares, flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pairs, groups)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--tables", type=int, default=12)
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    for name in options.only:
        parts[name](options, np.random.default_rng(options.seed))
