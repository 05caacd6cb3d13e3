"""Compiles the kernels for an H100, through the engine's own launches, and runs none of them.

It prints, for each, its name, whether it uses tensor cores, and its bytes of shared memory.
"""

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget

from gramless import kernels as k
from gramless.engine.gpu import program
from gramless.kernels._expression import log_gradient
from gramless.kernels._formula import Formula
from gramless.kernels._ladder import Ladder
from gramless.kernels._rows import as_rows


class Hopper:
    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0


def compile_only(function, *arguments, warmup, run=triton.JITFunction.run, **options):
    kernel = run(function, *arguments, warmup=True, **options)
    assert kernel.asm["cubin"]
    print(kernel.name, "wgmma" in kernel.asm["ptx"], kernel.metadata.shared)


def prepared(expressions, rough=False, rounded=False):
    return program.Program(Formula(expressions), rough, rounded, tile=128)


def rows(width):
    return as_rows(np.random.default_rng(0).normal(size=(9, width)) / width**0.5, "x")


if __name__ == "__main__":
    triton.runtime.driver.set_active(Hopper())
    triton.JITFunction.run, program._device_of = compile_only, lambda _: torch.device("cpu")
    edges, span = np.array([0, 9]), slice(0, 9)
    for width in 10, 128, 768:
        prepared(Ladder(1, 8).express(rows(width).values), True, True).tile_sums(edges, edges, True)
    three = (k.Gaussian(0.5) + k.Gaussian(1) + k.Gaussian(2))._express(rows(128))
    prepared([three], True, True).tile_sums(edges, edges, True)
    for width, rough in (10, True), (3, True), (20, False):
        gaussian = prepared([k.Gaussian(1)._express(rows(width))], rough)
        gaussian.products(span, edges, gaussian.weights(np.ones((9, 1)), 0))
    # Between them, a kernel and one of its slopes have every primitive and every term.
    kernel = (
        k.Periodic() * k.Laplace(1) + k.Distance(0.5) * k.Polynomial() + k.InverseMultiquadric(1)
    )
    expression = kernel._express(rows(1))
    prepared([expression, log_gradient(expression)[0].factor]).values(span, span)
