"""Chooses how the GPU computes each pair quantity, and lays out its operands there."""

from typing import Any, NamedTuple

import torch
from torch.nn.functional import pad

from gramless._device import to
from gramless.engine.gpu.source import Method
from gramless.kernels._pairs import Difference, Metric, Pair

PADDING = 128
"""Rows past the last, which a tile may read."""
_REACH_OF_HALVES = 2.0**6.5
"""Up to here, rounding to float16 moves a row by under 1/20 of a bandwidth, and the tensor cores'
sums leave three digits of every entry."""
_WIDEST_FOR_DIFFERENCES = 3
_HEAD, _DEEPEST, _STEP = 16, 128, 64
"""The depth of the first `tl.dot`, and the most of the second. Wider rows take more, in steps."""


class Operands(NamedTuple):
    method: Method
    arguments: tuple[Any, ...]
    """Those of the method's function that come before the tile's place."""


def lay_out(pair: Pair, dtype: Any, rounded: bool, device: Any) -> Operands:
    left, right = pair.operands
    if isinstance(pair, Metric) and pair.power == 2 and dtype == torch.float32:
        gains = rounded or left.shape[1] > _WIDEST_FOR_DIFFERENCES
        if gains and pair.reach <= _REACH_OF_HALVES:
            return _in_halves(to(device, left), rounded)
    if isinstance(pair, Metric):
        term = "squared" if pair.power == 2 else "absolute"
    else:
        term = "difference" if isinstance(pair, Difference) else "product"
    down = _feature_after_feature(to(device, left), dtype)
    across = down if right is left else _feature_after_feature(to(device, right), dtype)
    return Operands(Method("by_feature", len(down), term), (down, across, down.shape[1]))


def _feature_after_feature(points: Any, dtype: Any) -> Any:
    return pad(points.to(dtype).T, (0, PADDING)).contiguous()


def _in_halves(points: Any, rounded: bool) -> Operands:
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
    depth = max(1 << (rest - 1).bit_length(), _HEAD) if rest <= _DEEPEST else _STEP
    width = _HEAD + -(-rest // depth) * depth
    down, across = (
        pad(torch.hstack(side), (0, width - used, 0, PADDING)) for side in (left, right)
    )
    return Operands(Method("on_tensor_cores", width, depth), (down, across))


def _halves(values: Any, count: int) -> list[Any]:
    """Ever smaller arrays in float16, which add up to the values."""
    first = values.half()
    return [first, *_halves(values - first, count - 1)] if count > 1 else [first]
