"""Tensors in awkward layouts, and comparisons with PyTorch, for the tests."""

import copy
import math

import torch
from hypothesis import strategies as st

import pumice.torch

BOUNDS = {torch.float64: 1e-14, torch.float32: 2e-6, torch.float16: 1e-3, torch.bfloat16: 5e-3}
NARROW_TYPES = [torch.float32, torch.bfloat16, torch.float16]
GUARD = -7168.0  # exact in every type


@st.composite
def tensors(draw, shape, dtype):
    """Standard-normal values with the axes in any order in memory, gaps, and an unaligned start."""
    rank = len(shape)
    dense = list(range(rank))
    channels_last = [0, *dense[2:], 1] if rank > 2 else dense
    order = draw(st.sampled_from([dense, channels_last]) | st.permutations(dense))
    gappy = draw(st.integers(0, 3)) == 3
    strides, size = [0] * rank, draw(st.sampled_from([1, 2])) if gappy else 1
    for axis in reversed(order):
        strides[axis] = size
        size = size * max(shape[axis], 1) + (draw(st.integers(0, 2)) if gappy else 0)
    start = draw(st.integers(0, 3))
    tensor = torch.full((start + size + 16,), GUARD, dtype=dtype).as_strided(shape, strides, start)
    generator = torch.Generator().manual_seed(draw(st.integers(0, 1 << 16)))
    return tensor.copy_(torch.randn(shape, dtype=torch.float64, generator=generator))


def extents(largest):
    """Mostly 1 to `largest`, and now and then zero."""
    return st.tuples(st.integers(1, largest), st.integers(0, 24)).map(lambda pair: pair[0] * (pair[1] != 13))


def check(data, dtype, expected, operation, magnitudes=None):
    """Runs `operation(stream, out)` on the usual solver and the reference, into a drawn, guarded output."""
    for solver in (None, "reference"):
        stream = pumice.Stream("cpu", threads=2)
        stream.force_solver(solver)
        out = data.draw(tensors(expected.shape, dtype)).fill_(math.nan)
        operation(stream, pumice.torch.describe(out))
        # Few outputs may all cancel, so they are measured against the size of their terms.
        scale = magnitudes if magnitudes is not None and expected.numel() < 64 else expected
        finite = expected.to(dtype).isfinite()
        torch.testing.assert_close(out[~finite], expected.to(dtype)[~finite], equal_nan=True)
        underflow = torch.finfo(dtype).smallest_normal * torch.finfo(dtype).eps * expected.numel() ** 0.5
        error = (out.double() - expected)[finite].norm()
        assert error <= BOUNDS[dtype] * scale[finite].norm() + underflow, solver
        out.fill_(GUARD)
        assert (out._base == GUARD).all(), f"{solver} wrote outside its output"


def compiled(function, dynamic=None, **options):
    return torch.compile(function, backend=pumice.torch.backend, dynamic=dynamic, options=options)


def left_to_pytorch():
    return sorted(fallback.op for fallback in pumice.torch.report().fallbacks.elements())


def assert_same(found, expected, **tolerances):
    torch.testing.assert_close(found, expected, check_stride=True, equal_nan=True, **tolerances)


def assert_like_eager(function, *args, **options):
    """The same results, and the same arguments afterwards, in two calls running."""
    ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
    run = compiled(function, **options)
    for _ in range(2):
        assert_same(run(*ours), function(*theirs))
        assert_same(ours, theirs)


def small_network():
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(8, 5),
    )
    model(torch.randn(4, 3, 8, 8))
    return model.eval()
