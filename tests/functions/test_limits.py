"""Sizes past the limits, and past the memory. Expanded tensors stand in for huge ones."""

import contextlib
import gc

import PIL.Image
import pytest
import torch
from support.tensors import noise

import tvresize_torch as tvr

HUGE = (1 << 24, 1 << 24)  # within the limits, but 3 * 2^50 bytes is more than can be addressed


def expanded(shape, device):
    return torch.zeros((), device=device).expand(shape)


def whole_crop(image, size):
    return tvr.RandomResizedCrop(size, scale=(1, 1), ratio=[image.shape[-1] / image.shape[-2]] * 2)


RESIZES = {
    "resize": tvr.resize,
    "resize with a gradient": lambda x, size: tvr.resize(x.detach().requires_grad_(), size),
    "resize in another layout": lambda x, size: tvr.resize(x.movedim(1, -1), size, layout="NHWC"),
    "resized_crop": lambda x, size: tvr.resized_crop(x, 0, 0, *x.shape[-2:], size),
    "a padded crop": lambda x, size: tvr.resized_crop(x, -1, -1, *x.shape[-2:], size),
    "Resize": lambda x, size: tvr.Resize(size)(x),
    "RandomResizedCrop": lambda x, size: whole_crop(x, size)(x),
    "resize_batch": lambda x, size: tvr.resize_batch([x[0]], size)[0],
    "resize_batch with a gradient": lambda x, size: tvr.resize_batch(
        [x[0].detach().requires_grad_()], size
    )[0],
    "preprocess": tvr.preprocess,
    "interpolate": lambda x, size: tvr.interpolate(x, size, mode="bilinear"),
    "resize_nearest": tvr.resize_nearest,
}
resizes = pytest.mark.parametrize("resize", RESIZES.values(), ids=RESIZES)


@resizes
def test_a_result_too_large_for_memory(device, resize):
    image = noise((1, 3, 8, 8), device=device)
    before = resize(image, (5, 6))
    with pytest.raises(torch.OutOfMemoryError, match=f"{device.upper()} out of memory"):
        resize(image, HUGE)
    assert torch.equal(resize(image, (5, 6)), before)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tvr.resize(x, (5, 6)),
        lambda x: tvr.resize(x, (5, 6), out=x.new_empty(3, 5, 6)),
        lambda x: tvr.correlate(x, x.new_ones(2, 2)),
    ],
    ids=["resize", "out", "correlate"],
)
def test_an_expanded_input_too_large_for_memory(device, function):
    with pytest.raises(torch.OutOfMemoryError):
        function(expanded((3, *HUGE), device))
    assert not function(expanded((3, 8, 8), device)).any()


@contextlib.contextmanager
def full_gpu():
    """Inside, torch's allocator has nothing to hand out."""
    held = []
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-9)
    try:
        for power in range(30, 8, -1):  # what is free in the segments that are still in use
            with contextlib.suppress(torch.OutOfMemoryError):
                while True:
                    held.append(torch.empty(1 << power, dtype=torch.uint8, device="cuda"))
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.gpu
def test_no_memory_for_the_workspace():
    # Images at uneven steps are several jobs, whose descriptors go to the workspace.
    image = noise((2, 3, 3, 40, 50), torch.float64, "cuda")[:, :2]
    expected = tvr.resize(image, (20, 30))
    out = torch.zeros_like(expected)
    with full_gpu(), pytest.raises(torch.OutOfMemoryError, match="workspace"):
        tvr.resize(image, (20, 30), out=out)
    assert not out.any()
    assert torch.equal(tvr.resize(image, (20, 30), out=out), expected)


@pytest.mark.gpu
@pytest.mark.parametrize("match", [None, "pillow-13"])
def test_padding_has_no_weights(match):
    image = noise((1, 2, 200_000), torch.uint8, "cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    result = tvr.preprocess(
        [image], (2, 4), center_crop=(2, 100_000), dtype=torch.uint8, match=match
    )
    # Each of the 100,000 columns would have as many weights.
    assert torch.cuda.max_memory_allocated() - before < 16 << 20
    expected = torch.nn.functional.pad(tvr.resize(image, (2, 4), match=match), [49_998] * 2)
    assert torch.equal(result[0], expected)


@pytest.mark.gpu
def test_no_memory_for_a_gradient():
    image = noise((3, 40, 50), device="cuda").requires_grad_()
    result = tvr.resize(image, (20, 30))
    upstream = torch.ones_like(result)

    def gradient():
        return torch.autograd.grad(result, image, upstream, retain_graph=True)[0]

    before = gradient()
    with full_gpu(), pytest.raises(torch.OutOfMemoryError, match="could not allocate"):
        gradient()
    assert torch.equal(gradient(), before)


# Had any of the calls below begun by allocating, it would have run out of memory instead.


