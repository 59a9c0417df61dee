"""The floating-point mode of the calling thread, or of a lent one, changes no result."""

import contextlib
import ctypes
import platform

import pytest
import torch
from support.kernels import probe
from support.reference import bits
from support.tensors import noise

import tvresize_torch as tvr

libm = ctypes.CDLL("libm.so.6")
UPWARD, TOWARD_ZERO = (0x800, 0xC00) if platform.machine() == "x86_64" else (0x400000, 0xC00000)

CALLS = {
    "resize": lambda image: tvr.resize(image, (700, 333), "bicubic"),
    "nearest": lambda image: tvr.resize(image, (1111, 1333), "nearest-exact"),
    "correlate": lambda image: tvr.correlate(image[0], torch.full((5, 5), 0.0625)),
}


def set_mode(mode):
    torch.set_flush_denormal(mode == "flush")
    libm.fesetround(0 if mode == "flush" else mode)


def mode_now():
    return libm.fegetround(), ctypes.c_float(1e-40).value == 0


def on_each_thread(function):
    """The results of `function` on the two threads of torch's pool."""
    results = []
    task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: results.append(function()))
    ctypes.CDLL("libgomp.so.1").GOMP_parallel(task, None, 2, 0)
    assert len(results) == 2
    return results


@contextlib.contextmanager
def threads_in_mode(count, mode):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    on_each_thread(lambda: set_mode(mode))
    try:
        yield
    finally:
        on_each_thread(lambda: set_mode(0))
        torch.set_num_threads(before)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("mode", ["flush", UPWARD, TOWARD_ZERO])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_bits_are_those_of_the_default_mode(call, mode, threads):
    image = noise((3, 900, 800)) * 1e-38
    with threads_in_mode(threads, mode), probe() as ran:
        before = on_each_thread(mode_now)
        result = call(image)
        assert on_each_thread(mode_now) == before != [(0, False)] * 2
    assert ("threads" in ran) == (threads > 1)
    for side in range(2, 12):  # tables made in that mode must not serve the comparison
        tvr.resize(image[:, :1, :1], (side, side))
    assert torch.equal(bits(result), bits(call(image)))
