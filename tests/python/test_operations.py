"""The operations, through the binding, against PyTorch in f64."""

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracle import BOUNDS, NARROW_TYPES, check, extents, tensors
from torch.nn import functional

import pumice
from pumice.torch import describe

any_type = st.sampled_from(list(BOUNDS))
narrow_type = st.sampled_from(NARROW_TYPES)


def per_axis(data, axes, low, high):
    return data.draw(st.lists(st.integers(low, high), min_size=axes, max_size=axes))


def broadcastable(data, shape):
    kept = shape[data.draw(st.integers(0, len(shape))) :]
    return [extent if data.draw(st.booleans()) else 1 for extent in kept]


def maybe(tensor):
    return None if tensor is None else describe(tensor)


def draw_epilogue(data, dtype, result, magnitudes):
    if data.draw(st.booleans()):
        return None, result, magnitudes
    addend = data.draw(tensors(broadcastable(data, result.shape), dtype))
    epilogue = pumice.Epilogue("leaky_relu(x + a, 0.5)", describe(addend))
    return epilogue, functional.leaky_relu(result + addend.double(), 0.5), magnitudes + addend.abs()


@given(st.data(), any_type, st.lists(extents(3), max_size=2), extents(70), extents(100), extents(150))
def test_matmul(data, dtype, batch, m, n, k):
    a = data.draw(tensors([*broadcastable(data, batch), m, k], dtype))
    b = data.draw(tensors([*broadcastable(data, batch), k, n], dtype))
    expected, magnitudes = a.double() @ b.double(), a.double().abs() @ b.double().abs()
    bias = data.draw(st.none() | tensors(broadcastable(data, expected.shape), dtype))
    if bias is not None:
        expected, magnitudes = expected + bias, magnitudes + bias.abs()
    epilogue, expected, magnitudes = draw_epilogue(data, dtype, expected, magnitudes)

    def run(stream, out):
        pumice.matmul(stream, describe(a), describe(b), maybe(bias), epilogue=epilogue, out=out)

    check(data, dtype, expected, run, magnitudes)


@settings(max_examples=400)
@given(st.data(), narrow_type, st.sampled_from([2, 2, 1, 3]), extents(3))
def test_conv(data, dtype, axes, batch):
    plain = st.tuples(st.just(1), st.integers(1, 40), st.integers(1, 70))
    grouped = st.tuples(st.integers(2, 4), st.integers(1, 9), st.integers(1, 18))
    depthwise = st.tuples(st.integers(2, 40), st.just(1), st.sampled_from([1, 1, 2]))
    groups, channels, filters = data.draw(plain | grouped | depthwise)
    size, window = per_axis(data, axes, 1, (40, 14, 6)[axes - 1]), per_axis(data, axes, 1, 4)
    stride, dilation = per_axis(data, axes, 1, 3), per_axis(data, axes, 1, 2)
    before, after = per_axis(data, axes, 0, 3), per_axis(data, axes, 0, 3)
    assume(all(size[i] + before[i] + after[i] > (window[i] - 1) * dilation[i] for i in range(axes)))
    x = data.draw(tensors([batch, groups * channels, *size], dtype))
    weights = data.draw(tensors([groups * filters, channels, *window], dtype))
    bias = data.draw(st.none() | tensors([groups * filters], dtype))

    def oracle(prepare):
        padded = functional.pad(
            prepare(x), [pad for i in reversed(range(axes)) for pad in (before[i], after[i])]
        )
        conv = getattr(functional, f"conv{axes}d")
        return conv(
            padded, prepare(weights), None if bias is None else prepare(bias), stride, 0, dilation, groups
        )

    results = oracle(torch.Tensor.double), oracle(lambda tensor: tensor.double().abs())
    epilogue, expected, magnitudes = draw_epilogue(data, dtype, *results)
    options = {
        "stride": stride,
        "dilation": dilation,
        "pad_before": before,
        "pad_after": after,
        "groups": groups,
    }

    def run(stream, out):
        pumice.conv(
            stream, describe(x), describe(weights), maybe(bias), epilogue=epilogue, out=out, **options
        )

    check(data, dtype, expected, run, magnitudes)


