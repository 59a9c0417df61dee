"""torch.compile and torch.export. Compiling is slow, so each graph holds many calls."""

import io

import pytest
import torch
from support import reference
from support.graphs import Call
from support.tensors import MODES, interleave, noise
from torch._dynamo.testing import CompileCounterWithBackend
from torch.autograd import forward_ad
from torch.export import Dim

import tvresize_torch as tvr

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("fresh_compiler")]

ops = torch.ops.tvresize
TRANSFORM = tvr.Resize((6, 5))


# Every function that has a gradient, on [N, 3, H, W].
DIFFERENTIABLE = [
    lambda image: ops.resize(image, (9, 4)),
    lambda image: tvr.resize(image, (4, 5), "bicubic"),
    lambda image: tvr.resize(image.movedim(1, -1).contiguous(), (12, 3), "lanczos", layout="NHWC"),
    lambda image: TRANSFORM(image),
    lambda image: tvr.resized_crop(image, 1, 2, 4, 3, (7, 7)),
    lambda image: tvr.resize_nearest(image, (5, 11), coordinates="half_pixel", rounding="ceil"),
    lambda image: tvr.interpolate(image, scale_factor=(1.3, 1.5)),
    lambda image: tvr.interpolate(image, 7, mode="bilinear", align_corners=True),
    lambda image: tvr.resize_batch([image[0], image[1, :, 1:]], [(3, 4), (8, 2)])[1],
]


def everything(image):
    images = [image[0], image[1, :, 1:]]
    steps = {"boxes": [(0, 1, 5, 4), (-1, 0, 6, 6)], "flip": [True, False], "center_crop": 4}
    return [
        *[function(image) for function in DIFFERENTIABLE],
        *tvr.resize_batch(images, (5, 6), antialias=False),
        tvr.resize(image, 4, max_size=5),
        tvr.resize(image, (3, 4), out=image.new_empty(image.shape[0], 3, 3, 4)),
        tvr.interpolate(image, scale_factor=1.7, mode="bilinear"),
        tvr.preprocess(images, 5, mean=[0.5, 0.4, 0.3], std=0.2, dtype=torch.float16, **steps),
        tvr.preprocess(image, (4, 6), memory_format=torch.channels_last),
    ]


def assert_identical(results, expected):
    torch.testing.assert_close(results, expected, rtol=0, atol=0)
    assert [r.stride() for r in results] == [e.stride() for e in expected]


def separately(*images):
    """Each result from its own input, so that no compiler can reorder a sum of gradients."""
    return [DIFFERENTIABLE[i](image) for i, image in enumerate(images)]


def results_and_gradients(function, image):
    leaves = [image.clone().requires_grad_() for _ in DIFFERENTIABLE]
    results = function(*leaves)
    upstream = [noise(result.shape, device=image.device, seed=1) for result in results]
    gradients = torch.autograd.grad(results, leaves, upstream)
    return [tensor.detach().clone() for tensor in (*results, *gradients)]


def assert_trains_alike(compiled, image):
    expected = results_and_gradients(separately, image)
    torch.testing.assert_close(results_and_gradients(compiled, image), expected, rtol=0, atol=0)


def test_inductor_equals_eager(device):
    image = interleave(noise((2, 3, 8, 9), torch.uint8, device))
    assert_identical(torch.compile(everything, fullgraph=True)(image), everything(image))


def test_inductor_equals_eager_in_training(device):
    compiled = torch.compile(separately, fullgraph=True)
    assert_trains_alike(compiled, noise((2, 3, 8, 9), device=device))


@pytest.mark.gpu
def test_cuda_graphs_replay_on_new_data():
    from torch._dynamo.utils import counters

    counters.clear()
    infer = torch.compile(everything, fullgraph=True, mode="reduce-overhead")
    train = torch.compile(separately, fullgraph=True, mode="reduce-overhead")
    for seed in range(4):  # warms up, records, and then replays
        torch.compiler.cudagraph_mark_step_begin()
        image = noise((2, 3, 8, 9), torch.uint8, "cuda", seed)
        assert_identical(infer(image), everything(image))
    for seed in range(4):
        torch.compiler.cudagraph_mark_step_begin()
        assert_trains_alike(train, noise((2, 3, 8, 9), device="cuda", seed=seed))
    assert counters["inductor"]["cudagraph_skips"] == 0


# Landscape, portrait, square, and two that some call leaves at the same size.
SHAPES = [(2, 3, 8, 9), (4, 3, 31, 12), (5, 3, 20, 20), (2, 3, 9, 7), (2, 3, 7, 7)]


