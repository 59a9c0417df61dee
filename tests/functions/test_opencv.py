"""`match="opencv"` beside the real cv2. test_same_bytes.py adds random calls, and
tests/cuda/test_two_taps_kernel.py the forms of the GPU's kernel."""

import random

import cv2
import numpy as np
import pytest
import torch
from support import libraries, reference, steps
from support.graphs import Call, check_gradients
from support.tensors import DTYPES, interleave, noise
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr

pytestmark = libraries.needs_opencvs_bytes
OPENCV = {"antialias": False, "match": "opencv"}


def side_before_and_after(draw, longest):
    side, other = draw.randint(1, longest), draw.randint(1, longest)
    times = draw.choice([2, 3, 4, 7])
    pairs = [(side, side), (1, side), (side, 1), (side * times, side), (side, side * times)]
    return draw.choice([*pairs, *[(side, other)] * 10])


def seeded_case(seed):
    """An [H, W, C] array and a size."""
    draw = random.Random(seed)
    longest = draw.choice([(120, 120)] * 7 + [(8, 8), (6, 3000), (3000, 6)])
    old, new = zip(*(side_before_and_after(draw, most) for most in longest), strict=True)
    if seed % 10 == 0:
        old = (2 * new[0], 2 * new[1])
    image = np.random.default_rng(seed).integers(256, size=(*old, (1, 3, 4)[seed % 3]), dtype="u1")
    return image // 128 * 255 if seed % 4 == 0 else image, new


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize("block", range(8))
def test_2000_shapes(device, mode, block):
    for seed in range(250 * block, 250 * (block + 1)):
        image, size = seeded_case(seed)
        expected = cv2.resize(image, size[::-1], interpolation=libraries.OPENCVS_FLAGS[mode])
        result = tvr.resize(torch.from_numpy(image).to(device), size, mode, layout="HWC", **OPENCV)
        assert np.array_equal(result.cpu(), expected.reshape(*size, -1)), f"seed {seed}"


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 17])
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
def test_the_channel_count_settles_the_ties_of_a_halving(device, channels, arrange):
    image = noise((2, channels, 26, 74), torch.uint8)
    result = tvr.resize(arrange(image.to(device)), (13, 37), **OPENCV).cpu()
    assert torch.equal(result, libraries.opencv(image, (13, 37), "bilinear"))
    means = torch.nn.functional.avg_pool2d(image.double(), 2)
    assert torch.equal(result, (means + 0.5 if channels in (1, 3, 4) else means.round()).byte())


@pytest.mark.parametrize(
    ("old", "new"), [((2, 5_000_000), (3, 6_000_001)), ((17_000_003, 1), (999_983, 2))], ids=str
)
def test_axes_on_which_float32_positions_are_coarse(device, old, new):
    image = noise((1, *old), torch.uint8)
    result = tvr.resize(image.to(device), new, **OPENCV)
    assert torch.equal(result.cpu(), libraries.opencv(image, new, "bilinear"))


@pytest.mark.parametrize("shape", [(40, 50), (40, 50, 1), (40, 50, 3)], ids=str)
def test_arrays(shape):
    array = noise(shape, torch.uint8).numpy()
    for view in (array, array[::-1, ::2], array[..., ::-1]):
        result = tvr.resize(view, (31, 67), **OPENCV)
        assert np.array_equal(result.squeeze(), cv2.resize(view, (67, 31)))


def test_pil_images_do_not_antialias():
    pixels = noise((3, 40, 50), torch.uint8)
    image, expected = F.to_pil_image(pixels), libraries.opencv(pixels, (17, 23), "bilinear")
    assert torch.equal(F.pil_to_tensor(tvr.resize(image, (17, 23), **OPENCV)), expected)
    assert torch.equal(tvr.preprocess([image], (17, 23), dtype=torch.uint8, **OPENCV)[0], expected)
    for resize in (tvr.resize, lambda x, *a, **k: tvr.preprocess([x], *a, **k)):
        with pytest.raises(ValueError, match="pass antialias=False"):
            resize(image, (17, 23), match="opencv")


CALLS = {
    "resize": lambda x, **options: tvr.resize(x, (4, 4), **options),
    "resized_crop": lambda x, **options: tvr.resized_crop(x, -1, 0, 5, 5, (4, 4), **options),
    "resize_batch": lambda x, **options: tvr.resize_batch([x], (4, 4), **options),
    "preprocess": lambda x, **options: tvr.preprocess([x], (4, 4), **options),
    "PIL": lambda x, **options: tvr.resize(F.to_pil_image(x), (4, 4), **options),
    "Resize": lambda x, **options: tvr.Resize(4, **options)(x),
    "fused": lambda x, **options: tvr.fuse(tvr.Resize(4, **options))(x),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("interpolation", "message"),
    [
        (cv2.INTER_CUBIC, "interpolation 2 is ambiguous with match='opencv'"),  # Pillow's bilinear
        (cv2.INTER_LINEAR, "interpolation 1 is ambiguous with match='opencv'"),
        ("lanczos", "takes 'bilinear' or 'nearest', not 'lanczos'"),
    ],
)
def test_other_filters_of_opencv_are_refused_as_such(name, interpolation, message):
    with pytest.raises(ValueError, match=message):
        CALLS[name](noise((3, 90, 90), torch.uint8), interpolation=interpolation, **OPENCV)


