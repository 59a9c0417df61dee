"""Each operation against the real Pillow, through the transforms that people reach it by."""

import itertools
import random

import numpy as np
import pytest
import torch
from fusing import assert_same, photo, seeded, stacking, tiny_images_too  # noqa: F401
from PIL import Image
from support.kernels import CPU_SETS, EMULATED, probe
from timm.data import auto_augment
from torchvision import transforms as T
from torchvision.transforms import InterpolationMode

import tvresize_torch as tvr

SIDES = [(1, 1), (1, 7), (7, 1), (2, 2), (2, 9), (3, 3), (5, 16), (17, 17), (23, 33), (70, 49)]
FILTERS = [InterpolationMode(name) for name in ("nearest", "bilinear", "bicubic")]
TENTHS = [number / 10 for number in range(21)]  # which land on ties


@pytest.fixture(
    params=[
        pytest.param("cuda", marks=pytest.mark.gpu),
        *["cpu"][:EMULATED],
        *CPU_SETS * (not EMULATED),
    ]
)
def kernel(request):
    """Yields the device, and afterwards makes sure that this kernel did the work."""
    name = request.param
    with probe(name if name in CPU_SETS else "") as ran:
        yield "cuda" if name == "cuda" else "cpu"
    assert (f"augment_{name}" if name in CPU_SETS else "cuda.augment") in ran


def images_of(height, width, mode):
    """Noise, a slope, few levels, and flat ones."""
    noise = np.array(photo(height, width))
    y, x = np.mgrid[:height, :width]
    slope = np.clip(128 + 140 * np.sin(np.dstack([x / 5, y / 7, (x + y) / 9])), 0, 255)
    arrays = [noise, slope, noise // 40 + 90, noise * 0 + (200, 30, 99), noise * 0 + 255]
    return [Image.fromarray(array.astype(np.uint8)).convert(mode) for array in arrays]


def assert_equal(steps, kernel, sides=SIDES, modes=("RGB", "L")):
    """Each step in turn takes one of each kind of image, at every size."""
    for mode, size in itertools.product(modes, sides):
        images = images_of(*size, mode)
        original = T.Compose([T.RandomChoice(steps), T.PILToTensor()])
        fused, batch = tvr.fuse(original, kernel), images * (len(steps) + 3)
        theirs = seeded(stacking(original), batch)[0]
        assert isinstance(theirs, torch.Tensor), theirs
        assert_same(seeded(fused.batch, batch)[0], theirs, kernel)
        assert not fused.calls.passed


def factors(count=12):
    draw = random.Random(0)
    return [*TENTHS, 5.0, 300.0, *(draw.uniform(0, 2) for _ in range(count))]


@pytest.mark.parametrize("name", ["brightness", "contrast", "saturation"])
def test_enhancers(name, kernel):
    assert_equal([T.ColorJitter(**{name: (f, f)}) for f in factors()], kernel)


def test_sharpness(kernel):
    assert_equal([T.RandomAdjustSharpness(f, p=1) for f in [*factors(), 2]], kernel)


def test_hue(kernel):
    steps = [T.ColorJitter(hue=(turn, turn)) for turn in (-0.5, 1e-9, 0.5)]
    assert_equal([*steps, *[T.ColorJitter(hue=0.5)] * 20], kernel, modes=["RGB"])


@pytest.mark.soak
@pytest.mark.parametrize("turn", [1e-9, 0.1, -0.37])
def test_hue_on_every_colour(turn, kernel):
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3]
    original = T.Compose([T.ColorJitter(hue=(turn, turn)), T.PILToTensor()])
    image = Image.fromarray(colours.copy())
    assert_same(tvr.fuse(original, kernel)(image), original(image), kernel)


def test_tables(kernel):
    steps = [T.RandomPosterize(bits, p=1) for bits in range(1, 9)]
    steps += [T.RandomSolarize(level, p=1) for level in (0, 1, 77.5, 128, 255, 256)]
    assert_equal([*steps, T.RandomInvert(p=1)], kernel)


