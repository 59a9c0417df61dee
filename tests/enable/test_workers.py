"""Other processes are served, and their calls are counted."""

import os
import pickle
import subprocess
import sys

import torch
from PIL import Image
from support import ROOT
from torch.utils.data import DataLoader

import tvresize_torch as tvr
from tvresize_torch import _internals
from tvresize_torch._enable import counts, switch


class Photos:
    def __len__(self):
        return 4

    def __getitem__(self, index):
        Image.new("RGB", (200, 100)).resize((64, 32))
        torch.nn.functional.interpolate(torch.ones(1, 1, 2, 2), 4)
        return index


def test_forked_workers_are_counted_while_they_live_and_until_disable():
    loader = DataLoader(Photos(), num_workers=2, persistent_workers=True)
    with tvr.enable() as calls:
        for epoch in (1, 2):
            list(loader)
            assert calls.taken == {"pillow": 4 * epoch}
            assert calls.passed == {("interpolate", "too small"): 4 * epoch}
        list(loader)
    later = tvr.enable()
    list(loader)
    assert calls.taken == {"pillow": 12} and not later.taken


WORKERS = """
import multiprocessing, PIL.Image, torch, tvresize_torch as tvr

def resize():
    PIL.Image.new("RGB", (200, 100)).resize((64, 32))
    torch.nn.functional.interpolate(torch.ones(1, 1, 2, 2), 4)

def work(method, depth):
    resize()
    if depth:
        start("fork", depth - 1)
    calls = tvr.enable()
    assert calls.taken == {"pillow": depth + 1} and not calls.passed, calls

def start(method, depth):
    worker = multiprocessing.get_context(method).Process(target=work, args=(method, depth))
    worker.start()
    worker.join()
    assert worker.exitcode == 0, method

if __name__ == "__main__":
    calls = tvr.enable(interpolate=False)
    resize()
    for done, method in enumerate(["spawn", "fork", "forkserver"], 1):
        start(method, 1)
        assert calls.taken == {"pillow": 1 + 2 * done} and not calls.passed, calls
"""


def test_workers_inherit_the_switch_and_count_from_zero_with_their_own_workers(tmp_path):
    (tmp_path / "train.py").write_text(WORKERS)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, tmp_path / "train.py"], env=environment, check=True)


def test_any_pickler_can_start_a_worker():
    """joblib's knows nothing of multiprocessing's shared memory."""
    code = "import pickle, sys, PIL.Image; pickle.load(sys.stdin.buffer);"
    code += "PIL.Image.new('RGB', (200, 100)).resize((64, 32))"
    with tvr.enable() as calls:
        heritage = pickle.dumps(_internals.inherited_by_children()[switch.__name__])
        subprocess.run([sys.executable, "-c", code], input=heritage, cwd=ROOT, check=True)
        assert calls.taken == {"pillow": 1}


def test_a_worker_never_writes_to_a_file_that_took_a_tables_place(tmp_path):
    (table,) = counts.tables_for_a_worker(listen=True)
    (tmp_path / "other").write_bytes(bytes(4096))
    addresses = [table.address._replace(path=str(tmp_path / name)) for name in ("other", "gone")]
    assert len(counts.open_tables([*addresses, table.address])) == 1


POOL = """
import multiprocessing, numpy, torch, tvresize_torch as tvr
from torchvision.transforms.v2.functional import resize

torch.set_num_threads(2)
calls = tvr.enable()
photo = torch.from_numpy(numpy.zeros((1080, 1920, 3), "u1")).permute(2, 0, 1)

def work(_):
    resize(photo, [224, 224])
    return calls.taken["torchvision"]

assert work(0) == 1
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(work, [0]).get(timeout=60) == [1]
"""


def test_a_plain_fork_after_a_photo_does_not_hang():
    subprocess.run([sys.executable, "-c", POOL], cwd=ROOT, check=True)
