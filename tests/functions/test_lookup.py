"""`preprocess`'s `lookup`. test_same_bytes.py has it under a `match`."""

import functools

import pytest
import torch
from support import reference
from support.tensors import DTYPES, MODES, interleave, noise
from torchvision import transforms as v1

import tvresize_torch as tvr

STEPS = {"boxes": [(-3, 2, 30, 41), (4, 4, 9, 9)], "center_crop": (20, 30), "flip": [True, False]}


def pixels(device="cpu"):
    return noise((2, 3, 37, 50), torch.uint8, device)


def looked_up(batch, table):
    return reference.bits(table).expand(3, 256)[torch.arange(3)[:, None, None], batch.cpu().long()]


@pytest.mark.every_plan
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(256,), (1, 256), (3, 256)], ids=str)
def test_each_byte_is_replaced_by_its_entry(device, dtype, shape):
    for i, (mode, antialias) in enumerate(MODES):
        images = interleave(pixels(device)) if i % 2 else pixels(device)
        table = noise(shape, dtype, device if i % 3 else "cpu")
        steps = {"interpolation": mode, "antialias": antialias, **STEPS}
        result = tvr.preprocess(images, (23, 25), lookup=table, **steps)
        resized = tvr.preprocess(images, (23, 25), dtype=torch.uint8, **steps)
        assert (result.dtype, result.device) == (dtype, images.device)
        assert torch.equal(reference.bits(result), looked_up(resized, table))


@pytest.mark.parametrize(
    "view",
    [
        lambda table: table.T.contiguous().T,
        lambda table: table.repeat(1, 2)[:, ::2],
        lambda table: table[0].expand(3, 256),
        lambda table: table[0, 0].expand(256),
        lambda table: torch.complex(table, table).conj().imag,
        lambda table: torch.nn.Parameter(table, requires_grad=False),
    ],
    ids=["transposed", "gaps", "expanded rows", "one value", "negated", "subclass"],
)
def test_any_strides_or_subclass(device, view):
    images, table = pixels(device), view(noise((3, 256), device=device))
    result = tvr.preprocess(images.movedim(1, -1), (8, 9), lookup=table, layout="NHWC")
    expected = looked_up(tvr.resize(images, (8, 9)), table.resolve_neg())
    assert torch.equal(reference.bits(result), expected)


def test_a_ramp_through_to_tensor_and_normalize_gives_their_bits(device):
    steps = v1.Compose([v1.ToTensor(), v1.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])])
    ramp = torch.arange(256, dtype=torch.uint8).expand(3, 1, 256)
    table = steps(v1.functional.to_pil_image(ramp))[:, 0]
    result = tvr.preprocess(pixels(device), (23, 25), match="pillow", lookup=table)
    for ours, image in zip(result.cpu(), pixels(), strict=True):
        assert torch.equal(ours, steps(v1.Resize((23, 25))(v1.functional.to_pil_image(image))))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"lookup": list(range(256))}, TypeError, "lookup must be a tensor"),
        ({"lookup": torch.zeros(255)}, ValueError, r"shape \[256\] or \[3, 256\], got \[255\]"),
        ({"lookup": torch.zeros(2, 256)}, ValueError, "lookup must have shape"),
        ({"lookup": torch.zeros(3, 1, 256)}, ValueError, "lookup must have shape"),
        ({"lookup": torch.zeros(256, dtype=torch.complex64)}, ValueError, "lookup: dtype"),
        ({"lookup": torch.zeros(256, device="meta")}, ValueError, "lookup is on meta"),
        ({"lookup": torch.zeros(256, requires_grad=True)}, RuntimeError, "lookup needs a gradient"),
        ({"mean": 0.5}, ValueError, "lookup excludes mean and std"),
        ({"std": 0.5}, ValueError, "lookup excludes mean and std"),
        ({"dtype": torch.float16}, ValueError, "lookup sets the result's dtype to torch.float32"),
        ({"images": torch.zeros(1, 3, 4, 4)}, ValueError, "lookup needs uint8 images"),
    ],
)
def test_mistakes(arguments, error, words):
    with pytest.raises(error, match=words):
        tvr.preprocess(**{"images": pixels(), "size": 4, "lookup": torch.zeros(256), **arguments})


@pytest.mark.parametrize("shape", [(), (255,), (0, 256), (2, 256), (3, 1, 256)], ids=str)
def test_the_op_checks_the_shape_itself(shape):
    steps = ([4], 0, "bilinear", True, None, None, None, None, None, torch.float32, False, "CHW")
    with pytest.raises(ValueError, match="lookup"):
        torch.ops.tvresize.preprocess([pixels()], *steps, lookup=torch.zeros(shape))


@pytest.mark.gpu
def test_a_cuda_graph_reads_a_table_on_the_gpu_at_each_replay():
    images, table = pixels("cuda"), torch.zeros(3, 256, device="cuda")
    call = functools.partial(tvr.preprocess, images, (8, 9), match="pillow-13", lookup=table)
    call()  # loads the kernels
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = call()
    table.copy_(noise((3, 256)))
    graph.replay()
    expected = looked_up(tvr.resize(images, (8, 9), match="pillow-13"), table)
    assert torch.equal(reference.bits(result), expected)
