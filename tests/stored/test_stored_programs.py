"""Programs that earlier releases saved, under torch 2.11, still run and are right.

A file in tests/data is never replaced. A new op or argument gets a new file: add its function to
PROGRAMS, and run `python -m stored.test_stored_programs NAME` in tests/.
"""

import sys

import pytest
import torch
from support import DATA
from support.graphs import Call, needs_torchscript
from support.tensors import interleave, noise

import tvresize_torch as tvr

ops = torch.ops.tvresize


def resizes(image):
    return [
        tvr.resize(image, (4, 5)),
        tvr.resize(image, (3, 4), "lanczos", out=image.new_empty(2, 3, 3, 4)),
        tvr.resize_nearest(image, (5, 11), coordinates="half_pixel", rounding="ceil"),
        tvr.interpolate(image, scale_factor=1.3, mode="bicubic"),
        *tvr.resize_batch([image[0], image[1]], [(3, 4), (8, 2)]),
        tvr.preprocess(image, 5, boxes=[(0, 1, 5, 4)] * 2, flip=[1, 0], center_crop=4, mean=0.5),
    ]


def the_rest(image):
    """The other ops, empty lists, and views that depend on a result's memory format."""
    transposed = ("bilinear", True, "default", "floor", [], True)
    return [
        tvr.correlate(image, image[0, 0, :2, :3]),
        ops._correlate_kernel_gradient(image, image[..., 2:, 3:], 2),
        ops.resample(image, (11, 4), *transposed),
        tvr.preprocess([image[0], image[1]], (4, 5)),
        tvr.resize(image, (4, 5)).permute(0, 2, 3, 1).view(2, -1),
        ops.resize(image[..., :1, :1].reshape(6, 1, 1).clone(), (2, 3)).permute(1, 2, 0).view(-1),
        *tvr.resize_batch([image[0], image[1].contiguous()], (4, 5)),
        *tvr.resize_batch([image[0].permute(1, 2, 0)], (4, 5), layout="HWC"),
    ]


def traced(image):
    return (tvr.resize(image, (4, 5)), *tvr.resize_batch([image[0], image[1]], [(3, 4), (8, 2)]))


def stated_formats(image):
    return [*resizes(image), *the_rest(image)]


def matches(image):
    """Each rule, in each op that takes one."""
    pixels, table = (image * 40 + 128).clamp(0, 255).byte(), image.flatten()[:256]
    return [
        tvr.resize(pixels, (3, 8), "box", match="pillow-13"),
        tvr.resize(pixels, (3, 8), match="pillow-11.3", out=pixels.new_empty(2, 3, 3, 8)),
        tvr.resize(image, (7, 7), "nearest", match="pillow-12.3"),
        ops.resample(
            image, (9, 9), "nearest", False, "default", "floor", [], True, True, "pillow-13"
        ),
        tvr.resize(image, (4, 5), "hamming"),
        *tvr.resize_batch([pixels[0], pixels[1]], [(3, 4), (8, 2)], match="torchvision"),
        tvr.preprocess(pixels, 5, match="pillow-13", lookup=table),
    ]


def whole_inputs(image):
    """Canvases, channels, clips, patches and `out`."""
    pair, clips = [image[0], image[1]], image[None]
    placed = {"canvas": (5, 6), "offsets": [(1, -1), (0, 2)], "channels": (2, 0), "scale": False}
    return [
        tvr.preprocess(pair, [(3, 4), (8, 2)], **placed, fill=[0.5, 2]),
        *tvr.letterbox(clips, (4, 7), out=image.new_empty(1, 2, 3, 4, 7)),
        *tvr.patchify(pair, [(4, 8), (4, 4)], 2, merge=2, frames=2, order="HWC", pad_to=9),
        *tvr.patchify(clips, (6, 3), 3, frames=3),
    ]


def ranks(image):
    """Lines, volumes and `area`."""
    volume, transposed = image.transpose(0, 1)[None], ("area", False, "default", "floor", [], True)
    return [
        tvr.interpolate(image[:, :, 0], 13, mode="linear", align_corners=True),
        tvr.interpolate(image, (3, 4), mode="area"),
        tvr.interpolate(volume, scale_factor=(2, 0.7, 1.3), mode="tricubic", antialias=True),
        tvr.interpolate(volume, (3, 5, 4), mode="nearest-exact"),
        ops.resample(volume, (5, 4, 11), *transposed),
    ]


# Each file's function, and how its example lay in memory.
PROGRAMS = {
    "exported_by_0.1.pt2": (resizes, torch.clone),
    "exported_by_0.1_interleaved.pt2": (the_rest, interleave),
    "exported_with_stated_formats.pt2": (stated_formats, interleave),
    "exported_with_matches.pt2": (matches, interleave),
    "exported_with_canvases.pt2": (whole_inputs, interleave),
    "exported_with_ranks.pt2": (ranks, interleave),
    "traced_by_0.1.pt": (traced, interleave),
}
EXPORTED = [name for name in PROGRAMS if name.endswith(".pt2")]


@pytest.mark.parametrize(
    "name", [*EXPORTED, pytest.param("traced_by_0.1.pt", marks=needs_torchscript)]
)
def test_a_stored_program_equals_eager(name):
    function, arrange = PROGRAMS[name]
    path, image = DATA / name, arrange(noise((2, 3, 8, 9), seed=1))
    module = torch.export.load(path).module() if name in EXPORTED else torch.jit.load(path)
    torch.testing.assert_close(module(image), function(image), rtol=0, atol=0, check_stride=True)


def test_every_op_that_export_records_is_stored():
    graphs = [torch.export.load(DATA / name).graph for name in EXPORTED]
    stored = {str(node.target) for graph in graphs for node in graph.nodes}
    names = [
        name for name in torch._C._dispatch_get_all_op_names() if name.startswith("tvresize::")
    ]
    missing = {name for name in names if f"{name.replace('::', '.')}.default" not in stored}
    private = ["_resize_batch_eager", "_check_preprocess", "_pack", "_replace_kernels"]
    private += ["_augment", "_decode_jpegs", "_empty", "_handle", "_preprocess_within"]
    assert missing == {f"tvresize::{name}" for name in private}


def test_the_op_that_traces_hold_still_returns_a_list():
    images = [noise((3, 8, 9)), interleave(noise((3, 5, 4)))]
    results = ops._resize_batch_eager(images, [4, 5], "bilinear", True, "CHW")
    expected = tvr.resize_batch(images, (4, 5))
    torch.testing.assert_close(results, expected, rtol=0, atol=0, check_stride=True)


def save(name):
    function, arrange = PROGRAMS[name]
    example = (arrange(noise((2, 3, 8, 9))),)
    with (DATA / name).open("xb") as file:
        if name not in EXPORTED:
            return torch.jit.save(torch.jit.trace(function, example), file)
        program = torch.export.export(Call(function), example)
        for node in program.graph.nodes:
            node.meta.pop("stack_trace", None)  # it holds paths
        torch.export.save(program, file)


if __name__ == "__main__":
    save(sys.argv[1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [0, 2])
def test_an_older_op_still_has_its_rule_for_vmap(count):
    lines, sampling = noise((count, 1, 3, 8)), ("area", False, "default", "floor", [], False)
    mapped = torch.vmap(lambda line: ops.resample_nd(line, [5], *sampling))(lines)
    assert torch.equal(mapped, ops.resample(lines, [5], *sampling))
