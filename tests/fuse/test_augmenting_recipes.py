"""Whole recipes that augment, and the ways in which an augmentation runs as before."""

import pickle

import numpy as np
import pytest
import torch
from fusing import (
    MEAN,
    STD,
    assert_same,
    compare,
    floats,
    libraries,
    odd_images,
    photo,
    photos,
    reasons,
    seeded,
    stacking,
    tensors,
    tiny_images_too,  # noqa: F401
)
from PIL import Image, ImageOps
from timm.data import auto_augment, create_transform, random_erasing
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

import tvresize_torch as tvr
from tvresize_torch._fuse import check
from tvresize_torch._fuse.augmenting.sketch import NEEDS_PIXELS
from tvresize_torch._fuse.calls import CUSTOMISED, DIFFERS, NO_FASTER, UNKNOWN

BILINEAR = InterpolationMode.BILINEAR


def training(library, side, *between, last=()):
    geometry = [library.RandomResizedCrop(side), library.RandomHorizontalFlip()]
    return library.Compose([*geometry, *between, *floats(library), *last])


def trivial(library, side):
    step = library.TrivialAugmentWide(interpolation=BILINEAR)
    return training(library, side, step, last=[library.RandomErasing(0.3)])


def simclr(library, side):
    jitter = library.RandomApply([library.ColorJitter(0.8, 0.8, 0.8, 0.2)], p=0.8)
    blur = library.RandomApply([library.GaussianBlur(side // 20 * 2 + 1)])
    return training(library, side, jitter, library.RandomGrayscale(0.2), blur)


def timms(side, **options):
    return create_transform(side, is_training=True, **options)


RECIPES = {
    "timm's default": timms,
    "timm's RandAugment": lambda side: timms(
        side, auto_augment="rand-m9-mstd0.5-inc1", re_prob=0.25, re_mode="pixel", re_count=2
    ),
    "timm's AutoAugment": lambda side: timms(side, auto_augment="originalr", vflip=0.5),
}
for _library, _name in ((v1, "v1"), (v2, "v2")):
    RECIPES |= {
        f"TrivialAugmentWide, {_name}": lambda side, lib=_library: trivial(lib, side),
        f"AutoAugment, {_name}": lambda side, lib=_library: training(lib, side, lib.AutoAugment()),
        f"RandAugment, {_name}": lambda side, lib=_library: training(lib, side, lib.RandAugment(3)),
        f"SimCLR, {_name}": lambda side, lib=_library: simclr(lib, side),
    }


@pytest.mark.parametrize(
    "count, side", [(60, 40), pytest.param(1000, 224, marks=pytest.mark.soak)], ids=["few", "many"]
)
@pytest.mark.parametrize("name", RECIPES)
def test_recipes(name, count, side, device):
    original = RECIPES[name](side)
    fused, images = tvr.fuse(original, device), list(photos(count, most=3 * side))
    for seed, image in enumerate(images):
        assert compare(fused, original, image, on=device, seed=seed)
    for first in range(0, count, 100):
        some = images[first : first + 100]
        compare(fused.batch, stacking(original), some, on=device)
    # After a blur or a flip, the library may be as fast at what is left.
    passed = {key for key in fused.calls.passed if key[1] != NO_FASTER}
    assert passed == ({("GaussianBlur", UNKNOWN)} if "SimCLR" in name else set())


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_on_odd_images(name):
    original = RECIPES[name](24)
    fused = tvr.fuse(pickle.loads(pickle.dumps(original)))
    for seed, image in enumerate(odd_images() * 3):
        compare(fused, original, image, seed=seed, may_raise=True)


@libraries
def test_a_transform_counts_once(library):
    steps = [library.ColorJitter(0.4, 0.4, 0.4), library.RandAugment(4), library.RandomInvert(0)]
    fused = tvr.fuse(library.Compose([*steps, library.PILToTensor(), library.RandomErasing(1)]))
    fused(photo(40, 50))
    names = "ColorJitter", "RandAugment", "RandomInvert", "PILToTensor", "RandomErasing"
    assert fused.calls.taken == dict.fromkeys(names, 1) and not fused.calls.passed


@libraries
def test_choosers_run_any_steps(library):
    seen = []
    own = library.Lambda(lambda image: seen.append(type(image)) or ImageOps.mirror(image))
    steps = [
        library.RandomRotation(30, BILINEAR),
        own,
        library.Resize((20, 30)),
        library.RandomSolarize(99),
    ]
    choices = [library.RandomChoice(steps, [1, 2, 3, 4]), library.RandomOrder(steps)]
    modules = torch.nn.ModuleList([library.RandomEqualize(), library.CenterCrop(17)])
    original = library.Compose([*choices, library.RandomApply(modules), *floats(library)])
    fused = tvr.fuse(original)
    for seed, image in enumerate(photos(40, most=60)):
        compare(fused, original, image, seed=seed)
    assert set(seen) == {Image.Image} and fused.calls.taken["RandomRotation"] > 40


@libraries
def test_a_pil_result_has_the_librarys_info(library):
    jitters = [
        library.ColorJitter(**{name: 0.3})
        for name in ("brightness", "contrast", "saturation", "hue")
    ]
    steps = [*jitters, library.Grayscale(1), library.Grayscale(3), library.RandomRotation(9)]
    steps += [
        library.RandomAdjustSharpness(2, 1),
        library.RandomEqualize(1),
        library.RandomInvert(1),
    ]
    for info in ({"dpi": (9, 9)}, {"transparency": (1, 200, 3)}):
        image = photo(30, 40)
        image.info.update(info)
        for step in steps:
            for first in (library.Resize(20), library.Pad(2)):
                original = library.Compose([first, step])
                ours, theirs = seeded(tvr.fuse(original), image)[0], seeded(original, image)[0]
                assert_same(ours, theirs)
                assert ours.info == theirs.info and ours.info is not image.info


def erasers():
    ways = [{}, {"value": "random"}, {"value": (1, 2, 3)}, {"value": 7, "inplace": True}]
    ways += [{"scale": (0.99, 1), "ratio": (9, 10)}, {"scale": (0, 0.001)}]  # no box; empty ones
    yield from (library.RandomErasing(0.8, **way) for library in (v1, v2) for way in ways)
    for mode in ("const", "rand", "pixel"):
        yield random_erasing.RandomErasing(0.8, mode=mode, max_count=4, device="cpu")


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32, torch.float64])
def test_erasing(dtype, device):
    for eraser in erasers():
        if dtype == torch.uint8 and getattr(eraser, "mode", "const") != "const":
            continue  # timm cannot draw such noise
        first = [v2.Resize((19, 23)), v2.ToImage(), v2.ToDtype(dtype, scale=True)]
        pure = [] if isinstance(eraser, v2.Transform) else [v2.ToPureTensor()]
        original = v2.Compose([*first, *pure, eraser, eraser])
        fused, images = tvr.fuse(original, device), list(photos(12, most=50))
        for seed, image in enumerate(images):
            compare(fused, original, image, on=device, seed=seed)
        compare(fused.batch, stacking(original), images, on=device)
        assert fused.calls.taken["RandomErasing"] > 0
        assert not fused.calls.passed


@libraries
def test_erasing_in_place_reaches_the_callers_tensor(library):
    original = library.Compose([library.CenterCrop(300), library.RandomErasing(1, inplace=True)])
    ours, theirs = (torch.ones(3, 320, 320, dtype=torch.uint8) for _ in "ab")
    fused = tvr.fuse(original)
    assert_same(seeded(fused, ours)[0], seeded(original, theirs)[0])
    assert torch.equal(ours, theirs) and not ours.all()
    assert reasons(fused)["RandomErasing"] == "it writes into its input"


@pytest.mark.parametrize(
    "eraser",
    [v1.RandomErasing(1, inplace=True), random_erasing.RandomErasing(1, device="cpu")],
    ids=str,
)
def test_erasing_in_place_does_not_reach_an_earlier_result(eraser):
    original = v2.Compose([eraser, v2.Resize(20), v2.ToDtype(torch.float32)])
    ours, theirs = (torch.ones(3, 64, 64, dtype=torch.uint8) for _ in "ab")
    assert_same(
        seeded(tvr.fuse(original).batch, [ours] * 2)[0], seeded(stacking(original), [theirs] * 2)[0]
    )


def test_a_call_counts_once_as_passed_on():
    fused = tvr.fuse(v1.Compose([v1.Resize(30), v1.RandAugment(30, fill=256)]))
    seeded(fused, photo(50, 60))
    assert fused.calls.taken["RandAugment"] == 1
    assert fused.calls.passed["RandAugment", "the fill is not a byte for each channel"] == 1


def test_what_pillow_does_as_fast_is_left_to_it(monkeypatch):
    monkeypatch.undo()
    original = v1.Compose([v1.RandomRotation(20), v1.RandomSolarize(99, 1), *floats(v1)])
    fused = tvr.fuse(original)
    assert compare(fused, original, photo(90, 90))
    assert reasons(fused) == {"RandomRotation": NO_FASTER, "RandomSolarize": NO_FASTER}


def test_a_helper_of_the_programs_gets_a_real_image(monkeypatch):
    kinds, fused = [], tvr.fuse(v1.Compose([v1.Resize(30), v1.TrivialAugmentWide()]))
    monkeypatch.setattr(
        v1.autoaugment, "_apply_op", lambda image, *_, **__: kinds.append(type(image))
    )
    fused(photo(50, 60))
    assert kinds == [Image.Image] and reasons(fused) == {"TrivialAugmentWide": CUSTOMISED}


def test_steps_after_an_augmentation(device):
    """Those that do not fit start another pass."""
    early = [
        v2.RandomCrop(30, 3, fill=9),
        v2.RandomRotation(30, BILINEAR),
        v2.Pad(2),
        v2.RandomInvert(),
    ]
    late = [
        v2.RandomErasing(),
        v2.RandomHorizontalFlip(),
        v2.RandomErasing(),
        v2.Normalize(MEAN, STD),
    ]
    middle = [v2.RandomResizedCrop(20), v2.RandomEqualize(), v2.CenterCrop(16), *floats(v2)]
    original = v2.Compose([*early, *middle, *late])
    fused = tvr.fuse(original, device)
    for seed, image in enumerate(photos(30, most=60)):
        compare(fused, original, image, on=device, seed=seed)


def test_zeros_after_a_conversion_share_a_batch_with_augmented_images(device):
    whole = v1.Compose([v1.Resize((20, 20)), v1.RandomInvert(1), *floats(v1)])
    padded = v1.Compose([v1.Resize((16, 16)), *floats(v1), v1.Pad(2)])
    original = v1.RandomChoice([padded, whole])
    fused, images = tvr.fuse(original, device), list(photos(12, most=60))
    for seed in range(4):
        compare(fused.batch, stacking(original), images, on=device, seed=seed)


def own_op():
    op = auto_augment.AugmentOp("Invert", 1)
    op.aug_fn = lambda image, **_: image if type(image) is Image.Image else None
    return op


@pytest.mark.parametrize(
    "step, reason",
    [
        (v1.RandomRotation((20, 40), expand=True), "it changes the image's size"),
        (v2.RandomRotation(30, fill=300), "the fill is not a byte for each channel"),
        (v2.RandomRotation(30, fill={Image.Image: 9}), "its fill depends on the PIL image's type"),
        (v1.RandomAffine(9, scale=(1e-4, 1e-4)), "it may reach 32767 pixels from the corner"),
        (v1.RandomAdjustSharpness(1e40, 1), "its factor is not a plain number, or is huge"),
        (auto_augment.AugmentOp("GaussianBlur", 1), NEEDS_PIXELS),
        (own_op(), CUSTOMISED),
    ],
    ids=lambda value: value if type(value) is str else "",
)
def test_an_option_that_we_lack_runs_as_it_is(step, reason):
    original = v1.Compose(
        [v1.Resize(30), v1.ColorJitter(0.3), step, v1.RandomInvert(1), *floats(v1)]
    )
    fused = tvr.fuse(original)
    compare(fused, original, photo(50, 60))
    assert fused.calls.passed == {(type(step).__name__, reason): 1}
    assert fused.calls.taken["ColorJitter"] == fused.calls.taken["RandomInvert"] == 1


@pytest.mark.parametrize(
    "step",
    [
        v1.RandomRotation(30, InterpolationMode.LANCZOS),
        v2.RandomAffine(30, fill=(1, 2)),
        v1.RandomPosterize(9, p=1),
        v2.Grayscale(2),
        v1.RandomErasing(1),
        v2.Compose([v2.ToImage(), v2.RandomErasing(1, value=(1, 2))]),
    ],
    ids=lambda step: type(step).__name__,
)
def test_errors_are_the_librarys(step):
    original = v1.Compose([v1.Resize(30), step])
    assert isinstance(seeded(original, photo(50, 60))[0], Exception)
    compare(tvr.fuse(original), original, photo(50, 60), may_raise=True)


def test_tensors_are_augmented_by_the_library():
    original = v2.Compose([v2.Resize(30), v2.ColorJitter(0.3), *floats(v2)])
    fused = tvr.fuse(original)
    compare(fused, original, next(tensors(1)))
    assert reasons(fused)["ColorJitter"] == "it is fused on PIL images only"


def test_a_pillow_that_fuses_its_multiply_adds_does_its_own_blending(monkeypatch):
    def blend(base, image, factor):
        """As in the aarch64 wheels: the product is not rounded."""
        start, end = np.array(base, np.float64), np.array(image, np.float64)
        levels = (start + float(np.float32(factor)) * (end - start)).astype(np.float32)
        blended = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
        blended.info = base.info.copy()
        return blended

    monkeypatch.setattr(Image, "blend", blend)
    monkeypatch.setattr(check, "_verdicts", {})
    steps = [
        v1.ColorJitter(contrast=0.5),
        v2.ColorJitter(saturation=0.5),
        v1.RandomAdjustSharpness(2, 1),
    ]
    for step in steps:
        original = v1.Compose([v1.Resize(30), step, v1.RandomEqualize(1)])
        fused = tvr.fuse(original)
        compare(fused, original, photo(50, 60))
        assert fused.calls.passed == {(type(step).__name__, DIFFERS): 1}
