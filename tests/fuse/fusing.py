"""Seeded images, and the comparison of a fused pipeline with its original."""

import io
import random
import warnings
from collections.abc import Mapping

import numpy as np
import pytest
import torch
from PIL import Image
from support.kernels import probe
from torch.utils.data import DataLoader
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.functional import pil_to_tensor

from tvresize_torch._fuse import sources
from tvresize_torch._fuse.augmenting import operations

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]

SQUARE = {"size": {"height": 48, "width": 64}}
CROPPED = {"size": {"shortest_edge": 52}, "crop_size": {"height": 45, "width": 45}}
BOUNDED = {"size": {"shortest_edge": 60, "longest_edge": 100}}
# For each processor, small settings that take its other branches. Bit is DINOv2's.
SETTINGS = {
    "CLIP": CROPPED,
    "Siglip": SQUARE,
    "ViT": BOUNDED | {"do_pad": True, "resample": Image.Resampling.NEAREST},
    "Bit": CROPPED | {"do_normalize": False},
    "Segformer": SQUARE | {"do_rescale": False},
    "Beit": SQUARE | {"do_center_crop": True, "crop_size": {"height": 41, "width": 41}},
    "DPT": SQUARE | {"keep_aspect_ratio": True, "do_pad": True, "size_divisor": 256},
    "Llava": CROPPED | {"do_rescale": False, "do_normalize": False},
    "Gemma3": SQUARE,
    "ConvNext": {"size": {"shortest_edge": 45}},
    "Detr": BOUNDED,
    "RTDetr": BOUNDED | {"do_pad": True, "pad_size": {"height": 128, "width": 128}},
    "Qwen2VL": {"size": {"shortest_edge": 3136, "longest_edge": 20_000}},
    "Siglip2": {"max_num_patches": 24},
}


@pytest.fixture(autouse=True)
def tiny_images_too(monkeypatch):
    """Many images here are so small that a pipeline with no resize would be left alone, and
    so would its augmentations."""
    monkeypatch.setattr(sources, "TINY", 0)
    monkeypatch.setattr(operations, "repays_a_pass", lambda plan: True)


def floats(library):
    if library is v1:
        return [v1.ToTensor(), v1.Normalize(MEAN, STD)]
    return [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]


def training(library, *between):
    geometry = [library.RandomResizedCrop(224), library.RandomHorizontalFlip()]
    return library.Compose([*geometry, *between, *floats(library)])


libraries = pytest.mark.parametrize("library", [v1, v2], ids=["v1", "v2"])


def counts(few):
    """How many sizes to try: `few`, and hundreds under the soak marker."""
    return pytest.mark.parametrize("count", [few, pytest.param(200, marks=pytest.mark.soak)])


def photo(height, width, seed=0):
    pixels = np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)
    return Image.fromarray(pixels)


def photos(count, seed=0, least=30, most=640):
    sides = random.Random(seed)
    for i in range(count):
        yield photo(sides.randint(least, most), sides.randint(least, most), i)


def tensors(count, **options):
    """Interleaved and planar in turn."""
    for i, image in enumerate(map(pil_to_tensor, photos(count, **options))):
        yield image.contiguous() if i % 2 else image


def odd_images():
    image = photo(45, 70)
    translucent, keyed = image.copy(), image.copy()
    translucent.putalpha(photo(45, 70, seed=1).convert("L"))
    keyed.info["transparency"] = image.getpixel((3, 3))
    converted = [image.convert(mode) for mode in ["L", "P", "1", "CMYK"]]
    return [*converted, translucent, keyed, photo(1, 1), photo(1, 9), photo(9, 1)]


def random_step(library, draw, augments=True):
    def sides():
        return draw.choice([draw.randint(1, 40), (draw.randint(1, 40), draw.randint(1, 40))])

    mode = InterpolationMode(
        draw.choice(["nearest", "nearest-exact", "bilinear", "bicubic", "box"])
    )
    filtered = {"interpolation": mode, "antialias": draw.random() < 0.8}
    padding = draw.choice([3, [1, 4], [0, 2, 5, 0], [-1, 2, 0, 0]])
    filled = {
        "fill": draw.choice([0, 0, 7, (1, 2, 3)]),
        "padding_mode": draw.choice(["constant"] * 5 + ["edge"]),
    }
    steps = [
        lambda: library.Resize(sides(), **filtered),
        lambda: library.Resize(draw.randint(5, 20), max_size=25),
        lambda: library.RandomResizedCrop(sides(), **filtered),
        lambda: library.CenterCrop(sides()),
        lambda: library.RandomCrop(sides(), draw.choice([None, padding]), True, **filled),
        lambda: library.RandomCrop(draw.randint(1, 9), padding, **filled),
        lambda: library.Pad(padding, **filled),
        lambda: library.RandomHorizontalFlip(0.7),
        lambda: library.RandomVerticalFlip(),
        *[lambda: random_augmentation(library, draw)] * 3 * augments,
    ]
    return draw.choice(steps)()


