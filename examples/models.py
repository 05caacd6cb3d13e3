"""Pictures of ridge regression, Gaussian processes and principal components.

    python examples/models.py FOLDER [CO2_MONTHLY.csv [SMS_SPAM.csv]]

The carbon dioxide is from Tans (NOAA) and Keeling (Scripps). The messages are from Almeida, Gómez
Hidalgo and Yamakami (2011), and the digits from Alpaydin and Kaynak (1998).
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import gramless as gl
from gramless.kernels import CharNgrams, Gaussian, Linear, Periodic

GRID = np.linspace(0, 1, 300)[:, None]


def truth(x):
    return np.sin(2 * np.pi * x[:, 0])


def noisy_sine(rows):
    rng = np.random.default_rng(1)
    x = (np.arange(rows) + rng.random(rows))[:, None] / rows
    return x, truth(x) + rng.normal(0, 0.25, rows)


def fits(figure, models, rows):
    """A panel for each model. Returns their errors against the true curve."""
    x, y = noisy_sine(rows)
    figure.set_size_inches(2.8 * len(models), 2.6)
    errors = []
    for axes, (title, model) in zip(
        figure.subplots(1, len(models), sharey=True), models.items(), strict=True
    ):
        mean = model.fit(x, y).predict(GRID)
        errors.append(np.sqrt(np.mean((mean - truth(GRID)) ** 2)))
        remark = f"error {errors[-1]:.2f}"
        if isinstance(model, gl.GaussianProcess):
            half = 1.96 * model.predict(GRID, return_std=True)[1]
            axes.fill_between(GRID[:, 0], mean - half, mean + half, alpha=0.2, linewidth=0)
            remark = f"log likelihood {model.log_marginal_likelihood_:.1f}"
        axes.plot(GRID, mean)
        axes.plot(GRID, truth(GRID), ":", color="grey")
        axes.plot(x, y, "k.")
        axes.set(title=f"{title}\n{remark}", ylim=(-2, 2))
    return errors


def degrees(figure):
    models = {f"degree {d}": gl.BasisRegression("polynomial", d, penalty=0) for d in (1, 3, 7, 12)}
    return fits(figure, models, 14)


def penalties(figure):
    penalties = {"too much penalty": 30, "by leave-one-out": None, "too little": 1e-9}
    return fits(figure, {t: gl.KernelRidge(Gaussian(0.12), p) for t, p in penalties.items()}, 20)


def lengths(figure):
    models = {
        f"{title}: {length}": gl.GaussianProcess(Gaussian(length), 0.12, optimize=False)
        for title, length in (("too long", 1.5), ("about right", 0.2), ("too short", 0.015))
    }
    fits(figure, models, 20)
    return [model.log_marginal_likelihood_ for model in models.values()]


def priors(figure):
    se, per, lin = Gaussian(1.5), Periodic(1.5), Linear()
    kernels = {"SE": se, "Per": per, "Lin": lin, "Lin × Lin": lin * lin, "SE × Per": se * per}
    kernels |= {"Lin × SE": lin * se, "Lin × Per": lin * per}
    figure.set_size_inches(10, 4)
    x = 10 * GRID - 5
    for place, (title, kernel) in enumerate(kernels.items(), 1):
        draws = gl.GaussianProcess(kernel).sample_y(x, 3, rng=place)
        figure.add_subplot(2, 4, place, title=title, yticks=[]).plot(x, draws, linewidth=1)


def forecast(figure, path):
    """The default process finds the trend and the season by itself."""
    table = pd.read_csv(path)
    x, y = table[["decimal_year"]], table.co2_ppm
    model = gl.GaussianProcess().fit(x[:-120], y[:-120])
    mean, (lower, upper) = model.predict(x[-120:]), model.predict_interval(x[-120:])
    error, covered = (
        np.sqrt(np.mean((mean - y[-120:]) ** 2)),
        np.mean(y[-120:].between(lower, upper)),
    )
    figure.set_size_inches(9, 3.6)
    axes = figure.subplots()
    axes.plot(x[-360:], y[-360:], "k.", markersize=2, label="observed")
    axes.plot(x[-120:], mean, linewidth=1, label="forecast, with its 95% interval")
    axes.fill_between(x.decimal_year[-120:], lower, upper, alpha=0.25, linewidth=0)
    axes.set(ylabel="CO₂, ppm", title=f"error {error:.1f} ppm, {covered:.0%} of months covered")
    axes.legend(frameon=False)
    return error, covered


def spam(figure, path):
    table = pd.read_csv(path).drop_duplicates("text").sample(frac=1, random_state=0)
    known, new = table[1000:], table[:1000]
    scores = gl.KernelRidge(CharNgrams()).fit(known.text, known.label == "spam").predict(new.text)
    accuracy = np.mean((scores > 0.5) == (new.label == "spam"))
    figure.set_size_inches(6, 3)
    axes = figure.subplots()
    for label in "ham", "spam":
        axes.hist(
            scores[new.label == label], np.linspace(-0.4, 1.4, 46), alpha=0.7, log=True, label=label
        )
    axes.axvline(0.5, color="k", linewidth=1)
    axes.set(
        xlabel="prediction",
        ylabel="messages",
        title=f"{accuracy:.1%} of 1,000 new messages are right",
    )
    axes.legend(frameon=False)
    return accuracy


def denoising(figure):
    """The models learn from clean digits, whose pixels all have one unit."""
    rng = np.random.default_rng(0)
    known, clean = np.split(rng.permutation(load_digits().data), [1500])
    images = {"clean": clean, "noisy": clean + rng.normal(0, 4, clean.shape)}
    for name, model in (
        ("PCA", gl.PCA(24, normalize=False)),
        ("kernel PCA", gl.KernelPCA(None, 24, normalize=False)),
    ):
        images[name] = model.fit(known).inverse_transform(model.transform(images["noisy"]))
    errors = {name: np.sqrt(np.mean((rows - clean) ** 2)) for name, rows in images.items()}
    figure.set_size_inches(9, 3.4)
    for axes, (name, rows) in zip(figure.subplots(4), images.items(), strict=True):
        axes.imshow(np.hstack(rows[:14].reshape(-1, 8, 8)), cmap="gray_r", vmin=0, vmax=16)
        axes.set(xticks=[], yticks=[])
        axes.set_ylabel(f"{name}\nerror {errors[name]:.2f}", rotation=0, ha="right", va="center")
    return errors


if __name__ == "__main__":
    folder, *paths = map(Path, sys.argv[1:])
    examples = [(draw, ()) for draw in (degrees, penalties, lengths, priors, denoising)]
    examples += zip((forecast, spam), ([path] for path in paths), strict=False)
    folder.mkdir(exist_ok=True)
    for draw, arguments in examples:
        draw(figure := Figure(layout="constrained"), *arguments)
        figure.savefig(folder / f"{draw.__name__}.png", dpi=80)
