"""Chooses how the GPU computes each pair quantity, and lays out its operands there."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.nn.functional import pad

from gramless.common.device import to
from gramless.engine.gpu.source import PairMethod
from gramless.kernels._pairs import Difference, PairDistance, PairQuantity

PADDING = 128
"""The rows of zeros after the last, so that the tallest tile can read past the end."""
_REACH_OF_HALVES = 2.0**6.5
"""The farthest that rows may lie from the centre, in bandwidths, for float16. Up to here, rounding
moves a row by under 1/20 of a bandwidth, and the tensor cores' sums leave three digits of every
entry. They truncate, so past 128 columns the limit falls."""
_WIDEST_FOR_DIFFERENCES = 3
"""Up to this many columns, unrounded distances come from plain differences, and not from tensor
cores. It is chosen by judgement, and has not been timed on a GPU."""
_HEAD, _DEEPEST, _STEP = 16, 128, 64
"""The depth of the first `tl.dot`, which is Triton's least, and the most of the second. Wider rows
take more, in steps. The last two are round figures that trade steps against shared memory."""


class Operands(NamedTuple):
    method: PairMethod
    arguments: tuple[Any, ...]
    """The arguments of the method's function that come before the tile's position."""


def lay_out(
    pairs: Sequence[PairQuantity], dtype: Any, device: Any, *, cores: bool, rounded: bool
) -> list[Operands]:
    """Choose a method for each pair quantity, and copy its operands to the device.

    Tensor cores are used only with `cores`. With `rounded`, rows may be rounded to float16.
    """
    chosen = [cores and dtype == torch.float32 and _suits_halves(pair, rounded) for pair in pairs]
    # Several distances take short steps, so that they can take turns with the shared memory.
    depths = (_DEEPEST, _STEP) if sum(chosen) == 1 else (_HEAD, _HEAD * 2)
    return [
        _in_halves(to(device, pair.operands[0]), rounded, *depths)
        if halves
        else _by_feature(pair, dtype, device)
        for pair, halves in zip(pairs, chosen, strict=True)
    ]


def _suits_halves(pair: PairQuantity, rounded: bool) -> bool:
    if not isinstance(pair, PairDistance) or pair.power != 2:
        return False
    features = pair.points.shape[1]
    gains = rounded or features > _WIDEST_FOR_DIFFERENCES
    return bool(gains and pair.reach**2 * max(features / 128, 1) <= _REACH_OF_HALVES**2)


def _by_feature(pair: PairQuantity, dtype: Any, device: Any) -> Operands:
    left, right = pair.operands
    if isinstance(pair, PairDistance):
        term = "squared" if pair.power == 2 else "absolute"
    else:
        term = "difference" if isinstance(pair, Difference) else "product"
    down = _feature_after_feature(to(device, left), dtype)
    across = down if right is left else _feature_after_feature(to(device, right), dtype)
    return Operands(PairMethod("by_feature", len(down), term), (down, across, down.shape[1]))


def _feature_after_feature(points: Any, dtype: Any) -> Any:
    return pad(points.to(dtype).T, (0, PADDING)).contiguous()


def _in_halves(points: Any, rounded: bool, deepest: int, step: int) -> Operands:
    """Rows (‖u‖², 1, −2u) and (1, ‖v‖², v), whose dot product is ‖u − v‖².

    Unless it may be rounded, a row is the sum of two halves, which together have 22 bits. The
    product of the two low ones is below that, so three products make one.
    """
    if rounded:  # With the norms of the rounded rows, the distances are true ones between those.
        points = points.half()
        left, right = [-2 * points], [points]
    else:
        high, low = _halves(points, 2)
        left, right = [-2 * low, -2 * high, -2 * high], [high, low, high]
    norms = _halves(points.double().square().sum(1, keepdim=True), 3)
    ones = [torch.ones_like(part) for part in norms]
    left, right = [*norms, *ones, *left], [*ones, *norms, *right]
    used = sum(part.shape[1] for part in left)
    rest = max(used - _HEAD, 0)
    depth = max(1 << (rest - 1).bit_length(), _HEAD) if rest <= deepest else step
    width = _HEAD + -(-rest // depth) * depth
    down, across = (
        pad(torch.hstack(side), (0, width - used, 0, PADDING)) for side in (left, right)
    )
    return Operands(PairMethod("on_tensor_cores", width, depth), (down, across))


def _halves(values: Any, count: int) -> list[Any]:
    """Split the values into `count` ever smaller float16 arrays, which add up to them."""
    first = values.half()
    return [first, *_halves(values - first, count - 1)] if count > 1 else [first]
