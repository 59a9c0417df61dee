"""The CPU back end on several threads."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support.kernels import probe
from support.reference import bits
from support.tensors import interleave, noise

import tvresize_torch as tvr

pytestmark = pytest.mark.usefixtures("restore_thread_count")


@pytest.mark.parametrize("mode", ["nearest", "bicubic"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("shape", [(1, 3, 500, 700), (30, 20, 30, 50)])
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
def test_any_thread_count_gives_the_same_bits(mode, dtype, shape, arrange):
    image, size = arrange(noise(shape, dtype)), (shape[2] * 2 + 1, shape[3] + 7)
    results = []
    for count in (1, 2, 3):
        torch.set_num_threads(count)
        with probe() as ran:
            results.append(bits(tvr.resize(image, size, mode)))
        assert ("threads" in ran) == (count > 1)
    assert all(torch.equal(result, results[0]) for result in results[1:])


def test_threads_share_a_batch_of_unlike_jobs():
    sides = [(1, 1), (600, 800), (40, 50), (7, 3000), (40, 50), (33, 21)] * 3
    images = [noise((3, *side), seed=i) for i, side in enumerate(sides)]
    images[::2] = map(interleave, images[::2])
    sizes = [(9, 9), (200, 300), (40, 50), (5, 2), (90, 20), (33, 70)] * 3
    torch.set_num_threads(1)
    alone = [tvr.resize(image, size) for image, size in zip(images, sizes, strict=True)]
    torch.set_num_threads(3)
    with probe() as ran:
        together = tvr.resize_batch(images, sizes)
    assert "threads" in ran
    assert all(torch.equal(bits(a), bits(b)) for a, b in zip(alone, together, strict=True))


def test_small_work_wakes_no_thread():
    torch.set_num_threads(2)
    with probe() as ran:
        tvr.resize(noise((3, 32, 32)), (16, 16))
    assert "threads" not in ran


def test_calls_from_many_python_threads():
    image = noise((3, 200, 200))
    sizes = [(side, 150 - side) for side in range(60, 90)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda size: tvr.resize(image, size), sizes))
    assert all(torch.equal(result, tvr.resize(image, result.shape[1:])) for result in results)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_after_threaded_work_can_resize():
    torch.set_num_threads(2)
    image = noise((3, 800, 800))
    with probe() as ran:
        expected = tvr.resize(image, (300, 300)).numpy()
    assert "threads" in ran

    def in_child():
        torch.set_num_threads(1)  # as a DataLoader worker does
        assert (tvr.resize(image, (300, 300)).numpy() == expected).all()

    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(timeout=60)
    assert child.exitcode == 0
