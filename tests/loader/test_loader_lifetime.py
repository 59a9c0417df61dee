"""A fused loader stands in for the original, ends as it does, and leaves nothing behind."""

import contextlib
import copy
import gc
import multiprocessing
import os
import pickle
import signal
import threading
import time
from pathlib import Path

import pytest
import torch
from loading import (
    Opening,
    assert_same,
    epochs,
    image_folder,
    loader_of,
    paths,
    seed,
    training,
)
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from support.kernels import EMULATED
from torch.utils.data import DataLoader, RandomSampler, get_worker_info
from torchvision import transforms as T

import tvresize_torch as tvr


def test_it_stands_in_for_the_original(folder, device):
    original = loader_of("ImageFolder", folder)
    before = dict(vars(original)), dict(vars(original.dataset))
    fused = tvr.fuse(original, device)
    assert isinstance(fused, DataLoader) and len(fused) == len(iter(fused)) == len(original)
    assert (fused.dataset, fused.sampler, fused.batch_size) == (
        original.dataset,
        original.sampler,
        4,
    )
    assert repr(fused) == f"tvresize_torch.fuse({original!r}, device={device})"
    expected = epochs(original)
    for same in (fused, tvr.fuse(fused, device), pickle.loads(pickle.dumps(fused))):
        assert_same(epochs(same), expected, device)
    assert (vars(original), vars(original.dataset)) == before

    fused.dataset.transform = T.Compose([T.Resize((5, 5)), T.ToTensor()])
    assert next(iter(fused))[0].shape == (4, 3, 5, 5)
    with pytest.raises(ValueError, match="should not be set"):
        fused.batch_size = 2


def test_it_can_be_copied_and_made_again(folder, device):
    original = loader_of("ImageFolder", folder)
    fused = tvr.fuse(original, device)
    copy.copy(fused).num_workers = 3
    assert fused.num_workers == original.num_workers == 0
    again = type(fused)(fused.dataset, batch_size=4, shuffle=True, fusion=fused.fusion)
    assert_same(epochs(again), epochs(original), device)


def test_persistent_workers_can_be_ended_as_the_originals_can(folder, device):
    options = {"num_workers": 1, "persistent_workers": True}
    fused = tvr.fuse(loader_of("ImageFolder", folder, **options), device)
    next(iter(fused))
    fused.dataset.transform = T.Compose([T.Resize((5, 5)), T.ToTensor()])
    assert next(iter(fused))[0].shape[-1] == 24
    fused._iterator._shutdown_workers()
    fused._iterator = None
    assert next(iter(fused))[0].shape[-1] == 5


def test_no_file_stays_in_shared_memory(folder, device, request):
    request.addfinalizer(lambda: torch.multiprocessing.set_sharing_strategy("file_descriptor"))
    torch.multiprocessing.set_sharing_strategy("file_system")
    batches = iter(tvr.fuse(loader_of("ImageFolder", folder, num_workers=2), device))
    workers = [worker.pid for worker in batches._workers]
    assert len([batch[0].shape for batch in batches]) == 4
    del batches
    assert [file for pid in workers for file in Path("/dev/shm").glob(f"torch_{pid}_*")] == []


def test_a_missing_gpu_is_reported_at_once(folder):
    with pytest.raises(ValueError, match="no such GPU"):
        tvr.fuse(loader_of("ImageFolder", folder), "cuda:99")


def test_other_threads_and_later_code_meet_the_libraries_own_methods(folder, device):
    def elsewhere(image):
        with Image.open(paths(folder)[0]) as other:
            kinds.append(type(training()(other.convert("RGB"))))

    def use(image):
        (thread := threading.Thread(target=elsewhere, args=[image])).start()
        thread.join()
        return training()(image)

    def methods():
        return Image.Image.convert, JpegImageFile.load, T.Compose.__call__

    kinds, before = [], methods()
    for _ in tvr.fuse(DataLoader(Opening(paths(folder), use), 7), device):
        assert methods() == before
    assert set(kinds) == {torch.Tensor}


def rotate(worker):
    dataset = get_worker_info().dataset
    dataset.files = dataset.files[worker:] + dataset.files[:worker]


def test_a_workers_own_start_sees_its_dataset(folder, device):
    dataset = Opening(paths(folder), training())
    original = DataLoader(dataset, 4, num_workers=2, worker_init_fn=rotate)
    assert_same(epochs(tvr.fuse(original, device)), epochs(original), device)


def holdings():
    shared = [
        line for line in Path("/proc/self/maps").read_text().splitlines() if "/torch_" in line
    ]
    threads = {thread for thread in threading.enumerate() if thread.name != "QueueFeederThread"}
    return set(multiprocessing.active_children()), threads, [x for x in shared if "/shm/" in x]


@contextlib.contextmanager
def leaving_nothing():
    gc.collect()
    before = holdings()
    yield
    deadline = time.monotonic() + 20
    while holdings() != before and time.monotonic() < deadline:
        gc.collect()
    assert holdings() == before


class Failing(Opening):
    def __init__(self, files, fail):
        super().__init__(files, training())
        self.fail = fail

    def __getitem__(self, index):
        if index == 9:
            self.fail()
        return super().__getitem__(index)


