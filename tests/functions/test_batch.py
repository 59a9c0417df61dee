"""`resize_batch` and `preprocess`."""

import pickle

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import reference
from support.tensors import DTYPES, MODES, TUNED, interleave, noise
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr
from tvresize_torch._arguments.images import is_interleaved

pytestmark = pytest.mark.every_plan

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
sides = st.integers(1, 16) | st.integers(1, 200)
pairs = st.tuples(sides, sides)


def assorted(shapes, dtype, device, channels=3):
    """Planar and interleaved images in turn."""
    images = [noise((channels, *shape), dtype, device, seed) for seed, shape in enumerate(shapes)]
    return [interleave(image) if i % 2 else image for i, image in enumerate(images)]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@settings(max_examples=25)
@given(
    cases=st.lists(st.tuples(pairs, pairs), min_size=1, max_size=6),
    mode=st.sampled_from(MODES),
    channels=st.sampled_from([1, 2, 3, 4, 16]),
)
def test_each_image_has_its_own_sizes(device, dtype, cases, mode, channels):
    shapes, sizes = zip(*cases, strict=True)
    images = assorted(shapes, dtype, device, channels)
    results = tvr.resize_batch(images, sizes, mode[0], antialias=mode[1])
    for image, size, result in zip(images, sizes, results, strict=True):
        reference.assert_resized(result, image, *mode)
        alone = torch.ops.tvresize.resize(image, size, *mode, is_interleaved(image))
        assert result.shape == alone.shape
        assert result.is_contiguous() == alone.is_contiguous()
        assert torch.equal(reference.bits(result), reference.bits(alone))


@pytest.mark.parametrize(
    ("size", "max_size"), [(24, None), ([24], 30), (None, 33), ((9, 31), None)]
)
@pytest.mark.parametrize("arrange", [list, lambda images: [i.contiguous() for i in images]])
def test_one_size_for_all_in_either_layout(device, size, max_size, arrange):
    images = arrange(assorted([(40, 90), (77, 30), (24, 24), (50, 51)], torch.uint8, device))
    results = tvr.resize_batch(images, size, max_size=max_size)
    moved = tvr.resize_batch([i.permute(1, 2, 0) for i in images], size, 2, max_size, layout="HWC")
    for image, result, hwc in zip(images, results, moved, strict=True):
        assert torch.equal(result, tvr.resize(image, size, max_size=max_size))
        assert torch.equal(hwc, result.permute(1, 2, 0))


def test_an_image_that_keeps_its_size_keeps_its_bits(device):
    raw = noise((3, 40, 400), torch.uint8, device).view(torch.float32)
    same, _ = tvr.resize_batch([raw, noise((3, 64, 64), device=device)], (40, 100), "bicubic")
    assert torch.equal(reference.bits(same), reference.bits(raw))


def test_no_images():
    assert tvr.resize_batch([], 224) == tvr.resize_batch([], []) == []
    for nothing in ([], torch.zeros(0, 3, 8, 8)):
        with pytest.raises(ValueError, match="pass at least one image"):
            tvr.preprocess(nothing, (4, 4))


def test_70000_images(device):
    pool = noise((70_000, 3, 5, 6), torch.uint8, device)
    images = [image[:, :4] if i % 2 else image for i, image in enumerate(pool.unbind())]
    results = torch.stack(tvr.resize_batch(images, (3, 4)))
    reference.assert_resized(results[0::2], pool[0::2], "bilinear", True)
    reference.assert_resized(results[1::2], pool[1::2, :, :4], "bilinear", True)
    assert torch.equal(tvr.preprocess(images, (3, 4)), F.to_dtype(results, scale=True))


def test_a_single_pixel_beside_a_4k_image(device):
    images = assorted([(1, 1), (2160, 3840), (1, 1)], torch.uint8, device)
    results = tvr.resize_batch(images, (224, 224))
    for image, result in zip(images, results, strict=True):
        reference.assert_resized(result, image, "bilinear", True)
    assert torch.equal(tvr.preprocess(images, (224, 224), dtype=torch.uint8), torch.stack(results))


