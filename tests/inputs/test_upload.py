"""`device=`, and the staged upload behind it.

Without a GPU, streams are simulated: each copy out of a staging buffer waits until its event does.
"""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support.steps import assert_same
from support.tensors import interleave, noise
from torch._subclasses import FakeTensorMode
from torch.overrides import TorchFunctionMode

import tvresize_torch as tvr
from tvresize_torch._functions import running
from tvresize_torch._inputs import staging, upload

CPU = torch.device("cpu")
UPLOADING = [
    lambda images, **options: tvr.preprocess(images, (8, 8), **options),
    lambda images, **options: tvr.letterbox(images, 8, **options)[0],
    lambda images, **options: tvr.patchify(images, (8, 8), 4, **options)[0],
]


def host_images(seed=0, dtype=torch.uint8):
    big = noise((3, 90, 70), dtype, seed=seed)
    rgbx = interleave(noise((4, 33, 21), dtype, seed=seed))[:3]
    return [big, rgbx, big[:, 5:9, 3:8], big[:, :1, :1].expand(3, 6, 6), big[:, 1:], big[:, :1, :1]]


@pytest.fixture
def small_pool(monkeypatch):
    monkeypatch.setattr(staging, "BUFFER_BYTES", 4096)
    monkeypatch.setattr(staging, "MOST_BUFFERS", 3)
    monkeypatch.setattr(staging, "pool", staging.Pool())


class LateStream(TorchFunctionMode):
    """Holds back this thread's `non_blocking` copies until something waits for them."""

    current = threading.local()

    def __init__(self):
        super().__init__()
        self.copies, self.done, self.lock = [], 0, threading.Lock()
        LateStream.current.stream = self

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.copy_ and kwargs and kwargs["non_blocking"]:
            return self.copies.append(args)
        return function(*args, **kwargs or {})

    def reach(self, count):
        with self.lock:
            for target, source in self.copies[self.done : count]:
                target.copy_(source)
            self.done = max(self.done, count)


class LateEvent:
    stream = None

    def record(self):
        self.stream = LateStream.current.stream
        self.count = len(self.stream.copies)

    def query(self):
        return self.stream.done >= self.count

    def synchronize(self):
        if self.stream is not None:
            self.stream.reach(self.count)


@pytest.fixture
def buffers(monkeypatch, small_pool):
    """Those that the pool has allocated."""
    made = []

    def allocate():
        made.append(torch.empty(staging.BUFFER_BYTES, dtype=torch.uint8))
        return made[-1]

    monkeypatch.setattr(staging, "_allocate", allocate)
    monkeypatch.setattr(torch.cuda, "Event", LateEvent)
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    return made


def simulated(images):
    with LateStream() as stream:
        sent, _ = upload.to_gpu(images, CPU)
    stream.reach(len(stream.copies))
    return sent, stream


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float64])
def test_images_arrive_though_the_host_reuses_them_at_once(buffers, dtype):
    images = host_images(dtype=dtype)
    with LateStream() as stream:
        sent, _ = upload.to_gpu(images, CPU)
    for image in images[:2]:
        image.zero_()
    stream.reach(len(stream.copies))
    torch.testing.assert_close(sent, host_images(dtype=dtype), rtol=0, atol=0)
    assert len(stream.copies) > len(buffers) == 3


def test_it_waits_only_when_every_buffer_is_in_use(buffers):
    for size, waited_for in [(3 * 4096, 0), (3 * 4096 + 1, 1)]:
        with LateStream() as stream:
            upload.to_gpu([torch.ones(1, 1, size, dtype=torch.uint8)], CPU)
        assert stream.done == waited_for
        stream.reach(len(stream.copies))


def test_a_free_buffer_is_used_before_another_is_made(buffers):
    for _ in range(3):
        simulated([noise((1, 4, 4))])
    assert len(buffers) == 1


def test_an_image_listed_twice_is_sent_once_and_a_crop_without_its_surroundings(buffers):
    image = noise((3, 500, 500), torch.uint8)
    sent, stream = simulated([image[:, 9:17, 9:17] for _ in range(50)])
    assert sum(source.nbytes for _, source in stream.copies) == 256
    assert_same(sent[49], image[:, 9:17, 9:17])


def test_pinned_images_skip_the_buffers(buffers, monkeypatch):
    images = host_images()
    monkeypatch.setattr(torch.Tensor, "is_pinned", lambda image: image is not images[1])
    sent, stream = simulated(images)
    assert sum(source.nbytes for _, source in stream.copies) < 2.3 * images[0].nbytes
    torch.testing.assert_close(sent, images, rtol=0, atol=0)
    assert len(buffers) == 1
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    with pytest.raises(ValueError, match="image 1: is in pageable memory"):
        simulated(images)