def random_augmentation(library, draw):
    mode = InterpolationMode(draw.choice(["nearest", "bilinear", "bicubic"]))
    warping = {"interpolation": mode, "fill": draw.choice([0, 7, (1, 2, 3)])}
    chooser = draw.choice([library.RandomApply, library.RandomChoice, library.RandomOrder])
    steps = [
        lambda: library.ColorJitter(0.5, 0.5, 0.5, 0.5),
        lambda: library.Grayscale(draw.choice([1, 3])),
        lambda: library.RandAugment(**warping),
        lambda: library.RandomRotation(40, expand=draw.random() < 0.2, **warping),
        lambda: library.RandomErasing(0.8, inplace=draw.random() < 0.5),
        lambda: library.RandomErasing(0.8, value="random"),
        lambda: chooser([random_step(library, draw), random_step(library, draw)]),
    ]
    return draw.choice(steps)()


def damaged_png():
    """It opens, and raises when it is loaded."""
    file = io.BytesIO()
    photo(300, 400).save(file, "PNG")
    file.getbuffer()[1000:1064] = bytes(64)
    return Image.open(file)


def seeded(function, *arguments, seed=0, **options):
    """The result or the error, and the state of every random generator afterwards."""
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)
    try:
        result = function(*arguments, **options)
    except Exception as error:
        result = error
    return result, (torch.get_rng_state(), random.getstate(), np.random.get_state()[1:3])


def stacking(transform):
    """What a fused transform's `batch` stands for."""
    return lambda images: torch.stack([*map(transform, images)])


def error_in_forked_worker(function):
    """It is caught there, since a loader whose worker has raised takes seconds to stop."""
    workers = {"num_workers": 1, "multiprocessing_context": "fork"}
    (error,) = DataLoader([photo(9, 9)], collate_fn=lambda x: seeded(function, x)[0], **workers)
    assert isinstance(error, RuntimeError)
    return str(error)


def assert_same(ours, theirs, device="cpu"):
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, Exception):
        assert str(ours) == str(theirs), (ours, theirs)
    elif isinstance(theirs, torch.Tensor):
        assert (ours.dtype, ours.device.type) == (theirs.dtype, device)
        assert torch.equal(ours.cpu(), theirs)
    elif isinstance(theirs, Image.Image):
        assert (ours.mode, ours.size, ours.tobytes()) == (
            theirs.mode,
            theirs.size,
            theirs.tobytes(),
        )
    elif isinstance(theirs, np.ndarray):
        assert ours.dtype == theirs.dtype and np.array_equal(ours, theirs)
    elif isinstance(theirs, Mapping):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()), device)
    elif isinstance(theirs, (list, tuple)):
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other, device)
    else:
        assert ours == theirs


def compare(fused, original, *arguments, on="cpu", seed=0, may_raise=False, **options):
    """Asserts equal results, warnings and random states. Returns whether our kernels ran."""
    with warnings.catch_warnings(record=True) as their_warnings:
        warnings.simplefilter("always")
        theirs, their_state = seeded(original, *arguments, seed=seed, **options)
    if isinstance(theirs, Exception) and not may_raise:
        raise theirs
    with probe() as ran, warnings.catch_warnings(record=True) as our_warnings:
        warnings.simplefilter("always")
        ours, our_state = seeded(fused, *arguments, seed=seed, **options)
    assert_same(ours, theirs, on)
    assert {str(w.message) for w in our_warnings} == {str(w.message) for w in their_warnings}
    assert torch.equal(our_state[0], their_state[0]) and our_state[1] == their_state[1]
    assert_same(our_state[2], their_state[2])
    return bool(ran)


def reasons(fused):
    """Why steps have run as before, by their names."""
    return dict(fused.calls.passed.keys())


def compare_all(fused, original, count, on="cpu", **options):
    """On `count` RGB photos, which must reach our kernels, and on the odd images."""
    for seed, image in enumerate(photos(count, seed=count)):
        assert compare(fused, original, image, on=on, seed=seed, **options), image.size
    for image in odd_images():
        compare(fused, original, image, on=on, may_raise=True, **options)
