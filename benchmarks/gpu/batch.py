"""256 RGB uint8 photos with sides of 240 to 720, to 224x224 with bilinear antialias."""

from functools import partial

import torch
from torch import Tensor
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from ..harness import gpu
from ..harness.results import OURS
from ..harness.trial import Tables, Trial, require
from ..workloads import cvcuda_peer
from ..workloads.tensors import MEAN, STD, photos

SIZE = [224, 224]


def beside_peers(normalised: bool, layout: str) -> Trial:
    batches = [photos(256, "cuda", layout=layout) for _ in range(2)]

    def ours(images: list[Tensor]) -> Tensor | list[Tensor]:
        if normalised:
            return tvr.preprocess(images, SIZE, mean=MEAN, std=STD, dtype=torch.float16)
        return tvr.resize_batch(images, SIZE)

    def theirs(images: list[Tensor]) -> Tensor | list[Tensor]:
        resized = [TF.resize(image, SIZE) for image in images]
        if normalised:
            return TF.normalize(TF.to_dtype(torch.stack(resized), scale=True), MEAN, STD).half()
        return resized

    result, expected = (torch.stack(list(f(batches[0]))) for f in (ours, theirs))
    one_level = 1 / 255 / min(STD) + 2**-9 if normalised else 1
    require((result.float() - expected.float()).abs().max() <= one_level)

    moved = sum(image.nbytes for image in batches[0]) + result.nbytes
    functions = {OURS: ours, "torchvision": theirs}
    trial = gpu.trial(functions, batches, moved, gpu.times_with_peers_wall)
    trial.calls = {**trial.calls, **cvcuda_peer.calls_on_batches(batches, SIZE)}
    return trial


TABLES: Tables = {
    "photos": {
        f"{function}, {memory}": partial(beside_peers, function == "preprocess", layout)
        for function in ("resize_batch", "preprocess")
        for memory, layout in [("interleaved", "hwc"), ("planar", "chw")]
    }
}