def step_by_step(image, size, mode, box, crop, flip, mean, std, dtype):
    """`preprocess` by its definition: our resize, and torchvision's other steps on the CPU."""
    source = image.dtype
    if box is not None:
        top, left, height, width = box
        padded = torch.nn.functional.pad(reference.bits(image), [300] * 4).view(source)
        image = padded[:, 300 + top :, 300 + left :][:, :height, :width].to(image.device)
    image = reference.bits(tvr.resize(image, size, mode[0], antialias=mode[1]))
    image = image if crop is None else F.center_crop(image, crop)
    image = (image.flip(-1) if flip else image).view(source)
    image = F.to_dtype(image, torch.float32, scale=True)
    return (image if mean is None else F.normalize(image, mean, std)).to(dtype)


def pads_a_wide_window(shape, box, size):
    """The CPU sums 40 taps at a time from a window's first pixel, which in a copy is padding."""
    least = min(size) if isinstance(size, tuple) else size
    return any(
        (start < 0 or start + extent > side) and min(extent, 6 * extent / least) > 40
        for side, start, extent in zip(shape, box[:2], box[2:], strict=True)
    )


@pytest.mark.parametrize("source", [*TUNED, torch.int32], ids=str)
@settings(max_examples=40)
@given(
    data=st.data(),
    shapes=st.lists(pairs, min_size=1, max_size=4),
    mode=st.sampled_from(MODES),
    dtype=st.sampled_from([torch.float32, torch.float16, torch.bfloat16]),
    memory_format=st.sampled_from([torch.contiguous_format, torch.channels_last]),
    normalise=st.booleans(),
)
def test_preprocess_equals_its_steps(
    device, source, data, shapes, mode, dtype, memory_format, normalise
):
    images, n = assorted(shapes, source, device), len(shapes)
    crop = data.draw(st.none() | pairs)
    size = data.draw(pairs if crop is None else pairs | st.integers(1, 20))
    start, extent = st.integers(-40, 100), st.integers(1, 150)
    box = st.tuples(start, start, extent, extent)
    boxes = data.draw(st.none() | st.lists(box, min_size=n, max_size=n))
    flip = data.draw(st.lists(st.booleans(), min_size=n, max_size=n))
    mean, std = (MEAN, STD) if normalise else (None, None)
    if device == "cpu" and mode[1] and boxes:
        assume(not any(pads_a_wide_window(*each, size) for each in zip(shapes, boxes, strict=True)))

    steps = dict(boxes=boxes, center_crop=crop, flip=flip, mean=mean, std=std, dtype=dtype)
    result = tvr.preprocess(
        images, size, interpolation=mode[0], antialias=mode[1], memory_format=memory_format, **steps
    )
    assert result.is_contiguous(memory_format=memory_format)
    for i, image in enumerate(images):
        box = boxes and boxes[i]
        expected = step_by_step(image, size, mode, box, crop, flip[i], mean, std, dtype)
        torch.testing.assert_close(result[i].cpu(), expected, rtol=0, atol=0)


@pytest.mark.parametrize("arrange", [torch.clone, interleave, lambda t: t[:1].expand_as(t)])
def test_a_batched_tensor_equals_its_list(device, arrange):
    batch = arrange(noise((4, 3, 60, 90), torch.uint8, device))
    boxes, flip = [(i, -i, 30, 40) for i in range(4)], [True, False, False, True]
    for steps in ({}, {"boxes": boxes, "flip": flip}):
        common = {"center_crop": 28, "mean": MEAN, "std": STD}
        expected = tvr.preprocess(list(batch), 32, **common, **steps)
        as_tensors = {name: torch.tensor(value) for name, value in steps.items()}
        assert torch.equal(tvr.preprocess(batch, 32, **common, **as_tensors), expected)
        nhwc = batch.permute(0, 2, 3, 1)
        assert torch.equal(tvr.preprocess(nhwc, 32, layout="NHWC", **common, **steps), expected)


@given(shape=pairs, size=st.none() | st.integers(1, 40), extra=st.none() | st.integers(200, 300))
def test_preprocess_sizes_as_torchvision_does(shape, size, extra):
    image = torch.zeros(1, *shape)
    max_size = 250 if size is None else extra
    expected = F.resize(image, size, max_size=max_size).shape
    assert tvr.preprocess([image], size, max_size=max_size).shape[1:] == expected


