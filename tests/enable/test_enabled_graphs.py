"""Compilers, exporters and tracers under `enable`."""

import io
import os
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from support.graphs import Call, needs_torchscript, ours_in, recording
from support.reference import assert_resized, assert_transposed
from support.tensors import interleave, noise
from torchvision import transforms, tv_tensors
from torchvision.transforms import v2

import tvresize_torch as tvr

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("any_size", "fresh_compiler")]


def enlarge(x):
    return F.interpolate(x, scale_factor=2.0, mode="bicubic")


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_floating_call_and_its_gradient_become_our_op(dynamic, device):
    graphs = []
    compiled = torch.compile(enlarge, backend=recording(graphs), fullgraph=True, dynamic=dynamic)
    with tvr.enable() as calls:
        for sides in [(9, 12), (14, 7)] if dynamic else [(9, 12)]:
            image = interleave(noise((2, 3, *sides), device=device)).requires_grad_()
            result = compiled(image)
            upstream = torch.randn_like(result)
            result.backward(upstream)
            assert_resized(result, image, "bicubic", False)
            assert_transposed(image.grad, upstream, sides, "bicubic", False)
    assert [ours_in([graph]) for graph in graphs] == [1, 1]
    assert not any("index" in graph.code or "upsample" in graph.code for graph in graphs)
    assert not calls.taken and not calls.passed


@pytest.mark.parametrize(("axes", "mode"), [(1, "linear"), (2, "area"), (3, "trilinear")])
def test_so_do_other_ranks_and_area(axes, mode, device):
    def function(x):
        return F.interpolate(x, scale_factor=1.7, mode=mode)

    graphs, input = [], noise((2, 4, *(5, 9, 12)[-axes:]), device=device)
    input = (interleave(input, axes) if axes > 1 else input).requires_grad_()
    with tvr.enable():
        ours = torch.compile(function, backend=recording(graphs), fullgraph=True)(input)
    # Compiled, since on a GPU torch then chooses other strides than it does eagerly.
    theirs = torch.compile(lambda x: function(x), backend="aot_eager")(input)
    upstream = torch.randn_like(ours)
    torch.testing.assert_close(ours, theirs, check_stride=True)
    torch.testing.assert_close(*(torch.autograd.grad(y, input, upstream) for y in (ours, theirs)))
    assert [ours_in([graph]) for graph in graphs] == [1, 1]


@pytest.mark.parametrize("layout", [torch.clone, interleave])
@pytest.mark.parametrize("channels", [1, 3, 32])
def test_compiled_results_keep_their_dtype_and_strides(layout, channels, device):
    image = layout(noise((2, channels, 6, 7), torch.bfloat16, device))
    compiled = torch.compile(enlarge, backend="aot_eager", fullgraph=True)
    with torch.autocast(device, torch.bfloat16):
        theirs = compiled(image)
        with tvr.enable():
            ours = compiled(image)
    assert (ours.dtype, ours.stride()) == (theirs.dtype, theirs.stride())


@pytest.mark.parametrize(
    "model",
    [
        torch.nn.Upsample(scale_factor=2, mode="bicubic"),
        enlarge,
        transforms.Resize(5),
        v2.Resize(5),
    ],
    ids=["module", "function", "v1", "v2"],
)
def test_a_compiled_model_follows_the_switch(model):
    graphs, image = [], noise((1, 3, 9, 12))
    compiled = torch.compile(model, backend=recording(graphs), fullgraph=True)
    theirs = compiled(image)
    assert ours_in(graphs) == 0
    with tvr.enable():
        ours = compiled(image)
    assert ours_in(graphs) == 1
    assert not torch.equal(ours, theirs)
    torch.testing.assert_close(ours, theirs)
    assert torch.equal(compiled(image), theirs)


@pytest.mark.parametrize("resize", [transforms.Resize(5), v2.Resize(5)], ids=["v1", "v2"])
@pytest.mark.parametrize(
    ("dtype", "switches"),
    [(torch.uint8, {}), (torch.int16, {}), (torch.float32, {"torchvision": False})],
)
def test_these_compiled_transforms_stay_the_originals(resize, dtype, switches, device):
    graphs, image = [], noise((3, 9, 12), dtype, device)
    expected = resize(image)
    with tvr.enable(**switches):
        result = torch.compile(resize, backend=recording(graphs), fullgraph=True)(image)
    assert torch.equal(result, expected)
    assert len(graphs) == 1 and ours_in(graphs) == 0


