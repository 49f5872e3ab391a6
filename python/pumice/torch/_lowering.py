"""The table from ATen operations to recorded calls. What it or the library refuses stays in PyTorch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import pumice
from pumice import Stream, Tensor, UnsupportedError
from pumice._operations import PoolMode, ReduceMode
from pumice.torch._interop import dtype_name
from pumice.torch._trace import Call, Value

Ints = Sequence[int]
Operand = Tensor | float


@dataclass
class Site:
    """Where a call is recorded, and what PyTorch says its results are."""

    stream: Stream
    call: Call

    @property
    def shape(self) -> tuple[int, ...]:
        return self.call.results[0].shape

    @property
    def blank(self) -> Tensor:
        return Tensor(dtype_name(self.call.results[0].dtype))


# Takes a site and the operation's own arguments. Gives its results, or only the first of several.
Lowering = Callable[..., Tensor | list[Tensor]]


def reshape(site: Site, x: Tensor, *_: object) -> Tensor:
    try:
        return x.reshape(site.shape)
    except UnsupportedError:
        return pumice.copy(site.stream, x).reshape(site.shape)


def transpose(site: Site, x: Tensor, first: int = 0, second: int = -1) -> Tensor:
    order = list(range(x.rank))
    if order:
        order[first], order[second] = order[second], order[first]
    return x.permute(order)


def narrow(
    site: Site, x: Tensor, axis: int = 0, start: int | None = None, _: object = None, step: int = 1
) -> Tensor:
    first = slice(start, None).indices(x.shape[axis])[0]
    return x.slice(axis, first, site.shape[axis], step)


def select(site: Site, x: Tensor, axis: int, index: int) -> Tensor:
    return x.slice(axis, index % x.shape[axis], 1).reshape(site.shape)


def split(site: Site, x: Tensor, _: object, axis: int = 0) -> list[Tensor]:
    counts = [part.shape[axis] for part in site.call.results]
    return [x.slice(axis, end - count, count) for end, count in zip(accumulate(counts), counts, strict=True)]


def unbind(site: Site, x: Tensor, axis: int = 0) -> list[Tensor]:
    return [select(site, x, axis, index) for index in range(x.shape[axis])]


def as_strided(site: Site, x: Tensor, shape: Ints, strides: Ints, offset: int | None = None) -> Tensor:
    """Only the form that restates the strides of axes of extent one, as adaptive pooling does."""
    source: Value = site.call.args[0]
    same = offset is None and tuple(shape) == source.shape
    if not same or any(n > 1 and a != b for n, a, b in zip(shape, strides, source.strides, strict=True)):
        raise UnsupportedError("it depends on the layout in memory, which a plan chooses freely")
    return x


def convert(site: Site, x: Tensor, **_: object) -> Tensor:
    """Nothing in a plan is written twice and it chooses its own layouts, so only a new type takes a copy."""
    blank = site.blank
    return x if x.dtype == blank.dtype else pumice.copy(site.stream, x, out=blank)


def expression(site: Site, text: str, *arguments: Operand) -> Tensor:
    """`text` has a {0}, {1}, ... for each argument: a tensor or a number."""
    operands: list[Tensor] = []
    terms = []
    for argument in arguments:
        if isinstance(argument, Tensor):
            terms.append(chr(ord("a") + len(operands)))
            operands.append(argument)
        else:
            terms.append(f"({float(argument)!r})")
    return pumice.pointwise(site.stream, text.format(*terms), *operands, out=site.blank)


def formula(text: str, *defaults: Operand | None) -> Lowering:
    """`defaults` stand in for the arguments, by position, that a call leaves out or gives as None."""

    def lower(site: Site, *given: Operand | None) -> Tensor:
        filled = [*given, *[None] * (len(defaults) - len(given))]
        chosen = [
            default if item is None else item
            for item, default in zip(filled, defaults or filled, strict=True)
        ]
        return expression(site, text, *(item for item in chosen if item is not None))

    return lower


def add(sign: str, site: Site, a: Operand, b: Operand, alpha: float = 1) -> Tensor:
    return expression(site, f"{{0}} {sign} {{1}}" + ("" if alpha == 1 else " * {2}"), a, b, alpha)


def power(site: Site, x: Tensor, exponent: float) -> Tensor:
    # PyTorch takes the same short cuts, which differ from pow at -0 and -inf.
    texts = {2: "{0} * {0}", 3: "{0} * {0} * {0}", 0.5: "sqrt({0})", -0.5: "rsqrt({0})", -1: "1 / {0}"}
    return expression(site, texts.get(exponent, "pow({0}, {1})"), x, exponent)


def gelu(site: Site, x: Tensor, approximate: str = "none") -> Tensor:
    return expression(site, "gelu_tanh({0})" if approximate == "tanh" else "gelu({0})", x)


def elu(site: Site, x: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Tensor:
    general = "where({0} > 0, {0}, {1} * expm1({0} * {3})) * {2}"
    return expression(
        site, "elu({0}, {1})" if scale == input_scale == 1 else general, x, alpha, scale, input_scale
    )


def matmul(site: Site, a: Tensor, b: Tensor) -> Tensor:
    a = a.reshape((1, *a.shape)) if a.rank == 1 else a
    b = b.reshape((*b.shape, 1)) if b.rank == 1 else b
    return reshape(site, pumice.matmul(site.stream, a, b))


def add_matmul(site: Site, bias: Tensor, a: Tensor, b: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    if beta == alpha == 1:
        return pumice.matmul(site.stream, a, b, bias)
    if alpha == 0:
        raise UnsupportedError("alpha is zero")
    text = f"x * {float(alpha)!r}"
    epilogue = pumice.Epilogue(f"{text} + a * {float(beta)!r}", bias) if beta else pumice.Epilogue(text)
    return pumice.matmul(site.stream, a, b, epilogue=epilogue)


def spread(values: Ints | int, count: int) -> list[int]:
    """PyTorch lets one number stand for all the spatial axes."""
    listed = [values] if isinstance(values, int) else list(values)
    return listed * count if len(listed) == 1 else listed


class ZeroPadded(Tensor):
    """Knows what it was before, so that a convolution can read that and pad for itself."""

    def __init__(self, padded: Tensor, source: Tensor, widths: list[tuple[int, int]]) -> None:
        self.struct, self.owner, self.source, self.widths = padded.struct, padded.owner, source, widths


def pad(mode: str, site: Site, x: Tensor, amounts: Ints, value: float = 0) -> Tensor:
    """`amounts` come in pairs from the last axis back, and negative ones crop."""

    def border(y: Tensor, axis: int, positions: range) -> list[Tensor]:
        last = y.shape[axis] - 1
        if mode == "reflect":
            return [y.slice(axis, last - abs(last - abs(position)), 1) for position in positions]
        if not positions:
            return []
        edge = y.slice(axis, 0 if positions[0] < 0 else last, 1)
        edge = edge.expand([*y.shape[:axis], len(positions), *y.shape[axis + 1 :]])
        return [edge if mode == "replicate" else pumice.pointwise(site.stream, repr(float(value)), edge)]

    widths = [(0, 0)] * (x.rank - len(amounts) // 2) + [*zip(amounts[::2], amounts[1::2], strict=True)][::-1]
    y = x
    for axis, (before, after) in enumerate(widths):
        if before or after:
            extent, start = y.shape[axis], max(-before, 0)
            kept = y.slice(axis, start, extent - start + min(after, 0))
            parts = [
                *border(y, axis, range(-before, 0)),
                kept,
                *border(y, axis, range(extent, extent + after)),
            ]
            y = pumice.concat(site.stream, parts, axis)
    spatial = widths[:2] == [(0, 0)] * 2 and min(amounts, default=0) >= 0
    return ZeroPadded(y, x, widths[2:]) if mode == "constant" and value == 0 and spatial else y


def convolution(
    site: Site,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    _: Ints,
    groups: int,
) -> Tensor:
    if transposed:
        raise UnsupportedError("it is transposed")
    stride, padding, dilation = (spread(values, x.rank - 2) for values in (stride, padding, dilation))
    x, widths = (x.source, x.widths) if isinstance(x, ZeroPadded) else (x, [(0, 0)] * len(padding))
    geometry: dict[str, Any] = {
        "stride": stride,
        "dilation": dilation,
        "pad_before": [own + before for own, (before, _) in zip(padding, widths, strict=True)],
        "pad_after": [own + after for own, (_, after) in zip(padding, widths, strict=True)],
    }
    return pumice.conv(site.stream, x, weights, bias, groups=groups, **geometry)


def batch_norm(
    site: Site,
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    training: bool,
    _: float,
    epsilon: float,
) -> Tensor:
    if training:
        raise UnsupportedError("it uses the batch's own statistics")
    return pumice.batch_norm(site.stream, x, mean, variance, scale, bias, epsilon=epsilon, out=site.blank)


def batched(x: Tensor, axes: int) -> Tensor:
    return x if x.rank == axes + 2 else x.reshape((1, *x.shape))


def pool(
    site: Site, x: Tensor, axes: int, mode: PoolMode, ceil_mode: bool, window: Ints, **lists: Ints | int
) -> Tensor:
    geometry: dict[str, Any] = {name: spread(values, axes) or None for name, values in lists.items()}
    geometry |= {"pad_after": geometry["pad_before"], "ceil_mode": ceil_mode}
    return reshape(site, pumice.pool(site.stream, batched(x, axes), mode, spread(window, axes), **geometry))


def max_pool(
    axes: int,
    site: Site,
    x: Tensor,
    window: Ints,
    stride: Ints = (),
    padding: Ints = (0,),
    dilation: Ints = (1,),
    ceil_mode: bool = False,
) -> Tensor:
    return pool(site, x, axes, "max", ceil_mode, window, stride=stride, pad_before=padding, dilation=dilation)


def average_pool(
    axes: int,
    site: Site,
    x: Tensor,
    window: Ints,
    stride: Ints = (),
    padding: Ints = (0,),
    ceil_mode: bool = False,
    count_padding: bool = True,
    divisor: int | None = None,
) -> Tensor:
    if divisor is not None:
        raise UnsupportedError("it overrides the divisor")
    mode: PoolMode = "average_padded" if count_padding else "average"
    return pool(site, x, axes, mode, ceil_mode, window, stride=stride, pad_before=padding)


def adaptive_pool(mode: PoolMode, site: Site, x: Tensor, size: Ints) -> Tensor:
    if x.shape == site.shape:
        return x
    return reshape(site, pumice.adaptive_pool(site.stream, batched(x, len(size)), mode, size))


def reduce(
    mode: ReduceMode, site: Site, x: Tensor, axes: Ints | int | None = None, *_: object, **__: object
) -> Tensor:
    listed = [axes] if isinstance(axes, int) else axes or range(x.rank)
    if mode != "mean" or site.blank.dtype not in ("f16", "bf16"):
        x = convert(site, x)
    elif x.dtype != site.blank.dtype:  # PyTorch narrows a mean only at the end
        x = pumice.copy(site.stream, x, out=Tensor("f32"))
    return reshape(site, convert(site, pumice.reduce(site.stream, x, mode, listed)))


def concat(site: Site, parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    parts = [part for part in parts if part.shape != (0,)] or parts  # PyTorch takes these with any shape
    return pumice.concat(site.stream, [convert(site, part) for part in parts], axis)


def stack(site: Site, parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    shape = list(site.shape)
    shape[axis] = 1
    return concat(site, [part.reshape(shape) for part in parts], axis)


# Operations that share a lowering share a key. A name without an overload means the default one.
_VIEWS: dict[str, Lowering] = {
    "view _unsafe_view _reshape_alias alias detach unsqueeze squeeze squeeze.dim squeeze.dims": reshape,
    "permute": lambda _, x, order: x.permute(order),
    "t transpose.int": transpose,
    "expand": lambda site, x, *_, **__: x.expand(site.shape),
    "slice.Tensor": narrow,
    "select.int": select,
    "split.Tensor split_with_sizes": split,
    "unbind.int": unbind,
    "as_strided": as_strided,
}
_FUNCTIONS = "abs sqrt rsqrt exp expm1 log log1p tanh erf relu sigmoid silu mish hardsigmoid hardswish"
_OPERATIONS: dict[str, Lowering] = {
    **{name: formula(name + "({0})") for name in _FUNCTIONS.split()},
    "add.Tensor add.Scalar": partial(add, "+"),
    "sub.Tensor sub.Scalar": partial(add, "-"),
    "rsub.Tensor rsub.Scalar": lambda site, a, b, alpha=1: add("-", site, b, a, alpha),
    "mul.Tensor mul.Scalar": formula("{0} * {1}"),
    "div.Tensor div.Scalar": formula("{0} / {1}"),
    "neg": formula("-{0}"),
    "reciprocal": formula("1 / {0}"),
    "minimum clamp_max clamp_max.Tensor": formula("min({0}, {1})"),
    "maximum clamp_min clamp_min.Tensor": formula("max({0}, {1})"),
    "clamp clamp.Tensor": formula("clamp({0}, {1}, {2})", None, -math.inf, math.inf),
    "hardtanh": formula("clamp({0}, {1}, {2})", None, -1, 1),
    "leaky_relu": formula("leaky_relu({0}, {1})", None, 0.01),
    "_prelu_kernel": formula("where({0} > 0, {0}, {0} * {1})"),
    "softplus": formula("where({0} * {1} > {2}, {0}, softplus({0} * {1}) / {1})", None, 1, 20),
    "pow.Tensor_Tensor pow.Scalar": formula("pow({0}, {1})"),
    "pow.Tensor_Scalar": power,
    "gelu": gelu,
    "elu": elu,
    "clone _to_copy": convert,
    "mm bmm mv dot": matmul,
    "addmm baddbmm": add_matmul,
    "convolution": convolution,
    "native_batch_norm": batch_norm,
    "max_pool2d_with_indices": partial(max_pool, 2),
    "max_pool3d_with_indices": partial(max_pool, 3),
    "avg_pool2d": partial(average_pool, 2),
    "avg_pool3d": partial(average_pool, 3),
    "_adaptive_avg_pool2d _adaptive_avg_pool3d": partial(adaptive_pool, "average"),
    "adaptive_max_pool2d adaptive_max_pool3d": partial(adaptive_pool, "max"),
    "sum sum.dim_IntList": partial(reduce, "sum"),
    "mean mean.dim": partial(reduce, "mean"),
    "prod prod.dim_int": partial(reduce, "product"),
    "amin min min.dim": partial(reduce, "min"),
    "amax max max.dim": partial(reduce, "max"),
    "_softmax": lambda site, x, axis, _: pumice.softmax(site.stream, x, axis, out=site.blank),
    "_log_softmax": lambda site, x, axis, _: pumice.log_softmax(site.stream, x, axis, out=site.blank),
    "cat": concat,
    "stack": stack,
    "constant_pad_nd": partial(pad, "constant"),
    "reflection_pad1d reflection_pad2d reflection_pad3d": partial(pad, "reflect"),
    "replication_pad1d replication_pad2d replication_pad3d": partial(pad, "replicate"),
}


def _by_full_name(table: dict[str, Lowering]) -> dict[str, Lowering]:
    names = ((name, lowering) for key, lowering in table.items() for name in key.split())
    return {f"aten.{name}" if "." in name else f"aten.{name}.default": lowering for name, lowering in names}


VIEWS = _by_full_name(_VIEWS)
_TABLE = VIEWS | _by_full_name(_OPERATIONS)


def lower(stream: Stream, call: Call, tensor_of: Callable[[Value], Tensor]) -> list[Tensor]:
    """Records a call, or its out-of-place twin, and returns its leading results. Raises pumice.Error."""
    lowering = _TABLE.get(call.name.replace("_.", "."))
    if lowering is None:
        raise UnsupportedError("Pumice has no such operation")
    if not all(value.plain for value in (*call.inputs, *call.results)):
        raise UnsupportedError("a tensor is not a strided tensor on the CPU")
    if call.name not in VIEWS:
        dtype_name(call.results[0].dtype)
    args, kwargs = call.arguments(tensor_of)
    results = lowering(Site(stream, call), *args, **kwargs)
    return results if isinstance(results, list) else [results]
