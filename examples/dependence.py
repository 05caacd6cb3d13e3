"""Five classic cases of dependence. Give it dwd_stations.csv, and it looks at real weather too.

The ring and the sinusoid follow Gretton and others, "Kernel constrained covariance for dependence
measurement" (2005). Figures are saved in the current folder.
"""

import sys

import numpy as np

import gramless as gl
from gramless.kernels import Gaussian, Linear


def ring(rng, rows=500):
    angle, radius = rng.uniform(0, 2 * np.pi, rows), rng.normal(1, 0.07, rows)
    return radius * np.cos(angle), radius * np.sin(angle)


def tilted_ring(rng, rows=500):
    """Under wide kernels, the first pair of witnesses finds the tilt, and the second the ring."""
    x, y = ring(rng, rows)
    return x, y + 0.3 * x


def sinusoid(rng, frequency, rows=1500):
    """The density on [−π, π]² is ∝ 1 + sin(ωx) sin(ωy). At ω = 0, x and y are independent."""
    x, y = rng.uniform(-np.pi, np.pi, (2, rows))
    stays = 2 * rng.random(rows) < 1 + np.sin(frequency * x) * np.sin(frequency * y)
    return x, np.where(stays, y, -y)


def symmetric_in_y(rng, rows=500):
    """The spread of y grows with x, and its mean is always 0."""
    x = rng.random(rows)
    return x, (0.2 + x) * rng.normal(size=rows)


def independent_in_pairs(rng, rows=500):
    x, y = rng.normal(size=(2, rows))
    return x, y, np.sign(x * y) * rng.exponential(size=rows)


def three_views(x, y):
    """HSIC, the sum of the squared COCO values, and the squared MMD to the marginals' product."""
    kernel, rows = Gaussian(1.0), len(x)
    every_pairing = np.c_[np.repeat(x, rows), np.tile(y, rows)]
    return (
        gl.hsic(x, y, kernel, kernel),
        np.sum(gl.coco(x, y, kernel, kernel, rows).values ** 2),
        gl.mmd(np.c_[x, y], every_pairing, kernel, unbiased=False),
    )


def narrow_coco(x, y):
    return gl.coco(x, y, Gaussian(0.5), Gaussian(0.5)).values[0]


def main(stations=None):
    rng = np.random.default_rng(0)

    def p(*variables, **options):
        return f"p = {gl.independence_test(*variables, rng=rng, **options).pvalue:.3f}"

    print("HSIC {:.8f}, Σ COCO² {:.8f}, MMD² {:.8f}".format(*three_views(*ring(rng, 50))))

    for name, draw, kernel in ("ring", ring, None), ("tilted ring", tilted_ring, Gaussian(1.5)):
        x, y = draw(rng)
        found = gl.coco(x, y, kernel, kernel, n_components=2)
        found.plot().savefig(f"{name.replace(' ', '_')}.png")
        print(f"\nThe {name}: r = {np.corrcoef(x, y)[0, 1]:.2f}")
        print("  correlations of the witnesses:", found.correlations.round(2))

    print("\nThe sinusoid:")
    for frequency in range(1, 7):
        x, y = sinusoid(rng, frequency)
        print(
            f"  ω = {frequency}: COCO {narrow_coco(x, y):.3f}, and the default test has {p(x, y)}"
        )
    for rows in 1500, 24_000:
        print(f"  {rows:,} independent rows: COCO {narrow_coco(*sinusoid(rng, 0, rows)):.3f}")

    x, y = symmetric_in_y(rng)
    print("\nSymmetric in y:")
    for kernel in Linear(), Gaussian():
        alignment = gl.hsic(x, y, Gaussian(), kernel, unbiased=True, normalize=True)
        print(f"  with {kernel!r} on y, CKA is {alignment:.3f}")

    x, y, z = independent_in_pairs(rng)
    print(f"\nIndependent in pairs: {p(x, y)}, {p(x, z)} and {p(y, z)}")
    print(f"  all three: {p(x, y, z)}, and by Lancaster's interaction {p(x, y, z, lancaster=True)}")

    if stations:
        columns = ["altitude", "temperature", "sunshine"]
        print(f"\n{gl.dependence(stations, rng=rng, columns=columns, joint=True)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
