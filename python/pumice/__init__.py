"""Pumice's C library from Python. The C headers are the reference for shapes, types and aliasing.

For PyTorch, see `pumice.torch`, and for random values `pumice.random`.
"""

import importlib

from pumice._graph import Graph, Plan, Recording, Step
from pumice._library import Error, UnsupportedError, version
from pumice._operations import (
    Epilogue,
    adaptive_pool,
    batch_norm,
    concat,
    conv,
    copy,
    log_softmax,
    matmul,
    pointwise,
    pool,
    reduce,
    softmax,
)
from pumice._stream import Device, Stream
from pumice._tensor import Tensor

__version__ = version()

__all__ = [
    "Device",
    "Epilogue",
    "Error",
    "Graph",
    "Plan",
    "Recording",
    "Step",
    "Stream",
    "Tensor",
    "UnsupportedError",
    "adaptive_pool",
    "batch_norm",
    "concat",
    "conv",
    "copy",
    "log_softmax",
    "matmul",
    "pointwise",
    "pool",
    "reduce",
    "softmax",
]


def __getattr__(name: str) -> object:
    """These load on first use, so that PyTorch stays optional and NumPy costs no time until it is needed."""
    if name in ("random", "torch"):
        return importlib.import_module(f"pumice.{name}")
    raise AttributeError(f"module 'pumice' has no attribute {name!r}")
