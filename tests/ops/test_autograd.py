"""Gradients of every order and kind, through the op and through the public function."""

import gc
import weakref

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import reference
from support.graphs import check_gradients
from support.tensors import FILTERS, FLOATING, MODES, interleave, noise
from torch.autograd import forward_ad
from torch.func import grad, hessian, jacfwd, jacrev, jvp, vmap

import tvresize_torch as tvr

ops = torch.ops.tvresize
SIZE = (3, 7)


def as_a_list(image):
    results = tvr.resize_batch(image.reshape(-1, *image.shape[-3:]).unbind(), SIZE)
    return torch.stack(results).view(*image.shape[:-2], *SIZE)


ROUTES = {
    "op": lambda image: ops.resize(image, SIZE),
    "function": lambda image: tvr.resize(image, SIZE),
    "batch": as_a_list,
}
routes = pytest.mark.parametrize("resize", ROUTES.values(), ids=ROUTES)


def by_matrices(image, size=SIZE, mode="bilinear", antialias=True):
    """The same map from torch's own differentiable operators."""
    rows, columns = (
        torch.from_numpy(reference.matrix(src, dst, mode, antialias)).to(image)
        for src, dst in zip(image.shape[-2:], size, strict=True)
    )
    return rows @ image @ columns.T


def leaf(shape, dtype=torch.float64, device="cpu"):
    return noise(shape, dtype, device).requires_grad_()


@pytest.mark.parametrize(("mode", "antialias"), MODES)
def test_gradcheck(device, mode, antialias):
    image = leaf((1, 2, 5, 4), device=device)
    check_gradients(lambda image: ops.resize(image, SIZE, mode, antialias), image)


def assert_gradient(image, upstream, mode, antialias):
    size = upstream.shape[-2:]
    (result,) = torch.autograd.grad(ops.resize(image, size, mode, antialias), image, upstream)
    assert result.dtype == image.dtype
    reference.assert_transposed(result, upstream, image.shape[-2:], mode, antialias)


sides = st.integers(1, 6) | st.integers(1, 90)


@pytest.mark.parametrize("dtype", FLOATING, ids=str)
@settings(max_examples=120)
@given(
    shape=st.tuples(st.integers(1, 2), st.sampled_from([1, 2, 3, 4, 8, 19]), sides, sides),
    size=st.tuples(sides, sides),
    mode=st.sampled_from(MODES),
    arrange=st.sampled_from([torch.clone, interleave]),
)
def test_gradient_is_the_transposed_matrix(device, dtype, shape, size, mode, arrange):
    upstream = arrange(noise((*shape[:2], *size), dtype, device, seed=1))
    assert_gradient(leaf(shape, dtype, device), upstream, *mode)


@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.parametrize(("source", "size"), [((2, 3), (700, 1500)), ((700, 1500), (2, 3))])
def test_gradient_at_extreme_ratios(device, mode, antialias, source, size):
    upstream = noise((1, *size), device=device, seed=1)
    assert_gradient(leaf((1, *source), torch.float32, device), upstream, mode, antialias)


@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_gradient_of_a_wide_feature_map(device, dtype, arrange):
    upstream = arrange(noise((2, 320, 24, 28), dtype, device, seed=1))
    assert_gradient(leaf((2, 320, 12, 14), dtype, device), upstream, "bilinear", False)


@routes
def test_backward_keeps_no_tensor(resize):
    image = leaf((2, 5, 4))
    hidden = image + 1
    result, watch = resize(hidden), weakref.ref(hidden.untyped_storage())
    del hidden
    gc.collect()
    assert watch() is None
    result.mul_(2).sum().backward()
    torch.testing.assert_close(image.grad, grad(lambda x: 2 * by_matrices(x).sum())(image))


def test_empty_batch_has_an_empty_gradient(device):
    image = leaf((0, 3, 8, 8), device=device)
    tvr.resize(image, SIZE).sum().backward()
    assert image.grad.shape == image.shape