EXPRESSIONS = {
    **{
        f"{name}(a)": getattr(torch, name)
        for name in ["abs", "sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "tanh", "erf"]
    },
    **{
        f"{name}(a)": getattr(functional, name)
        for name in ["relu", "relu6", "sigmoid", "silu", "gelu", "mish", "hardswish"]
    },
    "hardsigmoid(a)": functional.hardsigmoid,
    "softplus(a)": lambda a: functional.softplus(a, threshold=100),
    "gelu_tanh(a)": lambda a: functional.gelu(a, approximate="tanh"),
    "leaky_relu(a, 0.1)": lambda a: functional.leaky_relu(a, 0.1),
    "elu(a, 1.5)": lambda a: functional.elu(a, 1.5),
    "clamp(a, -0.5, 2)": lambda a: a.clamp(-0.5, 2),
    "pow(abs(a), 1.5)": lambda a: a.abs() ** 1.5,
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
@settings(max_examples=12)
@given(st.data(), any_type, st.integers(64, 300))
def test_function(expression, data, dtype, count):
    a = data.draw(tensors([count], dtype)).mul_(2)
    expected = EXPRESSIONS[expression](a.double())
    check(
        data, dtype, expected, lambda stream, out: pumice.pointwise(stream, expression, describe(a), out=out)
    )


@given(st.data(), any_type, st.lists(extents(20), max_size=4))
def test_broadcast_arithmetic(data, dtype, shape):
    operands = [data.draw(tensors(shape, dtype))]
    operands += [data.draw(tensors(broadcastable(data, shape), data.draw(narrow_type))) for _ in range(2)]
    a, b, c = (operand.double() for operand in operands)

    def run(stream, out):
        pumice.pointwise(stream, "where(b < c, a * b, max(a, c) - b) / 3", *map(describe, operands), out=out)

    expected = torch.where(b < c, a * b, torch.maximum(a, c) - b) / 3
    check(data, dtype, expected, run, (a * b).abs() + a.abs() + b.abs() + c.abs())


@given(st.data(), any_type, any_type, st.lists(extents(24), max_size=4))
def test_copy(data, source_type, dtype, shape):
    x = data.draw(tensors(broadcastable(data, shape), source_type))
    check(
        data, dtype, x.double().expand(shape), lambda stream, out: pumice.copy(stream, describe(x), out=out)
    )


@given(
    st.data(),
    any_type,
    st.lists(extents(9), min_size=1, max_size=4),
    st.lists(extents(20), min_size=1, max_size=15),
)
def test_concat(data, dtype, shape, lengths):
    axis = data.draw(st.integers(0, len(shape) - 1))
    parts = [data.draw(tensors([*shape[:axis], length, *shape[axis + 1 :]], dtype)) for length in lengths]

    def run(stream, out):
        pumice.concat(stream, list(map(describe, parts)), axis - len(shape), out=out)

    check(data, dtype, torch.cat(parts, axis).double(), run)


@given(
    st.data(),
    narrow_type,
    st.integers(1, 3),
    st.sampled_from(["max", "average", "average_padded"]),
    st.booleans(),
)
def test_pool(data, dtype, axes, mode, ceil_mode):
    window, stride = per_axis(data, axes, 1, 4), per_axis(data, axes, 1, 3)
    dilation = per_axis(data, axes, 1, 2 if mode == "max" else 1)
    padding = [data.draw(st.integers(0, extent // 2)) for extent in window]
    size = [(w - 1) * d + data.draw(st.integers(1, 8)) for w, d in zip(window, dilation, strict=True)]
    x = data.draw(tensors([data.draw(extents(2)), data.draw(st.integers(1, 35)), *size], dtype))

    def oracle(values):
        if mode == "max":
            return getattr(functional, f"max_pool{axes}d")(
                values, window, stride, padding, dilation, ceil_mode
            )
        average = getattr(functional, f"avg_pool{axes}d")
        return average(values, window, stride, padding, ceil_mode, mode == "average_padded")

    def run(stream, out):
        options = {"stride": stride, "dilation": dilation, "pad_before": padding, "pad_after": padding}
        pumice.pool(stream, describe(x), mode, window, ceil_mode=ceil_mode, out=out, **options)

    check(data, dtype, oracle(x.double()), run, oracle(x.double().abs()))


@given(st.data(), narrow_type, st.integers(1, 3), st.sampled_from(["max", "average"]))
def test_adaptive_pool(data, dtype, axes, mode):
    x = data.draw(tensors([2, data.draw(st.integers(1, 35)), *per_axis(data, axes, 1, 9)], dtype))
    size = per_axis(data, axes, 1, 7)
    oracle = getattr(functional, f"adaptive_{'max' if mode == 'max' else 'avg'}_pool{axes}d")

    def run(stream, out):
        pumice.adaptive_pool(stream, describe(x), mode, size, out=out)

    check(data, dtype, oracle(x.double(), size), run, oracle(x.double().abs(), size))


@given(st.data(), narrow_type, st.lists(st.integers(1, 12), min_size=2, max_size=5), st.booleans())
def test_batch_norm(data, dtype, shape, affine):
    x = data.draw(tensors(shape, dtype))
    statistics = [data.draw(tensors([shape[1]], torch.float32)) for _ in range(4 if affine else 2)]
    statistics[1].abs_()
    mean, variance, *rest = (tensor.double() for tensor in statistics)
    expected = functional.batch_norm(x.double(), mean, variance, *rest, eps=1e-3)
    magnitudes = functional.batch_norm(x.double().abs(), -mean.abs(), variance, *map(abs, rest), eps=1e-3)

    def run(stream, out):
        pumice.batch_norm(stream, describe(x), *map(describe, statistics), epsilon=1e-3, out=out)

    check(data, dtype, expected, run, magnitudes)


REDUCTIONS = {
    "sum": torch.sum,
    "mean": torch.mean,
    "product": torch.prod,
    "min": torch.amin,
    "max": torch.amax,
}


@given(st.data(), any_type, st.sampled_from(list(REDUCTIONS)))
def test_reduce(data, dtype, mode):
    # A product's error grows with its length, and an empty set has no extreme.
    extent = {"product": extents(2), "sum": extents(20), "mean": extents(20)}.get(mode, st.integers(1, 20))
    shape = data.draw(st.lists(extent, min_size=1, max_size=4))
    axes = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    x = data.draw(tensors(shape, dtype))
    expected, magnitudes = x.double(), x.double().abs()
    for axis in axes:
        expected, magnitudes = (
            REDUCTIONS[mode](values, axis, keepdim=True) for values in (expected, magnitudes)
        )
    check(
        data,
        dtype,
        expected,
        lambda stream, out: pumice.reduce(stream, describe(x), mode, axes, out=out),
        magnitudes,
    )


@given(
    st.data(),
    any_type,
    st.sampled_from(["softmax", "log_softmax"]),
    st.lists(extents(40), min_size=1, max_size=3),
)
def test_softmax(data, dtype, name, shape):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    x = data.draw(tensors(shape, dtype))
    expected = getattr(torch, name)(x.double(), axis)
    check(
        data, dtype, expected, lambda stream, out: getattr(pumice, name)(stream, describe(x), axis, out=out)
    )
