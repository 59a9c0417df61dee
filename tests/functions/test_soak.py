"""A million calls over changing sizes leave memory as it was. `make test-soak` runs this."""

import contextlib
import ctypes
import gc
import itertools
import mmap
import random
import statistics
from pathlib import Path

import pytest
import torch
from support.tensors import MODES, interleave, noise
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr

pytestmark = pytest.mark.soak

STRETCHES, ROUNDS = 10, 2_500  # a round is 40 calls
# Bytes in a stretch. The smallest block from malloc, leaked once a round, would come to 80,000.
ALLOWED = {"malloc": 30_000, "resident": 200_000, "tensors": 0, "device": 0}


class Mallinfo(ctypes.Structure):
    _fields_ = (("fields", ctypes.c_size_t * 10),)


def memory_in_use(device):
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    used = {"resident": pages * mmap.PAGESIZE}
    if mallinfo := getattr(ctypes.CDLL(None), "mallinfo2", None):
        mallinfo.restype = Mallinfo
        fields = mallinfo().fields
        used["malloc"] = fields[4] + fields[7]  # mapped blocks, and those in the heap
    if device == "cuda":
        torch.cuda.synchronize()
        used["tensors"] = torch.cuda.memory_allocated()
        used["device"] = -torch.cuda.mem_get_info()[0]
    return used


def make_round(device):
    """A function that makes 40 calls, with sizes that rarely repeat."""
    rng = random.Random(0)
    floats = noise((2, 3, 48, 48), device=device)
    pools = [floats, interleave(floats).half(), noise(floats.shape, torch.uint8, device)]
    kernel, photo = floats[0, 0, :2, :2], F.to_pil_image(pools[2][0])

    def size():
        return rng.randrange(2, 48), rng.randrange(2, 48)

    def crop(pool):
        height, width = size()
        return pool[..., :height, :width]

    def run():
        image, other = crop(rng.choice(pools)), crop(floats)
        mode, antialias = rng.choice(MODES)
        for _ in range(31):
            tvr.resize(image, size(), mode, None, antialias)
        height, width = size()
        tvr.resize(image, (height, width), out=image.new_empty(2, 3, height, width))
        tvr.resize_nearest(image, size(), coordinates="tf_half_pixel_for_nn")
        tvr.resize_batch([floats[0], other[1]], size())
        tvr.preprocess([floats[0], other[1]], size(), mean=0.5, flip=[True, False])
        tvr.correlate(other, kernel)
        tvr.resize(photo, size())
        tvr.interpolate(other.detach().requires_grad_(), size(), mode="bicubic").sum().backward()
        with contextlib.suppress(ValueError):
            tvr.resize(image, (2**31 - 1, 2**31 - 1))

    return run


def test_a_million_calls(device):
    run = make_round(device)
    readings = [memory_in_use(device)]
    for _ in range(STRETCHES):
        for _ in range(ROUNDS):
            run()
        readings.append(memory_in_use(device))
    # Caches fill and kernels load now and then, but a leak shows in every stretch.
    for kind in readings[0]:
        growth = [after[kind] - before[kind] for before, after in itertools.pairwise(readings)]
        print(f"{device}: {kind} grew by {growth}")
        assert statistics.median(growth) <= ALLOWED[kind]
