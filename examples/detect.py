"""From JPEG files to DETR's boxes, with the whole input made by one call of `preprocess`.

Needs `pip install transformers timm`. The model is downloaded from Hugging Face on first use.
"""

import argparse
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_convert

import tvresize_torch as tvr

MODEL = "facebook/detr-resnet-50"
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
SHORT_SIDE, LONG_SIDE = 800, 1333


def model_input(images: list[Image.Image], device: str) -> tuple[Tensor, Tensor]:
    """The pixels, each image in the top left corner, and the mask of where they are real."""
    ratios = [min(SHORT_SIDE / min(im.size), LONG_SIDE / max(im.size)) for im in images]
    sizes = torch.tensor(
        [(round(im.height * r), round(im.width * r)) for im, r in zip(images, ratios, strict=True)]
    )
    height, width = sizes.amax(0).tolist()
    pixels = tvr.preprocess(
        images, sizes, canvas=(height, width), mean=MEAN, std=STD, device=device
    )
    rows, columns = sizes.to(device).T[..., None, None]
    mask = (torch.arange(height, device=device)[:, None] < rows) & (
        torch.arange(width, device=device) < columns
    )
    return pixels, mask


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="JPEG files")
    parser.add_argument("--threshold", type=float, default=0.9, help="the lowest score to print")
    args = parser.parse_args()
    try:
        import transformers
    except ModuleNotFoundError:
        parser.error("this example needs transformers: pip install transformers timm")
    try:
        images = [Image.open(file).convert("RGB") for file in args.files]
    except OSError as error:
        parser.error(str(error))

    device = "cuda" if torch.cuda.is_available() and tvr.capi.cuda_architectures() else "cpu"
    model = transformers.DetrForObjectDetection.from_pretrained(MODEL).eval().to(device)
    with torch.inference_mode():
        output = model(*model_input(images, device))

    scores, labels = output.logits.softmax(-1)[..., :-1].max(-1)  # the last class is "no object"
    corners = box_convert(output.pred_boxes, "cxcywh", "xyxy").cpu()  # as fractions of each image
    for i, (file, image) in enumerate(zip(args.files, images, strict=True)):
        found = (scores[i] >= args.threshold).nonzero().flatten().tolist()
        print(f"{file.name}: {len(found)} found")
        for k in found:
            box = (corners[i, k] * torch.tensor(image.size * 2)).round().int().tolist()
            print(f"  {model.config.id2label[int(labels[i, k])]} ({scores[i, k]:.1%}) at {box}")


if __name__ == "__main__":
    main()
