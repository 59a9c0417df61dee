"""A call writes its result and its workspace, and no byte before, between or after.

The calls go through `capi`, so that the workspace is ours to watch.
"""

import math
import random

import pytest
import torch
from support import reference
from support.tensors import DTYPES, INTERPOLATIONS, MODES, describe, noise

import tvresize_torch as tvr
from tvresize_torch import capi

pytestmark = pytest.mark.every_plan

GUARD = 4096  # bytes on either side


class Guarded:
    """A view amid random bytes, which a kernel cannot write back by luck."""

    def __init__(self, shape, strides, dtype, device, shift=0):
        span = shift + 1 + sum((n - 1) * s for n, s in zip(shape, strides, strict=True))
        self.before = noise([2 * GUARD + span * dtype.itemsize], torch.uint8, device, seed=span)
        self.memory = self.before.clone()
        self.geometry = (shape, strides, GUARD // dtype.itemsize + shift)
        self.view = self.memory.view(dtype).as_strided(*self.geometry)

    def assert_intact(self):
        integer = reference.bits(self.view).dtype
        after, before = (t.cpu().clone().view(integer) for t in (self.memory, self.before))
        after.as_strided(*self.geometry).copy_(before.as_strided(*self.geometry))
        changed = (after != before).nonzero().flatten() - self.geometry[2]
        assert not len(changed), f"{self.geometry}: wrote elements {changed[:8].tolist()}"


def guarded(rng, shape, dtype, device, interleaved):
    """An [N, C, H, W] image: dense, or with rows aligned or padded, at any alignment."""
    strides, step = [0] * 4, rng.choice([1] * 7 + [2])
    style = rng.choice(["dense", "aligned", "padded"])
    for dim in (1, 3, 2, 0) if interleaved else (3, 2, 1, 0):
        strides[dim] = step
        step *= shape[dim]
        if style == "aligned" and dim == 3:
            step = (step // 16 + 1) * 16
        elif style == "padded":
            step += rng.choice([0, 0, 0, 1] if dim == 1 else [0, 1, 2, 3, 5])
    shift = rng.choice([0, 0, 1, 2, 3, 4, 7, 8]) if style != "aligned" else 0
    return Guarded(shape, strides, dtype, device, shift)


def draw_sides(rng, channels):
    """A source's sides and a result's, at ratios from 1/64 to 8."""

    def between(low, high):
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    ratio = rng.choice([1, 0.5, 2, between(1 / 64, 1), between(1 / 4, 4), between(1, 8)])
    ratios = ratio, rng.choice([ratio, ratio, between(1 / 8, 4)])
    height = rng.choice([between(1, 20), between(20, 300)])
    width = min(rng.choice([between(1, 40), between(40, 1500)]), 150_000 / (channels * height))
    pairs = zip((height, width), ratios, strict=True)
    sources = [(max(int(side / max(r, 1)), 1), r) for side, r in pairs]
    return [side for side, _ in sources], [max(round(side * r), 1) for side, r in sources]


def draw_pair(rng, images, channels, dtype, device):
    source, size = draw_sides(rng, channels)
    interleaved = rng.random() < 0.5
    src = guarded(rng, (images, channels, *source), dtype, device, interleaved)
    values = noise(src.view.shape, dtype, device)
    integer = reference.bits(values).dtype
    src.view.view(integer).copy_(values.view(integer))
    src.before.copy_(src.memory)
    interleaved ^= rng.random() < 0.2
    return src, guarded(rng, (images, channels, *size), dtype, device, interleaved)


def submit_and_check(call, needs, arguments, pairs, mode, antialias):
    device = pairs[0][0].view.device
    workspace = Guarded([max(needs.size, 1)], [1], torch.uint8, device, shift=needs.alignment)
    scratch = capi.Workspace(workspace.view.data_ptr(), needs.size)
    stream = torch.cuda.current_stream().cuda_stream if device.type == "cuda" else 0
    call(*arguments, INTERPOLATIONS[mode], antialias, workspace=scratch, stream=stream)
    workspace.assert_intact()
    for src, dst in pairs:
        dst.assert_intact()
        assert torch.equal(src.memory, src.before)
        reference.assert_resized(dst.view, src.view, mode, antialias)


def draw_channels(rng):
    return rng.choice([1, 1, 2, 3, 3, 3, 4, 4, 5, 8, 16, 19, 64, 100, 256])


@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_tensor(device, dtype, mode, antialias):
    rng, resizer = random.Random(f"{dtype} {mode} {antialias}"), capi.Resizer()
    for _ in range(20):
        images, channels = rng.randint(1, 3), draw_channels(rng)
        src, dst = pair = draw_pair(rng, images, channels, dtype, device)
        sides = (*src.view.shape[2:], *dst.view.shape[2:])
        needs = resizer.resize_workspace(images, *sides, channels, INTERPOLATIONS[mode], antialias)
        arguments = describe(src.view), describe(dst.view)
        submit_and_check(resizer.resize, needs, arguments, [pair], mode, antialias)


@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_batch(device, dtype, mode, antialias):
    rng, resizer = random.Random(f"batch {dtype} {mode} {antialias}"), capi.Resizer()
    for channels in (3, draw_channels(rng)):
        pairs = [draw_pair(rng, 1, channels, dtype, device) for _ in range(5)]
        sides = [[pair[side].view.shape[d] for pair in pairs] for side in (0, 1) for d in (2, 3)]
        needs = resizer.resize_batch_workspace(*sides, channels, INTERPOLATIONS[mode], antialias)
        arguments = [[describe(pair[side].view[0]) for pair in pairs] for side in (0, 1)]
        submit_and_check(resizer.resize_batch, needs, arguments, pairs, mode, antialias)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_a_correlation(device, dtype):
    rng = random.Random(str(dtype))
    for _ in range(30):
        taps = [rng.choice(sizes) for sizes in ([1, 1, 3], [1, 2, 3, 7], [1, 3, 4, 7, 15, 70])]
        size = [rng.randint(1, most) for most in (2, 4, 40, rng.choice([20, 300, 1100]))]
        shape = [side + tap - 1 for side, tap in zip(size, [1, *taps], strict=True)]
        input, kernel = noise(shape, dtype, device), noise(taps, dtype, device, seed=1)
        out = guarded(rng, size, dtype, device, interleaved=False)
        if out.view.stride(-1) == 1:
            capi.Resizer().correlate(describe(input), describe(kernel), describe(out.view))
            out.assert_intact()
            assert torch.equal(out.view, tvr.correlate(input, kernel))


@pytest.mark.parametrize("element", [-1, 5, 13])
def test_the_guards_notice_a_stray_write(element):
    image = Guarded((2, 5), (8, 1), torch.float16, "cpu")
    image.view.fill_(1)
    image.assert_intact()
    image.memory[GUARD + 2 * element] ^= 1
    with pytest.raises(AssertionError, match=rf"wrote elements \[{element}\]"):
        image.assert_intact()
