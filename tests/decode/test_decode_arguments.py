"""The forms in which a file may come, and what is refused."""

import array
import io
import mmap
import os
import threading
import tracemalloc
import zipfile

import numpy as np
import pytest
import torch
from PIL import UnidentifiedImageError
from support.jpegs import assert_pillows, counting, has_kernels, photo, pillows

import tvresize_torch as tvr
from tvresize_torch import _C

FILE = photo()


def as_tensor(data):
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def in_a_zip(_):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as opened:
        opened.writestr("a.jpg", FILE)
    return zipfile.ZipFile(archive).open("a.jpg")


def mapped(path):
    with path.open("rb") as opened:
        return mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)


def just_written(_):
    (file := io.BytesIO()).write(FILE)
    return file


FORMS = {
    "Path": lambda path: path,
    "str": str,
    "NumPy's str": lambda path: np.array([str(path)])[0],
    "DirEntry": lambda path: next(iter(list(os.scandir(path.parent)))),
    "bytes": lambda _: FILE,
    "bytearray": lambda _: bytearray(FILE),
    "memoryview": lambda _: memoryview(b"..." + FILE)[3:],
    "array": lambda _: array.array("B", FILE),
    "ndarray": lambda _: np.frombuffer(FILE, np.uint8),
    "reversed ndarray": lambda _: np.frombuffer(FILE[::-1], np.uint8)[::-1],
    "tensor": lambda _: as_tensor(FILE),
    "strided tensor": lambda _: as_tensor(FILE).repeat_interleave(2)[::2],
    "mmap": mapped,
    "BytesIO at its end": just_written,
    "zip member": in_a_zip,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file(form, device, tmp_path):
    (path := tmp_path / "photo.PNG").write_bytes(FILE)
    with counting() as calls:
        image = tvr.decode(FORMS[form](path), device=device)
        images = tvr.decode((FORMS[form](path), FILE), device=device)
    assert_pillows([image, *images], [FILE] * 3)
    assert calls.taken == 3 * has_kernels(device)


def test_a_pipe_is_read_once(device, tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    file = photo(progressive=True)
    threading.Thread(target=path.write_bytes, args=[file]).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warnings.warn", lambda *_, **__: None)  # Pillow leaves the pipe open
        assert_pillows([tvr.decode(path, device=device)], [file])


def test_a_huge_file_is_left_for_pillow_to_read(device, tmp_path):
    (path := tmp_path / "long.jpg").write_bytes(FILE)
    os.truncate(path, _C.JPEG_MOST_BYTES + 1)
    with counting() as calls:
        assert_pillows([tvr.decode(path, device=device)], [FILE])
    assert not has_kernels(device) or calls.reasons == {"too large": 1}


def test_paths_are_read_a_few_at_a_time(device, tmp_path, monkeypatch):
    monkeypatch.setattr("tvresize_torch._inputs.files._READ_AHEAD_BYTES", 2 << 20)
    (path := tmp_path / "long.jpg").write_bytes(FILE + bytes(1 << 20))
    tvr.decode(path, device=device)
    tracemalloc.start()
    images = tvr.decode([path] * 41, device=device)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20
    assert_pillows(images, [FILE] * 41)


def test_a_generator_may_reuse_what_it_yields(device, tmp_path):
    files = [photo(seed=seed).ljust(9000, b"\0") for seed in range(6)]

    def refilled():
        buffer, path = bytearray(9000), tmp_path / "frame.jpg"
        for i, file in enumerate(files):
            buffer[:] = file
            path.write_bytes(file)
            with path.open("rb") as opened:
                yield [buffer, path, opened][i % 3]

    assert_pillows(tvr.decode(refilled(), device=device), files)


def test_lists_of_any_length_and_kind(device, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(FILE)
    assert tvr.decode([], device=device) == []
    assert_pillows(tvr.decode(np.array([str(path)] * 2), device=device), [FILE] * 2)
    first, second = tvr.decode([FILE, FILE], device=device)
    first.zero_()
    assert torch.equal(second.cpu(), pillows(FILE))


def test_errors_are_pillows_and_name_the_first_bad_file(device, tmp_path, eight_threads):
    (text := tmp_path / "notes.jpg").write_text("no image")
    (cut := tmp_path / "cut.jpg").write_bytes(FILE[:-100])
    for bad, kind, message in [
        (tmp_path / "absent.jpg", FileNotFoundError, "absent.jpg"),
        (tmp_path, IsADirectoryError, tmp_path.name),
        (text, UnidentifiedImageError, f"^cannot identify image file '{text}'"),
        (cut, OSError, "truncated"),
    ]:
        with pytest.raises(kind, match=message) as raised:
            tvr.decode([FILE, bad, b""], device=device)
        assert raised.value.__notes__ == [f"while decoding file 1, '{bad}'"]
    with pytest.raises(UnidentifiedImageError) as raised:
        tvr.decode(b"", device=device)
    assert raised.value.__notes__ == ["while decoding the file"]


@pytest.mark.parametrize(
    ("files", "options", "kind", "message"),
    [
        (None, {}, TypeError, "files must be a path.*got NoneType"),
        (torch.zeros(3, 4, 4, dtype=torch.uint8), {}, TypeError, r"files must.*shape \[3, 4, 4\]"),
        (np.zeros((4, 4, 3), np.uint8), {}, TypeError, r"files must.*shape \[4, 4, 3\]"),
        ([FILE, 3], {}, TypeError, "file 1: must be a path.*got int"),
        ([torch.zeros(9)], {}, TypeError, "file 0: must be.*float32"),
        ([io.StringIO()], {}, TypeError, "file 0: is open as text"),
        ([as_tensor(FILE).to("meta")], {}, ValueError, "file 0: .*must be on the CPU"),
        (FILE, {"device": "meta"}, ValueError, "device must be the CPU or a CUDA device"),
        (FILE, {"device": "cuda:99"}, ValueError, "no such GPU"),
        (FILE, {"apply_exif_orientation": "no"}, TypeError, "apply_exif_orientation"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments(files, options, kind, message):
    with pytest.raises(kind, match=message):
        tvr.decode(files, **options)


def test_torchs_defaults_and_modes_change_nothing(device):
    with torch.device("meta"), torch.inference_mode():
        images = tvr.decode([FILE, photo(progressive=True)], device=device)
    assert_pillows(images, [FILE, photo(progressive=True)])


@pytest.mark.slow
def test_inside_a_compiled_function(device, fresh_compiler):
    compiled = torch.compile(lambda file: tvr.decode(file, device=device) / 2, backend="eager")
    assert torch.equal(compiled(FILE).cpu(), pillows(FILE) / 2)


@pytest.mark.gpu
def test_threads_with_streams_of_their_own():
    def work(seed):
        files = [photo(200, 300, seed=seed * 8 + i) for i in range(8)]
        with torch.cuda.stream(torch.cuda.Stream()):
            results[seed] = [tvr.decode(files, device="cuda") for _ in range(10)][-1], files

    results = {}
    threads = [threading.Thread(target=work, args=[seed]) for seed in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    for seed in range(4):
        assert_pillows(*results[seed])


@pytest.mark.gpu
def test_a_cuda_graph_is_refused():
    counter = torch.zeros(1, device="cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        counter += 1
        with pytest.raises(ValueError, match="a CUDA graph cannot hold"):
            tvr.decode(FILE, device="cuda")