def cubed(resize):
    return lambda image: resize(image).pow(3).sum()


def forward_mode(resize):
    def tangent(image):
        with forward_ad.dual_level(), torch.no_grad():
            return forward_ad.unpack_dual(resize(forward_ad.make_dual(image, image.cos()))).tangent

    return tangent


def backward_through(function):
    def gradient(image):
        image = image.clone().requires_grad_()
        return torch.autograd.grad(function(image).square().sum(), image)

    return gradient


TRANSFORMS = {
    "forward_ad": forward_mode,
    "grad": lambda f: grad(cubed(f)),
    "jvp": lambda f: lambda x: jvp(f, (x,), (x.cos(),)),
    "vmap": lambda f: vmap(f, in_dims=2),
    "vmap of vmap": lambda f: lambda x: vmap(vmap(f), in_dims=-1)(torch.stack([x, -x], -1)),
    "vmap of grad": lambda f: vmap(grad(cubed(f))),
    "grad of vmap": lambda f: grad(cubed(vmap(f))),
    "grad of grad": lambda f: grad(cubed(grad(cubed(f)))),
    "backward of vmap": lambda f: backward_through(vmap(f)),
    "backward of grad": lambda f: backward_through(grad(cubed(f))),
    "hessian": lambda f: hessian(cubed(f)),
    "jacrev of jacfwd": lambda f: jacrev(jacfwd(cubed(f))),
    "jacfwd of jacfwd": lambda f: jacfwd(jacfwd(cubed(f))),
    "functionalize": torch.func.functionalize,
}


@routes
@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_transforms(device, resize, transform):
    image = noise((2, 2, 5, 4), torch.float64, device)
    torch.testing.assert_close(transform(resize)(image), transform(by_matrices)(image))


def test_vmap_does_not_take_its_dimension_for_channels():
    with pytest.raises(ValueError, match="has 2 dimensions"):
        vmap(ROUTES["op"])(noise((2, 5, 4)))


@routes
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_nothing_is_recorded_when_gradients_are_off(resize, mode):
    image = leaf((2, 5, 4))
    with mode():
        assert not resize(image).requires_grad
    assert not resize(image.detach()).requires_grad


@pytest.mark.parametrize(
    "coordinates",
    ["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners", "tf_half_pixel_for_nn"],
)
@pytest.mark.parametrize(
    "rounding", ["floor", "ceil", "round", "round_prefer_floor", "round_prefer_ceil"]
)
def test_nearest_gradient_goes_to_the_picked_pixels(device, coordinates, rounding):
    for source, size in [((4, 9), (8, 1)), ((1, 14), (5, 46)), ((33, 2), (7, 55))]:
        image = leaf((2, *source), torch.float32, device)
        upstream = noise((2, *size), torch.int8, device).float()  # so that sums are exact
        rows, columns = (
            reference.nearest_indices(src, dst, coordinates, rounding)
            for src, dst in zip(source, size, strict=True)
        )
        ours = ops.resize_nearest(image, size, coordinates, rounding)
        picked = image[:, rows][:, :, columns]
        assert torch.equal(*(torch.autograd.grad(y, image, upstream)[0] for y in (ours, picked)))


def test_nearest_gradcheck(device):
    check_gradients(lambda image: ops.resize_nearest(image, SIZE), leaf((2, 5, 4), device=device))


def test_resize_batch_with_gradients_gives_the_same_results(device):
    images = [noise((5, 4, 3), device=device), noise((3, 7, 9), device=device).movedim(0, -1)]
    sizes = [(3, 7), (7, 9)]
    plain = tvr.resize_batch(images, sizes, layout="HWC")
    images[1].requires_grad_()
    results = tvr.resize_batch(images, sizes, layout="HWC")
    torch.testing.assert_close(results, plain, check_stride=True)
    assert [result.requires_grad for result in results] == [False, True]


