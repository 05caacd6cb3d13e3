"""Pair quantities of a tile, in Triton. The operands are padded, so no load needs a mask.

`top` and `first` are the tile's first row and column, in 64 bits. `down` and `across` count on from
them, and are shaped to broadcast against each other.
"""

import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def by_feature(
    left: tl.tensor,
    right: tl.tensor,
    stride: tl.tensor,
    top: tl.tensor,
    first: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    COUNT: tl.constexpr,
    TERM: tl.constexpr,
) -> tl.tensor:
    """A sum over the features, of operands that hold one feature after another."""
    u, v = left + top, right + first
    total = _term(tl.load(u + down), tl.load(v + across), TERM)
    if COUNT <= 16:
        for _ in tl.static_range(1, COUNT):
            u, v = u + stride, v + stride
            total += _term(tl.load(u + down), tl.load(v + across), TERM)
    else:
        for _ in tl.range(1, COUNT, loop_unroll_factor=4):
            u, v = u + stride, v + stride
            total += _term(tl.load(u + down), tl.load(v + across), TERM)
    return total


@triton.jit  # type: ignore[untyped-decorator]
def _term(a: tl.tensor, b: tl.tensor, TERM: tl.constexpr) -> tl.tensor:
    if TERM == "squared":
        term = (a - b) * (a - b)
    elif TERM == "absolute":
        term = tl.abs(a - b)
    elif TERM == "product":
        term = a * b
    else:
        term = a - b
    return term


@triton.jit  # type: ignore[untyped-decorator]
def on_tensor_cores(
    left: tl.tensor,
    right: tl.tensor,
    top: tl.tensor,
    first: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    COUNT: tl.constexpr,
    DEPTH: tl.constexpr,
) -> tl.tensor:
    """A squared distance as a dot product, of operands that hold one row of halves after another.

    A row has 16 of them, and then any multiple of `DEPTH`.
    """
    u, v = left + top * COUNT + down * COUNT, right + first * COUNT + across * COUNT
    head, rest = tl.arange(0, 16), tl.arange(0, DEPTH)
    dot = tl.dot(tl.load(u + head[None, :]), tl.load(v + head[:, None]))
    for step in range(16, COUNT, DEPTH):
        dot = tl.dot(tl.load(u + step + rest[None, :]), tl.load(v + step + rest[:, None]), dot)
    return tl.maximum(dot, 0.0)
