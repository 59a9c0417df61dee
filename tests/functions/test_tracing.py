"""`torch.jit.trace` gives a graph that is right at other sizes, or an error while tracing."""

import pytest
import torch
from support.graphs import needs_torchscript
from support.tensors import interleave, noise

import tvresize_torch as tvr

pytestmark = [needs_torchscript, pytest.mark.filterwarnings("ignore")]

FROZEN = {
    "scale_factor": lambda x: tvr.interpolate(x, scale_factor=2.0),
    "size from a shape": lambda x: tvr.interpolate(x, size=x.shape[-2:]),
    "resize to a shape": lambda x: tvr.resize(x, (3, x.shape[-1] * 2)),
    "short side": lambda x: tvr.resize(x, 3),
    "long side": lambda x: tvr.resize(x, None, max_size=3),
    "nearest": lambda x: tvr.resize_nearest(x, 3),
    "crop": lambda x: tvr.resized_crop(x, 0, 0, x.shape[-2] - 1, 3, (2, 2)),
    "random crop": tvr.RandomResizedCrop(3),
    "sizes": lambda x: tvr.resize_batch([x[0]], [x.shape[-2:]])[0],
    "max_size": lambda x: tvr.preprocess(x, 2, max_size=x.shape[-1]),
    "center_crop": lambda x: tvr.preprocess(x, 2, center_crop=x.shape[-1]),
    "boxes": lambda x: tvr.preprocess(x, (2, 2), boxes=x[:, 0, 0].abs().long() + 1),
    "flip": lambda x: tvr.preprocess(x, (2, 2), flip=x[:, 0, 0, 0] > 0),
    "one flip": lambda x: tvr.preprocess(x, (2, 2), flip=[x.sum() > 0]),
    "mean": lambda x: tvr.preprocess(x, (2, 2), mean=x.mean()),
}
CONSTANT = {
    "resize": lambda x: tvr.resize(x, (3, 5)),
    "the example's size": tvr.Resize((4, 4)),
    "crop": lambda x: tvr.resized_crop(x, 1, 1, 3, 3, (5, 5)),
    "interpolate": lambda x: tvr.interpolate(x, (4, 4), mode="bilinear"),
    "nearest": lambda x: tvr.resize_nearest(x, (3, 5)),
    "batch": lambda x: tvr.resize_batch([x[0]], (3, 5))[0],
    "batch by its short side": lambda x: tvr.resize_batch([x[0]], 3)[0],
    "preprocess": lambda x: tvr.preprocess(x, 3, flip=[True], mean=0.5),
}


@pytest.mark.parametrize("function", FROZEN.values(), ids=FROZEN)
def test_what_would_be_frozen_is_refused(function):
    with pytest.raises(RuntimeError, match=r"torch\.jit\.trace would record"):
        torch.jit.trace(function, noise((1, 3, 4, 4)))


@pytest.mark.parametrize("function", CONSTANT.values(), ids=CONSTANT)
def test_constant_arguments_serve_every_size(function):
    traced = torch.jit.trace(function, noise((1, 3, 4, 4)))
    for image in [interleave(noise((1, 3, 6, 9))), noise((1, 3, 3, 2))]:
        assert torch.equal(traced(image), function(image))
