"""From files in host memory to pixels on the GPU. Wall time, until the GPU has finished."""

import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.io import ImageReadMode, decode_jpeg

import tvresize_torch as tvr

from ..harness import gpu
from ..harness.results import OURS, Row
from ..harness.trial import Calls, Tables, Trial, require
from ..workloads import jpegs


def opened(file: bytes) -> Image.Image:
    return Image.open(io.BytesIO(file)).convert("RGB")


def timer(calls: Calls) -> Row:
    row = Row({})
    for name, call in calls.items():  # one after another, since Pillow's threads would disturb ours
        row.time |= gpu.times_until_finished({name: call}, 0.3, 1).time
    times = gpu.times_by_name(calls[OURS], 3)
    copies = sum(time for name, time in times.items() if name.startswith("Memcpy"))
    row.extra = {"our kernels": sum(times.values()) - copies, "our copies": copies}
    return row


def beside_peers(make: jpegs.Maker, count: int, repeats: int = 1) -> Trial:
    files, pool = jpegs.files(make, count), ThreadPoolExecutor(torch.get_num_threads())

    def pillow() -> list[Tensor]:
        arrays = pool.map(lambda file: np.array(opened(file)), files)
        return [torch.from_numpy(array).cuda() for array in arrays]

    def on_the_host() -> list[int]:
        return list(pool.map(lambda file: opened(file).width, files))

    calls: Calls = {OURS: partial(tvr.decode, files * repeats, device="cuda")}
    pairs = zip(calls[OURS](), pillow() * repeats, strict=True)
    require(all(torch.equal(ours.permute(1, 2, 0), theirs) for ours, theirs in pairs))
    if repeats == 1:
        tensors = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in files]
        theirs = partial(decode_jpeg, tensors, ImageReadMode.RGB, "cuda")
        calls = {
            **calls,
            "torchvision": theirs,
            "Pillow": pillow,
            "Pillow, pixels dropped": on_the_host,
        }
    return Trial(calls, timer, extra={"KB a file": sum(map(len, files)) / len(files) / 1000})


TABLES: Tables = {
    "files": {
        "256 like ImageNet's": partial(beside_peers, jpegs.like_imagenet, 256),
        "2,560 like ImageNet's": partial(beside_peers, jpegs.like_imagenet, 256, 10),
        "8 like ImageNet's": partial(beside_peers, jpegs.like_imagenet, 8),
        "256 of 640x480, quality 80": partial(beside_peers, jpegs.for_the_web, 256),
        "one of 12 MP": partial(beside_peers, jpegs.twelve_megapixels, 1),
        "8 scanned pages": partial(beside_peers, jpegs.scanned_page, 8),
        "the same, optimised": partial(beside_peers, partial(jpegs.scanned_page, optimize=True), 8),
        "64 of noise, quality 100": partial(beside_peers, jpegs.noise, 64),
        "64 exact patterns": partial(beside_peers, jpegs.pattern, 64),
        "64 progressive": partial(beside_peers, partial(jpegs.like_imagenet, progressive=True), 64),
    }
}
