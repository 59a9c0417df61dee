"""Values on which other resizes go wrong."""

import pytest
import torch
from PIL import Image
from support import reference
from support.tensors import DTYPES, FILTERS, noise

import tvresize_torch as tvr

pytestmark = pytest.mark.every_plan

op = torch.ops.tvresize.resize


@pytest.mark.parametrize(
    ("row", "dtype", "mode", "antialias", "expected"),
    [
        ([0, 1, 2, 3], torch.uint8, "bilinear", False, [0, 2]),  # ties go to even
        ([0, 1, 2, 3], torch.uint8, "nearest", False, [0, 2]),
        ([0, 1, 2, 3], torch.uint8, "nearest-exact", False, [1, 3]),
        ([0, 10, 20, 30], torch.float32, "bilinear", True, [50 / 7, 160 / 7]),
        ([0, 0, 0, 0, 0, 1], torch.bool, "bilinear", True, [0, 0, 1]),
    ],
)
def test_known_answers(device, row, dtype, mode, antialias, expected):
    image = torch.tensor([[row]]).to(dtype).to(device)
    across = op(image, (1, len(expected)), mode, antialias)
    down = op(image.mT, (len(expected), 1), mode, antialias)
    for result in (across, down):
        assert result.cpu().double().flatten().tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
@pytest.mark.parametrize("value", [1000, 65535])
def test_a_flat_image_stays_flat(device, mode, antialias, value):
    image = torch.full((1, 1, 37, 53), value, dtype=torch.uint16).to(device)
    assert op(image, (20, 31), mode, antialias).flatten().tolist() == [value] * 620


@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
def test_a_single_pixel_is_repeated_and_gets_the_sum_of_the_gradient(device, mode, antialias):
    pixel = noise((2, 5, 1, 1), device=device).requires_grad_()
    result = op(pixel, (9, 70), mode, antialias)
    assert torch.equal(result, pixel.expand_as(result))
    result.backward(torch.ones_like(result))
    assert (pixel.grad == 9 * 70).all()


@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "lanczos", "box", "hamming"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
@pytest.mark.parametrize("ratios", [(3, 3), (5, 3), (2, 7)], ids=str)
def test_an_odd_whole_ratio_loses_no_tap(device, mode, dtype, ratios):
    image = noise((2, 3, 11 * ratios[0], 40 * ratios[1]), dtype, device)
    reference.assert_resized(op(image, (11, 40), mode, True), image, mode, True)


@pytest.mark.parametrize("dtype", [d for d in DTYPES[:-1] if not d.is_floating_point], ids=str)
def test_overshoot_saturates(device, dtype):
    low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    image = torch.tensor([[[low, low, high, high]]], dtype=dtype, device=device)
    result = op(image, (1, 8), "bicubic", False).flatten().tolist()
    assert (result[:3], result[-3:]) == ([low] * 3, [high] * 3)


@pytest.mark.parametrize("mode", reference.NEAREST)
@pytest.mark.parametrize(
    ("pattern", "dtype"),
    [(16777217, torch.int64), (0x7F812345, torch.float32), (-(2**31), torch.float32)],
    ids=["a label that no float32 holds", "a NaN's payload", "minus zero"],
)
def test_nearest_changes_no_value(device, mode, pattern, dtype):
    integer = torch.int64 if dtype == torch.int64 else torch.int32
    image = torch.full((1, 1, 9, 12), pattern, dtype=integer, device=device).view(dtype)
    assert (reference.bits(op(image, (5, 20), mode)) == pattern).all()


def test_the_columns_picked_do_not_depend_on_the_height(device):
    image = torch.arange(2.0, device=device).repeat(1, 1, 7, 1)
    columns = reference.nearest_indices(2, 55, reference.NEAREST["nearest-exact"]).tolist()
    for height in (1, 200):
        assert op(image, (height, 55), "nearest-exact")[0, 0].tolist() == [columns] * height


def test_positions_do_not_drift_in_a_very_wide_row(device):
    image = noise((1, 1, 1, 2**23 + 1001), device=device)
    result = op(image, (1, 3_000_017), "bilinear", False)
    reference.assert_resized(result, image, "bilinear", False)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "lanczos"])
def test_half_types_and_lanczos_have_antialias_everywhere(device, dtype, mode):
    image = noise((2, 3, 50, 64), dtype, device)
    result = tvr.interpolate(image, (17, 23), mode=mode, antialias=True)
    reference.assert_resized(result, image, mode, True)


def test_a_pil_image_gets_the_installed_pillows_pass_order():
    image = Image.fromarray(noise((400, 300, 3), torch.uint8).numpy())
    assert tvr.resize(image, (224, 224)).tobytes() == image.resize((224, 224), 2).tobytes()
