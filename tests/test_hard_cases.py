"""Inputs on which other resizes go wrong. Each stands for a kind of fault."""

import pytest
import reference
import torch
from PIL import Image
from support import DTYPES, FILTERS, MODES, Call, check_gradients, fenced, interleave, noise
from torch._dynamo.testing import CompileCounterWithBackend
from torch.export import Dim

import tvresize_torch as tvr

pytestmark = pytest.mark.every_plan

op = torch.ops.tvresize.resize


def assert_resizes(image, size, mode="bilinear", antialias=True):
    result = tvr.resize(image, size, mode, antialias=antialias)
    assert result.shape == (*image.shape[:-2], *size)
    reference.assert_resized(result, image, mode, antialias)


# ---- Values ----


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


# ---- Sizes ----


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float32], ids=str)
@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((1, 3, 941, 941), (10, 10)),
        ((1, 1, 2000, 1500), (1, 1)),
        ((1, 3, 3, 40_000), (2, 7)),
        ((1, 1, 300_000, 2), (3, 5)),
        ((1, 2, 2, 3), (700, 900)),
        ((1, 3, 1500, 8), (5, 600)),
        ((1, 16, 700, 300), (3, 2)),
    ],
)
def test_extreme_ratios(device, dtype, mode, antialias, shape, size):
    # Noise averages to nothing. A bright, nearly flat image makes rounding errors add up instead.
    top = 1 if dtype.is_floating_point else torch.iinfo(dtype).max
    flat = ((0.97 + 0.001 * noise(shape)) * top).to(dtype).to(device)
    for image in (flat, interleave(noise(shape, dtype, device))):
        reference.assert_resized(op(image, size, mode, antialias), image, mode, antialias)


def test_a_thumbnail_of_a_huge_image(device):
    """The image is a sum of a column and a row, so its resize is the sum of theirs."""
    column, row = (noise(s, torch.uint8) // 2 for s in [(1, 3, 8192, 1), (1, 3, 1, 8192)])
    column, row = column.sort(2)[0], row.sort(3)[0]  # noise would shrink to a flat grey
    exact = reference.resize(column, (64, 1), "bilinear", True)
    exact = exact + reference.resize(row, (1, 64), "bilinear", True)
    result = tvr.resize(column.to(device) + row.to(device), (64, 64))
    reference.assert_within_promise(result, exact, 255)


@pytest.mark.gpu
@pytest.mark.big(14)
@pytest.mark.parametrize("memory_format", [torch.channels_last, torch.contiguous_format], ids=str)
@pytest.mark.parametrize(
    ("shape", "dtype", "mode"),
    [
        ((32, 64, 512, 512), torch.float16, "bilinear"),  # exactly 2^31 values come out
        ((33, 64, 512, 512), torch.float16, "bilinear"),
        ((17, 256, 512, 512), torch.bfloat16, "nearest"),  # more than 2^32
    ],
    ids=str,
)
def test_offsets_beyond_32_bits(memory_format, shape, dtype, mode):
    image = torch.empty(shape, dtype=dtype, device="cuda", memory_format=memory_format).normal_()
    result = tvr.resize(image, (1024, 1024), mode)
    for index in range(len(image)):
        assert torch.equal(result[index], tvr.resize(image[index].clone(), (1024, 1024), mode))
    reference.assert_resized(result[-1, -2:], image[-1, -2:], mode, True)


@pytest.mark.parametrize("shape", [(70_000, 1, 4, 4), (1, 70_000, 4, 4)])
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize("mode", ["nearest", "bicubic"])
def test_more_than_65535_planes(device, shape, arrange, mode):
    image = arrange(noise(shape, device=device))
    reference.assert_resized(op(image, (3, 5), mode), image, mode, True)


@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize(("height", "size"), [(300_000, (299_000, 3)), (70_000, (300_000, 14))])
def test_more_than_65535_rows(device, mode, height, size):
    assert_resizes(noise((1, 1, height, 4), device=device), size, mode)


@pytest.mark.parametrize("leading", [(0, 3), (2, 0, 3), (0,), (2, 0)])
def test_empty_batches(device, leading):
    image = torch.empty(*leading, 8, 8, dtype=torch.uint8, device=device)
    result = tvr.resize(image, (4, 5))
    assert result.shape == (*leading, 4, 5)
    assert (result.dtype, result.device) == (image.dtype, image.device)
    assert tvr.resize(image, (4, 5), out=result) is result


def test_a_side_that_would_vanish(device):
    with pytest.raises(ValueError, match=r"short side .* would be 0"):
        tvr.resize(torch.zeros(1, 1, 1, 2000, device=device), None, max_size=100)


# ---- Memory ----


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
    assert_resizes(image, (6, 20))


# ---- Graphs and gradients ----


def test_one_inductor_graph_trains_on_every_size(device, fresh_compiler):
    def function(image):
        return tvr.interpolate(tvr.resize(image, (4, 5), "bicubic"), image.shape[2:])

    counter = CompileCounterWithBackend("inductor")
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend=counter)
    for shape in [(2, 3, 8, 9), (4, 3, 31, 12), (5, 3, 20, 20), (2, 3, 7, 7), (2, 3, 4, 5)]:
        image, upstream = noise(shape, device=device).requires_grad_(), noise(shape, device=device)
        ours, eager = compiled(image), function(image)
        assert torch.equal(ours, eager)
        assert torch.equal(*(torch.autograd.grad(y, image, upstream)[0] for y in (ours, eager)))
    assert counter.frame_count == 1


