"""PyTorch's tensors and threads, as Pumice sees them."""

import ctypes
from functools import cache
from pathlib import Path

import torch

from pumice import Stream, Tensor, UnsupportedError
from pumice._tensor import DType

_DTYPES: dict[torch.dtype, DType] = {
    torch.float32: "f32",
    torch.float64: "f64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
}


def dtype_name(dtype: torch.dtype) -> DType:
    if dtype not in _DTYPES:
        raise UnsupportedError(f"Pumice has no type for {dtype}")
    return _DTYPES[dtype]


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether its values are simply those in host memory at its strides."""
    return tensor.is_cpu and tensor.layout == torch.strided and not (tensor.is_neg() or tensor.is_nested)


def describe(tensor: torch.Tensor, *, constant: bool = False) -> Tensor:
    """A Pumice tensor over the same memory."""
    if not is_plain(tensor):
        raise UnsupportedError("the tensor is not a strided tensor on the CPU")
    layout = dtype_name(tensor.dtype), tensor.shape, tensor.stride()
    return Tensor.at(tensor.data_ptr(), *layout, constant=constant, owner=tensor)


@cache
def _executor() -> int:
    library = ctypes.CDLL(str(Path(torch.__file__).parent / "lib/libtorch_cpu.so"))
    return ctypes.cast(library.torch_parallel_for, ctypes.c_void_p).value or 0


def new_stream() -> Stream:
    """A stream on PyTorch's own threads, so that two pools never compete for the cores."""
    return Stream("cpu", threads=torch.get_num_threads(), executor=_executor())
