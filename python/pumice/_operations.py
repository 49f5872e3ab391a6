"""The operations. Each runs on its stream, or is recorded, and returns `out`, which defaults to a blank."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from pumice._library import check, enumerator, ffi, lib
from pumice._stream import Stream
from pumice._tensor import Tensor, per_axis

PoolMode = Literal["max", "average", "average_padded"]
ReduceMode = Literal["sum", "mean", "product", "min", "max"]


def _array(tensors: Sequence[Tensor]) -> Any:
    return ffi.new("pumice_tensor[]", [tensor.struct[0] for tensor in tensors])


def _optional(value: "Tensor | Epilogue | None") -> Any:
    return ffi.NULL if value is None else value.struct


def _spatial(x: Tensor, **fields: Sequence[int] | None) -> dict[str, object]:
    return {name: per_axis(name, values, x.rank - 2) for name, values in fields.items() if values is not None}


def _submit(function: Callable[..., int], stream: Stream, out: Tensor | None, *arguments: object) -> Tensor:
    out = out or Tensor()
    had_memory = out.address
    check(function(stream.handle, *arguments, out.struct))
    if out.address and not had_memory:
        out.own(stream)
    return out


class Epilogue:
    """An expression applied to a matmul's or convolution's result x, such as `Epilogue("relu(x + a)", a)`."""

    def __init__(self, expression: str, *operands: Tensor) -> None:
        self._operands = operands
        self._fields = [ffi.new("char[]", expression.encode()), len(operands), _array(operands)]
        self.struct = ffi.new("pumice_epilogue *", self._fields)


def matmul(
    stream: Stream,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    *,
    epilogue: Epilogue | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """epilogue(a @ b + bias), with a [..., M, K] and b [..., K, N]. Leading axes broadcast."""
    return _submit(lib.pumice_matmul, stream, out, a.struct, b.struct, _optional(bias), _optional(epilogue))


def conv(
    stream: Stream,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    stride: Sequence[int] | None = None,
    dilation: Sequence[int] | None = None,
    pad_before: Sequence[int] | None = None,
    pad_after: Sequence[int] | None = None,
    groups: int = 1,
    epilogue: Epilogue | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Convolution of x [N, C, spatial...] with weights [K, C / groups, window...]."""
    fields = _spatial(x, stride=stride, dilation=dilation, pad_before=pad_before, pad_after=pad_after)
    options = ffi.new("pumice_conv_options *", {**fields, "groups": groups})
    if epilogue:
        options.epilogue = epilogue.struct[0]
    return _submit(lib.pumice_conv, stream, out, x.struct, weights.struct, _optional(bias), options)


def pointwise(stream: Stream, expression: str, *operands: Tensor, out: Tensor | None = None) -> Tensor:
    """An expression over the operands a, b, ... h, broadcast together. pointwise.h has the grammar."""
    return _submit(lib.pumice_pointwise, stream, out, expression.encode(), len(operands), _array(operands))


def copy(stream: Stream, x: Tensor, *, out: Tensor | None = None) -> Tensor:
    """x, converted to the type, layout and shape of `out`."""
    return _submit(lib.pumice_copy, stream, out, x.struct)


def concat(stream: Stream, parts: Sequence[Tensor], axis: int, *, out: Tensor | None = None) -> Tensor:
    """Joins tensors of one type along `axis`."""
    return _submit(lib.pumice_concat, stream, out, len(parts), _array(parts), axis)


def pool(
    stream: Stream,
    x: Tensor,
    mode: PoolMode,
    window: Sequence[int],
    *,
    stride: Sequence[int] | None = None,
    dilation: Sequence[int] | None = None,
    pad_before: Sequence[int] | None = None,
    pad_after: Sequence[int] | None = None,
    ceil_mode: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Pools x [N, C, spatial...]. The stride defaults to the window."""
    fields = _spatial(
        x, window=window, stride=stride, dilation=dilation, pad_before=pad_before, pad_after=pad_after
    )
    fields |= {"mode": enumerator("POOL_", mode), "ceil_mode": ceil_mode}
    return _submit(lib.pumice_pool, stream, out, x.struct, ffi.new("pumice_pool_options *", fields))


def adaptive_pool(
    stream: Stream, x: Tensor, mode: PoolMode, size: Sequence[int], *, out: Tensor | None = None
) -> Tensor:
    """Pools x [N, C, spatial...] to `size`, with windows that cover it evenly."""
    extents = per_axis("size", size, x.rank - 2)
    return _submit(lib.pumice_adaptive_pool, stream, out, x.struct, enumerator("POOL_", mode), extents)


def batch_norm(
    stream: Stream,
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    epsilon: float = 1e-5,
    out: Tensor | None = None,
) -> Tensor:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, along axis 1."""
    statistics = mean.struct, variance.struct, _optional(scale), _optional(bias)
    return _submit(lib.pumice_batch_norm, stream, out, x.struct, *statistics, epsilon)


def reduce(
    stream: Stream, x: Tensor, mode: ReduceMode, axes: Sequence[int], *, out: Tensor | None = None
) -> Tensor:
    """Reduces x over `axes`, which stay in the result with extent one."""
    return _submit(
        lib.pumice_reduce, stream, out, x.struct, enumerator("REDUCE_", mode), len(axes), list(axes)
    )


def softmax(stream: Stream, x: Tensor, axis: int, *, out: Tensor | None = None) -> Tensor:
    """Softmax along one axis."""
    return _submit(lib.pumice_softmax, stream, out, x.struct, axis)


def log_softmax(stream: Stream, x: Tensor, axis: int, *, out: Tensor | None = None) -> Tensor:
    """The logarithm of softmax along one axis."""
    return _submit(lib.pumice_log_softmax, stream, out, x.struct, axis)
