"""What the binding adds to the C library: ownership, exceptions and array lengths."""

import subprocess
import sys

import pytest
import torch

import pumice
from pumice.torch import describe


@pytest.fixture
def stream():
    return pumice.Stream("cpu")


def test_import_needs_no_pytorch():
    script = f"import sys; sys.path[:] = {sys.path!r}; import pumice; sys.exit('torch' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", script]) == 0


def test_a_view_keeps_a_blank_output_alive(stream):
    x = torch.arange(6.0).reshape(2, 3)
    view = pumice.pointwise(stream, "a + 1", describe(x)).permute([1, 0]).slice(0, 1, 2)
    pumice.pointwise(stream, "a * 0", describe(x))
    out = torch.empty(2, 2)
    pumice.copy(stream, view, out=describe(out))
    assert (view.dtype, view.shape, view.strides) == ("f32", (2, 2), (1, 3))
    assert out.tolist() == [[2, 5], [3, 6]]


def test_failures_carry_the_message(stream):
    x = describe(torch.zeros(2, 3))
    with pytest.raises(pumice.Error, match=r"matmul.*3"):
        pumice.matmul(stream, x, x)
    with pytest.raises(pumice.UnsupportedError):
        x.permute([1, 0]).reshape([6])
    with pytest.raises(pumice.Error, match="abacus"):
        pumice.Stream("abacus")
    with pytest.raises(ValueError, match="median"):
        pumice.reduce(stream, x, "median", [0])


def test_short_arrays_never_reach_c(stream):
    x = describe(torch.zeros(1, 1, 4, 4))
    with pytest.raises(ValueError, match="order has 1 entries for 4 axes"):
        x.permute([0])
    with pytest.raises(ValueError, match="stride has 1 entries for 2 axes"):
        pumice.conv(stream, x, x, stride=[2])


def test_record_plan_and_run(stream):
    x, weights, y = torch.randn(5, 7), torch.randn(7, 20), torch.empty(5, 20)
    expected = (x @ weights).relu()
    with pumice.Recording(stream) as recording:
        product = pumice.matmul(stream, recording.input("f32", x.shape), describe(weights, constant=True))
        recording.output(pumice.pointwise(stream, "relu(a)", product))
        graph = recording.finish()
    plan = pumice.Plan(stream, graph)
    [(step, seconds)] = plan.profile([x.data_ptr()], [y.data_ptr()])
    assert (step.op, step.flops, seconds > 0) == ("matmul", 2 * 5 * 7 * 20, True)
    torch.testing.assert_close(y, expected)
    assert graph.verify(stream, [x.data_ptr()], [y.data_ptr()]) < 2e-6
    with pytest.raises(ValueError, match="1 inputs and 1 outputs, not 0 and 1"):
        plan.run([], [y.data_ptr()])


def test_a_failed_recording_leaves_the_stream_running(stream):
    x = torch.ones(3)
    with pytest.raises(pumice.Error), pumice.Recording(stream):
        pumice.pointwise(stream, "a +", describe(x))
    pumice.pointwise(stream, "a + 1", describe(x), out=describe(x))
    assert x.tolist() == [2, 2, 2]
