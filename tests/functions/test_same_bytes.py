"""Seeded random calls with a `match`, beside the real Pillow, torchvision and OpenCV.

The first blocks of cases always run. `make test-match` runs all, under several Pillows.
"""

import math
import random

import numpy as np
import PIL
import pytest
import torch
from PIL import Image
from support import libraries
from support.kernels import CPU_SETS
from support.tensors import interleave, noise
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr

CASES, QUICK = 250, 4  # in a block, and the blocks that always run
LONGEST = 8000
LIBRARIES = ["pillow", "torchvision", pytest.param("opencv", marks=libraries.needs_opencvs_bytes)]


def blocks(count):
    marked = (pytest.param(i, marks=[pytest.mark.soak] * (i >= QUICK)) for i in range(count))
    return pytest.mark.parametrize("block", list(marked))


class Case(random.Random):
    """What the images of one call share, and the means to draw the rest."""

    def __init__(self, seed, library, device):
        super().__init__(seed)
        self.device = device
        if library == "pillow":
            self.match = self.choice(["pillow", f"pillow-{PIL.__version__}"])
            self.theirs, modes = libraries.pillow, libraries.PILLOWS_MODES
        elif library == "opencv":
            self.match = library
            self.theirs, modes = libraries.opencv, libraries.OPENCVS_MODES
        else:
            self.match = library
            self.theirs, modes = libraries.torchvision, libraries.TORCHVISIONS_MODES
        self.mode, self.antialias = self.choice(modes)
        self.options = {
            "interpolation": self.mode,
            "antialias": self.antialias,
            "match": self.match,
        }
        self.channels = self.choice([1, 1, 2, 3, 3, 3, 3, 4, 5, 16])
        self.most_pixels = self.choices([30_000, 300_000, 3_000_000], [90, 9, 1])[0] / self.channels

    def spread(self, low, high):
        """Even in the logarithm, and now and then at an end."""
        between = math.exp(self.uniform(math.log(low), math.log(high)))
        return self.choices([low, high, between], [1, 1, 30])[0]

    def axis(self):
        """A side before and after."""
        old = round(self.spread(*self.choice([(1, LONGEST), (16, 600)])))
        ratio = self.spread(*self.choices([(1 / 200, 50), (1 / 5, 3), (1, 1)], [8, 11, 1])[0])
        return old, min(max(round(old * ratio), 1), LONGEST)

    def sizes(self):
        """The (height, width) before and after."""
        while True:
            rows, columns = self.axis(), self.axis()
            if self.match == "opencv" and self.random() < 0.1:  # it has other code for halving
                rows, columns = ((2 * new, new) for _, new in (rows, columns))
            if max(rows) * max(columns) <= self.most_pixels:
                return (rows[0], columns[0]), (rows[1], columns[1])

    def pixels(self, *shape):
        """Noise. Only black and white makes the filters overshoot the most."""
        values = np.random.default_rng(self.getrandbits(32)).integers(256, size=shape, dtype="u1")
        return torch.from_numpy(self.choice([values, values // 128 * 255]))

    def crop(self, height, width):
        """Pixels, and a box of that size which may reach outside them."""
        margins = [self.randint(self.choice([0, 0, -4]), 9) for _ in range(4)]
        sides = max(height + sum(margins[::2]), 1), max(width + sum(margins[1::2]), 1)
        return self.pixels(self.channels, *sides), (*margins[:2], height, width)

    def lay(self, values):
        """The same [..., C, H, W] values on the device, with any strides."""
        values = values.to(self.device)
        arrange = self.choice([torch.clone, interleave] * 3 + [lambda x: x.mT.contiguous().mT])
        if self.random() < 0.5:
            return arrange(values)
        steps = [self.choice([1, 1, 1, 1, 2, 3]) for _ in values.shape]
        starts = [self.choice([0, 0, 1, 3]) for _ in values.shape]
        ends = [a + n * step for a, n, step in zip(starts, values.shape, steps, strict=True)]
        whole = arrange(values.new_full(ends, 99))
        return whole[tuple(map(slice, starts, ends, steps))].copy_(values)

    def expected(self, image, size, box=None):
        if box is not None:
            top, left, height, width = box
            padded = torch.nn.functional.pad(image, [4, width + 9, 4, height + 9])
            image = padded[:, 4 + top :, 4 + left :][:, :height, :width]
        return self.theirs(image, size, self.mode, self.antialias)


def resize(case):
    old, new = case.sizes()
    values = case.pixels(*case.choice([(), (), (1,), (2,), (3,), (2, 2)]), case.channels, *old)
    image, expected = case.lay(values), case.expected(values, new)
    out = case.lay(torch.zeros_like(expected)) if case.random() < 0.25 else None
    if case.random() < 0.25:
        image, expected = image.movedim(-3, -1), expected.movedim(-3, -1)
        out = out if out is None else out.movedim(-3, -1)
        yield tvr.resize(image, new, layout="NHWC", out=out, **case.options), expected
    else:
        yield tvr.resize(image, new, out=out, **case.options), expected


def resized_crop(case):
    old, new = case.sizes()
    values, box = case.crop(*old)
    result = tvr.resized_crop(case.lay(values), *box, new, **case.options)
    yield result, case.expected(values, new, box)


def resize_batch(case):
    olds, news = zip(*(case.sizes() for _ in range(case.randint(1, 4))), strict=True)
    images = [case.pixels(case.channels, *old) for old in olds]
    results = tvr.resize_batch(map(case.lay, images), news, **case.options)
    yield from zip(results, map(case.expected, images, news), strict=True)


def store_step(case):
    """`preprocess`'s arguments, and the same step by torch."""
    dtype = case.choice([torch.uint8, torch.float16, torch.bfloat16, torch.float32, torch.float32])
    if case.random() < 0.4:
        table = noise(case.choice([(256,), (case.channels, 256)]), dtype, seed=case.getrandbits(32))
        rows, channel = table.expand(case.channels, 256), torch.arange(case.channels)[:, None, None]
        lookup = table.to(case.choice(["cpu", case.device]))
        return {"lookup": lookup}, lambda image: rows[channel, image.long()]
    if dtype == torch.uint8:
        return {"dtype": dtype}, lambda image: image
    mean, std = ([case.uniform(0.1, 0.9) for _ in range(case.channels)] for _ in range(2))
    return (
        {"dtype": dtype, "mean": mean, "std": std},
        lambda image: F.normalize(F.to_dtype(image, scale=True), mean, std).to(dtype),
    )


def preprocess(case):
    old, new = case.sizes()
    olds = [[case.randint(-(-side // 2), side) for side in old] for _ in range(case.randint(0, 2))]
    images, boxes = zip(*(case.crop(*sides) for sides in [old, *olds]), strict=True)
    flips = [case.random() < 0.5 for _ in images]
    kept = case.choice([new, [case.randint(1, side + 3) for side in new]])
    arguments, store = store_step(case)
    batch = tvr.preprocess(
        map(case.lay, images),
        new,
        boxes=boxes,
        center_crop=kept,
        flip=flips,
        memory_format=case.choice([torch.contiguous_format, torch.channels_last]),
        **arguments,
        **case.options,
    )
    for result, image, box, flip in zip(batch.cpu(), images, boxes, flips, strict=True):
        expected = F.center_crop(case.expected(image, new, box), list(kept))
        yield result, store(expected.flip(-1) if flip else expected)


def pil_image(case):
    case.channels = case.choice([1, 3])
    old, new = case.sizes()
    values, box = case.crop(*old)
    image = Image.fromarray(values.permute(1, 2, 0).squeeze(2).numpy())
    options = case.options | {"antialias": case.antialias or None}  # False would warn
    yield (
        F.pil_to_tensor(tvr.resized_crop(image, *box, new, **options)),
        case.expected(values, new, box),
    )


def check(block, library, device, calls):
    if library == "torchvision" and "avx2" not in CPU_SETS:
        pytest.skip("torchvision's bytes are those of its AVX2 code")
    for seed in range(block * CASES, (block + 1) * CASES):
        case = Case(seed, library, device)
        call = case.choice(calls)
        for result, expected in call(case):
            what = f"seed {seed}: {call.__name__} to {list(expected.shape)} with {case.options}"
            assert result.dtype == expected.dtype, what
            assert torch.equal(result.cpu(), expected), what


@blocks(80)
@pytest.mark.every_plan
@pytest.mark.parametrize("library", LIBRARIES)
def test_tensors(device, library, block):
    check(block, library, device, [resize, resize, resized_crop, resize_batch, preprocess])


@blocks(20)
@pytest.mark.parametrize("library", LIBRARIES)
def test_pil_images(library, block):
    check(block, library, "cpu", [pil_image])


def test_the_cases_reach_the_extremes():
    sizes = [Case(seed, "pillow", "cpu").sizes() for seed in range(2000)]
    axes = [axis for old, new in sizes for axis in zip(old, new, strict=True)]
    for sides in zip(*axes, strict=True):
        assert (min(sides), max(sides)) == (1, LONGEST)
    assert {1 / 200, 1, 50} <= {new / old for old, new in axes}
