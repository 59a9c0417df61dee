"""Streams, CUDA graphs and GPU memory."""

import contextlib
import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support.tensors import MODES, describe, interleave, noise

import tvresize_torch as tvr
from tvresize_torch import capi

SIZE = (97, 131)
DELAY = 50_000_000  # GPU cycles: long enough for the host to run far ahead


@pytest.mark.gpu
@pytest.mark.parametrize("way", ["current", "object", "handle", "out", "batch"])
def test_work_is_ordered_on_the_chosen_stream(way):
    pixels = noise((2, 3, 200, 300), device="cuda")
    expected = tvr.resize(pixels, SIZE)
    image, out, stream = torch.zeros_like(pixels), torch.empty_like(expected), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):  # on any other stream, the resize would see zeros
        torch.cuda._sleep(DELAY)
        image.copy_(pixels)
        result = tvr.resize(image, SIZE) if way == "current" else None
    if way == "batch":
        result = tvr.resize_batch(list(image), SIZE, stream=stream)
    elif way != "current":
        chosen = stream.cuda_stream if way == "handle" else stream
        result = tvr.resize(image, SIZE, stream=chosen, out=out if way == "out" else None)
    stream.synchronize()
    assert torch.equal(torch.stack(list(result)), expected)


@pytest.mark.gpu
@pytest.mark.parametrize("batch", [False, True])
def test_a_dropped_input_outlives_the_streams_use_of_it(batch):
    image = noise((3, 500, 700), device="cuda")
    expected, stream = tvr.resize(image, SIZE), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(DELAY)
    if batch:
        (result,) = tvr.resize_batch([image], SIZE, stream=stream)
    else:
        result = tvr.resize(image, SIZE, stream=stream)
    del image
    squatters = [torch.zeros(3, 500, 700, device="cuda") for _ in range(8)]
    torch.cuda.synchronize()
    assert torch.equal(result, expected)
    assert not any(tensor.any() for tensor in squatters)


@pytest.mark.gpu
def test_the_null_handle_is_the_default_stream():
    image = noise((3, 50, 70), device="cuda")
    assert torch.equal(tvr.resize(image, SIZE, stream=0), tvr.resize(image, SIZE))


@pytest.mark.gpu
def test_a_thread_without_a_context_is_left_without_one():
    """Else a caller who uses only the second GPU would be given a context on the first."""
    image = noise((3, 50, 70), device="cuda")
    out = image.new_zeros(3, *SIZE)
    tensors = describe(image), describe(out)
    torch.cuda.synchronize()

    def context_after_a_call():
        capi.Resizer().resize(*tensors, capi.Interpolation.NEAREST_FLOOR, False)
        context = ctypes.c_void_p()
        assert ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context)) == 0
        return context.value

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(context_after_a_call).result() is None
    assert torch.equal(out, tvr.resize(image, SIZE, "nearest"))
    assert context_after_a_call() is not None


def test_eight_threads_on_eight_streams_get_the_results_of_one(device):
    """On the CPU there are only the threads."""
    gpu, start = device == "cuda", threading.Barrier(8)

    def work(seed):
        """Each seed has its own sizes, so that no two threads could share a table unharmed."""
        image = noise((2, 3, 150 + seed, 260 - 3 * seed), device=device, seed=seed)
        pixels = interleave(noise(image.shape, torch.uint8, device, seed))
        images, results = [pixels[0], pixels[1, :, 9:, seed:]], []
        for turn, (mode, antialias) in enumerate(MODES * 3):
            sampling = {"interpolation": mode, "antialias": antialias}
            size = (5 + seed + 9 * turn, 11 + 14 * turn - seed)
            leaf = image.detach().requires_grad_()
            resized = tvr.resize(leaf, size, **sampling)
            results += [
                resized.detach(),
                *torch.autograd.grad(resized, leaf, resized.detach()),
                tvr.resize(pixels, size, **sampling),
                *tvr.resize_batch(images, size, **sampling),
                tvr.preprocess(images, size, mean=seed / 8, std=0.5, **sampling),
                tvr.correlate(image, image[0, 0, :3, : 1 + turn]),
            ]
        return results

    def work_on_a_stream(seed):
        with torch.cuda.stream(torch.cuda.Stream()) if gpu else contextlib.nullcontext():
            start.wait()
            return work(seed)

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(work_on_a_stream, range(8)))
    if gpu:
        torch.cuda.synchronize()
    for seed, results in enumerate(together):
        assert all(map(torch.equal, results, work(seed)))


def test_a_stream_needs_a_cuda_tensor():
    image = torch.zeros(3, 8, 8)
    for size in (SIZE, (8, 8)):
        with pytest.raises(ValueError, match="stream applies to CUDA tensors"):
            tvr.resize(image, size, stream=0)
    with pytest.raises(ValueError, match="stream applies to CUDA tensors"):
        tvr.resize_batch([image], SIZE, stream=0)


@pytest.mark.gpu
@pytest.mark.parametrize(("mode", "antialias"), MODES)
def test_a_captured_graph_replays_on_new_pixels(mode, antialias):
    """Capture also fails on any allocation or synchronisation of our own."""
    shapes = [(3, 20 + i, 200 - i) for i in range(150)] + [(3, 1, 1), (40, 3, 300, 300)]
    inputs = [torch.zeros(shape, dtype=torch.uint8, device="cuda") for shape in shapes]
    sampling = {"interpolation": mode, "antialias": antialias}

    def work():
        return [
            tvr.resize(inputs[0], SIZE, **sampling),
            tvr.resize(inputs[-1], SIZE, **sampling),
            *tvr.resize_batch(inputs[:-1], SIZE, **sampling),
            tvr.preprocess(inputs[:-1], SIZE, mean=[0.4, 0.5, 0.6], std=0.25, **sampling),
        ]

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = work()
    for seed in (1, 2):
        for tensor in inputs:
            tensor.copy_(noise(tensor.shape, torch.uint8, seed=seed))
        expected = work()  # reuses the host memory that described the captured calls
        tvr.resize_batch(inputs[:3], (5, 5))
        graph.replay()
        assert all(map(torch.equal, captured, expected))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("shape", "size"), [((32, 3, 1080, 1920), (224, 224)), ((1, 3, 8192, 8192), (64, 64))]
)
def test_there_is_no_intermediate_image(shape, size):
    image = torch.zeros(shape, dtype=torch.uint8, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    result = tvr.resize(image, size, "bicubic")
    assert torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated() < 1_000_000
    assert not result.any()
