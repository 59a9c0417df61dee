"""Arguments and images as programs hold them are taken like plain ones."""

import enum
import io

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchvision.transforms.v2
from PIL import Image
from support import ROOT
from support.tensors import noise
from torchvision.transforms import functional as v1
from torchvision.transforms.v2 import functional as v2

import tvresize_torch as tvr

pytestmark = pytest.mark.usefixtures("any_size")


class Modes(str, enum.Enum):
    BILINEAR = "bilinear"


class Tagged(torch.Tensor):
    """Like MONAI's, it passes something on to each result."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        result = super().__torch_function__(func, types, args, kwargs)
        if isinstance(result, cls):
            result.tag = getattr(args[0], "tag", None)
        return result


def taken(call, entry):
    """The original's result and ours."""
    theirs = call()
    with tvr.enable() as calls:
        ours = call()
    assert calls.taken == {entry: 1} and not calls.passed
    return theirs, ours


@pytest.mark.parametrize("integer", [int, np.int64, np.uint8, torch.tensor])
def test_interpolate_takes_an_enum_and_any_integer(integer, device):
    image, size = noise((1, 3, 9, 12), device=device), (integer(20), integer(14))
    results = taken(lambda: F.interpolate(image, size, mode=Modes.BILINEAR), "interpolate")
    torch.testing.assert_close(*results, check_stride=True)


@pytest.mark.parametrize("integer", [np.int64, np.int32, torch.tensor])
@pytest.mark.parametrize("sides", [(20, 14), (20,)], ids=str)
@pytest.mark.parametrize("resize", [v1.resize, v2.resize], ids=["v1", "v2"])
def test_torchvision_takes_any_integer(resize, sides, integer, device):
    image, size = noise((3, 9, 12), device=device), list(map(integer, sides))
    torch.testing.assert_close(
        *taken(lambda: resize(image, size), "torchvision"), check_stride=True
    )


@pytest.mark.parametrize("integer", [np.int64, np.uint8, torch.tensor])
def test_pillow_takes_any_integer(integer):
    image = v2.to_pil_image(noise((3, 30, 40), torch.uint8))
    theirs, ours = taken(lambda: image.resize((integer(20), integer(14))), "pillow")
    assert ours == theirs and type(ours.width) is int


@pytest.mark.parametrize(
    ("resize", "dtype", "entry"),
    [
        (lambda x: F.interpolate(x, 20, mode="bilinear"), torch.float32, "interpolate"),
        (lambda x: v1.resize(x, 20), torch.float32, "torchvision"),
        (lambda x: v2.resize(x, 20), torch.float32, "torchvision"),
        (lambda x: v2.resize(x, 20, v2.InterpolationMode.NEAREST), torch.uint8, "torchvision"),
    ],
)
def test_a_subclass_is_taken_and_kept(resize, dtype, entry, device):
    image = noise((1, 3, 9, 12), dtype, device).as_subclass(Tagged)
    image.tag = "scan"
    theirs, ours = taken(lambda: resize(image), entry)
    assert type(ours) is Tagged and ours.tag == theirs.tag == "scan"
    torch.testing.assert_close(ours, theirs, check_stride=True)


def test_a_subclass_keeps_its_bytes_on_the_cpu():
    image = noise((3, 90, 120), torch.uint8).as_subclass(Tagged)
    expected = [resize(image, 37) for resize in (v1.resize, v2.resize)]
    with tvr.enable() as calls:
        assert all(map(torch.equal, [v1.resize(image, 37), v2.resize(image, 37)], expected))
    assert calls.taken == {"torchvision": 1}


PHOTO = v2.to_pil_image(noise((3, 30, 40), torch.uint8))


def rotated_tiff():
    file = io.BytesIO()
    PHOTO.save(file, "TIFF", tiffinfo={274: 6}, compression="tiff_lzw")
    return Image.open(file)


class TurnsAsItLoads(Image.Image):
    """As that file does in Pillow 10."""

    def __init__(self):
        vars(self).update(vars(PHOTO.copy()))

    def load(self):
        if self.size == PHOTO.size:
            self.im = PHOTO.transpose(Image.Transpose.ROTATE_270).im
            self._size = self.im.size
        return super().load()


@pytest.mark.parametrize("open_image", [rotated_tiff, TurnsAsItLoads])
@pytest.mark.parametrize("size", [(16, 20), PHOTO.size, PHOTO.size[::-1]], ids=str)
def test_an_image_is_loaded_before_its_size_is_read(open_image, size):
    loaded = open_image()
    loaded.load()
    assert loaded.size == PHOTO.size[::-1]
    expected = loaded.resize(size, Image.Resampling.BILINEAR).tobytes()
    with tvr.enable():
        assert open_image().resize(size, Image.Resampling.BILINEAR).tobytes() == expected
    assert tvr.resize(open_image(), size[::-1]).tobytes() == expected
    assert tvr.resized_crop(open_image(), 0, 0, 40, 30, size[::-1]).tobytes() == expected
    batch = tvr.preprocess([open_image()], size[::-1], dtype=torch.uint8, match="pillow")
    assert v2.to_pil_image(batch[0]).tobytes() == expected


def test_the_oldest_pillow_that_we_match_is_the_declared_minimum():
    oldest = min(float(name[7:]) for name in tvr._C.MATCHES if name.startswith("pillow-"))
    assert f'"pillow>={oldest:g}"' in (ROOT / "pyproject.toml").read_text()


def test_torchvision_gets_an_unaligned_tensor_that_we_refuse(any_size):
    image = torch.frombuffer(bytearray(120_001), dtype=torch.float32, offset=1).view(3, 100, 100)
    with tvr.enable() as calls:
        assert not torchvision.transforms.v2.functional.resize(image, [200, 200]).any()
    assert not calls.taken and calls.passed == {("torchvision", "not offered"): 1}
