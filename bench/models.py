"""The networks, with seeded weights, and what it takes to check and to bound a run of one."""

import copy
from functools import lru_cache

import torch
import torchvision

from bench.sampling import Layer, winograd_saving

NAMES = ["resnet50", "resnet18", "mobilenet_v2", "vgg16"]
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


def images(batch: int) -> torch.Tensor:
    return torch.randn(batch, 3, 224, 224, generator=torch.Generator().manual_seed(batch))


@lru_cache(maxsize=1)
def network(name: str) -> torch.nn.Module:
    torch.manual_seed(0)
    model: torch.nn.Module = torchvision.models.get_model(name).requires_grad_(False)
    # Measured statistics keep the activations near one, as training would. With the initial ones they vanish.
    norms = [layer for layer in model.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1
    if norms:
        model(images(2))
    return model.eval()


def converted(model: torch.nn.Module, dtype: torch.dtype) -> torch.nn.Module:
    return copy.deepcopy(model).to(dtype)


def relative_error(result: torch.Tensor, reference: torch.Tensor) -> float:
    return float((result.double() - reference).norm() / reference.norm())


def run_with_layers(model: torch.nn.Module, x: torch.Tensor, batch: int) -> tuple[torch.Tensor, list[Layer]]:
    """The model's result, and the operations and bytes that each of its products would take for `batch`."""
    layers = []

    def count(layer: torch.nn.Conv2d | torch.nn.Linear, inputs: tuple[torch.Tensor], y: torch.Tensor) -> None:
        elements = batch * (inputs[0][0].numel() + y[0].numel()) + layer.weight.numel()
        saving = 1.0
        if isinstance(layer, torch.nn.Conv2d):
            saving = winograd_saving(layer.kernel_size, layer.stride, layer.dilation, layer.weight.shape[1])
        layers.append(
            Layer(2.0 * batch * y[0].numel() * layer.weight[0].numel(), elements * y.element_size(), saving)
        )

    products = [layer for layer in model.modules() if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear)]
    hooks = [layer.register_forward_hook(count) for layer in products]
    result = model(x)
    for hook in hooks:
        hook.remove()
    return result, layers
