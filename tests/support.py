"""Inputs and switches that many test files share."""

import contextlib
import ctypes
import mmap
import os
from pathlib import Path

import pytest
import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd

from tvresize_torch import _C, capi

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"

# Whether tests/emulator sends CPU tensors through the CUDA back end.
EMULATED = "libemulator" in os.environ.get("LD_PRELOAD", "")

needs_torchscript = pytest.mark.skipif(
    not hasattr(torch.jit, "trace"), reason="this torch has no torch.jit.trace or script"
)

# For `probe`. A small job on the GPU then gets the kernels that a large one would.
AS_LARGE = "cuda.tables"

# The instruction sets of the CPU back end that this processor has, from worst to best.
_CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
_NEEDS = {
    "portable": set(),
    "avx2": {"avx2", "fma", "f16c"},
    "avx512_vnni": {"avx512bw", "avx512_vnni"},
}
CPU_SETS = [name for name, flags in _NEEDS.items() if flags <= _CPU_FLAGS]

TUNED = [torch.uint8, torch.uint16, torch.int16, torch.float16, torch.bfloat16, torch.float32]
GENERAL = [torch.float64, torch.int8, torch.int32, torch.int64, torch.bool]
DTYPES = TUNED + GENERAL
FLOATING = [dtype for dtype in DTYPES if dtype.is_floating_point]

# (interpolation, antialias)
FILTERS = [
    ("bilinear", True),
    ("bilinear", False),
    ("bicubic", True),
    ("bicubic", False),
    ("lanczos", True),
]
MODES = [("nearest", False), ("nearest-exact", False), *FILTERS]

INTERPOLATIONS = {
    "nearest": capi.Interpolation.NEAREST_FLOOR,
    "nearest-exact": capi.Interpolation.NEAREST,
    "bilinear": capi.Interpolation.LINEAR,
    "bicubic": capi.Interpolation.CUBIC,
    "lanczos": capi.Interpolation.LANCZOS,
}


def noise(shape, dtype=torch.float32, device="cpu", seed=0):
    """Seeded random values over the whole range of an integer dtype, or normal ones."""
    generator = torch.Generator().manual_seed(seed)
    if dtype.is_floating_point:
        values = torch.randn(shape, generator=generator, dtype=torch.float64)
    elif dtype == torch.bool:
        values = torch.rand(shape, generator=generator) < 0.1
    else:
        info = torch.iinfo(dtype)
        values = torch.randint(info.min, min(info.max + 1, 2**63 - 1), shape, generator=generator)
    return values.to(dtype).to(device)


def transpose(image):
    """The same values, with each column in one run of memory."""
    return image.mT.contiguous().mT


def interleave(image, axes=2):
    """The same [..., C, *axes] values with channels innermost in memory."""
    return image.movedim(-axes - 1, -1).contiguous().movedim(-1, -axes - 1)


def fenced(values, at_end):
    """A dense copy of `values` that begins or ends at a page that cannot be read or written."""
    page = mmap.PAGESIZE
    inside = -(-values.nbytes // page) * page
    memory = torch.frombuffer(mmap.mmap(-1, inside + 2 * page), dtype=torch.uint8)
    for fence in (0, page + inside):
        address = ctypes.c_void_p(memory.data_ptr() + fence)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    start = page + (inside - values.nbytes if at_end else 0)
    flat = memory[start : start + values.nbytes].view(values.dtype)
    return flat.as_strided(values.shape, values.stride()).copy_(values)


def describe(tensor, layout=None):
    """The C API's view of a tensor, which is [N, C, H, W] or [C, H, W] unless `layout` says."""
    dtype = capi.Dtype[str(tensor.dtype).removeprefix("torch.").upper()]
    layout = capi.Layout[layout or "NCHW"[-tensor.ndim :]]
    strides = [stride * tensor.element_size() for stride in tensor.stride()]
    return capi.Tensor(tensor.data_ptr(), dtype, layout, tensor.shape, strides, tensor.device.index)


def check_gradients(function, image):
    """First and second derivatives, reverse and forward, against finite differences."""
    batched = {"check_batched_grad": True, "check_batched_forward_grad": True}
    assert torch.autograd.gradcheck(function, image, check_forward_ad=True, **batched)
    assert torch.autograd.gradgradcheck(function, image, check_fwd_over_rev=True, fast_mode=True)


@contextlib.contextmanager
def probe(force=""):
    """Yields a set that ends up naming the kernels that ran. `force` names one to prefer."""
    ran = set()
    _C.probe_begin(force)
    try:
        yield ran
        ran.update(_C.probe_ran().split())
    finally:
        _C.probe_begin(None)


class Call(torch.nn.Module):
    """A function as a module, for the exporters."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, image):
        return self.function(image)


def recording(graphs):
    """A back end for `torch.compile` that lists the graphs of operators, and runs them."""

    def keep(graph, _):
        graph.graph.eliminate_dead_code()
        graph.recompile()
        graphs.append(graph)
        return make_boxed_func(graph.forward)

    return aot_autograd(fw_compiler=keep)


def ours_in(graphs):
    """How often they call our ops."""
    return sum("tvresize" in str(node.target) for graph in graphs for node in graph.graph.nodes)
