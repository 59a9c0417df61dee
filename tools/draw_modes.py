"""`python -m tools.draw_modes` draws docs/images/modes.png: the modes and antialiasing."""

import math
from pathlib import Path

import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor
from torchvision.transforms.v2.functional import to_pil_image

import tvresize_torch as tvr

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "modes.png"
SIDE, GAP, LABEL = 128, 10, 40  # pixels
COLUMNS = [
    ("nearest", False),
    ("nearest-exact", False),
    ("bilinear", False),
    ("bilinear", True),
    ("bicubic", False),
    ("bicubic", True),
    ("lanczos", True),
]


def blocks() -> Tensor:
    """An edge, a diagonal and a lone pixel, in greys that leave room for overshoot."""
    image = torch.full((1, 8, 8), 60, dtype=torch.uint8)
    image[0, 5:, :3] = image[0, 1, 1] = 210
    image[0, range(1, 5), range(3, 7)] = 210
    return image


def rings(side: int) -> Tensor:
    """Rings that get finer outwards. A small image can hold only the innermost."""
    x = torch.linspace(-1, 1, side)
    phase = (x[:, None] ** 2 + x**2) * math.pi * side / 6
    return (127.5 + 110 * phase.cos()).round().to(torch.uint8)[None]


def ramp() -> Tensor:
    """Sixteen pixels whose shades tell them apart."""
    x = torch.arange(4)
    return (30 + 45 * x[:, None] + 22 * x).to(torch.uint8)[None]


def draw() -> Image.Image:
    rows = [("4 to 5", ramp(), 5), ("8 to 128", blocks(), 128), ("128 to 32", rings(128), 32)]
    pitch = SIDE + GAP
    sheet = Image.new(
        "L", ((len(COLUMNS) + 1) * pitch + GAP, LABEL + len(rows) * (pitch + 18)), 255
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    headings = ["source", *(mode + "\nantialias" * antialias for mode, antialias in COLUMNS)]
    for column, heading in enumerate(headings):
        pen.text((GAP + column * pitch, 3), heading, font=font)
    for row, (name, source, size) in enumerate(rows):
        top = LABEL + row * (pitch + 18)
        pen.text((GAP, top + SIDE + 2), name, font=font)
        results = [tvr.resize(source, size, mode, antialias=on) for mode, on in COLUMNS]
        for column, image in enumerate([source, *results]):
            shown = tvr.resize(image, SIDE, "nearest-exact")  # each pixel as a square
            sheet.paste(to_pil_image(shown), (GAP + column * pitch, top))
    return sheet


if __name__ == "__main__":
    draw().save(PICTURE, optimize=True)