def outcomes(loader):
    seed()
    batches, results = iter(loader), []
    for _ in range(len(loader) + 1):
        try:
            results.append(next(batches))
        except (OSError, StopIteration) as error:
            results.append((type(error), str(error).splitlines()[-1:]))
    return results


@pytest.mark.parametrize("workers", [0, 2])
def test_a_truncated_file_raises_where_it_did_and_the_loop_can_go_on(workers, folder, device):
    original = DataLoader(Opening(paths(folder, True), training()), 2, True, num_workers=workers)
    with leaving_nothing():
        ours, theirs = outcomes(tvr.fuse(original, device)), outcomes(original)
        assert [x for x in ours if type(x) is tuple] == [x for x in theirs if type(x) is tuple]
        assert [x[0] for x in ours if type(x) is tuple] == [OSError, StopIteration]
        assert_same(*([x for x in each if type(x) is not tuple] for each in (ours, theirs)), device)
        del ours, theirs


def test_the_loop_can_go_on_after_a_datasets_stop_iteration(folder, device):
    original = DataLoader(Failing(paths(folder), lambda: next(iter(()))), 2, num_workers=1)
    ours, theirs = outcomes(tvr.fuse(original, device)), outcomes(original)
    assert [*map(type, ours)] == [*map(type, theirs)] and type(ours[4]) is tuple
    assert_same(ours[5:-1], theirs[5:-1], device)


def test_a_finished_iterator_holds_nothing(folder, device):
    with leaving_nothing():
        batches = iter(tvr.fuse(loader_of("ImageFolder", folder, num_workers=2), device))
        assert len([None for _ in batches]) == len(batches)


def test_a_worker_that_dies(folder, device):
    def die():
        time.sleep(1)  # until its earlier batches have arrived
        os.kill(os.getpid(), signal.SIGKILL)

    def run():
        batches = iter(tvr.fuse(DataLoader(Failing(paths(folder), die), 2, num_workers=2), device))
        # torch's handler would raise again, in whatever code runs when the other worker ends.
        handlers.append(signal.signal(signal.SIGCHLD, signal.SIG_DFL))
        list(batches)

    handlers = []
    try:
        with leaving_nothing(), pytest.raises(RuntimeError, match="exited unexpectedly"):
            run()
    finally:
        signal.signal(signal.SIGCHLD, handlers[0])


def test_ctrl_c(folder, device, request):
    # A shell's background jobs ignore it.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def interrupt():
        os.kill(multiprocessing.parent_process().pid, signal.SIGINT)
        time.sleep(1)

    dataset = Failing(paths(folder), interrupt)
    with leaving_nothing(), pytest.raises(KeyboardInterrupt):
        list(tvr.fuse(DataLoader(dataset, 2, num_workers=2), device))


@pytest.mark.parametrize("persistent", [False, True])
def test_leaving_loops_early(persistent, folder, device):
    def first_batches(loader):
        seed()
        return [next(iter(loader)) for _ in range(6)]

    with leaving_nothing():
        options = {"batch_size": 2, "num_workers": 2, "persistent_workers": persistent}
        fused = tvr.fuse(loader_of("ImageFolder", folder, **options), device)
        ours = first_batches(fused)
        assert len(holdings()[2]) <= 2 * 4 + 2 * len(ours)
        assert_same(ours, first_batches(loader_of("ImageFolder", folder, **options)), device)
        del fused, ours


def test_workers_can_start_while_a_batch_is_being_made(folder, device):
    original = loader_of("ImageFolder", folder, num_workers=2, timeout=60)
    fused, expected = tvr.fuse(original, device), epochs(original)
    other = iter(fused)
    next(other)
    next(other)
    assert_same(epochs(fused), expected, device)


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_memory_stays_flat_and_kept_batches_stay_whole(folder, device):
    count, dataset = 2000 if device == "cuda" else 300 if EMULATED else 60, image_folder(folder)
    sampler = RandomSampler(dataset, num_samples=2 * count)
    kept, sizes = [], []
    gc.disable()  # or it would hide batches that only a collection frees
    try:
        for i, batch in enumerate(
            tvr.fuse(DataLoader(dataset, 2, sampler=sampler, num_workers=2), device)
        ):
            if i < 10:
                kept.append((batch, [tensor.cpu().clone() for tensor in batch]))
            if i in (count // 4, count - 10):
                on_gpu = torch.cuda.memory_reserved() if device == "cuda" else 0
                sizes.append((resident(), on_gpu, len(holdings()[2])))
    finally:
        gc.enable()
    growth = [after - before for before, after in zip(*sizes, strict=True)]
    assert growth[0] < 8 << 20 and growth[1] <= 2 << 20 and growth[2] <= 8
    for batch, copies in kept:
        assert_same(batch, copies, device)


@pytest.mark.gpu
def test_a_busy_stream_still_reads_its_own_batch(folder):
    original = loader_of("ImageFolder", folder, batch_size=2, num_workers=2)
    seed()
    copies = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for images, _ in tvr.fuse(original, "cuda"):
            torch.cuda._sleep(50_000_000)
            copies.append(images.clone())
    torch.cuda.synchronize()
    seed()
    assert_same(copies, [images for images, _ in original], "cuda")
