"""`preprocess` on one thread, beside torchvision's Resize, CenterCrop, ToDtype and Normalize."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torchvision.transforms import v2

import tvresize_torch as tvr

from .cpu_resize import cpu_threads
from .measure import OURS, Row, cpu_row
from .workloads import noise

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
MIXED = [(240 + 151 * i % 481, 240 + 263 * i % 481) for i in range(32)]
# name: (the sides of each image, whether they are interleaved, as decoders leave them)
CASES = {
    "375x500, interleaved": ([(375, 500)], True),
    "375x500, planar": ([(375, 500)], False),
    "1080x1920, interleaved": ([(1080, 1920)], True),
    "32 images of 240-720, interleaved": (MIXED, True),
}


def compared(name: str, images: list[Tensor]) -> Row:
    steps = v2.Compose(
        [
            v2.Resize(256),
            v2.CenterCrop(224),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN, STD),
        ]
    )

    def ours() -> Tensor:
        return tvr.preprocess(images, 256, center_crop=224, mean=MEAN, std=STD)

    def theirs() -> list[Tensor]:
        return [steps(image) for image in images]

    grey_level = 1 / 255 / min(STD)  # torchvision rounds twice
    torch.testing.assert_close(ours(), torch.stack(theirs()), rtol=0, atol=1.01 * grey_level)
    return cpu_row(name, {OURS: ours, "torchvision": theirs})


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    with cpu_threads(1):
        for name in filter(wanted, CASES):
            sides, interleaved = CASES[name]
            images = [noise((*side, 3), torch.uint8, "cpu").permute(2, 0, 1) for side in sides]
            yield compared(name, images if interleaved else [x.contiguous() for x in images])
