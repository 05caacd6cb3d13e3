"""Aerosol optical depth from bags of satellite pixels.

    python examples/aerosol.py [TABLE.csv]

The table has a row for each pixel: the columns `bag` and `aod`, and the pixel's features. That is
the task of Wang, Lan and Vucetic (2012). Without a table this runs on a SIMULATION of the same
shape, which says nothing about their MISR1 data.
"""

import sys

import numpy as np
import pandas as pd

import gramless as gl


def simulation(bags=800, pixels=100, seed=0):
    """Haze hides the ground, and adds light of its own, in 4 bands seen from 4 angles."""
    rng = np.random.default_rng(seed)
    depth = rng.lognormal(-1.8, 0.6, (bags, 1, 1))
    bands, slants = np.tile([1.4, 1.0, 0.8, 0.5], 4), np.repeat([1, 1.1, 1.4, 2], 4)
    covers = np.tile(rng.uniform(0.02, 0.4, (5, 4)), 4)
    local = rng.dirichlet(np.ones(5), bags)
    ground = np.array([rng.dirichlet(3 * mix + 0.05, pixels) for mix in local]) @ covers
    clear = np.exp(-depth * bands * slants * rng.uniform(0.8, 1.3, (bags, 1, 1)))
    cloud = (rng.random((bags, pixels, 1)) < rng.beta(1, 12, (bags, 1, 1))) * rng.random(
        (bags, pixels, 1)
    )
    light = clear * ground + 0.25 * (1 - clear) + 0.4 * cloud + rng.normal(0, 0.005, ground.shape)
    table = pd.DataFrame(light.reshape(-1, 16)).add_prefix("reflectance_")
    return table.assign(bag=np.repeat(range(bags), pixels), aod=np.repeat(depth, pixels))


def retrieve(table):
    """On a fifth of the bags: the error, that of the mean, and the coverage of 95% intervals."""
    groups = [rows for _, rows in table.groupby("bag")]
    groups = [groups[k] for k in np.random.default_rng(0).permutation(len(groups))]
    bags = [rows.drop(columns=["bag", "aod"]).to_numpy() for rows in groups]
    depths, cut = np.array([rows.aod.iloc[0] for rows in groups]), len(bags) // 5
    model = gl.DistributionRegressor().fit(bags[cut:], depths[cut:])
    mean, spread = model.predict(bags[:cut], return_std=True)
    errors = [
        np.sqrt(np.mean((guess - depths[:cut]) ** 2)) for guess in (mean, depths[cut:].mean())
    ]
    return *errors, np.mean(abs(mean - depths[:cut]) < 1.96 * spread)


if __name__ == "__main__":
    name, table = (
        (sys.argv[1], pd.read_csv(sys.argv[1]))
        if sys.argv[1:]
        else ("SIMULATED data", simulation())
    )
    print(
        "{}: RMSE {:.3f}, against {:.3f} for the mean; {:.0%} covered".format(
            name, *retrieve(table)
        )
    )
