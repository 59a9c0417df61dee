"""A flat region of a whole number up to 255 stays that number, in `area` and the linear modes."""

import pytest
import torch
from routes import ROUTES, each
from support import reference
from support.tensors import DTYPES, describe, noise

import tvresize_torch as tvr
from tvresize_torch import capi

# (interpolation, antialias, align_corners, transpose)
KINDS = [("area", False, False, False)] * 2
KINDS += [("bilinear", False, corners, False) for corners in (False, True)]


def levels(sides, dtype=torch.float32, device="cpu", step=1):
    """A plane for each whole number."""
    numbers = torch.arange(255, -1, -step).to(device, dtype)
    return numbers.view(1, -1, *[1] * len(sides)).expand(1, -1, *sides).contiguous()


@each(ROUTES)
def test_on_every_route(route):
    def check_case(case):
        """Each plane is flat but for its last value."""
        numbers = noise(case.shape[:2], torch.uint8, seed=sum(case.shape)).to(case.dtype)
        numbers = numbers.view(*numbers.shape, *[1] * len(case.size))
        odd = torch.zeros(case.shape)
        odd.flatten(2)[..., -1] = torch.nan if min(case.size) > 1 else 0
        result, ran = route.run(case, torch.where(odd.isnan(), 0.3, numbers))
        flat = reference.non_finite(odd, case.size, *case.sampling) == 0
        assert (result == numbers)[flat].all(), case
        return ran

    route.check(KINDS, check_case, count=60)


@pytest.mark.every_plan
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(
    ("mode", "sides", "size"),
    [
        ("linear", (7,), (31,)),
        ("bilinear", (5, 13), (9, 7)),
        ("trilinear", (3, 5, 4), (7, 3, 5)),
        ("area", (47,), (3,)),
        ("area", (23, 31), (2, 3)),
        ("area", (7, 11, 13), (2, 3, 2)),
    ],
    ids=str,
)
def test_every_number(device, dtype, mode, sides, size):
    result = tvr.interpolate(levels(sides, dtype, device), size, mode=mode)
    assert torch.equal(result, levels(size, dtype, device))


@pytest.mark.every_plan
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(
    ("sides", "size"),
    [
        pytest.param((766, 766), (3, 3), id="the most parts that float32 holds"),
        pytest.param((770, 1001), (3, 3), id="more"),
        pytest.param((1999, 1501), (1, 1), id="one window"),
        pytest.param((200_003,), (3,), id="too long for a table"),
        pytest.param((50, 53, 7), (3, 3, 2), id="too many parts in the rows and planes together"),
        pytest.param((4001, 2, 3), (3, 1, 2), id="many planes"),
    ],
)
def test_large_areas(device, dtype, sides, size):
    result = tvr.interpolate(levels(sides, dtype, device, 126), size, mode="area")
    assert torch.equal(result, levels(size, dtype, device, 126))


@pytest.mark.every_plan
@pytest.mark.parametrize("dtype", [d for d in DTYPES if d not in (torch.bool, torch.int8)], ids=str)
def test_every_dtype_and_a_scale_factor(device, dtype):
    image = levels((19, 23), dtype, device, 17)
    for mode, factor in [("area", 0.3), ("bilinear", 0.7), ("bilinear", 1.37)]:
        result = tvr.interpolate(image, scale_factor=factor, mode=mode)
        assert torch.equal(result.cpu(), levels(result.shape[2:], dtype, step=17))


@pytest.mark.every_plan
def test_batches_crops_and_conversions(device):
    sides = [(9, 14), (30, 61), (63, 33), (90, 170)]
    images = [levels(each, device=device, step=63)[0] for each in sides]
    sampling = {"interpolation": "bilinear", "antialias": False}
    expected = levels((21, 33), device=device, step=63).expand(4, -1, -1, -1)
    assert torch.equal(torch.stack(tvr.resize_batch(images, (21, 33), **sampling)), expected)
    steps = {"boxes": [(1, 2, 7, 11)] * 2 + [(3, 1, 59, 31)] * 2, "center_crop": (21, 33)}
    result = tvr.preprocess(images, (23, 37), **steps, mean=0.0, std=2.0, **sampling)
    assert torch.equal(result, expected / 2)


@pytest.mark.every_plan
def test_a_batch_of_areas_through_the_c_api(device):
    heights, widths = [9, 30, 63, 333], [14, 61, 33, 470]
    images = [
        levels(sides, device=device, step=63)[0] for sides in zip(heights, widths, strict=True)
    ]
    expected = levels((21, 33), device=device, step=63).expand(4, -1, -1, -1)
    results, resizer = torch.empty(expected.shape, device=device), capi.Resizer()
    sampling = (capi.Interpolation.AREA, False)
    needs = resizer.resize_batch_workspace(heights, widths, [21] * 4, [33] * 4, 5, *sampling)
    memory = torch.empty(needs.size, dtype=torch.uint8, device=device)
    tensors = ([describe(image) for image in each] for each in (images, results))
    resizer.resize_batch(
        *tensors, *sampling, workspace=capi.Workspace(memory.data_ptr(), needs.size)
    )
    assert torch.equal(results, expected)


@pytest.mark.every_plan
def test_a_pooled_mask_still_equals_one(device):
    mask = torch.ones(1, 1, 768, 768, device=device)
    assert (tvr.interpolate(mask, (64, 64), mode="area") == 1).all()


@pytest.mark.every_plan
@pytest.mark.parametrize("antialias", [False, True])
def test_enlarged_white_still_truncates_to_255(device, antialias):
    white = torch.full((1, 1, 37, 37), 255.0, device=device)
    result = tvr.interpolate(white, (518, 518), mode="bilinear", antialias=antialias)
    assert (result.byte() == 255).all()
