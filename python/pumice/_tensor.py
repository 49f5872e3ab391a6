"""Tensors and their views: tensor.h."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

from pumice._library import check, enumerator, fetch, ffi, lib, text
from pumice._stream import Stream

DType = Literal["f32", "f64", "f16", "bf16"]


def per_axis(name: str, values: Sequence[int] | None, count: int) -> object:
    """An array argument. C cannot see its length, so that is checked here."""
    if values is None:
        return ffi.NULL
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} entries for {count} axes")
    return list(values)


class Tensor:
    """A description of strided memory, or a tensor of a graph.

    `Tensor()` and `Tensor(dtype)` are blanks, which an operation fills in when given as its `out`.
    """

    __slots__ = ("owner", "struct")

    def __init__(self, dtype: DType | None = None) -> None:
        self.struct = ffi.new("pumice_tensor *")
        self.struct.dtype = enumerator("", dtype or "no_dtype")
        self.owner: object = None  # keeps the memory alive

    @staticmethod
    def at(
        address: int,
        dtype: DType,
        shape: Sequence[int],
        strides: Sequence[int] | None = None,
        *,
        constant: bool = False,
        owner: object = None,
    ) -> "Tensor":
        """Describes the memory at `address`, which `owner` keeps alive. Strides count elements."""
        tensor = Tensor(dtype)
        layout = len(shape), list(shape), per_axis("strides", strides, len(shape))
        check(
            lib.pumice_tensor_init(ffi.cast("void *", address), tensor.struct.dtype, *layout, tensor.struct)
        )
        tensor.struct.constant = constant
        tensor.owner = owner
        return tensor

    @staticmethod
    def empty(stream: Stream, dtype: DType, shape: Sequence[int]) -> "Tensor":
        """A dense tensor in new memory of the stream's device."""
        tensor = Tensor.at(0, dtype, shape)
        size = math.prod(shape) * lib.pumice_dtype_size(tensor.struct.dtype)
        tensor.struct.data = fetch("void *", lib.pumice_alloc, stream.handle, size)
        tensor.own(stream)
        return tensor

    def own(self, stream: Stream) -> None:
        """Takes charge of the memory that an operation on `stream` gave to a blank."""
        self.owner = ffi.gc(self.struct.data, lambda data: lib.pumice_free(stream.handle, data))

    @property
    def address(self) -> int:
        return int(ffi.cast("uintptr_t", self.struct.data))

    @property
    def dtype(self) -> str:
        return text(lib.pumice_dtype_name(self.struct.dtype))

    @property
    def rank(self) -> int:
        return int(self.struct.rank)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.struct.shape[0 : self.rank])

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(self.struct.strides[0 : self.rank])

    def permute(self, order: Sequence[int]) -> "Tensor":
        """A view whose axis i is this tensor's axis order[i]."""
        return self._view(lib.pumice_tensor_permute, per_axis("order", order, self.rank))

    def slice(self, axis: int, start: int, count: int, step: int = 1) -> "Tensor":
        """A view of `count` positions of one axis."""
        return self._view(lib.pumice_tensor_slice, axis, start, count, step)

    def expand(self, shape: Sequence[int]) -> "Tensor":
        """A view broadcast to `shape`."""
        return self._view(lib.pumice_tensor_expand, len(shape), list(shape))

    def reshape(self, shape: Sequence[int]) -> "Tensor":
        """A view under another shape. Raises UnsupportedError if that takes a copy."""
        return self._view(lib.pumice_tensor_reshape, len(shape), list(shape))

    def _view(self, function: Callable[..., int], *arguments: object) -> "Tensor":
        view = Tensor()
        check(function(self.struct, *arguments, view.struct))
        view.owner = self.owner
        return view

    def __repr__(self) -> str:
        return f"<pumice.Tensor {self.dtype} {list(self.shape)}, strides {list(self.strides)}>"
