"""From JPEG files to a pretrained classifier, with `preprocess` and with its own PIL pipeline.

Needs `pip install timm`, which downloads the model from Hugging Face on first use.
"""

import argparse
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms import Compose
from torchvision.transforms.functional import to_pil_image

import tvresize_torch as tvr

from . import PHOTO


def in_one_pass(images: list[Tensor], pipeline: Compose) -> Tensor:
    """What timm's pipeline makes of these images as PIL ones, on the device where they are."""
    resize, crop, to_tensor, normalize = pipeline.transforms
    ramp = to_pil_image(torch.arange(256, dtype=torch.uint8).expand(3, 1, 256))
    return tvr.preprocess(
        images,
        resize.size,
        interpolation=resize.interpolation,
        match="pillow",
        center_crop=crop.size,
        lookup=normalize(to_tensor(ramp))[:, 0],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=[PHOTO], help="JPEG files")
    files = parser.parse_args().files
    try:
        import timm
    except ModuleNotFoundError:
        parser.error("this example needs timm: pip install timm")
    device = "cuda" if torch.cuda.is_available() and tvr.capi.cuda_architectures() else "cpu"
    try:
        images = tvr.decode(files, device=device)
    except OSError as error:
        parser.error(" ".join([str(error), *getattr(error, "__notes__", [])]))

    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval().to(device)
    pipeline = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    ours = in_one_pass(images, pipeline)
    theirs = torch.stack([pipeline(Image.open(file).convert("RGB")) for file in files]).to(device)
    with torch.inference_mode():
        our_logits, their_logits = model(ours), model(theirs)

    names = timm.data.ImageNetInfo()
    for file, odds in zip(files, our_logits.softmax(1), strict=True):
        print(f"{file.name}: {names.index_to_description(int(odds.argmax()))} ({odds.max():.1%})")
    print(f"logits on {device} equal those from PIL: {torch.equal(our_logits, their_logits)}")


if __name__ == "__main__":
    main()
