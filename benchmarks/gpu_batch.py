"""256 RGB uint8 images with sides of 240 to 720, to 224x224 with bilinear antialias."""

import random
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms.v2 import functional as tv

import tvresize_torch as tvr

from . import measure, workloads
from .gpu_resize import HAS_CVCUDA
from .measure import OURS, Call, Row

SIZE = [224, 224]
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
Batch = list[Tensor]


def make_batch(interleaved: bool) -> Batch:
    side = random.Random(0).randint
    shapes = [(side(240, 720), side(240, 720), 3) for _ in range(256)]
    images = [workloads.noise(shape, torch.uint8, "cuda").permute(2, 0, 1) for shape in shapes]
    return images if interleaved else [image.contiguous() for image in images]


def normalise(images: Batch) -> Tensor:
    return tv.normalize(tv.to_dtype(torch.stack(images), scale=True), MEAN, STD).half()


def torchvision_loop(images: Batch) -> Batch:
    return [tv.resize(image, SIZE) for image in images]


def cvcuda_call(batches: list[Batch]) -> Call:
    """Its batch operator, which takes interleaved images only and does not normalise."""
    import cvcuda

    def wrap(images: Batch) -> Any:
        return cvcuda.as_images([image.permute(1, 2, 0).contiguous() for image in images])

    return measure.rotating(lambda batch: cvcuda.tvresize(batch, SIZE), list(map(wrap, batches)))


def measure_case(name: str, fused: bool, interleaved: bool) -> Row:
    batches = [make_batch(interleaved) for _ in range(2)]

    def ours(images: Batch) -> Tensor | Batch:
        if fused:
            return tvr.preprocess(images, SIZE, mean=MEAN, std=STD, dtype=torch.float16)
        return tvr.resize_batch(images, SIZE)

    def theirs(images: Batch) -> Tensor | Batch:
        return normalise(torchvision_loop(images)) if fused else torchvision_loop(images)

    result, expected = (torch.stack(list(f(batches[0]))) for f in (ours, theirs))
    one_level = 1 / 255 / min(STD) + 2**-9 if fused else 1
    if not (result.float() - expected.float()).abs().max() <= one_level:
        raise SystemExit(f"{name}: the result is wrong")

    calls = {OURS: measure.rotating(ours, batches)}
    calls["torchvision"] = measure.rotating(theirs, batches)
    if HAS_CVCUDA:
        calls["cvcuda.tvresize"] = cvcuda_call(batches)
    moved = sum(image.nbytes for image in batches[0]) + result.nbytes
    row = measure.gpu_row(name, calls, moved / measure.copy_rate())
    row.extra = {f"{peer}, wall": us for peer, us in row.wall.items() if peer != OURS and us}
    return row


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for function in ("resize_batch", "preprocess"):
        for memory in ("interleaved", "planar"):
            if wanted(name := f"{function}, {memory}"):
                yield measure_case(name, function == "preprocess", memory == "interleaved")
