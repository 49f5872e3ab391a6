"""Classifies a photograph with a pretrained ResNet-50 on Pumice: python examples/classify.py [PHOTO].

Needs `pip install . timm scikit-image`. The weights come from the Hugging Face hub on first use.
"""

import sys
import time

import skimage.data
import timm.data
import torch
from PIL import Image, ImageOps


def load_model() -> torch.nn.Module:
    model: torch.nn.Module = timm.create_model("resnet50.a1_in1k", pretrained=True)
    return model.eval()


def load_photograph(model: torch.nn.Module, path: str | None = None) -> torch.Tensor:
    """A batch of one, prepared as the model expects. The default is scikit-image's cat."""
    image = ImageOps.exif_transpose(Image.open(path)) if path else Image.fromarray(skimage.data.chelsea())
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    pixels: torch.Tensor = prepare(image.convert("RGB"))
    return pixels.unsqueeze(0)


def main() -> None:
    model = load_model()
    photograph = load_photograph(model, sys.argv[1] if len(sys.argv) > 1 else None)
    compiled = torch.compile(model, backend="pumice", options={"freeze": True, "strict": True})

    with torch.no_grad():
        for call in ("First call", "Second call"):
            start = time.perf_counter()
            logits = compiled(photograph)
            print(f"{call}: {(time.perf_counter() - start) * 1e3:.1f} ms")

    labels = timm.data.ImageNetInfo()
    best = logits[0].softmax(0).topk(5)
    for probability, index in zip(best.values.tolist(), best.indices.tolist(), strict=True):
        print(f"{probability:6.1%}  {labels.index_to_description(index)}")


if __name__ == "__main__":
    main()