@pytest.mark.parametrize("step", [T.RandomAutocontrast(p=1), T.RandomEqualize(p=1)], ids=str)
def test_tables_from_a_histogram(step, kernel):
    assert_equal([step], kernel, [*SIDES, (16, 16), (15, 18), (130, 150)])


def test_autocontrast_of_every_range(kernel):
    ends = [
        (low, high) for low in range(0, 256, 17 if EMULATED else 2) for high in range(low, 256, 3)
    ]
    rows = np.array([np.linspace(low, high, 256).round() for low, high in ends], np.uint8)
    images = [Image.fromarray(row[None]) for row in rows]
    original = T.Compose([T.RandomAutocontrast(p=1), T.PILToTensor()])
    theirs = torch.stack([*map(original, images)])
    assert_same(tvr.fuse(original, kernel).batch(images), theirs, kernel)


@pytest.mark.parametrize("channels", [1, 3])
def test_grey(channels, kernel):
    later = T.ColorJitter(0.5, 0.5, 0.5, 0.5), T.RandomRotation(40, FILTERS[2], fill=9)
    steps = [T.Compose([T.Grayscale(channels), *rest]) for rest in ((), later, later[::-1])]
    assert_equal(steps, kernel)


@pytest.mark.parametrize("interpolation", FILTERS, ids=lambda mode: mode.value)
def test_torchvisions_warps(interpolation, kernel):
    angles = [(angle, angle) for angle in (0, 30, -45, 90, 180, 270, -135)] + [180] * 5
    steps = [T.RandomRotation(each, interpolation, fill=77) for each in angles]
    steps += [T.RandomRotation(90, interpolation, center=(1, 2.5)), T.RandomVerticalFlip(p=1)]
    ways = [{"translate": (1, 1)}, {"scale": (0.2, 4)}, {"shear": 60}, {"shear": (0, 0, -60, 60)}]
    ways.append({name: value for way in ways for name, value in way.items()})
    for degrees, way in itertools.product((0, 0, 180), ways):
        steps.append(T.RandomAffine(degrees, **way, interpolation=interpolation, fill=degrees))
    assert_equal(steps, kernel)


@pytest.mark.parametrize("resample", ["NEAREST", "BILINEAR", "BICUBIC"])
@pytest.mark.parametrize("mode, fill", [("RGB", (124, 116, 255)), ("L", (9,)), ("RGB", None)])
def test_timms_warps(resample, mode, fill, kernel):
    options = {"img_mean": fill, "interpolation": Image.Resampling[resample], "translate_const": 10}
    names = ["Rotate", "ShearX", "ShearY", "TranslateX", "TranslateYRel"]
    levels = itertools.product(names, [0, 1, 3.3, 5, 10])
    steps = [auto_augment.AugmentOp(name, 1, level, options) for name, level in levels]
    assert_equal(steps, kernel, modes=[mode])


def test_timms_colours(kernel):
    others = "Rotate", "Shear", "Translate", "Gaussian"
    names = [name for name in auto_augment.NAME_TO_OP if not name.startswith(others)]
    levels = itertools.product(names, [0, 2.5, 9, 10])
    assert_equal([auto_augment.AugmentOp(n, 1, level) for n, level in levels], kernel, SIDES[-3:])


def test_long_programs(kernel):
    """Every order of reading neighbours, measuring, and tables that merge."""
    each = [
        T.RandomEqualize(1),
        T.RandomAutocontrast(1),
        T.RandomInvert(1),
        T.RandomPosterize(5, 1),
    ]
    each += [T.RandomAdjustSharpness(1.7, 1), T.RandomRotation(20), T.RandomHorizontalFlip(1)]
    each += [T.ColorJitter(contrast=0.5), T.ColorJitter(0.3)]
    assert_equal([T.Compose([T.RandomChoice(each)] * 6)] * 20, kernel, SIDES[-3:])


def test_the_longest_sides(kernel):
    steps = [T.RandomAffine(0, (0, 0), (1.1, 1.2)), T.RandomEqualize(1), T.RandomRotation(0.001)]
    assert_equal(steps, kernel, [(2, 16000), (16000, 2)], ["L"])
    assert_equal([T.RandomAdjustSharpness(2, 1)], kernel, [(3, 32767)], ["L"])