def opencvs_picks(old, new):
    indices = np.arange(old, dtype=np.int32)[None]
    return torch.from_numpy(
        cv2.resize(indices, (new, 1), interpolation=cv2.INTER_NEAREST)[0]
    ).long()


# At these sizes OpenCV's picks are not those of a resize without a match.
OLD, NEW = (26, 14), (20, 36)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_nearest_in_any_dtype(device, dtype):
    image = noise((2, *OLD), dtype, device)
    result = tvr.resize(image, NEW, "nearest", match="opencv")
    reference.assert_picked(result, image, *map(opencvs_picks, OLD, NEW))


def test_a_mask_follows_its_image(device):
    image, mask = noise((3, *OLD), torch.uint8, device), noise(OLD, torch.int64, device)
    _, result = tvr.Resize(NEW, **OPENCV)(tv_tensors.Image(image), tv_tensors.Mask(mask))
    reference.assert_picked(result, mask, *map(opencvs_picks, OLD, NEW))
    assert not torch.equal(result, tvr.resize(tv_tensors.Mask(mask), NEW))


@pytest.mark.every_plan
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(("old", "new"), [(OLD, NEW), ((2, 8), (700, 7)), ((3, 49), (3, 4900))])
def test_a_gradient_goes_to_the_pixels_that_were_picked(device, dtype, old, new):
    upstream = noise((3, *new), torch.int8).to(dtype)  # whole numbers add up exactly
    rows, columns = (
        torch.eye(s, dtype=dtype)[opencvs_picks(s, d)] for s, d in zip(old, new, strict=True)
    )
    image = noise((3, *old), dtype, device).requires_grad_()
    result = tvr.resize(image, new, "nearest", match="opencv")
    (gradient,) = torch.autograd.grad(result, image, upstream.to(device))
    assert torch.equal(gradient.cpu(), rows.T @ upstream @ columns)


def test_gradients_of_any_order(device):
    image = noise((1, 2, 8), torch.float64, device).requires_grad_()
    check_gradients(lambda x: tvr.resize(x, (7, 7), "nearest", match="opencv"), image)


@pytest.mark.parametrize("order", ["CHW", "HWC"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16], ids=str)
def test_patches(device, order, dtype):
    images = [interleave(noise((3, *sides), torch.uint8, device)) for sides in [(70, 45), (9, 300)]]
    sizes = [(24, 36), (12, 168)]
    options = {"merge": 2, "frames": 2, "order": order, "flip": [True, False], "dtype": dtype}
    patches, _ = tvr.patchify(images, sizes, 6, **options, **OPENCV)
    assert torch.equal(patches.cpu(), steps.in_patches(images, sizes, 6, **options, **OPENCV)[0])


def yolos_letterbox(frame, side, enlarge=True, multiple=None):
    """What Ultralytics' LetterBox gives. `multiple` is its stride, under auto=True."""
    ratio = min(side / max(frame.shape[:2]), float("inf") if enlarge else 1)
    sides = [max(round(old * ratio), 1) for old in frame.shape[:2]]
    spare = [(side - new) % multiple if multiple else side - new for new in sides]
    borders = [part for total in spare for part in (total // 2, total - total // 2)]
    resized = cv2.resize(frame, sides[::-1])
    return cv2.copyMakeBorder(resized, *borders, cv2.BORDER_CONSTANT, value=(114, 114, 114))


@pytest.mark.parametrize("options", [{}, {"enlarge": False}, {"multiple": 32}], ids=str)
def test_the_yolo_recipe(device, options):
    draw = random.Random(0)
    shapes = [(1080, 1920), (1280, 720), (480, 640), (427, 640), (1, 2000), (1280, 3), (5, 256)]
    shapes += [(draw.randint(1, 900), draw.randint(1, 900)) for _ in range(12)]
    recipe = {"fill": 114, "channels": (2, 1, 0), "device": device, **OPENCV, **options}
    for shape in shapes:
        frame = noise((*shape, 3), torch.uint8).numpy()
        expected = torch.from_numpy(yolos_letterbox(frame, 640, **options)).permute(2, 0, 1).flip(0)
        as_bytes, _ = tvr.letterbox([frame], 640, dtype=torch.uint8, **recipe)
        assert torch.equal(as_bytes[0].cpu(), expected), shape
        halves, _ = tvr.letterbox([frame], 640, dtype=torch.float16, **recipe)
        assert torch.equal(halves[0].cpu(), expected.half() / 255), shape
        floats, _ = tvr.letterbox([frame], 640, lookup=torch.arange(256) / 255, **recipe)
        assert torch.equal(floats[0].cpu(), expected / 255), shape


@pytest.mark.slow
@pytest.mark.parametrize(
    "record",
    [
        pytest.param(
            lambda f, x: torch.compile(f, backend="aot_eager", fullgraph=True), id="compile"
        ),
        pytest.param(lambda f, x: torch.export.export(Call(f), (x,)).module(), id="export"),
    ],
)
def test_graphs(device, record, fresh_compiler):
    def function(image):
        boxed, _ = tvr.letterbox([image], 23, dtype=torch.uint8, **OPENCV)
        return tvr.resize(image, (23, 23), **OPENCV), boxed[0]

    image = noise((3, 40, 40), torch.uint8, device)
    for result in record(function, image)(image):
        assert torch.equal(result.cpu(), libraries.opencv(image.cpu(), (23, 23), "bilinear"))
