"""Joins a number whose gradients are known to PyTorch's graph. It never imports PyTorch."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

from gramless.common.errors import InputError
from gramless.common.types import Floats


def tracked(data: Any, name: str) -> Any:
    """Return the argument as a tensor if it requires a gradient, and otherwise None."""
    if (torch := sys.modules.get("torch")) is None:
        return None
    if isinstance(data, torch.Tensor):
        return data if data.requires_grad else None
    if isinstance(data, list | tuple) and any(tracked(item, name) is not None for item in data):
        raise InputError(
            f"{name} is a list of tensors that require a gradient. Join them with torch.stack."
        )
    return None


def is_single(tensors: Sequence[Any]) -> bool:
    """Return whether some of these are tensors, and none has more than single precision."""
    sizes = [tensor.element_size() for tensor in tensors if tensor is not None]
    return max(sizes, default=8) <= 4


def attach(value: float, tensors: Sequence[Any], gradients: Sequence[Floats | None]) -> Any:
    """Return the value as a tensor with these gradients. If all are None, return a float."""
    known = [pair for pair in zip(tensors, gradients, strict=True) if pair[0] is not None]
    if not known:
        return float(value)
    return _function().apply(float(value), [own for _, own in known], *(own for own, _ in known))


@cache
def _function() -> Any:
    torch = sys.modules["torch"]

    class KnownGradients(torch.autograd.Function):  # type: ignore[misc, name-defined]
        @staticmethod
        def forward(context: Any, value: float, gradients: list[Floats], *tensors: Any) -> Any:
            # Half precision would round a small discrepancy, and its gradients, to 0.
            dtype = torch.float32 if is_single(tensors) else torch.float64
            context.gradients = [
                torch.as_tensor(gradient.reshape(tensor.shape), dtype=dtype, device=tensor.device)
                for gradient, tensor in zip(gradients, tensors, strict=True)
            ]
            return torch.tensor(value, dtype=dtype, device=tensors[0].device)

        @staticmethod
        def backward(context: Any, incoming: Any) -> tuple[Any, ...]:
            if torch.is_grad_enabled():  # The second derivative would silently be 0.
                raise InputError(
                    "mmd and hsic have no second derivatives, so they can't be differentiated "
                    "with create_graph=True."
                )
            return None, None, *(own * incoming.to(own.device) for own in context.gradients)

    return KnownGradients
