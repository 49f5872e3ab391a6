"""Whole networks, in strict mode."""

import pytest
import torch
from oracle import BOUNDS, compiled

from bench import models
from examples import classify

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("freeze", [False, True])
def test_pretrained_resnet50_sees_what_eager_sees(freeze):
    model = classify.load_model()
    photograph = classify.load_photograph(model)
    with torch.no_grad():
        logits, expected = compiled(model, strict=True, freeze=freeze)(photograph), model(photograph)
    best = logits[0].topk(5).indices.tolist()
    assert best == expected[0].topk(5).indices.tolist()
    assert best[0] in range(281, 286)  # ImageNet's cats
    assert models.relative_error(logits, expected) <= 1e-4


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", models.NAMES)
def test_network_is_within_twice_eagers_error(name, dtype, freeze):
    model, x = models.converted(models.network(name), dtype), models.images(2).to(dtype)
    reference = models.converted(model, torch.float64)(x.double())
    bound = max(BOUNDS[dtype], 2 * models.relative_error(model(x), reference))
    logits = compiled(model, strict=True, freeze=freeze)(x)
    assert logits.dtype == dtype
    assert models.relative_error(logits, reference) <= bound