def test_the_short_side_may_change_after_an_export(device):
    function = Call(lambda image: tvr.resize(image, 6))
    landscape, portrait = (noise((2, 3, *sides), device=device) for sides in [(10, 15), (24, 12)])
    dynamic = [dict.fromkeys([2, 3], Dim.DYNAMIC)]
    result = torch.export.export(function, (landscape,), dynamic_shapes=dynamic).module()(portrait)
    assert result.shape == (2, 3, 12, 6)
    reference.assert_resized(result, portrait, "bilinear", True)


def test_compiling_changes_no_sample(device, fresh_compiler):
    def function(grid, pixels):
        picked = tvr.interpolate(grid, scale_factor=(1.3, 1.5))
        return picked, tvr.interpolate(pixels, scale_factor=(1.3, 1.5), mode="bilinear")

    grid = torch.arange(12.0, device=device).view(1, 1, 3, 4)
    pixels = noise((1, 3, 23, 34), torch.uint8, device)
    compiled = torch.compile(function, fullgraph=True)(grid, pixels)
    assert all(map(torch.equal, compiled, function(grid, pixels)))
    reference.assert_picked(compiled[0], grid, [0, 1, 2], [0, 0, 1, 2, 2, 3])


@pytest.mark.parametrize(
    "options",
    [{"mode": mode, "antialias": antialias} for mode, antialias in MODES]
    + [{"mode": mode, "antialias": aa, "align_corners": True} for mode, aa in FILTERS[:4]],
    ids=str,
)
def test_gradcheck_with_a_scale_factor(device, options):
    image = noise((1, 3, 2, 4), torch.float64, device).requires_grad_()
    check_gradients(lambda image: tvr.interpolate(image, scale_factor=1.25, **options), image)


@pytest.mark.parametrize(("mode", "antialias"), MODES)
def test_backward_repeats_its_bits(device, deterministic, mode, antialias):
    image = noise((2, 8, 37, 41), device=device).requires_grad_()
    result = tvr.resize(image, (150, 29), mode, antialias=antialias)
    upstream = noise(result.shape, device=device)
    first, *others = (
        torch.autograd.grad(result, image, upstream, retain_graph=True)[0] for _ in range(4)
    )
    assert first.isfinite().all()
    assert all(torch.equal(first, other) for other in others)
