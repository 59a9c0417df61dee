"""PIL images and NumPy arrays in the functions that take lists, and arrays in `resize`."""

import collections.abc
import gc
import io

import numpy as np
import pytest
import torch
from PIL import Image
from support.steps import assert_same
from support.tensors import noise

import tvresize_torch as tvr
from tvresize_torch._inputs import images as inputs

pytestmark = pytest.mark.filterwarnings("error")

RGB = noise((37, 50, 3), torch.uint8).numpy()


def planes(image):
    return torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1)


def closed():
    image = Image.new("L", (4, 4))
    image.close()
    return image


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def in_records(array):
    records = np.zeros(array.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = array
    return records["value"]


ARRAYS = {
    "plain": RGB,
    "grey": RGB[..., 0],
    "BGR": RGB[..., ::-1],
    "upside down": RGB[::-1, ::-2],
    "read-only": read_only(RGB),
    "read-only BGR": read_only(RGB)[..., ::-1],
    "Fortran": np.asfortranarray(RGB),
    "broadcast": np.broadcast_to(RGB[:1], RGB.shape),
    "big-endian": RGB.astype(">u2"),
    "unaligned": in_records(RGB),
    "subclass": RGB.view(np.recarray),
    "reversed side of 1": RGB[:1][::-1],
}


def clean(array):
    return planes(np.array(array, array.dtype.newbyteorder("="), order="C").copy())


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_gives_what_its_tensor_does(name):
    array = ARRAYS[name]
    before = array.copy()
    expected = tvr.resize(clean(array), (9, 11), "bicubic").permute(1, 2, 0).numpy()
    out = np.zeros((9, 11, *array.shape[2:]), expected.dtype)
    for result in [
        tvr.resize(array, (9, 11), "bicubic"),
        tvr.resize(array, (9, 11), "bicubic", out=out),
        *tvr.resize_batch([array, array], (9, 11), "bicubic"),
    ]:
        assert type(result) is np.ndarray
        np.testing.assert_array_equal(result, expected.reshape(out.shape), strict=True)
    assert out.any()
    mean = [0.1, 0.2, 0.3][: clean(array).shape[0]]
    for keywords in [{"mean": mean}, {"channels": (0, 0)}]:
        expected = tvr.letterbox([clean(array)], 12, **keywords)[0]
        assert_same(tvr.letterbox([array], 12, **keywords)[0], expected)
    np.testing.assert_array_equal(array, before)


def test_arrays_may_be_batches_clips_or_have_their_channels_first():
    clips = noise((2, 4, 9, 8, 3), torch.uint8)
    expected = tvr.preprocess(clips.flip(-1), (5, 5), layout="HWC")
    array = clips.numpy()[..., ::-1]
    assert_same(tvr.preprocess(array, (5, 5)), expected)
    assert_same(tvr.preprocess([array[0], array[1].copy()], (5, 5)), expected)
    assert_same(tvr.preprocess(array[0], (5, 5)), expected[0])
    assert_same(tvr.preprocess(np.moveaxis(array, -1, -3), (5, 5), layout="CHW"), expected)
    assert tvr.resize(array, 4).shape == (2, 4, 4, 4, 3)
    assert tvr.resize(array, (2, 6), layout="CHW").shape == (2, 4, 9, 2, 6)


def test_an_array_that_keeps_its_size_is_returned():
    assert tvr.resize(ARRAYS["BGR"], (37, 50)) is ARRAYS["BGR"]


def test_the_transforms_pass_arrays_through():
    sample = {"image": planes(RGB), "other": RGB}
    assert tvr.Resize(8)(sample)["other"] is RGB
    assert tvr.RandomResizedCrop(8)(sample)["other"] is RGB


@pytest.mark.parametrize("call", [tvr.resize, tvr.resize_batch, tvr.preprocess, tvr.letterbox])
def test_a_bare_integer_is_no_filter_for_an_array(call):
    given = RGB if call is tvr.resize else [RGB]
    for number in [1, np.int64(2)]:
        with pytest.raises(ValueError, match="OpenCV and Pillow"):
            call(given, 8, interpolation=number)
    np.testing.assert_array_equal(
        *(call(given, 8, interpolation=mode)[0] for mode in [Image.Resampling.BICUBIC, "bicubic"])
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tvr.resize(RGB[0, 0], 4), ValueError, "inpt needs a height and a width"),
        (lambda: tvr.resize(RGB.astype(object), 4), ValueError, "inpt has dtype object"),
        (lambda: tvr.resize(RGB, (37, 50), out=RGB), ValueError, "overlaps"),
        (lambda: tvr.resize(RGB, (37, 50), out=read_only(RGB)), ValueError, "writeable"),
        (lambda: tvr.resize(RGB, 4, out=torch.ones(1)), TypeError, "out must be a NumPy array"),
        (lambda: tvr.resize(planes(RGB), 4, out=RGB), TypeError, "out is a NumPy array"),
        (lambda: tvr.resize_batch([RGB, planes(RGB)], 4), TypeError, "image 1: must be a NumPy"),
        (
            lambda: tvr.preprocess([RGB, Image.new("L", (4, 4))], 4),
            TypeError,
            "image 1: must be a NumPy",
        ),
        (
            lambda: tvr.preprocess([Image.new("L", (4, 4)), RGB], 4),
            TypeError,
            "image 1: must be a PIL",
        ),
        (lambda: tvr.preprocess([planes(RGB), RGB], 4), TypeError, "image 1: must be a tensor"),
        (
            lambda: tvr.preprocess([RGB, RGB.astype("c8")], 4),
            ValueError,
            "image 1 has dtype complex",
        ),
        (lambda: tvr.preprocess([[RGB, RGB]], 4), TypeError, "image 0: .* a clip is one"),
        (lambda: tvr.preprocess(iter([closed()]), 4), ValueError, "image 0: .*closed"),
        (lambda: tvr.preprocess([Image.new("I;16", (4, 4))], 4), ValueError, "as a uint16 NumPy"),
        (lambda: tvr.letterbox([Image.new("F", (4, 4))], 4), ValueError, "as a float32 NumPy"),
        (lambda: tvr.preprocess([closed()], 4), ValueError, "image 0: .*closed"),
        (lambda: tvr.preprocess(RGB, 4), ValueError, r"single image as \[image\]"),
        (lambda: tvr.preprocess(Image.new("L", (4, 4)), 4), TypeError, "images must be a list"),
        (lambda: tvr.preprocess([Image.new("L", (0, 4))], 4), ValueError, "image 0: is empty"),
        (
            lambda: tvr.preprocess([Image.new(m, (4, 4)) for m in ("RGB", "P")], 4),
            ValueError,
            "image 1: .* got P; convert it",
        ),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


def refilled(frame, fill):
    for value in (1, 2):
        fill(frame, value)
        yield frame


class Reader(collections.abc.Sequence):
    """It has a length, and one buffer."""

    frame = torch.empty(3, 4, 4, dtype=torch.uint8)

    def __len__(self):
        return 2

    def __getitem__(self, i):
        return self.frame.fill_((1, 2)[i])


REFILLED = {
    "tensor": lambda: refilled(torch.empty(3, 4, 4, dtype=torch.uint8), torch.Tensor.fill_),
    "views": lambda: (x[:, 1:] for x in REFILLED["tensor"]()),
    "sequence": Reader,
    "array": lambda: refilled(np.empty((4, 4, 3), np.uint8), np.ndarray.fill),
    "PIL": lambda: refilled(Image.new("L", (4, 4)), lambda x, value: x.paste(value, (0, 0, 4, 4))),
}


@pytest.mark.parametrize("kind", REFILLED)
def test_each_item_of_an_iterable_is_used_as_it_is_yielded(kind):
    make, options = REFILLED[kind], {"dtype": torch.uint8}
    results = [
        tvr.preprocess(make(), (2, 2), **options),
        tvr.letterbox(make(), 2, **options)[0],
        tvr.patchify(make(), (2, 2), 2, **options)[0],
        *([] if kind == "PIL" else [tvr.resize_batch(make(), (2, 2))]),
    ]
    for result in results:
        assert [int(image.max()) for image in result] == [1, 2]


def test_the_transforms_resize_an_array_that_comes_alone():
    assert np.array_equal(tvr.Resize([8, 8])(RGB), tvr.resize(RGB, [8, 8]))
    crop = tvr.RandomResizedCrop(8, match="pillow")
    for array in (RGB, RGB[..., 0]):
        torch.manual_seed(0)
        expected = crop(Image.fromarray(array))
        torch.manual_seed(0)
        assert np.array_equal(crop(array), expected)


@pytest.mark.parametrize("kind", [tvr.Resize, tvr.RandomResizedCrop])
def test_an_array_in_a_sample_is_a_label_beside_an_image_and_else_refused(kind):
    assert kind(8)(planes(RGB), RGB)[1] is RGB
    with pytest.raises(TypeError, match="a NumPy array and no image"):
        kind(8)({"image": RGB, "label": 3})


def from_file(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return Image.open(file)


def bottom_up(image):
    grey = image.convert("L")
    return Image.frombuffer("L", grey.size, grey.tobytes(), "raw", "L", 0, -1)


def in_several_blocks(image):
    return image.resize((2100, 2100), Image.Resampling.NEAREST)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "lanczos", "box"])
