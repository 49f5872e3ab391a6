"""Each row of the lowering table gives PyTorch's values, type, shape and strides, with nothing left over."""

import pytest
import torch
from oracle import assert_like_eager, left_to_pytorch
from torch.nn import functional as f

import pumice.torch

# Each takes x [2, 4, 6, 6] and y [4, 6, 6].
LOWERED = {
    "arithmetic": lambda x, y: (
        x + y,
        x - 2,
        3 - x,
        x * y,
        x / y,
        2 / x,
        -x,
        x.add(y, alpha=2),
        x.sub(y, alpha=3),
    ),
    "functions": lambda x, y: (
        x.abs().sqrt(),
        x.rsqrt(),
        x.exp(),
        x.expm1(),
        x.log(),
        x.log1p(),
        x.tanh(),
        x.erf(),
    ),
    "powers": lambda x, y: (x**2, x**3, x**0.5, x**-0.5, x**-1, x**1.7, x**0, 2**y, x.abs() ** y),
    "negative base": lambda x, y: (-2) ** (y * 1e9).clamp(-2, 3),
    "clamps": lambda x, y: (
        x.clamp(-1, 0.5),
        x.clamp(min=0),
        x.clamp(max=y),
        x.clamp_min(1),
        x.maximum(y),
        x.minimum(y),
    ),
    "activations": lambda x, y: (x.relu(), f.relu6(x * 9), f.hardtanh(x), x.sigmoid(), f.silu(x), f.mish(x)),
    "hard": lambda x, y: (
        f.hardswish(x),
        f.hardsigmoid(x),
        f.leaky_relu(x),
        f.leaky_relu(x, 0.3),
        f.prelu(x, y[:, 0, 0]),
    ),
    "smooth": lambda x, y: (
        f.gelu(x),
        f.gelu(x, approximate="tanh"),
        f.elu(x),
        f.selu(x),
        f.softplus(x, 2, 1),
    ),
    "in place": lambda x, y: (x * 2).add_(y).relu_().mul_(3).clamp_(max=4).transpose_(0, 1).sigmoid_(),
    "types": lambda x, y: (
        x.bfloat16(),
        x.half() + y,
        x.double() * y,
        x * y[0, 0, 0].double(),
        x.sum(dtype=torch.double),
        torch.stack([y + 1e5, y - 9e4]).mean(0, dtype=torch.half),
    ),
    "literals": lambda x, y: x * torch.tensor(2.5) + torch.arange(6.0) - torch.ones(6, 1),
    "products": lambda x, y: (
        y[0] @ y[1].t(),
        x @ y,
        y @ y.mT,
        x @ y[0, 0],
        y[0, 0] @ y[0],
        y[0, 0] @ y[1, 1],
        f.linear(x, y[0], y[1, 0]),
        f.linear(x, y[0]),
    ),
    "scaled products": lambda x, y: (
        torch.addmm(y[0], y[1], y[2], beta=0.5, alpha=2),
        torch.addmm(y[0] / 0, y[1], y[2], beta=0),
        torch.baddbmm(y[0], y, x[0]),
    ),
    "conv": lambda x, y: (
        f.conv2d(x, x[:, :, :3, :2], y[0, 0, :2], 2, (1, 2), (1, 2)),
        f.conv2d(x, y[:, None, :3, :3], padding="same", groups=4),
        f.conv1d(y, y[:3, :, :2], stride=2),
        f.conv3d(x[None], x[None, :, :2, :2, :2]),
        f.conv2d(y, x),
    ),
    "batch norm": lambda x, y: (
        f.batch_norm(x, y[:, 0, 0], y[:, 0, 1].exp(), y[:, 0, 2], y[:, 0, 3]),
        f.batch_norm(x, y[:, 0, 0], y[:, 0, 1].exp()),
    ),
    "max pools": lambda x, y: (
        f.max_pool2d(x, 2),
        f.max_pool2d(y, 3, 2, 1, ceil_mode=True),
        f.max_pool1d(y, 2),
        f.max_pool3d(x.contiguous(), 2),
    ),
    "average pools": lambda x, y: (
        f.avg_pool2d(x, 3, 2, 1),
        f.avg_pool2d(x, 3, 2, 1, True, False),
        f.avg_pool3d(x, 2),
    ),
    "adaptive pools": lambda x, y: (
        f.adaptive_avg_pool2d(x, 1),
        f.adaptive_avg_pool2d(x, (4, 5)),
        f.adaptive_avg_pool2d(x, 6),
        f.adaptive_max_pool2d(y, 4),
    ),
    "reductions": lambda x, y: (
        x.sum(),
        x.sum((1, -1)),
        x.mean(2, True),
        x.amax(1),
        x.amin((0, 2)),
        x.max(),
        x.min(1).values,
        x.prod(0),
    ),
    "softmax": lambda x, y: (x.softmax(1), x.log_softmax(-1), x.bfloat16().softmax(0, dtype=torch.float32)),
    "joins": lambda x, y: (
        torch.cat([x, x * 2], 1),
        torch.cat([x, y[None].half()]),
        torch.stack([y, x[1]], -1),
        torch.cat([torch.empty(0), y], 1),
    ),
    "pads": lambda x, y: (
        f.pad(x, (1, 2, 0, 3)),
        f.pad(x, (-1, 2, 3, -2, 1, 0), value=-torch.inf),
        f.pad(x, (5, 1, -1, 3), "reflect"),
        f.pad(y, (2, -1), "reflect"),
        f.pad(x, (9, -1, 0, 2), "replicate"),
    ),
    "padded conv": lambda x, y: [
        f.conv2d(f.pad(x, amounts, value=value), x[:, :, :3, :2], stride=2, padding=(1, 0))
        for amounts, value in [((0, 1, 2, 3), 0), ((1, 1), 2), ((-1, 1), 0), ((1, 0, 0, 0, 1, -1), 0)]
    ],
    "slices": lambda x, y: (
        x[:, 1:-1, ::2, -4:] + 1,
        y[:, 9:] + 1,
        (x + 1)[..., 2] * 2,
        y.expand(3, 4, 6, 6) + 1,
    ),
    "splits": lambda x, y: [part + 1 for part in (*(x * 2).chunk(3, 1), *x.split([1, 5], -1), *x.unbind())],
    "reshapes": lambda x, y: (
        (x + 1).permute(0, 2, 3, 1).reshape(-1, 8) * 2,
        (x + 1).flatten(1).unsqueeze(0).squeeze() * 2,
    ),
    "shuffle": lambda x, y: x.relu().view(2, 2, 2, 6, 6).transpose(1, 2).contiguous().view(2, 4, 6, 6) + y,
    "copies": lambda x, y: (
        x.clone(),
        x.clone(),
        x.mT.contiguous(),
        y[None].clone(memory_format=torch.channels_last),
    ),
    "empty": lambda x, y: (x[:0] + 1, x[:, :0].sum(1), y[0, :, :0] @ y[0, :0], f.conv2d(x[:0], x)),
}