@pytest.mark.parametrize("arrange", [torch.clone, interleave])
def test_one_graph_serves_every_size(arrange):
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(everything, fullgraph=True, dynamic=True, backend=counter)
    for shape in [(6, 3, 10, 11), *SHAPES]:
        image = arrange(noise(shape))
        assert_identical(compiled(image), everything(image))
    assert counter.frame_count == 1


def test_arguments_may_change_between_calls():
    def function(image, size, factor):
        return tvr.resize(image, size), tvr.interpolate(image, scale_factor=factor, mode="bicubic")

    compiled, image = torch.compile(function, fullgraph=True, backend="aot_eager"), noise(SHAPES[0])
    for size, factor in [((4, 5), 1.3), ((7, 3), 1.5), ((8, 9), 0.7), ((20, 6), 2.0)]:
        assert_identical(compiled(image, size, factor), function(image, size, factor))


def test_transforms_compile():
    def function(image):
        def loss(image):
            return tvr.resize(image, (4, 5)).square().sum()

        per_sample = torch.vmap(torch.func.grad(loss))(image)
        return per_sample, *torch.func.jvp(TRANSFORM, (image,), (per_sample,))

    image = noise(SHAPES[0])
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    assert_identical(compiled(image), function(image))


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_forward_mode_compiles(backend):
    def tangent(image):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(TRANSFORM(forward_ad.make_dual(image, -image))).tangent

    image = noise(SHAPES[0])
    assert torch.equal(torch.compile(tangent, backend=backend)(image), TRANSFORM(-image))


def test_a_graph_drops_no_gradient():
    def preprocess(image):
        return tvr.preprocess(image, (4, 5))

    def tangent(image):
        return torch.func.jvp(preprocess, (image,), (image,))

    image = noise(SHAPES[0])
    for function, argument in [(preprocess, image.clone().requires_grad_()), (tangent, image)]:
        with pytest.raises(RuntimeError, match="needs a gradient"):
            torch.compile(function, backend="aot_eager")(argument)


def export(function, image, strict=False):
    """A program with a dynamic batch and dynamic sides, after a round trip through a file."""
    dynamic = [dict.fromkeys([0, 2, 3], Dim.DYNAMIC)]
    program = torch.export.export(Call(function), (image,), dynamic_shapes=dynamic, strict=strict)
    file = io.BytesIO()
    torch.export.save(program, file)
    file.seek(0)
    return torch.export.load(file)


@pytest.mark.parametrize("strict", [False, True])
def test_exported_on_landscape_runs_on_portrait(device, strict):
    module = export(everything, noise((4, 3, 10, 13), device=device), strict).module()
    for shape in SHAPES:
        image = noise(shape, device=device)
        assert_identical(module(image), everything(image))


def test_sides_may_have_named_ranges():
    def function(image):
        return [tvr.resize(image, (4, 5)), TRANSFORM(image), tvr.interpolate(image, scale_factor=2)]

    dynamic = [{2: Dim("height", min=2, max=4096), 3: Dim("width", min=2, max=4096)}]
    program = torch.export.export(Call(function), (noise((2, 3, 8, 9)),), dynamic_shapes=dynamic)
    image = noise((2, 3, 31, 12))
    assert_identical(program.module()(image), function(image))


def test_an_exported_program_trains():
    def function(image):
        return tvr.interpolate(tvr.resize(image, (4, 5)), scale_factor=2).square().sum()

    module = export(function, noise((4, 3, 10, 13))).module()
    image = noise(SHAPES[0]).requires_grad_()
    assert torch.equal(*(torch.autograd.grad(f(image), image)[0] for f in (module, function)))


def op_calls(image):
    images = [image[0].detach(), image[1, :, 1:].detach()]
    steps = ([0, 1, 5, 4, -1, 0, 6, 6], [4, 4], [1, 0], [0.5], [0.2], torch.float16, True, "CHW")
    calls = [
        (ops.resize, image, (4, 11)),
        (ops.resize_nearest, image, (4, 11), "half_pixel", "round"),
        (ops.resample, image, (10, 4), "bicubic", True, "default", "floor", [1 / 1.3, 2.0], False),
        (ops.resize_into, image.detach(), image.new_zeros(2, 3, 4, 11)),
        (ops.resize, image, (4, 11), "bicubic", False, True),
        (ops.resize_list, images, [4, 11, 3, 2], "bilinear", True, "CHW", [1, 0]),
        (ops.resize_list, images, [4, 11], "bilinear", True, "CHW", None),
        (ops.resize_batch, images, [4, 11, 3, 2], "bilinear", True, "CHW"),
        (ops.preprocess, images, [5], 0, "bilinear", True, *steps),
    ]
    if image.requires_grad:
        transposed = ("bilinear", False, "align_corners", "floor", [], True)
        calls.append((ops.resample, image, (4, 11), *transposed))
    return calls


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
def test_opcheck(device, dtype, arrange):
    image = arrange(noise((2, 3, 8, 9), dtype, device)).requires_grad_(dtype.is_floating_point)
    for op, *args in op_calls(image):
        torch.library.opcheck(op.default, args)