@pytest.mark.parametrize(
    "make",
    [Image.Image.copy, lambda image: image.convert("L"), from_file, bottom_up, in_several_blocks],
)
def test_pil_images_get_pillows_bytes(device, make, mode):
    image, box = make(Image.fromarray(RGB)), (3, 2, 44, 30)
    keywords = {"interpolation": mode, "dtype": torch.uint8, "device": device}
    whole, part = tvr.preprocess(
        [image, image],
        (21, 13),
        boxes=[(0, 0, image.height, image.width), (2, 3, 28, 41)],
        **keywords,
    )
    resample = Image.Resampling[mode.upper()]
    assert_same(whole, planes(image.resize((13, 21), resample)))
    assert_same(part, planes(image.crop(box).resize((13, 21), resample)))


def test_only_torchvisions_match_lets_a_pil_image_go_without_antialias():
    image = Image.fromarray(RGB)
    with pytest.warns(UserWarning, match="Anti-alias option is always applied"):
        assert_same(tvr.preprocess([image], 9, antialias=False), tvr.preprocess([image], 9))
    keywords = {"antialias": False, "match": "torchvision"}
    assert_same(
        tvr.preprocess([image], 9, **keywords), tvr.preprocess([planes(RGB)], 9, **keywords)
    )


def test_host_images_are_read_in_place_and_kept_alive():
    image = Image.fromarray(RGB)
    (view,) = inputs.read([image], None, "bilinear").tensors
    image.putpixel((0, 0), (1, 2, 3))
    image.close()
    del image
    gc.collect()
    assert view[0, 0].tolist() == [1, 2, 3]
    for array in [RGB, ARRAYS["read-only BGR"]]:
        assert np.shares_memory(inputs.read([array], None, "bilinear").tensors[0].numpy(), array)
