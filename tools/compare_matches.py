"""`python -m tools.compare_matches` prints how far the arithmetics are from each other."""

import itertools

import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor
from torchvision.transforms.v2.functional import pil_to_tensor

import tvresize_torch as tvr
from examples import PHOTO

SIZE = (224, 224)
MATCHES = [None, "torchvision", "pillow-12.3", "pillow-13"]


def photo() -> Tensor:
    """Upright, so that Pillow 13 runs its passes in the other order."""
    with Image.open(PHOTO) as image:
        pixels = pil_to_tensor(image.convert("RGB"))
    return pixels[..., : pixels.shape[-2] * 2 // 3]


def text(height: int, width: int) -> Tensor:
    page = Image.new("RGB", (width, height), "white")
    lines = ["Sphinx of black quartz, judge my vow. " * 2] * (height // 20)
    ImageDraw.Draw(page).text((4, 4), "\n".join(lines), "black", ImageFont.load_default(20))
    return pil_to_tensor(page)


def distance(a: Tensor, b: Tensor) -> str:
    levels = (a.int() - b.int()).abs()
    return f"{levels.count_nonzero() / levels.numel():.1%}, {levels.max()}"


def table() -> str:
    shape = photo().shape
    noise = torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    images = {"photo": photo(), "text": text(*shape[1:]), "noise": noise}
    columns = list(itertools.product(["bilinear", "bicubic"], images))
    rows = [["between", "and", *(f"{name}, {mode}" for mode, name in columns)]]
    rows.append(["---", "---", *["--:"] * len(columns)])
    for pair in itertools.combinations(MATCHES, 2):
        cells = [
            distance(*(tvr.resize(images[name], SIZE, mode, match=match) for match in pair))
            for mode, name in columns
        ]
        rows.append([*(f"`{match}`" for match in pair), *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    print(table())