@pytest.mark.parametrize(
    ("source", "dtype"),
    [
        (torch.uint8, torch.uint8),
        (torch.uint8, torch.int16),
        (torch.uint16, torch.uint8),
        (torch.float64, torch.uint8),
        (torch.uint8, torch.float64),
        (torch.float64, torch.float64),
    ],
    ids=str,
)
def test_other_conversions_follow_to_dtype(device, source, dtype):
    image = noise((3, 30, 40), source, device)
    image = image.sigmoid() if source.is_floating_point else image
    expected = F.to_dtype(tvr.resize(image, (11, 17)).cpu(), dtype, scale=True)
    result = tvr.preprocess([image], (11, 17), dtype=dtype)[0].cpu()
    torch.testing.assert_close(result, expected, rtol=0, atol=0)


@pytest.mark.parametrize("steps", [{}, {"flip": [True, False, True]}], ids=["whole", "spread"])
@pytest.mark.parametrize("shape", [(1, 3, 9, 8), (3, 1, 9, 8)], ids=["images", "channels"])
def test_an_expanded_batch(device, shape, steps):
    batch = noise(shape, device=device).expand(3, 3, 9, 8)
    expected = tvr.preprocess(batch.contiguous(), (4, 5), **steps)
    assert torch.equal(tvr.preprocess(batch, (4, 5), **steps), expected)
    assert torch.equal(tvr.preprocess(list(batch), (4, 5), **steps), expected)


def test_mean_and_std_may_be_single_or_alone(device):
    images = [noise((5, 9, 9), device=device)]
    plain = tvr.preprocess(images, (4, 4))
    assert torch.equal(tvr.preprocess(images, (4, 4), mean=0.5), plain - 0.5)
    assert torch.equal(tvr.preprocess(images, (4, 4), std=torch.tensor([2.0])), plain / 2)


@pytest.mark.parametrize("function", [tvr.resize_batch, tvr.preprocess])
@pytest.mark.parametrize(
    ("odd_one", "error", "cause"),
    [
        (torch.zeros(3, 8, 8, dtype=torch.uint8), ValueError, "dtype uint8"),
        (torch.zeros(3, 8, 8, dtype=torch.complex64), ValueError, "not supported"),
        (torch.zeros(1, 8, 8), ValueError, "1 channels"),
        (torch.zeros(8), ValueError, "3 dimensions"),
        (torch.zeros(3, 0, 8), ValueError, "empty"),
        ("cat.jpg", TypeError, "must be a tensor"),
    ],
)
def test_errors_name_the_image(function, odd_one, error, cause):
    with pytest.raises(error, match=f"image 2: .*{cause}"):
        function([torch.zeros(3, 8, 8), torch.zeros(3, 9, 9), odd_one], (4, 4))


