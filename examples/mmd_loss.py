"""Trains a small network to turn noise into a spiral, with the MMD as its only loss.

python examples/mmd_loss.py [PICTURE]
"""

import sys

import torch
from matplotlib.figure import Figure

import gramless as gl

KERNEL = "inverse_multiquadric(0.1) + gaussian(1)"


def spiral(rows):
    turn = torch.rand(rows, 1).sqrt()
    angle = 9 * turn
    return 2 * turn * torch.hstack([angle.cos(), angle.sin()]) + 0.05 * torch.randn(rows, 2)


def train(network, steps):
    optimiser = torch.optim.Adam(network.parameters(), lr=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        loss = gl.mmd(network(torch.randn(256, 8)), spiral(256), KERNEL)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()


def main(picture="mmd_loss.png", steps=2000):
    torch.manual_seed(0)
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    network = torch.nn.Sequential(linear(8, 64), relu(), linear(64, 64), relu(), linear(64, 2))
    noise, data = torch.randn(1000, 8), spiral(1000)
    before = network(noise).detach()
    train(network, steps)
    stages = {"Before": before, f"After {steps:,} steps": network(noise).detach()}

    figure = Figure((8, 3.8), layout="constrained")
    for axes, (stage, made) in zip(
        figure.subplots(1, 2, sharex=True, sharey=True), stages.items(), strict=True
    ):
        print(title := f"{stage}: squared MMD {gl.mmd(made, data, KERNEL):z.4f}")
        axes.scatter(*data.T, s=4, color="silver", label="data")
        axes.scatter(*made.T, s=4, label="generated")
        axes.set(title=title, aspect="equal", xticks=[], yticks=[])
    figure.axes[0].legend(loc="lower left", markerscale=3)
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:2])
