"""Whether pretrained ResNet-50, strict and in f32, classifies a photograph as eager PyTorch does."""

from importlib.metadata import version

import torch

from bench import models, runtimes
from bench.options import Options
from bench.tables import print_head, print_row, print_title
from examples import classify

BOUND = 1e-4


@torch.no_grad()
def run(options: Options) -> bool:
    print_title(
        "Pretrained ResNet-50", options.threads, [f"{name} {version(name)}" for name in ("torch", "timm")]
    )
    model = classify.load_model()
    photograph = classify.load_photograph(model)
    expected = model(photograph)
    print_head("Case", "Top five", "Eager's", "Relative error of the logits", "Right")
    all_right = True
    for case, freeze in (("default", False), ("frozen", True)):
        logits = runtimes.compile_pumice(model, freeze)(photograph)
        found, wanted = (scores[0].topk(5).indices.tolist() for scores in (logits, expected))
        error = models.relative_error(logits, expected)
        right = found == wanted and error <= BOUND
        print_row(case, found, wanted, f"{error:.1e}", "yes" if right else "**no**")
        all_right &= right
    return all_right
