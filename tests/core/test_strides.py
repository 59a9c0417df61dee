"""Views of every kind as input, and the memory format of the result."""

import pytest
import torch
from support import reference
from support.tensors import MODES, fenced, interleave, noise

import tvresize_torch as tvr

pytestmark = pytest.mark.every_plan

op = torch.ops.tvresize.resize


def test_a_decoded_image_stays_interleaved(device):
    image = noise((8, 8, 3), device=device).permute(2, 0, 1)
    assert tvr.resize(image, (5, 6)).stride() == (1, 18, 3)
    assert tvr.interpolate(image[None], (5, 6), mode="bilinear").stride()[1:] == (1, 18, 3)


@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16], ids=str)
def test_a_crop_that_ends_where_its_allocation_does(device, mode, antialias, arrange, dtype):
    """An overrun hits an unreadable page on the CPU. On the GPU, `make memcheck` sees it."""
    whole = arrange(noise((1, 3, 67, 211), dtype, device))
    crop = (fenced(whole, at_end=True) if device == "cpu" else whole)[..., 2:, 1:]
    for size in [(9, 20), (40, 131), (65, 210), (100, 300)]:
        reference.assert_resized(op(crop, size, mode, antialias), crop, mode, antialias)


VIEWS = {
    "three leading": lambda x: x,
    "one image": lambda x: x[1, 2, 0],
    "leading sliced": lambda x: x[:, 1:, ::2],
    "leading permuted": lambda x: x.permute(2, 0, 1, 3, 4, 5),
    "channels outermost": lambda x: x.transpose(0, 3),
    "batch expanded": lambda x: x[:1].expand(4, -1, -1, -1, -1, -1),
    "channels expanded": lambda x: x[..., :1, :, :].expand_as(x),
    "columns expanded": lambda x: x[..., :1].expand_as(x),
    "transposed": lambda x: x.mT,
    "stepped": lambda x: x[..., 1::2, ::3],
    "overlapping windows": lambda x: x[0, 0, 0].unfold(1, 5, 2),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
def test_any_leading_dimensions_and_strides(device, view, arrange, dtype):
    image = VIEWS[view](arrange(noise((2, 3, 4, 3, 13, 17), dtype, device)))
    result = tvr.resize(image, (6, 20))
    assert result.shape == (*image.shape[:-2], 6, 20)
    reference.assert_resized(result, image, "bilinear", True)


RESIZES = {
    "resize": lambda x: tvr.resize(x, (5, 5)),
    "resize, CHW": lambda x: tvr.resize(x, (5, 5), layout="CHW"),
    "resized_crop": lambda x: tvr.resized_crop(x, 0, 0, 1, 1, (5, 5)),
    "resize_nearest": lambda x: tvr.resize_nearest(x, (5, 5)),
    "interpolate": lambda x: tvr.interpolate(x, 5, mode="bilinear"),
    "resize_batch": lambda x: tvr.resize_batch(x, (5, 5))[0],
}


@pytest.mark.parametrize("resize", RESIZES.values(), ids=RESIZES)
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("gradient", [False, True])
def test_a_single_pixel_gets_torchs_memory_format(device, resize, memory_format, gradient):
    pooled = torch.empty(2, 8, 1, 1, device=device, memory_format=memory_format).zero_()
    expected = torch.nn.functional.interpolate(pooled, 5).stride()[1:]
    assert resize(pooled.requires_grad_(gradient)).stride()[-3:] == expected


def test_a_single_pixel_stays_dense_in_its_layout(device):
    pixel = noise((2, 8, 1, 1), device=device).permute(0, 2, 3, 1)
    assert tvr.resize(pixel, (5, 5), layout="NHWC").is_contiguous()
    assert tvr.resize_nearest(pixel, (5, 5), layout="NHWC").is_contiguous()
    assert tvr.resize_batch(pixel, (5, 5), layout="HWC")[0].is_contiguous()


@pytest.mark.parametrize(
    "function",
    [
        *RESIZES.values(),
        lambda x: tvr.resize(x, (5, 5), out=torch.empty(2, 3, 5, 5, device=x.device)),
        lambda x: tvr.preprocess(x, (5, 5)),
        lambda x: tvr.preprocess(list(x), (5, 5)),
        lambda x: tvr.correlate(x, x[0, 0, :2]),
    ],
)
def test_a_negated_view_as_input(device, function):
    image = torch.view_as_complex(noise((2, 3, 7, 8, 2), device=device)).conj().imag
    assert torch.equal(function(image), function(image.resolve_neg()))
