"""Seeded inputs, in the dtypes, modes and layouts that the tests go through."""

import ctypes
import mmap

import torch

from tvresize_torch import capi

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
