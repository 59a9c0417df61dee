"""The `match` argument: its names, its errors, and where it reaches. test_same_bytes.py compares
the values with the libraries' at large."""

import numpy as np
import pytest
import torch
from PIL import Image
from support import libraries, reference
from support.graphs import Call, check_gradients, needs_torchscript
from support.tensors import DTYPES, noise
from torch.fx.experimental.proxy_tensor import make_fx
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr
from tvresize_torch._functions import matches, pillow

SIZE = (23, 31)
OPENCV = {"antialias": False, "match": "opencv"}


def pixels(device="cpu", dtype=torch.uint8):
    return noise((3, 46, 46), dtype, device)


def whole_crop(size, *arguments, **named):
    return tvr.RandomResizedCrop(size, (1, 1), (1, 1), *arguments, **named)


def channels_last(image, size, **named):
    return tvr.resize(image.movedim(0, -1), size, layout="HWC", **named).movedim(-1, 0)


# Every way to resize one square [C, H, W] tensor.
CALLS = {
    "resize": tvr.resize,
    "layout": channels_last,
    "out": lambda x, size, **k: tvr.resize(x, size, out=x.new_empty(3, *size), **k),
    "Image": lambda x, size, **k: tvr.resize(tv_tensors.Image(x), size, **k),
    "subclass": lambda x, size, **k: tvr.resize(torch.nn.Parameter(x, False), size, **k),
    "resized_crop": lambda x, size, **k: tvr.resized_crop(x, 0, 0, 46, 46, size, **k),
    "Resize": lambda x, size, **k: tvr.Resize(size, **k)({"image": x})["image"],
    "RandomResizedCrop": lambda x, size, **k: whole_crop(size, **k)(x),
    "resize_batch": lambda x, size, **k: tvr.resize_batch([x, x], size, **k)[1],
    "preprocess": lambda x, size, **k: tvr.preprocess([x], size, dtype=x.dtype, **k)[0],
    "vmap": lambda x, size, **k: torch.vmap(lambda y: tvr.resize(y, size, **k))(x[None])[0],
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("mode", ["bicubic", "hamming", "nearest"])
def test_every_call_takes_it(device, call, mode):
    result = CALLS[call](pixels(device), SIZE, interpolation=mode, match="pillow")
    assert torch.equal(result.cpu(), libraries.pillow(pixels(), SIZE, mode))
    assert not torch.equal(result, tvr.resize(pixels(device), SIZE, mode))


@libraries.needs_opencvs_bytes
@pytest.mark.parametrize("call", CALLS)
def test_every_call_takes_opencv(device, call):
    result = CALLS[call](pixels(device), SIZE, **OPENCV)
    assert torch.equal(result.cpu(), libraries.opencv(pixels(), SIZE, "bilinear"))
    assert not torch.equal(result, tvr.resize(pixels(device), SIZE, antialias=False))


@pytest.mark.parametrize(
    ("rule", "releases"),
    [
        ("pillow-10", ["10", "10.4.0", "11.3", "12", "12.1.1"]),
        ("pillow-12.2", ["12.2", "12.2.0", "12.3", "12.10"]),
        ("pillow-13", ["13", "13.0.0", "13.9"]),
    ],
)
def test_releases_and_their_rules(rule, releases):
    assert {matches.rule_for(f"pillow-{release}") for release in releases} == {rule}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("size", [SIZE, (46, 46)], ids=["resized", "kept"])
@pytest.mark.parametrize(
    ("dtype", "arguments", "error", "words"),
    [
        (torch.uint8, {"match": "cv2"}, ValueError, "match must be None, 'torchvision', 'opencv'"),
        (torch.uint8, {"match": "none"}, ValueError, "match must be"),
        (torch.uint8, {"match": "pillow-14"}, ValueError, "'pillow-10' to 'pillow-13'"),
        (torch.uint8, {"match": "pillow-9.5"}, ValueError, "'pillow-10' to 'pillow-13'"),
        (torch.uint8, {"match": "pillow-"}, ValueError, "match must be"),
        (torch.uint8, {"match": True}, TypeError, "match must be a string"),
        (torch.uint8, {"match": ["pillow"]}, TypeError, "match must be a string"),
        (torch.uint8, {"match": "pillow", "antialias": False}, ValueError, "antialias=True"),
        (torch.uint8, {"match": "pillow-12", "antialias": None}, ValueError, "antialias=True"),
        (torch.uint8, {"match": "torchvision", "interpolation": "box"}, ValueError, "no 'box'"),
        (torch.float32, {"match": "pillow"}, ValueError, "needs uint8 .* got torch.float32"),
        (torch.int8, {"match": "torchvision"}, ValueError, "needs uint8"),
        (torch.uint8, {"match": "opencv"}, ValueError, "does not antialias; pass antialias=False"),
        (torch.uint8, OPENCV | {"interpolation": "bicubic"}, ValueError, "no single result"),
        (torch.uint8, OPENCV | {"interpolation": "nearest-exact"}, ValueError, "4 and 5 pick"),
        (torch.uint8, {"match": "opencv", "interpolation": "box"}, ValueError, "not 'box'"),
        (torch.float32, OPENCV, ValueError, "needs uint8"),
    ],
)
def test_mistakes(call, size, dtype, arguments, error, words):
    with pytest.raises(error, match=words):
        CALLS[call](pixels(dtype=dtype), size, **arguments)


def test_a_wrong_name_is_refused_where_it_would_have_no_effect():
    boxes = tv_tensors.BoundingBoxes([[1, 1, 4, 4]], format="XYXY", canvas_size=(8, 8))
    assert tvr.resize(boxes, (16, 16), match="pillow").tolist() == [[2, 2, 8, 8]]
    for call in [
        lambda match: tvr.resize(boxes, SIZE, match=match),
        lambda match: tvr.resized_crop(boxes, 0, 0, 4, 4, SIZE, match=match),
        lambda match: tvr.resize_batch([], SIZE, match=match),
        lambda match: tvr.Resize(SIZE, match=match),
        lambda match: tvr.RandomResizedCrop(SIZE, match=match),
    ]:
        with pytest.raises(ValueError, match="match must be"):
            call("Pillow")


def test_the_ops_take_only_resolved_rules():
    with pytest.raises(ValueError, match=r"rule must be one of .* but got 'pillow'"):
        torch.ops.tvresize.resize(pixels(), SIZE, rule="pillow")


def test_an_unknown_pillow(monkeypatch):
    expected = tvr.resize(pixels(), SIZE, match="pillow-13")
    monkeypatch.setattr(pillow, "installed_rule", lambda: None)
    with pytest.raises(ValueError, match=r"installed Pillow .* 'pillow-10' to 'pillow-13'"):
        tvr.resize(pixels(), SIZE, match="pillow")
    assert torch.equal(tvr.resize(pixels(), SIZE, match="pillow-13"), expected)
    image = F.to_pil_image(pixels())
    assert tvr.Resize(SIZE, match="pillow")(image) == F.resize(image, SIZE)


def pillows_picks(src, dst):
    """The pixels that it picks in an L image, where two rows spell out each one's index."""
    digits = torch.stack([torch.arange(src) // 256, torch.arange(src) % 256]).byte()
    high, low = libraries.pillow(digits, (2, dst), "nearest").long()
    return high * 256 + low


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_in_any_dtype(device, dtype, mode):
    image = noise((2, 46, 300), dtype, device)
    result = tvr.resize(image, (69, 130), mode, antialias=False, match="pillow")
    reference.assert_picked(result, image, pillows_picks(46, 69), pillows_picks(300, 130))
    reference.assert_resized(tvr.resize(image, SIZE, mode, match="torchvision"), image, mode, True)


def test_a_mask_follows_its_image(device):
    mask = tv_tensors.Mask(noise((46, 46), torch.int64, device))
    for transform in [tvr.Resize(SIZE, match="pillow"), whole_crop(SIZE, match="pillow")]:
        _, result = transform(tv_tensors.Image(pixels(device)), mask)
        assert type(result) is tv_tensors.Mask
        reference.assert_picked(result, mask, *(pillows_picks(46, side) for side in SIZE))


@pytest.mark.every_plan
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(
    ("old", "new"), [((46, 300), (69, 130)), ((2, 8), (700, 7)), ((14, 9), (14, 201))], ids=str
)
def test_a_gradient_goes_to_the_pixels_that_were_picked(device, dtype, old, new):
    upstream = noise((3, *new), torch.int8).to(dtype)  # whole numbers add up exactly
    rows, columns = (
        torch.eye(s, dtype=dtype)[pillows_picks(s, d)] for s, d in zip(old, new, strict=True)
    )
    image = noise((3, *old), dtype, device).requires_grad_()
    for resize in [tvr.resize, lambda x, *a, **k: tvr.resize_batch([x], *a, **k)[0]]:
        result = resize(image, new, "nearest", match="pillow")
        (gradient,) = torch.autograd.grad(result, image, upstream.to(device))
        assert torch.equal(gradient.cpu(), rows.T @ upstream @ columns)


@pytest.mark.parametrize("match", ["pillow", "torchvision"])
def test_gradients_of_any_order(device, match):
    image = noise((1, 2, 8), torch.float64, device).requires_grad_()
    check_gradients(lambda x: tvr.resize(x, (7, 7), "nearest", match=match), image)


@pytest.mark.parametrize(
    "record",
    [
        pytest.param(lambda f, x: torch.jit.trace(f, x), marks=needs_torchscript, id="trace"),
        pytest.param(lambda f, x: make_fx(f)(x), id="make_fx"),
        pytest.param(lambda f, x: torch.export.export(Call(f), (x,)).module(), id="export"),
        pytest.param(
            lambda f, x: torch.export.export(Call(f), (x,), strict=True).module(), id="strict"
        ),
    ],
)
@pytest.mark.parametrize("call", ["resize", "out", "resize_batch", "preprocess"])
@pytest.mark.parametrize("rule", ["pillow-10", "pillow-13"])
def test_a_graph_keeps_the_rule_that_was_in_force(monkeypatch, record, call, rule):
    def function(image):
        return CALLS[call](image, (9, 40), match="pillow")

    other = {"pillow-10": "pillow-13", "pillow-13": "pillow-10"}[rule]
    monkeypatch.setattr(pillow, "installed_rule", lambda: rule)
    graph = record(function, pixels())
    monkeypatch.setattr(pillow, "installed_rule", lambda: other)
    assert torch.equal(graph(pixels()), tvr.resize(pixels(), (9, 40), match=rule))
    assert not torch.equal(graph(pixels()), function(pixels()))


@pytest.mark.parametrize("transform", [tvr.Resize, tvr.RandomResizedCrop])
def test_a_transform_shows_it_and_never_drops_it(transform):
    assert "match" not in repr(transform(8))
    assert "match=pillow" in repr(transform(8, match="pillow"))
    with pytest.raises(RuntimeError, match="would drop match='pillow'"):
        transform(8, match="pillow").__prepare_scriptable__()


@pytest.mark.parametrize("colours", ["1", "P", "LA", "RGBA", "CMYK", "I", "F"])
def test_other_modes_of_pil_image(colours):
    image = Image.fromarray(noise((20, 30, 4), torch.uint8).numpy()).convert(colours)
    result, expected = tvr.resize(image, SIZE, match="pillow"), F.resize(image, SIZE)
    assert (result.mode, result.tobytes()) == (colours, expected.tobytes())
    for match, size in [("pillow-13", SIZE), ("torchvision", SIZE), ("torchvision", (20, 30))]:
        with pytest.raises(ValueError, match=f"match='{match}' needs .* L or RGB, got {colours};"):
            tvr.resize(image, size, match=match)


def test_antialias_for_pil_images():
    image = F.to_pil_image(pixels())
    for match in ["pillow", "pillow-12.3"]:
        with pytest.warns(UserWarning, match="Anti-alias"):
            result = tvr.resize(image, SIZE, antialias=False, match=match)
        assert result == tvr.resize(image, SIZE, match=match)
    result = tvr.resize(image, SIZE, antialias=False, match="torchvision")
    expected = tvr.resize(pixels(), SIZE, antialias=False, match="torchvision")
    assert np.array_equal(result, expected.permute(1, 2, 0))
    with pytest.raises(ValueError, match="no 'hamming'"):
        tvr.resize(image, SIZE, "hamming", match="torchvision")


@pytest.mark.every_plan
@pytest.mark.parametrize("mode", ["box", "hamming"])
@pytest.mark.parametrize("size", [(23, 31), (7, 46), (69, 92), (1, 200)], ids=str)
@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.float16, torch.float32, torch.float64], ids=str
)
def test_pillows_filters_without_a_match(device, mode, size, dtype):
    image = pixels(device, dtype).requires_grad_(dtype.is_floating_point)
    result = tvr.resize(image, size, mode)
    reference.assert_resized(result, image, mode, True)
    if dtype.is_floating_point:
        upstream = noise(result.shape, dtype, device)
        (gradient,) = torch.autograd.grad(result, image, upstream)
        reference.assert_transposed(gradient, upstream, (46, 46), mode, True)


@pytest.mark.every_plan
@pytest.mark.parametrize(("old", "new"), [(451, 50), (7, 6), (1001, 30), (34, 51), (10, 35)])
def test_a_pixel_between_two_boxes_belongs_to_the_first(device, old, new):
    image = noise((1, 9, old), device=device)
    reference.assert_resized(tvr.resize(image, (9, new), "box"), image, "box", True)


@pytest.mark.parametrize("mode", ["box", "hamming"])
@pytest.mark.parametrize("size", [(23, 31), (69, 92)], ids=str)
def test_the_reference_has_pillows_filters(mode, size):
    plane = pixels(dtype=torch.float32)[0]
    expected = Image.fromarray(plane.numpy()).resize(size[::-1], Image.Resampling[mode.upper()])
    np.testing.assert_allclose(reference.resize(plane, size, mode, True), expected, atol=1e-6)
