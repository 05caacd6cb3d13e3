"""These tests run on the GPU if there is one, and otherwise in Triton's interpreter.

Unlike the others, they need no pandas and no Hypothesis.
"""

import os
import subprocess
import sys
from functools import cache

import pytest

from gramless.common import device
from gramless.engine import backends


@cache
def has_a_gpu():
    """Asked of another process, as Triton chooses its interpreter when it is first imported."""
    if asked := os.environ.get("TRITON_INTERPRET"):
        return asked == "0"
    code = "import ctypes; ctypes.CDLL('libcuda.so.1'); import torch; torch.zeros(1).cuda()"
    return not subprocess.run([sys.executable, "-c", code], capture_output=True).returncode


@pytest.fixture(autouse=True)
def torch(monkeypatch):
    if not has_a_gpu():
        monkeypatch.setenv("TRITON_INTERPRET", "1")
    monkeypatch.setenv(backends.VARIABLE, "auto")
    pytest.importorskip("triton", reason="the gpu extra is not installed")
    torch = pytest.importorskip("torch", reason="the gpu extra is not installed")
    with torch.device("meta"):  # A tensor that is made without naming its device then fails.
        yield torch


@pytest.fixture
def hardware():
    if backends.interpreted():
        pytest.skip("this needs a GPU")


@pytest.fixture
def there(torch, monkeypatch):
    """Puts an array on the GPU. Without one, PyTorch's tensors on the host stand in for it."""
    if not has_a_gpu():
        monkeypatch.setattr(device, "_lies_on_a_gpu", lambda data: isinstance(data, torch.Tensor))
    return lambda array: torch.from_numpy(array).to("cuda" if has_a_gpu() else "cpu")