@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("function", UPLOADING)
def test_a_pinned_frame_has_been_read_unless_non_blocking(
    function, non_blocking, buffers, monkeypatch
):
    send = upload.to_gpu
    monkeypatch.setattr(torch.Tensor, "is_pinned", lambda _: True)
    monkeypatch.setattr(running, "resolve", lambda _: torch.device("cuda", 0))
    monkeypatch.setattr(upload, "to_gpu", lambda images, _: send(images, CPU))
    with LateStream() as stream:
        function([noise((3, 9, 9), torch.uint8)], device="cuda", non_blocking=non_blocking)
    assert (len(stream.copies), stream.done) == (1, 0 if non_blocking else 1)


@pytest.mark.gpu
@pytest.mark.parametrize("function", UPLOADING)
def test_a_pinned_frame_may_be_refilled_at_once(function):
    first = noise((3, 90, 70), torch.uint8)
    expected, frame = function([first], device="cuda"), first.pin_memory()
    torch.cuda._sleep(200_000_000)
    result = function([frame], device="cuda")
    frame.zero_()
    assert_same(result, expected)
    torch.cuda._sleep(200_000_000)
    result = function([frame.copy_(first)], device="cuda", non_blocking=True)
    assert not torch.cuda.current_stream().query()
    assert_same(result, expected)


@pytest.mark.parametrize("function", UPLOADING)
def test_non_blocking_is_a_flag(function):
    with pytest.raises(TypeError, match="non_blocking must be True or False"):
        function(host_images()[:1], non_blocking="no")


def test_more_threads_than_buffers_share_them(buffers):
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda seed: simulated(host_images(seed))[0], range(32)))
    torch.testing.assert_close(results, [host_images(seed) for seed in range(32)], rtol=0, atol=0)
    assert len(buffers) == 3


def test_a_failure_loses_no_buffer(buffers):
    for _ in range(5):
        with pytest.raises(KeyError), LateStream(), staging.pool.lend():
            raise KeyError
    assert len(buffers) == 1


def test_a_large_buffer_is_filled_by_several_threads():
    images, buffer = (
        [noise((3, 500, 400), torch.uint8, seed=i) for i in range(3)],
        torch.zeros(1_300_000, dtype=torch.uint8),
    )
    torch.ops.tvresize._pack(buffer, images, [-100, 599_900, 1_199_900])
    assert_same(buffer, torch.cat([image.flatten() for image in images])[100:1_300_100])


def test_bad_arguments_are_refused_before_any_upload(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(upload, "to_gpu", None)
    with pytest.raises(ValueError, match="image 1: comes out as"):
        tvr.preprocess(host_images(), 8, device="cuda:0")
    with pytest.raises(RuntimeError, match="needs a gradient"):
        tvr.preprocess([torch.ones(1, 4, 4, requires_grad=True)], 8, device=0)


def test_fake_tensors_stay_away_from_the_buffers(monkeypatch):
    monkeypatch.setattr(running, "resolve", lambda _: torch.device("cuda", 0))
    monkeypatch.setattr(upload, "to_gpu", None)
    with FakeTensorMode():
        assert tvr.preprocess([torch.zeros(3, 8, 8)], 4, device="cuda").is_cuda


def test_the_result_is_on_the_device(device):
    images = [image.to(device) for image in host_images()]
    assert tvr.preprocess(images, (8, 8), device="meta").is_meta
    assert tvr.preprocess(images, (8, 8), device="cpu").is_cpu
    assert tvr.preprocess(host_images(), (8, 8), device=device).device == images[0].device


@pytest.mark.gpu
def test_threads_on_busy_streams_get_their_own_pixels(small_pool):
    def on_own_stream(seed):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(10_000_000)
            images = host_images(seed)
            images[1] = images[1].pin_memory()
            return tvr.preprocess(images, (16, 16), match="pillow", device="cuda").cpu()

    with ThreadPoolExecutor(8) as threads:
        for seed, result in enumerate(threads.map(on_own_stream, range(32))):
            assert_same(result, tvr.preprocess(host_images(seed), (16, 16), match="pillow"))


@pytest.mark.gpu
def test_a_cuda_graph_refuses_pageable_images():
    out = torch.zeros(6, 3, 8, 8, device="cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        out.zero_()
        with pytest.raises(ValueError, match="image 0: is in pageable memory"):
            tvr.preprocess(host_images(), (8, 8), device="cuda", out=out)