@pytest.mark.parametrize(
    ("other", "words"),
    [(noise((2, 5, 4)), "dtype"), (leaf((3, 5, 4)), "channel"), (leaf((2, 0, 4)), "height")],
)
def test_resize_batch_with_gradients_names_the_image_at_fault(other, words):
    with pytest.raises(ValueError, match=f"image 1: .*{words}"):
        tvr.resize_batch([leaf((2, 5, 4)), other], SIZE)


@pytest.mark.parametrize("top", [1, -2])
def test_resized_crop_gradcheck(top):
    check_gradients(lambda image: tvr.resized_crop(image, top, 1, 4, 3, SIZE), leaf((2, 6, 5)))


WITHOUT_GRADIENTS = {
    "out=": lambda image: tvr.resize(image, SIZE, out=torch.empty(2, *SIZE)),
    "resize_into": lambda image: ops.resize_into(image, torch.empty(2, *SIZE)),
    "resize_into's out": lambda image: ops.resize_into(torch.ones(2, *SIZE), image * 1),
    "preprocess": lambda image: tvr.preprocess([image.detach(), image], SIZE),
    "preprocess's mean": lambda image: tvr.preprocess([image.detach()], SIZE, mean=image[:, 0, 0]),
    "the batch op": lambda image: ops.resize_batch([image], SIZE, "bilinear", True, "CHW"),
}


@pytest.mark.parametrize("function", WITHOUT_GRADIENTS.values(), ids=WITHOUT_GRADIENTS)
def test_no_gradient_is_dropped_silently(function):
    image = leaf((2, 5, 4), torch.float32)
    for attempt in [
        function,
        forward_mode(function),
        grad(cubed(function)),
        TRANSFORMS["jvp"](function),
    ]:
        with pytest.raises(RuntimeError, match="gradient"):
            attempt(image if attempt is function else image.detach())
    with torch.no_grad():
        function(image)


def test_constant_data_may_be_preprocessed_inside_a_transform():
    image = noise((1, 2, 5, 4))
    gradient = grad(lambda weight: (weight * tvr.preprocess(image * 2, SIZE)).sum())
    assert torch.equal(gradient(torch.ones(1, 2, *SIZE)), tvr.preprocess(image * 2, SIZE))


@pytest.mark.parametrize(
    "options",
    [{"mode": mode, "antialias": antialias} for mode, antialias in MODES]
    + [{"mode": mode, "antialias": aa, "align_corners": True} for mode, aa in FILTERS[:4]],
    ids=str,
)
@pytest.mark.every_plan
def test_gradcheck_with_a_scale_factor(device, options):
    image = noise((1, 3, 2, 4), torch.float64, device).requires_grad_()
    check_gradients(lambda image: tvr.interpolate(image, scale_factor=1.25, **options), image)


@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.every_plan
def test_backward_repeats_its_bits(device, deterministic, mode, antialias):
    image = noise((2, 8, 37, 41), device=device).requires_grad_()
    result = tvr.resize(image, (150, 29), mode, antialias=antialias)
    upstream = noise(result.shape, device=device)
    first, *others = (
        torch.autograd.grad(result, image, upstream, retain_graph=True)[0] for _ in range(4)
    )
    assert first.isfinite().all()
    assert all(torch.equal(first, other) for other in others)


@pytest.mark.slow
@pytest.mark.parametrize(
    "function",
    [
        lambda x: tvr.interpolate(x, scale_factor=2, mode="bilinear"),
        lambda x: tvr.correlate(x, x[0, 0, :2, :3]),
    ],
    ids=["interpolate", "correlate"],
)
def test_compiled_autograd(device, function, fresh_compiler):
    image = noise((2, 3, 8, 9), device=device).requires_grad_()
    (expected,) = torch.autograd.grad(function(image).square().sum(), image)
    loss = function(image).square().sum()
    with torch._dynamo.config.patch(compiled_autograd=True):
        torch.compile(lambda: loss.backward(), backend="aot_eager")()
    torch.testing.assert_close(image.grad, expected)