LEFT = {
    "aten.convolution.default": lambda x: f.conv_transpose2d(x, x[0, :, None]),
    "aten.max_pool2d_with_indices.default": lambda x: f.max_pool2d(x, 2, return_indices=True),
    "aten.avg_pool2d.default": lambda x: f.avg_pool2d(x, 2, divisor_override=3),
    "aten.native_batch_norm.default": lambda x: f.batch_norm(x, None, None, training=True),
    "aten.as_strided.default": lambda x: x.as_strided((3, 3), (1, 2)),
    "aten._to_copy.default": lambda x: x.long(),
    "aten.div.Tensor_mode": lambda x: x.div(0.3, rounding_mode="floor"),
    "aten.mul.Tensor": lambda x: x * 1j,
}


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=["nchw", "nhwc"])
@pytest.mark.parametrize("name", LOWERED)
def test_lowered(name, layout):
    assert_like_eager(
        LOWERED[name], torch.randn(2, 4, 6, 6).to(memory_format=layout), torch.randn(4, 6, 6), strict=True
    )
    assert pumice.torch.report().plans == 1


def test_a_convolution_absorbs_zero_padding():
    x, weights = torch.randn(2, 4, 6, 6), torch.randn(3, 4, 3, 3)
    with pumice.torch.profile() as steps:
        assert_like_eager(lambda x, w: f.conv2d(f.pad(x, (0, 1, 0, 1)), w, stride=2), x, weights)
    assert [step.op for step, _ in steps if step.op in ("conv", "concat")] == ["conv"] * 2


@pytest.mark.parametrize("op", LEFT)
def test_left_to_pytorch(op):
    assert_like_eager(lambda x: LEFT[op](x * 2), torch.randn(2, 4, 6, 6))
    assert left_to_pytorch() == [op]