@pytest.mark.gpu
def test_mixed_devices_are_refused():
    with pytest.raises(ValueError, match="image 1: is not on image 0's device"):
        tvr.resize_batch([torch.zeros(3, 8, 8), torch.zeros(3, 8, 8, device="cuda")], (4, 4))


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (tvr.resize_batch, {"size": [(4, 4)]}, "1 entries for 2 images"),
        (tvr.resize_batch, {"size": [(4, 4), (0, 4)]}, "image 1: size"),
        (tvr.resize_batch, {"size": [(4, 4), (4,)]}, r"image 1: size needs \(height, width\)"),
        (tvr.resize_batch, {"size": [(4, 4)] * 2, "max_size": 9}, "max_size does not apply"),
        (tvr.resize_batch, {"size": None, "max_size": 9}, "image 1: .*would be 0"),
        (tvr.preprocess, {"size": None, "max_size": 9}, "image 1: .*would be 0"),
        (tvr.preprocess, {"size": 4}, "image 1: comes out as 4x80 .*center_crop"),
        (tvr.preprocess, {"boxes": [(0, 0, 2, 2)]}, "boxes has 1 entries"),
        (tvr.preprocess, {"boxes": [(0, 0, 2, 2), (0, 0, 0, 2)]}, "image 1: box"),
        (tvr.preprocess, {"flip": [True]}, "flip has 1 entries"),
        (tvr.preprocess, {"center_crop": 0}, "center_crop"),
        (tvr.preprocess, {"mean": [0, 0]}, "mean has 2 values"),
        (tvr.preprocess, {"std": [1, 0, 1]}, r"std\[1\]"),
        (tvr.preprocess, {"mean": 0.5, "dtype": torch.uint8}, "floating"),
        (tvr.preprocess, {"memory_format": torch.preserve_format}, "memory_format"),
    ],
)
def test_wrong_arguments(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function([torch.zeros(3, 8, 8), torch.zeros(3, 2, 40)], **{"size": (4, 4), **arguments})


@pytest.mark.parametrize("function", [tvr.resize_batch, tvr.preprocess])
def test_a_masks_labels_are_never_blended(function):
    mask = tv_tensors.Mask(noise((1, 8, 10), torch.bool).float() * 200)
    with pytest.raises(ValueError, match="image 0 is a Mask"):
        function([mask], (5, 7))
    assert function([mask], (5, 7), interpolation="nearest")[0].unique().tolist() == [0, 200]


@pytest.mark.parametrize(
    "arguments",
    [
        {"flip": [[False]]},
        {"flip": torch.tensor([[False]])},
        {"boxes": tv_tensors.BoundingBoxes([[1, 2, 5, 6]], format="XYXY", canvas_size=(8, 8))},
    ],
)
def test_arguments_that_would_be_misread_are_refused(arguments):
    with pytest.raises(TypeError, match=next(iter(arguments))):
        tvr.preprocess([torch.zeros(3, 8, 8)], (4, 4), **arguments)


@pytest.mark.parametrize("function", [tvr.resize_batch, tvr.preprocess])
@pytest.mark.parametrize("layout", ["CHW", "HWC"])
def test_meta_images_must_agree_in_channels(function, layout):
    images = [torch.empty(3, 8, 3, device="meta"), torch.empty(4, 8, 4, device="meta")]
    with pytest.raises(ValueError, match="image 1: has channel count 4"):
        function(images, (4, 4), layout=layout)


def test_a_meta_image_among_real_ones_is_refused():
    with pytest.raises(ValueError, match="image 1: has device meta"):
        tvr.preprocess([torch.zeros(3, 8, 8), torch.zeros(3, 8, 8, device="meta")], (4, 4))


def test_each_result_has_memory_of_its_own(device):
    results = tvr.resize_batch(assorted([(9, 9)] * 20, torch.uint8, device), (100, 100))
    assert len(pickle.dumps(results)) < 1.1 * sum(result.nbytes for result in results)


@pytest.mark.parametrize("wrap", [torch.clone, tv_tensors.Image])
def test_a_result_may_be_changed_in_place_under_autograd(device, wrap):
    images = [wrap(image) for image in assorted([(9, 9), (5, 7)], torch.float32, device)]
    weight = torch.ones((), device=device, requires_grad=True)
    tvr.resize_batch(images, (4, 4))[1].mul_(weight).sum().backward()
    torch.testing.assert_close(weight.grad, tvr.resize_batch(images, (4, 4))[1].sum())


STACK = noise((2, 3, 20, 30), torch.uint8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"images": []}, "images is empty"),
        ({"images": STACK[:0]}, "images is empty"),
        ({"images": STACK[0]}, "a batch must have 4 dimensions"),
        ({"images": [STACK[0], STACK[1, :2]]}, "image 1: has 2 channels"),
        ({"size": 0}, "size must be positive"),
        ({"size": (1, 2, 3)}, "size must be one integer or"),
        ({"size": 1 << 31}, "size must have a height and width in"),
        ({"center_crop": 0}, "center_crop must be a positive side"),
        ({"center_crop": 2.0}, "center_crop takes integers"),
        ({"mean": [], "std": []}, "mean must be a number"),
        ({"mean": [0.5, 0.5], "std": [0.5]}, "mean has 2 values"),
        ({"mean": [0.5], "std": [0.0]}, "std.0. must be finite and not zero"),
        ({"dtype": "float32"}, "dtype must be a torch.dtype"),
        ({"interpolation": "lanczos", "antialias": False}, "requires antialias"),
    ],
)
def test_preprocess_names_the_argument_at_fault(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tvr.preprocess(**{"images": STACK, "size": 8} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"offsets": [(0, 0)] * 2}, "offsets needs a canvas"),
        ({"fill": 0}, "fill needs a canvas"),
        ({"canvas": 12, "center_crop": 4}, "canvas excludes center_crop"),
        ({"lookup": torch.zeros(256), "mean": 0.5}, "lookup excludes mean"),
        ({"lookup": torch.zeros(100)}, "lookup must have shape"),
    ],
)
def test_steps_that_clash_are_refused_where_no_kernel_runs(options, message):
    with pytest.raises(ValueError, match=message):
        tvr.preprocess(STACK.to("meta"), (8, 8), **options)
