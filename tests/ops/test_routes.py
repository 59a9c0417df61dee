"""Every public function through eager mode, torch.compile, torch.export and AOTInductor.

Each graph is made from one example, and then run on other sizes and in the other memory format.
"""

import pytest
import torch
from support.graphs import Call
from support.tensors import interleave, noise
from torch.export import Dim

import tvresize_torch as tvr

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("fresh_compiler")]

TRANSFORM = tvr.Resize(6)
STEPS = {"boxes": [(0, 1, 5, 4), (-1, 0, 6, 6)], "flip": [True, False], "center_crop": 4}


def as_bytes(image):
    return (image > 0).byte() * 255


# On [N, 3, H, W].
CALLS = {
    "resize": lambda x: [
        tvr.resize(x, (4, 5), "bicubic"),
        tvr.resize(x, x.shape[-1] // 2),
        tvr.resize(x, None, max_size=x.shape[-2] + 3),
        tvr.resize(x.permute(0, 2, 3, 1), (5, 3), layout="NHWC"),
        tvr.resize(x, (3, 4), out=x.new_empty(x.shape[0], 3, 3, 4)),
        tvr.resize(as_bytes(x), 5, "box", match="pillow"),
        tvr.resize(x, (3, 4), "nearest", match="pillow", out=x.new_empty(x.shape[0], 3, 3, 4)),
        tvr.resize(x[..., :1, :1].contiguous(), (3, 4)),
    ],
    "Resize": lambda x: [TRANSFORM(x)],
    "resized_crop": lambda x: [
        tvr.resized_crop(x, 1, 2, 4, 3, (7, 7)),
        tvr.resized_crop(x, -1, -2, 5, 6, (7, 7)),
    ],
    "resize_nearest": lambda x: [tvr.resize_nearest(x, (5, 11), coordinates="half_pixel")],
    "interpolate": lambda x: [
        tvr.interpolate(x, scale_factor=1.5, mode="bilinear"),
        tvr.interpolate(x, x.shape[-1] + 1),
        tvr.interpolate(x, scale_factor=0.7, mode="area"),
        tvr.interpolate(x[:, :, 0], x.shape[-1] + 2, mode="linear", antialias=True),
        tvr.interpolate(x[:, :, None], scale_factor=(3, 1.5, 0.6), mode="tricubic"),
    ],
    "resize_batch": lambda x: [
        *tvr.resize_batch([x[0], x[1, :, 1:]], [(3, 4), (8, 2)]),
        *tvr.resize_batch([x[0].permute(1, 2, 0)], x.shape[-1] // 2, layout="HWC"),
        *tvr.resize_batch([as_bytes(x[0])], 5, match="torchvision"),
    ],
    "preprocess": lambda x: [
        tvr.preprocess(x, (4, 6)),
        tvr.preprocess(x, (4, 6), dtype=torch.float16),
        tvr.preprocess(as_bytes(x), (4, 6), dtype=torch.uint8),
        tvr.preprocess(x, None, max_size=9, memory_format=torch.channels_last),
        tvr.preprocess([x[0], x[1, :, 1:]], 5, mean=[0.5, 0.4, 0.3], std=0.2, **STEPS),
        tvr.preprocess(
            as_bytes(x),
            5,
            match="pillow-12.3",
            lookup=x[0, 0, 0, 0] * torch.arange(256, device=x.device),
        ),
    ],
    "letterbox": lambda x: [
        *tvr.letterbox(as_bytes(x), (8, 12), fill=114, channels=(2, 1, 0), scale=False),
        *tvr.letterbox([x[0], x[1, :, 1:]], 16, multiple=3, enlarge=False, flip=[True, False]),
        *tvr.letterbox(x[None], 7, out=x.new_empty(1, x.shape[0], 3, 7, 7)),
    ],
    "patchify": lambda x: [
        *tvr.patchify(as_bytes(x), (8, 4), 2, merge=2, frames=2, match="torchvision"),
        *tvr.patchify([x[0], x[1, :, 1:]], [(4, 6), (2, 2)], 2, order="HWC", pad_to=7),
        *tvr.patchify([x, x[:1]], (x.shape[-2] // 2 * 2, 4), 2, frames=3),
    ],
    "correlate": lambda x: [tvr.correlate(x, x[0, 0, :2, :3])],
}


def everything(image):
    """Flat, so that the graph holds a view that depends on each result's memory format."""
    return [result.flatten() for call in CALLS.values() for result in call(image)]


def compiled(example, _):
    function = torch.compile(everything, fullgraph=True, dynamic=True)
    function(example)
    return function


def export(example):
    dynamic = [dict.fromkeys([0, 2, 3], Dim.DYNAMIC)]
    return torch.export.export(Call(everything), (example,), dynamic_shapes=dynamic)


def exported(example, _):
    return export(example).run_decompositions().module()


def ahead_of_time(example, folder):
    """AOTInductor's own code assumes the example's strides, so it is made to check them."""
    path = torch._inductor.aoti_compile_and_package(export(example), package_path=f"{folder}/a.pt2")
    return torch._inductor.aoti_load_package(path)


def test_no_public_function_is_left_out():
    graphless = {"RandomResizedCrop", "capi", "enable", "disable", "fuse", "onnx_translations"}
    graphless.add("decode")  # tests/decode has it between graphs
    assert set(CALLS) == set(tvr.__all__) - graphless


@pytest.mark.parametrize("route", [compiled, exported, ahead_of_time])
@pytest.mark.parametrize(
    "formats", [(torch.clone, interleave), (interleave, torch.clone)], ids=["planar", "interleaved"]
)
def test_equal_results_or_a_refusal(device, route, formats, tmp_path, monkeypatch):
    monkeypatch.setenv("AOTI_RUNTIME_CHECK_INPUTS", "1")
    same, other = formats
    run = route(same(noise((4, 3, 10, 13), device=device)), tmp_path)
    # An older torch makes a decomposed program refuse all but its example's orientation.
    turns = route is compiled or torch.__version__ >= "2.16"
    shapes = [(2, 3, 31, 12), (5, 3, 9, 9)] if turns else [(2, 3, 12, 31), (5, 3, 9, 10)]
    for arrange, shape in [(same, shapes[0]), (same, shapes[1]), (other, (2, 3, 14, 17))]:
        image = arrange(noise(shape, device=device))
        if route is ahead_of_time and arrange is other:
            with pytest.raises(RuntimeError):
                run(image)
        else:
            torch.testing.assert_close(run(image), everything(image), rtol=0, atol=0)