@resizes
@pytest.mark.parametrize(
    ("shape", "size", "message"),
    [
        ((1, 3, 8, 8), (1 << 31, 1 << 20), r"2\^31"),
        ((1, 3, 8, 8), (1 << 30, 1 << 30), r"2\^60 bytes"),
        ((1, 3, *HUGE), (1 << 30, 1 << 30), r"2\^60 bytes"),
        ((1, 300, 8, 8), (2**31 - 1, 2**31 - 1), "too large"),
        ((1, 1 << 31, 8, 8), (1000, 1000), r"2\^31"),
        ((1, 3, 1 << 30, 1 << 30), HUGE, r"2\^60 bytes"),
        ((1, 1, 1 << 31, 1 << 20), HUGE, r"2\^31"),
    ],
)
def test_past_a_limit(device, resize, shape, size, message):
    with pytest.raises(ValueError, match=message):
        resize(expanded(shape, device), size)


@pytest.mark.parametrize("function", [tvr.resize, tvr.preprocess, tvr.interpolate])
def test_too_many_images(device, function):
    with pytest.raises(ValueError, match=r"fewer than 2\^31 images"):
        function(expanded((1 << 31, 3, 200, 200), device), (300, 300))


@pytest.mark.parametrize(
    "image", [torch.zeros(3, 8, 8), PIL.Image.new("RGB", (8, 8))], ids=["tensor", "PIL"]
)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*HUGE, (1 << 31, 2)), r"size .*2\^31"),
        ((*HUGE, (4, 4), "cubic"), "interpolation"),
        ((1 << 31, 1 << 20, (4, 4)), r"the crop .*2\^31"),
        ((1 << 64, 8, (4, 4)), "the crop is too large"),
    ],
)
def test_a_crop_is_checked_before_it_is_padded(image, arguments, message):
    with pytest.raises(ValueError, match=message):
        tvr.resized_crop(image, 0, 0, *arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"boxes": [(0, 0, 0, 4)]}, "image 0: box"), ({"mean": [0, 0]}, "mean has 2 values")],
)
def test_preprocess_checks_its_steps_before_it_copies(device, arguments, message):
    with pytest.raises(ValueError, match=message):
        tvr.preprocess(expanded((1, 3, *HUGE), device), (4, 4), **arguments)


def test_a_crop_may_start_anywhere(device):
    assert not tvr.resized_crop(noise((3, 8, 8), device=device), 1 << 31, 0, 5, 5, (4, 4)).any()


@pytest.mark.parametrize("n", [1 << 31, 1 << 64, -(1 << 64)])
@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda x, n: tvr.resize(x, None, max_size=n), "max_size"),
        (lambda x, n: tvr.resize_batch(x, None, max_size=n), "max_size"),
        (lambda x, n: tvr.preprocess(x, None, max_size=n), "max_size"),
        (lambda x, n: tvr.interpolate(x, (4, n)), "size"),
        (lambda x, n: tvr.resize_batch(x, [(4, 4), (4, n)]), "image 1: size"),
        (lambda x, n: tvr.preprocess(x, 4, center_crop=n), "center_crop"),
        (lambda x, n: tvr.preprocess(x, 4, boxes=[(0, 0, 4, 4), (n, 0, 4, 4)]), "image 1: boxes"),
    ],
)
def test_an_integer_of_any_size_is_refused_by_name(call, name, n):
    with pytest.raises(ValueError, match=f"^{name} must .*{n}"):
        call(torch.zeros(2, 3, 8, 8), n)


@pytest.mark.parametrize("cap", [1 << 31, 1 << 40, 1 << 64])
def test_a_cap_may_be_past_the_limit(cap):
    image = noise((3, 8, 12))
    assert torch.equal(tvr.preprocess([image], 4, max_size=cap)[0], tvr.resize(image, 4, 2, cap))
    with pytest.raises(ValueError, match=r"size .*2\^31"):
        tvr.preprocess([image], 2**31 - 1, max_size=cap, center_crop=4)


def test_a_signal_past_the_limit(device):
    with pytest.raises(ValueError, match=r"2\^60 bytes"):
        tvr.correlate(expanded([1 << 60], device), torch.ones(3, device=device))


def test_the_limits_do_not_apply_to_no_images(device):
    assert tvr.resize(torch.empty(1 << 31, 0, 8, 8, device=device), (4, 5)).shape[0] == 1 << 31


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"std": 0}, r"std\[0\]"),
        ({"mean": [0, float("nan"), 0]}, r"mean\[1\]"),
        ({"mean": 0.5, "dtype": torch.uint8}, "floating"),
        ({"dtype": torch.bool}, "no conversion"),
    ],
)
def test_preprocess_checks_its_conversion_before_it_allocates(device, arguments, message):
    with pytest.raises(ValueError, match=message):
        tvr.preprocess(noise((1, 3, 8, 8), device=device), HUGE, **arguments)