@pytest.mark.parametrize(("mode", "antialias"), MODES)
def test_meta_tensors_get_the_real_shape_and_strides(mode, antialias):
    image = noise((2, 2, 3, 8, 9))
    for view in [image, interleave(image)[..., 1:, ::2], image[:, :, :1], image[:0], image.mT]:
        meta = torch.empty_strided(view.shape, view.stride(), device="meta")
        real, fake = (ops.resize(x, (1, 5), mode, antialias) for x in (view, meta))
        assert (real.shape, real.stride()) == (fake.shape, fake.stride())


@pytest.mark.every_plan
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


@pytest.mark.every_plan
def test_the_short_side_may_change_after_an_export(device):
    function = Call(lambda image: tvr.resize(image, 6))
    landscape, portrait = (noise((2, 3, *sides), device=device) for sides in [(10, 15), (24, 12)])
    dynamic = [dict.fromkeys([2, 3], Dim.DYNAMIC)]
    result = torch.export.export(function, (landscape,), dynamic_shapes=dynamic).module()(portrait)
    assert result.shape == (2, 3, 12, 6)
    reference.assert_resized(result, portrait, "bilinear", True)


@pytest.mark.every_plan
def test_compiling_changes_no_sample(device, fresh_compiler):
    def function(grid, pixels):
        picked = tvr.interpolate(grid, scale_factor=(1.3, 1.5))
        return picked, tvr.interpolate(pixels, scale_factor=(1.3, 1.5), mode="bilinear")

    grid = torch.arange(12.0, device=device).view(1, 1, 3, 4)
    pixels = noise((1, 3, 23, 34), torch.uint8, device)
    compiled = torch.compile(function, fullgraph=True)(grid, pixels)
    assert all(map(torch.equal, compiled, function(grid, pixels)))
    reference.assert_picked(compiled[0], grid, [0, 1, 2], [0, 0, 1, 2, 2, 3])


class Capped(torch.nn.Module):
    def forward(self, image, cap):
        return tvr.resize_batch([image], 4, max_size=cap.item())[0]


@pytest.mark.parametrize("strict", [False, True])
def test_a_max_size_from_data_is_refused_unless_positive(strict):
    image = noise((3, 8, 16))
    module = torch.export.export(Capped(), (image, torch.tensor(6)), strict=strict).module()
    for cap, shape in [(6, (3, 3, 6)), (100, (3, 4, 8))]:
        assert module(image, torch.tensor(cap)).shape == shape
    for cap in [0, -1]:
        with pytest.raises((ValueError, RuntimeError), match=r"max_size must|assertion failed"):
            module(image, torch.tensor(cap))


class FromData(torch.nn.Module):
    """Sizes, a box and a channel count that only the data tells."""

    def forward(self, image, numbers, mask):
        height, width = numbers.tolist()
        some = image[0][mask][None]
        return [
            tvr.resize(image, (height, width)),
            tvr.resize(image, height),
            tvr.interpolate(image, (height, width), mode="bilinear"),
            tvr.resize_nearest(image, (height, width)),
            tvr.resized_crop(image, 1, 2, 4, 4, (height, width)),
            *tvr.resize_batch([image[0], image[1]], (height, width)),
            tvr.preprocess(image, (height, width)),
            tvr.preprocess(image, (4, 5), boxes=[(0, 1, height, width)] * 2),
            tvr.resize(some, (4, 5)),
            tvr.interpolate(some, scale_factor=2),
            tvr.resize_nearest(some, (4, 5)),
            *tvr.resize_batch([some[0]], (4, 5)),
            tvr.preprocess(some, (4, 5)),
        ]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
def test_sizes_that_depend_on_data_export(strict, arrange):
    image = arrange(noise((2, 3, 8, 9)))
    example = (image, torch.tensor([4, 6]), torch.tensor([True, False, True]))
    module = torch.export.export(FromData(), example, strict=strict).module()
    for mask in [[False, True, False], [True] * 3]:
        inputs = (image, torch.tensor([11, 3]), torch.tensor(mask))
        torch.testing.assert_close(module(*inputs), FromData()(*inputs), rtol=0, atol=0)
    with pytest.raises((ValueError, RuntimeError), match=r"size must|>= 1"):
        module(image, torch.tensor([0, 3]), example[2])
