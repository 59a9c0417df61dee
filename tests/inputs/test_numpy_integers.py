"""NumPy's narrow integers mean what Python's do. Arithmetic in their own type would overflow."""

import numpy as np
import pytest
import torch
from support.tensors import noise
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr

IMAGE = noise((1, 400, 800), torch.uint8)
INPUTS = {
    "tensor": IMAGE,
    "mask": tv_tensors.Mask(IMAGE[0]),
    "PIL": F.to_pil_image(IMAGE),
    "boxes": tv_tensors.BoundingBoxes([[9.0, 8, 700, 300]], format="XYXY", canvas_size=(400, 800)),
}


def assert_same(call):
    results = [call(int), call(np.uint8)]
    tensors = [r if isinstance(r, torch.Tensor) else F.pil_to_tensor(r) for r in results]
    assert torch.equal(*tensors)
    assert str(getattr(results[0], "canvas_size", "")) == str(
        getattr(results[1], "canvas_size", "")
    )


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize(
    "call",
    [
        lambda x, n: tvr.resize(x, n(200), n(3), max_size=n(250)),
        lambda x, n: tvr.resize(x, None, max_size=n(250)),
        lambda x, n: tvr.Resize([n(200)], max_size=n(250))(x),
        lambda x, n: tvr.resized_crop(x, n(200), n(150), n(100), n(250), [n(90), n(200)]),
        lambda x, n: tvr.resized_crop(x, n(250), n(150), n(200), n(250), [n(90), n(200)]),
    ],
    ids=["cap", "long side", "Resize", "crop", "padded crop"],
)
def test_what_torchvision_takes(kind, call):
    assert_same(lambda n: call(INPUTS[kind], n))


@pytest.mark.parametrize(
    "call",
    [
        lambda n: tvr.resize_batch([IMAGE], n(200), max_size=n(250))[0],
        lambda n: tvr.preprocess([IMAGE], n(200), max_size=n(250), center_crop=n(130)),
        lambda n: tvr.preprocess([IMAGE], n(20), boxes=[[n(200)] * 4]),
        lambda n: tvr.resize_nearest(IMAGE, n(200)),
        lambda n: tvr.interpolate(IMAGE[None], scale_factor=n(2)),
    ],
)
def test_the_other_functions(call):
    assert_same(call)