@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.interpolate(x, scale_factor=2),
        lambda x: F.interpolate(x, scale_factor=(1.01, 2), mode="bicubic"),
        lambda x: F.interpolate(x, 4, mode="area"),
        lambda x: F.interpolate(x[0], 4, mode="linear"),
        lambda x: F.interpolate(x[:, :, None], scale_factor=(1.2, 2, 2), mode="trilinear"),
        lambda x: torch.vmap(enlarge)(x[None]),
    ],
)
def test_these_compiled_calls_stay_torchs(function):
    graphs, image = [], noise((1, 3, 9, 12))
    with tvr.enable():
        result = torch.compile(function, backend=recording(graphs), fullgraph=True)(image)
    torch.testing.assert_close(result, function(image))
    assert len(graphs) == 1 and ours_in(graphs) == 0


def test_there_are_no_new_graphs_or_breaks():
    @torch.compiler.disable(recursive=False)
    def eager(x):
        return F.interpolate(x, (7, 8), mode="bilinear")

    def program(x):
        small = v2.functional.resize(tv_tensors.Image(eager(enlarge(x)) + 1), [5, 6])
        return v2.functional.pil_to_tensor(v2.functional.to_pil_image(small[0]).resize((9, 9)))

    def count():
        torch.compiler.reset()
        graphs = []
        torch.compile(program, backend=lambda graph, _: graphs.append(graph) or graph)(image)
        return len(graphs)

    image = torch.rand(1, 3, 9, 12)
    before = count()
    with tvr.enable() as calls:
        assert count() == before
    assert calls.taken["pillow"] == 1


# Neither graph needs Inductor to compile C++. Its settings can differ by thread, so one does it.
CACHED = """
import concurrent.futures, sys, torch, torch.nn.functional as F
from torch._dynamo.utils import counters
if sys.argv[1] == "on":
    import tvresize_torch
    tvresize_torch.enable()
shrink = torch.compile(lambda x: F.interpolate(x, 9, mode="bicubic", antialias=True))
result = concurrent.futures.ThreadPoolExecutor().submit(shrink, torch.ones(1, 8, 64, 64)).result()
torch.testing.assert_close(result, torch.ones(1, 8, 9, 9))
assert counters["aot_autograd"]["autograd_cache_saved"] == 1
"""


def test_the_caches_on_disk_do_not_serve_our_op_to_other_programs(tmp_path):
    environment = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    for switch in ("on", "off"):
        subprocess.run([sys.executable, "-c", CACHED, switch], env=environment, check=True)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.v1, self.v2 = transforms.Resize([7, 8]), v2.Resize([10, 11])
        self.up = torch.nn.Upsample(scale_factor=2.0, mode="bilinear")

    def forward(self, x):
        return F.interpolate(self.up(self.v2(self.v1(x))), size=[5, 6], mode="bicubic")


def exported(strict):
    return lambda image: torch.export.export(Model(), (image,), strict=strict).graph_module.code


def to_onnx(image):
    program = torch.onnx.export(Model().eval(), (image.float(),), verbose=False)
    return [node.op_type for node in program.model.graph]


def kinds(module):
    return [node.kind() for node in module.inlined_graph.nodes()]


@pytest.mark.parametrize(
    "record",
    [
        exported(strict=False),
        exported(strict=True),
        to_onnx,
        lambda image: torch.fx.symbolic_trace(Call(enlarge)).code,
        lambda image: torch.fx.experimental.proxy_tensor.make_fx(Model())(image).code,
        pytest.param(lambda image: kinds(torch.jit.trace(Model(), image)), marks=needs_torchscript),
    ],
    ids=["export", "strict export", "onnx", "fx", "make_fx", "trace"],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8])
def test_recorders_write_what_they_would_without_us(record, dtype):
    image = noise((1, 3, 9, 12), dtype)
    with tvr.enable():
        recorded = record(image)
    assert recorded == record(image)
    assert "tvresize" not in str(recorded) and "_originals" not in str(recorded)


@needs_torchscript
def test_torchscript_compiles_the_originals():
    image, saved = noise((1, 3, 9, 12)), io.BytesIO()
    with tvr.enable() as calls:
        torch.jit.save(torch.jit.script(Model()), saved)
        saved.seek(0)
        result = torch.jit.load(saved)(image)
    assert torch.equal(result, Model()(image))
    assert not calls.taken and b"tvresize_interpolate" not in saved.getvalue()
